"""One corner of a plain car meets the road. `handling` has what a car with finer settings does instead."""

from __future__ import annotations

from typing import TYPE_CHECKING

from slipangle.physics.parts.steering import axle_direction
from slipangle.physics.parts.suspension import bear, strut_force
from slipangle.physics.parts.tyres import Tyre, aim_tyre, measure_slip
from slipangle.physics.simd import Lanes, Mask, formula

if TYPE_CHECKING:
    from slipangle.physics.parts.state import CarState, Work, World


@formula
def shared_tyre(car: CarState, world: World, index: int) -> Tyre:
    return car.spec


@formula
def meet_road(car: CarState, world: World, work: Work, index: int, steering: Lanes) -> None:
    """Find a wheel's load and its slip."""
    wheel, foot = car.wheels[index], work.footprints[index]
    bear(work, wheel, foot, strut_force(car, world, wheel, foot)[0])
    aim_tyre(foot, axle_direction(car, wheel, steering))
    measure_slip(car, wheel, foot)


@formula
def nothing_to_release(car: CarState, world: World, chosen: Mask) -> None:
    """Placing has already cleared all that a plain car holds."""
