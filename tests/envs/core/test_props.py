"""Envs among props: restarts and rollouts, loose cones, scattered obstacles, and what a hit costs."""

import numpy as np
from env_support import hold, straight, vector
from prop_support import CRATE, asleep

CRATES = straight(100).with_props(*(asleep(CRATE, distance=10 + 2 * at, mass=2) for at in range(40)))


def bits(envs, rows=None):
    return {name: values.tobytes() for name, values in envs.get_state(rows).fields.items()}


def among_crates(count, **settings):
    envs = vector(count, track=CRATES, crash_speed=100, **settings)
    envs.reset(seed=[0] * count, options={"speed": 10})
    return envs


def test_a_restart_in_the_same_step_keeps_the_last_state_of_the_props():
    envs, twin = (
        among_crates(17, autoreset_mode=mode, max_episode_steps=20) for mode in ("SameStep", "NextStep")
    )
    for _ in range(20):
        envs.step(hold(envs))
        twin.step(hold(twin))
    last, names = twin.telemetry(), ("props_struck", "props_awake", "x")
    assert last["props_struck"].min() > 0
    assert not envs.telemetry()["props_struck"].any()
    for name, values in envs.batch.telemetry(*names, final=True).items():
        assert (values == last[name]).all()


def test_a_car_that_stops_early_in_a_rollout_gets_its_props_back():
    envs, twin = among_crates(2), among_crates(1)
    envs.rollout(np.zeros((30, 2, 4), np.float32), steps=[18, 30])
    twin.rollout(np.zeros((18, 1, 4), np.float32))
    assert twin.telemetry()["props_awake"] > 0
    assert bits(envs, [0]) == bits(twin)
