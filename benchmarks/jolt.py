"""Prints Jolt's car-steps per CPU-second with 1,024 cars on a height field, as JSON.

`speed.py` runs this in a virtual environment of its own, since the bindings need Python 3.12 or later.
"""

import json
import math
import statistics
import time

import culverin
import numpy as np

CARS, SPACING = 1024, 60.0
GRID, CELL = 512, 4.0
STEP = 1 / 60
RUNS, RUN_SECONDS = 3, 1.5


def main() -> None:
    world = culverin.PhysicsWorld(settings={"num_threads": 1})
    axis = np.arange(GRID) * CELL
    hills = (0.3 * np.outer(np.sin(axis / 9), np.cos(axis / 11))).astype(np.float32).ravel()
    world.create_heightfield((0, 0, 0), (0, 0, 0, 1), (CELL, 1, CELL), hills, GRID, friction=1.0)
    # Each car circles inside its own square, so none meet.
    places = [(90 + SPACING * (index % 32), 1.1, 90 + SPACING * (index // 32)) for index in range(CARS)]
    box = {"size": (0.9, 0.25, 2.0), "shape": culverin.SHAPE_BOX, "mass": 1300.0}
    bodies = [world.create_body(pos=place, **box) for place in places]
    world.step(0.0)
    wheels = [{"pos": (x, -0.1, z), "radius": 0.33} for z in (1.3, -1.3) for x in (0.85, -0.85)]
    cars = [
        world.create_vehicle(body, wheels, "RWD", culverin.Engine(), culverin.Automatic()) for body in bodies
    ]

    def rate() -> float:
        steps, start = 0, time.process_time()
        while (spent := time.process_time() - start) < RUN_SECONDS:
            for car in cars:
                car.set_input(0.15, 0.5)
            world.step(STEP)
            steps += CARS
        return steps / spent

    for _ in range(120):  # land on the springs
        world.step(STEP)
    median = statistics.median(rate() for _ in range(RUNS))
    speed = statistics.mean(math.hypot(*world.get_velocity(body)) for body in bodies)
    print(json.dumps({"steps_per_cpu_s": median, "mean_speed": speed}))
    for car in cars:
        car.destroy()


if __name__ == "__main__":
    main()
