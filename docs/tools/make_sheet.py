"""Writes camera.png, a sheet of the camera's pictures: python docs/tools/make_sheet.py"""

from pathlib import Path
from typing import Any

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

from slipangle.agents import load_policy
from slipangle.envs.camera.viewing import as_rgb

CAMERAS: dict[str, dict[str, Any]] = {
    "top": {"dashboard": True},
    "onboard": {"view": "onboard"},
    "chase": {"view": "chase"},
    "smooth, randomize": {"view": "chase", "smooth": True, "randomize": True},
    "grey": {"view": "chase", "mode": "grey"},
    "depth": {"view": "chase", "mode": "depth"},
    "labels": {"view": "chase", "mode": "labels"},
}
SCENES: dict[str, tuple[str, int, dict[str, Any]]] = {
    "Racing": ("Racing-v1", 178, {"track": "hill-climb", "start": "line"}),
    "GrandPrix": ("GrandPrix-v0", 60, {"track": "club-circuit"}),
    "Drift": ("Drift-v1", 105, {"track": "drift-course", "start": "line"}),
    "StuntJump": ("StuntJump-v1", 252, {"track": "stunt-park", "start": "line"}),
    "Indoors": ("Racing-v1", 60, {"track": "indoor-v1-3", "car": "f1tenth"}),
}
"""The env, the steps that the scripted driver takes, and the arguments."""


def picture(env_id: str, steps: int, settings: dict[str, Any], camera: dict[str, Any]) -> NDArray[np.uint8]:
    env: Any = gym.make(f"slipangle/{env_id}", camera=camera, sensors=(), **settings).unwrapped
    driver, seen = load_policy("scripted", env), env.reset(seed=2)[0]
    for _ in range(steps):
        seen = env.step(driver(seen))[0]
    return as_rgb(seen, env.settings.sensor("camera"), env.observation_space.high.max())


if __name__ == "__main__":
    figure, grid = plt.subplots(len(SCENES), len(CAMERAS), figsize=(11, 8), layout="constrained")
    for row, (name, scene) in zip(grid, SCENES.items(), strict=True):
        row[0].set_ylabel(name)
        for axes, camera in zip(row, CAMERAS.values(), strict=True):
            axes.imshow(picture(*scene, camera), interpolation="nearest")
            axes.set(xticks=[], yticks=[])
    for axes, title in zip(grid[0], CAMERAS, strict=True):
        axes.set_title(title, fontsize=10)
    figure.savefig(Path(__file__).parents[1] / "images" / "camera.png", dpi=100)
