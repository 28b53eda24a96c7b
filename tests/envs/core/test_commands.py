"""The action channels `speed` and `steer_angle`."""

import pickle

import numpy as np
import pytest
from env_support import ring, single, straight, vector

from slipangle.agents import load_policy
from slipangle.envs import Recorder, load_recording
from slipangle.physics import InputError

RACING, BOTH = "slipangle/Racing-v1", ("speed", "steer_angle")
MODEL = {"car": "f1tenth", "actions": BOTH, "track": straight(), "start": "line"}
LOCK = np.radians(24)


def held(envs, action, steps):
    envs.reset(seed=0)
    for _ in range(steps):
        envs.step(np.broadcast_to(action, envs.action_space.shape))
    return envs.unwrapped.telemetry()


def test_the_ranges_are_the_cars_unless_they_are_given():
    usual = single(RACING, **MODEL).unwrapped.action_ranges
    assert usual == {"speed": pytest.approx((0, 12)), "steer_angle": pytest.approx((-LOCK, LOCK))}
    given = single(RACING, **MODEL, action_ranges={"speed": 6, "steer_angle": 0.3}).unwrapped
    assert given.action_ranges == {"speed": (0, 6), "steer_angle": (-0.3, 0.3)}
    mixed = single(RACING, **MODEL | {"actions": ("steer", "speed")}, action_ranges={"speed": (-1, 5)})
    assert [*mixed.unwrapped.action_ranges.items()] == [("steer", (-1, 1)), ("speed", (-1, 5))]


def test_an_action_means_the_same_to_every_variant():
    randomize = {
        "steering.max_angle": ([[0, 15]], [[0, 35]]),
        "chassis.mass": (3, 5),
        "speed_control.lag": (0, 0.2),
    }
    envs = vector(8, RACING, **MODEL, action_ranges={"speed": (-2, 6)}, randomize=randomize, num_variants=8)
    now = held(envs, [0.25, 0.02], 20)
    assert now["speed"] == pytest.approx(3, rel=0.005)
    assert now["steer_angle"] == pytest.approx(0.02 * LOCK)
    lags = held(envs, [-0.4, 0], 1)
    assert (np.diff(lags["speed"][np.argsort(lags["speed_control.lag"])]) < 0.01).all()
    assert np.ptp(lags["speed"]) > 0.1


def test_each_channel_mixes_with_the_other_kind():
    now = held(vector(1, RACING, **MODEL | {"actions": ("pedal", "steer_angle")}), [0.5, 0.01], 10)
    assert (now["throttle"], now["steer_angle"]) == pytest.approx((0.5, 0.01 * LOCK))
    now = held(vector(1, RACING, **MODEL | {"actions": ("steer", "speed")}), [0.01, -1 / 3], 15)
    assert (now["speed"], now["steer_angle"]) == pytest.approx((4, 0.01 * np.radians(17)), rel=0.005)


@pytest.mark.parametrize("car", ["f1tenth", "roadster"])
def test_a_random_policy_moves_off_forwards(car):
    envs = vector(16, RACING, **MODEL | {"car": car})
    envs.reset(seed=0)
    for action in np.random.default_rng(0).normal(0, 0.5, (15, 16, 2)):
        envs.step(action)
    assert envs.unwrapped.telemetry()["vx"].min() > 1


def test_rollouts_snapshots_and_pickles_replay_the_steps():
    envs = vector(3, RACING, **MODEL, action_delay=(0, 2), sensors=("motion", "last_action")).unwrapped
    actions = np.random.default_rng(0).uniform(-0.3, 0.3, (10, 3, 2)).astype(np.float32)
    envs.reset(seed=0)
    start, copy = envs.get_state(), pickle.loads(pickle.dumps(envs))
    seen = [envs.step(action)[0] for action in actions]
    assert (seen[-1][:, -2:] == actions[-1]).all()
    assert ([copy.step(action)[0] for action in actions][-1] == seen[-1]).all()
    envs.set_state(start)
    kept = envs.rollout(actions, steps=[10, 4, 10], keep=["observation"])
    assert (kept.trajectory["observation"][-1, 0] == seen[-2][0]).all()
    assert (envs.step(actions[4])[0][1] == seen[4][1]).all()


def test_a_recording_holds_the_actions_and_the_pedals_that_they_led_to(tmp_path):
    envs = vector(1, RACING, **MODEL)
    with Recorder(envs, tmp_path / "drive.parquet"):
        held(envs, [1, 0], 3)
    last = load_recording(tmp_path / "drive.parquet").table.iloc[-1]
    assert last[["action_speed", "action_steer_angle", "throttle", "brake"]].tolist() == [1, 0, 1, 0]


def test_discrete_rows_span_five_speeds_and_five_angles():
    rows = single(RACING, **MODEL, discrete=True).unwrapped.action_rows
    assert [len({*column}) for column in rows.T] == [5, 5]


@pytest.mark.parametrize("driver", ["scripted", "expert"])
def test_the_scripted_drivers_are_as_quick_as_with_pedals(driver):
    def progress(actions):
        envs = vector(1, RACING, track=ring(), actions=actions, start="line")
        seen, policy = envs.reset(seed=0)[0], load_policy(driver, envs)
        for _ in range(150):
            seen = envs.step(policy(seen))[0]
        return envs.unwrapped.telemetry()["progress"][0]

    assert progress(BOTH) == pytest.approx(progress(("pedal", "steer")), rel=0.05)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"actions": ("speed", "brake")}, "either speed, or throttle and brake"),
        ({"actions": ("pedal", "speed")}, "either speed, or pedal"),
        ({"actions": ("steer", "steer_angle")}, "either steer_angle, or steer"),
        ({"action_ranges": {"speed": 6}}, "must list 'speed'"),
        ({"actions": BOTH, "action_ranges": 6}, "must be a dict"),
        ({"actions": BOTH, "action_ranges": {"sped": 6}}, "did you mean 'speed'"),
        ({"actions": BOTH, "action_ranges": {"speed": (6, 2)}}, r"must be \(low, high\) in m/s"),
        ({"actions": BOTH, "action_ranges": {"steer_angle": 24}}, "in rad = 24 must be"),
    ],
)
def test_wrong_channels_and_ranges_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        single(RACING, **settings)
