"""What can end an episode besides the edge of the road: walls, obstacles and slippery ground."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.entries import Entry
from slipangle.envs.core.now import Now
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.sensor import Sensor, register_sensor, routine_code
from slipangle.envs.sensors.look_ahead import Look, look_at, reach
from slipangle.physics.fleet import Fleet
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import (
    Block,
    Blocks,
    Code,
    Ints,
    Lanes,
    Row,
    Table,
    clamp,
    formula,
    lanes,
    maximum,
    pack_table,
    ramp,
    routine,
    sqrt,
    where,
    with_sign,
)
from slipangle.physics.tracks.patches import Patch
from slipangle.physics.tracks.surfaces import SURFACE_GRIP, SURFACE_NAMES
from slipangle.physics.tracks.track import Floats, Track

WALL_LOOK = Look(points=2, wheelbases=6.0, seconds=1.5)
PATCH_LOOK = Look(points=1, wheelbases=20.0, seconds=4.0)
THIRDS = ("right", "middle", "left")
FAR = 1e9
"""m, the distance to what never comes."""
_NEARNESS = f"1 - the root of (distance / ({PATCH_LOOK.wheelbases:g} wheelbases + {PATCH_LOOK.seconds:g} s))"
_IN_THIRD = (
    Entry("obstacle", f"{_NEARNESS}, of the next step, ramp or gap", scale=0.5, span=(0, 2)),
    Entry("height", "root of its height, negative for a gap", "m^0.5", lambda car: car.wheelbase**0.5),
    Entry("slippery", f"{_NEARNESS}, of the next ground that is not asphalt", scale=0.5, span=(0, 2)),
    Entry("loss", "the share of asphalt's grip that it lacks"),
)


@register_sensor
class Walls(Sensor):
    name = "walls"
    grounds = (Track,)
    entries = tuple(
        Entry(f"{side}{point}", "w / (w + the gap to the wall), where w is the car's width", span=(0, 1))
        for point in ("", "_0", "_1")
        for side in ("left", "right")
    )

    def read(self, now: Now) -> Iterator[Lanes]:
        car, road, half = now.car, now.car.ground.road, now.car.spec.outline.half.y
        gaps = [road.wall_left.offset - now.offset - half, road.wall_right.offset + now.offset - half]
        for number in range(WALL_LOOK.points):
            sample = now.world.land.samples[look_at(car, WALL_LOOK, number)[1].sample]
            gaps += [sample.wall_left - sample.edge_left, sample.wall_right - sample.edge_right]
        return (2.0 * half / (2.0 * half + maximum(gap, 0.0)) for gap in gaps)


class Coming(NamedTuple):
    """In one third of the road's width, from one sample on."""

    to_obstacle: Lanes
    height: Lanes
    """m, where it is highest; negative for a gap."""
    to_slippery: Lanes
    loss: Lanes
    """The share of asphalt's grip that is missing there."""


class FirstRow(NamedTuple):
    first: Ints
    """Zero for a track with nothing on it."""


class Chart(Block):
    firsts: Table[FirstRow]
    """By track."""
    rows: Table[Coming]
    """By sample, then by third."""


@register_sensor
class Patches(Sensor):
    name = "patches"
    grounds = (Track,)
    entries = tuple(entry.at(third) for third in THIRDS for entry in _IN_THIRD)

    def code(self, rig: Rig) -> Code:
        return routine_code(_read_patches, Chart)

    def numbers(self, fleet: Fleet) -> Blocks[Any]:
        chart = Blocks(Chart)
        for name, table in zip(("firsts", "rows"), _pack(fleet.tracks), strict=True):
            chart.link(name, table)
        return chart


