"""Each wheel's cast to the ground, and its spring, damper and anti-roll bar. `contact` has the hard stop."""

from slipangle.physics.parts.chassis import push, to_world, velocity_at
from slipangle.physics.parts.contact import slack_of
from slipangle.physics.parts.ground import Spot, Station, ground_under, surface_properties
from slipangle.physics.parts.patches import Probe, Site, cut_gaps, meet_patches, moved, relisted, site_on
from slipangle.physics.parts.state import Car, Footprint, Wheel, Work, World
from slipangle.physics.simd import Lanes, Mask, dot, formula, lanes, maximum, minimum, routine, where

MIN_UPRIGHT = 0.5
"""A ray that grazes the ground would multiply forces without limit, so past 60 degrees it stops doing so."""


@formula
def _cast(car: Car, wheel: Wheel, slack: Lanes) -> tuple[Probe, Spot]:
    """On the smooth ribbon a ray and a round wheel agree. They differ at the edges of patches."""
    bottom = car.position + to_world(car, wheel.spec.droop)
    radius = wheel.spec.radius
    probe = Probe(bottom, radius, radius + slack, car.left, wheel.spec.flatness, car.spec.ray_probe)
    return probe, ground_under(car.road, bottom)


def _upright(car: Car, spot: Spot) -> Lanes:
    return maximum(dot(spot.normal, car.up), MIN_UPRIGHT)


@formula
def _site(car: Car, world: World, probe: Probe) -> Site:
    site = site_on(car.road, Station(car.sample, car.along), probe.bottom)
    return relisted(site, car.course, world.samples)


@formula
def _roll_on_ground(car: Car, site: Site, ribbon: Spot, ground: Spot) -> tuple[Lanes, Site, Spot, Spot]:
    """A wheel meets a step from where it rolls. From full droop, the step would seem higher by the sag."""
    lift = maximum(-ground.gap / _upright(car, ground), 0.0)
    ribbon = ribbon._replace(gap=ribbon.gap + lift * _upright(car, ribbon))
    return lift, moved(site, car.up * lift), ribbon, ground._replace(gap=maximum(ground.gap, 0.0))


@formula
def _back_to_droop(car: Car, lift: Lanes, ground: Spot, met: Spot) -> Spot:
    on_patch = met.gap < maximum(ground.gap, 0.0)
    return met._replace(gap=where(on_patch, met.gap - lift * _upright(car, met), ground.gap))


@formula
def _stand(car: Car, wheel: Wheel, foot: Footprint, probe: Probe, spot: Spot) -> None:
    foot.normal, foot.upright = spot.normal, _upright(car, spot)
    foot.grip, foot.drag = surface_properties(spot.surface)
    wheel.compression = -spot.gap / foot.upright
    wheel.surface, wheel.on_road = spot.surface, spot.on_road
    foot.arm = probe.bottom - car.position + car.up * maximum(wheel.compression, 0.0)


@routine
def probe_wheels(car: Car, world: World, work: Work) -> Mask:
    """Find the ground under every wheel, and return whether any is over the road."""
    on_road, slack = lanes(0.0), slack_of(car, world)
    for index in range(world.wheel_count):
        wheel = car.wheels[index]
        probe, spot = _cast(car, wheel, slack)
        if world.has_patches:
            ground, site = cut_gaps(world.patches, _site(car, world, probe), probe, spot)
            lift, site, ribbon, rolling = _roll_on_ground(car, site, spot, ground)
            spot = _back_to_droop(
                car, lift, ground, meet_patches(world.patches, site, probe, ribbon, rolling)
            )
        _stand(car, wheel, work.footprints[index], probe, spot)
        on_road += lanes(spot.on_road)
    return on_road > 0.0


def _spring_force(wheel: Wheel, twin: Wheel) -> Lanes:
    # A wheel off the ground hangs where its spring and the bar balance.
    own = maximum(wheel.compression, 0.0)
    hanging = own * twin.spec.anti_roll / (twin.spec.spring + twin.spec.anti_roll)
    return wheel.spec.spring * own + wheel.spec.anti_roll * (own - maximum(twin.compression, hanging))


@formula
def carry_load(car: Car, world: World, work: Work, wheel: Wheel, foot: Footprint) -> None:
    foot.velocity = velocity_at(car, foot.arm)
    closing = -dot(foot.velocity, foot.normal) / foot.upright
    # In the step in which a tyre lands, the damper works for the part that it is on the ground.
    stroke = closing + minimum(wheel.compression, 0.0) / world.dt
    strut = _spring_force(wheel, car.wheels[wheel.spec.twin]) + wheel.spec.damper * stroke
    load = maximum(strut, 0.0) / foot.upright
    push(work, foot.normal * load, foot.arm)
    wheel.load = load + wheel.stop_load
    wheel.stop_load = Lanes.of(0.0)
