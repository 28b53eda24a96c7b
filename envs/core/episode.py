"""What every task keeps about an episode, and the part of it that a task supplies."""

import enum
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

from slipangle.envs.core.actions import Action, Wiring
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.sensors.groups import Layout
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import Block, Ints, Lanes, Mask, Row, Stream, Table, lanes, maximum, ramp, where
from slipangle.physics.tracks import Track

MAX_TERMS = 12
MAX_REPORTED = 32


class End(enum.IntEnum):
    """Why an episode ended. The first that applies is given."""

    RUNNING = 0
    DIVERGED = enum.auto()
    ROLLOVER = enum.auto()
    CRASH = enum.auto()
    FALL = enum.auto()
    OFF_TRACK = enum.auto()
    SPIN = enum.auto()
    WRONG_WAY = enum.auto()
    STALL = enum.auto()
    FINISH = enum.auto()
    CUSTOM = enum.auto()
    TIME_LIMIT = enum.auto()


class Rank(NamedTuple):
    track: Ints


class Rules(Block):
    """The settings that the kernel reads. A task adds its own."""

    wiring: Wiring
    layout: Layout
    same_step: int
    start_anywhere: int
    start_rolling: int
    ranks: Table[Rank]
    """The pool, easiest first."""
    track_count: Ints
    """How many of them an episode draws from."""
    max_steps: Ints
    period: Lanes
    crash_speed: Lanes
    stall_time: Lanes
    variant_count: Ints
    least_delay: int
    most_delay: int
    weights: Annotated[Row[Lanes], MAX_TERMS]


class Verdict(NamedTuple):
    """What a task makes of one step."""

    terms: dict[str, Lanes]
    """Each reward term before its weight, by the name of that weight. The kernel adds `crash`."""
    ends: dict[End, Mask]


class Episode(Block):
    """A task subclasses this with fields of its own. Those are zero when an episode starts."""

    stream: Stream
    restart: Mask
    """Starts a new episode at the next chance."""
    variant: Ints
    """Which variant of its model the car is."""
    delay: Ints
    """Steps by which actions arrive late."""
    action: Action
    totals: Annotated[Row[Lanes], MAX_TERMS]

    reward: Lanes
    end: Ints
    terminated: Mask
    truncated: Mask
    episode_return: Lanes
    is_success: Mask

    start_along: Lanes
    last_passed: Ints
    last_along: Lanes
    progress: Lanes
    """Net m along the track since the start."""
    gained: Lanes
    """The part of it from the last step."""
    milestone: Lanes
    """Progress when the car last gained a wheelbase of new ground."""
    milestone_step: Ints
    steer_change: Lanes

    def judge(self, car: CarState, rules: Any) -> Verdict:
        """Score the step just driven, and update the task's own fields. This is a formula."""
        raise NotImplementedError

    def observe(self, car: CarState, world: World, columns: Row[Lanes], first: int) -> None:
        """Put the values of `Task.observed` into the columns from `first` on. This is a formula."""

    def driving_terms(self, car: CarState, rules: Rules) -> dict[str, Lanes]:
        """The terms of `Rewards`, which every task has."""
        return {
            "progress": self.gained,
            "off_track": lanes(car.left_road) * rules.period,
            "edge": over_edge(car) * rules.period,
            "wall": lanes(car.hit_wall) * rules.period,
            "steering": self.steer_change * self.steer_change,
        }

    def past_finish(self, car: CarState, laps: Ints | int = 1) -> Lanes:
        """m beyond the end of an open course, or beyond `laps` whole laps from where the episode began."""
        course = car.ground.course
        samples = (
            where(course.closed, car.ground.passed, car.ground.sample - course.first) - laps * course.segments
        )
        return lanes(samples) * course.spacing + (
            car.ground.along - where(course.closed, self.start_along, 0.0)
        )

    def task(self) -> "Task":
        raise NotImplementedError


def over_edge(car: CarState) -> Lanes:
    """The square of the share of the car's width that is off the road."""
    beyond = maximum(
        car.ground.offset - car.ground.road.edge_left.offset,
        -car.ground.offset - car.ground.road.edge_right.offset,
    )
    share = ramp(0.5 + 0.5 * beyond / car.spec.outline.half.y)
    return share * share


def _no_rules(settings: EnvSettings) -> dict[str, Any]:
    return {}


@dataclass(frozen=True)
class Task:
    """All that sets one task apart. Stepping, resets and the interfaces are shared."""

    env_id: str
    settings: type[EnvSettings]
    """With a `rewards` group that holds one weight per term."""
    episode: type[Episode]
    courses: Callable[[int, int, str], tuple[Track, ...]]
    """Generates the default pool from a count, a seed and a split."""
    statistics: dict[str, type]
    """Fields of `episode` for `info` and telemetry, with their Python types."""
    hardness: Callable[[Track], float]
    """Ranks the generated pool for `difficulty`."""
    rules: type[Rules] = Rules
    rule_values: Callable[[Any], dict[str, Any]] = _no_rules
    """The task's own fields of `rules`, from its settings."""
    signals: dict[str, type] = field(default_factory=dict)
    """Further fields of `episode`, for telemetry alone. They may be vectors."""
    observed: tuple[str, ...] = ()
    """The entries of the `task` sensor."""

    @property
    def terms(self) -> tuple[str, ...]:
        rewards: Any = self.settings.model_fields["rewards"].annotation
        return tuple(rewards.model_fields)
