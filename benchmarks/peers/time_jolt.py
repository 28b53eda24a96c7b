"""Jolt's wheeled vehicles: 1,024 of them, circling on a height field."""

import math
import statistics

import culverin
import numpy as np
from timing import report, steps_per_cpu_second

CARS, SPACING = 1024, 60.0
GRID, CELL = 512, 4.0
STEP = 1 / 60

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
cars = [world.create_vehicle(body, wheels, "RWD", culverin.Engine(), culverin.Automatic()) for body in bodies]


def advance() -> int:
    for car in cars:
        car.set_input(0.15, 0.5)
    world.step(STEP)
    return CARS


for _ in range(120):  # land on the springs
    world.step(STEP)
rate = steps_per_cpu_second(advance)
report(
    "culverin", rate, STEP, speed=statistics.mean(math.hypot(*world.get_velocity(body)) for body in bodies)
)
for car in cars:
    car.destroy()
