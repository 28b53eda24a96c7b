"""How a driver sees itself and the other cars of its race, in the directions of the road."""

from typing import NamedTuple

from slipangle.envs.drivers.guide import FAR, View, astray, between, lane_at
from slipangle.envs.drivers.pedals import Forces
from slipangle.physics.ground.road import MIN_STRETCH, road_grip
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.races.grid import gap_along, race_of
from slipangle.physics.simd import (
    Ints,
    Lanes,
    Mask,
    Vec3,
    blend,
    clamp,
    dot,
    formula,
    maximum,
    minimum,
    pick,
    where,
    with_sign,
)

HEADWAY = 0.5
"""Beats that it follows by, besides a control step."""
REACTION = 0.5
"""The share of that over which it carries on a rival's slowing. More would pass jolts down a queue."""
FORESIGHT = 1.0
"""Beats over which it carries on a car's drift across the road."""
MOVING_OVER = 3.0
"""Beats that it allows for pulling out."""
SURE_BRAKING, HARD_BRAKING = 0.7, 1.25
"""The share of its brakes that it counts on anywhere, and the multiple of that which it has in need."""
SWEEP = 1.2
"""In a bend, a car counts as wider by this times the curvature and its half length squared."""
LEAST_BERTH = 0.3
"""The share of its berth under which two cars are in file."""
BERTH_PACES, SLOW_BERTH = (0.5, 2.0), 0.5
"""Wheelbases per beat between which its berth grows from that share to the whole."""
CRAWL = 0.5
"""Wheelbases per beat at which it steers round a car that stands."""


class Sighting(NamedTuple):
    """A car as the others see it."""

    offset: Lanes
    drift: Lanes
    """m that it will soon have moved to the left of its lane."""
    speed: Lanes
    soon: Lanes
    """Its speed by the time that another reacts."""
    bound_for: Lanes
    """Its speed by the time that another has moved over, at its present throttle."""
    half_length: Lanes
    half_width: Lanes
    stretch: Lanes
    braking: Lanes
    plan: Lanes
    left: Lanes
    right: Lanes
    """These three are the speed of the line there, and the offsets of the lanes."""
    is_solid: Mask


class Driver(NamedTuple):
    seen: Sighting
    slant: Lanes
    """The sine of its heading from the road's."""
    length: Lanes
    width: Lanes
    berth: Lanes
    least_berth: Lanes
    """m beside another car."""
    beat: Lanes
    headway: Lanes
    crawl: Lanes
    lane_speed: Lanes
    astray: Lanes
    """0 to 1, how far it is off its line."""
    could: Lanes
    """Its speed after moving over, if nothing held it up."""
    most_braking: Lanes


class Rival(NamedTuple):
    seen: Sighting
    is_ahead: Mask
    clear: Lanes
    """m from nose to tail; negative if they overlap."""
    side: Lanes
    """1 if it is to the left, and -1 to the right."""
    beside: Lanes
    """m from flank to flank; negative if they overlap."""
    braking: Lanes
    """m/s2 that the one behind can count on between them."""


@formula
def take_stock(car: CarState, world: World, view: View, forces: Forces) -> Driver:
    spec, model, motion, half = car.spec, view.model, view.motion, car.spec.outline.half
    seen = _sighting(car, world, view, forces)
    load = 1.0 + spec.downforce * motion.speed**2 / (spec.mass * spec.gravity)
    return Driver(
        seen,
        slant=_on_road(car, car.ahead)[1],
        length=2.0 * half.x,
        width=2.0 * _half_width(car),
        berth=model.berth * (SLOW_BERTH + (1 - SLOW_BERTH) * between(motion.pace, *BERTH_PACES)),
        least_berth=LEAST_BERTH * model.berth,
        beat=motion.beat,
        headway=_headway(world, view),
        crawl=CRAWL * spec.wheelbase / motion.beat,
        lane_speed=lane_at(view, car.ground.offset).speed,
        astray=astray(car, view),
        could=seen.speed + _gain(car, view, forces.most * forces.easing - forces.steady),
        most_braking=seen.braking * load * (HARD_BRAKING / SURE_BRAKING),
    )


def _sighting(car: CarState, world: World, view: View, forces: Forces) -> Sighting:
    spec, road, offset, here = car.spec, car.ground.road, car.ground.offset, view.here
    (speed, across), (cos, sin) = _on_road(car, car.velocity), _on_road(car, car.ahead)
    slowing = minimum(dot(car.acceleration, car.ahead) * cos, 0.0) * REACTION * _headway(world, view)
    length, width, bend = spec.outline.half.x, _half_width(car), maximum(abs(here.bend), abs(view.later.bend))
    push = blend(forces.closed, forces.full, car.controls.throttle) - forces.steady
    return Sighting(
        offset=offset + sin * spec.outline.centre.x,
        drift=(across - speed * lane_at(view, offset).heading) * FORESIGHT * view.motion.beat,
        speed=speed,
        soon=maximum(speed + slowing, minimum(speed, 0.0)),
        bound_for=speed + _gain(car, view, push),
        half_length=abs(cos) * length + abs(sin) * width,
        half_width=abs(sin) * length + abs(cos) * width + SWEEP * bend * length**2,
        stretch=maximum(1.0 - road.curvature * offset, MIN_STRETCH),
        braking=SURE_BRAKING * spec.gravity * view.model.braking * road_grip(road),
        plan=here.speed,
        left=here.left_offset,
        right=here.right_offset,
        is_solid=~race_of(car, world).passes_through,
    )


def _on_road(car: CarState, vector: Vec3) -> tuple[Lanes, Lanes]:
    road = car.ground.road
    return vector.x * road.cos + vector.y * road.sin, vector.y * road.cos - vector.x * road.sin


def _half_width(car: CarState) -> Lanes:
    """A motorcycle that leans is wider."""
    return car.spec.outline.half.y + abs(car.left.z) * car.spec.outline.half.z


def _headway(world: World, view: View) -> Lanes:
    return HEADWAY * view.motion.beat + world.period


def _gain(car: CarState, view: View, force: Lanes) -> Lanes:
    return force * MOVING_OVER * view.motion.beat / car.spec.mass


def sight(car: CarState, driver: Driver, others: Ints) -> Rival:
    """The cars in those lanes. Of the driver's own, only the part that is nearest the other counts."""
    own, other, reach = driver.seen, pick(driver.seen, others), 0.5 * driver.length
    gap = clamp(gap_along(car, others), -FAR, FAR) * 0.5 * (own.stretch + other.stretch)
    first, last = (clamp(end, -reach, reach) for end in (gap - other.half_length, gap + other.half_length))
    across = other.offset - own.offset - 0.5 * driver.slant * (first + last)
    widths = other.half_width + 0.5 * (driver.width + abs(driver.slant) * (last - first))
    # Where the plan itself slows from one to the other, that much is known to be possible.
    planned = with_sign(0.5, gap) * (own.plan**2 - other.plan**2) / maximum(abs(gap), driver.length)
    braking = maximum(where(gap > 0.0, own.braking, other.braking), minimum(planned, driver.most_braking))
    clear = abs(gap) - own.half_length - other.half_length
    return Rival(other, gap > 0.0, clear, with_sign(1.0, across), abs(across) - widths, braking)
