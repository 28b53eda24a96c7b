"""Whatever is passed to a public function for cars, tracks, snapshots, recordings, plots or pictures, it
either works or raises an `InputError` of one line."""

import dataclasses
import functools

import numpy as np
import pytest
from drive_logs import bicycle_log, write_csv
from env_support import vector
from matplotlib.figure import Figure
from recording_support import record

from slipangle import physics, plots
from slipangle.envs import Recorder, load_recording
from slipangle.physics import Car, InputError, Patch, Snapshot, tracks
from slipangle.road_tests import road_test

WRONG = [
    None,
    -1.5,
    np.nan,
    10**400,
    b"ab",
    "ab",
    [],
    [None],
    [1, [2]],
    {},
    {"a": 1},
    {1: 2},
    np.zeros((2, 2)),
]
SQUARE = np.array([[0.0, 0.0], [99.0, 0.0], [99.0, 99.0], [0.0, 99.0]])


def check(function, names, **right):
    """Try each wrong value in each of the named arguments."""
    found = []
    for name in names.split():
        for value in WRONG:
            try:
                function(**right | {name: value})
            except InputError as error:
                found.append(str(error))
    assert found
    assert not [message for message in found if "\n" in message]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_cars():
    car = physics.load_car("roadster")
    check(physics.load_car, "car")
    check(road_test, "source")
    check(Car, " ".join(Car.model_fields), **car.stated())
    check(car.replace, "changes")
    check(Car.override, "base changes", base={}, changes={})


def test_fitting(tmp_path):
    short = write_csv(tmp_path / "log.csv", bicycle_log(seconds=3))
    check(physics.fit_car, "logs car columns steering_ratio", logs=short, car="roadster")


def test_tracks():
    track = physics.make_track(SQUARE)
    check(physics.load_track, "source width scale reverse closed surface", source=SQUARE)
    check(physics.make_track, "points width closed bank runoff kerb surface spacing name", points=SQUARE)
    check(physics.proving_ground, "grade surface")
    check(tracks.load_tracks, "track")
    check(Patch, " ".join(Patch.model_fields), start=1, length=2, surface="ice")
    check(
        lambda **changes: dataclasses.replace(track, **changes).save("a.npz"),
        "name spacing x patches notes file",
    )
    check(track.points, "offset")
    check(track.ground_height, "distance offset", distance=0)
    check(lambda patch: track.with_patches(patch), "patch")
    check(track.save, "path")
    for generate in tracks.generate_circuit, tracks.generate_drift_course, tracks.generate_stunt_course:
        check(generate, "seed index split version", seed=0)


def test_terrains():
    terrain = physics.Terrain(SQUARE, 1.0)
    check(physics.Terrain, "heights spacing surface origin name", heights=SQUARE, spacing=1)
    check(physics.load_terrain, "source spacing height surface origin smoothing", source=SQUARE, spacing=1)
    check(physics.generate_terrain, "seed index split difficulty size", size=16)
    check(physics.flat_terrain, "size surface")
    check(terrain.ground_height, "x y", x=0, y=0)
    check(terrain.save, "path")


@pytest.mark.filterwarnings("ignore:.*another physics revision")
def test_snapshots():
    (envs := vector(2)).reset(seed=0)
    snapshot = envs.get_state()
    check(
        lambda **changes: envs.set_state(dataclasses.replace(snapshot, **changes)),
        "fields setup physics_revision",
    )
    check(envs.set_state, "snapshot rows", snapshot=snapshot)
    check(snapshot.__getitem__, "rows")
    check(snapshot.save, "path")
    check(Snapshot.load, "path")


@pytest.mark.filterwarnings("ignore:.*took no step")
def test_recordings_and_plots(tmp_path):
    recording = record(tmp_path / "run.parquet", envs := vector(1))
    episode, on_axes = recording.episode(), {"ax": Figure().subplots()}
    check(
        lambda **given: Recorder(**given).close(),
        "env path rows signals overwrite",
        env=envs,
        path="a.parquet",
    )
    check(load_recording, "path")
    check(recording.episode, "episode env")
    check(episode.scene, "index")
    check(plots.track_map, "drive signal", drive=episode, **on_axes)
    check(plots.phase_portrait, "drive signal", drive=episode, **on_axes)
    check(plots.traces, "drives signals", drives=episode, signals="speed", **on_axes)
    check(plots.time_delta, "drive reference", drive=episode, reference=episode, **on_axes)
    check(plots.gg_diagram, "drives", **on_axes)
    check(plots.jump_trajectory, "drive flight ax", drive=episode)
    check(plots.learning_curves, "runs x", runs=tmp_path)


def test_pictures():
    check(functools.partial(vector, 1), "render_mode render_size render_options")
    check(lambda **options: vector(1, render_options=options), "camera hud debug ghosts")
