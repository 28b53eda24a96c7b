"""Scoring a racer, and tournaments."""

import json
import math

import numpy as np
import pytest

from slipangle.agents import evaluate, tournament
from slipangle.agents.evaluation.ratings import duels, ratings
from slipangle.agents.evaluation.tournaments import lineups
from slipangle.physics import InputError

LAP_DRIVER = "pretrained:Racing-v1"


def parked(observations):
    return np.tile([-1.0, 1.0, 0.0, 0.0], (len(observations), 1))


def test_races_on_one_track_start_last_and_at_other_places():
    results = evaluate("GrandPrix-v0", "pretrained", 4, track="oval", skill=0.0)
    assert {each["start_position"] for each in results["details"]} == {8}
    assert len({each["finish_time"] for each in results["details"]}) == 4
    assert results["win_rate"] == 1
    assert results["places_gained_mean"] == 7
    assert results["intervals"]["win_rate"] == pytest.approx([0.51, 1], abs=0.01)  # Wilson's for 4 of 4


def test_a_race_of_rows_has_one_track_and_one_winner():
    details = evaluate("GrandPrix-v0", "pretrained", 16, opponents="self")["details"]
    for cars in details[:8], details[8:]:
        assert len({each["track"] for each in cars}) == 1
        assert sorted(each["position"] for each in cars) == [*range(1, 9)]


@pytest.mark.release
def test_a_lap_driver_can_race_and_a_function_can_be_its_opponent():
    assert evaluate("GrandPrix-v0", LAP_DRIVER, 1, grid=2, track="oval", skill=0.0)["episodes"] == 1
    assert evaluate("GrandPrix-v0", "pretrained", 1, grid=2, track="oval", opponents=parked)["win_rate"] == 1


def test_three_wins_in_four_are_worth_191_points():
    strong, weak = ratings(np.array([[0.0, 3e4], [1e4, 0.0]]))
    assert strong == pytest.approx(-weak)
    assert strong - weak == pytest.approx(400 * math.log10(3), abs=0.1)


def test_ratings_find_the_strengths_behind_races_that_leave_some_out():
    true, random = np.array([-300.0, -100.0, 0.0, 150.0, 250.0]), np.random.default_rng(0)
    entrants = np.tile(lineups(5, 3), (4000, 1))
    form = true[entrants] * math.log(10) / 400 + random.gumbel(size=entrants.shape)
    positions = np.argsort(np.argsort(-form))
    np.testing.assert_allclose(ratings(duels(entrants, positions, 5)), true, atol=10)


def test_an_unbeaten_entrant_has_a_finite_rating():
    assert 200 < ratings(np.array([[0.0, 20.0], [0.0, 0.0]]))[0] < 1000


@pytest.mark.parametrize(("count", "grid"), [(2, 2), (2, 8), (3, 8), (8, 8), (20, 8), (64, 2)])
def test_every_entrant_starts_once_from_every_slot(count, grid):
    heats = lineups(count, grid)
    assert (np.sort(heats, axis=0) == np.arange(count)[:, None]).all()
    assert {len({*heat}) for heat in heats} == {min(count, grid)}


def test_a_tournament_ranks_its_policies_and_rates_equal_ones_alike():
    results = tournament([parked, "scripted"], 2, grid=8, track="oval")
    best, worst = json.loads(json.dumps(results, allow_nan=False))["standings"]
    assert (best["policy"], best["position_mean"], worst["policy"]) == ("scripted", 2.5, "parked")
    assert best["intervals"]["rating"][0] > 0 > worst["intervals"]["rating"][1]
    assert len(results["details"]) == results["races"] == 4
    for each in tournament(["scripted"] * 2, 1, grid=8, track="oval")["standings"]:
        assert each["rating"] == pytest.approx(0, abs=1e-6)
        assert each["intervals"]["rating"] is None


@pytest.mark.parametrize(
    ("policies", "options", "message"),
    [
        ("expert", {}, "must be a list of policies"),
        (["expert"], {}, "from 2 to 64 policies, not 1"),
        (["expert", "exprt"], {}, "policy = 'exprt' is not found"),
        (["expert", 3], {}, "policy = 3"),
        (["expert"] * 2, {"grid": 17}, "grid = 17"),
        (["expert"] * 2, {"rounds": 0}, "rounds = 0"),
        (["expert"] * 2, {"opponents": "self"}, "opponents cannot be set"),
        (["expert", "pretrained:Drift-v1"], {"grid": 8, "track": "oval"}, "policy = 'pretrained:Drift-v1'"),
    ],
)
def test_a_bad_tournament_is_refused(policies, options, message):
    with pytest.raises(InputError, match=message):
        tournament(policies, **options)
