"""Each wheel's cast to the ground, and its spring, damper and anti-roll bar. `contact` has the hard stop."""

from typing import Annotated

from slipangle.physics.cars.car import MAX_WHEELS
from slipangle.physics.parts.chassis import push, to_world, velocity_at
from slipangle.physics.parts.contact import slack_of
from slipangle.physics.parts.ground import Spot, Station, ground_under, surface_properties
from slipangle.physics.parts.patches import (
    DISTANT_PATCH,
    NO_PATCH,
    PATCH_REACH,
    Probe,
    Site,
    cut_gap,
    is_gap,
    meet_patch,
    moved,
    next_of,
    past_gap,
    relisted,
    site_on,
)
from slipangle.physics.parts.state import Car, Footprint, Wheel, Work, World
from slipangle.physics.simd import (
    Block,
    Lanes,
    Mask,
    Row,
    Vec3,
    any_car,
    dot,
    formula,
    lanes,
    maximum,
    minimum,
    routine,
    scratch,
    where,
)

MIN_UPRIGHT = 0.5
"""A ray that grazes the ground would multiply forces without limit, so past 60 degrees it stops doing so."""


class Cast(Block):
    """One wheel on its way through the patches near it."""

    site: Site
    beyond_list: Mask
    """It may reach patches that the car's own sample does not list."""
    ribbon: Spot
    ground: Spot
    """The ribbon with its gaps cut out."""
    lift: Lanes
    met: Spot


class _Casts(Block):
    casts: Annotated[Row[Cast], MAX_WHEELS]


_new_casts = scratch(_Casts)


def _bottom(car: Car, wheel: Wheel) -> Vec3:
    return car.position + to_world(car, wheel.spec.droop)


@formula
def _probe(car: Car, wheel: Wheel, slack: Lanes) -> Probe:
    """On the smooth ribbon a ray and a round wheel agree. They differ at the edges of patches."""
    radius = wheel.spec.radius
    return Probe(radius, radius + slack, car.left, wheel.spec.flatness, car.spec.ray_probe)


def _upright(car: Car, spot: Spot) -> Lanes:
    return maximum(dot(spot.normal, car.up), MIN_UPRIGHT)


@formula
def _cast(car: Car, wheel: Wheel, slack: Lanes, cast: Cast) -> Mask:
    bottom = _bottom(car, wheel)
    site = site_on(car.road, car.course, Station(car.sample, car.along), bottom)
    ribbon = ground_under(car.road, bottom)
    cast.site, cast.ribbon, cast.ground = site, ribbon, ribbon
    reach = abs(site.along - car.along) + (wheel.spec.radius + slack + car.spec.travel) * site.per_stretch
    cast.beyond_list = (site.row != NO_PATCH) & (reach > PATCH_REACH)
    return cast.beyond_list


@formula
def _relist(car: Car, world: World, cast: Cast) -> None:
    own = relisted(cast.site, car.course, world.samples).row
    cast.site = cast.site._replace(row=where(cast.beyond_list, own, cast.site.row))


@formula
def _roll_on_ground(car: Car, cast: Cast) -> None:
    """A wheel meets a step from where it rolls. From full droop, the step would seem higher by the sag."""
    ribbon, ground = cast.ribbon, cast.ground
    cast.lift = lift = maximum(-ground.gap / _upright(car, ground), 0.0)
    cast.ribbon = ribbon._replace(gap=ribbon.gap + lift * _upright(car, ribbon))
    cast.site, cast.met = moved(cast.site, car.up * lift), ground._replace(gap=maximum(ground.gap, 0.0))


@routine
def _meet_list(car: Car, world: World, slack: Lanes, casts: Row[Cast], first: int, stop: int) -> None:
    """Take wheels that share a list of patches through it."""
    row = casts[first].site.row
    while any_car(is_gap(world.patches[row])):
        patch = world.patches[row]
        for index in range(first, stop):
            cast, probe = casts[index], _probe(car, car.wheels[index], slack)
            cast.ground = cut_gap(cast.site, patch, probe, cast.ribbon, cast.ground)
        row = past_gap(row, patch)
    for index in range(first, stop):
        _roll_on_ground(car, casts[index])
    while any_car(row > DISTANT_PATCH):
        patch = world.patches[row]
        for index in range(first, stop):
            cast, probe = casts[index], _probe(car, car.wheels[index], slack)
            cast.met = meet_patch(cast.site, patch, probe, cast.ribbon, cast.met)
        row = next_of(patch)


def _stand(car: Car, wheel: Wheel, foot: Footprint, spot: Spot) -> None:
    foot.normal, foot.upright = spot.normal, _upright(car, spot)
    foot.grip, foot.drag = surface_properties(spot.surface)
    wheel.compression = -spot.gap / foot.upright
    wheel.surface, wheel.on_road = spot.surface, spot.on_road
    foot.arm = _bottom(car, wheel) - car.position + car.up * maximum(wheel.compression, 0.0)


@formula
def _stand_on_ribbon(car: Car, wheel: Wheel, foot: Footprint) -> None:
    _stand(car, wheel, foot, ground_under(car.road, _bottom(car, wheel)))


@formula
def _stand_on_cast(car: Car, wheel: Wheel, foot: Footprint, cast: Cast) -> None:
    met, ground = cast.met, cast.ground
    gap = where(met.gap < maximum(ground.gap, 0.0), met.gap - cast.lift * _upright(car, met), ground.gap)
    _stand(car, wheel, foot, met._replace(gap=gap))


@routine
def _probe_among_patches(car: Car, world: World, work: Work) -> None:
    casts, slack, apart = _new_casts().casts, slack_of(car, world), False
    for index in range(world.wheel_count):
        apart |= any_car(_cast(car, car.wheels[index], slack, casts[index]))
    together = 1 if apart else world.wheel_count
    for first in range(0, world.wheel_count, together):
        if apart:
            _relist(car, world, casts[first])
        _meet_list(car, world, slack, casts, first, first + together)
    for index in range(world.wheel_count):
        _stand_on_cast(car, car.wheels[index], work.footprints[index], casts[index])


@routine
def probe_wheels(car: Car, world: World, work: Work) -> Mask:
    """Find the ground under every wheel, and return whether any is over the road."""
    on_road = lanes(0.0)
    if world.has_patches:
        _probe_among_patches(car, world, work)
    for index in range(world.wheel_count):
        if not world.has_patches:
            _stand_on_ribbon(car, car.wheels[index], work.footprints[index])
        on_road += lanes(car.wheels[index].on_road)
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
