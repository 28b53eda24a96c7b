"""Frames of a running env."""

import dataclasses
import gc
import sys
from pathlib import Path

import numpy as np
import pytest
from env_support import (
    ENV_IDS,
    SHORT,
    assert_same,
    corrupt,
    run_python,
    sensors_for,
    single,
    vector,
    wild_actions,
)
from scenes import changed, paintwork
from tiers import every_task

from slipangle.physics import load_track
from slipangle.physics.cars.loading import PRESETS

FILM = """
import numpy as np, env_support
frames = []
for env_id in env_support.ENV_IDS:
    env = env_support.single(env_id, render_mode="rgb_array", start="anywhere", control_hz=20)
    env.reset(seed=0)
    first = env.render()
    for _ in range(40):
        env.step([1, 0, 0, 0])
    frames.append([first, env.render()])
np.save({path!r}, frames)
"""


def test_with_no_display_frames_show_the_car_and_change_as_it_moves(tmp_path):
    path = str(tmp_path / "frames.npy")
    run_python(FILM.format(path=path), SDL_VIDEODRIVER=None, DISPLAY=None, WAYLAND_DISPLAY=None)
    assert np.load(path).shape == (len(ENV_IDS), 2, 400, 600, 3)
    for first, last in np.load(path):
        assert all(len(paintwork(frame[180:360, 200:400])[0]) > 200 for frame in (first, last))
        assert (first != last).any(axis=-1).mean() > 0.02


def test_cones_are_drawn_in_their_colours():
    road, frames = load_track("skid-pad"), []
    cones = np.column_stack([road.points(3.0)[:, :2], np.zeros(len(road.x))])
    for track in road, dataclasses.replace(road, cones=cones):
        env = single(track=track, start="line", render_mode="rgb_array")
        env.reset(seed=0)
        frames.append(env.render().astype(int))
    red, green, blue = frames[1][(frames[0] != frames[1]).any(axis=-1)].T
    assert len(blue) > 100
    assert np.median(blue / np.maximum(red, green)) > 2  # Far ones fade into the haze.


def test_a_model_car_between_barriers_is_drawn_indoors():
    env = single(car="f1tenth", track="indoor-v1-0", start="line", render_mode="rgb_array")
    env.reset(seed=0)
    red, green, blue = env.render().astype(int).transpose(2, 0, 1)
    assert np.mean(green > np.maximum(red, blue) + 20) < 0.001  # No grass and no trees.
    assert np.mean(np.minimum(red, green) > blue + 80) > 0.01  # Yellow ducting.
    assert len(paintwork(env.render()[180:360, 200:400])[0]) > 200


@every_task
@pytest.mark.parametrize(("render_mode", "camera"), [("rgb_array", "follow"), ("human", "track")])
def test_rendering_leaves_the_trajectory_alone(env_id, render_mode, camera):
    sensors = sensors_for(env_id, "motion", "road", "terrain", "height_scan", "range_finders")
    settings = SHORT | {"max_episode_steps": 8, "control_hz": 120, "sensors": sensors, "num_tracks": 1}
    settings |= {"observation_noise": 0.01}
    options = {"camera": camera, "ghosts": 4, "debug": True}
    envs = vector(
        2, env_id, render_mode=render_mode, render_size=(96, 64), render_options=options, **settings
    )
    twin = vector(2, env_id, **settings)
    assert_same(envs.reset(seed=0), twin.reset(seed=0))
    for actions in wild_actions(20, 2):
        assert (envs.render() is None) == (render_mode == "human")
        assert_same(envs.step(actions), twin.step(actions))
    assert_same(envs.unwrapped.telemetry(), twin.unwrapped.telemetry())
    envs.close()


@every_task
def test_a_diverged_car_can_still_be_drawn(env_id):
    env = single(env_id, render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    corrupt(env)
    env.step([0, 0, 0, 0])
    assert env.render().shape == first.shape
    env.reset(seed=0)
    assert_same(env.render(), first)


@pytest.mark.parametrize("car", PRESETS)
def test_every_preset_stands_whole_in_the_middle_of_the_picture(car):
    env = single(car=car, track="oval", render_mode="rgb_array", render_options={"hud": False})
    env.reset(seed=0)
    x, y = paintwork(env.render())
    assert x.mean() == pytest.approx(300, abs=15)
    assert 150 < y.min() < y.max() - 30 < 350


def test_ghosts_are_the_other_cars_on_the_same_track():
    def first_frame(ghosts, tracks):
        options = {"ghosts": ghosts, "hud": False}
        envs = vector(2, track=["oval", "oval"], render_mode="rgb_array", render_options=options)
        envs.reset(seed=0, options={"track": tracks, "distance": [10, 20], "offset": [0, 3]})
        return envs.render()[0]

    alone = first_frame(0, [0, 0])
    assert_same(first_frame(1, [0, 1]), alone)
    x, _ = changed(first_frame(1, [0, 0]), alone)
    assert len(x) > 200
    assert x.max() < 300


@pytest.mark.release
@pytest.mark.skipif(sys.platform != "linux", reason="reads the resident memory from /proc")
@every_task
def test_memory_is_flat_over_ten_thousand_frames(env_id):
    """Resident memory, which counts SDL's surfaces too, over episodes on many tracks."""
    settings = SHORT | {"num_tracks": 64, "render_size": (300, 200), "render_options": {"debug": True}}
    envs, megabytes = vector(1, env_id, render_mode="rgb_array", **settings), []
    envs.reset(seed=0)
    for frame, actions in enumerate(wild_actions(11_000, 1), start=1):
        envs.step(actions)
        envs.render()
        if frame % 1000 == 0:
            gc.collect()
            megabytes.append(int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6)
    assert max(megabytes) - megabytes[0] < 10, megabytes