@functools.lru_cache(maxsize=4)
def _pack(tracks: Sequence[Track]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    charts = [_chart(each) if each.patches or each.surface.any() else np.empty((0, 4)) for each in tracks]
    counts, clear = np.array([*map(len, charts)]), np.tile([FAR, 0.0], (len(THIRDS), 2))
    firsts = np.where(counts, len(clear) + np.cumsum(counts) - counts, 0)
    columns = dict(zip(Coming._fields, np.concatenate([clear, *charts]).T, strict=True))
    return pack_table(FirstRow, first=firsts), pack_table(Coming, **columns)


def _chart(track: Track) -> Floats:
    """The rows of `Coming`. Beside the road, an obstacle counts with the nearest third."""
    count = len(track.x) - track.closed
    cuts = np.outer(track.width_left + track.width_right, np.arange(4) / 3) - track.width_right[:, None]
    to_walls = cuts + np.column_stack([-track.runoff_right, np.zeros((len(cuts), 2)), track.runoff_left])
    heights, losses = np.zeros((count, 3)), np.tile(1.0 - SURFACE_GRIP[track.surface[:count], None], 3)
    starts = np.zeros((count, 3))
    for patch in track.patches:
        if height := max(patch.start_height, patch.end_height) - patch.depth:
            rows, thirds = _covered(track, patch, to_walls)
            heights[rows, thirds] = height
            starts[rows, thirds] = np.where(rows == rows[:1], patch.start % track.spacing, 0.0)
        if patch.surface is not None:
            losses[_covered(track, patch, cuts)] = 1.0 - SURFACE_GRIP[SURFACE_NAMES.index(patch.surface)]
    pairs = _next(track, heights, starts), _next(track, losses, 0.0 * starts)
    return np.stack([*pairs[0], *pairs[1]], axis=-1).reshape(-1, len(Coming._fields))


def _covered(track: Track, patch: Patch, cuts: Floats) -> tuple[NDArray[np.intp], ...]:
    """The samples and thirds that a patch reaches into."""
    count = len(track.x) - 1
    first, last = patch.start // track.spacing, (patch.start + patch.length) // track.spacing
    rows = np.arange(first, min(last, first + count) + 1, dtype=np.intp)
    rows = rows % count if track.closed else rows[rows <= count]
    places, thirds = np.nonzero((cuts[rows, :-1] < patch.left) & (cuts[rows, 1:] > patch.right))
    return rows[places], thirds


def _next(track: Track, values: Floats, starts: Floats) -> tuple[Floats, Floats]:
    """By sample and third, the distance to the first value from there on that is not zero, and that value."""
    count, laps = len(values), 1 + track.closed
    rows = np.arange(laps * count)[:, None]
    found = np.where(np.tile(values, (laps, 1)) != 0.0, rows, laps * count)
    found = np.minimum.accumulate(found[::-1])[::-1][:count]
    value, start = (np.take_along_axis(each, found % count, 0) for each in (values, starts))
    return np.where(found < laps * count, (found - rows[:count]) * track.spacing + start, FAR), value


@formula
def _sight(car: CarState, chart: Chart, columns: Row[Lanes]) -> None:
    here, wheelbase = car.ground, car.spec.wheelbase
    first, sample = chart.firsts[here.course.index].first, here.sample - here.course.first
    last = here.course.segments - where(here.course.closed, 1, 0)
    row = where(first > 0, first + len(THIRDS) * clamp(sample, 0, last), 0)
    furthest = reach(car, PATCH_LOOK)
    for third in range(len(THIRDS)):
        coming = chart.rows[row + third]
        obstacle, slippery = (
            2.0 - 2.0 * sqrt(ramp((each - here.along) / furthest))
            for each in (coming.to_obstacle, coming.to_slippery)
        )
        height = with_sign(sqrt(abs(coming.height) / wheelbase), coming.height) * lanes(obstacle > 0.0)
        columns.put(4 * third, (obstacle, height, slippery, coming.loss * lanes(slippery > 0.0)))


@routine
def _read_patches(car: CarState, world: World, episode: Any, chart: Chart, columns: Row[Lanes]) -> None:
    _sight(car, chart, columns)
