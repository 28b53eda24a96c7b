"""An overlay of what the physics and the sensors work with, drawn through everything."""

import itertools

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.render.hud.panel import (
    BOTTOM_LEFT,
    BOTTOM_RIGHT,
    LABEL,
    PADDING,
    TOP_RIGHT,
    Panel,
    Point,
    hud_scale,
)
from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.canvas import Canvas, arcs, strokes
from slipangle.envs.render.raster.faces import UP, circle
from slipangle.envs.render.raster.palette import Colour
from slipangle.envs.render.scene import Scene
from slipangle.envs.render.world.camera import Camera
from slipangle.envs.render.world.pose import attitude, contact_points, position, rotation, to_world
from slipangle.physics.tracks.track import Floats

FORCE_SCALE = 1.3
"""Car lengths for a force as large as the car's weight."""
BOX = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
BOX_EDGES = np.array([(one, one | bit) for one in range(8) for bit in (1, 2, 4) if not one & bit])
DOT = circle(10)
QUARTERS = arcs([0, np.pi], [np.pi / 2, 3 * np.pi / 2], (0, 4), 4)
LEGEND = {
    "Body, centre of mass": palette.WHITE,
    "Probe, contact": palette.PROBE,
    "Tyre force": palette.FORCE,
    "Wheel load": palette.LOAD,
    "Sensors": palette.SENSOR,
}
LEGEND_WIDTH, LEGEND_ROW, LEGEND_INSET = 146, 13, 68
PICTURE_SIDE, PICTURE_BORDER = 96, 4
OVER_THE_DIAL = 102
"""The inset in a race, whose standings take the left side."""


class Pen:
    """Draws lines and dots of the world at a fixed thickness."""

    def __init__(self, canvas: Canvas, camera: Camera) -> None:
        self._canvas, self._camera, self.scale = canvas, camera, hud_scale(canvas.size)

    def lines(self, starts: Floats, ends: Floats, colour: Colour, width: float, opacity: float = 1.0) -> None:
        """What of a line would end behind the camera is left off."""
        starts, lens = np.broadcast_to(starts, ends.shape), self._camera.lens
        near, far = (each @ lens.matrix[2, :3] + lens.matrix[2, 3] - 2 * lens.near for each in (starts, ends))
        share = np.where(far < 0, near / (near - far), 1)[near > 0, None]
        starts, ends = starts[near > 0], ends[near > 0]
        first, last = (self._camera.project(each)[0] for each in (starts, starts + (ends - starts) * share))
        self._canvas.fill(strokes(first, last, width * self.scale), colour, opacity)

    def dots(self, points: Floats, colour: Colour, outline: Floats) -> None:
        pixels, scales = self._camera.project(points)
        self._canvas.fill(pixels[scales > 0, None, None] + outline * self.scale, colour)


def draw_debug(canvas: Canvas, camera: Camera, scene: Scene) -> None:
    pen, centre = Pen(canvas, camera), position(scene)[None]
    if "range_ends" in scene.sensors:
        pen.lines(centre, scene.sensors["range_ends"], palette.SENSOR, 1.0, 0.7)
    for points in scene.sensors.values():
        pen.dots(points, palette.PANEL, 3.4 * DOT)
        pen.dots(points, palette.SENSOR, 2.4 * DOT)
    box = to_world(scene, scene.shape.body_centre + BOX * scene.shape.body_size)
    pen.lines(box[BOX_EDGES[:, 0]], box[BOX_EDGES[:, 1]], palette.WHITE, 1.0, 0.9)
    _draw_wheels(pen, scene)
    pen.dots(centre, palette.WHITE, 5 * DOT)
    pen.dots(centre, palette.PANEL, QUARTERS)
    _draw_legend(canvas, (BOTTOM_RIGHT, OVER_THE_DIAL) if scene.race else (BOTTOM_LEFT, LEGEND_INSET))


def draw_picture(canvas: Canvas, picture: NDArray[np.uint8], inset: float) -> float:
    """What the car's own camera sees. Returns the inset of a panel under this one."""
    height, width = (side * PICTURE_SIDE / max(picture.shape) for side in picture.shape[:2])
    panel = Panel(canvas, TOP_RIGHT, (width + 2 * PICTURE_BORDER, height + 2 * PICTURE_BORDER), inset)
    panel.paste(picture, (PICTURE_BORDER, PICTURE_BORDER, width, height))
    return panel.next_inset


def _draw_wheels(pen: Pen, scene: Scene) -> None:
    shape, signals, contacts = scene.shape, scene.signals, contact_points(scene)
    per_newton, axes = FORCE_SCALE * shape.body_size[0] / shape.weight, rotation(*attitude(signals)).T
    grip = (signals["wheel_force_x"] + 1j * signals["wheel_force_y"]) * np.exp(1j * signals["wheel_steer"])
    pen.lines(contacts, contacts + signals["wheel_load"][:, None] * per_newton * axes[2], palette.LOAD, 1.6)
    tips = contacts + np.column_stack([grip.real, grip.imag]) @ axes[:2] * per_newton
    pen.lines(contacts, tips, palette.FORCE, 2.0)
    pen.dots(tips[grip != 0], palette.FORCE, 2 * DOT)
    drooped = shape.wheel_positions - np.reshape(shape.wheel_sags, (-1, 1)) * UP
    ends = drooped + shape.travel * UP, drooped - shape.wheel_radii[:, None] * UP
    pen.lines(to_world(scene, ends[0]), to_world(scene, ends[1]), palette.PROBE, 2.4)
    pen.dots(contacts[signals["wheel_load"] > 0], palette.PROBE, 3 * DOT)


def _draw_legend(canvas: Canvas, place: tuple[Point, float]) -> None:
    panel = Panel(canvas, place[0], (LEGEND_WIDTH, LEGEND_ROW * len(LEGEND) + PADDING), place[1])
    for index, (name, colour) in enumerate(LEGEND.items(), start=1):
        panel.fill(3 * DOT, colour, at=(PADDING + 2, LEGEND_ROW * index - 1))
        panel.write(name, (PADDING + 10, LEGEND_ROW * index + 2), LABEL)
