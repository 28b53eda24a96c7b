"""What a driver feels of its tyres, summed over the wheels."""

from typing import NamedTuple

from slipangle.physics.ground.interface import surface_properties
from slipangle.physics.parts.state import CarState, WheelState, World
from slipangle.physics.parts.tyres import combined_slip
from slipangle.physics.simd import NEGLIGIBLE, Lanes, formula, inlined, lanes, maximum, sqrt, where

TRACTION_SHARE = 1.1
"""Of the nominal grip that the pedals may ask for. They ease off again once a tyre passes its peak."""
LOCKED_SLIP = 2.4
"""Multiples of the peak slip past which a wheel counts no more, so that one alone cannot free the brakes."""


class Feel(NamedTuple):
    """Each slip is a multiple of the peak's times the load after it, so a light wheel counts for little."""

    load: Lanes
    """N, times the grip of the surface."""
    spare: Lanes
    """N along the wheels that their sideways forces leave."""
    traction: Lanes
    """That of the driven wheels."""
    pads: Lanes
    """N at full brake."""
    driven_slip: Lanes
    driven_load: Lanes
    steered_slip: Lanes
    steered_load: Lanes
    braked_slip: Lanes
    braked_load: Lanes
    rear_slip: Lanes
    """Sideways alone."""
    rear_load: Lanes


@formula
def _nothing() -> Feel:
    return Feel(*[lanes(NEGLIGIBLE)] * len(Feel._fields))


@formula
def _with_wheel(total: Feel, car: CarState, wheel: WheelState) -> Feel:
    spec, load, own = car.spec, wheel.load, wheel.spec
    most, side = TRACTION_SHARE * load * own.grip, wheel.force_across / spec.across.grip
    spare, slip = spec.along.grip * sqrt(maximum(most**2 - side**2, 0.0)), combined_slip(spec, wheel)[0]
    locking = -maximum(wheel.slip_ratio * spec.along.per_peak, -LOCKED_SLIP)
    driven, steered, braked = load * own.drive, load * abs(own.steer), load * own.brake
    rear = where(own.droop.x < 0.0, load, 0.0)
    one = Feel(
        load * surface_properties(wheel.surface)[0],
        spare,
        where(own.drive > 0.0, spare, 0.0),
        own.brake,
        *(slip * driven, driven, slip * steered, steered, locking * braked, braked),
        *(abs(wheel.side_slip) * spec.across.per_peak * rear, rear),
    )
    return Feel(*map(Lanes.__add__, total, one))


@inlined
def feel_tyres(car: CarState, world: World) -> Feel:
    total = _nothing()
    for index in range(world.wheel_count):
        total = _with_wheel(total, car, car.wheels[index])
    return total
