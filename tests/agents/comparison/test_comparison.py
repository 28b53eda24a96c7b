import json
import shutil

import numpy as np
import pytest
from env_support import TESTS
from stored_runs import STORED, stored_run

from slipangle.agents import compare, evaluate, train
from slipangle.physics import InputError


def groups(runs, **options):
    return compare(runs, **{"episodes": 1} | options)["groups"]


def members(found):
    return [(group["label"], [run["seed"] for run in group["runs"]]) for group in found]


def test_each_policy_is_scored_as_evaluate_does_whichever_release_stored_it(runs):
    folders = [runs["ppo"], runs["sac"], STORED, TESTS / "data/release-0.1.0/run"]
    found = groups(folders, episodes=2, seed=3, track="oval")
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert [group["finished"] for group in found] == [True, True, True, False]
    for group, folder in zip(found, folders, strict=True):
        expected = evaluate("racing", folder, 2, 3, track="oval")["return_mean"]
        assert group["figures"]["return_mean"] == {"iqm": expected, "low": None, "high": None, "runs": 1}
        assert group["figures"]["steps"]["iqm"] == group["curve"][-1]["steps"] == 512


def test_seeds_form_groups_that_are_named_by_what_differs(tmp_path):
    stored_run(tmp_path / "a/1", 1, task="slipangle/Racing-v0", sac={"tau": 0.5}, checkpoint_seconds=1)
    stored_run(tmp_path / "a/2", 0)
    stored_run(tmp_path / "b", 0, ppo={"gamma": 0.5})
    stored_run(tmp_path / "c", 0, algo="sac", ppo={"n_epochs": 7})
    stored_run(tmp_path / "d", 2, curve=[(256, 1)])
    found = groups(tmp_path)
    assert members(found) == [
        ("ppo, gamma=0.995", [0, 1]),
        ("ppo, gamma=0.5", [0]),
        ("sac", [0]),
        ("ppo, gamma=0.995, unfinished", [2]),
    ]
    assert found[1]["settings"] == {"algo": "ppo", "ppo.gamma": 0.5}


def test_labels_that_are_cut_short_stay_apart(tmp_path):
    for last in (1, 2):
        stored_run(tmp_path / str(last), ppo={"net_arch": [100] * 20 + [last]})
    assert len({group["label"] for group in groups(tmp_path)}) == 2


def test_env_ids_stay_apart_and_one_can_be_chosen(tiny, tmp_path):
    train(tiny({"task": "drift", "steps": 128}), tmp_path / "b")
    stored_run(tmp_path / "a"), stored_run(tmp_path / "c", 1)
    racing, drift = groups(tmp_path)
    assert members([racing, drift]) == [("ppo", [0, 1]), ("ppo", [0])]
    assert "drift_share" in drift["figures"].keys() - racing["figures"].keys()
    assert groups(tmp_path, task="Drift-v0") == [drift]


def test_a_curve_covers_what_all_runs_reached_in_any_order_of_them(tmp_path):
    places = {1: [0, 600, 1200], 2: [0, 300, 1800], 6: [0, 1500], 100: [0, 1300]}
    folders = [
        stored_run(tmp_path / str(slope), slope, [(each, slope * each) for each in steps])
        for slope, steps in places.items()
    ]
    (group,) = groups(folders, over="seconds")
    assert [(each["seconds"], each["iqm"]) for each in group["curve"]] == [
        (at, 400 * at) for at in (0, 3, 6, 12)
    ]
    assert all(1 <= each["low"] / 1200 < 4 < each["high"] / 1200 <= 100 for each in group["curve"][-1:])
    assert groups(folders[::-1], over="seconds") == [group]


def test_a_long_curve_is_thinned_and_keeps_its_ends(tmp_path):
    (group,) = groups(stored_run(tmp_path / "a", curve=[(steps, 0) for steps in range(1, 1001)]))
    assert [len(group["curve"]), group["curve"][0]["steps"], group["curve"][-1]["steps"]] == [200, 1, 1000]


def test_runs_that_give_no_curve_are_told_of(tmp_path):
    curves = [[(512, np.nan)], [(600, 1)], [(700, 1)]]
    folders = [stored_run(tmp_path / str(seed), seed, curve) for seed, curve in enumerate(curves)]
    with pytest.warns(UserWarning, match="1 of 2 runs logged no validation/return_mean"):
        assert [each["runs"] for each in groups(folders[:2])[0]["curve"]] == [1]
    with pytest.warns(UserWarning, match="cover no common span of steps"):
        assert groups(folders[1:])[0]["curve"] == []


def test_a_run_counts_once(tmp_path):
    run = stored_run(tmp_path / "a")
    with pytest.warns(UserWarning, match="is given twice"):
        assert members(groups([run, tmp_path])) == [("ppo", [0])]
    with pytest.warns(UserWarning, match="b: is left out, as it has the settings and seed of"):
        assert members(groups([run, shutil.copytree(run, tmp_path / "b")])) == [("ppo", [0])]


def test_mistakes_are_named(tmp_path):
    good, damaged = stored_run(tmp_path / "good"), stored_run(tmp_path / "damaged", 1)
    (damaged / "policy.npz").write_text("")
    (tmp_path / "empty").mkdir()
    for runs, options, message in [
        ([], {}, "0 runs are given"),
        (5, {}, "run = 5 must be a path"),
        (good / "config.json", {}, "is not a folder"),
        (tmp_path / "empty", {}, "holds no run"),
        (tmp_path, {}, "policy.npz: is damaged"),
        (good, {"metric": "validation/return"}, "did you mean 'validation/return_mean'"),
        (good, {"over": "hours"}, "allowed: steps, seconds"),
        (good, {"task": "drift"}, "none of the runs was trained on slipangle/Drift-v0"),
        (good, {"episodes": 0}, "episodes = 0"),
    ]:
        with pytest.raises(InputError, match=message):
            groups(runs, **options)
