"""PixelRacing: one lap, seen from above, with the spaces, arguments and score of Gymnasium's CarRacing."""

import functools
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from slipangle.envs.core.discrete import FIRM_BRAKE, Move, laid_out
from slipangle.envs.core.episode import Verdict
from slipangle.envs.core.now import Now
from slipangle.envs.core.rewards import weight
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.core.task import Task
from slipangle.envs.tasks.racing import RACING, RacingEpisode, RacingRewards, RacingSettings
from slipangle.physics.common.settings import restated
from slipangle.physics.simd import Lanes, Mask, lanes, maximum, minimum, where
from slipangle.physics.tracks.generators.pools import track_pool
from slipangle.physics.tracks.generators.sprints import generate_sprint_circuit
from slipangle.physics.tracks.track import check_flag

MOVES: tuple[Move, ...] = ({}, {"steer": -1.0}, {"steer": 1.0}, {"throttle": 1.0}, {"brake": FIRM_BRAKE})
"""Nothing, right, left, gas and brake."""
COLOUR_VARIATION = 0.8
LOOKS = 2**24


class PixelRacingRewards(RacingRewards):
    progress: float = restated(RacingRewards, "progress", 0.0)
    crash: float = restated(RacingRewards, "crash", -100.0)
    off_track: float = restated(RacingRewards, "off_track", 0.0)
    edge: float = restated(RacingRewards, "edge", 0.0)
    wall: float = restated(RacingRewards, "wall", 0.0)
    steering: float = restated(RacingRewards, "steering", 0.0)
    visit: float = weight(1000.0, "per lap of new ground, covered with a wheel on the road")
    frame: float = weight(-0.1, "per step")


class PixelRacingSettings(RacingSettings):
    not_compiled: ClassVar[tuple[str, ...]] = ("continuous", "domain_randomize", "verbose")
    one_way: ClassVar[tuple[str, ...]] = ("throttle", "brake")

    actions: tuple[str, ...] = restated(EnvSettings, "actions", ("steer_right", "throttle", "brake"))
    pedal_aid: bool = restated(EnvSettings, "pedal_aid", True)
    sensors: tuple[str, ...] = restated(EnvSettings, "sensors", ())
    disabled_ends: tuple[str, ...] = restated(EnvSettings, "disabled_ends", ("wrong_way", "stall"))
    off_track: Literal["end", "penalty"] = restated(RacingSettings, "off_track", "penalty")
    rewards: PixelRacingRewards = restated(RacingSettings, "rewards", PixelRacingRewards())
    continuous: bool = Field(True, description="if not, an action is nothing, right, left, gas or brake")
    domain_randomize: bool = Field(False, description="whether each episode has colours of its own")
    lap_complete_percent: float = Field(
        0.95, ge=0, le=1, description="share of the road that a lap must visit, to end the episode"
    )
    verbose: bool = Field(False, description="CarRacing's; there is nothing to report")

    @model_validator(mode="before")
    @classmethod
    def _mount_camera(cls, values: dict[str, Any]) -> dict[str, Any]:
        camera = {} if values.get("camera", True) is True else values["camera"]
        if isinstance(camera, Mapping):
            camera = {"dashboard": camera.get("mode") not in ("depth", "labels"), **camera}
        return values | {"camera": camera}

    @model_validator(mode="after")
    def _follow_flags(self) -> Self:
        if not self.continuous and self.discrete is False:
            vars(self)["discrete"] = tuple(laid_out(move, self.actions) for move in MOVES)
        extra = self.model_extra or {}
        if self.domain_randomize and (camera := extra.get("camera")) and not camera.randomize.colours:
            extra["camera"] = camera.replace({"randomize.colours": COLOUR_VARIATION})
        return self


class PixelRacingEpisode(RacingEpisode):
    lasting: ClassVar[tuple[str, ...]] = (*RacingEpisode.lasting, "colours", "keeps_colours")

    colours: Lanes
    keeps_colours: Mask
    """At the next start."""
    frontier: Lanes
    """The most progress so far."""
    missed: Lanes
    """m behind the frontier that were covered off the road."""
    visited: Lanes
    lap_finished: Mask

    def begin(self, now: Now) -> None:
        self.colours = where(self.keeps_colours, self.colours, now.random(0.0, LOOKS))
        self.keeps_colours = Mask.of(False)

    def look(self, drawn: Lanes) -> Lanes:
        return self.colours

    def judge(self, now: Now) -> Verdict:
        """A step that leaves the field earns the `crash` term alone."""
        laps, (terms, ends, _) = self.laps, super().judge(now)
        is_out = now.wall_contact & ("out_of_field" not in now.settings.disabled_ends)
        visit = self._visit(now, now.car.left_road | is_out)
        is_enough = (self.laps > laps) & (self.visited >= now.settings.lap_complete_percent)
        is_whole = (self.laps > 0) & ((self.visited >= 1.0) | (self.missed == 0.0))
        self.lap_finished = (is_enough | is_whole | ends["finish"]) & ~is_out
        return Verdict(
            {**terms, "visit": visit, "frame": ~is_out},
            {**ends, "out_of_field": is_out, "finish": self.lap_finished},
            self.lap_finished,
        )

    def _visit(self, now: Now, is_off: Mask) -> Lanes:
        """The share of a lap that is new. A further lap makes up for what the first has missed."""
        before, fresh = self.visited, maximum(self.progress - self.frontier, 0.0)
        self.frontier, self.missed = (
            maximum(self.frontier, self.progress),
            self.missed + fresh * lanes(is_off),
        )
        self.visited = where(is_off, before, minimum((self.frontier - self.missed) / now.track_length, 1.0))
        return self.visited - before


def _colour_option(value: Any) -> dict[str, Any]:
    check_flag("options['randomize']", value)
    return {"keeps_colours": not value}


PIXEL_RACING = Task(
    env_id="slipangle/PixelRacing-v0",
    max_episode_steps=1000,
    reward_threshold=900.0,
    settings=PixelRacingSettings,
    episode=PixelRacingEpisode,
    failures=("out_of_field", *RACING.failures),
    finishes=RACING.finishes,
    courses=functools.partial(track_pool, generate_sprint_circuit, version=1),
    statistics={**RACING.statistics, "visited": float, "lap_finished": bool},
    hardness=RACING.hardness,
    reset_options={"randomize": _colour_option},
)
