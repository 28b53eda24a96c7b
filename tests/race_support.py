"""Races that the tests set up car by car."""

import numpy as np
from env_support import GRAND_PRIX, straight, vector

ROAD = straight(2000, width=14, runoff=6)
LENGTH, WIDTH = 3.88, 1.7


def race(grid=2, races=1, **settings):
    """Every car is a row."""
    usual = {"opponents": "self", "track": ROAD, "max_wrecks": None, "start_position": 1}
    return vector(grid * races, GRAND_PRIX, grid=grid, **usual | settings)


def put(envs, **places):
    return envs.reset(seed=0, options={"offset": 0.0, "speed": 0.0} | places)


def run(envs, steps, driver):
    """The last info. `driver` gives the actions from the step, or is them."""
    for step in range(steps):
        *_, terminated, truncated, info = envs.step(driver(step) if callable(driver) else driver)
        if (terminated | truncated).any():
            break
    return info


def coast(envs):
    return np.zeros(envs.action_space.shape, np.float32)
