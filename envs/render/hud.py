"""The driver's instruments and the lap times. Positions are in a panel's units."""

import math

import numpy as np

from slipangle.envs.render import palette
from slipangle.envs.render.canvas import Canvas, boxes
from slipangle.envs.render.panel import BOTTOM_LEFT, BOTTOM_RIGHT, CENTRE, RIGHT, TOP_LEFT, Panel
from slipangle.envs.render.scene import Scene

KMH_PER_MS = 3.6
RPM_PER_RAD_S = 60 / math.tau

LABEL = (14, palette.LABEL)
FIGURE = (18, palette.TEXT)
BEST_FIGURE = (18, palette.BEST)
SPEED = (46, palette.TEXT)
GEAR = (46, palette.BODY)

PADDING = 10
ROW = 15
DIALS_SIZE = (146, 64)
CONTROLS_SIZE = (146, 64)
TIMES_WIDTH = 116
BAR_LEFT, BAR_WIDTH, BAR_HEIGHT = 66, 70, 6
CONTROL_ROWS = {"Throttle": 20, "Brake": 36, "Steer": 52}
"""Baselines."""
REV_SEGMENTS, RED_SEGMENTS = 21, 3
REV_LIGHTS = boxes([(PADDING + 6 * index, PADDING, 5, 8) for index in range(REV_SEGMENTS)])
REV_COLOURS = np.array([palette.TEXT] * (REV_SEGMENTS - RED_SEGMENTS) + [palette.BRAKE] * RED_SEGMENTS)


def draw_hud(canvas: Canvas, scene: Scene) -> None:
    _draw_dials(Panel(canvas, BOTTOM_RIGHT, DIALS_SIZE), scene)
    _draw_controls(Panel(canvas, BOTTOM_LEFT, CONTROLS_SIZE), scene)
    _draw_times(canvas, scene)


def clock(seconds: float) -> str:
    """A time as minutes, seconds and hundredths."""
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes}:{hundredths / 100:05.2f}"


def _draw_dials(panel: Panel, scene: Scene) -> None:
    revs = scene.signals["engine_speed"] * RPM_PER_RAD_S / scene.shape.max_rpm
    lit = np.arange(REV_SEGMENTS)[:, None] + 0.5 < revs * REV_SEGMENTS
    panel.fill(REV_LIGHTS, np.where(lit, REV_COLOURS, palette.GAUGE))
    gear, baseline = int(scene.signals["gear"]), DIALS_SIZE[1] - PADDING - 2
    panel.write(f"{abs(scene.signals['speed']) * KMH_PER_MS:.0f}", (64, baseline), SPEED, RIGHT)
    panel.write("km/h", (68, baseline), LABEL)
    panel.write("R" if gear < 0 else str(gear or "N"), (123, baseline), GEAR, CENTRE)


def _draw_controls(panel: Panel, scene: Scene) -> None:
    throttle, brake, steer = (float(scene.signals[name]) for name in ("throttle", "brake", "steer"))
    # Where each bar starts and how far it runs, as shares of its gauge. The last is the steering's centre.
    spans = [(0, 1)] * 3 + [(0, throttle), (0, brake), (0.5, -steer / 2), (0.49, 0.02)]
    baselines = [*CONTROL_ROWS.values()] * 2 + [CONTROL_ROWS["Steer"]]
    bars = [
        (BAR_LEFT + start * BAR_WIDTH, baseline - BAR_HEIGHT, run * BAR_WIDTH, BAR_HEIGHT)
        for (start, run), baseline in zip(spans, baselines, strict=True)
    ]
    panel.fill(
        boxes(bars), [palette.GAUGE] * 3 + [palette.THROTTLE, palette.BRAKE, palette.BODY, palette.TEXT]
    )
    for name, baseline in CONTROL_ROWS.items():
        panel.write(name, (PADDING, baseline), LABEL)


def _draw_times(canvas: Canvas, scene: Scene) -> None:
    signals = scene.signals
    rows = [("Time", clock(float(signals["time"])), LABEL, FIGURE)]
    if "laps" in signals and "lap_clock" in signals:
        rows = [(f"Lap {int(signals['laps']) + 1}", clock(float(signals["lap_clock"])), FIGURE, FIGURE)]
    for name, key, style in (("Last", "lap_time", FIGURE), ("Best", "best_lap_time", BEST_FIGURE)):
        if key in signals:
            seconds = float(signals[key])
            rows.append((name, clock(seconds), LABEL, style) if seconds else (name, "-:--.--", LABEL, LABEL))
    panel = Panel(canvas, TOP_LEFT, (TIMES_WIDTH, ROW * len(rows) + PADDING + 3))
    for index, (name, figure, name_style, figure_style) in enumerate(rows):
        baseline = ROW * (index + 1) + 4
        panel.write(name, (PADDING, baseline), name_style)
        panel.write(figure, (TIMES_WIDTH - PADDING, baseline), figure_style, RIGHT)
