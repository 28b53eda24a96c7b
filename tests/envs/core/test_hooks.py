"""Rewards and end conditions that the user writes in NumPy."""

import numpy as np
import pytest
from env_support import (
    MODES,
    PERIOD,
    RACING,
    SHORT,
    WHEELBASE,
    assert_same,
    corrupt,
    hold,
    single,
    straight,
    vector,
    wild_actions,
)
from tiers import every_task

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


@every_task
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


def speed_and_throttle(signals):
    return np.column_stack([signals["speed"], signals["observation"][:, -4], signals["action"][:, 0]])


@pytest.mark.parametrize("mode", MODES[:2])
def test_observation_fn_replaces_every_observation_and_terminal_ones_too(mode):
    envs, twin = (
        vector(20, autoreset_mode=mode, observation_fn=fn, **SHORT) for fn in (speed_and_throttle, None)
    )
    assert envs.single_observation_space.shape == (3,)
    twin.reset(seed=0)
    assert envs.reset(seed=0)[0][:, 0] == pytest.approx(twin.telemetry()["speed"])
    finals = 0
    for actions in wild_actions(60, 20):
        (seen, rewards, *_, info), (plain, plain_rewards, *_) = envs.step(actions), twin.step(actions)
        assert_same(rewards, plain_rewards)
        assert seen == pytest.approx(np.column_stack([twin.telemetry()["speed"], plain[:, -4], plain[:, -4]]))
        for row in np.flatnonzero(info.get("_final_obs", ())):
            speed, finals = twin.telemetry(final=True)["speed"][row], finals + 1
            assert info["final_obs"][row] == pytest.approx([speed, actions[row, 0], actions[row, 0]])
    assert (finals > 5) == (mode == "SameStep")


def test_observation_fn_may_give_a_dict_of_any_dtype_and_never_gives_nan():
    def observe(signals):
        return {"loads": signals["wheel_load"] * signals["speed"][:, None], "gear": signals["gear"]}

    env = make_sb3_env(RACING, 2, num_tracks=1, observation_fn=observe)
    env.reset()
    corrupt(env)
    last = env.step(np.zeros((2, 4)))[3][0]["terminal_observation"]
    assert last in env.observation_space
    assert (last["gear"].dtype, last["loads"].tolist()) == (np.int32, [0, 0, 0, 0])


@pytest.mark.parametrize("result", [1.0, [[1.0], [2.0]], np.zeros((3, 2)), np.array(["a", "b"]), {}])
def test_an_unusable_observation_is_refused_when_the_env_is_made(result):
    with pytest.raises(InputError, match=r"observation_fn gave .* a row for each of the 2 envs"):
        vector(2, observation_fn=lambda signals: result)


def test_an_observation_that_changes_its_shape_is_refused():
    env = single(observation_fn=lambda signals: np.zeros((1, 2 + signals["episode_steps"][0])))
    env.reset()
    with pytest.raises(InputError, match=r"shape \(1, 3\), and at first float32 of shape \(1, 2\)"):
        env.step([0, 0, 0, 0])


def test_a_parking_task_reverses_without_the_built_in_ends_and_succeeds():
    envs = vector(
        2,
        track=straight(),
        autoreset_mode="SameStep",
        stall_time=1,
        disabled_ends=["wrong_way", "stall"],
        success_fn=lambda signals: signals["progress"] < -20 * WHEELBASE,
        end_fn=lambda signals: signals["is_success"],
        reward_fn=lambda signals: signals["is_success"],
    )
    envs.reset(options={"distance": 200})
    steps = (envs.step(hold(envs, throttle=[-1, 0])) for _ in range(1000))
    _, rewards, terminated, _, info = next(step for step in steps if step[2].any())
    assert (rewards.tolist(), terminated.tolist()) == ([1, 0], [True, False])
    assert (info["final_info"]["end_reason"][0], info["final_info"]["is_success"][0]) == ("custom", True)
    assert info["episode_steps"][1] * PERIOD > 1
    assert not info["is_success"].any()


@pytest.mark.parametrize("reason", ["diverged", "time_limit", "spin"])
def test_only_an_end_that_the_task_has_can_be_switched_off(reason):
    with pytest.raises(InputError, match="allowed: rollover, crash, off_track, wrong_way, stall, finish"):
        single(disabled_ends=reason)
