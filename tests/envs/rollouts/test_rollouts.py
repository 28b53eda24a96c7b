"""A rollout gives exactly what the same steps give one at a time."""

import itertools
import tracemalloc

import numpy as np
import pytest
from env_support import RACING, ROAD_IDS, SHORT, assert_same, in_a_row, single, vector, wild_actions
from gymnasium.error import ResetNeeded
from tiers import every_task

from slipangle.agents import evaluate, load_policy
from slipangle.envs import Recorder
from slipangle.envs.policies.trained import NetworkPolicy, PolicyHeader
from slipangle.physics import InputError
from support import seconds_to_hear_ctrl_c

DISTURBED = {
    "randomize": {"surface.grip": (0.7, 1)},
    "num_variants": 8,
    "action_delay": (0, 2),
    "observation_noise": 0.1,
}
SIGNALS = ("x", "slip_angle", "wheel_load", "on_track", "gear", "progress", "surface.grip")
OUTCOME = ("observation", "action", "reward", "terminated", "truncated")


def random_policy(envs, activation="relu", output="clip", widths=(9, 6)):
    sizes, random = [len(envs.observation_names), *widths, 4], np.random.default_rng(0)
    layers = [
        (random.normal(0, 0.5 / np.sqrt(m), (m, n)).astype(np.float32), np.zeros(n, np.float32))
        for m, n in itertools.pairwise(sizes)
    ]
    layers[-1][1][:2] = 1, -1
    names = {"observation_names": envs.observation_names, "action_names": envs.action_names}
    header = PolicyHeader(
        task="racing",
        env_id=RACING,
        env={},
        control_hz=envs.settings.control_hz,
        activation=activation,
        output=output,
        **names,
    )
    return NetworkPolicy(header, tuple(layers))


def twins(count=20, env_id=RACING, **settings):
    pair = [vector(count, env_id, **SHORT | in_a_row(env_id) | settings) for _ in range(2)]
    pair[1].reset(seed=0)
    return *pair, pair[0].reset(seed=0)[0]


@pytest.mark.parametrize("widths", [(), (1,), (9, 6, 70)])
@pytest.mark.parametrize(("activation", "output"), [("relu", "clip"), ("tanh", "tanh")])
def test_the_network_computes_what_numpy_does(activation, output, widths):
    policy = random_policy(vector(1), activation, output, widths)
    values = observations = (
        np.random.default_rng(1).normal(0, 1, (37, 63)) * np.geomspace(0.01, 30, 37)[:, None]
    )
    functions = {"relu": lambda x: np.maximum(x, 0), "tanh": np.tanh, "clip": lambda x: np.clip(x, -1, 1)}
    for (weights, biases), name in zip(policy.layers, [activation] * len(widths) + [output], strict=True):
        values = functions[name](values @ weights + biases)
    assert policy(observations) == pytest.approx(values, abs=1e-5)
    assert_same(policy(observations[20]), policy(observations)[20])


@every_task
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("by_policy", [False, True])
def test_with_autoreset_a_rollout_is_its_steps(env_id, mode, by_policy):
    envs, twin, observations = twins(20, env_id, autoreset_mode=mode, max_episode_steps=25, **DISTURBED)
    policy, given = random_policy(envs), wild_actions(60, 20)
    signals = [name for name in SIGNALS if name != "progress" or env_id in ROAD_IDS]
    result = envs.rollout(policy if by_policy else given, 60, autoreset=True, keep=[*signals, *OUTCOME])
    for step in range(60):
        kept = {name: values[step] for name, values in result.trajectory.items()}
        assert_same(kept["observation"], observations)
        actions = policy(observations) if by_policy else given[step]
        observations, *outcome, _ = twin.step(actions)
        assert_same([kept[name] for name in OUTCOME[2:]], outcome)
        assert_same({name: kept[name] for name in signals}, twin.telemetry(*signals, final=True))
        driven = twin.telemetry(final=True)["episode_steps"] > 0
        assert_same(kept["action"][driven], actions[driven])
    assert_same(result.observations, observations)
    assert_same(envs.get_state().fields, twin.get_state().fields)
    assert result.returns == pytest.approx(result.trajectory["reward"].sum(axis=0), abs=1e-4)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_each_row_stops_at_its_end_or_its_limit_as_it_would_alone(mode):
    envs, _, _ = twins(autoreset_mode=mode, **DISTURBED)
    actions, limits = wild_actions(90, 20), np.resize([90, 90, 7, 0], 20)
    result = envs.rollout(actions, limits, keep=["speed"])
    assert 2 < np.count_nonzero(result.info["end_reason"]) < 15
    for row in range(20):
        alone = vector(1, autoreset_mode=mode, **SHORT | DISTURBED)
        observations, total, steps = alone.reset(seed=row)[0], 0.0, 0
        while steps < limits[row]:
            observations, reward, terminated, truncated, _ = alone.step(actions[steps, row : row + 1])
            total, steps = total + reward[0], steps + 1
            if terminated or truncated:
                break
        assert (result.steps[row], result.returns[row]) == (steps, pytest.approx(total, abs=1e-4))
        assert_same(result.observations[row], observations[0])
        assert_same(envs.get_state([row]).fields, alone.get_state().fields)
        assert not result.trajectory["speed"][steps:, row].any()


