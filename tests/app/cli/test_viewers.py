"""`watch --record`, `replay` and the keys of `play`, with no real window."""

import dataclasses
import itertools
import json
import warnings

import imageio.v3 as imageio
import numpy as np
import pygame
import pytest

from slipangle.cli import main
from slipangle.envs import TASKS, load_recording
from slipangle.envs.render.scene import RenderOptions
from slipangle.physics import flat_terrain
from slipangle.viewer import playing, replaying
from slipangle.viewer.screen import Screen
from slipangle.viewer.viewing import Viewing

SMALL = ["--size", "160x120"]


def run(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        main([*map(str, words), "--json"])
    out, err = capsys.readouterr()
    return json.loads(out) if stop.value.code == 0 else err


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    """A folder with three seconds of drifting, as a recording and as a GIF."""
    folder = tmp_path_factory.mktemp("filmed")
    files = ["--record", str(folder / "drive.parquet"), "--video", str(folder / "drive.gif")]
    with pytest.raises(SystemExit, match="0"):
        main(["watch", "drift", "--seconds", "3", *files, *SMALL])
    return folder


def test_a_replay_exports_what_was_watched_from_any_moment(capsys, filmed, tmp_path):
    span = ["--start", 2, "--seconds", 0.5]
    shown = run(capsys, "replay", filmed / "drive.parquet", *span, "--video", tmp_path / "part.gif", *SMALL)
    assert (shown["task"], shown["seconds"]) == ("drift", 0.5)
    watched, part = imageio.imread(filmed / "drive.gif"), imageio.imread(tmp_path / "part.gif")
    assert (len(watched), len(part)) == (61, 11)
    errors = [np.abs(watched[first : first + 11].astype(int) - part).mean() for first in (40, 38)]
    assert errors[0] < 0.5 < errors[1]


def test_a_video_of_ten_steps_a_second_has_a_frame_between_each_two(capsys, tmp_path):
    run(capsys, "watch", "Drift-v1", "--seconds", 2, "--video", tmp_path / "drive.gif", *SMALL)
    frames = imageio.imread(tmp_path / "drive.gif")
    assert len(frames) == len(np.unique(frames, axis=0)) == 41
    assert imageio.immeta(tmp_path / "drive.gif")["duration"] == 50


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["replay", "absent.parquet"], "absent.parquet"),
        (["replay", "drive.gif"], "drive.gif"),
        (["replay", "drive.parquet", "--episode", 1], "episode = 1"),
        (["replay", "drive.parquet", "--start", 4], "start = 4"),
        (["replay", "drive.parquet", "--camera", "overhed"], "overhead"),
        (["replay", "drive.parquet", "--size", "9000x9000"], "width = 9000"),
        (["watch", "drift", "--record", "drive.parquet"], "drive.parquet"),
        (["watch", "drift", "--video", "a.mp4", "--record", "drive.csv"], "drive.csv"),
        (["play", "flying"], "flying"),
        (["play", "drift", "--track", "oval", "--ghost", "nobody"], "nobody"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(capsys, monkeypatch, filmed, words, cause):
    monkeypatch.chdir(filmed)
    before = {path: path.read_bytes() for path in filmed.iterdir()}
    message = run(capsys, *words)
    assert message.count("\n") == 1
    assert cause in message
    assert {path: path.read_bytes() for path in filmed.iterdir()} == before


def test_a_recording_is_replaced_on_request_and_a_replay_names_an_unfinished_one(capsys, tmp_path):
    (path := tmp_path / "drive.parquet").write_text("old")
    words = "watch", "drift", "--seconds", 0.2, "--record", path, *SMALL
    assert "--overwrite" in run(capsys, *words)
    assert run(capsys, *words, "--overwrite")["record"] == str(path)
    (tmp_path / "drive.parquet.unfinished").write_text("rows")
    with warnings.catch_warnings(action="default"), pytest.raises(SystemExit, match="0"):
        main(["replay", str(path), "--video", str(tmp_path / "drive.gif"), *SMALL])
    assert f"warning: {path} is not the latest recording" in capsys.readouterr().err


@pytest.fixture
def script(monkeypatch):
    """Runs windows on a clock of 0.1 s a frame. Takes each frame's keys, and gives what the frames showed."""
    keys, shown, frames, show = [], [], Screen.frames, Screen.show

    def scripted_frames(screen):
        real = frames(screen)
        for down in keys:
            screen.window.presses.extend(set(down) - screen.window.held)
            screen.window.held = set(down)
            yield 0.1 * bool(next(real))

    def noting_show(screen, scene, banner="", progress=None, count=""):
        shown.append((scene, count or banner, screen.renderer.options))
        show(screen, scene, banner, progress, count)

    monkeypatch.setattr(Screen, "frames", scripted_frames)
    monkeypatch.setattr(Screen, "show", noting_show)

    def press(*each_frame):
        keys[:] = [[pygame.__dict__[f"K_{name}"] for name in names.split()] for names in each_frame]
        return shown

    return press


def times(shown):
    return [float(scene.signals["time"]) for scene, *_ in shown]


def test_a_replay_pauses_steps_seeks_and_changes_speed(script, filmed):
    shown = script("", "SPACE", "PERIOD", "COMMA", "RIGHT", "LEFT", "5", "DOWN SPACE", "RIGHT c o", "n")
    replaying.replay(filmed / "drive.parquet", (0, None), 0.0, Viewing(size=(96, 64)), print)
    assert times(shown) == pytest.approx([0.1, 0.1, 0.15, 0.1, 2.1, 0.1, 1.5, 1.55, 3.0, 0.05], abs=1e-4)
    assert shown[2][1] == "Step 3 of 60"
    assert shown[-1][2] == RenderOptions(camera="overhead", debug=True)


@pytest.mark.parametrize("task", TASKS)
def test_play_waits_for_a_key_races_a_ghost_pauses_and_restarts(script, monkeypatch, tmp_path, task):
    monkeypatch.setattr(playing, "TRACKS", 2)
    shown = script("", "", *["UP"] * 11, "UP p", "UP", "g", "n", "", "UP")
    session = playing.play(task, None, Viewing(size=(96, 64), record=tmp_path / "drive.parquet"))
    assert times(shown) == pytest.approx([0, 0, *np.arange(11) / 10, 1, 1, 1, 0, 0, 0.1], abs=1e-4)
    (start, *_), (later, *_) = shown[0], shown[12]
    assert later.signals["speed"] > 2
    (ghost,), (waiting,) = later.ghosts, start.ghosts
    assert (waiting.signals["x"], waiting.signals["y"]) == (start.signals["x"], start.signals["y"])
    assert ghost.signals["time"] == pytest.approx(1, abs=1e-4)
    assert ghost.signals["speed"] > 1
    assert not shown[15][0].ghosts
    assert len({episode["track"] for episode in session["episodes"]}) == 2
    assert len(load_recording(session["record"]).episodes) == 2


def test_files_whose_names_are_not_text_reach_the_window_and_the_report(capsys, tmp_path):
    (car := tmp_path / "Coup\udce9.toml").write_text('base = "roadster"')
    (track := tmp_path / "N\udcfcr.csv").write_text("0,0\n300,0")
    words = "watch", "racing", "--car", car, "--track", track, "--seconds", 0.1, *SMALL
    assert run(capsys, *words)["track"] == "N\ufffdr"
    car.write_text('base = "roadstr"')
    assert "Coup\ufffd.toml: base = 'roadstr'" in run(capsys, *words)


def test_play_claims_no_recording_if_nobody_drove(script, tmp_path):
    script("", "")
    (path := tmp_path / "drive.parquet").write_text("old")
    with pytest.warns(UserWarning, match="took no step"):
        session = playing.play(
            "racing", "none", Viewing(size=(96, 64), record=path, overwrite=True), track="oval"
        )
    assert (session["record"], path.read_text()) == (None, "old")


def test_play_stops_at_a_crash_and_says_so(script):
    shown = script(*["UP"] * 35, *["UP LEFT"] * 30)
    session = playing.play("racing", "none", Viewing(size=(96, 64)), track="stunt-0", car="buggy")
    assert [episode["end_reason"] for episode in session["episodes"]] == ["crash"]
    assert shown[-1][1] == "Crashed. R restarts"
    assert times(shown)[-1] == times(shown)[-2]


RACE = "GrandPrix-v0"


@pytest.mark.release
def test_watch_and_play_go_on_while_a_rider_tumbles(capsys, script, tmp_path):
    (tmp_path / "bike.toml").write_text('base = "motorcycle"\n[rider]')
    barrier = "{ distance = 12, size = [0.5, 30, 0.6], fixed = true }"
    (tmp_path / "barrier.toml").write_text(f"[[section]]\nstraight = 90\nprops = [{barrier}]")
    given = {"car": str(tmp_path / "bike.toml"), "track": str(tmp_path / "barrier.toml")}
    files = ["--car", given["car"], "--track", given["track"], "--video", tmp_path / "crash.gif"]
    report = run(capsys, "watch", "racing", "--policy", "pretrained", *files, *SMALL)
    assert report["end_reason"] == "crash"
    assert len(imageio.imread(tmp_path / "crash.gif")) > 20 * (report["seconds"] + 1)
    shown = script(*["UP"] * 45)
    playing.play("racing", "none", Viewing(size=(96, 64)), **given)
    crashed = [scene for scene, banner, _ in shown if banner == "Crashed. R restarts"]
    assert crashed[-1].signals["time"] > crashed[0].signals["time"] + 1


@pytest.mark.release
def test_a_race_is_watched_to_its_result_and_replayed_from_any_car(capsys, script, tmp_path):
    (track := tmp_path / "short.csv").write_text("0,0\n110,0")
    files = "--record", tmp_path / "race.parquet", "--video", tmp_path / "race.gif"
    race = "--grid", 4, "--laps", 1, "--opponents", "self", "--opponents", "expert", "--skill", 0.5
    report = run(capsys, "watch", RACE, "--track", track, *race, *files, "--size", "96x64")
    episode = load_recording(report["record"]).episode()
    assert [car.driver for car in episode.race] == ["self", "scripted", "expert", "scripted"]
    assert report["end_reason"] == "finish"
    assert episode.results["seat"][report["position"]] == 0
    assert "the race has cars 0 to 3" in run(capsys, "replay", report["record"], "--seat", 4)
    shown = script("SPACE", "TAB", "", "TAB", "BACKSPACE")
    replaying.replay(tmp_path / "race.parquet", (0, None), 0.0, Viewing(size=(96, 64)), print)
    order = [car.seat for car in episode.scene(0).race.standings]
    ahead, next_ahead = (order[order.index(0) - places] for places in (1, 2))
    assert [options.seat for *_, options in shown] == [None, ahead, ahead, next_ahead, None]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["watch", "drift", "--grid", 4], "grid is for a race"),
        (["watch", "drift", "--seat", 1], "there is no race"),
        (["watch", RACE, "--skill", 2], "skill"),
        (["play", RACE, "--grid", 17], "grid = 17"),
        (["play", RACE, "--ghost", "expert"], "give --opponents"),
    ],
)
def test_a_mistake_about_a_race_gets_one_line(capsys, words, cause):
    [line] = run(capsys, *words).splitlines()
    assert cause in line


