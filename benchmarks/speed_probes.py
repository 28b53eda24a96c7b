"""The measurements of `speed.py` that need a new process. Each prints one number."""

import sys
import time

MEMORY_STEPS = 12


def startup(env_id: str) -> float:
    start = time.perf_counter()
    import gymnasium as gym

    env = gym.make(f"slipangle:{env_id}")
    env.reset(seed=0)
    env.step(env.action_space.sample())
    return time.perf_counter() - start


def memory(mode: str, cars: str) -> float:
    """Resident bytes per car, beyond those of a process that has stepped one car on the same tracks."""
    import gymnasium as gym
    import numpy as np
    import psutil

    def most_resident(count: int) -> int:
        # Episodes are so short that every row passes through a reset.
        settings = {"autoreset_mode": mode, "start": "rolling", "max_episode_steps": MEMORY_STEPS // 3}
        envs = gym.make_vec("slipangle:slipangle/Racing-v0", count, **settings)
        held.append(envs)
        actions, latest, most = np.full(envs.action_space.shape, 0.1, np.float32), envs.reset(seed=0), 0
        for _ in range(MEMORY_STEPS):
            previous, latest = latest, envs.step(actions)
            most = max(most, psutil.Process().memory_info().rss)
            del previous
        return most

    held: list[object] = []
    one = most_resident(1)
    return (most_resident(int(cars)) - one) / int(cars)


if __name__ == "__main__":
    print({"startup": startup, "memory": memory}[sys.argv[1]](*sys.argv[2:]))
