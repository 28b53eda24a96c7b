"""The measurements of `speed.py`. Each part returns figures that JSON can hold."""

import contextlib
import dataclasses
import functools
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from installing import HERE, PACKAGES, PeerError, peer_python, run
from speed_tables import CONTROL_HZ, PHYSICS_HZ
from terrain import terrain_works

from slipangle.agents import load_policy, make_sb3_env
from slipangle.agents.learners.sb3 import PPOLearner
from slipangle.agents.training.config import TrainConfig, completed
from slipangle.agents.training.loop import learner_setup
from slipangle.cli.throughput import PHYSICS_STEPS, Work, Workload, median_rates
from slipangle.envs import TASKS, DrivingVectorEnv
from slipangle.physics import Simulation
from slipangle.physics.common.errors import InputError

Figures = dict[str, Any]
RACING = TASKS["racing"].env_id
SINGLE_EPISODE_STEPS = 1000
"""CarRacing-v3's limit."""
MAX_PPO_CARS = 16_384
"""Here a rollout already holds a million samples."""


class Effort(NamedTuple):
    seconds: float
    """Of timing, for each figure."""
    repeats: int
    """The least number, of which a figure is the median."""
    cars: int
    sizes: tuple[int, ...]
    tasks: tuple[str, ...]
    """Those whose start-up is timed."""
    policy: str = "pretrained"


FULL = Effort(3.0, 3, 4096, tuple(4**power for power in range(10)), tuple(TASKS))
QUICK = Effort(0.2, 1, 512, (1, 512, 4096), ("racing",))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """Where the system allows it, pin this thread and all that it starts. Jolt otherwise takes two."""
    with contextlib.ExitStack() as stack:
        if hasattr(os, "sched_setaffinity"):
            stack.callback(os.sched_setaffinity, 0, allowed := os.sched_getaffinity(0))
            os.sched_setaffinity(0, {max(allowed)})
        yield


@functools.cache
def _drive(task: str, cars: int) -> Workload:
    return Workload(task, cars)


def _cpu_rates(works: dict[str, Work], effort: Effort) -> dict[str, float]:
    return median_rates(works, effort.seconds * len(works), time.process_time, effort.repeats)


@one_core()
def peers(effort: Effort) -> Figures:
    """Jolt runs last, just before our own figures that are stated against it."""
    figures = {}
    for peer in reversed(PACKAGES):
        try:
            output = run(peer_python(peer), HERE / "peers" / f"time_{peer}.py", str(1.5 * effort.seconds))
            figures[peer] = json.loads(next(line for line in output.splitlines() if line.startswith('{"')))
        except PeerError as error:
            if peer == "jolt":
                sys.exit(f"Jolt is the yardstick, and it did not run: {error}")
            figures[peer] = {"error": str(error)}
    return figures


@one_core()
def batches(effort: Effort) -> Figures:
    """Every way to step a batch, and one env alone."""
    drives = {task: _drive(task, effort.cars) for task in TASKS}
    works = {"physics": drives["racing"].physics(), "parked": _parked(effort.cars)} | terrain_works(
        effort.cars
    )
    works |= {task: drive.replay() for task, drive in drives.items()}
    works |= {"sb3": _adapter(effort.cars), "single": _single()} | _rollouts(drives["racing"], effort.policy)
    driving = {
        task: {"speed": each.mean_speed, "resets": each.resets_per_step} for task, each in drives.items()
    }
    for work in works.values():
        work()()  # loads its kernel
    return _cpu_rates(works, effort) | {"driving": driving}


def _adapter(cars: int) -> Work:
    drive = Workload("racing", cars, autoreset_mode="SameStep")
    settings = {name: value for name, value in drive.settings.items() if name != "autoreset_mode"}
    adapter = make_sb3_env(RACING, cars, **settings)
    adapter.reset()
    return drive.replay(adapter)


def _parked(cars: int) -> Work:
    """Values that decay toward zero must not slow the arithmetic."""
    sim = Simulation(track="circuit-0", num_cars=cars)
    sim.place(distance=np.linspace(0, sim.tracks[0].length, cars), speed=2)
    sim.step(brake=1, steps=600)

    def repeat() -> int:
        sim.step(brake=1, steps=PHYSICS_STEPS)
        return cars * PHYSICS_STEPS * PHYSICS_HZ // CONTROL_HZ

    return lambda: repeat