def test_play_counts_down_holds_the_grid_gives_the_result_and_restarts(script, tmp_path):
    (track := tmp_path / "short.csv").write_text("0,0\n110,0")
    shown = script("", "UP", *["UP"] * 130, "r", "UP")
    session = playing.play(RACE, None, Viewing(size=(96, 64)), track=str(track), grid=2, skill=1.0)
    texts = [text for text, _ in itertools.groupby(text for _, text, _ in shown)]
    start = ["Drive to start the countdown", "3"]
    assert texts == [*start, "2", "1", "Go", "", "Reached the finish. R restarts", *start]
    assert not any(times(shown)[:31])
    first, last = shown[0][0], shown[-3][0]
    assert [car.driver for car in first.race.standings] == ["scripted", "You"]
    assert last.signals["has_finished"]
    assert session["episodes"][0]["position"] == last.signals["position"]


@pytest.mark.release
def test_a_person_parks_by_the_keys_and_the_car_stops_when_they_let_go(script):
    lot = dataclasses.replace(flat_terrain(30), marks={"bay": (0, 0, 0), "start": (2, 0, 0)})
    shown = script("", *["DOWN"] * 15, *[""] * 10)
    session = playing.play("Parking-v0", None, Viewing(size=(96, 64)), track=lot)
    assert [episode["end_reason"] for episode in session["episodes"]] == ["parked"]
    assert shown[-1][1].startswith("Parked")
