"""Where an episode starts: draws a track, a place on it and a speed from each car's own random stream."""

from slipangle.envs.core.disturbances import CONDITIONS_BRANCH, both_delays
from slipangle.envs.core.episode import Episode
from slipangle.envs.core.rules import Rules, StartRequest
from slipangle.physics.ground.obstacles import relief_at, site_ahead
from slipangle.physics.ground.patches import PATCH_REACH, Site
from slipangle.physics.ground.road import Course, road_grip, set_course, station_at
from slipangle.physics.packing.variants import refit
from slipangle.physics.parts.hitch import hitch_of
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.placing import Placement, asked
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Ints,
    Lanes,
    Mask,
    Vec3,
    any_car,
    call,
    draw,
    everyone,
    formula,
    fraction,
    inlined,
    ints,
    lanes,
    maximum,
    minimum,
    routine,
    scratch,
    side_key,
    sqrt,
    where,
)

ROLLING_OFFSET = 0.5
"""A rolling start uses this share of the room between the middle of the road and its edges."""
ROLLING_HEADING = 0.05
"""rad either way."""
ROLLING_GRIP = 0.6
"""A rolling start is slow enough to corner, and to brake for what comes, with this share of the grip."""
SCAN_POINTS, SCAN_WHEELBASES = 32, 2.0
"""How many points of the road ahead that is checked at, and how far apart."""
RUN_UP_POINTS = 24
"""PATCH_REACH apart, which checks 80 m ahead of a start for obstacles."""


new_placement, new_course = scratch(Placement), scratch(Course)


def _one_of(count: Ints, share: Lanes) -> Ints:
    return minimum(ints(share * lanes(count)), count - 1)


def _between(least: int, most: int, bits: Ints) -> Ints:
    return ints(least) + _one_of(ints(most) - ints(least) + 1, fraction(bits))


def draw_track(episode: Episode, rules: Rules, start: Placement, request: StartRequest) -> Lanes:
    """Also returns a further uniform number."""
    start.chosen = episode.restart & ~(request.stay > 0.0)
    which, share = draw(episode.stream, episode.restart)
    drawn = rules.ranks[_one_of(rules.track_count, which)].track
    # Cars that go on all look at one place, which stays in the cache.
    start.track = where(episode.restart, where(request.track >= 0.0, ints(request.track), drawn), 0)
    return share


@formula
def draw_place(
    episode: Episode, world: World, rules: Rules, course: Course, start: Placement, request: StartRequest
) -> None:
    how_far = draw_track(episode, rules, start, request)
    set_course(course, world.land.courses, start.track)
    anywhere = episode.restart & course.closed & (ints(rules.start_anywhere) != 0)
    start.distance = where(anywhere, how_far * lanes(course.segments) * course.spacing, 0.0)


@formula
def _run_up_site(world: World, course: Course, start: Placement, point: int) -> Site:
    station, ahead = station_at(course, start.distance), (lanes(point) - 1.0) * PATCH_REACH
    sample = world.land.samples[station.sample]
    return site_ahead(
        world.land.samples, course, station, ahead, 0.5 * (sample.edge_left - sample.edge_right)
    )


@routine
def meets_obstacle(world: World, course: Course, start: Placement, points: int) -> Mask:
    """Whether a ramp, a step or a gap lies at the start, or within so many points ahead."""
    found = ~everyone()
    for point in range(points):
        found |= ~(
            relief_at(world.land.patches, _run_up_site(world, course, start, point)).room >= PATCH_REACH
        )
    return found


@formula
def rest_mid_road(world: World, course: Course, start: Placement) -> None:
    """At the distance that `start` has."""
    sample = world.land.samples[station_at(course, start.distance).sample]
    start.offset, start.height = 0.5 * (sample.edge_left - sample.edge_right), lanes(0.0)
    start.angles = start.velocity = start.omega = Vec3(0.0, 0.0, 0.0)


@formula
def _safe_radius(
    car: CarState, world: World, course: Course, start: Placement, point: int, least: Lanes
) -> Lanes:
    """Speed squared over acceleration: the radius of a bend ahead, plus twice the room to brake for it."""
    ahead = lanes(point) * SCAN_WHEELBASES * car.spec.wheelbase
    curvature = world.land.samples[station_at(course, start.distance + ahead).sample].curvature
    return minimum(least, 1.0 / (abs(curvature) + NEGLIGIBLE) + 2.0 * ahead)


