"""What a fleet adds for props: two further records in each lane, the tables of its tracks, and its stages."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.errors import InputError
from slipangle.physics.packing.props import Roving, body_values, ground_poses, hinge_values, poses_of
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.props import bearings, links, meeting, moving, solving, step
from slipangle.physics.props.decks import find_decks
from slipangle.physics.props.furnishing import Obstacles
from slipangle.physics.props.poses import NOWHERE
from slipangle.physics.props.state import GROUND, NO_JOINT, FieldProps, Props, PropState, Rests, Sites
from slipangle.physics.props.stock import CELLS, Build, Cell, Circle, Home, Layout, RegionRow, Stock
from slipangle.physics.props.waking import wake
from slipangle.physics.simd import WIDTH, Annexes, Blocks, Code, pack_table
from slipangle.physics.terrains.terrain import Terrain
from slipangle.physics.towing.packing import link_parts_of_move
from slipangle.physics.tracks.props import MAX_AWAKE, Prop, assemblies_of, parents_of
from slipangle.physics.tracks.surfaces import SURFACE_NAMES
from slipangle.physics.tracks.track import Floats, Track

MOTOR_RANGE = 100.0
SIDES = {"blue": 1, "yellow": -1}
TRAVEL = 4.0
"""m that the grid allows for half of a body's path and its margins: enough for 140 m/s."""
MAX_CIRCLES = 16_000_000
"""In the cells of a pool's grids. They take 256 MB."""


class PropTables(NamedTuple):
    stock: Blocks[Stock]
    originals: Blocks[PropState]
    counts: NDArray[np.intp]
    """Of the props on each track."""
    roving: int
    """How many of them, at the end, are nowhere until they are put down."""


def prop_annexes(tracks: Sequence[Any], obstacles: Obstacles | None) -> Annexes:
    if not any(track.props or track.regions for track in tracks):
        return {}
    count = max(1, *(len(track.props) for track in tracks))
    kind = FieldProps if isinstance(tracks[0], Terrain) else Props
    sites = {"sites": (Sites, obstacles.count)} if obstacles else {}
    return {**sites, "props": (kind, min(count, MAX_AWAKE)), "rests": (Rests, count)}


def _has_motor(prop: Prop) -> bool:
    return bool(prop.joint and prop.joint.speed)


def _traits(prop: Prop, number: int, members: list[Prop], ring: list[int]) -> dict[str, Any]:
    """All of an assembly share the widest range."""
    ranges = (
        MOTOR_RANGE * _has_motor(each) if each.awake_within is None else each.awake_within for each in members
    )
    return {
        **{name: getattr(prop, name) for name in ("linear_damping", "angular_damping", "impact_threshold")},
        **{"number": number, "members": len(ring), "next_member": ring[(ring.index(number) + 1) % len(ring)]},
        **{"is_fixed": prop.fixed, "is_driven": any(map(_has_motor, members)), "awake_within": max(ranges)},
        **{
            "is_deck": prop.surface is not None,
            "surface": SURFACE_NAMES.index(prop.surface or SURFACE_NAMES[0]),
        },
        **{
            "rolling": prop.rolling_resistance * (prop.radius or 0.0),
            "parent": NO_JOINT,
            "is_soft": prop.soft,
        },
        **{"home.distance": prop.distance, "home.offset": prop.offset, "side": SIDES.get(prop.look or "", 0)},
    }


def _rows(placed: Roving, first: int, origin: Floats, dt: float) -> Iterator[dict[str, Any]]:
    """For each prop, the values of a `PropState` that are not zero. They are numbered from `first`."""
    props = [prop for prop, _ in placed]
    for at, (prop, parent, ring) in enumerate(
        zip(props, parents_of(props), assemblies_of(props), strict=True)
    ):
        traits = _traits(prop, first + at, [props[each] for each in ring], [first + each for each in ring])
        if prop.x is not None and prop.y is not None:
            traits |= {"home.x": prop.x - origin[0], "home.y": prop.y - origin[1]}
        if prop.joint:
            traits |= hinge_values(
                prop.joint, placed[at], None if parent is None else placed[parent], origin, dt
            )
            traits["parent"] = GROUND if parent is None else first + parent
        body = body_values(*placed[at], origin)
        traits["inertia"] = body["spec.inertia"]
        yield body | {f"traits.{name}": each for name, each in traits.items()}


