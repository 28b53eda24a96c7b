"""What trailers and props cost, as a share of a lone car's steps in one run: python benchmarks/bodies.py"""

import time

import gymnasium as gym
import numpy as np

from slipangle.physics import Prop, Simulation, Track, load_track, proving_ground

CARS, STEPS, ROUNDS = 1024, 20, 15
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


def env_share(track: Track, laden: Track) -> float:
    best, envs = (
        np.full(2, np.inf),
        [gym.make_vec("slipangle/Racing-v1", CARS, track=each) for each in (track, laden)],
    )
    for _ in range(ROUNDS):
        for index, env in enumerate(envs):
            env.reset(seed=0)
            actions, start = np.zeros(env.action_space.shape or (), np.float32), time.process_time()
            for _ in range(STEPS // 4):
                env.step(actions)
            best[index] = min(best[index], time.process_time() - start)
    return float(best[0] / best[1])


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
    flat, circuit = proving_ground(), load_track("club-circuit")
    pair = (Simulation(track=each, num_cars=CARS) for each in (flat, coned(flat, 400, 1.5)))
    print(f"between 200 cones, on a road of 3 m: {share(*pair):.2f}")
    laden = coned(circuit, circuit.length, 5.5)
    print(f"env steps on a circuit with 200 cones: {env_share(circuit, laden):.2f}")
    for name, knocked in (
        ("one cone", flat.with_props(CONE.replace({"distance": 5}))),
        ("a row", coned(flat, 400, 0.5)),
    ):
        print(f"a block of 16 cars, while the first knocks over {name}: {knocking_share(flat, knocked):.3f}")
