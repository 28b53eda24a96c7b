"""What the road tests share: a batch of cars on the proving ground, its recording, and the result."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slipangle.physics import Simulation

Array = NDArray[Any]
Signals = dict[str, Array]
"""By car; in a recording, by time and then by car."""
Driver = Callable[[Signals], dict[str, Any]]
"""From the latest signals to the arguments of `Simulation.step`."""

G = 9.81
"""m/s2 in the unit g, whatever the gravity of the car."""
MPH, KMH = 0.44704, 1 / 3.6
DRIVER_HZ = 60
INTEGRAL_RATE = 3.0
"""1/s: how fast a lasting error adds its own size to a driver's correction."""
FALLEN = 1.3
"""rad of roll or pitch: more than any motorcycle leans, and less than a car on its side."""
MOTION = ("time", "x", "y", "speed", "roll", "pitch", "yaw")


@dataclass(frozen=True)
class Result:
    figures: dict[str, float | None] = field(default_factory=dict)
    """In SI units, and None where the car cannot do the test."""
    notes: dict[str, str] = field(default_factory=dict)
    """By figure: why it is None, or what limits it."""
    curves: dict[str, Signals] = field(default_factory=dict)

    def __or__(self, other: "Result") -> "Result":
        return Result(self.figures | other.figures, self.notes | other.notes, self.curves | other.curves)


def missing(names: Iterable[str], reason: str) -> Result:
    notes = dict.fromkeys(names, reason)
    return Result(dict.fromkeys(notes), notes)


def measured(name: str, value: float, otherwise: str) -> Result:
    """One figure, or the reason that it is missing if `value` is not finite."""
    return Result({name: float(value)}) if np.isfinite(value) else missing([name], otherwise)


def sweep(*choices: ArrayLike) -> list[Array]:
    """Every combination of the choices: one array for each, by car."""
    return [grid.ravel() for grid in np.meshgrid(*map(np.asarray, choices), indexing="ij")]


def record(
    sim: Simulation,
    driver: Driver,
    seconds: float,
    *names: str,
    until: Callable[[Signals], bool] = lambda now: False,
) -> Signals:
    """Let the driver drive, and keep `MOTION` and the named signals, with time counted from now."""
    rows = [sim.telemetry(*MOTION, *names)]
    start = rows[0]["time"]
    while rows[-1]["time"][0] - start[0] < seconds - sim.dt / 2 and not until(rows[-1]):
        sim.step(**driver(rows[-1]))
        # A car that diverges must not take the batch with it: NaN is no valid control.
        rows.append({n: np.nan_to_num(v, copy=False) for n, v in sim.telemetry(*MOTION, *names).items()})
    run = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return run | {"time": run["time"] - start}


def one_car(run: Signals, row: int | np.intp) -> Signals:
    return {name: values[:, row] for name, values in run.items()}


def fallen(signals: Signals) -> Array:
    return np.asarray(np.maximum(abs(signals["roll"]), abs(signals["pitch"])) > FALLEN)


def when(rising: Array, level: float, values: Array) -> float:
    """`values` at the moment that `rising` first reaches `level`; infinite if it never does."""
    after = int(np.argmax(rising >= level))
    if rising[after] < level:
        return np.inf
    pair = slice(max(after - 1, 0), after + 1)
    return float(np.interp(level, rising[pair], values[pair]))


class Feedback:
    """A proportional and integral controller for each car, whose output stays from `low` to `high`."""

    def __init__(self, gain: Array | float, low: float, high: float, start: Array | float = 0.0) -> None:
        self._gain, self._limits, self._held = gain, (low, high), start

    def __call__(self, error: Array) -> Array:
        push = self._gain * error
        self._held = np.clip(self._held + push * INTEGRAL_RATE / DRIVER_HZ, *self._limits)
        return np.asarray(np.clip(self._held + push, *self._limits))
