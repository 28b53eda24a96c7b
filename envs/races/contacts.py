"""Counts the contacts between cars, and says whose fault each is."""

from typing import NamedTuple

from slipangle.envs.core.episode import Episode
from slipangle.envs.core.now import Now
from slipangle.physics.parts.chassis import pace_of
from slipangle.physics.parts.state import CarState
from slipangle.physics.races.grid import gap_along, race_of, seat_bit
from slipangle.physics.simd import Ints, Lanes, Mask, ints, lanes, pick, where, with_sign

PARTED_TIME = 1.0
"""s. To touch the same car again any sooner is still the same contact."""
ALONGSIDE = 0.25
"""Share of their mean length by which two cars overlap, to be side by side."""
SHARE_OF_BLAME = 0.5
"""A car that closes in from the side at this share of the other's speed is at fault too."""
HARD_IMPACT, REVERSING = 0.6, 0.2
"""In units of sqrt(wheelbase * gravity), which is about 5 m/s: that impact doubles the `fault` term."""


class RoadSpeed(NamedTuple):
    along: Lanes
    leftward: Lanes


def road_speed(car: CarState) -> RoadSpeed:
    road, velocity = car.ground.road, car.velocity
    return RoadSpeed(
        velocity.x * road.cos + velocity.y * road.sin, velocity.y * road.cos - velocity.x * road.sin
    )


class Contacts(Episode):
    contacts: Ints
    at_fault_contacts: Ints
    at_fault: Mask
    """It touched a car in the last step, in a contact that is its fault."""
    in_contact: Ints
    to_blame: Ints
    """These two have a bit for the seat of each car."""
    apart_for: Lanes
    speed_along: Lanes
    speed_leftward: Lanes
    """Before the step, and so before any impact."""

    def note_speed(self, now: Now) -> None:
        self.speed_along, self.speed_leftward = road_speed(now.car)

    def judge_contacts(self, now: Now, counts: Mask) -> dict[str, Lanes]:
        """The terms `contact` and `fault`."""
        race, new, faults = race_of(now.car, now.world), ints(0), ints(0)
        self.apart_for += now.dt
        self.in_contact = where(self.apart_for > PARTED_TIME, 0, self.in_contact)
        self.to_blame &= self.in_contact
        for others in now.rivals:
            bit = seat_bit(others - now.world.grid.first)
            begins = counts & ((race.touched & bit) != 0) & ((self.in_contact & bit) == 0)
            is_fault = begins & self._is_at_fault(now.car, others)
            self.to_blame |= where(is_fault, bit, 0)
            new, faults = new + ints(begins), faults + ints(is_fault)
        touches, self.at_fault = race.touched != 0, (race.touched & self.to_blame) != 0
        self.in_contact |= race.touched
        self.apart_for = where(touches, 0.0, self.apart_for)
        self.contacts, self.at_fault_contacts = self.contacts + new, self.at_fault_contacts + faults
        self.note_speed(now)
        hardness = race.impact_speed / (HARD_IMPACT * pace_of(now.car))
        return {
            "contact": lanes(new) + lanes(touches) * now.dt,
            "fault": lanes(faults) + where(self.at_fault, now.dt + hardness, 0.0),
        }

    def _is_at_fault(self, car: CarState, others: Ints) -> Mask:
        gap, half = gap_along(car, others), car.spec.outline.half.x
        is_beside = abs(gap) < (1.0 - ALONGSIDE) * (half + pick(half, others))
        side = pick(car.ground.offset, others) - car.ground.offset
        closes, is_closed_on = (
            with_sign(self.speed_leftward, side),
            with_sign(pick(self.speed_leftward, others), -side),
        )
        by_place = where(is_beside, (closes > 0.0) & (closes > SHARE_OF_BLAME * is_closed_on), gap > 0.0)
        reverses = self.speed_along < -REVERSING * pace_of(car)
        return reverses | (by_place & ~pick(reverses, others))
