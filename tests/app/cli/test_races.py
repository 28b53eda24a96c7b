"""The commands on races."""

import json

import pytest


def test_eval_races_from_last_against_the_opponents_given(cli):
    command = "eval GrandPrix-v0 --policy expert --track oval --episodes 2 --opponents scripted --skill 0"
    results = json.loads(cli(f"{command} --json")[1])
    assert {"win_rate", "position_mean", "at_fault_contacts_mean"} <= results["intervals"].keys()
    assert results["places_gained_mean"] == 8 - results["position_mean"] > 0
    assert "Contacts at fault" in cli(command)[1]


def test_a_tournament_prints_its_standings_from_the_best_down(cli):
    command = "tournament scripted pretrained --grid 8 --rounds 2 --track oval"
    results = json.loads(cli(f"{command} --json")[1])
    best, worst = results["standings"]
    assert best["rating"] > worst["rating"]
    assert best["position_mean"] < 4.5 < worst["position_mean"]
    title, _, first, _ = cli(command)[1].splitlines()
    assert title == "4 races of 8 cars"
    assert first.split()[:2] == [best["policy"], f"{best['rating']:+.0f}"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("tournament expert", "from 2 to 64 policies"),
        ("tournament expert runs/none", "'runs/none' is not found"),
        ("eval Racing-v1 --policy expert --grid 4", "grid is not"),
        ("eval GrandPrix-v0 --policy expert --grid 1", "grid = 1"),
        ("eval GrandPrix-v0 --policy pretrained:Drift-v1", "was trained on"),
    ],
)
def test_a_mistake_gets_one_line(cli, command, message):
    code, out, err = cli(command)
    assert (code, out, len(err.splitlines())) == (1, "", 1)
    assert message in err
