"""Searches for inputs that give a car energy without its engine or its jump, and prints the best it finds.

Run it from a checkout: python benchmarks/energy.py [PRESET ...]

Each car coasts on level ground with no drag, no rolling resistance and a dead motor, so that nothing hides a
gain. Differential evolution then tunes the other inputs, as a sequence, a rhythm or a feedback law.
"""

import argparse
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import differential_evolution

from slipangle.physics import Car, Simulation, load_car
from slipangle.physics.cars.loading import PRESETS
from slipangle.physics.packing.cars import PackedCar, pack_car

Floats = NDArray[np.float64]
Signals = dict[str, NDArray[Any]]

INPUTS = ("steer", "brake", "handbrake", "roll", "shift")
RESTING = np.array([0.0, -0.5, -0.5, 0.0, 0.0])[:, None]
"""Added to the inputs, so that most laws leave the brakes off for most of the time."""
RATES = ("roll_rate", "pitch_rate", "yaw_rate")
FELT = (*RATES, "roll", "vy", "vz", "steer_angle")
SIGNALS = (*FELT, "time", "z", "speed", "wheel_compression", "wheel_speed")
SECONDS, KNOTS = 8.0, 16
SPEEDS = (-3.0, 1.0, 3.0, 8.0, 25.0)
"""m/s at the start."""


class Law(NamedTuple):
    genes: int
    """Numbers from -1 to 1 for each input."""
    inputs: Callable[[Floats, Signals], Floats]
    """From genes by [gene, input, car] to values by [input, car]."""


class Found(NamedTuple):
    """The most over all the inputs tried, as shares of the kinetic energy at the start."""

    gain: float
    """Over the start."""
    rise: float
    """From an earlier low. It leads the search to a source that losses hide. The treads spring back too."""


def _sequence(genes: Floats, state: Signals) -> Floats:
    return np.asarray(genes[int(state["time"][0] / SECONDS * KNOTS)])


def _rhythm(genes: Floats, state: Signals) -> Floats:
    """From a sine to a square wave. All inputs share one frequency, from 0.2 to 5 Hz."""
    hertz, middle, size, phase, squareness = genes
    wave = np.sin(2 * np.pi * 5 ** hertz[0] * state["time"] + np.pi * phase)
    return np.asarray(0.5 * middle + size * np.clip(wave * 4 ** (1 + squareness), -1, 1))


def _feedback(genes: Floats, state: Signals) -> Floats:
    felt = np.array([state[name] for name in FELT])[:, None]
    return np.asarray(0.5 * genes[0] + 8 * (genes[1:] ** 3 * felt).sum(axis=0))


LAWS = {
    "sequence": Law(KNOTS, _sequence),
    "rhythm": Law(5, _rhythm),
    "feedback": Law(1 + len(FELT), _feedback),
}


def unpowered(car: Car) -> Car:
    sheet = {name: group for name, group in car.stated().items() if name not in ("engine", "gearbox", "jump")}
    return load_car(sheet | {"direct_drive": {"torque_curve": [[0, 0], [100, 0]]}})


def coasting(preset: str) -> Car:
    return unpowered(load_car(preset)).replace({"chassis.drag_area": 0, "tyres.rolling_resistance": 0})


def energy(fit: PackedCar, state: Signals) -> Floats:
    """J in the motion and height of the body, the spin of the wheels, the springs and the anti-roll bars."""
    chassis, wheels, squeeze = fit.sheet.car.chassis, fit.wheels, state["wheel_compression"]
    turning = np.column_stack([state[name] for name in RATES]) ** 2 @ fit.sheet.shape.inertia
    spinning = wheels["mass"] * (state["wheel_speed"] * wheels["radius"]) ** 2
    hanging = squeeze * wheels["anti_roll"] / (wheels["spring"] + wheels["anti_roll"])
    squeeze = np.maximum(squeeze, hanging[:, wheels["twin"]])
    bars = wheels["anti_roll"] * (squeeze - squeeze[:, wheels["twin"]]) ** 2 / 2
    stored = (spinning + wheels["spring"] * squeeze**2 + bars).sum(axis=1)
    moving = chassis.mass * (chassis.gravity * state["z"] + state["speed"] ** 2 / 2)
    return np.asarray(moving + (turning + stored) / 2)


def coast(sim: Simulation, speed: float, law: Law, genes: Floats) -> Floats:
    """Each car's change of energy by [step, car], as a share of its kinetic energy at the start."""
    fit = pack_car(sim.cars[0])
    sim.place(distance=sim.tracks[0].length / 2, speed=speed)
    state = sim.telemetry(*SIGNALS)
    history = [energy(fit, state)]
    for _ in range(round(SECONDS / sim.dt)):
        sim.step(**dict(zip(INPUTS, law.inputs(genes, state) + RESTING, strict=True)))
        state = sim.telemetry(*SIGNALS)
        history.append(energy(fit, state))
    return np.asarray((np.array(history) - history[0]) / (sim.cars[0].chassis.mass * speed**2 / 2))


def search(car: Car, speed: float, law: Law, generations: int, cars: int = 128, seed: int = 0) -> Found:
    sim, size, found = Simulation(car, num_cars=cars), law.genes * len(INPUTS), np.zeros(2)

    def cost(genes: Floats) -> Floats:
        changes = coast(sim, speed, law, genes.reshape(law.genes, len(INPUTS), cars))
        scores = np.array([changes, changes - np.minimum.accumulate(changes)]).max(axis=1)
        np.maximum(found, scores.max(axis=1), out=found)
        return np.asarray(-scores.sum(axis=0))

    first = np.random.default_rng(seed).uniform(-1, 1, (cars, size))
    batched: dict[str, Any] = {"vectorized": True, "updating": "deferred", "polish": False}
    differential_evolution(
        cost, [(-1, 1)] * size, init=first, maxiter=generations, tol=0, seed=seed, **batched
    )
    return Found(*found.tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("presets", nargs="*", default=PRESETS)
    parser.add_argument("--generations", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Car | Law |", " | ".join(f"{speed:g} m/s" for speed in SPEEDS), "|")
    print("|---" * (2 + len(SPEEDS)) + "|")
    for preset in options.presets:
        for name, law in LAWS.items():
            found = (
                search(coasting(preset), speed, law, options.generations, seed=options.seed)
                for speed in SPEEDS
            )
            print(
                f"| `{preset}` | {name} |",
                " | ".join(f"{gain:.2%} ({rise:.2%})" for gain, rise in found),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()
