"""Starts new episodes: draws a track, a place on it and a speed from each car's own random stream."""

from slipangle.envs.actions import UNUSED
from slipangle.envs.episode import MAX_TERMS, Episode, Rules
from slipangle.physics.parts.ground import Course, set_course, station_at
from slipangle.physics.parts.placing import Placement, place
from slipangle.physics.parts.state import Car, World
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Lanes,
    Mask,
    Vec3,
    clear,
    draw,
    formula,
    ints,
    lanes,
    maximum,
    minimum,
    routine,
    scratch,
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

_new_placement, _new_course = scratch(Placement), scratch(Course)


@formula
def _choose_place(episode: Episode, world: World, rules: Rules, course: Course, start: Placement) -> None:
    start.chosen = episode.restart
    which, how_far = draw(episode.stream, start.chosen)
    drawn = minimum(ints(which * lanes(rules.track_count)), rules.track_count - 1)
    start.track = where(episode.wanted_track > 0, episode.wanted_track - 1, rules.ranks[drawn].track)
    set_course(course, world.courses, start.track, Mask.of(True))
    anywhere = course.closed & (ints(rules.start_anywhere) != 0)
    start.distance = where(anywhere, how_far * lanes(course.segments) * course.spacing, 0.0)
    sample = world.samples[station_at(course, start.distance).sample]
    start.offset, start.height = 0.5 * (sample.edge_left - sample.edge_right), lanes(0.0)
    start.angles = start.velocity = start.omega = Vec3(0.0, 0.0, 0.0)


@formula
def _safe_radius(car: Car, world: World, course: Course, start: Placement, point: int, least: Lanes) -> Lanes:
    """Speed squared over acceleration: the radius of a bend ahead, plus twice the room to brake for it."""
    ahead = lanes(point) * SCAN_WHEELBASES * car.spec.wheelbase
    curvature = world.samples[station_at(course, start.distance + ahead).sample].curvature
    return minimum(least, 1.0 / (abs(curvature) + NEGLIGIBLE) + 2.0 * ahead)


@formula
def _set_rolling(
    car: Car, episode: Episode, world: World, course: Course, start: Placement, radius: Lanes
) -> None:
    spec, sample = car.spec, world.samples[station_at(course, start.distance).sample]
    (pace, side), (turn, _) = draw(episode.stream, start.chosen), draw(episode.stream, start.chosen)
    top_speed = spec.shift_up_speed / world.gears[spec.first_gear_row + spec.top_gear].ratio
    speed = minimum(sqrt(ROLLING_GRIP * spec.across.grip * spec.gravity * radius), top_speed)
    room = maximum(0.5 * (sample.edge_left + sample.edge_right) - spec.outline.half.y, 0.0)
    start.offset += ROLLING_OFFSET * room * (2.0 * side - 1.0)
    start.angles = Vec3(0.0, 0.0, ROLLING_HEADING * (2.0 * turn - 1.0))
    start.velocity = Vec3(pace * speed, 0.0, 0.0)


@formula
def _begin(car: Car, episode: Episode) -> None:
    chosen = episode.restart
    clear(episode, chosen)
    for row, length in ((episode.action.columns, UNUSED), (episode.totals, MAX_TERMS)):
        for index in range(length):
            row[index] = where(chosen, 0.0, row[index])
    episode.start_along = where(chosen, car.along, episode.start_along)
    episode.last_along = where(chosen, car.along, episode.last_along)


@routine
def restart(car: Car, world: World, episode: Episode, rules: Rules) -> None:
    """Start a new episode for the cars marked in `episode.restart`."""
    start, course = _new_placement(), _new_course()
    _choose_place(episode, world, rules, course, start)
    if rules.start_rolling:
        radius = car.spec.wheelbase * (2.0 * SCAN_POINTS * SCAN_WHEELBASES)
        for point in range(SCAN_POINTS):
            radius = _safe_radius(car, world, course, start, point, radius)
        _set_rolling(car, episode, world, course, start, radius)
    place(car, world, start)
    _begin(car, episode)
