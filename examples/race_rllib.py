"""Trains the cars of a race against each other with RLlib's PPO. They all share one policy."""

import argparse
import os
from pathlib import Path

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")

import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.tune.registry import register_env

from slipangle.envs import parallel_env

RACE = {"start": "scattered", "actions": ("pedal", "steer"), "num_tracks": 32, "max_episode_steps": 200}
STEPS_PER_RUNNER = 400


def make_race(settings: dict) -> ParallelPettingZooEnv:
    return ParallelPettingZooEnv(parallel_env("slipangle/GrandPrix-v0", **settings))


def configure(runners: int, grid: int) -> PPOConfig:
    register_env("race", make_race)
    steps = runners * STEPS_PER_RUNNER
    return (
        PPOConfig()
        .environment("race", env_config=RACE | {"grid": grid})
        .env_runners(num_env_runners=runners, sample_timeout_s=600)
        .multi_agent(policies={"driver"}, policy_mapping_fn=lambda agent, *_, **__: "driver")
        .rl_module(model_config=DefaultModelConfig(fcnet_hiddens=[64, 64], free_log_std=True))
        .training(
            train_batch_size_per_learner=steps,
            minibatch_size=steps * grid // 8,
            num_epochs=4,
            lr=1e-3,
            lambda_=0.95,
            vf_clip_param=1000.0,
            use_kl_loss=False,
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runners", type=int, default=2, help="processes that each run one race")
    parser.add_argument("--grid", type=int, default=8, help="cars in a race")
    parser.add_argument("--iterations", type=int, default=30)
    parser.add_argument("--out", type=Path, help="a folder for RLlib's checkpoint")
    options = parser.parse_args()

    ray.init("local", num_cpus=options.runners, include_dashboard=False)
    algorithm = configure(options.runners, options.grid).build_algo()
    for _ in range(options.iterations):
        sampled = algorithm.train()["env_runners"]
        mean = sampled.get("episode_return_mean", float("nan")) / options.grid
        print(f"{sampled['num_env_steps_sampled_lifetime']:9,.0f} steps, mean return {mean:.2f}", flush=True)
    if options.out:
        algorithm.save_to_path(options.out.resolve())
    algorithm.stop()


if __name__ == "__main__":
    main()
