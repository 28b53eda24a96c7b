"""Starts among props: clear of those that the track has, and with obstacles scattered on the road ahead.

The road that is left after a run-up is cut into equal stretches, and each gets one obstacle.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from slipangle.envs.core.disturbances import OBSTACLE_BRANCH
from slipangle.envs.core.episode import Episode
from slipangle.envs.core.rules import Rules
from slipangle.physics.fleet import Fleet
from slipangle.physics.ground.road import Course, station_at
from slipangle.physics.parts.hitch import trailer_of
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.placing import Placement, new_car, stand_up
from slipangle.physics.props.furnishing import Obstacles
from slipangle.physics.props.lanes import assign
from slipangle.physics.props.rests import put_down
from slipangle.physics.props.state import Pose, Sites, props_of
from slipangle.physics.props.stock import Build, stock_of
from slipangle.physics.simd import (
    Block,
    Blocks,
    Code,
    Ints,
    Lanes,
    Mask,
    Table,
    Vec3,
    any_car,
    block_in,
    dot,
    everyone,
    floor,
    formula,
    fraction,
    inlined,
    ints,
    lanes,
    maximum,
    minimum,
    norm,
    pack_table,
    routine,
    scratch,
    side_key,
    sqrt,
    threefry,
    where,
    with_sign,
)
from slipangle.physics.towing.moving import vehicle, vehicle_count
from slipangle.physics.tracks import Track
from slipangle.physics.tracks.footprints import footprints

RUN_UP, RUN_OUT = 30.0, 5.0
"""Wheelbases before and after a track's own props, where no episode is drawn to start."""
BRAKING = 0.6
"""g, with which a car could stop before its first obstacle."""
TRIES = 4
"""For a place in a stretch that is clear of ramps, gaps and the track's own props."""
_new_site = scratch(Placement)


class Span(NamedTuple):
    """A stretch of road that is taken."""

    middle: Lanes
    half: Lanes
    has_props: Ints


class Spans(NamedTuple):
    first: Ints
    total: Ints


class Scatter(Block):
    count: int
    sites_slot: int
    before_last: Ints
    """How many of a track's props there are from the first obstacle on."""
    spacing: Lanes
    passage: Lanes
    by_track: Table[Spans]
    spans: Table[Span]


class _Plan(NamedTuple):
    """Where the obstacles of an episode may lie."""

    key: tuple[Ints, Ints]
    first_number: Ints
    first_row: Ints
    start: Lanes
    stretch: Lanes
    stretches: Ints
    shift: Ints
    """Which stretch the first obstacle takes."""
    gap: Lanes
    passage: Lanes


def link_scatter(rules: Blocks[Rules], fleet: Fleet, obstacles: Obstacles | None) -> None:
    spans = [[*_spans(track, obstacles is not None)] for track in fleet.stated if fleet.ground.has_route]
    rows, totals, scatter = [row for each in spans for row in each], [*map(len, spans)], Blocks(Scatter)
    if not (rows or obstacles):
        return
    middle, half, has_props = np.reshape(rows or [(0.0, 0.0, False)], (-1, 3)).T
    scatter.link("by_track", pack_table(Spans, first=np.cumsum(totals) - totals, total=totals))
    scatter.link("spans", pack_table(Span, middle=middle, half=half, has_props=has_props))
    rules.link("scatter", scatter)
    if has_props.any():
        rules.write("avoids_props", True)
        rules.link("avoid_props", Code(avoid_props, (CarState, World, Scatter, Course, Placement)))
    if obstacles and fleet.props:
        values = obstacles.model_dump(include={"count", "spacing", "passage"})
        values |= {"sites_slot": fleet.cars.first_slot("sites"), "before_last": fleet.props.roving}
        for name, value in values.items():
            scatter.write(name, value)
        rules.write("scatters", True)
        rules.link(
            "scatter_obstacles", Code(scatter_obstacles, (CarState, World, Episode, Scatter, Placement))
        )


def _spans(track: Track, with_patches: bool) -> Iterator[tuple[float, float, bool]]:
    if track.props:
        taken = footprints(track.props)
        for at in np.flatnonzero(taken.on_road(track)):
            yield taken.distance[at], taken.half_length[at], True
    for patch in track.patches if with_patches else ():
        if patch.depth or patch.start_height or patch.end_height:
            yield patch.start + patch.length / 2, patch.length / 2, False


def _length(course: Course) -> Lanes:
    return lanes(course.segments) * course.spacing


@formula
def _overlaps(span: Span, course: Course, middle: Lanes, half: Lanes) -> Mask:
    apart, length = span.middle - middle, _length(course)
    return abs(apart - where(course.closed, length * floor(apart / length + 0.5), 0.0)) < span.half + half


@inlined
def _is_taken(scatter: Scatter, course: Course, middle: Lanes, half: Lanes, by_patches: bool) -> Mask:
    spans, taken, entry = scatter.by_track[course.index], ~everyone(), 0
    while any_car(spans.total > entry):
        span = scatter.spans[spans.first + entry]
        counts = (spans.total > entry) & ((span.has_props | ints(int(by_patches))) != 0)
        taken, entry = taken | (counts & _overlaps(span, course, middle, half)), entry + 1
    return taken


@routine
def avoid_props(car: CarState, world: World, scatter: Scatter, course: Course, start: Placement) -> None:
    """A start that is drawn at a prop on the road, or with no run-up to one, moves to the line."""
    middle, half = (
        0.5 * (RUN_UP - RUN_OUT) * car.spec.wheelbase,
        0.5 * (RUN_UP + RUN_OUT) * car.spec.wheelbase,
    )
    start.distance *= lanes(~_is_taken(scatter, course, start.distance + middle, half, False))


