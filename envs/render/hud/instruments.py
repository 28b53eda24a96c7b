"""The instruments, and each task's times, scores and meters. Sizes are in a panel's units."""

import cmath
import math

import numpy as np

from slipangle.envs.render.hud.dials import draw_controls, draw_dial
from slipangle.envs.render.hud.panel import (
    CENTRE,
    FIGURE,
    LABEL,
    PADDING,
    RIGHT,
    TOP_LEFT,
    Area,
    Panel,
    Style,
    clock,
    draw_call_out,
)
from slipangle.envs.render.hud.standings import RACE_WIDTH, draw_race
from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.canvas import Canvas, arcs, sweep
from slipangle.envs.render.raster.palette import Colour
from slipangle.envs.render.scene import CarSignals, Scene
from slipangle.envs.render.world.history import History

WIDTH, ROW = 122, 16
BEST, SCORE = (19, palette.BEST), (22, palette.GOLD)

ANGLE_CENTRE, ANGLE_RADII, MOST_ANGLE = (WIDTH / 2, 52), (37, 44), math.pi / 2
SCORING_ANGLES = np.radians([[-70, 20], [-20, 70]])
"""Where the two arcs in which a slide counts begin, and where they end."""
ANGLE_SCALE = arcs([-MOST_ANGLE, *SCORING_ANGLES[0]], [MOST_ANGLE, *SCORING_ANGLES[1]], ANGLE_RADII)
NEEDLE = arcs(-0.04, 0.04, (31, 47), 1)
FULL_CHAIN = 4.0
BAR_LEFT, BAR_HEIGHT, CHAIN_BAR, JUMP_BAR = 48, 7, (71, 34), (18, 64)
"""Each bar is its baseline and its width."""

SPIN_CENTRES, SPIN_RADII = ((24, 42), (61, 42), (98, 42)), (11, 15)
SPIN_RING = arcs(-math.pi, math.pi, SPIN_RADII, 24)
SPIN_NAMES = ("Roll", "Flip", "Spin")
WHOLE_TURN = math.radians(330)
"""A landing this far round counts as a turn."""
CALL_OUT_SECONDS = 2.2
POINTER = np.array([(0.0, -14.0), (9.0, 10.0), (0.0, 5.0), (-9.0, 10.0)])

LAP_SIGNALS, DRIFT_SIGNALS = {"laps", "lap_clock", "lap_time", "best_lap_time"}, {"chain", "drifting"}
"""A task gets a panel if it has all the signals for it."""

Row = tuple[str, str, Style]


def draw_hud(canvas: Canvas, scene: Scene, history: History) -> None:
    signals = scene.signals
    draw_dial(canvas, scene)
    draw_controls(canvas, scene)
    rows = _lap_rows(scene) if signals.keys() >= LAP_SIGNALS else _score_rows(signals)
    width = RACE_WIDTH if scene.race else WIDTH
    panel = Panel(canvas, TOP_LEFT, (width, ROW * len(rows) + PADDING + 2))
    for index, (name, figure, style) in enumerate(rows):
        panel.write(name, (PADDING, ROW * (index + 1) + 2), LABEL)
        panel.write(figure, (width - PADDING, ROW * (index + 1) + 2), style, RIGHT)
    if scene.race:
        draw_race(canvas, scene.race, scene.seat, panel.next_inset)
    elif "goal" in signals:
        _draw_way(Panel(canvas, TOP_LEFT, (WIDTH, 40), panel.next_inset), signals)
    elif signals.keys() >= DRIFT_SIGNALS:
        _draw_drift(Panel(canvas, TOP_LEFT, (WIDTH, 80), panel.next_inset, face=_drift_face), signals)
    elif "stunts" in signals or signals["jump_charge"] or signals["air_time"]:
        _draw_air(Panel(canvas, TOP_LEFT, (WIDTH, 76), panel.next_inset, face=_air_face), signals)
    if signals["time"] - history.landed_at < CALL_OUT_SECONDS:
        _draw_landing(canvas, signals)


def stunt_name(turned: tuple[float, ...]) -> str:
    """What a flight with these net angles of roll, pitch and yaw is called."""
    rolls, flips, spins = (int((abs(angle) + math.tau - WHOLE_TURN) / math.tau) for angle in turned)
    tricks = [
        {1: "", 2: "double ", 3: "triple "}.get(count, f"{count}x ") + name
        for count, name in ((flips, "front flip" if turned[1] > 0 else "backflip"), (rolls, "barrel roll"))
        if count
    ] + [f"{360 * spins} spin"] * bool(spins)
    return " + ".join(tricks or ["jump"]).capitalize()


