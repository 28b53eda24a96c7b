"""The engine, and the automatic clutch that joins it to the differential."""

from slipangle.physics.parts.curves import look_up
from slipangle.physics.parts.differential import Shaft
from slipangle.physics.parts.state import Car, World
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Lanes,
    approach,
    blend,
    clamp,
    flush,
    formula,
    maximum,
    minimum,
    ramp,
    where,
)

LIMITER_BAND = 0.01
"""The limiter closes the throttle over this share of the greatest engine speed."""
BITE_POINT = 1.05
"""The clutch starts to bite at this multiple of the idle speed."""
GENTLE_LAUNCH = 0.2
"""Off the throttle, and above first gear, the clutch is in by this share of the way to the launch speed."""
COASTING_CLUTCH = 0.35
"""Share of its torque that the clutch carries off the throttle, so that no downshift locks the wheels."""


def _engine_torque(car: Car, world: World, shaft_speed: Lanes) -> Lanes:
    spec, shifting = car.spec, car.shift_clock > 0.0
    full = look_up(world.curves, spec.torque, car.engine_speed) * spec.efficiency
    per_step = spec.engine_inertia / world.dt
    # The band is at least what the engine gains in one step, so that it cannot jump past the limit.
    band = maximum(LIMITER_BAND * spec.max_speed, full / per_step)
    opening = where(shifting, 0.0, car.throttle) * ramp((spec.max_speed - car.engine_speed) / band)
    torque = blend(-spec.engine_braking * car.engine_speed / spec.max_speed, full, opening)
    # One governor holds the idle, and matches the revs during a downshift.
    least_speed = where(shifting, clamp(shaft_speed, spec.idle_speed, spec.max_speed), spec.idle_speed)
    return maximum(torque, minimum(full, (least_speed - car.engine_speed) * per_step))


def _clutch_capacity(car: Car) -> Lanes:
    spec, bite = car.spec, car.spec.idle_speed * BITE_POINT
    eagerness = where(car.gear > 1, GENTLE_LAUNCH, maximum(car.throttle, GENTLE_LAUNCH))
    engaged = ramp((car.engine_speed - bite) / maximum((spec.launch_speed - bite) * eagerness, NEGLIGIBLE))
    pressure = blend(Lanes.of(COASTING_CLUTCH), 1.0, car.throttle)
    return where(car.shift_clock > 0.0, 0.0, spec.clutch_torque * pressure * engaged * engaged)


@formula
def run_engine(car: Car, world: World, shaft: Shaft, ratio: Lanes) -> None:
    """Advance the engine, and set the drive force by solving for the clutch torque that ends all slip."""
    spec, pedal = car.spec, where(car.gear < 0, -car.controls.throttle, car.controls.throttle)
    car.throttle = approach(car.throttle, maximum(pedal, 0.0), spec.throttle_rate * world.dt)
    give = world.dt / spec.engine_inertia
    free_speed = car.engine_speed + give * _engine_torque(car, world, shaft.speed * ratio)
    locking = (free_speed - shaft.speed * ratio) / (give + shaft.give * ratio * ratio)
    capacity = _clutch_capacity(car)
    stalling = maximum(free_speed - spec.idle_speed, 0.0) / give
    torque = clamp(locking, -capacity, minimum(capacity, stalling))
    car.engine_speed = free_speed - give * torque
    car.drive_force = flush(torque * ratio)
