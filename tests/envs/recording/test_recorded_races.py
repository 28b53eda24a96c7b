"""Recordings of races."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from env_support import MODES, TESTS, assert_same, vector, wild_actions
from recording_support import record

from slipangle import plots
from slipangle.envs import Recorder, load_recording
from slipangle.envs.render.renderer import Renderer
from slipangle.physics.common.errors import InputError

GRID = 4


def races(rows, **settings):
    return vector(rows, "slipangle/GrandPrix-v0", **{"grid": GRID, "laps": 1, "num_tracks": 1} | settings)


@pytest.fixture(scope="module")
def stored():
    """A lap of three cars, of which the first is a row."""
    return load_recording(TESTS / "data/recording-2.parquet").episode()


@pytest.mark.parametrize("mode", MODES)
def test_a_row_brings_every_car_of_its_race_through_restarts(tmp_path, mode):
    envs = races(4, opponents=["scripted", "self", "scripted"], autoreset_mode=mode, max_episode_steps=6)
    with Recorder(envs, tmp_path / "race.parquet", rows=[3], observations=True):
        envs.reset(seed=0)
        states = [envs.telemetry("x", "position", all_cars=True)]
        for actions in wild_actions(9, 4):
            *_, truncated, _ = envs.step(actions)
            states.append(envs.telemetry("x", "position", all_cars=True, final=True))
            if mode == "Disabled" and truncated.any():
                envs.reset()
    recording = load_recording(tmp_path / "race.parquet")
    assert recording.episodes[["env", "episode"]].to_numpy().tolist() == [[2, 0], [2, 1], [3, 0], [3, 1]]
    race = (own := recording.episode(0, env=3)).race
    assert [(car.env, car.driver) for car in race] == [
        (2, "self"),
        (-1, "scripted"),
        (3, "self"),
        (-1, "scripted"),
    ]
    assert race[2] is own
    for name in "x", "position":
        assert_same(
            np.transpose([car.signals[name] for car in race]).tolist(),
            [each[name][GRID:].tolist() for each in states[:7]],
        )
    assert race[1].table[["reward", "action_steer"]].isna().all(axis=None)
    assert not race[1].table.filter(like="observation.").any(axis=None)
    assert own.table["action_steer"][1:].tolist() == wild_actions(9, 4)[:6, 3, 2].tolist()
    assert [car.table["step"].iloc[0] for car in recording.episode(1).race] == [0] * GRID
    with pytest.raises(InputError, match="seat 1 is an opponent"):
        _ = race[1].observations


def test_a_replay_draws_what_the_env_drew_with_each_car_s_own_model(tmp_path):
    options = {"seat": 1, "camera": "overhead"}
    envs = races(2, car=["roadster", "rally"], render_mode="rgb_array", render_options=options)
    with Recorder(envs, tmp_path / "race.parquet"):
        envs.reset(seed=0)
        frame = envs.render()[1]
        envs.step(np.zeros((2, 4)))
    episode = load_recording(tmp_path / "race.parquet").episode(env=1)
    assert [episode.recording.cars[car.table["car_index"][0]]["name"] for car in episode.race] == [
        "roadster",
        "rally",
    ] * 2
    replayed = Renderer(options=envs.settings.render_options).frame(episode.scene(0))
    assert (replayed != frame).any(axis=-1).mean() < 0.001


def test_the_pose_alone_still_has_the_standings(tmp_path):
    episode = record(tmp_path / "race.parquet", races(1), signals=()).episode()
    assert "wheel_load_0" not in episode.table
    assert episode.results.index.tolist() == [1, 2, 3, 4]
    assert [car.seat for car in episode.scene(-1).race.standings] == episode.results["seat"].tolist()


def test_a_car_alone_is_still_written_in_the_first_format(tmp_path):
    episode = record(tmp_path / "run.parquet").episode()
    assert (
        json.loads(pq.read_metadata(tmp_path / "run.parquet").metadata[b"slipangle"])["format_version"] == 1
    )
    assert episode.race == (episode,)
    with pytest.raises(InputError, match="has no races"):
        _ = episode.results


def test_a_file_of_format_version_2_still_opens_and_draws(stored):
    results = stored.results
    assert sorted(results["driver"]) == ["expert", "scripted", "self"]
    assert results["has_finished"].all()
    assert results["finish_time"].is_monotonic_increasing
    frames = [Renderer((96, 64)).frame(stored.scene(index)) for index in (0, -1)]
    assert (frames[0] != frames[1]).any()


def test_the_cars_of_a_race_can_be_plotted_together_and_their_laps_begin_at_the_line(stored):
    axes = plots.traces(stored.race, "speed")
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["0 self", "1 scripted", "2 expert"]
    assert all(-20 < line.get_xdata()[0] < 0 for line in axes.lines)
    laps = [car.lap() for car in stored.race]
    for lap in laps:
        before, after = lap.signals["distance"][:2]
        assert before > after
        assert {len(car) for car in lap.race} == {len(lap)}
    for draw in plots.track_map, plots.gg_diagram, plots.phase_portrait:
        assert draw(stored.race[1]).has_data()
    assert plots.time_delta(*laps[:2]).has_data()
