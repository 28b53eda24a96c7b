"""Faults that driving simulators are prone to, where no file on one subject holds the test."""

import pickle
import sys

import numpy as np
import pytest
from env_support import assert_same, follow, hold, vector, wild_actions
from tiers import every_task

from slipangle.agents import make_sb3_env
from slipangle.physics.cars.loading import PRESETS


@pytest.mark.parametrize("start", ["anywhere", "rolling"])
@pytest.mark.parametrize("car", PRESETS)
def test_no_preset_spawns_in_the_ground_or_above_it(car, start):
    envs = vector(256, car=car, start=start, num_tracks=16)
    envs.reset(seed=0)
    assert (envs.telemetry()["wheel_load"] > 0).all()
    for _ in range(3):
        assert not envs.step(hold(envs))[2].any()
        now = envs.telemetry("ground_contact", "wall_contact", "airborne")
        assert not any(values.any() for values in now.values())


def test_hopping_on_the_spot_scores_below_a_slow_honest_racer():
    def drive(driver):
        envs = vector(8, car="buggy", stall_time=1e6)
        envs.reset(seed=0)
        steps = [(envs.step(driver(envs, step))[1], envs.telemetry()["airborne"]) for step in range(200)]
        return np.sum(steps, axis=0)

    def hop(envs, step):
        return hold(envs, brake=~envs.telemetry("airborne")["airborne"]) + np.array([0, 0, 0, step % 50 < 20])

    hopping, steps_aloft = drive(hop)
    assert (steps_aloft > 20).all()
    assert hopping.max() < 0.1 * drive(lambda envs, step: follow(envs, 8))[0].min()


MOMENTS = {
    "mid-slide": (
        "drifter",
        [[1, 0, 0, 0]] * 50 + [[1, 0, 1, 0]] * 20,
        lambda now: abs(now["slip_angle"]) > 0.2,
    ),
    "mid-air": ("buggy", [[1, 0, 0.3, 1]] * 15 + [[1, 0, 0.3, 0]] * 5, lambda now: now["airborne"]),
}


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_pickled_snapshot_of_a_wild_moment_replays_in_another_row(moment):
    car, approach, is_wild = MOMENTS[moment]
    envs, other = (vector(count, car=car, track="proving-ground") for count in (1, 20))
    for each in envs, other:
        each.reset(seed=0)
    for action in approach:
        envs.step([action])
    assert is_wild(envs.telemetry()).all()
    other.set_state(pickle.loads(pickle.dumps(envs.get_state())), rows=[18])
    for actions in wild_actions(40, 20):
        assert_same([part[18:19] for part in other.step(actions)[:4]], list(envs.step(actions[18:19])[:4]))


@every_task
def test_the_sb3_env_makes_no_call_per_running_row(env_id):
    def calls(num_envs):
        env, events = make_sb3_env(env_id, num_envs, seed=0, num_tracks=4), []
        actions = np.zeros((num_envs, *env.action_space.shape), np.float32)
        env.reset()
        env.step(actions)
        sys.setprofile(lambda frame, event, argument: events.append(event))
        try:
            dones = env.step(actions)[2]
        finally:
            sys.setprofile(None)
        assert not dones.any()
        return len(events)

    assert calls(1024) < calls(16) + 50
