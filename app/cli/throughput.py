"""Measures how quickly this machine steps cars that are really driving."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from slipangle.agents import load_policy
from slipangle.envs import DrivingVectorEnv
from slipangle.envs.core.route import RouteEpisode
from slipangle.physics import Terrain, Track
from slipangle.physics.common.errors import check_numbers
from slipangle.physics.simulation import step_cars

WARM_UP_STEPS = 60
MOMENTS = 64
"""How many times in a pilot batch's drive the cars are taken from."""
MAX_PILOT_STEPS = 2000
RECORDED_ACTIONS, RECORDED_STEPS = 250_000, (4, 200)
PHYSICS_STEPS = 20
"""Cars hold their controls when the physics is timed alone, and stay on the road for this many env steps."""
EPISODE_STEPS = 200
"""Short episodes, out of step with each other, so that resets are a real part of the work."""

Work = Callable[[], Callable[[], int]]
"""Makes a repeat ready, which is not timed. The repeat returns how many steps it took."""


def median_rates(
    works: Mapping[str, Work], seconds: float, clock: Callable[[], float] = time.perf_counter, least: int = 1
) -> dict[str, float]:
    """Steps per second of `clock`. The works take turns, so a slow spell of the machine slows them alike."""
    rates: list[list[float]] = []
    deadline = time.perf_counter() + seconds
    while len(rates) < least or time.perf_counter() < deadline:
        rates.append([_rate(work(), clock) for work in works.values()])
    return dict(zip(works, np.median(rates, axis=0).tolist(), strict=True))


def _rate(repeat: Callable[[], int], clock: Callable[[], float]) -> float:
    start = clock()
    return repeat() / max(clock() - start, 1e-9)


class Workload:
    """A stretch of the scripted driver's actions, which envs replay with no driver to time."""

    def __init__(self, task: str, num_envs: int, **settings: Any) -> None:
        self.settings = {"start": "rolling", "max_episode_steps": EPISODE_STEPS, **settings}
        self.envs = envs = DrivingVectorEnv(task, num_envs, **self.settings)
        observations, driver = envs.reset(seed=0)[0], load_policy("scripted", envs)
        self._spread_out(task)
        self.start, actions, resets = envs.get_state(), [], 0
        for _ in range(np.clip(RECORDED_ACTIONS // num_envs, *RECORDED_STEPS)):
            actions.append(driver(observations))
            observations, _, terminated, truncated, _ = envs.step(actions[-1])
            resets += int((terminated | truncated).sum())
        self.actions, self.env_steps = np.stack(actions), num_envs * len(actions)
        self.resets_per_step = resets / self.env_steps
        self.mean_speed = float(envs.telemetry("speed")["speed"].mean())

    def _spread_out(self, task: str) -> None:
        """Fill the rows, in random order, from all stages of a smaller batch's drive over every track."""
        envs, random = self.envs, np.random.default_rng(0)
        shares = np.array_split(random.permutation(envs.num_envs), min(MOMENTS, envs.num_envs))
        count = max(len(shares[0]), min(envs.num_envs, len(envs.tracks)))
        settings: dict[str, Any] = {**self.settings, "max_episode_steps": None}
        pilot = DrivingVectorEnv(task, count, **settings)
        observations = pilot.reset(seed=0, options={"track": np.arange(count) % len(envs.tracks)})[0]
        driver, stride = load_policy("scripted", pilot), WARM_UP_STEPS
        for rows in shares:
            for _ in range(stride):
                observations = pilot.step(driver(observations))[0]
            stride = _steps_to_cover(pilot) // len(shares)
            envs.set_state(pilot.get_state(random.permutation(count)[: len(rows)]), rows)
        ages = random.integers(EPISODE_STEPS, size=envs.num_envs)
        envs.batch.fleet.cars.write("steps", ages)
        if issubclass(envs.batch.task.episode, RouteEpisode):
            envs.batch.engine.episodes.write("milestone_step", ages)

    def from_start(self, envs: Any, repeat: Callable[[], object], steps: int) -> Work:
        """Work that takes `steps` steps each time that the cars of `envs` are put back."""

        def run() -> int:
            repeat()
            return steps

        def make_ready() -> Callable[[], int]:
            envs.set_state(self.start)
            return run

        return make_ready

    def replay(self, envs: Any = None) -> Work:
        """Env steps, in the drive's own env or in another with its settings."""
        envs = self.envs if envs is None else envs

        def repeat() -> None:
            for actions in self.actions:
                envs.step(actions)

        return self.from_start(envs, repeat, self.env_steps)

    def physics(self) -> Work:
        """Physics steps on one thread, with no task around them."""
        fleet, steps = self.envs.batch.fleet, min(PHYSICS_STEPS, len(self.actions))

        def repeat() -> None:
            for _ in range(steps):
                fleet.run(step_cars, len(fleet.cars), 1, fleet.cars, fleet.world, 1)

        fleet.run(step_cars, 0, 1, fleet.cars, fleet.world, 0)  # loads the kernel
        return self.from_start(self.envs, repeat, fleet.count * steps * fleet.substeps)


def _to_spread_over(ground: Track | Terrain) -> float:
    """m. Cars start all round a circuit and all over a terrain, but must drive an open course."""
    return ground.length if isinstance(ground, Track) and not ground.closed else 0.0


def _steps_to_cover(pilot: DrivingVectorEnv) -> int:
    length = np.mean([_to_spread_over(track) for track in pilot.tracks])
    speed = max(pilot.telemetry("speed")["speed"].mean(), 1.0)
    return int(np.clip(length / speed * pilot.settings.control_hz, MOMENTS, MAX_PILOT_STEPS))


def measure(task: str, num_envs: int, threads: int, seconds: float, **settings: Any) -> dict[str, float]:
    """Throughput by the wall clock. `seconds` is shared between the physics and the env."""
    seconds = float(check_numbers("seconds", seconds, (), 0.0, 3600.0))
    drive = Workload(task, num_envs, threads=threads, **settings)
    works = {"physics_steps_per_s": drive.physics(), "env_steps_per_s": drive.replay()}
    return median_rates(works, seconds) | {
        "num_envs": num_envs,
        "threads": threads,
        "physics_steps_per_env_step": drive.envs.batch.fleet.substeps,
        "mean_speed": drive.mean_speed,
        "resets_per_env_step": drive.resets_per_step,
    }