def _lap_rows(scene: Scene) -> list[Row]:
    signals, total = scene.signals, f"/{scene.race.laps}" if scene.race else ""
    rows: list[Row] = [(f"Lap {int(signals['laps']) + 1}{total}", clock(float(signals["lap_clock"])), FIGURE)]
    if signals.get("has_finished"):
        rows = [("Finish", clock(float(signals["finish_time"])), FIGURE)]
    for name, key, style in (("Last", "lap_time", FIGURE), ("Best", "best_lap_time", BEST)):
        rows.append((name, clock(float(signals[key])), style) if signals[key] else (name, "-:--.--", LABEL))
    return rows


def _score_rows(signals: CarSignals) -> list[Row]:
    score: list[Row] = [("Score", f"{signals['score']:,.0f}", SCORE)] if "score" in signals else []
    if "waypoints_reached" in signals:
        score.append(("Waypoints", f"{signals['waypoints_reached']:.0f}", SCORE))
    return [*score, ("Time", clock(float(signals["time"])), FIGURE)]


def _draw_way(panel: Panel, signals: CarSignals) -> None:
    """The bearing of the goal, with the nose up, and the distance to it."""
    distance, bearing = cmath.polar(complex(*signals["goal"]) - complex(signals["x"], signals["y"]))
    distance = float(signals.get("to_bay", distance))
    panel.fill(POINTER, palette.GOAL, at=(PADDING + 14, 20), turn=float(signals["yaw"]) - bearing)
    panel.write(f"{distance:,.{int(distance < 10)}f} m", (WIDTH - PADDING, 26), (24, palette.TEXT), RIGHT)


def _draw_bar(card: Area, bar: tuple[float, float], share: float, colour: Colour = palette.BODY) -> None:
    card.bar((BAR_LEFT, bar[0], bar[1] * min(max(share, 0.0), 1.0), -BAR_HEIGHT), colour)


def _drift_face(card: Area) -> None:
    card.fill(ANGLE_SCALE, (palette.GAUGE, palette.LABEL, palette.LABEL), at=ANGLE_CENTRE)
    card.write("Chain", (PADDING, CHAIN_BAR[0]), LABEL)
    _draw_bar(card, CHAIN_BAR, 1.0, palette.GAUGE)


def _draw_drift(panel: Panel, signals: CarSignals) -> None:
    """The needle points as the nose does, from the direction of travel."""
    slip = float(signals["slip_angle"]) if signals["gear"] >= 0 and signals["speed"] > 1 else 0.0
    angle, colour = (
        min(max(slip, -MOST_ANGLE), MOST_ANGLE),
        palette.GOLD if signals["drifting"] else palette.TEXT,
    )
    panel.fill(sweep(angle, ANGLE_RADII), colour, at=ANGLE_CENTRE)
    panel.fill(NEEDLE, colour, at=ANGLE_CENTRE, turn=angle)
    panel.write(f"{abs(math.degrees(slip)):.0f}°", (WIDTH / 2 + 2, 50), (28, colour), CENTRE)
    _draw_bar(panel, CHAIN_BAR, float(signals["chain"]) / FULL_CHAIN)
    panel.write(
        f"x{1 + signals['chain']:.1f}", (WIDTH - PADDING + 2, CHAIN_BAR[0]), (17, palette.TEXT), RIGHT
    )


def _air_face(card: Area) -> None:
    card.write("Jump", (PADDING, JUMP_BAR[0]), LABEL)
    _draw_bar(card, JUMP_BAR, 1.0, palette.GAUGE)
    for name, centre in zip(SPIN_NAMES, SPIN_CENTRES, strict=True):
        card.fill(SPIN_RING, palette.GAUGE, at=centre)
        card.write(name, (centre[0], 69), LABEL, CENTRE)


def _draw_air(panel: Panel, signals: CarSignals) -> None:
    """The jump's charge, and a ring for each axis that closes with each whole turn."""
    _draw_bar(panel, JUMP_BAR, float(signals["jump_charge"]))
    for centre, angle in zip(SPIN_CENTRES, signals["air_turned"].tolist(), strict=True):
        turns, rest = divmod(abs(angle), math.tau)
        if turns:
            panel.fill(SPIN_RING, palette.GOLD, at=centre)
            panel.write(f"{turns:.0f}", (centre[0], centre[1] + 5), FIGURE, CENTRE)
        if rest:
            panel.fill(sweep(math.copysign(rest, -angle), SPIN_RADII), palette.BODY, at=centre)


def _draw_landing(canvas: Canvas, signals: CarSignals) -> None:
    headline = f"{stunt_name(tuple(signals['landed_turned']))}  +{signals['landed_points']:,.0f}"
    detail = f"{signals['landed_time']:.1f} s in the air, {signals['landed_distance']:.0f} m"
    draw_call_out(canvas, headline, detail)
