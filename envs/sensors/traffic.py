"""What the cars nearby ask of this one: where it must brake for them, and where it has no room."""

from collections.abc import Iterator
from typing import NamedTuple

from slipangle.envs.core.entries import Entry
from slipangle.envs.core.now import Now
from slipangle.envs.core.sensor import Sensor, register_sensor
from slipangle.envs.races.contacts import road_speed
from slipangle.physics.parts.chassis import pace_of
from slipangle.physics.races.grid import gap_along, race_of
from slipangle.physics.simd import Ints, Lanes, lanes, maximum, pick, ramp, where
from slipangle.physics.tracks import Track

LANES = {"far_left": 2.4, "left": 1.2, "own": 0.0, "right": -1.2, "far_right": -2.4}
"""Widths of the car to its left."""
BRAKING = 0.8
"""Of gravity, at which both cars are taken to brake."""
REACTION, FORESIGHT = 0.4, 1.0
"""In units of sqrt(wheelbase / gravity), which is about half a second."""
LEAST_NEED = 0.25
"""Lengths of the car."""
BERTH, NEAR = 0.5, 1.5
"""Widths of the car between two flanks, over which a rival ahead and one alongside cease to count."""
_NEED = "2n / (n + gap), for the n m in which the car could stop behind a rival ahead"
_SIDES = {"left": 1.0, "right": -1.0}


class _Rival(NamedTuple):
    need: Lanes
    alongside: Lanes
    aside: Lanes
    soon: Lanes
    """These two are widths of the car to its left, now and after the foresight."""
    touching: Lanes
    """The size of `aside` at which their flanks meet."""


@register_sensor
class Traffic(Sensor):
    name = "traffic"
    grounds = (Track,)
    entries = (
        Entry("need", f"{_NEED}; the most of any", span=(0, 2)),
        Entry("need_soon", "the same for those that will soon be in the car's lane", span=(0, 2)),
        *(
            Entry(f"need_{name}", f"the same in the lane {offset:g} car widths to its left", span=(0, 2))
            for name, offset in LANES.items()
        ),
        *(
            Entry(
                f"{name}_{side}",
                f"from 0 to 1 as a car on that side comes flank to flank, {when}",
                span=(0, 1),
            )
            for side in _SIDES
            for name, when in (("beside", "now"), ("squeeze", "soon"))
        ),
    )

    def read(self, now: Now) -> list[Lanes]:
        most = [lanes(0.0)] * len(self.entries)
        for others in now.rivals:
            most = [*map(maximum, most, _demands(_rival(now, others)))]
        return most


def _rival(now: Now, others: Ints) -> _Rival:
    car, half, own = now.car, now.car.spec.outline.half, road_speed(now.car)
    beat, gap, per_width = now.wheelbase / pace_of(car), gap_along(car, others), 0.5 / half.y
    far, clear = pick(own, others), maximum(abs(gap) - half.x - pick(half.x, others), 0.0)
    excess = own.along * abs(own.along) - far.along * abs(far.along)
    need = excess * (0.5 / BRAKING / car.spec.gravity) + REACTION * beat * own.along
    need = maximum(need, 2.0 * LEAST_NEED * half.x)
    is_ghost, aside = (
        pick(race_of(car, now.world).passes_through, others),
        pick(now.offset, others) - now.offset,
    )
    return _Rival(
        where(is_ghost | (gap < 0.0), 0.0, 2.0 * need / (need + clear)),
        where(is_ghost, 0.0, ramp(1.0 - 0.5 * clear / half.x)),
        aside * per_width,
        (aside + (far.leftward - own.leftward) * FORESIGHT * beat) * per_width,
        (half.y + pick(half.y, others)) * per_width,
    )


def _demands(rival: _Rival) -> Iterator[Lanes]:
    yield rival.need
    for aside in rival.soon, *(rival.aside - offset for offset in LANES.values()):
        yield rival.need * ramp(1.0 - (abs(aside) - rival.touching) * (1.0 / BERTH))
    for side in _SIDES.values():
        there = rival.alongside * ramp(side * rival.aside / rival.touching)
        for aside in rival.aside, rival.soon:
            yield there * ramp(1.0 - (side * aside - rival.touching) * (1.0 / NEAR))
