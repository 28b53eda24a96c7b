"""What trailers cost, as a share of a lone car's physics steps in one run: python benchmarks/bodies.py"""

import time

import numpy as np

from slipangle.physics import Simulation

CARS, STEPS, ROUNDS = 1024, 20, 15


def share(alone: Simulation, laden: Simulation) -> float:
    """Of the best rounds, taken in turn."""
    best = np.full(2, np.inf)
    for _ in range(ROUNDS):
        for index, sim in enumerate((alone, laden)):
            sim.place(speed=12, distance=np.linspace(0, 300, CARS))
            start = time.process_time()
            sim.step(throttle=0.2, steps=STEPS)
            best[index] = min(best[index], time.process_time() - start)
    return float(best[0] / best[1])


if __name__ == "__main__":
    for car, trailer in ("hatchback", "caravan"), ("tractor", "semi"):
        pair = (Simulation(car, num_cars=CARS, trailer=each) for each in (None, trailer))
        print(f"{car} with {trailer}: {share(*pair):.2f}")
