import gymnasium as gym
import numpy as np
import pytest
from point_mass import point_mass_lap
from tiers import quick_on

import slipangle  # noqa: F401
from slipangle.agents.drivers.scripted import ScriptedDriver
from slipangle.physics import InputError, make_track
from slipangle.physics.cars.loading import PRESETS
from support import ROADSTER, G, car

APART = ("motorcycle", "f1tenth", "truck", "tractor", "crawler")
"""Presets whose wheels or substeps keep them out of the others' batch."""
BATCHES = [[name for name in PRESETS if name not in APART], *([name] for name in APART)]


def lap_times(tracks, rows=None, **settings):
    """One lap on each track of the pool, NaN for a failure; and the env with where each lap began.

    `rows` has the track and seed of each row.
    """
    rows = np.arange(tracks) if rows is None else rows
    count = len(rows)
    envs = gym.make_vec("slipangle/Racing-v0", count, num_tracks=tracks, max_episode_steps=-1, **settings)
    observations, _ = envs.reset(seed=rows.tolist(), options={"track": rows % len(envs.tracks)})
    driver, starts = ScriptedDriver(envs), envs.telemetry()["distance"]
    laps, done = np.full(count, np.nan), np.zeros(count, bool)
    while not done.all():
        observations, _, terminated, _, info = envs.step(driver(observations))
        laps = np.where(info["is_success"] & ~done, info["lap_time"], laps)
        done |= terminated | info["is_success"]
    return laps, envs.tracks, starts


def ring(radius, **settings):
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    return make_track(radius * np.column_stack([np.cos(angles), np.sin(angles)]), **settings)


def lapped(cars):
    """Whether each car laps each of 8 circuits. One batch takes hardly longer than a single car."""
    rows = np.arange(8 * len(cars)) // len(cars)
    return np.isfinite(lap_times(8, rows, car=cars)[0]).reshape(8, len(cars)).T


@pytest.mark.release
def test_it_laps_unseen_circuits_within_10_percent_of_a_point_mass():
    laps, tracks, starts = lap_times(128, track_split="test")
    ideal = [point_mass_lap(track, ROADSTER, start) for track, start in zip(tracks, starts, strict=True)]
    assert np.isfinite(laps).mean() >= 0.99
    assert 1 < np.nanmin(laps / ideal) < np.nanmean(laps / ideal) < 1.1


def test_the_point_mass_laps_a_ring_at_the_limit_of_its_grip():
    speed = np.sqrt(1.02 * G * 30)
    assert 0 < point_mass_lap(ring(30), ROADSTER) - 2 * np.pi * 30 / speed < speed / G


def test_it_plans_for_the_abilities_of_the_car():
    changes = [
        {"tyres.sideways.peak_grip": 0.6, "tyres.lengthwise.peak_grip": 0.65},
        {"differential.drive": "front", "chassis.front_weight": 0.62},
        {"brakes.torque": 1500, "chassis.mass": 1500},
        {"chassis.com_height": 0.85},
    ]
    assert lapped([car(each) for each in changes]).tolist() == [[True] * 8] * 4


def test_it_catches_the_tail_of_a_nervous_kart():
    kart = {
        "chassis": {
            "mass": 160,
            "wheelbase": 1.05,
            "track_width": 1.15,
            "front_weight": 0.43,
            "com_height": 0.26,
        },
        "tyres": {"radius": 0.14},
        "engine": {"torque_curve": [[4000, 8], [9000, 21], [14000, 9]], "max_rpm": 14000},
        "gearbox": {"ratios": [6.2]},
    }
    assert np.isfinite(lap_times(8, car=kart)[0]).all()


def test_it_slows_for_a_slippery_surface():
    (dry, icy), *_ = lap_times(2, track=[ring(60), ring(60, surface="ice")])
    assert icy / dry == pytest.approx(np.sqrt(10), rel=0.2)


def test_it_drives_a_wrapped_single_env_on_one_pedal():
    env = gym.make("slipangle/Racing-v0", track=ring(40), actions=("steer", "pedal"))
    (observation, info), driver = env.reset(seed=0), ScriptedDriver(env)
    for _ in range(400):
        action = driver(observation)
        assert action in env.action_space
        observation, *_, info = env.step(action)
    assert info["is_success"]


def test_it_refuses_an_env_that_it_cannot_drive():
    with pytest.raises(InputError, match="must include steer, and pedal or both"):
        ScriptedDriver(gym.make("slipangle/Racing-v0", track="oval", actions=("steer", "throttle")))
    with pytest.raises(InputError, match=r"must come from gym\.make"):
        ScriptedDriver(gym.make("CartPole-v1"))


@pytest.mark.parametrize("presets", quick_on(BATCHES[:1], BATCHES), ids=" ".join)
def test_it_laps_with_every_preset(presets):
    assert lapped(presets).tolist() == [[True] * 8] * len(presets)


@pytest.mark.release
def test_it_works_a_manual_gearbox_as_quickly_as_the_automatic():
    manual = lap_times(2, car=car({"gearbox.automatic": False}), actions=("pedal", "steer", "shift"))[0]
    assert manual == pytest.approx(lap_times(2)[0], rel=0.015)
