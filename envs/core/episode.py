"""What is kept about an episode. A task subclasses `Episode` with fields and formulas of its own."""

from collections.abc import Collection, Mapping
from typing import Annotated, ClassVar, NamedTuple

from slipangle.envs.core.actions import Action
from slipangle.envs.core.aids import Aided
from slipangle.envs.core.now import Now
from slipangle.physics.parts.chassis import has_diverged
from slipangle.physics.parts.state import CarState
from slipangle.physics.simd import FormulaError, Ints, Lanes, Mask, Row, Stream, lanes, maximum, ramp

MAX_TERMS = 12
"""Snapshots store that many totals, so it stays."""
ROLLOVER_UP = 0.17
"""Vertical part of the up axis, about 80 degrees of tilt, past which a grounded body has rolled over."""


class Verdict(NamedTuple):
    """What a task makes of one step."""

    terms: Mapping[str, Lanes | Mask | float]
    """Each reward term before its weight, by the name of that weight."""
    ends: Mapping[str, Mask] = {}
    """Where each of the task's failures and finishes applies, by its name."""
    success: Mask | None = None
    """Where the car has done what is asked. By default, wherever the episode ends in a finish."""


class Episode(Aided):
    """Subclass this for a task that needs no route. Declare what it remembers as `Lanes` or `Mask`."""

    common_failures: ClassVar[tuple[str, ...]] = ()
    """End reasons that `judge_all` adds, and that rank after the task's own failures."""
    common_statistics: ClassVar[Mapping[str, type]] = {}
    common_signals: ClassVar[Mapping[str, str]] = {}
    """The field behind each."""
    places: ClassVar[tuple[str, ...]] = ()
    """Its `Vec3` fields that are measured from the ground's origin. As signals, they are like `x` and `y`."""
    set_at_start: ClassVar[tuple[str, ...]] = ()
    """The statistics of a built-in task that do not begin at zero."""
    lasting: ClassVar[tuple[str, ...]] = ("variant", "delay")
    """The fields that are not cleared for `begin`."""

    stream: Stream
    restart: Mask
    """Starts a new episode at the next chance."""
    variant: Ints
    """Which variant of its model the car is."""
    delay: Ints
    """Steps by which actions and observations arrive late, as `both_delays` joins them."""
    action: Action
    steer_change: Lanes
    totals: Annotated[Row[Lanes], MAX_TERMS]

    reward: Lanes
    end: Ints
    terminated: Mask
    truncated: Mask
    episode_return: Lanes
    is_success: Mask

    def begin(self, now: Now) -> None:
        """Set the task's fields for a new episode, once the car is in place. They start at zero."""

    def judge(self, now: Now) -> Verdict:
        """Score the step just driven, and update the task's fields."""
        raise NotImplementedError

    def observe(self, now: Now) -> tuple[Lanes, ...]:
        """The entries of a built-in task's `task` sensor. A task of your own registers a `Sensor`."""
        return ()

    def look(self, drawn: Lanes) -> Lanes:
        """The number behind a camera's random colours and light, given the one that it has drawn."""
        return drawn

    def common_terms(self, now: Now) -> dict[str, Lanes]:
        return {
            "off_track": lanes(now.car.left_road) * now.dt,
            "edge": over_edge(now.car) * now.dt,
            "wall": lanes(now.wall_contact) * now.dt,
            "steering": self.steer_change * self.steer_change,
            "hit": now.props_hit,
        }

    def has_diverged(self, now: Now) -> Mask:
        return has_diverged(now.car)

    def close_step(self, now: Now, failed: Mask) -> Lanes:
        """Runs once `end` is known, and gives the `crash` term."""
        return lanes(failed)

    def rewind(self, car: CarState, chosen: Mask) -> None:
        """Set back what the `chosen` cars count for an episode, even those that stay where they are."""

    def begin_all(self, now: Now) -> None:
        """`begin`, with what all tasks of this kind share."""
        self.begin(now)

    def judge_all(self, now: Now, weighted: Collection[str]) -> Verdict:
        """`judge`, with what all tasks of this kind share. Of those terms it gives the `weighted`."""
        car, own = now.car, self.judge(now)
        if not (isinstance(own, Verdict) and all(isinstance(part, Mapping) for part in own[:2])):
            raise FormulaError("judge must return Verdict(terms={name: value}, ends={name: condition})")
        terms = {name: value for name, value in self.common_terms(now).items() if name in weighted}
        is_hard = (car.impact_speed > now.settings.crash_speed) | now.rider_off
        ends = {
            "rollover": car.hit_ground & (car.up.z < ROLLOVER_UP),
            "crash": is_hard | (now.prop_contact & now.settings.end_on_hit),
        }
        return Verdict({**terms, **own.terms}, {**ends, **own.ends}, own.success)


def over_edge(car: CarState) -> Lanes:
    """The square of the share of the car's width that is off the road."""
    road, offset = car.ground.road, car.ground.offset
    beyond = maximum(offset - road.edge_left.offset, -offset - road.edge_right.offset)
    share = ramp(0.5 + 0.5 * beyond / car.spec.outline.half.y)
    return share * share