def _roving_rows(roving: Roving, first: int, dt: float) -> list[dict[str, Any]]:
    return [
        row | {"anchor": (0.0, 0.0, NOWHERE), "traits.is_rider": prop.look in ("rider", "helmet")}
        for (prop, _), row in zip(roving, _rows(roving, first, np.zeros(3), dt), strict=True)
    ]


def _originals(
    furnished: Sequence[tuple[Track, Roving]], origins: Floats, dt: float
) -> Iterator[dict[str, Any]]:
    """Many tracks of a pool have the same roving props, which are worked out once."""
    known: dict[Any, list[dict[str, Any]]] = {}
    for index, ((track, roving), origin) in enumerate(zip(furnished, origins, strict=True)):
        first = len(track.props) - len(roving)
        if (key := (first, track.props[first:])) not in known:
            known[key] = _roving_rows(roving, first, dt)
        placed = tuple(zip(track.props[:first], poses_of(track), strict=False)) if first else ()
        yield from (
            row | {"traits.home.track": index} for row in (*_rows(placed, 0, origin, dt), *known[key])
        )


def _pack_originals(rows: list[dict[str, Any]]) -> Blocks[PropState]:
    originals = Blocks(PropState, max(len(rows), 1))
    for path in {path for row in rows for path in row}:
        stated = np.flatnonzero([path in row for row in rows])
        originals.write(path, [rows[each][path] for each in stated], stated)
    return originals


def _radii(blocks: Blocks[Any], prefix: str = "") -> Floats:
    parts = (blocks.read(f"{prefix}spec.outline.{name}") for name in ("centre", "half"))
    return np.asarray(np.linalg.norm([*parts], axis=-1).sum(axis=0))


def _table(kind: Any, *columns: Any) -> NDArray[Any]:
    return pack_table(kind, **dict(zip(kind._fields, columns, strict=True)))


def _link_originals(stock: Blocks[Stock], originals: Blocks[PropState]) -> None:
    read = originals.read
    place, form = read("anchor") + read("position"), ("is_round", "taper", "rounding")
    box = _radii(originals), *read("spec.outline.half").T, read("spec.outline.centre")[:, 2]
    kind = read("traits.is_fixed"), read("traits.side")
    stock.link("originals", originals)
    stock.link("homes", _table(Home, *place.T, read("turn_w"), *read("turn").T, read("ground.height")))
    stock.link("builds", _table(Build, *box, *(read(f"form.{name}") for name in form), *kind))


def _link_grids(stock: Blocks[Stock], originals: Blocks[PropState], counts: list[int], reach: float) -> None:
    """A cell lists each prop that a body of this `reach` may touch, while the middle of its path is there."""
    radii, ranges = _radii(originals), originals.read("traits.awake_within")
    radii = np.where(ranges > 0, np.maximum(1.01 * radii, ranges), radii)[: sum(counts)]
    places, side = (
        (originals.read("anchor") + originals.read("position"))[: len(radii), :2],
        2.0 ** math.ceil(math.log2(reach / 2)),
    )
    lows, highs = (
        np.floor((places + sign * (radii[:, None] + reach)) / side).astype(int) for sign in (-1, 1)
    )
    is_somewhere = originals.read("anchor")[: len(radii), 2:] > NOWHERE / 2
    spans = np.minimum(highs - lows + 1, CELLS) * is_somewhere
    if (sizes := spans.prod(axis=1)).sum() > MAX_CIRCLES:
        raise InputError("track: the pool's props reach too far; use fewer tracks, or a lower awake_within")
    owners = np.arange(len(radii)).repeat(sizes)
    rows, columns = np.divmod(np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners], spans[owners, 0])
    x, y = (lows[owners] + np.column_stack([columns, rows])).T % CELLS
    cells = (originals.read("traits.home.track")[owners] * CELLS + y) * CELLS + x
    listed, totals = (
        np.append(owners[np.argsort(cells, kind="stable")], 0),
        np.append(np.bincount(cells), 0),  # A cell beyond the table reads as its last.
    )
    x, y, radius = (np.append(each, 0.0)[listed] for each in (*places.T, radii))
    stock.write("per_cell", 1 / side)
    stock.link("cells", pack_table(Cell, first=np.cumsum(totals) - totals, total=totals))
    stock.link(
        "circles", pack_table(Circle, x=x, y=y, radius=radius, number=originals.read("traits.number")[listed])
    )


