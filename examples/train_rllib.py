"""Trains a racing driver with RLlib's PPO. Each env runner steps one native batch of cars."""

import argparse
import os
from pathlib import Path

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")

import gymnasium as gym
import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig

# The prefix has Gymnasium import slipangle, which registers the id in every runner's process.
ENV_ID = "slipangle:slipangle/Racing-v0"
ENV_SETTINGS = {"start": "rolling", "actions": ("pedal", "steer"), "control_hz": 10, "max_episode_steps": 300}
STEPS_PER_CAR = 64


def configure(runners: int, cars: int) -> PPOConfig:
    samples = runners * cars * STEPS_PER_CAR
    return (
        PPOConfig()
        .environment(ENV_ID, env_config=ENV_SETTINGS)
        .env_runners(
            num_env_runners=runners,
            num_envs_per_env_runner=cars,
            gym_env_vectorize_mode=gym.VectorizeMode.VECTOR_ENTRY_POINT,
            sample_timeout_s=600,
        )
        .rl_module(model_config=DefaultModelConfig(fcnet_hiddens=[64, 64], free_log_std=True))
        .training(
            train_batch_size_per_learner=samples,
            minibatch_size=samples // 8,
            num_epochs=4,
            lr=2e-3,
            lambda_=0.95,
            vf_clip_param=1000.0,
            use_kl_loss=False,
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--address", default="local", help="of a running cluster, or 'auto' on one of its nodes"
    )
    parser.add_argument("--runners", type=int, default=2, help="processes that sample, with one CPU each")
    parser.add_argument("--cars", type=int, default=64, help="in each runner")
    parser.add_argument("--iterations", type=int, default=30)
    parser.add_argument("--out", type=Path, help="a folder for RLlib's checkpoint")
    options = parser.parse_args()

    # Ray would wait for ever for runners that it has no CPUs for, so a local start declares one each.
    local = {"num_cpus": options.runners, "include_dashboard": False} if options.address == "local" else {}
    ray.init(options.address, **local)
    algorithm = configure(options.runners, options.cars).build_algo()
    for _ in range(options.iterations):
        sampled = algorithm.train()["env_runners"]
        steps, mean = (
            sampled["num_env_steps_sampled_lifetime"],
            sampled.get("episode_return_mean", float("nan")),
        )
        print(f"{steps:9,.0f} steps, mean return {mean:.2f}", flush=True)
    if options.out:
        algorithm.save_to_path(options.out.resolve())
    algorithm.stop()


if __name__ == "__main__":
    main()
