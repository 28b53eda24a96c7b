import gymnasium as gym
import numpy as np
import pytest

import slipangle  # noqa: F401

CHANNELS = ("throttle", "steer", "jump", "roll")


def buggy():
    env = gym.make("slipangle/Racing-v0", car="buggy", track="proving-ground", actions=CHANNELS)
    env.reset(seed=0)
    return env


def hold(env, steps, **channels):
    """Returns the summed reward and the last signals."""
    action = np.array([channels.get(name, 0) for name in CHANNELS], np.float32)
    reward = sum(env.step(action)[1] for _ in range(steps))
    return reward, {name: values[0] for name, values in env.unwrapped.telemetry().items()}


def test_progress_in_flight_is_the_distance_over_the_ground():
    _, before = hold(env := buggy(), 60, throttle=0.6, jump=1)
    reward, after = hold(env, 20, jump=-1)
    assert after["airborne"]
    assert after["x"] - before["x"] > 5
    assert reward == pytest.approx(0.03 * (after["x"] - before["x"]), rel=1e-4)


@pytest.mark.parametrize(
    ("channels", "signal", "sign"),
    [
        ({"roll": 1}, "roll_rate", 1),
        ({"steer": 1}, "yaw_rate", 1),
        ({"steer": 1, "jump": 1}, "roll_rate", -1),
        ({"throttle": 1}, "pitch_rate", -1),
    ],
)
def test_actions_turn_a_jumping_car_the_documented_way(channels, signal, sign):
    hold(env := buggy(), 20, jump=1)
    hold(env, 3)
    assert sign * hold(env, 8, **channels)[1][signal] > 1
