"""The drivers that come with version 1. `benchmarks/learning.py` scores them on more tracks."""

import gymnasium as gym
import numpy as np
import pytest
from tiers import quick_on
from track_files import TUM_LAPS, needs_public_tracks, public_tracks

from slipangle.agents import evaluate, load_policy
from slipangle.agents.policies.carrying import driver_settings
from slipangle.agents.recipes import RECIPES
from slipangle.physics import InputError

FOUR_WHEELED = ["roadster", "sports", "hatchback", "rally", "drifter", "buggy", "formula", "f1tenth"]


@pytest.mark.parametrize("env_id", [each for each in RECIPES if each.endswith("-v1")])
def test_a_recipe_trains_on_the_envs_own_defaults(env_id):
    assert RECIPES[env_id].config["env"].keys() == {"num_tracks"}


def test_the_racer_finishes_its_laps_near_the_line():
    assert evaluate("Racing-v1", "pretrained", 64, line=False)["success_rate"] >= 0.97
    assert evaluate("Racing-v1", "pretrained", 4, flying=True)["line_ratio_mean"] < 1.08


@needs_public_tracks
def test_the_racer_is_within_a_twentieth_of_tums_times():
    paths = [path for path in public_tracks() if path.stem in TUM_LAPS and "tumftm" in path.parts]
    results = evaluate("Racing-v1", "pretrained", 56, flying=True, line=False, track=paths)
    laps = [each["lap_time"] / TUM_LAPS[each["track"]] for each in results["details"] if each["is_success"]]
    assert results["success_rate"] >= 0.97
    assert np.mean(laps) <= 1.05


@pytest.mark.parametrize("car", quick_on(["hatchback", "formula"], FOUR_WHEELED))
def test_one_racer_drives_any_car(car):
    laps = evaluate("Racing-v1", "any-car", 10, flying=True, car=car)["details"]
    assert sum((each["line_ratio"] or np.inf) <= 1.15 for each in laps) >= 9


@pytest.mark.parametrize(
    ("task", "settings"), [("PixelRacing-v0", {}), ("Racing-v1", {"camera": {"view": "onboard"}})]
)
class TestThoseThatSee:
    def test_one_keeps_to_the_road_with_actions_of_the_envs_space(self, task, settings):
        env = gym.make(f"slipangle/{task}", num_tracks=1, start="line", **settings)
        policy, seen = load_policy("pretrained", env), env.reset(seed=0)[0]
        for _ in range(15 * env.unwrapped.settings.control_hz):
            action = policy(seen)
            assert action in env.action_space
            seen, _, terminated, _, info = env.step(action)
            assert not terminated
        assert info["progress"] > 150

    @pytest.mark.release
    def test_one_finishes_its_laps_within_a_quarter_of_the_lines_time(self, task, settings):
        results = evaluate(task, "pretrained", 256, **settings)
        assert results["success_rate"] >= 0.9
        assert results["line_ratio_mean"] < 1.25


def test_the_expert_finishes_every_lap():
    results = evaluate("Racing-v1", "expert", 4, flying=True)
    assert results["success_rate"] == 1
    assert results["line_ratio_mean"] < 1.05


@pytest.mark.release
def test_the_drifter_finishes_and_slides():
    results = evaluate("Drift-v1", "pretrained", 1024)
    assert results["success_rate"] >= 0.98
    assert results["drift_share"] >= 0.847


@pytest.mark.release
def test_the_stunt_driver_finishes_and_flips():
    results = evaluate("StuntJump-v1", "pretrained", 1024)
    assert results["success_rate"] >= 0.98
    assert results["trick_rate"] >= 0.995


@pytest.mark.release
def test_the_grand_prix_driver_wins_from_last_with_few_contacts():
    results = evaluate("GrandPrix-v0", "pretrained", 24)
    assert results["win_rate"] >= 0.8
    assert results["at_fault_contacts_mean"] < 0.3


@pytest.mark.release
def test_the_grand_prix_driver_gains_places_among_experts():
    assert evaluate("GrandPrix-v0", "pretrained", 32, opponents="expert")["places_gained_mean"] >= 2


def test_a_policy_carries_its_aids_and_refuses_an_env_with_others():
    assert "jump_aid" not in driver_settings("stunt", {"sensors": [], "jump_aid": False})
    assert driver_settings("stunt", {"sensors": [], "jump_aid": True})["jump_aid"]
    with pytest.raises(InputError, match="needs jump_aid = True, but the env has False"):
        evaluate("StuntJump-v1", "pretrained", 1, jump_aid=False)
