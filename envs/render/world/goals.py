"""Where a task on open ground wants the car: a ring with a flag, or a bay with an arrow."""

from collections.abc import Iterator

import numpy as np

from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.faces import UP, Faces, lit, quilt, tinted
from slipangle.envs.render.scene import CarSignals, Scene
from slipangle.envs.render.world.relief import DrawnTerrain
from slipangle.envs.render.world.scenery import turned
from slipangle.envs.render.world.stage import ON_GROUND
from slipangle.physics.tracks.track import Complexes

# Lengths are in the terrain's units.
RING = np.exp(1j * np.linspace(0, 2 * np.pi, 65))
RING_WIDTH, RING_HEIGHT, RING_OPACITY = 0.3, 0.7, 0.3
POLE = turned([(0.07, 0.0), (0.07, 6.0), (0.0, 6.1)], 4)
FLAG = np.array([(0, 0, 4.6), (0, 2.0, 5.3), (0, 2.0, 5.3), (0, 0, 6.0)])
BAY = np.array([1 - 1j, 1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
LINE_WIDTH, BAY_OPACITY = 0.14, 0.2
ARROW = np.array([[-0.5j, 0.7, 0.5j], [-0.35 - 0.5j, 0.35, -0.35 + 0.5j]]).T
"""In half widths of the bay."""
OVER_GROUND = ON_GROUND**2


def _outline(signals: CarSignals, inset: float = 0.0) -> Complexes:
    """Anticlockwise round the goal as x + iy, back to the first point."""
    if "goal_radius" in signals:
        return np.asarray(complex(*signals["goal"]) + RING * (signals["goal_radius"] - inset))
    length, width = (signals[name] / 2 - inset for name in ("goal_length", "goal_width"))
    return _in_bay(signals, BAY.real * length + 1j * BAY.imag * width)


def _in_bay(signals: CarSignals, points: Complexes) -> Complexes:
    return np.asarray(complex(*signals["goal"]) + points * np.exp(1j * signals["goal_heading"]))


def goal_faces(drawn: DrawnTerrain, scene: Scene) -> Iterator[tuple[Faces, float]]:
    """With their biases."""
    signals, is_ring = scene.signals, "goal_radius" in scene.signals
    if not (is_ring or "goal_heading" in signals):
        return
    inner = _outline(signals, (RING_WIDTH if is_ring else LINE_WIDTH) * drawn.unit)
    band = _draped(drawn, np.column_stack([_outline(signals), inner]))
    yield tinted(quilt(band), palette.GOAL), OVER_GROUND
    if is_ring:
        fence = quilt(band[:, :1] + np.outer([0.0, RING_HEIGHT * drawn.unit], UP))
        yield from _flag(drawn, scene)
        yield tinted(np.array([fence, fence[..., ::-1, :]]), palette.GOAL, RING_OPACITY), 1.0
    else:
        yield tinted(band[None, :-1, 1], palette.GOAL, BAY_OPACITY), ON_GROUND
        arrow = _in_bay(signals, ARROW * signals["goal_width"] / 2)
        yield tinted(quilt(_draped(drawn, arrow)), palette.GOAL), OVER_GROUND


def _draped(drawn: DrawnTerrain, places: Complexes) -> np.ndarray:
    return np.stack([places.real, places.imag, drawn.height_at(places)], axis=-1)


def _flag(drawn: DrawnTerrain, scene: Scene) -> Iterator[tuple[Faces, float]]:
    """It turns its face to the car."""
    place = np.array(complex(*scene.signals["goal"]))
    way = np.exp(1j * np.angle(place - complex(scene.signals["x"], scene.signals["y"])))
    foot, plan = _draped(drawn, place), 1j * FLAG[:, 1] * way
    flag = foot + np.column_stack([plan.real, plan.imag, FLAG[:, 2]]) * drawn.unit
    yield lit(foot + POLE * drawn.unit, palette.WHITE), 1.0
    yield tinted(np.array([flag, flag[::-1]]), palette.GOAL), 1.0
