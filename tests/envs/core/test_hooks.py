"""Rewards and end conditions that the user writes in NumPy."""

import numpy as np
import pytest
from env_support import (
    ENV_IDS,
    MODES,
    RACING,
    SHORT,
    assert_same,
    corrupt,
    hold,
    single,
    straight,
    vector,
    wild_actions,
)

from slipangle.agents import TrainConfig, make_sb3_env
from slipangle.physics import InputError

SPRINT = {
    "track": straight(),
    "end_fn": lambda signals: signals["speed"] > 5,
    "reward_fn": lambda signals: signals["step_progress"] + 100 * signals["terminated"],
}
FULL_THROTTLE = np.array([[1.0, 0, 0, 0]])


def sprint(interface):
    """The rewards of the first episode, and its last observation and info."""
    make = {"single": single, "sb3": lambda **given: make_sb3_env(RACING, 1, **given)}
    env = make[interface](**SPRINT) if interface in make else vector(1, autoreset_mode=interface, **SPRINT)
    env.reset()
    rewards = []
    while True:
        observation, reward, ended, *_, info = env.step(
            FULL_THROTTLE[0] if interface == "single" else FULL_THROTTLE
        )
        rewards.append(np.ravel(reward)[0])
        if np.any(ended):
            info = info[0] if interface == "sb3" else info
            last = info.get("terminal_observation", info.get("final_obs", [observation])[0])
            info = {key: np.ravel(value)[0] for key, value in info.get("final_info", info).items()}
            return rewards, np.ravel(last), info


@pytest.mark.parametrize("interface", [*MODES, "sb3"])
def test_a_sprint_is_scored_alike_through_every_interface(interface):
    rewards, observation, info = sprint(interface)
    assert info["end_reason"] == "custom"
    assert rewards[-1] > 100 > max(rewards[:-1])
    assert sum(rewards) == pytest.approx(info["progress"] + 100) == info["episode_return"]
    alone = sprint("single")
    assert rewards == alone[0]
    assert_same(observation, alone[1])


@pytest.mark.parametrize("env_id", ENV_IDS)
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_functions_that_change_nothing_change_nothing(env_id, mode):
    hooks = {"reward_fn": lambda signals: signals["reward"], "end_fn": lambda signals: False}
    envs, twin = (vector(20, env_id, autoreset_mode=mode, **SHORT | more) for more in (hooks, {}))
    assert_same(envs.reset(seed=0), twin.reset(seed=0))
    envs.set_difficulty(1.0)
    assert envs.settings.reward_fn is hooks["reward_fn"]
    for actions in wild_actions(60, 20):
        assert_same(envs.step(actions), twin.step(actions))


def test_a_step_that_only_resets_is_neither_paid_nor_ended():
    envs = vector(1, reward_fn=lambda signals: 1, end_fn=lambda signals: True)
    envs.reset(seed=0)
    steps = [envs.step(hold(envs))[1:3] for _ in range(4)]
    assert [(reward[0], ended[0]) for reward, ended in steps] == [(1, True), (0, False)] * 2


def test_the_action_comes_clipped_and_a_diverged_car_is_not_paid():
    envs = vector(2, reward_fn=lambda signals: signals["action"][:, 0] + 0 * signals["speed"])
    envs.reset(seed=0)
    corrupt(envs)
    assert envs.step(hold(envs, throttle=3).astype(np.float32))[1].tolist() == [0, 1]


def test_final_telemetry_is_that_of_a_twin_that_does_not_reset():
    envs, twin = (vector(20, autoreset_mode=mode, **SHORT) for mode in ("SameStep", "Disabled"))
    envs.reset(seed=0), twin.reset(seed=0)
    ends = 0
    for actions in wild_actions(60, 20):
        envs.step(actions)
        ended = np.logical_or(*twin.step(actions)[2:4])
        assert_same(envs.telemetry(final=True), twin.telemetry())
        if ended.any():
            ends += twin.reset(options={"reset_mask": ended}) is not None
    assert ends > 3


@pytest.mark.parametrize(
    ("hook", "message"),
    [
        ({"reward_fn": lambda signals: signals["wheel_load"]}, r"reward_fn gave float64 of shape \(2, 4\)"),
        ({"reward_fn": lambda signals: None}, "reward_fn gave None; it must give a number for each env"),
        ({"reward_fn": lambda signals: [0, np.nan]}, "reward_fn gave nan for row 1"),
        ({"reward_fn": lambda signals: signals["sped"]}, "did you mean 'speed'"),
        ({"end_fn": lambda signals: signals["speed"]}, "it must give true or false"),
    ],
)
def test_a_wrong_result_is_named_and_the_step_is_still_whole(hook, message):
    envs, twin = vector(2, **hook), vector(2)
    envs.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(InputError, match=message):
        envs.step(hold(envs, throttle=1))
    twin.step(hold(twin, throttle=1))
    assert_same(envs.get_state().fields, twin.get_state().fields)


def test_what_cannot_be_called_or_stored_is_refused():
    with pytest.raises(InputError, match="reward_fn = 3 must be callable"):
        single(reward_fn=3)
    with pytest.raises(InputError, match=r"env\.end_fn is code, which a run cannot store"):
        TrainConfig(env={"end_fn": SPRINT["end_fn"]})


def test_a_reward_can_tell_the_finish_from_a_failure():
    def outcome(now):
        return now["terminated"] * np.where(now["is_success"], 1, -1) + now.get("no such signal", 0)

    envs = vector(2, track=straight(30), reward_fn=outcome)
    envs.reset(seed=0, options={"speed": [20, 0]})
    rewards = np.array([envs.step(hold(envs))[1] for _ in range(110)])
    assert [column[column != 0][0] for column in rewards.T] == [1, -1]
