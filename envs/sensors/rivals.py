"""What a car knows of the others in its race. Alone, it reads zeros."""

import math
from collections.abc import Iterable, Iterator

from pydantic import Field

from slipangle.envs.core.entries import Entry
from slipangle.envs.core.now import Now
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.sensor import Sensor, register_sensor
from slipangle.envs.races.contacts import road_speed
from slipangle.envs.sensors.pace import eased
from slipangle.envs.sensors.road import place_on_road
from slipangle.physics.parts.chassis import pace_of
from slipangle.physics.races.grid import MAX_GRID, gap_along, race_of
from slipangle.physics.races.lookout import way_between
from slipangle.physics.simd import Ints, Lanes, dot, lanes, pick, where
from slipangle.physics.tracks import Track

NEAR_WHEELBASES = 4.0
_OF_RIVAL = (
    Entry("near", "1 - |gap| / reach; 0, like the other entries, if there is no such rival", span=(0, 1)),
    Entry("gap", f"2g / ({NEAR_WHEELBASES:g} + |g|), for g wheelbases ahead along the track", span=(-2, 2)),
    Entry("aside", "its offset on the road less the car's own", "m", lambda car: car.wheelbase),
    Entry("left", f"2y / ({NEAR_WHEELBASES:g} + |y|), for y wheelbases to the car's left", span=(-2, 2)),
    Entry("speed", "its speed along the track less the car's own", "m/s", lambda car: car.pace),
    Entry("drift", "its speed to the left of the track less the car's own", "m/s", lambda car: car.pace),
    Entry("heading", "sine of the angle from the track's heading to its own", scale=0.25),
    Entry("offset", "its distance to the left of the road's middle, over half the road's width"),
)


@register_sensor
class Rivals(Sensor):
    """The nearest along the track, of those that can be touched."""

    name = "rivals"
    grounds = (Track,)

    ahead: int = Field(3, ge=0, lt=MAX_GRID, description="rivals ahead, nearest first")
    behind: int = Field(2, ge=0, lt=MAX_GRID, description="rivals behind, nearest first")
    reach: float = Field(40.0, gt=0, le=10_000, description="wheelbases along the track")

    def names(self, rig: Rig) -> tuple[str, ...]:
        places = [f"{side}_{rank}" for side in ("ahead", "behind") for rank in range(getattr(self, side))]
        return tuple(entry.at(place) for place in places for entry in _OF_RIVAL)

    def read(self, now: Now) -> Iterator[Lanes]:
        gaps = [_gap_to_solid(now, others) / now.wheelbase for others in now.rivals]
        for count, sizes in (
            (self.ahead, [where(gap >= 0.0, gap, math.inf) for gap in gaps]),
            (self.behind, [where(gap < 0.0, -gap, math.inf) for gap in gaps]),
        ):
            for size, others in _least(zip(sizes, now.rivals, strict=True), count, now.world.grid.first):
                values = 1.0 - size / self.reach, *_rival(now, others)
                yield from (where(size < self.reach, value, 0.0) for value in values)


def _gap_to_solid(now: Now, others: Ints) -> Lanes:
    return where(
        pick(race_of(now.car, now.world).passes_through, others), math.inf, gap_along(now.car, others)
    )


def _least(items: Iterable[tuple[Lanes, Ints]], count: int, blank: Ints) -> list[tuple[Lanes, Ints]]:
    """In order, by insertion."""
    kept = [(lanes(math.inf), blank)] * count
    for size, lane in items:
        for rank, (own_size, own_lane) in enumerate(kept):
            less = size < own_size
            kept[rank] = where(less, size, own_size), where(less, lane, own_lane)
            size, lane = where(less, own_size, size), where(less, own_lane, lane)
    return kept


def _rival(now: Now, others: Ints) -> tuple[Lanes, ...]:
    car, per_wheelbase, per_pace = now.car, 1.0 / now.wheelbase, 1.0 / pace_of(now.car)
    own, far = road_speed(car), pick(road_speed(car), others)
    across, heading = pick(place_on_road(now), others)
    return (
        eased(gap_along(car, others) * per_wheelbase, NEAR_WHEELBASES),
        (pick(now.offset, others) - now.offset) * per_wheelbase,
        eased(dot(way_between(car, None, others), car.left) * per_wheelbase, NEAR_WHEELBASES),
        (far.along - own.along) * per_pace,
        (far.leftward - own.leftward) * per_pace,
        heading,
        across,
    )


@register_sensor
class Contact(Sensor):
    name = "contact"
    entries = (
        Entry("touching", "1 if the car touched another in the last step", span=(0, 1)),
        Entry("impact", "speed at which they closed", "m/s", lambda car: car.pace),
        Entry("passes_through", "1 while it cannot touch others", span=(0, 1)),
    )

    def read(self, now: Now) -> Iterable[Lanes]:
        if not now.rivals:
            return [lanes(0.0)] * len(self.entries)
        race = race_of(now.car, now.world)
        return lanes(race.touched != 0), race.impact_speed / pace_of(now.car), lanes(race.passes_through)


@register_sensor
class Slipstream(Sensor):
    name = "slipstream"
    entries = (Entry("strength", "from 0 in clean air to 1 on another car's tail", span=(0, 1)),)

    def read(self, now: Now) -> Iterable[Lanes]:
        return [race_of(now.car, now.world).slipstream if now.rivals else lanes(0.0)]
