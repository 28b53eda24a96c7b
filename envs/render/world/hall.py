"""An indoor track: the floor and walls of a hall, and barriers of ducting."""

import numpy as np

from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.faces import UP, Faces, Label, Mesh, chunked, joined, lit, quilt, tinted
from slipangle.envs.render.scene import Scene
from slipangle.envs.render.world.pose import Posed
from slipangle.envs.render.world.sections import DrawnTrack
from slipangle.envs.render.world.stage import ON_GROUND, Stage, backdrop
from slipangle.physics.tracks.track import Complexes, Floats, Track, barrier_ends

MODEL_WIDTH = 4.0
"""m. A narrower road that is level, bare and walled at its edges lies indoors."""
# The other lengths are in the ribbon's units.
TILE, MOST_TILES, TILE_CONTRAST, MARGIN = 6.0, 128, 0.035, 24.0
WALL_BANDS = np.array([0.0, 4.0, 13.0, 19.0, 24.0])
"""The heights that part the skirting, the panels, the windows and the top."""
DUCT = np.array([(0.0, 0.0), (0.0, 0.7), (0.25, 1.05), (0.65, 1.05), (0.9, 0.7), (0.9, 0.0)])
"""A barrier's cross-section from its foot on the floor's side, as distance behind that and height."""
DUCT_LENGTH, DUCT_PIECE, PIECES_PER_CHUNK, TILES_PER_CHUNK = 8.0, 1.5, 8, 8
HALL_BIAS = 0.2


def is_indoors(track: Track) -> bool:
    is_bare = not (track.patches or len(track.cones) or np.ptp(track.z) or track.bank.any())
    is_walled = not (track.runoff_left.any() or track.runoff_right.any())
    is_model = np.median(track.width_left + track.width_right) < MODEL_WIDTH
    return bool(len(barrier_ends(track)) or (is_bare and is_walled and is_model))


def is_bare_floor(track: Track) -> bool:
    return is_indoors(track) and not track.patches


class Hall:
    """In place of the `Scenery`."""

    backdrop = backdrop(palette.HALL_FLOOR, palette.HAZE, palette.HALL_ROOF)

    def __init__(self, ribbon: DrawnTrack) -> None:
        ducts = joined(*(_duct(line, ribbon) for line in _barrier_lines(ribbon)))
        self.ducts = _in_chunks(ducts, PIECES_PER_CHUNK * (len(DUCT) - 1))
        self.walls = _in_chunks(_walls(_floor_points(ribbon), ribbon.unit), TILES_PER_CHUNK)

    def add_to(self, stage: Stage) -> None:
        stage.add_mesh(self.walls, HALL_BIAS)
        stage.add_mesh(self.ducts)


class Floor:
    """In place of the `TrackMesh`."""

    def __init__(self, ribbon: DrawnTrack) -> None:
        tiles = quilt(_floor_points(ribbon))
        shade = 1 + TILE_CONTRAST * (np.indices(tiles.shape[:2]).sum(axis=0) % 2 - 0.5)
        self.tiles = _in_chunks(
            lit(tiles, shade[..., None] * palette.HALL_FLOOR, Label.ROAD), TILES_PER_CHUNK
        )

    def add_to(self, stage: Stage, scene: Scene, lines: Mesh) -> None:
        stage.add_mesh(self.tiles)
        stage.add_mesh(lines, ON_GROUND)

    def add_shadow(self, stage: Stage, shaft: Floats, colour: int) -> None:
        stage.add_shadow(self.tiles, np.array([ON_GROUND]), shaft, colour)

    def bias_at(self, car: Posed) -> float:
        return 1.0


def _in_chunks(faces: Faces, size: int) -> Mesh:
    return chunked(faces, np.arange(len(faces.colours)) // size)


def _barrier_lines(ribbon: DrawnTrack) -> list[Complexes]:
    """Each has the floor on its left."""
    if not len(solid := barrier_ends(ribbon.track)):
        walls = np.asarray(ribbon.whole.points(ribbon.whole.walls) @ [1, 1j, 0], np.complex128)
        return [walls[:, 0], walls[::-1, 1]]
    starts, ends = solid.T
    runs = np.split(np.arange(len(solid)), 1 + np.flatnonzero(starts[1:] != ends[:-1]))
    return [_eased(np.append(starts[run], ends[run[-1]]), DUCT_PIECE * ribbon.unit) for run in runs]


def _eased(line: Complexes, step: float) -> Complexes:
    """At even steps, which hide a map's cells."""
    along = np.append(0.0, abs(np.diff(line)).cumsum())
    return np.interp(np.linspace(0.0, along[-1], max(round(along[-1] / step), 4) + 1), along, line)


def _duct(line: Complexes, ribbon: DrawnTrack) -> Faces:
    unit, level = ribbon.unit, ribbon.track.z[0] * UP
    is_loop = abs(line[-1] - line[0]) < 1e-3 * unit
    padded = np.r_[line[-2 if is_loop else 0], line, line[1 if is_loop else -1]]
    behind = -1j * np.exp(1j * np.angle(padded[2:] - padded[:-2]))
    plan = line[:, None] + behind[:, None] * ribbon.widened(1.0) * DUCT[:, 0]
    points = np.stack(np.broadcast_arrays(plan.real, plan.imag, unit * DUCT[:, 1]), axis=-1) + level
    stripe = (abs(np.diff(line)).cumsum() // (DUCT_LENGTH * unit) % 2).astype(np.intp)
    return lit(quilt(points)[:, :, ::-1], np.array(palette.DUCTS)[stripe, None], Label.WALL)


def _floor_points(ribbon: DrawnTrack) -> Floats:
    barriers, unit, axes = np.concatenate(_barrier_lines(ribbon)), ribbon.unit, []
    for values in (barriers.real, barriers.imag):
        low, high = values.min() - MARGIN * unit, values.max() + MARGIN * unit
        axes.append(np.linspace(low, high, min(round((high - low) / (TILE * unit)), MOST_TILES) + 1))
    return np.stack(np.broadcast_arrays(*np.meshgrid(*axes, indexing="ij"), ribbon.track.z[0]), axis=-1)


def _walls(grid: Floats, unit: float) -> Faces:
    """Round the floor, facing it, with a pillar at every fourth tile."""
    foot = np.concatenate([grid[0, :-1], grid[:-1, -1], grid[-1, :0:-1], grid[::-1, 0]])
    panels = quilt(foot[:, None] + unit * WALL_BANDS[:, None] * UP)
    is_pillar = np.arange(len(panels))[:, None, None] % 4 == 0
    return tinted(panels, np.where(is_pillar, palette.HALL_PILLAR, np.array(palette.HALL_WALL)))
