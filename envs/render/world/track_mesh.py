"""The faces of a track: run-off, road, kerbs, paint, ramps, gaps and walls."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.faces import (
    UP,
    Faces,
    Indices,
    Label,
    Mesh,
    chunked,
    joined,
    lit,
    quilt,
    tinted,
)
from slipangle.envs.render.scene import Scene
from slipangle.envs.render.world.cells import LINE_BANDS, LIP, SHORTEST, STRIPE_STEPS, Cells
from slipangle.envs.render.world.pose import Posed, position
from slipangle.envs.render.world.sections import DrawnTrack
from slipangle.envs.render.world.stage import ON_GROUND, Stage
from slipangle.physics.tracks.surfaces import GRASS, KERB, SURFACE_NAMES
from slipangle.physics.tracks.track import Floats

# Lengths are in the ribbon's units, and stripes in its steps.
WALL_HEIGHT, WALL_WIDTH, WALL_FOOTING = 0.9, 0.4, 1.0
CHEQUER, CHEQUER_ROWS, MOST_CHEQUERS = 0.75, 3, 200
CHUNK_STEPS, COARSE_STEPS, COARSE_FROM = 8, 4, 55.0
"""So far from the camera, the track is drawn in these longer steps."""
BEYOND_SIGHT = 1.5
"""Sight is a depth, and the corners of the picture are further off."""
LEAST_RELIEF = 20.0
"""A smaller range of heights does not use the whole range of shades."""
HEIGHT_SHADE, RAMP_SHADE = 0.14, 0.07
"""The lightening from the track's lowest point to its highest, and per unit of a ramp's height."""
ROAD_CONTRAST, GRASS_CONTRAST, RAMP_CONTRAST = 0.06, 0.08, 0.12
DROP = 0.6
"""Ground that falls away more steeply than this gets a lip."""

OPEN_GROUND = 60.0
"""m of road on one side of the line, beyond which it is a pad and gets a grid."""
GRID_LINES, GRID_SPACING, GRID_WIDTH, GRID_OPACITY = 12, 2.5, 0.03, 0.3
"""The spacing and width are in car lengths."""
BEHIND_RIVAL = 0.6
"""The bias of a chunk that shares its ground with one nearer the car, as at a crossing."""
SURFACES = np.array([palette.SURFACE[code] for code in sorted(palette.SURFACE)], np.float64)
LABELS = np.array([Label.ROAD if name == "asphalt" else Label[name.upper()] for name in SURFACE_NAMES])

Placed = tuple[Faces, Floats]
"""Faces, and each one's distance along the track."""


class TrackMesh:
    def __init__(self, ribbon: DrawnTrack) -> None:
        self._ribbon = ribbon
        self._fine = _mesh(Cells(ribbon, 1))
        # With the same boxes, every chunk is in just one of the two.
        self._coarse = _mesh(Cells(ribbon, COARSE_STEPS))._replace(boxes=self._fine.boxes)
        middles, rivals = rivalry(ribbon)
        self._rivalled = np.flatnonzero(rivals != middles)
        self._rivalry = np.array([middles, rivals])[:, self._rivalled]
        self._biases = np.ones(len(middles))

    def add_to(self, stage: Stage, scene: Scene, lines: Mesh) -> None:
        if len(self._rivalled):
            own, rival = np.abs(self._ribbon.apart(self._rivalry, scene.signals["distance"]))
            self._biases[self._rivalled] = np.where(rival < own, BEHIND_RIVAL, 1.0)
        near = COARSE_FROM * self._ribbon.unit
        stage.add_mesh(self._fine, self._biases, (0.0, near))
        stage.add_mesh(self._coarse, self._biases, (near, BEYOND_SIGHT * stage.camera.sight))
        stage.add_mesh(lines, ON_GROUND)
        if is_pad(self._ribbon):
            stage.add(_grid(self._ribbon, scene), ON_GROUND)

    def add_shadow(self, stage: Stage, shaft: Floats, colour: int) -> None:
        stage.add_shadow(self._fine, self._biases * ON_GROUND, shaft, colour)

    def bias_at(self, car: Posed) -> float:
        """A car that crosses over or under the nearer road goes behind that, as its own road does."""
        if not len(self._rivalled):
            return 1.0
        ribbon, (middles, rivals) = self._ribbon, self._rivalry
        reach, gaps = CHUNK_STEPS * ribbon.step, np.abs(ribbon.apart(middles, car.signals["distance"]))
        if gaps.min() > reach / 2 or self._biases[self._rivalled[gaps.argmin()]] == 1:
            return 1.0
        near = np.abs(ribbon.apart(ribbon.distances, rivals[gaps.argmin()])) < 4 * reach
        ways = ribbon.whole.centre[near] - position(car)
        away = np.linalg.norm(ways[:, :2], axis=1)
        room = np.abs(ribbon.whole.walls[near]).max(axis=1) + car.shape.body_size[0] / 2
        is_above = -ways[away.argmin(), 2] > 2 * car.shape.body_size[2]
        return BEHIND_RIVAL if is_above or (away < room).any() else 1.0


