"""Measures how quickly this machine steps cars that are really driving."""

import copy
import functools
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from slipangle.agents.scripted import ScriptedDriver
from slipangle.envs import DrivingVectorEnv
from slipangle.physics.errors import check_numbers
from slipangle.physics.simulation import step_cars

WARM_UP_STEPS = 60
RECORDED_STEPS = 60
PHYSICS_STEPS = 20
MAX_RECORDED_ACTIONS = 4_000_000
"""Very large batches record fewer steps."""
EPISODE_STEPS = 200
"""Short episodes, out of step with each other, so that resets are a real part of the work."""


def median_rate(
    make_work: Callable[[], Callable[[], int]], seconds: float, clock: Callable[[], float]
) -> float:
    """The median rate over repeats of the work. Making each repeat ready is not timed."""
    rates: list[float] = []
    deadline = time.perf_counter() + seconds
    while not rates or time.perf_counter() < deadline:
        work, start = make_work(), clock()
        rates.append(work() / max(clock() - start, 1e-9))
    return float(np.median(rates))


class Drive:
    """A stretch of the scripted driver's actions, which copies of the env replay with no driver to time."""

    def __init__(self, task: str, num_envs: int, threads: int = 1, **settings: Any) -> None:
        settings = {"start": "rolling", "max_episode_steps": EPISODE_STEPS, **settings}
        envs = DrivingVectorEnv(task, num_envs, threads=threads, **settings)
        observations, driver = envs.reset(seed=0)[0], ScriptedDriver(envs)
        for _ in range(WARM_UP_STEPS):
            observations = envs.step(driver(observations))[0]
        cars = envs.batch.fleet.cars
        cars.write("steps", ages := np.random.default_rng(0).integers(EPISODE_STEPS, size=num_envs))
        envs.batch.episodes.write("milestone_step", ages)
        self._start, self.actions, self.resets = self._copy(envs), [], 0
        for _ in range(int(np.clip(MAX_RECORDED_ACTIONS // num_envs, 1, RECORDED_STEPS))):
            self.actions.append(driver(observations))
            observations, _, terminated, truncated, _ = envs.step(self.actions[-1])
            self.resets += int((terminated | truncated).sum())
        self.mean_speed = float(envs.telemetry("speed")["speed"].mean())
        self.env_steps, self.substeps = num_envs * len(self.actions), envs.batch.fleet.substeps

    @staticmethod
    def _copy(envs: DrivingVectorEnv) -> DrivingVectorEnv:
        shared = envs.tracks, envs.batch.fleet.ribbon, envs.batch.fleet.world
        return copy.deepcopy(envs, {id(part): part for part in shared})

    def fresh_envs(self) -> DrivingVectorEnv:
        return self._copy(self._start)

    def replay(self, step: Callable[[Any], object]) -> int:
        for actions in self.actions:
            step(actions)
        return self.env_steps

    def env_rate(self, seconds: float, clock: Callable[[], float] = time.perf_counter) -> float:
        """Env steps per second, summed over the cars."""

        def make_work() -> Callable[[], int]:
            return functools.partial(self.replay, self.fresh_envs().step)

        return median_rate(make_work, seconds, clock)

    def physics_rate(self, seconds: float, clock: Callable[[], float] = time.perf_counter) -> float:
        """Physics steps per second on one thread, summed over the cars, with no task around them."""

        def make_work() -> Callable[[], int]:
            fleet = self.fresh_envs().batch.fleet

            def work() -> int:
                # Cars hold their controls here, so the stretch is short enough for them to stay on the road.
                for _ in range(PHYSICS_STEPS):
                    step_cars(fleet.cars, fleet.world, 1, 0, len(fleet.cars))
                return fleet.count * PHYSICS_STEPS * fleet.substeps

            step_cars(fleet.cars, fleet.world, 0, 0, 0)  # loads the kernel
            return work

        return median_rate(make_work, seconds, clock)


def measure(task: str, num_envs: int, threads: int, seconds: float, **settings: Any) -> dict[str, float]:
    """Throughput by the wall clock. `seconds` is shared between the physics and the env."""
    half = float(check_numbers("seconds", seconds, (), 0.0, 3600.0)) / 2
    drive = Drive(task, num_envs, threads, **settings)
    return {
        "physics_steps_per_s": drive.physics_rate(half),
        "env_steps_per_s": drive.env_rate(half),
        "num_envs": num_envs,
        "threads": threads,
        "physics_steps_per_env_step": drive.substeps,
        "mean_speed": drive.mean_speed,
        "resets_per_env_step": drive.resets / drive.env_steps,
    }