@formula
def _plan(
    car: CarState, world: World, episode: Episode, scatter: Scatter, widths: tuple[Lanes, Lanes]
) -> _Plan:
    """`widths` are those of the widest vehicle, and of the widest obstacle."""
    here, key = car.ground, side_key(episode.stream, OBSTACLE_BRANCH)
    course, layout, count = here.course, stock_of(world).layouts[here.course.index], lanes(scatter.count)
    distance = lanes(here.sample - course.first) * course.spacing + here.along
    free = scatter.spacing * car.spec.wheelbase
    run_up = free + dot(car.velocity, car.velocity) / (2.0 * BRAKING * car.spec.gravity)
    last = trailer_of(car, world)  # With none, that is the car itself.
    tail = norm(last.anchor - car.anchor + last.position - car.position) + last.spec.outline.half.x
    room, gap = _length(course) - run_up - where(course.closed, tail, distance), free + widths[1]
    stretches, first = minimum(floor(room / gap), count), layout.props - scatter.before_last
    where_to = distance + run_up + 0.5 * widths[1], room / maximum(stretches, 1.0), ints(stretches)
    shift, passage = ints(fraction(key[0]) * count), scatter.passage * widths[0]
    return _Plan(key, first, layout.first_prop + first, *where_to, shift, gap, passage)


@formula
def _plan_radius(build: Build) -> Lanes:
    return build.half_x * sqrt(2.0 - build.is_round)


@formula
def _draw(plan: _Plan, number: int, turn: int) -> tuple[Lanes, Lanes]:
    first, second = threefry(plan.key, (ints(number), ints(turn)))
    return fraction(first), fraction(second)


@inlined
def _draw_distance(car: CarState, scatter: Scatter, plan: _Plan, number: int, site: Placement) -> Mask:
    """Returns where it has found a place."""
    rank, found = plan.shift + number, ~everyone()
    rank = where(rank < scatter.count, rank, rank - scatter.count)
    for turn in range(TRIES):
        within = _draw(plan, number, turn)[0] * (plan.stretch - plan.gap)
        site.distance = where(found, site.distance, plan.start + lanes(rank) * plan.stretch + within)
        found = ~_is_taken(scatter, car.ground.course, site.distance, plan.gap, True)
        if not any_car(~found):
            break
    return found & (rank < plan.stretches)


@formula
def _draw_offset(
    car: CarState, world: World, plan: _Plan, number: int, site: Placement, build: Build
) -> Mask:
    """Between the passage on one side and the edge on the other. Returns where it then is on the road."""
    course, (across, angle), radius = car.ground.course, _draw(plan, number, TRIES), _plan_radius(build)
    sample = world.land.samples[station_at(course, site.distance).sample]
    half, middle = 0.5 * (sample.edge_left + sample.edge_right), 0.5 * (sample.edge_left - sample.edge_right)
    least = maximum(plan.passage + radius - half, 0.0)
    aside = least + abs(2.0 * across - 1.0) * maximum(half - radius - least, 0.0)
    site.offset, site.angles = middle + with_sign(aside, across - 0.5), Vec3(0.0, 0.0, 2 * math.pi * angle)
    site.distance -= where(course.closed & (site.distance >= _length(course)), _length(course), 0.0)
    return least < half


@formula
def _pose_at(car: CarState, world: World, site: Placement, build: Build) -> Pose:
    body, height = new_car(car), build.half_z - build.middle_z
    site.track = car.ground.course.index
    footing = body.ground.locate(body, world.land, car.spec, site, site.angles.z)
    stand_up(body, footing, site.angles)
    place = body.anchor + footing.point + footing.normal * (height - footing.gap)
    return Pose(place, body.turn_w, body.turn, height)


@formula
def _note(car: CarState, scatter: Scatter, number: int, site: Placement, has: Mask, chosen: Mask) -> None:
    values = {name: where(has, getattr(site, name), math.nan) for name in ("distance", "offset")}
    assign(block_in(car, scatter.sites_slot, Sites).each[number], chosen, **values)


@inlined
def _widths(car: CarState, world: World, scatter: Scatter) -> tuple[Lanes, Lanes]:
    stock, own, widest = stock_of(world), lanes(0.0), lanes(0.0)
    layout = stock.layouts[car.ground.course.index]
    for number in range(vehicle_count(world)):
        own = maximum(own, vehicle(car, world, number)[0].spec.outline.half.y)
    for number in range(scatter.count):
        row = layout.first_prop + layout.props - scatter.before_last + number
        widest = maximum(widest, _plan_radius(stock.builds[row]))
    return 2.0 * own, 2.0 * widest


@routine
def scatter_obstacles(
    car: CarState, world: World, episode: Episode, scatter: Scatter, start: Placement
) -> None:
    """For the cars that have just been placed."""
    stock, site, chosen = stock_of(world), _new_site(), start.chosen
    plan, site.distance = _plan(car, world, episode, scatter, _widths(car, world, scatter)), lanes(0.0)
    for number in range(scatter.count):
        build, has = stock.builds[plan.first_row + number], _draw_distance(car, scatter, plan, number, site)
        has &= chosen & _draw_offset(car, world, plan, number, site, build)
        _note(car, scatter, number, site, has, chosen)
        pose = _pose_at(car, world, site, build)
        put_down(stock, props_of(car, world), plan.first_number + number, pose, build.radius, has)
