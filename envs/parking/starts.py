"""Where a car starts in a lot, and which bay is its goal."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from slipangle.envs.core.rules import Rules, StartRequest
from slipangle.envs.core.starts import draw_conditions, draw_track, new_placement, put_at
from slipangle.envs.parking.bays import half_of
from slipangle.envs.parking.lots import Sizes
from slipangle.physics.packing.variants import refit
from slipangle.physics.parts.chassis import pace_of
from slipangle.physics.parts.state import CarState, FieldWorld
from slipangle.physics.placing import Placement, asked
from slipangle.physics.simd import (
    WIDTH,
    Block,
    Blocks,
    Lanes,
    Linked,
    Table,
    Vec3,
    draw,
    formula,
    lanes,
    pack_table,
    routine,
    sin_cos,
    where,
)
from slipangle.physics.terrains.terrain import Terrain

MARKS = ("bay", "start")
TOP_SPEED, TOP_PACES = 2.5, 0.55
"""The usual range of `speed`, either way: m/s, or for a small car times sqrt(wheelbase * gravity)."""
START_ALONG, START_ACROSS, START_HEADING = 1.0, 0.1, 0.15
"""Either way from the mark: overall lengths, and rad."""


class Marks(NamedTuple):
    """Of one lot, from its first point."""

    bay_x: Lanes
    bay_y: Lanes
    bay_heading: Lanes
    start_x: Lanes
    start_y: Lanes
    start_heading: Lanes


class Lots(Block):
    marks: Table[Marks]
    size: Vec3


class LotRules(Rules):
    places: Linked[Lots]  # type: ignore[assignment]


@formula
def _draw_start(
    car: CarState, episode: Any, rules: LotRules, start: Placement, request: StartRequest
) -> None:
    share, lots = draw_track(episode, rules, start, request), rules.places[0]
    (side, turn), (pace, _) = draw(episode.stream, start.chosen), draw(episode.stream, start.chosen)
    marks, spread = lots.marks[start.track], lanes(rules.start_anywhere)
    along, across, turn = (spread * (2.0 * each - 1.0) for each in (share, side, turn))
    along, across = START_ALONG * lots.size.z * along, START_ACROSS * lots.size.z * across
    sin, cos = sin_cos(marks.start_heading)
    start.x = asked(request.x, marks.start_x + along * cos - across * sin)
    start.y = asked(request.y, marks.start_y + along * sin + across * cos)
    start.offset = start.height = lanes(0.0)
    start.angles, start.omega = (
        Vec3(0.0, 0.0, marks.start_heading + START_HEADING * turn),
        Vec3(0.0, 0.0, 0.0),
    )
    start.velocity = Vec3(TOP_PACES * pace * pace_of(car) * lanes(rules.start_rolling), 0.0, 0.0)
    own: dict[str, Any] = {"goal": Vec3(marks.bay_x, marks.bay_y, 0.0), "goal_heading": marks.bay_heading}
    for name, value in (own | {"aisle": Vec3(*marks[3:]), "size": lots.size}).items():
        setattr(episode, name, where(start.chosen, value, getattr(episode, name)))


@routine
def go_to_aisle(
    car: CarState, world: FieldWorld, episode: Any, rules: LotRules, request: StartRequest
) -> None:
    """The stage `go_to_start` on a lot."""
    start = new_placement()
    _draw_start(car, episode, rules, start, request)
    draw_conditions(episode, rules, start.chosen)
    refit(car, world, episode.variant, start.chosen)
    put_at(car, world, start, request)


def pack_lots(pool: Sequence[Terrain], sizes: Sizes) -> Blocks[Lots]:
    marks = np.array([[np.subtract(lot.marks[name], (*lot.origin, 0)) for name in MARKS] for lot in pool])
    marks[..., 2] = np.radians(marks[..., 2] % 360)
    lots = Blocks(Lots, WIDTH)
    lots.link("marks", pack_table(Marks, **dict(zip(Marks._fields, marks.reshape(-1, 6).T, strict=True))))
    lots.write("size", np.append(half_of(sizes), sizes.overall))
    return lots
