"""The engine, and the automatic clutch that joins it to the differential; or a motor in their place."""

from __future__ import annotations

from typing import TYPE_CHECKING

from slipangle.physics.cars.sheet import RPM
from slipangle.physics.parts.curves import Curve, look_up, sample
from slipangle.physics.parts.differential import Shaft
from slipangle.physics.parts.specs import from_car
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Block,
    Lanes,
    Mask,
    approach,
    blend,
    clamp,
    dot,
    flush,
    formula,
    maximum,
    minimum,
    ramp,
    where,
)

if TYPE_CHECKING:
    from slipangle.physics.parts.state import CarState, World

UNLIMITED = 1e6
"""m/s, the shaft speed allowed without traction control."""
BITE_POINT = 1.05
"""The clutch starts to bite at this multiple of the idle speed."""
GENTLE_LAUNCH = 0.2
"""Off the throttle, and above first gear, the clutch is in by this share of the way to the launch speed."""
COASTING_CLUTCH = 0.35
"""Share of its torque that the clutch carries off the throttle, so that no downshift locks the wheels."""


class Spec(Block):
    direct_drive: Mask = from_car(lambda s: s.car.direct_drive is not None)
    """The other fields then describe a motor that turns with the wheels."""
    torque: Curve = from_car(lambda s: sample(s.engine.torque_curve, s.engine.max_rpm, input_unit=RPM))
    engine_inertia: Lanes = from_car(lambda s: s.engine.inertia)
    engine_braking: Lanes = from_car(lambda s: s.engine.braking)
    throttle_rate: Lanes = from_car(lambda s: 1 / max(s.engine.throttle_time, 1e-6))
    idle_speed: Lanes = from_car(lambda s: s.engine.idle_rpm * RPM)
    max_speed: Lanes = from_car(lambda s: s.engine.max_rpm * RPM)
    efficiency: Lanes = from_car(lambda s: s.gearbox.efficiency)
    clutch_torque: Lanes = from_car(lambda s: s.gearbox.clutch_torque)
    launch_speed: Lanes = from_car(lambda s: s.gearbox.launch_rpm * RPM)


class State(Block):
    throttle: Lanes
    """How far the engine's throttle is open."""
    engine_speed: Lanes
    drive_force: Lanes


def full_and_closed_torque(car: CarState, world: World) -> tuple[Lanes, Lanes]:
    """N m at the present revs, at each end of the throttle."""
    spec = car.spec
    full = look_up(world.curves, spec.torque, car.engine_speed) * spec.efficiency
    return full, -spec.engine_braking * car.engine_speed / spec.max_speed


def _engine_torque(car: CarState, world: World, shaft_speed: Lanes, most: Lanes) -> Lanes:
    spec, shifting = car.spec, car.shift_clock > 0.0
    full, closed = full_and_closed_torque(car, world)
    torque = clamp(most, closed, blend(closed, full, where(shifting, 0.0, car.throttle)))
    # One governor holds the idle, and matches the revs during a downshift.
    least_speed = where(shifting, clamp(shaft_speed, spec.idle_speed, spec.max_speed), spec.idle_speed)
    return maximum(torque, minimum(full, (least_speed - car.engine_speed) * spec.engine_inertia / world.dt))


def _clutch_capacity(car: CarState) -> Lanes:
    spec, bite = car.spec, car.spec.idle_speed * BITE_POINT
    eagerness = where(car.gear > 1, GENTLE_LAUNCH, maximum(car.throttle, GENTLE_LAUNCH))
    engaged = ramp((car.engine_speed - bite) / maximum((spec.launch_speed - bite) * eagerness, NEGLIGIBLE))
    # A driver who pulls the handbrake presses the clutch too, unless on the throttle.
    pressure = blend(COASTING_CLUTCH * (1.0 - car.handbrake), 1.0, car.throttle)
    return where(car.shift_clock > 0.0, 0.0, spec.clutch_torque * pressure * engaged * engaged)


def _most_torque(shaft: Shaft, ratio: Lanes, fastest: Lanes) -> Lanes:
    """What would bring the shaft to a speed, counted in the direction of the gear."""
    return maximum(fastest * abs(ratio) - shaft.speed * ratio, 0.0) / (shaft.give * ratio * ratio)


@formula
def run_engine(car: CarState, world: World, shaft: Shaft, ratio: Lanes, traction: Lanes) -> None:
    """Advance the engine, and set the drive force by solving for the clutch torque that ends all slip."""
    spec, pedal = car.spec, where(car.gear < 0, -car.controls.throttle, car.controls.throttle)
    car.throttle = approach(car.throttle, maximum(pedal, 0.0), spec.throttle_rate * world.dt)
    give, capacity = world.dt / spec.engine_inertia, _clutch_capacity(car)
    turning, shaft_give = shaft.speed * ratio, shaft.give * ratio * ratio
    # Traction control lowers the limiter, and slips the clutch while the engine is at its launch speed.
    limit = clamp(traction * abs(ratio), spec.launch_speed, spec.max_speed)
    driving = minimum(capacity, _most_torque(shaft, ratio, traction))
    # The limiter allows just the torque that ends the step at the limit, against the clutch.
    most = (limit - car.engine_speed) / give + clamp((limit - turning) / shaft_give, -capacity, driving)
    free_speed = car.engine_speed + give * _engine_torque(car, world, turning, most)
    stalling = maximum(free_speed - spec.idle_speed, 0.0) / give
    torque = clamp((free_speed - turning) / (give + shaft_give), -capacity, minimum(driving, stalling))
    car.engine_speed = free_speed - give * torque
    car.drive_force = flush(torque * ratio)


@formula
def run_motor(car: CarState, world: World, shaft: Shaft, ratio: Lanes, traction: Lanes) -> None:
    """Direct drive: torque by road speed, with no clutch. It never spins the wheels past the curve's end."""
    spec, turning = car.spec, shaft.speed * ratio
    full = look_up(world.curves, spec.torque, abs(dot(car.velocity, car.ahead) * ratio))
    most = _most_torque(shaft, ratio, minimum(traction, spec.max_speed / abs(ratio)))
    drag = minimum(spec.engine_braking / spec.max_speed, 1.0 / (shaft.give * ratio * ratio)) * turning
    torque = minimum(blend(-drag, full, car.throttle), maximum(most, -drag))
    car.engine_speed = where(spec.direct_drive, flush(abs(turning)), car.engine_speed)
    car.drive_force = where(spec.direct_drive, flush(torque * ratio), car.drive_force)
