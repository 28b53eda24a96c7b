"""One episode of a driver, shown in a window or written to a video."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np

from slipangle.agents.evaluation.scoring import (
    end_reason,
    episode_arguments,
    start_seed,
    steps_allowed,
    timed,
)
from slipangle.agents.policies.loading import load_policy, trained_settings
from slipangle.agents.recipes import recipe_for
from slipangle.agents.recipes.base import Info
from slipangle.envs.interfaces.single import DrivingEnv
from slipangle.envs.races.settings import SELF
from slipangle.envs.render.output.window import NoDisplayError
from slipangle.envs.render.scene import RenderOptions, Scene, check_seat
from slipangle.physics import Track
from slipangle.viewer.screen import Screen
from slipangle.viewer.viewing import (
    RESULT_SECONDS,
    USE_VIDEO,
    Feed,
    Film,
    Viewing,
    aftermath,
    is_decided,
    make_env,
    scene_of,
    start_recording,
    written,
)

OnProgress = Callable[[float, str], None]


class Drive:
    """A policy's episode, as `evaluate` runs it. `info` is that of the latest step."""

    def __init__(self, task: str, source: str, env: DrivingEnv) -> None:
        self.task, self.env, self._policy = task, env, load_policy(source, env)
        self.info: Info = {}
        self.limit = math.inf

    def scenes(
        self, seed: int, options: Callable[[], RenderOptions], track: int = 0, seconds: float | None = None
    ) -> Iterator[Scene]:
        """The scene after the reset and after each step."""
        env, rate = self.env, self.env.settings.control_hz
        self.limit = min(steps_allowed(self.task, env.tracks[track], env.batch), (seconds or math.inf) * rate)
        observation, self.info = env.reset(seed=start_seed(seed), options={"track": track})
        yield scene_of(env, options())
        while self.info["episode_steps"] < self.limit:
            observation, _, terminated, truncated, self.info = env.step(self._policy(observation))
            yield scene_of(env, options())
            if terminated or truncated or recipe_for(self.task).reached_goal(self.info):
                yield from aftermath(env, options)
                return


def watch(task: str, source: str, viewing: Viewing, on_progress: OnProgress, **env_kwargs: Any) -> Info:
    """Show the first episode that `evaluate` runs with this seed. Returns its last info, and more."""
    if opponents := env_kwargs.get("opponents"):  # There is one row, so the policy's twins are opponents.
        listed = opponents if isinstance(opponents, list) else [opponents]
        env_kwargs["opponents"] = [source if each == SELF else each for each in listed]
    with ExitStack() as stack:
        arguments = episode_arguments(task, 1, viewing.seed, trained_settings(source, task, env_kwargs))
        drive = Drive(task, source, stack.enter_context(make_env(task, arguments)))
        drive.env.display.own_name = source
        check_seat(viewing.options.seat, drive.env.batch.fleet.seating.grid)
        stayed = (_film if viewing.video else _show)(stack, drive, viewing, on_progress)
    report = report_on(task, drive.env, drive.info) | written(viewing, drive.info["episode_steps"] > 0)
    return report if stayed else report | {"end_reason": "window_closed"}


def report_on(task: str, env: DrivingEnv, info: Info) -> Info:
    track = env.tracks[info["track_index"]]
    ending: Info = {"end_reason": end_reason(task, info), "track": track.name}
    if isinstance(track, Track):
        ending["track_length"] = track.length
    return timed(info, env.settings.control_hz) | ending


def _film(stack: ExitStack, drive: Drive, viewing: Viewing, on_progress: OnProgress) -> bool:
    """Writes the video and the recording that are asked for, with no window."""
    film = Film(stack, viewing, drive.env.settings.control_hz) if viewing.video else None
    start_recording(stack, drive.env, viewing)
    for scene in drive.scenes(viewing.seed, lambda: viewing.options, seconds=viewing.seconds):
        if film:
            film.add(scene)
        _tell(on_progress, drive, scene)
    if film and drive.info["end_reason"]:
        film.show_result()
    return True


def _show(stack: ExitStack, drive: Drive, viewing: Viewing, on_progress: OnProgress) -> bool:
    """Returns whether the episode ended before the window was closed."""
    try:
        screen = stack.enter_context(Screen(viewing.frame_size, viewing.options, {}, USE_VIDEO))
    except NoDisplayError:
        if not viewing.record:
            raise
        return _film(stack, drive, viewing, on_progress)
    start_recording(stack, drive.env, viewing)
    feed, time = (
        Feed(drive.scenes(viewing.seed, lambda: screen.renderer.options, seconds=viewing.seconds)),
        0.0,
    )
    for seconds in screen.frames():
        screen.show(scene := feed.at(time := time + seconds))
        _tell(on_progress, drive, scene)
        if feed.ended and time >= scene.signals["time"] + RESULT_SECONDS * is_decided(scene):
            break
    return feed.ended


def _tell(on_progress: OnProgress, drive: Drive, scene: Scene) -> None:
    if "progress" in scene.signals:
        done, whole, unit = (
            scene.signals["progress"],
            scene.track.length * (scene.race.laps if scene.race else 1),
            "m",
        )
        done = np.maximum(done - scene.signals["start_to_line"], 0) if scene.race else done
    else:
        done, whole, unit = scene.signals["time"], drive.limit / drive.env.settings.control_hz, "s"
    on_progress(float(done) / whole, f"{done:,.0f} of {whole:,.0f} {unit}")
