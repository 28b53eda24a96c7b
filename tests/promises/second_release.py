"""What 0.2.0 added, and the recording of it.

    PYTHONPATH=tests python -m promises.second_release

Record again only to correct a wrong result, and keep just the lines that the correction changes.
"""

import json
import shutil
import tempfile

import gymnasium as gym
import numpy as np
from promises import interface, scenarios

from slipangle.agents import TrainConfig, train
from slipangle.physics import Terrain

DATA = scenarios.DATA.with_name("release-0.2.0")
IDS = ("Racing-v1", "Drift-v1", "StuntJump-v1", "GrandPrix-v0", "PixelRacing-v0", "OffRoad-v0", "Parking-v0")
ENVS, STEPS = 2, 100
RUN = {
    "task": "Racing-v1",
    "validation_episodes": 2,
    "env": {"num_tracks": 2},
    "ppo": {"num_envs": 8, "n_steps": 16, "batch_size": 64, "net_arch": [16]},
}
HEIGHTS, SPACING = np.arange(20.0).reshape(4, 5) / 8, 10.0


def envs_of(name):
    return gym.make_vec(f"slipangle/{name}", ENVS, num_tracks=2).unwrapped


def names():
    yield from (*interface.python_names(), *interface.flags())
    for name in IDS:
        yield from interface.names_of_env(f"slipangle/{name}")


def drive(envs, observations):
    digests = scenarios.Digests()
    channels = [name.replace("steer_right", "steer") for name in envs.action_names]
    for actions in scenarios.wild(STEPS, ENVS, channels):
        for part, values in observations.items() if isinstance(observations, dict) else [("", observations)]:
            digests.add(f"observations {part}".strip(), values)
        observations, rewards, *flags, _ = envs.step(actions.clip(envs.action_space.low))
        digests.add("rewards", rewards)
        digests.add("ends", flags)
    return digests.result()


def record():
    with tempfile.TemporaryDirectory() as folder:
        train(TrainConfig(steps=256, **RUN), folder)
        shutil.copytree(folder, DATA / "run", ignore=shutil.ignore_patterns(".lock", "*.zip", "tensorboard"))
    Terrain(HEIGHTS, SPACING, "gravel").save(DATA / "terrain.npz")
    earlier = {line for file in scenarios.DATA.glob("*.txt") for line in file.read_text().splitlines()}
    (DATA / "names.txt").write_text("\n".join(sorted({*names()} - earlier)) + "\n")
    digests = {}
    for name in IDS:
        envs = envs_of(name)
        digests[name] = drive(envs, envs.reset(seed=0)[0])
        (state := envs.get_state()).save(DATA / f"snapshot-{name}.npz")
        digests[f"{name} snapshot"] = drive(envs, envs.set_state(state))
    (DATA / "digests.json").write_text(json.dumps(digests, indent=1) + "\n")


if __name__ == "__main__":
    record()
