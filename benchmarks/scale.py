"""Time and memory per env at 4,096 and at 40,960, for each env id. Exits with 1 if either grows by a fifth.

docs/reference/performance.md describes the figures.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
import tracemalloc
from typing import Any

import gymnasium as gym
import numpy as np
from speed_parts import one_core

SIZES = 4096, 40_960
MOST_GROWTH = 1.2
WARM_STEPS, TURNS = 4, 7
GENTLE = {"throttle": 0.3, "pedal": 0.3, "speed": 0.1}


def driving(env_id: str, count: int) -> tuple[Any, int]:
    """A function that takes a step, and the bytes that its envs hold if allocations are being traced."""
    before = tracemalloc.get_traced_memory()[0]
    envs: Any = gym.make_vec(env_id, count).unwrapped
    actions = np.tile(np.float32([GENTLE.get(name, 0.0) for name in envs.action_names]), (count, 1))
    latest = [envs.reset(seed=0)]

    def step() -> None:
        latest[0] = envs.step(actions)

    for _ in range(WARM_STEPS):
        step()
    return step, tracemalloc.get_traced_memory()[0] - before


def measure(env_id: str) -> dict[str, list[float]]:
    """A batch of 1,024 comes first, and takes all that batches share: code, tracks and their tables.

    Resident memory would miss a small batch, which fits in what the first has freed.
    """
    batches = [driving(env_id, 1024)]
    tracemalloc.start()
    batches += [driving(env_id, count) for count in SIZES]
    tracemalloc.stop()
    seconds: list[list[float]] = [[], []]
    for _ in range(TURNS):
        for (step, _), count, taken in zip(batches[1:], SIZES, seconds, strict=True):
            start = time.process_time()
            step()
            taken.append((time.process_time() - start) / count)
    sizes = [size / count for (_, size), count in zip(batches[1:], SIZES, strict=True)]
    return {"seconds": [*map(statistics.median, seconds)], "bytes": sizes}


@one_core()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", nargs="*", help="such as Racing-v1; by default, all")
    parser.add_argument("--here", action="store_true", help="measure one id in this process, as JSON")
    options = parser.parse_args()
    ids = options.ids or [
        spec.id.partition("/")[2] for spec in gym.registry.values() if spec.namespace == "slipangle"
    ]
    if options.here:
        print(json.dumps(measure(f"slipangle/{ids[0]}")))
        return
    print("| Env | µs per env step, 4,096 | 40,960 | kB per env, 4,096 | 40,960 |\n|---|---|---|---|---|")
    grown = []
    for name in ids:
        result = json.loads(subprocess.check_output([sys.executable, __file__, "--here", name]))
        cells = [*(1e6 * each for each in result["seconds"]), *(each / 1e3 for each in result["bytes"])]
        print(f"| `{name}` | {' | '.join(f'{cell:#.3g}' for cell in cells)} |", flush=True)
        grown += [
            f"{name} in {what}" for what, (small, large) in result.items() if large > MOST_GROWTH * small
        ]
    if grown:
        sys.exit(f"not flat: {'; '.join(grown)}")


if __name__ == "__main__":
    main()