@formula
def _speed_for(car: CarState, world: World, course: Course, start: Placement, radius: Lanes) -> Lanes:
    spec, sample = car.spec, world.land.samples[station_at(course, start.distance).sample]
    top_speed = spec.shift_up_speed / world.gears[spec.first_gear_row + spec.top_gear].ratio
    grip = spec.across.grip * car.wheels[0].spec.grip * road_grip(sample)
    return minimum(sqrt(ROLLING_GRIP * grip * spec.gravity * radius), top_speed)


@inlined
def safe_speed(car: CarState, world: World, course: Course, start: Placement) -> Lanes:
    radius = car.spec.wheelbase * (2.0 * SCAN_POINTS * SCAN_WHEELBASES)
    for point in range(SCAN_POINTS):
        radius = _safe_radius(car, world, course, start, point, radius)
    return _speed_for(car, world, course, start, radius)


@formula
def _set_rolling(
    car: CarState, episode: Episode, world: World, course: Course, start: Placement, speed: Lanes
) -> None:
    spec, sample = car.spec, world.land.samples[station_at(course, start.distance).sample]
    (pace, side), (turn, _) = draw(episode.stream, start.chosen), draw(episode.stream, start.chosen)
    room = maximum(0.5 * (sample.edge_left + sample.edge_right) - spec.outline.half.y, 0.0)
    start.offset += ROLLING_OFFSET * room * (2.0 * side - 1.0)
    start.angles = Vec3(0.0, 0.0, ROLLING_HEADING * (2.0 * turn - 1.0))
    start.velocity = Vec3(pace * speed, 0.0, 0.0)


@formula
def draw_conditions(episode: Episode, rules: Rules, chosen: Mask) -> None:
    variant, delays = side_key(episode.stream, CONDITIONS_BRANCH)
    of_actions = _between(rules.least_delay, rules.most_delay, delays)
    of_readings = _between(rules.least_lag, rules.most_lag, delays << 16)  # the bits that decide nothing else
    episode.variant = where(chosen, _one_of(rules.variant_count, fraction(variant)), episode.variant)
    episode.delay = where(episode.restart, both_delays(of_actions, of_readings), episode.delay)


@formula
def grant(start: Placement, request: StartRequest) -> None:
    start.offset, start.height = asked(request.offset, start.offset), asked(request.height, start.height)
    start.angles = Vec3(*map(asked, (request.roll, request.pitch, request.heading), start.angles.axes))
    start.velocity = Vec3(*map(asked, request.velocity.axes, start.velocity.axes))
    start.omega = Vec3(*map(asked, request.angular_velocity.axes, start.omega.axes))


@formula
def _aim_trailer(car: CarState, world: World, request: StartRequest) -> None:
    hitch_of(car, world).command.angle = asked(request.hitch_angle, lanes(0.0))


@inlined
def put_at(car: CarState, world: World, start: Placement, request: StartRequest) -> None:
    """A start that has been drawn, but for what the request asks."""
    grant(start, request)
    if world.towing.trailer_slot:
        _aim_trailer(car, world, request)
    call(world.place, car, world, start)


@routine
def go_to_start(car: CarState, world: World, episode: Episode, rules: Rules, request: StartRequest) -> None:
    """Put the cars that are marked in `episode.restart` at the start of a new episode."""
    start, course = new_placement(), new_course()
    draw_place(episode, world, rules, course, start, request)
    if world.land.has_obstacles and any_car(start.chosen & (start.distance > 0.0)):
        # A start that is drawn at an obstacle, or with no run-up to one, moves to the line.
        start.distance = start.distance * lanes(~meets_obstacle(world, course, start, RUN_UP_POINTS))
    if rules.avoids_props:
        call(rules.avoid_props, car, world, rules.scatter[0], course, start)
    start.distance = asked(request.distance, start.distance)
    rest_mid_road(world, course, start)
    draw_conditions(episode, rules, start.chosen)
    refit(car, world, episode.variant, start.chosen)
    if rules.start_rolling:
        _set_rolling(car, episode, world, course, start, safe_speed(car, world, course, start))
    put_at(car, world, start, request)
    if rules.scatters:
        call(rules.scatter_obstacles, car, world, episode, rules.scatter[0], start)