def _single() -> Work:
    """One whole episode of the scripted driver's, with its reset."""
    env, actions, ended = gym.make(RACING, max_episode_steps=SINGLE_EPISODE_STEPS), [], False
    observation, driver = env.reset(seed=0)[0], load_policy("scripted", env)
    while not ended:
        actions.append(driver(observation))
        observation, _, terminated, truncated, _ = env.step(actions[-1])
        ended = terminated or truncated

    def repeat() -> int:
        env.reset(seed=0)
        for action in actions:
            env.step(action)
        return len(actions)

    return lambda: repeat


def _rollouts(drive: Workload, policy: str) -> dict[str, Work]:
    drivers: dict[str, Any] = {"rollout_actions": drive.actions}
    try:
        drivers["rollout_policy"] = load_policy(policy, drive.envs)
    except InputError as error:
        print(f"no rollout with a policy: {error}", file=sys.stderr)
    roll = functools.partial(drive.envs.rollout, steps=len(drive.actions), autoreset=True)
    return {
        name: drive.from_start(drive.envs, functools.partial(roll, driver), drive.env_steps)
        for name, driver in drivers.items()
    }


def threads(effort: Effort) -> Figures:
    """Env steps per second of the wall clock. It needs two idle cores."""
    if cores() < 2:
        return {}
    drive = _drive("racing", effort.cars)
    twin = DrivingVectorEnv("racing", effort.cars, threads=2, **drive.settings)
    twin.reset()
    works = {"one": drive.replay(), "two": drive.replay(twin)}
    return median_rates(works, 10 * effort.seconds, least=effort.repeats)


@one_core()
def sweep(effort: Effort) -> Figures:
    """By number of cars. Each batch takes turns with the usual one, which is its `reference`."""
    brief, figures = effort._replace(seconds=effort.seconds / 6), {}
    _ppo_rate(1, brief)  # loads all of torch
    for cars in effort.sizes:
        drive = Workload("racing", cars)
        works = {"physics": drive.physics(), "sb3": _adapter(cars), "env": drive.replay()}
        works["reference"] = _drive("racing", effort.cars).replay()
        figures[str(cars)] = _cpu_rates(works, brief) | (
            _ppo_rate(cars, brief) if cars <= MAX_PPO_CARS else {}
        )
    return figures


def _ppo_rate(cars: int, effort: Effort) -> dict[str, float]:
    """Rounds of the racing recipe's learner. With few cars, a rollout grows to fill one minibatch."""
    recipe = completed(TrainConfig()).ppo
    steps = math.lcm(recipe.n_steps * cars, recipe.batch_size) // cars
    config = completed(TrainConfig(ppo=recipe.model_dump() | {"num_envs": cars, "n_steps": steps}))
    setup = dataclasses.replace(
        learner_setup(config),
        env_arguments={"start": "rolling", "max_episode_steps": config.max_episode_steps},
    )
    with closing(PPOLearner(setup)) as learner:

        def repeat() -> int:
            return learner.learn_round(0.0, cars * steps, lambda: False).steps

        return _cpu_rates({"ppo": lambda: repeat}, effort._replace(repeats=1))


def _probe(*arguments: object, **variables: str) -> float:
    command = [sys.executable, HERE / "speed_probes.py", *map(str, arguments)]
    return float(
        subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, check=True).stdout
    )


def memory(effort: Effort) -> Figures:
    """Bytes per car, by autoreset mode."""
    return {mode: _probe("memory", mode, effort.cars * 16) for mode in ("NextStep", "SameStep")}


@one_core()
def startup(effort: Effort) -> Figures:
    """Seconds from the first import to the end of the first step, by task."""
    figures = {}
    for task in effort.tasks:
        with tempfile.TemporaryDirectory() as cache:
            # An installed package has its bytecode, and a checkout must be allowed to write its own.
            variables = {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
            start = functools.partial(_probe, "startup", TASKS[task].env_id, **variables)
            cold = start()
            figures[task] = {
                "cold": cold,
                "cached": statistics.median(start() for _ in range(effort.repeats)),
            }
    return figures


PARTS: dict[str, Callable[[Effort], Figures]] = {
    part.__name__: part for part in (peers, batches, threads, sweep, memory, startup)
}
