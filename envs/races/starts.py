"""Where the cars of a race start. All that is drawn comes from the stream of its first car."""

from slipangle.envs.core.disturbances import RACE_BRANCH
from slipangle.envs.core.episode import Episode
from slipangle.envs.core.rules import StartRequest
from slipangle.envs.core.starts import (
    RUN_UP_POINTS,
    draw_conditions,
    draw_place,
    grant,
    meets_obstacle,
    new_course,
    new_placement,
    rest_mid_road,
    safe_speed,
)
from slipangle.envs.races.marshals import Marshals, RaceRules
from slipangle.physics.ground.road import Course, set_course
from slipangle.physics.packing.variants import refit
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.placing import Placement, asked
from slipangle.physics.races.grid import any_in_race, goes_first, rival, rival_seat
from slipangle.physics.races.slots import column_of, offset_across, slot_distance, slot_length
from slipangle.physics.simd import (
    Ints,
    Lanes,
    Vec3,
    blend,
    call,
    formula,
    fraction,
    ints,
    lanes,
    minimum,
    pick,
    routine,
    side_key,
    threefry,
    where,
)

SPREADS = 1.2, 4.0
"""Slots of the grid that each car of a scattered start has to itself: the least and the most."""
SCATTERED_PACES, ROLLING_PACES = (0.3, 1.0), (0.5, 0.8)
"""Shares of the speed that is safe for all."""
ASKEW = 0.05
"""Share of a slot and of a column by which a car may miss its mark, so that races differ."""
_ORDER, _PLACE, _FIELD = range(3)


@formula
def _drawn(world: World, episode: Episode, purpose: int, seat: Ints) -> tuple[Lanes, Lanes]:
    key = pick(side_key(episode.stream, RACE_BRANCH), world.grid.first)
    low, high = threefry(key, (seat, ints(purpose)))
    return fraction(low), fraction(high)


@routine
def _slots(world: World, episode: Episode, marshals: Marshals) -> Ints:
    if marshals.first_slot >= 0:
        return rival_seat(world, marshals.first_slot)
    lot, slot = _drawn(world, episode, _ORDER, world.grid.seat)[0], ints(0)
    for number in range(1, world.grid.size):
        others = rival(world, number)
        slot += ints(goes_first(world, others, lot, pick(lot, others)))
    return slot


@formula
def _share_track(world: World, course: Course, start: Placement) -> None:
    start.track, start.distance = pick((start.track, start.distance), world.grid.first)
    set_course(course, world.land.courses, start.track)


@formula
def _line_up(
    world: World, episode: Episode, course: Course, slot: Ints, length: Lanes
) -> tuple[Lanes, Lanes]:
    """m from the line, and the side."""
    along, across = _drawn(world, episode, _PLACE, world.grid.seat)
    short = where(slot > 0, ASKEW * along * length, 0.0)
    return slot_distance(world, course, slot, length) - short, column_of(slot) * (1.0 - ASKEW * across)


@formula
def _scatter(
    world: World, episode: Episode, course: Course, slot: Ints, length: Lanes
) -> tuple[Lanes, Lanes]:
    """Likewise. The field takes up half of the track at most."""
    most = 0.5 * lanes(course.segments) * course.spacing / (lanes(world.grid.size) * length)
    spread = minimum(blend(lanes(SPREADS[0]), SPREADS[1], _drawn(world, episode, _FIELD, ints(0))[0]), most)
    along, across = _drawn(world, episode, _PLACE, world.grid.seat)
    play = (spread - 1.0) * length
    return slot_distance(world, course, slot, spread * length) + (along - 0.5) * play, 2.0 * across - 1.0


@formula
def _take_slot(
    car: CarState, world: World, course: Course, start: Placement, place: tuple[Lanes, Lanes], wanted: Lanes
) -> None:
    """If the first car is `wanted` at some distance, the others go with it."""
    line = asked(pick(wanted - place[0], world.grid.first), start.distance)
    start.distance = asked(wanted, line + place[0])
    rest_mid_road(world, course, start)
    start.offset = offset_across(car, world.land, course, start.distance, place[1])


@formula
def _pace(world: World, episode: Episode, shares: tuple[float, float]) -> Lanes:
    return blend(lanes(shares[0]), shares[1], _drawn(world, episode, _FIELD, ints(0))[1])


@formula
def _set_speed(start: Placement, speed: Lanes) -> None:
    start.velocity = Vec3(speed, 0.0, 0.0)


@routine
def go_to_grid(
    car: CarState, world: World, episode: Episode, rules: RaceRules, request: StartRequest
) -> None:
    """The stage `go_to_start` of a race."""
    start, course, marshals = new_placement(), new_course(), rules.marshals[0]
    draw_place(episode, world, rules, course, start, request)
    _share_track(world, course, start)
    draw_conditions(episode, rules, start.chosen)
    refit(car, world, episode.variant, start.chosen)
    slot, length = _slots(world, episode, marshals), slot_length(car, world)
    place = on_grid = _line_up(world, episode, course, slot, length)
    pace, line = _pace(world, episode, ROLLING_PACES), start.distance
    if marshals.is_scattered:
        place, pace = _scatter(world, episode, course, slot, length), _pace(world, episode, SCATTERED_PACES)
    _take_slot(car, world, course, start, place, request.distance)
    if world.land.has_obstacles and rules.start_anywhere:
        # If any car would have no run-up to an obstacle, all start from the grid.
        blocked = any_in_race(world, meets_obstacle(world, course, start, RUN_UP_POINTS))
        place = where(blocked, on_grid[0], place[0]), where(blocked, on_grid[1], place[1])
        start.distance = where(blocked, 0.0, line)
        _take_slot(car, world, course, start, place, request.distance)
    if rules.start_rolling:
        slowest = own = safe_speed(car, world, course, start)
        for number in range(1, world.grid.size):
            slowest = minimum(slowest, pick(own, rival(world, number)))
        _set_speed(start, pace * slowest)
    grant(start, request)
    call(world.place, car, world, start)
