"""Each wheel's cast to the ground, and its spring, damper and anti-roll bar. `touches` has the hard stop."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from slipangle.physics.cars.car import MAX_WHEELS
from slipangle.physics.dynamics.body import push, to_world, velocity_at
from slipangle.physics.ground.interface import Cast, Spot, Strut, surface_properties, upright
from slipangle.physics.parts.specs import from_car, from_wheel
from slipangle.physics.simd import (
    Block,
    Ints,
    Lanes,
    Mask,
    Row,
    Vec3,
    at_least,
    call,
    dot,
    formula,
    inlined,
    lanes,
    maximum,
    minimum,
    routine,
    scratch,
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


class _Casts(Block):
    casts: Annotated[Row[Cast], MAX_WHEELS]


new_casts = scratch(_Casts)


@formula
def bottom_of(car: CarState, wheel: WheelState) -> Vec3:
    return car.position + to_world(car, wheel.spec.droop)


@formula
def aim_cast(cast: Cast, wheel: WheelState, bottom: Vec3) -> None:
    cast.bottom, cast.radius, cast.flatness = bottom, wheel.spec.radius, wheel.spec.flatness


@formula
def strut_of(car: CarState, world: World) -> Strut:
    """On smooth ground a ray and a round wheel agree. They differ at the edges of obstacles."""
    return Strut(car.spec.travel, car.spec.ray_probe, world.dt)


@formula
def stand(car: CarState, wheel: WheelState, foot: Footprint, bottom: Vec3, spot: Spot) -> None:
    foot.normal, foot.upright = spot.normal, upright(car, spot)
    foot.grip, foot.drag = surface_properties(spot.surface)
    wheel.compression = -spot.gap / foot.upright
    wheel.surface, wheel.on_road = spot.surface, spot.on_road
    foot.arm = bottom - car.position + car.up * maximum(wheel.compression, 0.0)


@routine
def probe_among_obstacles(car: CarState, world: World, work: Work, memo: Any) -> None:
    casts = new_casts().casts
    for index in range(world.wheel_count):
        aim_cast(casts[index], car.wheels[index], bottom_of(car, car.wheels[index]))
    car.ground.cast(car, world.land, memo, casts, world.wheel_count, strut_of(car, world))
    for index in range(world.wheel_count):
        stand(car, car.wheels[index], work.footprints[index], casts[index].bottom, casts[index].spot)


@inlined
def probe_wheels(car: CarState, world: World, work: Work, memo: Any) -> Mask:
    """Find the ground under every wheel, and return whether any is over the road."""
    on_road = lanes(0.0)
    if world.land.has_obstacles:
        call(world.probe_among_obstacles, car, world, work, memo)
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
    return wheel.spec.spring * own + wheel.spec.anti_roll * (own - at_least(twin.compression, hanging))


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
