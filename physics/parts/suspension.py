"""Each wheel's ray to the ground, and its spring, damper and anti-roll bar. `contact` has the hard stop."""

from slipangle.physics.parts.chassis import push, to_world, velocity_at
from slipangle.physics.parts.ground import ground_under, surface_properties
from slipangle.physics.parts.state import Car, Patch, Wheel, Work, World
from slipangle.physics.simd import Lanes, dot, formula, maximum, minimum

MIN_UPRIGHT = 0.5
"""A ray that grazes the ground would multiply forces without limit, so past 60 degrees it stops doing so."""


@formula
def probe_ground(car: Car, wheel: Wheel, patch: Patch) -> None:
    droop = to_world(car, wheel.spec.droop)
    spot = ground_under(car.road, car.position + droop)
    patch.normal, patch.upright = spot.normal, maximum(dot(spot.normal, car.up), MIN_UPRIGHT)
    patch.grip, patch.drag = surface_properties(spot.surface)
    wheel.compression = -spot.gap / patch.upright
    wheel.surface, wheel.on_road = spot.surface, spot.on_road
    patch.arm = droop + car.up * maximum(wheel.compression, 0.0)


def _spring_force(wheel: Wheel, twin: Wheel) -> Lanes:
    # A wheel off the ground hangs where its spring and the bar balance.
    own = maximum(wheel.compression, 0.0)
    hanging = own * twin.spec.anti_roll / (twin.spec.spring + twin.spec.anti_roll)
    return wheel.spec.spring * own + wheel.spec.anti_roll * (own - maximum(twin.compression, hanging))


@formula
def carry_load(car: Car, world: World, work: Work, wheel: Wheel, patch: Patch) -> None:
    patch.velocity = velocity_at(car, patch.arm)
    closing = -dot(patch.velocity, patch.normal) / patch.upright
    # In the step in which a tyre lands, the damper works for the part that it is on the ground.
    stroke = closing + minimum(wheel.compression, 0.0) / world.dt
    strut = _spring_force(wheel, car.wheels[wheel.spec.twin]) + wheel.spec.damper * stroke
    load = maximum(strut, 0.0) / patch.upright
    push(work, patch.normal * load, patch.arm)
    wheel.load = load + wheel.stop_load
    wheel.stop_load = Lanes.of(0.0)