def test_threads_change_nothing():
    results = [twins(100, threads=threads)[0].rollout(wild_actions(40, 100)) for threads in (1, 3)]
    assert_same(*(vars(result) for result in results))


def test_a_single_env_takes_one_action_per_step():
    env, twin = single().unwrapped, single()
    env.reset(seed=0), twin.reset(seed=0)
    actions = wild_actions(10, 1)[:, 0]
    assert env.rollout(actions).returns == pytest.approx([sum(twin.step(each)[1] for each in actions)])


def test_an_evaluation_is_the_same_in_the_kernel_as_step_by_step():
    policy = random_policy(vector(1))
    assert evaluate("racing", policy, 4) == evaluate("racing", lambda seen: policy(seen), 4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda envs: envs.rollout(np.zeros((5, 3, 4))), r"expected \(5, 2, 4\)"),
        (lambda envs: envs.rollout(np.full((5, 2, 4), np.nan)), "throttle of row 0 = nan"),
        (lambda envs: envs.rollout(np.zeros((5, 2, 4)), 6), "steps = 6 must be a finite number from 0 to 5"),
        (lambda envs: envs.rollout(np.zeros((5, 2, 4)), keep=["rewards"]), "did you mean 'reward'"),
        (lambda envs: envs.rollout(np.zeros((5, 2, 4)), autoreset=True), "needs a vector env whose"),
        (lambda envs: envs.rollout(load_policy("scripted", envs), 5), "the scripted driver and other"),
        (lambda envs: envs.rollout(random_policy(envs)), "steps must be given"),
        (lambda envs: envs.rollout(random_policy(vector(1, sensors=["motion"])), 5), "the policy needs"),
    ],
)
def test_a_wrong_call_is_refused_and_changes_nothing(call, message):
    envs, twin, _ = twins(2, autoreset_mode="Disabled")
    with pytest.raises(InputError, match=message):
        call(envs)
    assert_same(envs.get_state().fields, twin.get_state().fields)


def test_what_needs_python_or_too_much_memory_is_refused(tmp_path):
    actions = np.zeros((5, 2, 4))
    with pytest.raises(ResetNeeded):
        vector(2).rollout(actions)
    with pytest.raises(InputError, match="cannot call reward_fn"):
        twins(2, reward_fn=lambda signals: 0)[0].rollout(actions)
    envs = twins(64)[0]
    with pytest.raises(InputError, match="GiB, and at most 8"):
        envs.rollout(random_policy(envs), 1_000_000, keep=["observation"])
    with Recorder(envs, tmp_path / "run.parquet"):
        envs.step(np.zeros((64, 4)))
        with pytest.raises(InputError, match="a Recorder would miss it"):
            envs.rollout(actions)


@pytest.mark.parametrize(("rows", "threads"), [(1, 1), (64, 2)])
def test_ctrl_c_stops_a_long_rollout_and_the_env_goes_on(rows, threads):
    envs = twins(rows, threads=threads)[0]
    policy = random_policy(envs, widths=(512, 512))
    envs.rollout(policy, 1)
    assert seconds_to_hear_ctrl_c(lambda: envs.rollout(policy, 1_000_000, autoreset=True)) < 1
    assert np.isfinite(envs.step(np.zeros((rows, 4)))[0]).all()


def test_a_rollout_that_is_too_large_is_refused_before_any_room_is_taken():
    envs = twins(1024)[0]
    actions = np.broadcast_to(np.float32(0), (1_000_000, 1024, 4))
    tracemalloc.start()
    for call in (lambda: envs.rollout(actions), lambda: envs.rollout(actions[:300_000], keep="wheel_load")):
        with pytest.raises(InputError, match="GiB, and at most 8"):
            call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20


def test_a_policy_acts_on_late_observations_of_a_pushed_car_as_in_steps():
    late = {"observation_delay": (0, 3), "pushes": {"speed": 1, "frequency": 5}}
    envs, twin, observations = twins(autoreset_mode="SameStep", max_episode_steps=9, **late)
    policy = random_policy(envs)
    kept = envs.rollout(policy, 25, autoreset=True, keep=["observation", "observation_delay"]).trajectory
    for step in range(25):
        assert_same(kept["observation"][step], observations)
        assert_same(kept["observation_delay"][step], twin.telemetry()["observation_delay"])
        observations = twin.step(policy(observations))[0]
