"""Physics steps on terrains, as multiples of Jolt's on its own height field. `speed.py` has the first two.

python benchmarks/terrain.py
"""

import json
import os
import time

import numpy as np
from installing import HERE, peer_python, run
from speed_tables import CONTROL_HZ, PHYSICS_HZ

from slipangle.cli.throughput import Work, median_rates
from slipangle.physics import Simulation, Terrain, generate_terrain

CARS, STEPS, POOL = 4096, 20, 16
MARGIN = 0.2
"""Share of a terrain along each edge in which no car starts."""


def jolts_hills() -> Terrain:
    """Those of peers/time_jolt.py."""
    axis = np.arange(512) * 4.0
    return Terrain(0.3 * np.outer(np.sin(axis / 9), np.cos(axis / 11)), 4.0, "asphalt")


def circling(car: str, terrains: list[Terrain], cars: int) -> Work:
    """Cars all over the terrains, each on a circle at about 7 m/s, from the same moment every time."""
    sim, rng = Simulation(car, terrains, cars), np.random.default_rng(0)
    x, y = rng.uniform(MARGIN, 1 - MARGIN, (2, cars)) * terrains[0].size[0]
    sim.place(track=np.arange(cars) % len(terrains), x=x, y=y, heading=rng.uniform(-np.pi, np.pi, cars))
    sim.step(speed=7.0, steer=0.3, steps=4 * CONTROL_HZ)
    start, throttle = sim.get_state(), sim.telemetry("throttle")["throttle"].mean()

    def repeat() -> int:
        sim.step(throttle=throttle, steer=0.3, steps=STEPS)
        return cars * STEPS * PHYSICS_HZ // CONTROL_HZ

    return lambda: sim.set_state(start) or repeat


def terrain_works(cars: int) -> dict[str, Work]:
    rough = [generate_terrain(0, index) for index in range(POOL)]
    return {"hills": circling("roadster", [jolts_hills()], cars), "rough": circling("buggy", rough, cars)}


def main() -> None:
    rough = [generate_terrain(0, index) for index in range(POOL)]
    works = terrain_works(CARS) | {car: circling(car, rough, CARS // 8) for car in ("crawler", "roadster")}
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    jolt = json.loads(run(peer_python("jolt"), HERE / "peers" / "time_jolt.py", "3").splitlines()[-1])
    rates = median_rates(works, 6.0, time.process_time, 3)
    for name, rate in ({"jolt": jolt["rate"]} | rates).items():
        print(f"{name:9}{rate:12,.0f} steps per CPU-second {rate / jolt['rate']:6.1f} J")


if __name__ == "__main__":
    main()
