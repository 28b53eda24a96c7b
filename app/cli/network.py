"""The commands that race across machines."""

import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from typing import Annotated, Any

from typer import Argument, Option

from slipangle.cli.options import Grid, Json, Laps, Seed, Skill, Tracks, given, one_or_many, print_json
from slipangle.cli.viewers import Camera, Hud, Overwrite, Record, WindowSize, viewing_of

GRAND_PRIX = "GrandPrix-v0"


def host(
    players: Annotated[int, Option(metavar="N", help="Seats for those who join.")] = 2,
    grid: Grid = None,
    laps: Laps = None,
    races: Annotated[int, Option(metavar="N", help="How many, one after another.")] = 1,
    track: Tracks = None,
    car: Annotated[
        list[str] | None, Option(metavar="NAME|FILE", help="A preset or a car file; repeat it for several.")
    ] = None,
    opponents: Annotated[str, Option(metavar="scripted|expert", help="Drives the empty seats.")] = "scripted",
    skill: Skill = None,
    off_track: Annotated[str, Option(metavar="end|penalty", help="With end, it wrecks the car.")] = "end",
    real_time: Annotated[bool, Option("--real-time", help="Keep to the clock among agents too.")] = False,
    step_time: Annotated[float, Option(metavar="S", help="How long a step waits for an agent.")] = 1.0,
    wait: Annotated[float, Option(metavar="S", help="How long a race waits for its players.")] = 600.0,
    listen: Annotated[str, Option(metavar="ADDRESS", help="0.0.0.0 lets other machines join.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="0 takes any that is free.")] = 7370,
    code: Annotated[str | None, Option(metavar="TEXT", help="The join code.", show_default="random")] = None,
    record: Record = None,
    overwrite: Overwrite = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Open races for people and agents to join. Ctrl-C stops."""
    from slipangle.cli import console
    from slipangle.envs import host_race

    race = given(grid=grid, laps=laps, track=one_or_many(track), car=one_or_many(car), off_track=off_track)
    race |= given(players=players, races=races, opponents=opponents, skill=skill, seed=seed)
    race |= given(real_time=real_time, step_time=step_time, wait=wait, listen=listen, port=port, code=code)
    with host_race(record=record, overwrite=overwrite, on_news=console.say, **race) as hosted:
        console.say(
            f"To join:\n  slipangle join {shlex.quote(hosted.address)} --code {shlex.quote(hosted.code)}"
        )
        _report(_results_of(hosted), as_json)


def join(
    address: Annotated[str, Argument(metavar="ADDRESS", help="As the host prints it.", show_default=False)],
    code: Annotated[str, Option(metavar="TEXT", help="The host's join code.")],
    name: Annotated[str, Option(metavar="TEXT", help="For the standings, and to come back by.")] = "",
    policy: Annotated[
        str | None, Option(metavar="P", help="Drives, with no window.", show_default="you do")
    ] = None,
    size: WindowSize = None,
    camera: Camera = "follow",
    hud: Hud = True,
    as_json: Json = False,
) -> None:
    """Drive a car in a host's races."""
    from slipangle.physics.common.errors import import_extra

    import_extra("websockets", "network")
    if policy is not None:
        return _report(_race_with(policy, address, code, name), as_json)
    viewing = viewing_of(size, camera, hud, False)
    from slipangle.viewer import joining

    return _report(joining.join(address, code, name, viewing), as_json)


def _results_of(hosted: Any) -> Iterator[dict[str, Any]]:
    """A failure, as of the recording, is raised after the races that were finished."""
    with hosted, suppress(KeyboardInterrupt, Exception):
        hosted.results()
    yield from hosted.finished
    hosted.results()


def _race_with(source: str, address: str, code: str, name: str) -> Iterator[dict[str, Any]]:
    from slipangle.agents.policies.loading import load_policy, trained_settings
    from slipangle.cli import console
    from slipangle.envs import join_race
    from slipangle.envs.network.seat import is_for_a_seat

    own = {key: value for key, value in trained_settings(source, GRAND_PRIX).items() if is_for_a_seat(key)}
    with closing(join_race(address, code, name, **own)) as env:
        policy = load_policy(source, env)
        console.say(f"Joined in seat {env.seat}.")
        while env.races_left:
            observation = env.step(policy(env.reset()[0]))[0]
            while env.result is None:
                observation = env.step(policy(observation))[0]
            yield env.result


def _report(results: Iterable[dict[str, Any]], as_json: bool) -> None:
    """Neither Ctrl-C nor an error loses the races before it."""
    races = []
    try:
        for result in results:
            races.append(result)
            if not as_json:
                _show(result)
    finally:
        if as_json and (races or not sys.exception()):
            print_json({"races": races})


def _show(result: dict[str, Any]) -> None:
    from slipangle.cli import console

    title = f"Race {result['race'] + 1} on {result['track']}, checksum {result['checksum']}"
    header = ["", "Driver", "Time", "Best lap", "Contacts", "At fault", "Wrecks", ""]
    console.show_table(title, header, [*map(_row, result["standings"])])


def _row(car: dict[str, Any]) -> list[str]:
    times = (
        f"{each:.2f} s" if each else ""
        for each in (car["finish_time"] * car["has_finished"], car["best_lap_time"])
    )
    notes = [f"taken over for {car['taken_over']:.1f} s"] if car.get("taken_over") else []
    notes += ["another checksum"] * (car.get("agrees") is False)
    counts = (str(car[name]) for name in ("contacts", "at_fault_contacts", "wrecks"))
    return [str(car["position"]), car["name"], *times, *counts, ", ".join(notes)]
