"""The road tests on one page."""

from collections.abc import Callable
from typing import Any

import numpy as np

from slipangle.physics.cars.sheet import RPM
from slipangle.plots.style import BLUE, GREY, MAX_TITLE, ORANGE, Axes, literal, new_figure
from slipangle.road_tests.figures import ROWS
from slipangle.road_tests.rig import KMH, Result, Signals, when

PAGE_INCHES = (13.0, 11.0)
HEADLINES = (
    "zero_to_100_kmh",
    "zero_to_60_mph",
    "quarter_mile_time",
    "top_speed",
    "braking_60_mph",
    "skidpad_g",
)
MAX_TICKS = 6
SHOWN_SPEED, SHOWN_BEYOND = 0.9, 1.5
"""The acceleration is drawn for this many times as long as it takes to reach this share of the top speed."""
CLUTCH_TIME = 0.6
"""s after a shift that the drive force is not drawn, because the flywheel is still giving up its speed."""
SHOWN_RESPONSE = 2.0
"""s on any time axis, at least."""


def draw(car: str, result: Result) -> Any:
    figure = new_figure(PAGE_INCHES)
    grid = figure.add_gridspec(4, 3, height_ratios=[0.36, 1, 1, 1])
    _heading(figure.add_subplot(grid[0, :]), car, result)
    for place, (title, name, panel) in enumerate(PANELS):
        axes = figure.add_subplot(grid[1 + place // 3, place % 3], title=title)
        if name in result.curves:
            panel(axes, result.curves[name], result)
            axes.locator_params(nbins=MAX_TICKS, steps=[1, 2, 5, 10])
        else:
            reason = "This car has no engine" if name == "engine" else "This car cannot do the test"
            axes.text(0.5, 0.5, reason, ha="center", color=GREY)
            axes.set(xticks=[], yticks=[])
    return figure


def _heading(axes: Axes, car: str, result: Result) -> None:
    axes.set_axis_off()
    literal(axes.text(0, 1, f"Road tests of {car[:MAX_TITLE]}", size=20, weight="bold", va="top"))
    for place, name in enumerate(HEADLINES):
        x, value = place / len(HEADLINES), ROWS[name].text(result.figures[name]).partition(" (")[0]
        axes.text(x, 0.3, ROWS[name].label, color=GREY)
        axes.text(x, 0.0, value, size=17, weight="bold", color=BLUE)


def _caption(axes: Axes, result: Result, *names: str, corner: str = "lower right") -> None:
    lines = [f"{ROWS[name].label}: {ROWS[name].text(result.figures[name])}" for name in names]
    axes.legend(handles=[], title="\n".join(lines), loc=corner)


def _acceleration(axes: Axes, run: Signals, result: Result) -> None:
    end = max(SHOWN_BEYOND * when(run["vx"], SHOWN_SPEED * run["vx"].max(), run["time"]), SHOWN_RESPONSE)
    axes.plot(run["time"], run["vx"] / KMH, color=BLUE)
    time, speed = result.figures["quarter_mile_time"], result.figures["quarter_mile_speed"]
    if time and speed and time < end:
        axes.plot(time, speed / KMH, "o", color=ORANGE, label="quarter mile")
        axes.legend(loc="lower right")
    axes.set(xlabel="time (s)", ylabel="speed (km/h)", xlim=(0, end), ylim=(0, None))


def _drive_force(axes: Axes, run: Signals, result: Result) -> None:
    gaining = (run["vx"] >= np.maximum.accumulate(run["vx"])) & (run["time"] > 0)
    gears = np.unique(run["gear"][gaining])
    for gear in gears:
        chosen = gaining & (run["gear"] == gear)
        if gear > 1:
            start, end = run["time"][chosen][[0, -1]]
            chosen &= run["time"] >= min(start + CLUTCH_TIME, (start + end) / 2)
        speeds, forces = run["vx"][chosen] / KMH, run["drive_force"][chosen]
        axes.plot(speeds, forces, color=BLUE)
        if len(gears) > 1:
            top = forces.argmax()
            axes.annotate(gear, (speeds[top], forces[top]), (3, 5), textcoords="offset points")
    axes.margins(y=0.1)
    axes.set(xlabel="speed (km/h)", ylabel="force at the tyres (N)", xlim=(0, None), ylim=(0, None))


def _engine(axes: Axes, curve: Signals, result: Result) -> None:
    rpm, right = curve["engine_speed"] / RPM, axes.twinx()
    lines = (
        (axes, curve["torque"], "torque (N m)", BLUE),
        (right, curve["power"] / 1000, "power (kW)", ORANGE),
    )
    for side, values, label, colour in lines:
        side.plot(rpm, values, color=colour)
        side.set_ylabel(label, color=colour)
        side.margins(y=0.3 if side is right else 0.15)
        side.set_ylim(bottom=0)
    right.grid(visible=False)
    right.spines["right"].set_visible(True)
    axes.set(xlabel="engine speed (rpm)", xlim=(0, None))


def _braking(axes: Axes, run: Signals, result: Result) -> None:
    axes.plot(run["x"], run["speed"] / KMH, color=BLUE)
    axes.set(xlabel="distance (m)", ylabel="speed (km/h)", xlim=(0, None), ylim=(0, None))
    _caption(axes, result, "braking_g", corner="lower left")


def _skid_pad(axes: Axes, laps: Signals, result: Result) -> None:
    angles = np.degrees(laps["steer_angle"])
    axes.plot(laps["g"], angles, ".", color=BLUE)
    axes.update_datalim([(0, 0)])
    axes.margins(y=0.15)
    axes.set(xlabel="lateral acceleration (g)", ylabel="steer angle (degrees)", xlim=(0, None))
    axes.set_ylim(bottom=0 if angles.min() >= 0 else None)
    _caption(axes, result, "skidpad_radius", corner="lower left")


def _step_steer(axes: Axes, run: Signals, result: Result) -> None:
    rate = np.degrees(run["yaw_rate"])
    axes.axhline(rate[-1], color=GREY, linewidth=1, linestyle="--")
    axes.plot(run["time"], rate, color=BLUE)
    axes.margins(y=0.1)
    end = max(SHOWN_RESPONSE, 2 * (result.figures["yaw_response_time"] or 0))
    axes.set(xlabel="time (s)", ylabel="yaw rate (degrees/s)", xlim=(0, end), ylim=(rate.min(), None))
    _caption(axes, result, "yaw_gain", "yaw_response_time", "yaw_overshoot")


def _drop(axes: Axes, run: Signals, result: Result) -> None:
    axes.axhline(0, color=GREY, linewidth=1, linestyle="--")
    axes.plot(run["time"], 1000 * run["rise"], color=BLUE)
    end = max(SHOWN_RESPONSE, result.figures["drop_settling_time"] or run["time"][-1])
    axes.set(xlabel="time (s)", ylabel="height above rest (mm)", xlim=(0, end))
    _caption(axes, result, "drop_peak_g", "drop_settling_time", "ride_frequency", corner="upper right")


def _tyre(label: str, unit: float) -> Callable[[Axes, Signals, Result], None]:
    def draw(axes: Axes, curve: Signals, result: Result) -> None:
        for end, (name, colour) in enumerate([("front", BLUE), ("rear", ORANGE)]):
            axes.plot(curve["slip"][:, end] / unit, curve["grip"][:, end], color=colour, label=name)
        axes.set(xlabel=label, ylabel="force over load", xlim=(0, None), ylim=(0, None))
        axes.legend(loc="lower right")

    return draw


PANELS: tuple[tuple[str, str, Callable[[Axes, Signals, Result], None]], ...] = (
    ("Acceleration", "acceleration", _acceleration),
    ("Drive force in that run", "acceleration", _drive_force),
    ("Engine, after driveline losses", "engine", _engine),
    ("Braking", "braking", _braking),
    ("Skid pad", "skid_pad", _skid_pad),
    ("Step steer", "step_steer", _step_steer),
    ("Drop", "drop", _drop),
    ("Tyres, lengthwise", "lengthwise", _tyre("slip ratio", 1.0)),
    ("Tyres, sideways", "sideways", _tyre("slip angle (degrees)", np.radians(1))),
)