def is_pad(ribbon: DrawnTrack) -> bool:
    return bool(ribbon.track.width_left[0] > OPEN_GROUND)


def ribbon_faces(cells: Cells) -> Placed:
    ground = (lit(cells.corners, *_ground_looks(cells)), cells.distance)
    drops = _drops(cells) if cells.ribbon.track.patches else ()
    faces, distances = zip(ground, *drops, *_walls(cells), strict=True)
    return joined(*faces), np.concatenate(distances)


def chunk_at(ribbon: DrawnTrack, distances: Floats) -> Indices:
    return ribbon.distances[CHUNK_STEPS:-1:CHUNK_STEPS].searchsorted(distances)


def _mesh(cells: Cells) -> Mesh:
    faces, distances = ribbon_faces(cells)
    return chunked(faces, chunk_at(cells.ribbon, distances))


def _stripe(ribbon: DrawnTrack, distances: Floats, steps: int) -> Indices:
    return (distances // (steps * ribbon.step) % 2).astype(np.int64)


def _ground_looks(cells: Cells) -> tuple[Floats, Indices]:
    """The colour and the label of each cell."""
    ribbon, relief = cells.ribbon, cells.relief.mean(axis=1)
    fine, broad = (_stripe(ribbon, cells.distance, steps) for steps in (cells.stride, STRIPE_STEPS))
    ramp = (relief > 0) & ~cells.patched & (cells.surface != KERB) & (cells.surface != GRASS)
    shade = np.where(cells.surface == GRASS, GRASS_CONTRAST, ROAD_CONTRAST) * (broad - 0.5)
    shade[ramp] = RAMP_CONTRAST * (fine[ramp] - 0.5)
    colours = np.where(ramp[:, None], palette.RAMP, SURFACES[cells.surface])
    line, pit = np.isin(cells.band, LINE_BANDS) & ~cells.patched, (relief < 0) & ~cells.patched
    paint = line | ((cells.surface == KERB) & (fine == 1))
    colours[paint], shade[paint] = palette.PAINT, 0
    colours[pit] = palette.PIT
    beyond = [ribbon.relief(cells.distance + way * LIP * ribbon.unit, cells.offset) for way in (-1, 1)]
    colours[relief - np.min(beyond, axis=0) > DROP * LIP * ribbon.unit] = palette.RAMP_SIDE
    low, high = ribbon.track.z.min(), ribbon.track.z.max()
    level = (cells.base[:, 0, 2] - (low + high) / 2) / max(high - low, LEAST_RELIEF * ribbon.unit)
    shade += HEIGHT_SHADE * level + RAMP_SHADE * np.clip(relief / ribbon.unit, -3, 3)
    labels = np.select(
        [relief < 0, relief > 0, line], [Label.GAP, Label.RAMP, Label.LINE], LABELS[cells.surface]
    )
    return colours * (1 + shade[:, None]), labels


def _upright(feet: Floats, lower: Floats, upper: Floats) -> Floats:
    """Faces over (n, 2, 3) lines, between (n, 2) heights. They show on the right of their lines."""
    heights = np.concatenate([lower, upper[:, ::-1]], axis=1)
    return np.asarray(feet[:, [0, 1, 1, 0]] + heights[..., None] * UP)


def _drops(cells: Cells) -> Iterator[Placed]:
    """The upright sides of steps, ramps and gaps: painted above the road's level, and earth below it."""
    lengthwise, sideways = cells.relief_near(SHORTEST, -SHORTEST), cells.relief_near(-SHORTEST, SHORTEST)
    for edge, outside in (([0, 1], sideways), ([1, 2], lengthwise), ([2, 3], sideways), ([3, 0], lengthwise)):
        for limit, colour, label in (
            (np.maximum, palette.RAMP_SIDE, Label.RAMP),
            (np.minimum, palette.EARTH, Label.GAP),
        ):
            lower, upper = limit(outside[:, edge], 0), limit(cells.relief[:, edge], 0)
            shown = (upper - lower > 10 * SHORTEST).any(axis=1)
            corners = _upright(cells.base[shown][:, edge], lower[shown], upper[shown])
            yield lit(corners, colour, label), cells.distance[shown]


def _walls(cells: Cells) -> Iterator[Placed]:
    """Each wall's inner side, top and outer side. It climbs with a ramp and lines a gap."""
    ribbon, sections = cells.ribbon, cells.sections
    ends: Indices = np.add.outer(np.arange(len(cells.cuts) - 1), np.arange(2))
    distances = cells.cuts[ends].mean(axis=1)
    colours = np.array([palette.WALL, palette.WALL_STRIPE])[_stripe(ribbon, distances, STRIPE_STEPS)]
    for side, outwards in enumerate((-1, 1)):
        offsets = sections.walls[:, side, None] + [0, outwards * ribbon.widened(WALL_WIDTH)]
        order = slice(None, None, outwards)
        inner, outer = sections.points(offsets)[ends[:, order]].transpose(2, 0, 1, 3)
        relief = ribbon.relief(cells.cuts[ends] + [SHORTEST, -SHORTEST], offsets[ends, 0])[:, order]
        foot, floor = np.maximum(relief, 0), np.minimum(relief, 0)
        top = foot + WALL_HEIGHT * ribbon.unit
        cap = np.concatenate([inner + top[..., None] * UP, (outer + top[..., None] * UP)[:, ::-1]], axis=1)
        back = _upright(outer, floor - WALL_FOOTING * ribbon.unit, top)[:, ::-1]
        for corners in (_upright(inner, 0 * foot, top), cap, back):
            yield lit(corners, colours, Label.WALL), distances
        if relief.any():
            yield from _cut_ends(cap, outwards, ribbon.unit, colours, distances)
            sunk = (floor < 0).any(axis=1)
            yield lit(_upright(inner, floor, 0 * floor)[sunk], palette.EARTH, Label.GAP), distances[sunk]


def _cut_ends(
    caps: Floats, outwards: int, unit: float, colours: Floats, distances: Floats
) -> Iterator[Placed]:
    """Where a wall steps up or down, the face under the end of its higher top."""
    for edge, opposite, way in (([3, 0], 1, outwards), ([1, 2], 0, -outwards)):
        lines = caps[:, edge]
        drop = lines[:, :1, 2] - np.roll(caps[:, opposite, 2], way)[:, None]
        cut = drop[:, 0] > unit / 10
        cut[0 if way > 0 else -1] = False
        corners = _upright(lines[cut], -drop[cut].repeat(2, 1), np.zeros((cut.sum(), 2)))
        yield lit(corners, colours[cut], Label.WALL), distances[cut]


def start_lines(ribbon: DrawnTrack, line: float) -> Mesh:
    lines = (line,) if ribbon.track.closed else (0.0, ribbon.track.length)
    chequers = joined(*(_chequers(ribbon, line) for line in lines))
    return chunked(chequers, np.arange(len(chequers.colours)) // MOST_CHEQUERS)


def _chequers(ribbon: DrawnTrack, distance: float) -> Faces:
    """A start or finish line."""
    right, left = ribbon.sections(np.array([distance])).edges[0]
    side = ribbon.widened(CHEQUER)
    right, left = np.clip([right, left], -MOST_CHEQUERS * side / 2, MOST_CHEQUERS * side / 2)
    offsets = np.linspace(right, left, max(round((left - right) / side), 1) + 1)
    distances = distance + side * (np.arange(CHEQUER_ROWS + 1) - CHEQUER_ROWS / 2)
    squares = quilt(ribbon.sections(distances).points(offsets))
    colours = np.array([palette.PAINT, palette.RUBBER])[np.indices(squares.shape[:2]).sum(0) % 2]
    return lit(squares, colours, Label.LINE)


def _grid(ribbon: DrawnTrack, scene: Scene) -> Faces:
    """Lines around the car, so that motion shows where no edge is in view."""
    length = scene.shape.body_size[0]
    spacing, lines = GRID_SPACING * length, np.arange(-GRID_LINES, GRID_LINES + 1)
    distances, offsets = (
        (
            (np.round(scene.signals[name] / spacing) + lines)[:, None] * spacing + [0, GRID_WIDTH * length]
        ).ravel()
        for name in ("distance", "offset")
    )
    across = quilt(ribbon.sections(distances).points(offsets[[0, -1]]))[::2, 0]
    along = quilt(ribbon.sections(distances[[0, -1]]).points(offsets))[0, ::2]
    fading = GRID_OPACITY * (1 - np.abs(lines) / (GRID_LINES + 1))
    return tinted(np.array([across, along]), palette.PAINT, fading)


def rivalry(ribbon: DrawnTrack) -> tuple[Floats, Floats]:
    """The distance of each chunk; and that of another part of the track on the same ground, or its own."""
    distances = ribbon.distances[CHUNK_STEPS // 2 :: CHUNK_STEPS]
    sections = ribbon.sections(distances)
    reach = np.minimum(np.abs(sections.walls).max(axis=1), OPEN_GROUND) + CHUNK_STEPS * ribbon.step / 2
    places = sections.centre[:, :2]
    one, other = KDTree(places).query_pairs(2 * reach.max(), output_type="ndarray").T
    gap, both = np.linalg.norm(places[one] - places[other], axis=1), reach[one] + reach[other]
    clash = (gap < both) & (np.abs(ribbon.apart(distances[one], distances[other])) > 2 * both)
    rivals = distances.copy()
    rivals[one[clash]], rivals[other[clash]] = distances[other[clash]], distances[one[clash]]
    return distances, rivals
