"""Trains Stable-Baselines3's own learners on the tasks as they come, and scores them on unseen tracks.

    python benchmarks/stock_learners.py [NAME ...] [--seeds 0 1 2]

Prints a Markdown row for each, and exits with 1 if a seed is under a floor. It uses one core.
"""

import argparse
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import torch
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.base_class import BaseAlgorithm

from slipangle.agents import evaluate, make_sb3_env

RACING, DRIFT, STUNT = (f"slipangle/{name}-v1" for name in ("Racing", "Drift", "StuntJump"))
EPISODES = 256


def ppo(env_id: str, seed: int) -> PPO:
    return PPO("MlpPolicy", make_sb3_env(env_id, num_envs=256), n_steps=32, batch_size=2048, seed=seed)


def ppo_on_one_env(env_id: str, seed: int) -> PPO:
    return PPO("MlpPolicy", gym.make(env_id), seed=seed)


def sac(env_id: str, seed: int) -> SAC:
    env = make_sb3_env(env_id, num_envs=64)
    settings: Any = {"learning_rate": 1e-3, "learning_starts": 10_000, "n_steps": 3, "ent_coef": "auto_0.05"}
    return SAC("MlpPolicy", env, tau=0.02, policy_kwargs={"net_arch": [128, 128]}, seed=seed, **settings)


def dqn(env_id: str, seed: int) -> DQN:
    env = make_sb3_env(env_id, num_envs=64, discrete=True)
    settings: Any = {
        "learning_rate": lambda left: 1e-3 * left,
        "batch_size": 256,
        "train_freq": 1,
        "n_steps": 5,
    }
    return DQN("MlpPolicy", env, gamma=0.98, target_update_interval=16_000, seed=seed, **settings)


class Trial(NamedTuple):
    make: Callable[[str, int], BaseAlgorithm]
    env_id: str
    steps: int
    figure: str
    floor: float


TRIALS = {
    "ppo": Trial(ppo, RACING, 10_000_000, "success_rate", 0.8),
    "ppo-one-env": Trial(ppo_on_one_env, RACING, 500_000, "success_rate", 0.25),
    "sac": Trial(sac, RACING, 1_000_000, "success_rate", 0.8),
    "dqn": Trial(dqn, RACING, 3_000_000, "success_rate", 0.8),
    "ppo-drift": Trial(ppo, DRIFT, 20_000_000, "drift_share", 1 / 3),
    "ppo-stunt": Trial(ppo, STUNT, 20_000_000, "success_rate", 0.5),
}


def run(name: str, seed: int) -> bool:
    """Whether the learner reaches its floor."""
    trial, started = TRIALS[name], time.process_time()
    model = trial.make(trial.env_id, seed).learn(trial.steps)
    minutes, discrete = (time.process_time() - started) / 60, isinstance(model, DQN)
    results = evaluate(
        trial.env_id, lambda seen: model.predict(seen, deterministic=True)[0], EPISODES, discrete=discrete
    )
    figures = ", ".join(f"`{key}` {value:.3f}" for key, value in results.items() if isinstance(value, float))
    print(f"| {name} | {seed} | {minutes:.1f} min | {figures} | {results['end_reasons']} |", flush=True)
    return bool(results[trial.figure] >= trial.floor)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(TRIALS), help=", ".join(TRIALS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    torch.set_num_threads(1)
    if missed := [
        f"{name} {seed}" for name in options.names for seed in options.seeds if not run(name, seed)
    ]:
        sys.exit(f"below the floor: {', '.join(missed)}")


if __name__ == "__main__":
    main()
