"""What `watch`, `play` and `replay` share: their settings, and scenes at any moment of a drive."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, cast

import gymnasium as gym
import numpy as np
from pydantic import Field

from slipangle.envs import Recorder
from slipangle.envs.core.settings import MAX_FRAME, MIN_FRAME
from slipangle.envs.interfaces.single import DrivingEnv
from slipangle.envs.registry import find_task
from slipangle.envs.render.output.video import VideoWriter
from slipangle.envs.render.renderer import Renderer
from slipangle.envs.render.scene import RenderOptions, Scene
from slipangle.envs.render.world.pose import scene_between
from slipangle.physics.common.errors import InputError, check_integer
from slipangle.physics.common.settings import Settings
from slipangle.physics.simulation import step_cars

FRAME_SIZE, GIF_FRAME_SIZE = (1280, 720), (640, 360)
"""A lap at full size would make a GIF of hundreds of megabytes."""
SLOWEST_FILM, FASTEST_GIF = 20, 25
"""Frames per second."""
RESULT_SECONDS = 3.0
"""For which the last moment of a race stays in view."""
AFTERMATH_SECONDS = 6.0
RACE_OPTIONS = {"grid", "opponents", "laps", "skill"}
USE_VIDEO = "write a file with --video FILE"


class Viewing(Settings):
    video: Path | None = Field(None, description="the file to write, in place of a window")
    record: Path | None = Field(None, description="the recording to write")
    overwrite: bool = Field(False, description="whether the recording may replace a file")
    size: tuple[int, int] | None = Field(None, description="width and height in pixels")
    seconds: float | None = Field(None, gt=0, description="s of driving after which to stop")
    seed: int = Field(0, description="picks the track and the start")
    options: RenderOptions = Field(default_factory=RenderOptions, description="what the picture shows")

    @property
    def is_gif(self) -> bool:
        return self.video is not None and self.video.suffix.lower() == ".gif"

    @property
    def frame_size(self) -> tuple[int, int]:
        width, height = self.size or (GIF_FRAME_SIZE if self.is_gif else FRAME_SIZE)
        limits = MIN_FRAME, MAX_FRAME
        return check_integer("width", width, *limits), check_integer("height", height, *limits)


class Film:
    """Writes the scenes of a drive to the video that `viewing` names, until `stack` closes."""

    def __init__(self, stack: ExitStack, viewing: Viewing, rate: int) -> None:
        assert viewing.video is not None
        self.renderer = Renderer(viewing.frame_size, viewing.options)
        self._before: Scene | None = None
        self._parts = math.ceil(SLOWEST_FILM / rate)
        rate *= self._parts
        self._every, self._count = math.ceil(rate / FASTEST_GIF) if viewing.is_gif else 1, 0
        self._fps = rate / self._every
        self._writer = stack.enter_context(VideoWriter(viewing.video, self._fps))

    def add(self, scene: Scene) -> None:
        for each in leading_to(self._before, scene, self._parts) if self._before else [scene]:
            self._draw(each)
        self._before = scene

    def show_result(self) -> None:
        if self._before and is_decided(self._before):
            frame = self.renderer.frame(self._before)
            for _ in range(round(RESULT_SECONDS * self._fps)):
                self._writer.add(frame)

    def _draw(self, scene: Scene) -> None:
        if self._count % self._every:
            self.renderer.follow(scene)
        else:
            self._writer.add(self.renderer.frame(scene))
        self._count += 1


class Feed:
    """Turns the scenes of each step into a scene for any later moment, taking steps only as they are due."""

    def __init__(self, scenes: Iterator[Scene]) -> None:
        self._scenes = scenes
        self._before = self._after = next(scenes)
        self.ended = False

    def at(self, time: float) -> Scene:
        while not self.ended and self._after.signals["time"] < time:
            if (scene := next(self._scenes, None)) is None:
                self.ended = True
            else:
                self._before, self._after = self._after, scene
        return scene_at(self._before, self._after, time)


def is_decided(scene: Scene) -> bool:
    return scene.race is not None and any(car.signals["has_finished"] for car in scene.race.cars)


def scene_at(before: Scene, after: Scene, time: float) -> Scene:
    """The scene at a time between two steps, or the nearer of the two."""
    start, end = float(before.signals["time"]), float(after.signals["time"])
    if not start < time < end:
        return after if time >= end else before
    return scene_between(before, after, (time - start) / (end - start))


def leading_to(before: Scene, after: Scene, parts: int) -> list[Scene]:
    """A step cut into even parts, as the scene at the end of each."""
    times = np.linspace(before.signals["time"], after.signals["time"], parts + 1)
    return [scene_at(before, after, time) for time in times[1:]]


def is_race(task: str) -> bool:
    return "grid" in find_task(task).settings.model_fields


def make_env(task: str, arguments: dict[str, Any]) -> DrivingEnv:
    """One car with no step limit. Of a policy's several cars, it is the first, unless they race."""
    if given := arguments.keys() & RACE_OPTIONS - find_task(task).settings.model_fields.keys():
        raise InputError(f"{min(given)} is for a race, such as GrandPrix-v0, and {task} is none")
    if isinstance(cars := arguments.get("car"), list) and not is_race(task):
        arguments = arguments | {"car": cars[0]}
    return cast(DrivingEnv, gym.make(gym.spec(find_task(task).env_id), **arguments).unwrapped)


def scene_of(env: DrivingEnv, options: RenderOptions) -> Scene:
    return next(env.display.scenes([0], options))


def aftermath(env: DrivingEnv, options: Callable[[], RenderOptions]) -> Iterator[Scene]:
    """After an episode in which a rider came off, the physics alone goes on until he lies still."""
    fleet = env.batch.fleet
    for _ in range(round(AFTERMATH_SECONDS / fleet.period) if fleet.models[0].rider else 0):
        if not all(each[0] for each in env.telemetry("rider_off", "props_awake").values()):
            return
        fleet.run(step_cars, len(fleet.cars), 1, fleet.cars, fleet.world, 1)
        yield scene_of(env, options())


def start_recording(stack: ExitStack, env: DrivingEnv, viewing: Viewing) -> None:
    if viewing.record:
        stack.enter_context(Recorder(env, viewing.record, overwrite=viewing.overwrite))


def written(viewing: Viewing, stepped: bool = False) -> dict[str, str | None]:
    """The files that a command has written, for its report. A recording takes a step of the env."""
    paths = {"video": viewing.video, "record": viewing.record if stepped else None}
    return {name: str(path) if path else None for name, path in paths.items()}
