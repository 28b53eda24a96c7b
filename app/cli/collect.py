"""The `collect` command. It imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from slipangle.cli.options import Car, Json, Seed, Task, Tracks, Trailer, given, one_or_many, print_json

_POLICY_HELP = (
    "'random', 'scripted', 'expert', 'pretrained', 'any-car', 'onboard', a run folder or a policy file."
)
_NOISE_HELP = "Deviation of noise on the actions; for discrete ones, the chance of a random one."


def collect(
    task: Task,
    policy: Annotated[str, Option(metavar="P", help=_POLICY_HELP)],
    steps: Annotated[int, Option(metavar="N", help="How many env steps to keep.")],
    out: Annotated[str, Option(metavar="NAME", help="The dataset's id, such as racing/expert-v0.")],
    noise: Annotated[float, Option(metavar="S", help=_NOISE_HELP)] = 0.0,
    config: Annotated[Path | None, Option(metavar="FILE", help="TOML whose env table has arguments.")] = None,
    car: Car = None,
    trailer: Trailer = None,
    track: Tracks = None,
    num_envs: Annotated[
        int | None, Option(metavar="N", help="Cars that drive at once.", show_default="up to 128")
    ] = None,
    seed: Seed = 0,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a dataset that exists.")] = False,
    as_json: Json = False,
) -> None:
    """Write a Minari dataset of a driver's steps. Ctrl-C saves and stops."""
    from slipangle import agents
    from slipangle.agents.training.config import read_env
    from slipangle.cli import console

    env = (read_env(config, task) if config else {}) | given(
        car=car, trailer=trailer, track=one_or_many(track)
    )
    with console.Meter("Collecting") as meter:

        def on_progress(done: int) -> None:
            meter.update(done / steps, f"{done:,} of {steps:,} steps")

        own: dict[str, Any] = {"noise": noise, "seed": seed, "num_envs": num_envs, "overwrite": overwrite}
        made = agents.collect(task, policy, steps, out, on_progress=on_progress, **own, **env)
    if as_json:
        print_json({"task": task, "policy": policy, "seed": seed} | made)
    else:
        verb = "Wrote" if made["finished"] else "Stopped, and saved" if made["steps"] else "Stopped before"
        figures = {"steps": f"{made['steps']:,}", "episodes": f"{made['episodes']:,}", "folder": made["path"]}
        console.show_figures(f"{verb} {made['dataset']}", figures)
