import json

import numpy as np
import pytest
from env_support import single, straight

from slipangle.agents import evaluate, load_policy, train
from slipangle.agents.evaluation import scoring
from slipangle.physics import load_track
from slipangle.physics.common.errors import InputError


def parked(observations):
    return np.zeros((len(observations), 4), np.float32)


def column(results, name):
    return [episode[name] for episode in results["details"]]


def test_each_episode_is_one_lap_of_another_test_circuit():
    counts = []
    results = evaluate("racing", "scripted", episodes=4, on_progress=counts.append)
    assert results["success_rate"] == 1
    assert results["end_reasons"] == {"lap": 4}
    assert column(results, "track") == [f"circuit-test-0-{index}" for index in range(4)]
    assert column(results, "progress") == pytest.approx(
        [load_track(name).length for name in column(results, "track")], abs=5
    )
    assert results["lap_time_mean"] == pytest.approx(np.mean(column(results, "episode_steps")) / 20, abs=0.05)
    assert counts[-1] == 4
    assert json.loads(json.dumps(results, allow_nan=False)) == results


def test_a_parked_car_stalls_and_has_no_lap_time():
    results = evaluate("racing", parked, episodes=3)
    assert (results["success_rate"], results["lap_time_mean"]) == (0, None)
    assert results["end_reasons"] == {"stall": 3}


def test_the_seed_alone_picks_the_circuits():
    first, again, other = (evaluate("racing", parked, 2, seed) for seed in (1, 1, 2))
    assert first == again
    assert not set(column(first, "track")) & set(column(other, "track"))


def test_every_policy_gets_the_same_varied_starts_on_a_given_track():
    def first_observations(throttle, seed):
        seen = []
        action = np.float32([[throttle, 0, 1, 0]] * 3)
        evaluate("racing", lambda each: seen.append(each) or action, 3, seed, track="circuit-3")
        return seen[0]

    starts = first_observations(0, seed=0)
    np.testing.assert_array_equal(first_observations(1, seed=0), starts)
    assert len(np.unique([*starts, *first_observations(0, seed=1)], axis=0)) == 6


def test_episodes_on_one_open_track_differ_and_the_first_starts_square():
    seen = []
    evaluate("racing", lambda each: seen.append(each) or parked(each), 4, track=straight(100))
    assert len(np.unique(seen[0], axis=0)) == 4
    np.testing.assert_array_equal(seen[0][0], single(track=straight(100)).reset()[0])


def test_a_scripted_driver_of_another_env_is_refused():
    with pytest.raises(InputError, match="reads the state of another env"):
        evaluate("racing", load_policy("scripted", single()), 1)


def test_the_step_limit_follows_the_length_of_the_track(monkeypatch):
    monkeypatch.setattr(scoring, "SLOWEST_SPEED", 500.0)
    monkeypatch.setattr(scoring, "SLOWEST_WHEELBASES", 500.0)
    monkeypatch.setattr(scoring, "START_ALLOWANCE", 0.0)
    results = evaluate("racing", "scripted", episodes=3)
    assert results["end_reasons"] == {"time_limit": 3}
    lengths = np.array([load_track(name).length for name in column(results, "track")])
    assert column(results, "episode_steps") == pytest.approx(lengths / 500 * 20, abs=1)


def test_a_run_is_evaluated_with_its_own_actions_and_rate(tiny, tmp_path):
    train(tiny({"steps": 1, "env.actions": ["pedal", "steer"], "env.control_hz": 10}), tmp_path)
    assert evaluate("racing", tmp_path, episodes=2)["episodes"] == 2
    with pytest.raises(InputError, match="the policy needs control_hz = 10"):
        evaluate("racing", tmp_path, episodes=2, control_hz=20)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": "raceing"}, "did you mean 'racing'"),
        ({"episodes": 0}, "episodes = 0"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        evaluate(**{"task": "racing", "policy": "scripted"} | arguments)


def test_the_shipped_racing_policy_finishes_its_laps_and_beats_the_scripted_driver():
    results, scripted = (
        evaluate("racing", "pretrained", 256, line=False),
        evaluate("racing", "scripted", 32, line=False),
    )
    assert results["success_rate"] >= 0.97
    pairs = zip(results["details"], scripted["details"], strict=False)
    own, other = np.sum([(a["lap_time"], b["lap_time"]) for a, b in pairs if a["is_success"]], axis=0)
    assert own <= 0.97 * other


def test_a_stored_policy_of_another_task_is_refused(runs):
    with pytest.raises(InputError, match="was trained on racing, not stunt"):
        evaluate("stunt", runs["ppo"], 1)
