"""What trailers and props leave of a lone car's steps, in one run: python benchmarks/bodies.py [CONE MAP]"""

import itertools
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from slipangle.agents import load_policy
from slipangle.physics import Prop, Simulation, Track, load_track, proving_ground

CARS, STEPS, ROUNDS = 1024, 20, 15
WARM_UP, ENV_STEPS = 40, 100
DRIVERS, MODES = ("scripted", "random"), ("NextStep", "SameStep")
CONE = Prop(distance=0, shape="cone", radius=0.114, length=0.325, mass=0.5)


def share(alone: Simulation, laden: Simulation) -> float:
    """Of the best rounds, taken in turn."""
    best = np.full(2, np.inf)
    for _ in range(ROUNDS):
        for index, sim in enumerate((alone, laden)):
            sim.place(speed=12, distance=np.linspace(0, 300, CARS))
            start = time.process_time()
            sim.step(throttle=0.2, steps=STEPS)
            best[index] = min(best[index], time.process_time() - start)
    return float(best[0] / best[1])


def coned(track: Track, length: float, half_width: float) -> Track:
    """With 200 cones, in two rows."""
    places = ((each, side) for each in np.linspace(0, length, 100) for side in (half_width, -half_width))
    return track.with_props(*(CONE.replace({"distance": each, "offset": side}) for each, side in places))


def cone_map(half_width: float = 1.75) -> Track:
    """As large as one of Formula Student, with 200 cones."""
    track = load_track(load_track("club-circuit").points() * [1, 1, 0], scale=0.3, width=2 * half_width)
    marks = np.linspace(0, len(track.x) - 1, 100, endpoint=False).astype(int)
    sides = (track.points(side * half_width)[marks] + [0, 0, side < 0] for side in (1, -1))
    return replace(track, cones=np.vstack([*sides]))


def env_share(track: Track, driver: str, **settings: Any) -> tuple[float, float]:
    """Of the steps with neither loose cones nor obstacles, and the props hit in 100 steps of a car."""
    bare = settings | {"loose_cones": False, "obstacles": None}
    envs: list[Any] = [
        gym.make_vec("slipangle/Racing-v1", CARS, track=track, **each).unwrapped for each in (bare, settings)
    ]
    policies = [load_policy("scripted", env) if driver == "scripted" else random_driver() for env in envs]
    seen, seconds, hits = [env.reset(seed=0)[0] for env in envs], np.zeros(2), 0.0
    for step in range(WARM_UP + ENV_STEPS):
        for index, (env, policy) in enumerate(zip(envs, policies, strict=True)):
            actions, start = policy(seen[index]), time.process_time()
            seen[index] = env.step(actions)[0]
            seconds[index] += (time.process_time() - start) * (step >= WARM_UP)
        hits += envs[1].telemetry("props_hit", final=True)["props_hit"].mean() * (step >= WARM_UP)
    return float(seconds[0] / seconds[1]), 100 * hits / ENV_STEPS


def random_driver() -> Callable[[Any], Any]:
    random = np.random.default_rng(0)
    return lambda _: random.uniform(-1, 1, (CARS, 4)).astype(np.float32)


def knocking_share(track: Track, laden: Track) -> float:
    best, sims = np.full(2, np.inf), [Simulation(track=each, num_cars=16) for each in (track, laden)]
    for _ in range(3):
        for index, sim in enumerate(sims):
            sim.place(speed=12, offset=10.0 * np.arange(16))
            start = time.process_time()
            sim.step(throttle=0.2, steps=2 * STEPS)
            best[index] = min(best[index], time.process_time() - start)
    return float(best[0] / best[1])


if __name__ == "__main__":
    for car, trailer in ("hatchback", "caravan"), ("tractor", "semi"):
        pair = (Simulation(car, num_cars=CARS, trailer=each) for each in (None, trailer))
        print(f"{car} with {trailer}: {share(*pair):.2f}")
    flat = proving_ground()
    pair = (Simulation(track=each, num_cars=CARS) for each in (flat, coned(flat, 400, 1.5)))
    print(f"between 200 cones, on a road of 3 m: {share(*pair):.2f}")
    for name, knocked in (
        ("one cone", flat.with_props(CONE.replace({"distance": 5}))),
        ("a row", coned(flat, 400, 0.5)),
    ):
        print(f"a block of 16 cars, while the first knocks over {name}: {knocking_share(flat, knocked):.3f}")
    cases: dict[str, tuple[Track, dict[str, Any]]] = {
        "a cone map": (load_track(sys.argv[1]) if sys.argv[1:] else cone_map(), {}),
        "8 fixed obstacles": (load_track("club-circuit"), {"obstacles": 8}),
    }
    for (name, (track, given)), driver, mode in itertools.product(cases.items(), DRIVERS, MODES):
        part, hits = env_share(track, driver, autoreset_mode=mode, **given)
        print(
            f"env steps with {name}, {driver} driver, {mode}: {part:.2f}, with {hits:.1f} hits in 100 steps"
        )
