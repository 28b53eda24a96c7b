"""Each wheel's cast to the ground, and its spring, damper and anti-roll bar. `bodywork` has the hard stop."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from slipangle.physics.dynamics.body import push, to_world, velocity_at
from slipangle.physics.ground.interface import Probe, Spot, surface_properties, upright
from slipangle.physics.parts.specs import from_car, from_wheel
from slipangle.physics.simd import (
    Block,
    Ints,
    Lanes,
    Mask,
    Vec3,
    dot,
    formula,
    lanes,
    maximum,
    minimum,
    routine,
)

if TYPE_CHECKING:
    from slipangle.physics.parts.state import CarState, Footprint, WheelState, Work, World


class Spec(Block):
    travel: Lanes = from_car(lambda s: s.travel)
    ray_probe: Mask = from_car(lambda s: s.car.tyres.probe == "ray")


class SpecPerWheel(Block):
    droop: Vec3 = from_wheel(lambda s, wheel: s.from_com(wheel.x, wheel.y, -wheel.sag))
    """The bottom of the tyre at full droop, in the car's frame."""
    radius: Lanes = from_wheel(lambda _, wheel: wheel.radius)
    flatness: Lanes = from_wheel(lambda _, wheel: max(2 * wheel.radius / wheel.width - 1, 0.0))
    static_load: Lanes = from_wheel(lambda _, wheel: wheel.load)
    spring: Lanes = from_wheel(lambda _, wheel: wheel.spring)
    damper: Lanes = from_wheel(lambda _, wheel: wheel.damper)
    anti_roll: Lanes = from_wheel(lambda _, wheel: wheel.anti_roll)
    twin: int = from_wheel.shared(lambda _, wheel: wheel.twin)


class State(Block):
    on_wheels: Mask
    left_road: Mask
    """At some moment of the last control step, no wheel was over the road."""


class StatePerWheel(Block):
    compression: Lanes
    """m from full droop; negative while the tyre is clear of the ground."""
    load: Lanes
    stop_load: Lanes
    """N that the hard stop carried in the last step."""
    surface: Ints
    on_road: Mask


@formula
def bottom_of(car: CarState, wheel: WheelState) -> Vec3:
    return car.position + to_world(car, wheel.spec.droop)


@formula
def probe_of(car: CarState, wheel: WheelState, slack: Lanes) -> Probe:
    """On smooth ground a ray and a round wheel agree. They differ at the edges of obstacles."""
    radius = wheel.spec.radius
    return Probe(radius, radius + slack, car.left, wheel.spec.flatness, car.spec.ray_probe)


@formula
def stand(car: CarState, wheel: WheelState, foot: Footprint, bottom: Vec3, spot: Spot) -> None:
    foot.normal, foot.upright = spot.normal, upright(car, spot)
    foot.grip, foot.drag = surface_properties(spot.surface)
    wheel.compression = -spot.gap / foot.upright
    wheel.surface, wheel.on_road = spot.surface, spot.on_road
    foot.arm = bottom - car.position + car.up * maximum(wheel.compression, 0.0)


@routine
def _probe_among_obstacles(car: CarState, world: World, work: Work, memo: Any) -> None:
    slack = car.ground.slack(car, world.dt)
    for index in range(world.wheel_count):
        wheel = car.wheels[index]
        bottom = bottom_of(car, wheel)
        spot = car.ground.cast(car, world.land, memo, bottom, probe_of(car, wheel, slack), car.spec.travel)
        stand(car, wheel, work.footprints[index], bottom, spot)


@routine
def probe_wheels(car: CarState, world: World, work: Work, memo: Any) -> Mask:
    """Find the ground under every wheel, and return whether any is over the road."""
    on_road = lanes(0.0)
    if world.land.has_obstacles:
        _probe_among_obstacles(car, world, work, memo)
    for index in range(world.wheel_count):
        wheel = car.wheels[index]
        if not world.land.has_obstacles:
            bottom = bottom_of(car, wheel)
            stand(car, wheel, work.footprints[index], bottom, car.ground.under(car, world.land, bottom))
        on_road += lanes(wheel.on_road)
    return on_road > 0.0


def _spring_force(wheel: WheelState, twin: WheelState) -> Lanes:
    # A wheel off the ground hangs where its spring and the bar balance.
    own = maximum(wheel.compression, 0.0)
    hanging = own * twin.spec.anti_roll / (twin.spec.spring + twin.spec.anti_roll)
    return wheel.spec.spring * own + wheel.spec.anti_roll * (own - maximum(twin.compression, hanging))


def strut_force(car: CarState, world: World, wheel: WheelState, foot: Footprint) -> tuple[Lanes, Lanes]:
    """N along the strut, and the m/s at which it closes."""
    foot.velocity = velocity_at(car, foot.arm) - foot.belt
    closing = -dot(foot.velocity, foot.normal) / foot.upright
    # In the step in which a tyre lands, the damper works for the part that it is on the ground.
    stroke = closing + minimum(wheel.compression, 0.0) / world.dt
    return _spring_force(wheel, car.wheels[wheel.spec.twin]) + wheel.spec.damper * stroke, closing


def bear(work: Work, wheel: WheelState, foot: Footprint, strut: Lanes) -> None:
    load = maximum(strut, 0.0) / foot.upright
    push(work, foot.normal * load, foot.arm)
    wheel.load = load + wheel.stop_load
    wheel.stop_load = Lanes.of(0.0)
