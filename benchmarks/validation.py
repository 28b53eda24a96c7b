"""Prints the car's results beside figures that others made, as one Markdown table.

Run it from a checkout: python benchmarks/validation.py
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from slipangle.road_tests.figures import ROWS

# The tests hold the references and the comparisons, so this table shows just what they check.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
import commonroad
import published

HEADER = ("Car", "Test", "Published", "Measured", "Error", "Bound")
TRACES = commonroad.SIGNALS | {"ay_com": "lateral acceleration of the centre of mass"}
UNITS = {"yaw_rate": "rad/s", "ay": "m/s²", "ay_com": "m/s²", "roll": "rad"}


def road_tests() -> Iterator[tuple[str, ...]]:
    for preset, results in published.PUBLISHED.items():
        for name, theirs in results.items():
            row, ours = ROWS[name], published.figures(preset)[name]
            error, bound = f"{ours / theirs - 1:+.1%}", f"{published.TOLERANCE:.0%}"
            yield f"`{preset}`", row.label, row.text(theirs), row.text(ours), error, bound


def handling() -> Iterator[tuple[str, ...]]:
    for car, title in commonroad.CARS.items():
        for manoeuvre in commonroad.MANOEUVRES:
            for signal, label in TRACES.items():
                match = commonroad.compare(car, manoeuvre)[signal]
                sizes = (f"{rms:#.3g} {UNITS[signal]} RMS" for rms in (match.theirs, match.ours))
                bound = f"{commonroad.bound(car, manoeuvre, signal):.0%}"
                test = f"{manoeuvre.capitalize()} steer, {label}"
                yield (
                    title,
                    test,
                    *sizes,
                    f"{match.error:.1%}",
                    bound if signal in commonroad.SIGNALS else "none",
                )


if __name__ == "__main__":
    for cells in (HEADER, ("---",) * len(HEADER), *road_tests(), *handling()):
        print("|", " | ".join(cells), "|")
