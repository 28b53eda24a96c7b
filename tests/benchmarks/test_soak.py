import argparse

import numpy as np
import pytest
import soak

CARS = 16


@pytest.fixture(autouse=True)
def _small_pools(monkeypatch):
    whole = soak.settings
    monkeypatch.setattr(soak, "settings", lambda *given: whole(*given) | {"num_tracks": 4, "num_variants": 8})


@pytest.mark.release
def test_a_short_soak_of_every_task_passes(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(soak, "BODIES", {})
    assert soak.main(["--steps", "3e4", "--cars", str(CARS), "--out", str(tmp_path)]) == 0
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines() if "00 |" in line]
    names = (
        "racing",
        "drift",
        "stunt",
        "OffRoad-v0",
        "Parking-v0",
        "GrandPrix-v0, 5 cars",
        "GrandPrix-v0, 16 cars",
    )
    assert [row[0] for row in rows] == [f"| {name}" for name in names for _ in range(2)]
    assert all(int(row[3]) > 0 for row in rows[: 2 * len(soak.TASKS)])


@pytest.mark.release
def test_a_short_soak_among_props_passes(tmp_path, capsys):
    assert soak.main(["--bodies", "--steps", "1e4", "--cars", "512", "--out", str(tmp_path)]) == 0
    assert capsys.readouterr().out.count("| 3,200 |") == 2 * len(soak.BODIES)


def test_a_diverged_car_is_counted_and_replays(tmp_path):
    batch = soak.Soak("racing", 5.0, argparse.Namespace(cars=CARS, threads=1, seed=0, out=tmp_path))
    batch.envs.batch.fleet.cars.write("velocity", np.nan, np.array([3]))
    batch.run(soak.random_tape(np.random.default_rng(0), CARS)[:20])
    assert (batch.steps, batch.diverged, batch.not_finite) == (20 * CARS, 1, 0)
    (folder,) = tmp_path.iterdir()
    assert soak.replay("racing", 5.0, folder)["truncated"].tolist() == [[True]]


def test_growth_sees_a_leak_and_not_a_warm_up_or_a_spike():
    assert soak.growth([0, *[500] * 14, 900, 500]) == 0
    assert soak.growth([0, *range(100, 116)]) == 12
