"""What the peers' scripts share. Each runs in its peer's own environment, and prints one line of JSON.

Their one argument is the CPU-seconds to spend on timing.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

RUNS = 3


def steps_per_cpu_second(advance: Callable[[], int]) -> float:
    """The median of some runs, after a warm-up. `advance` returns its steps, summed over the cars."""
    seconds, rates = float(sys.argv[1]) / RUNS, []
    advance()
    for _ in range(RUNS):
        steps, start = 0, time.process_time()
        while (spent := time.process_time() - start) < seconds:
            steps += advance()
        rates.append(steps / spent)
    return statistics.median(rates)


def episodes(env: Any, action: Any, steps: int) -> Callable[[], int]:
    """Holds one action in a Gymnasium env. Resets are part of the work."""
    env.reset(seed=0)

    def advance() -> int:
        for _ in range(steps):
            if any(env.step(action)[2:4]):
                env.reset()
        return steps

    return advance


def report(package: str, rate: float, dt: float, substeps: int = 1, speed: float | None = None) -> None:
    """One step of `rate` is `substeps` physics steps of `dt`. The speed shows that the cars drove."""
    figures = {"rate": rate, "dt": dt, "substeps": substeps, "speed": speed}
    print(f"\n{json.dumps(figures | {'version': f'{package} {version(package)}'})}")
