"""Track files from end to end: the command, envs, configs and the scripted driver."""

import io
import json
import sys

import gymnasium as gym
import numpy as np
import pytest
from track_files import RING_CSV, needs_public_tracks, public_tracks, ring

from slipangle.agents import evaluate
from slipangle.agents.training.config import TrainConfig, env_values, read_config
from slipangle.cli import main
from slipangle.physics import InputError, Simulation
from slipangle.physics.tracks import loading
from slipangle.plots.track_page import COLOURS


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "[red]$x^$.csv"
    path.write_text(RING_CSV)
    return path


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["track", *map(str, arguments)])
    return stop.value.code, *capsys.readouterr()


def test_the_command_names_columns_opens_a_loop_and_places_the_walls(capsys, file, tmp_path):
    words = "--open", "--runoff", 0, "--columns", "y,x", "--save", tmp_path / "saved.npz"
    assert not json.loads(run(capsys, file, "--json", *words)[1])["closed"]
    saved = loading.load_track(tmp_path / "saved.npz")
    assert (saved.y[0], saved.runoff_left.max()) == pytest.approx((100, 0), abs=0.01)
    file.write_text(RING_CSV.rsplit("\n", 9)[0])
    assert json.loads(run(capsys, file, "--json", "--closed")[1])["closed"]


def test_the_command_describes_a_file(capsys, file):
    figures = json.loads(run(capsys, file, "--json", "--scale", 2, "--width", 9, "--reverse")[1])
    assert (figures.pop("track"), figures.pop("closed"), figures.pop("repairs")) == (file.stem, True, [])
    expected = {
        "length": 400 * np.pi,
        "width_min": 9,
        "width_max": 9,
        "elevation_range": 0,
        "radius_min": 200,
        "patches": 0,
    }
    assert figures == pytest.approx(expected, rel=0.01)
    assert json.loads(run(capsys, "proving-ground", "--json")[1])["radius_min"] is None


def test_the_command_plots_and_keeps_the_name_as_text(capsys, file):
    code, out, _ = run(capsys, file, "--plot", plot := file.with_name("plan.png"))
    assert code == 0
    assert out.startswith(file.stem)
    assert plot.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("stem", "encoding", "printed"), [("鈴鹿", "cp1252", r"\u9234\u9e7f"), ("N\udcfcr", "utf-8", "N\ufffdr")]
)
def test_any_name_is_printed_and_plotted(capsys, monkeypatch, file, stem, encoding, printed):
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), encoding))
    file = file.rename(file.with_stem(stem))
    assert run(capsys, file, "--plot", file.with_suffix(".pdf")) == (0, "", "")
    console.seek(0)
    assert console.readline().strip() == printed


def test_the_command_plots_patches(capsys, tmp_path):
    assert run(capsys, "stunt-park", "--plot", plot := tmp_path / "plan.svg")[0] == 0
    assert all(COLOURS[kind] in plot.read_text() for kind in ("gap", "asphalt"))


def test_the_command_saves_a_track_with_its_options(capsys, file):
    saved = file.with_name("half.npz")
    described = run(capsys, file, "--scale", 0.5, "--reverse", "--save", saved, "--json")
    assert described == run(capsys, saved, "--json")
    assert json.loads(described[1])["length"] == pytest.approx(100 * np.pi, rel=1e-3)


def test_a_broken_file_gets_one_line(capsys, file):
    file.write_text(RING_CSV + "total,,,")
    assert run(capsys, file) == (1, "", f"error: {file}: row 122: x = 'total' must be a number\n")


def test_an_env_reads_a_file_once(file, monkeypatch):
    reads, read_bytes = [], loading.read_bytes
    monkeypatch.setattr(loading, "read_bytes", lambda *given: reads.append(given) or read_bytes(*given))
    assert gym.make("slipangle/Racing-v0", track=file).unwrapped.tracks[0].name == file.stem
    assert len(reads) == 1


def test_arrays_and_files_serve_as_tracks(file):
    assert gym.make_vec("slipangle/Racing-v0", 2, track=ring()).tracks[0].closed
    assert len(Simulation(track=[file, ring(), "oval"]).tracks) == 3


def test_a_run_stores_the_whole_path(file, monkeypatch):
    monkeypatch.chdir(file.parent)
    assert env_values("racing", {"track": [file.name, "oval"]})["track"] == [str(file), "oval"]
    with pytest.raises(InputError, match="must be a name or a file"):
        TrainConfig(env={"track": ring()})


def test_a_config_names_tracks_from_its_own_folder(file):
    (config := file.with_name("run.toml")).write_text(f"[env]\ntrack = ['{file.name}', 'oval']")
    assert read_config(config, {}).env["track"] == [str(file), "oval"]


def test_the_scripted_driver_laps_a_file(file):
    assert evaluate("racing", "scripted", 2, track=str(file))["success_rate"] == 1


def test_the_scripted_driver_completes_the_built_in_courses_that_have_no_obstacles():
    names = [path.stem for path in loading.COURSE_FILES if path.stem not in ("stunt-park", "obstacle-course")]
    episodes = evaluate("racing", "scripted", 3 * len(names), track=names, line=False)["details"]
    assert {(each["track"], each["is_success"]) for each in episodes} == {(name, True) for name in names}


@needs_public_tracks
@pytest.mark.parametrize("car", ["roadster", "f1tenth"])
def test_the_scripted_driver_completes_the_public_tracks(car):
    paths = [path for path in public_tracks() if (path.parent.name == "f1tenth") == (car == "f1tenth")]
    episodes = evaluate("racing", "scripted", len(paths), car=car, track=paths, line=False)["details"]
    assert [(each["track"], each["end_reason"]) for each in episodes if not each["is_success"]] == []


def test_a_terrains_name_is_sent_to_its_own_command(cli):
    code, _, error = cli("track terrain-1")
    assert (code, "slipangle terrain terrain-1" in error) == (1, True)
