"""Any car that the settings allow is refused with a reason, or stays finite."""

import math

import gymnasium as gym
import numpy as np
import pytest

from slipangle.physics import Car, InputError, Simulation, load_car, load_track
from slipangle.physics.common.settings import Settings, mentioned_types
from support import car

PARK = load_track("stunt-park")
MOTORCYCLE, TRUCK = load_car("motorcycle"), load_car("truck")
BASES = [car(), MOTORCYCLE, TRUCK, load_car("buggy"), load_car("f1tenth")]
STILTS = MOTORCYCLE.replace({"chassis.wheelbase": 0.4, "chassis.com_height": 3.9})
"""It stands, but does not survive a fall."""
SMALLEST = 1e-40


def ranges(group=Car, prefix=""):
    """The dotted name and both ends of each setting that is one number."""
    for name, field in group.model_fields.items():
        kinds = mentioned_types(field.annotation)
        inner = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Settings)]
        ends = {
            key: getattr(each, key) for each in field.metadata for key in ("ge", "le") if hasattr(each, key)
        }
        if inner and name != "wheels":
            yield from ranges(inner[0], f"{prefix}{name}.")
        elif "le" in ends and float in kinds:
            yield prefix + name, ends.get("ge", SMALLEST), ends["le"]


def extreme_car(seed):
    """A preset with a dozen settings at an end of their range, or at any magnitude within it."""
    rng, every = np.random.RandomState(seed), list(ranges())
    drawn = BASES[seed % len(BASES)]
    for name, low, high in (every[index] for index in rng.permutation(len(every))[:12]):
        between = math.exp(rng.uniform(math.log(max(low, 1e-9 * high)), math.log(high)))
        try:
            drawn = load_car(drawn.replace({name: rng.choice([low, between, high])}))
        except InputError:
            continue
    return drawn


def thrash(source, rounds=12):
    """Throw cars about the stunt park. All along, their signals must be finite."""
    sim, rng = Simulation(source, PARK, 16), np.random.RandomState(0)
    sim.place(
        distance=np.linspace(0, PARK.length, 16),
        speed=np.linspace(-10, 40, 16),
        height=rng.uniform(-3, 3, 16).clip(0),
        roll=3 * rng.uniform(-1, 1, 16) ** 5,
    )
    for throttle, brake, steer, jump in rng.uniform(-1.5, 1.5, (rounds, 4, 16)):
        sim.step(throttle + 0.5, brake - 0.7, steer, jump=jump, steps=10)
        signals = sim.telemetry()
        assert [name for name, values in signals.items() if not np.isfinite(values).all()] == []
    return sim


@pytest.mark.parametrize("seed", range(30))
def test_a_car_of_extreme_settings_stays_finite(seed):
    assert thrash(extreme_car(seed)).telemetry()["time"] == pytest.approx(6)


@pytest.mark.parametrize(
    ("base", "changes", "message"),
    [
        (
            car(),
            {"suspension.spring": 1e-6},
            r"spring = 1e-06, so it sags by 2\.\d+e\+09 m; it must be above",
        ),
        (
            MOTORCYCLE,
            {"chassis.wheelbase": 0.1, "chassis.com_height": 4},
            "com_height = 4 must be below the limit for a motorcycle of this wheelbase, which is 1",
        ),
        (car(), {"chassis.inertia": [1e39] * 3}, "inertia = .* must each be at most 1e.34"),
        (car(), {"stunts.height": 1e-45}, "stunts.height = 1e-45 must be at least 1e-32"),
    ],
)
def test_a_car_that_cannot_be_driven_at_all_is_refused(base, changes, message):
    with pytest.raises(InputError, match=message):
        load_car(base.replace(changes))


def test_randomize_cannot_reach_such_a_car():
    with pytest.raises(InputError, match=r"randomize: with suspension\.spring = 1e-06.* sags by"):
        gym.make("slipangle/Racing-v0", track="oval", randomize={"suspension.spring": (1e-6, 3e4)})


def test_one_wheel_of_next_to_no_inertia_leaves_the_differential_sound():
    wheels = [wheel.stated() for wheel in TRUCK.wheels]
    wheels[2]["inertia"] = 1e-7
    sim = thrash(TRUCK.replace({"wheels": wheels, "direct_drive.torque_curve": [[0.1, 1e6]]}))
    assert not sim.telemetry()["blown_up"].all()


def test_a_car_that_blows_up_says_so_and_stays_put_until_it_is_placed():
    sim = thrash(STILTS)
    first = sim.telemetry()
    sim.step(throttle=1, steps=20)
    then, held = sim.telemetry(), first["blown_up"]
    assert held.any()
    assert then["blown_up"][held].all()
    assert np.hypot(then["x"] - first["x"], then["y"] - first["y"])[held].max() < 1
    sim.place()
    assert not sim.telemetry()["blown_up"].any()


def test_an_env_truncates_a_car_that_blows_up_although_it_is_held():
    env = gym.make("slipangle/Racing-v0", track="oval").unwrapped
    env.reset(seed=0)
    env.batch.fleet.cars.write("velocity", (0, 0, 2e4))
    *_, terminated, truncated, info = env.step(np.zeros(env.action_space.shape, np.float32))
    assert (terminated, truncated, info["end_reason"]) == (False, True, "diverged")


def test_the_longest_fall_is_no_blow_up():
    sim = Simulation(car({"chassis.gravity": 30, "chassis.drag_area": 0}))
    sim.place(height=1e6)
    sim.step(steps=250 * 20)
    assert sim.telemetry()["speed"] == pytest.approx(30 * 250, rel=0.01)
