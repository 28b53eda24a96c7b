"""The rev counter, speed, gear, pedals and steering wheel. Sizes are in a panel's units."""

import functools
import math

import numpy as np

from slipangle.envs.render.hud.panel import BOTTOM_LEFT, BOTTOM_RIGHT, CENTRE, LABEL, Area, Panel
from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.canvas import Canvas, arcs, sweep
from slipangle.envs.render.scene import Scene
from slipangle.physics.tracks.track import Floats

KMH_PER_MS = 3.6
RPM_PER_RAD_S = 60 / math.tau

DIAL_RADIUS, REV_RADII = 48, (37, 43)
DIAL_CENTRE = (DIAL_RADIUS, DIAL_RADIUS)
REV_SWEEP, RED_LINE = math.radians(130), 0.88
"""To either side of straight up, and the share of the engine's top speed from which the scale is red."""
REV_SCALE = arcs([-REV_SWEEP, REV_SWEEP * (2 * RED_LINE - 1)], [REV_SWEEP, REV_SWEEP], REV_RADII, 28)
MOST_TICKS = 12
SPEED, GEAR = (42, palette.TEXT), (30, palette.BODY)

CONTROLS_SIZE, WHEEL_CENTRE = (106, 62), (31, 31)
FULL_LOCK = math.radians(120)
WHEEL_RIM = arcs(-math.pi, math.pi, (17, 22), 28)
WHEEL_SPOKES = np.array(
    [(-18, -3), (18, -3), (18, 2), (6, 4), (2.5, 18), (-2.5, 18), (-6, 4), (-18, 2)], float
)
WHEEL_MARK = arcs(-0.2, 0.2, (16.5, 22.5), 2)
PEDALS = {"brake": (64, "B", palette.BRAKE), "throttle": (83, "T", palette.THROTTLE)}
PEDAL_WIDTH, PEDAL_FOOT, PEDAL_HEIGHT = 13, 43, 34


def revs(scene: Scene) -> float:
    """The engine's speed as a share of its highest."""
    return min(abs(float(scene.signals["engine_speed"])) * RPM_PER_RAD_S / scene.shape.max_rpm, 1.0)


@functools.lru_cache(maxsize=16)
def _ticks(max_rpm: float) -> Floats:
    """A notch in the scale at each thousand rpm, or at each few thousand."""
    every = 1000 * math.ceil(max_rpm / 1000 / MOST_TICKS)
    angles = REV_SWEEP * (2 * np.arange(every, max_rpm, every) / max_rpm - 1)
    return arcs(angles - 0.018, angles + 0.018, REV_RADII, 1)


def _dial_face(card: Area) -> None:
    card.fill(REV_SCALE, (palette.GAUGE, palette.TAIL_LIGHT), at=DIAL_CENTRE)
    card.write("km/h", (DIAL_RADIUS, 64), LABEL, CENTRE)


def draw_dial(canvas: Canvas, scene: Scene) -> None:
    panel = Panel(
        canvas, BOTTOM_RIGHT, (2 * DIAL_RADIUS, 2 * DIAL_RADIUS), radius=DIAL_RADIUS, face=_dial_face
    )
    share, gear = revs(scene), int(scene.signals["gear"])
    colour = palette.BRAKE if share > RED_LINE else palette.TEXT
    panel.fill(sweep(2 * REV_SWEEP * share, REV_RADII), colour, at=DIAL_CENTRE, turn=-REV_SWEEP)
    panel.fill(_ticks(scene.shape.max_rpm), palette.PANEL, at=DIAL_CENTRE)
    panel.write(f"{min(abs(scene.signals['speed']) * KMH_PER_MS, 999):.0f}", (DIAL_RADIUS, 52), SPEED, CENTRE)
    panel.write("R" if gear < 0 else str(gear or "N"), (DIAL_RADIUS, 87), GEAR, CENTRE)


def _controls_face(card: Area) -> None:
    card.fill(WHEEL_RIM, palette.TEXT, at=WHEEL_CENTRE)
    for left, letter, _ in PEDALS.values():
        card.bar((left, PEDAL_FOOT, PEDAL_WIDTH, -PEDAL_HEIGHT), palette.GAUGE)
        card.write(letter, (left + PEDAL_WIDTH / 2, 55), LABEL, CENTRE)


def draw_controls(canvas: Canvas, scene: Scene) -> None:
    panel = Panel(canvas, BOTTOM_LEFT, CONTROLS_SIZE, face=_controls_face)
    angle = -FULL_LOCK * float(scene.signals["steer"])
    panel.fill(WHEEL_SPOKES, palette.TEXT, at=WHEEL_CENTRE, turn=angle)
    panel.fill(WHEEL_MARK, palette.BODY, at=WHEEL_CENTRE, turn=angle)
    for name, (left, _, colour) in PEDALS.items():
        share = min(max(float(scene.signals[name]), 0.0), 1.0)
        panel.bar((left, PEDAL_FOOT, PEDAL_WIDTH, -PEDAL_HEIGHT * share), colour)
