import json

import numpy as np
import pytest
from env_support import ring

from slipangle.agents import evaluate, load_policy, racing_line
from slipangle.agents.evaluation.scoring import EpisodeSet
from slipangle.physics import InputError
from slipangle.physics.lines import search
from support import car

QUICK = {"line": True, "control_hz": 10, "track": ring(30)}


def test_each_lap_is_set_against_the_line_of_its_own_track_and_car():
    tracks, cars = [ring(30), ring(45), ring(20)], ["roadster", "formula"]
    results = evaluate("racing", "scripted", 6, track=tracks, car=cars, control_hz=10, line=True)
    best = np.array([racing_line(tracks[row % 3], cars[row % 2]).lap_time for row in range(6)])
    ratios = [each["lap_time"] for each in results["details"]] / best
    assert [each["line_ratio"] for each in results["details"]] == pytest.approx(ratios)
    assert results["line_ratio_mean"] == pytest.approx(ratios.mean())
    assert [each["line_ratio_mean"] for each in results["tracks"]] == pytest.approx(
        ratios.reshape(2, 3).mean(0)
    )
    assert json.loads(json.dumps(results, allow_nan=False)) == results


def test_every_car_meets_every_track_and_a_track_that_is_left_out_is_told():
    tracks, cars = [ring(30), ring(45)], ["roadster", "formula"]
    laps = evaluate("Racing-v1", "scripted", 4, track=tracks, car=cars)["details"]
    assert sorted(lap["line_time"] for lap in laps) == sorted(
        racing_line(a, b).lap_time for a in tracks for b in cars
    )
    with pytest.warns(UserWarning, match="leaves out some of the 2 tracks"):
        assert "line_ratio_mean" not in evaluate("racing", "scripted", 1, track=tracks)


def test_a_flying_lap_is_the_second_and_saves_the_time_of_pulling_away():
    standing, flying = (evaluate("racing", "scripted", 1, flying=flag, **QUICK) for flag in (False, True))
    (episode,) = flying["details"]
    assert (episode["laps"], episode["end_reason"], flying["lap_rate"]) == (2, "lap", 1)
    assert episode["seconds"] == pytest.approx(standing["lap_time_mean"] + flying["lap_time_mean"], abs=0.11)
    assert 1 < flying["line_ratio_mean"] < standing["line_ratio_mean"] - 0.05


def test_a_failure_in_the_timed_lap_is_no_success():
    trial = EpisodeSet("racing", 1, 0, {"control_hz": 10, "track": ring(30)}, flying=True)
    driver = load_policy("scripted", trial.envs)
    results = trial.run(lambda seen: driver(seen) * (trial.envs.telemetry("time")["time"] < 17))
    assert (results["success_rate"], results["lap_time_mean"], results["details"][0]["laps"]) == (0, None, 1)
    assert "lap" not in results["end_reasons"]


def test_no_line_is_solved_for_validation_for_a_failed_lap_or_when_it_is_not_wanted(monkeypatch):
    monkeypatch.delattr(search, "_search")
    trial = EpisodeSet("racing", 1, 0, {"track": ring(30)})
    assert trial.run(load_policy("scripted", trial.envs))["success_rate"] == 1
    assert "line_ratio_mean" not in evaluate("racing", "scripted", 1, line=False, track=ring(30))
    parked = evaluate("racing", lambda seen: np.zeros((1, 4)), 1, flying=True, **QUICK)
    assert (parked["line_ratio_mean"], parked["lap_rate"]) == (None, 0)


def test_a_road_too_narrow_for_a_line_still_has_its_laps_scored():
    wide = car({"body.width": 4.5})
    with pytest.warns(UserWarning, match="laps go without line_ratio: .* does not fit|4.5 m wide") as caught:
        results = evaluate(
            "racing", "scripted", 1, car=wide, track=ring(30, width=4), control_hz=10, line=True
        )
    assert "without line_ratio" in str(caught[-1].message)
    assert (results["success_rate"], results["line_ratio_mean"]) == (1, None)


@pytest.mark.parametrize(
    ("task", "arguments", "message"),
    [
        ("drift", {"flying": True}, "for a task with laps"),
        ("racing", {"flying": True, "track": "hill-climb"}, "'hill-climb' is open"),
        ("racing", {"flying": "yes"}, "flying = 'yes' must be True or False"),
    ],
)
def test_flying_laps_need_a_race_on_a_circuit(task, arguments, message):
    with pytest.raises(InputError, match=message):
        evaluate(task, "scripted", 1, **arguments)
