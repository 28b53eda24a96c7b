"""Each wheel's cast to the ground, and its spring, damper and anti-roll bar. `contact` has the hard stop."""

from slipangle.physics.ground.patches import (
    NO_PATCH,
    PATCH_REACH,
    Probe,
    Site,
    cut_gaps,
    meet_patches,
    moved,
    relisted,
    site_on,
)
from slipangle.physics.ground.ribbon import Spot, Station, ground_under, surface_properties
from slipangle.physics.parts.bodywork import slack_of
from slipangle.physics.parts.chassis import push, to_world, velocity_at
from slipangle.physics.parts.state import CarState, Footprint, WheelState, Work, World
from slipangle.physics.simd import (
    Lanes,
    Mask,
    Vec3,
    any_car,
    dot,
    formula,
    lanes,
    maximum,
    minimum,
    routine,
    where,
)

MIN_UPRIGHT = 0.5
"""A ray that grazes the ground would multiply forces without limit, so past 60 degrees it stops doing so."""


def _bottom(car: CarState, wheel: WheelState) -> Vec3:
    return car.position + to_world(car, wheel.spec.droop)


@formula
def _probe(car: CarState, wheel: WheelState, slack: Lanes) -> Probe:
    """On the smooth ribbon a ray and a round wheel agree. They differ at the edges of patches."""
    radius = wheel.spec.radius
    return Probe(radius, radius + slack, car.left, wheel.spec.flatness, car.spec.ray_probe)


def _upright(car: CarState, spot: Spot) -> Lanes:
    return maximum(dot(spot.normal, car.up), MIN_UPRIGHT)


@formula
def _cast(car: CarState, wheel: WheelState, slack: Lanes) -> tuple[Site, Spot, Mask]:
    """The wheel's site and ribbon, and whether it may reach patches that the car's sample does not list."""
    bottom = _bottom(car, wheel)
    site = site_on(car.road, car.course, Station(car.sample, car.along), bottom)
    reach = abs(site.along - car.along) + (wheel.spec.radius + slack + car.spec.travel) * site.per_stretch
    return site, ground_under(car.road, bottom), (site.row != NO_PATCH) & (reach > PATCH_REACH)


@formula
def _relisted_if(chosen: Mask, car: CarState, world: World, site: Site) -> Site:
    return site._replace(row=where(chosen, relisted(site, car.course, world.samples).row, site.row))


def _lift(car: CarState, ground: Spot) -> Lanes:
    return maximum(-ground.gap / _upright(car, ground), 0.0)


@formula
def _roll_on_ground(car: CarState, site: Site, ribbon: Spot, ground: Spot) -> tuple[Site, Spot, Spot]:
    """A wheel meets a step from where it rolls. From full droop, the step would seem higher by the sag."""
    lift = _lift(car, ground)
    ribbon = ribbon._replace(gap=ribbon.gap + lift * _upright(car, ribbon))
    return moved(site, car.up * lift), ribbon, ground._replace(gap=maximum(ground.gap, 0.0))


def _stand(car: CarState, wheel: WheelState, foot: Footprint, spot: Spot) -> None:
    foot.normal, foot.upright = spot.normal, _upright(car, spot)
    foot.grip, foot.drag = surface_properties(spot.surface)
    wheel.compression = -spot.gap / foot.upright
    wheel.surface, wheel.on_road = spot.surface, spot.on_road
    foot.arm = _bottom(car, wheel) - car.position + car.up * maximum(wheel.compression, 0.0)


@formula
def _stand_on_ribbon(car: CarState, wheel: WheelState, foot: Footprint) -> None:
    _stand(car, wheel, foot, ground_under(car.road, _bottom(car, wheel)))


@formula
def _stand_on_patches(car: CarState, wheel: WheelState, foot: Footprint, ground: Spot, met: Spot) -> None:
    from_droop = met.gap - _lift(car, ground) * _upright(car, met)
    gap = where(met.gap < maximum(ground.gap, 0.0), from_droop, ground.gap)
    _stand(car, wheel, foot, met._replace(gap=gap))


@routine
def _probe_among_patches(car: CarState, world: World, work: Work) -> None:
    slack = slack_of(car, world)
    for index in range(world.wheel_count):
        wheel = car.wheels[index]
        site, ribbon, beyond_list = _cast(car, wheel, slack)
        if any_car(beyond_list):
            site = _relisted_if(beyond_list, car, world, site)
        probe = _probe(car, wheel, slack)
        site, ground = cut_gaps(world.patches, work.nearby, site, probe, ribbon)
        site, ribbon, rolling = _roll_on_ground(car, site, ribbon, ground)
        met = meet_patches(world.patches, work.nearby, site, probe, ribbon, rolling)
        _stand_on_patches(car, wheel, work.footprints[index], ground, met)


@routine
def probe_wheels(car: CarState, world: World, work: Work) -> Mask:
    """Find the ground under every wheel, and return whether any is over the road."""
    on_road = lanes(0.0)
    if world.has_patches:
        _probe_among_patches(car, world, work)
    for index in range(world.wheel_count):
        if not world.has_patches:
            _stand_on_ribbon(car, car.wheels[index], work.footprints[index])
        on_road += lanes(car.wheels[index].on_road)
    return on_road > 0.0


def _spring_force(wheel: WheelState, twin: WheelState) -> Lanes:
    # A wheel off the ground hangs where its spring and the bar balance.
    own = maximum(wheel.compression, 0.0)
    hanging = own * twin.spec.anti_roll / (twin.spec.spring + twin.spec.anti_roll)
    return wheel.spec.spring * own + wheel.spec.anti_roll * (own - maximum(twin.compression, hanging))


@formula
def carry_load(car: CarState, world: World, work: Work, wheel: WheelState, foot: Footprint) -> None:
    foot.velocity = velocity_at(car, foot.arm)
    closing = -dot(foot.velocity, foot.normal) / foot.upright
    # In the step in which a tyre lands, the damper works for the part that it is on the ground.
    stroke = closing + minimum(wheel.compression, 0.0) / world.dt
    strut = _spring_force(wheel, car.wheels[wheel.spec.twin]) + wheel.spec.damper * stroke
    load = maximum(strut, 0.0) / foot.upright
    push(work, foot.normal * load, foot.arm)
    wheel.load = load + wheel.stop_load
    wheel.stop_load = Lanes.of(0.0)
