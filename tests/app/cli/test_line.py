import json

import numpy as np
import pytest
from track_files import RING_CSV

from slipangle import racing_line
from slipangle.cli import main


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "[red]$x^$.csv"
    path.write_text(RING_CSV)
    return path


@pytest.fixture
def slipangle(capsys):
    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([*map(str, arguments)])
        return stop.value.code, *capsys.readouterr()

    return call


def test_the_command_prints_writes_and_draws_the_line(slipangle, file):
    out, plot, line = file.with_name("line.csv"), file.with_name("line.png"), racing_line(file, "formula")
    figures = json.loads(
        slipangle("line", file, "--car", "formula", "--out", out, "--plot", plot, "--json")[1]
    )
    assert (figures["lap_time"], figures["length"]) == pytest.approx((line.lap_time, line.length))
    table = np.genfromtxt(out, delimiter=",", names=True)
    for name in ("x", "y", "speed", "time"):
        assert table[name] == pytest.approx(getattr(line, name), abs=1e-5)
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert f"roadster on {file.stem}, a flying lap" in slipangle("line", file)[1]


def test_the_track_is_never_replaced_by_its_line(slipangle, file):
    code, _, error = slipangle("line", file, "--out", file)
    assert (code, file.read_text()) == (1, RING_CSV)
    assert "the track's own file" in error


def test_eval_shows_flying_laps_track_by_track(slipangle, file):
    tracks = "--track", file, "--track", "skid-pad"
    code, out, _ = slipangle("eval", "racing", "--policy", "expert", "--flying", "--episodes", 2, *tracks)
    assert code == 0
    assert all(
        text in out for text in ("2 tracks, flying laps", "Lap over the line's", file.stem, "skid-pad")
    )


def test_the_line_is_not_written_over_its_car(capsys, tmp_path):
    (path := tmp_path / "car.toml").write_text("mine")
    with pytest.raises(SystemExit):
        main(["line", "oval", "--car", str(path), "--out", str(path)])
    assert "also the car's file" in capsys.readouterr().err
    assert path.read_text() == "mine"
