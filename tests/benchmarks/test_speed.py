"""How the benchmark judges and publishes results. The figures here are made up, and nothing is timed."""

import json

import installing
import pytest
import speed_parts
import speed_tables
from env_support import ROOT
from speed_tables import filled, missed_floors, rounded, sections, verdicts


@pytest.fixture
def results():
    """Every figure lies exactly on its floor."""
    peer = {"rate": 1000, "dt": 0.02, "substeps": 2, "speed": None, "version": "peer 1.0"}
    rates = {"physics": 50_000, "racing": 6000, "drift": 3600, "stunt": 3600, "sb3": 4200, "single": 3000}
    return {
        "machine": "an abacus",
        "quick": False,
        "peers": {name: dict(peer) for name in installing.PACKAGES},
        "batches": rates | {"hills": 60_000, "driving": {"racing": {"speed": 20.0, "resets": 0.005}}},
        "threads": {"one": 100, "two": 160},
        "sweep": {
            "1": {"physics": 9, "env": 3, "sb3": 2, "ppo": 1, "reference": 60},
            "262144": {"env": 70, "reference": 100},
        },
        "memory": {"NextStep": 4000},
        "startup": {"racing": {"cold": 60, "cached": 3}},
    }


@pytest.mark.parametrize(
    ("path", "factor", "label"),
    [
        ("batches.physics", 0.99, "Physics"),
        ("batches.hills", 0.99, "height field"),
        ("batches.racing", 0.99, "Racing"),
        ("batches.drift", 0.99, "Drift"),
        ("batches.stunt", 0.99, "Stunt"),
        ("batches.sb3", 0.99, "make_sb3_env"),
        ("threads.two", 0.99, "Two threads"),
        ("sweep.262144.env", 0.99, "262,144"),
        ("peers.carracing.rate", 1.01, "CarRacing"),
        ("memory.NextStep", 1.01, "Memory"),
        ("startup.racing.cold", 1.01, "cold"),
        ("startup.racing.cached", 1.01, "cache"),
    ],
)
def test_each_floor_is_missed_by_one_percent(results, path, factor, label):
    assert missed_floors(results) == []
    *parents, name = path.split(".")
    figures = results
    for parent in parents:
        figures = figures[parent]
    figures[name] *= factor
    (missed,) = missed_floors(results)
    assert label in missed
    assert verdicts(results).count("MISSED") == 1
    assert "MISSED" not in sections(results)["summary"]


def test_what_did_not_run_is_shown_and_not_judged(results):
    results["peers"]["carracing"] = {"error": "no wheel | for this\nPython"}
    del results["memory"]
    texts = sections(results)
    assert missed_floors(results) == []
    assert texts["summary"].count("not measured") == 2
    assert "| CarRacing-v3 | did not run: no wheel / for this Python |" in texts["peers"]
    assert "| Jolt | peer 1.0 | 20.0 | 2,000 | 1,000 | 40.0 |" in texts["peers"]


def test_each_batch_size_is_stated_against_its_own_reference(results):
    *_, smallest, largest = sections(results)["sweep"].splitlines()
    assert smallest == "| 1 | 9.00 | 3.00 | 2.00 | 1.00 | 0.05 |"
    assert largest == "| 262,144 |  | 70.0 |  |  | 0.70 |"


def test_only_jolt_is_needed(monkeypatch):
    def run(python, script, seconds):
        if python in broken:
            raise installing.PeerError("no wheel")
        return f"chatter\n{json.dumps({'rate': 1})}\n"

    monkeypatch.setattr(speed_parts, "peer_python", str)
    monkeypatch.setattr(speed_parts, "run", run)
    broken = {"mujoco"}
    figures = speed_parts.peers(speed_parts.QUICK)
    assert (figures["mujoco"], figures["jolt"]) == ({"error": "no wheel"}, {"rate": 1})
    broken = {"jolt"}
    with pytest.raises(SystemExit, match=r"Jolt.*no wheel"):
        speed_parts.peers(speed_parts.QUICK)


def test_every_peer_has_a_name_a_script_and_pins():
    pinned = {line.split("==")[0] for line in installing.CONSTRAINTS.read_text().splitlines()}
    assert speed_tables.PEERS.keys() == installing.PACKAGES.keys()
    for peer, packages in installing.PACKAGES.items():
        assert (ROOT / "benchmarks" / "peers" / f"time_{peer}.py").exists()
        assert set(packages) <= pinned


def test_the_page_takes_every_table_and_keeps_its_prose(results):
    page, texts = (ROOT / "docs/reference/performance.md").read_text(encoding="utf-8"), sections(results)
    new, blanks = filled(page, texts), dict.fromkeys(texts, "")
    assert all(text in new for text in texts.values())
    assert filled(new, blanks) == filled(page, blanks)
    assert page.count("<!-- end -->") == len(texts)
    with pytest.raises(ValueError, match="<!-- other -->"):
        filled(page, {"other": ""})


def test_figures_keep_three_digits():
    assert list(map(rounded, (9_634_567, 99.96, 7.2, 0.6049))) == ["9,630,000", "100", "7.20", "0.605"]


def test_ppo_is_timed_on_the_recipe_with_few_cars():
    assert speed_parts._ppo_rate(16, speed_parts.QUICK._replace(seconds=0))["ppo"] > 0