def _regions(track: Track, origin: Floats) -> Iterator[tuple[float, ...]]:
    if not track.regions:
        return
    points, headings, _ = ground_poses(track, track.regions)
    for region, point, heading in zip(track.regions, points, headings, strict=True):
        half, yaw = np.divide(region.size or [np.inf] * 3, 2), heading + math.radians(region.heading)
        middle = point - origin + [0.0, 0.0, region.height + half[2] if region.size else 0.0]
        yield *middle, region.gravity, math.cos(yaw), math.sin(yaw), *half


def pack_props(
    furnished: Sequence[tuple[Track, Roving]], origins: Floats, cars: Blocks[CarState], dt: float
) -> PropTables:
    stock, tracks = Blocks(Stock, WIDTH), [track for track, _ in furnished]
    originals = _pack_originals([*_originals(furnished, origins, dt)])
    counts, regions = [len(track.props) for track in tracks], [len(track.regions) for track in tracks]
    sizes = {"slot_count": cars.annexes["props"][1], "prop_count": max(counts), "region_count": max(regions)}
    for name, value in (sizes | {"rests_slot": cars.first_slot("rests") - cars.first_slot("props")}).items():
        stock.write(name, value)
    first_prop, first_region = (np.cumsum(each) - each for each in (counts, regions))
    stock.link("layouts", _table(Layout, first_prop, counts, first_region, regions))
    rows = [row for each in map(_regions, tracks, origins) for row in each]
    stock.link("regions", _table(RegionRow, *np.transpose(rows or [(0.0,) * len(RegionRow._fields)])))
    _link_originals(stock, originals)
    movers = [_radii(cars), _radii(originals)[~originals.read("traits.is_fixed")]]
    movers += [_radii(cars, "trailer.")] if "trailer" in cars.annexes else []
    _link_grids(stock, originals, counts, np.concatenate(movers).max() + TRAVEL)
    return PropTables(stock, originals, np.array(counts), len(furnished[0][1]))


def link_props(worlds: Sequence[Blocks[World]], cars: Blocks[CarState], tables: PropTables) -> None:
    """Put the stages of a car among props round those that it has. A second world is that of its trailer."""
    world, stock = worlds[0], tables.stock
    move, has_decks = world.code("move"), tables.originals.read("traits.is_deck").any()
    car, land, work, memo, _ = move.kinds
    link_parts_of_move(world)
    for each in worlds:
        start = 0 if each is world else cars.first_slot("trailer")
        each.link("props.stock", stock)
        each.write("props.slot", cars.first_slot("props") - start)
        each.write("props.has_decks", has_decks)
        if has_decks:
            each.link("props.find_decks", Code(find_decks, (car, land, work)))
    stages: dict[str, tuple[Any, ...]] = {
        "wake": (wake,),
        "step": (step.step_props, work, memo),
        "list_meetings": (meeting.list_meetings,),
        "find_contacts": (meeting.find_contacts,),
        "take_up_loads": (bearings.take_up_loads,),
        "sweep": (solving.sweep_meetings,),
        "move": (moving.move_props,),
    }
    stock.write(
        "has_links", has_links := has_decks or (tables.originals.read("traits.parent") != NO_JOINT).any()
    )
    if has_links:
        stages |= {"tie_links": (links.tie_links, work), "pull_links": (links.pull_links,)}
        stages |= {"report_links": (links.report_links,)}
    for name, (function, *kinds) in stages.items():
        stock.link(name, Code(function, (car, land, *kinds)))
    stock.link("move_clear", move)
    world.link("move", dataclasses.replace(move, function=step.move_among_props))
    for name, stage in ("advance", step.advance_among_props), ("place", step.place_among_props):
        stock.link(f"{name}_car", inner := world.code(name))
        world.link(name, Code(stage, (car, land, *inner.kinds[2:])))
