"""Choosing where and how an episode starts, and from how much of the pool."""

import contextlib

import numpy as np
import pytest
from env_support import ENV_IDS, assert_same, hold, ring, single, straight, vector, wild_actions

from slipangle.physics import InputError, Simulation, make_track

PLACE = {"distance": 30, "offset": -2, "height": 1.5, "heading": 0.3, "roll": 0.1, "pitch": -0.2}
MOTION = {"speed": 12, "velocity": (1, 2, 3), "angular_velocity": (0.1, 0.2, 0.3)}


@pytest.mark.parametrize("start", ["line", "anywhere", "rolling"])
def test_options_place_a_car_as_a_simulation_does(start):
    track = ring()
    env, simulation = single(track=track, start=start), Simulation(track=track)
    env.reset(seed=0, options=PLACE | MOTION)
    simulation.place(**PLACE | MOTION)
    expected = simulation.telemetry()
    assert_same(env.unwrapped.telemetry(*expected), expected)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_what_is_left_out_is_drawn_and_autoresets_forget_the_rest(env_id):
    envs = vector(20, env_id, start="line", max_episode_steps=1, autoreset_mode="SameStep")
    speeds = np.linspace(1, 20, 20)
    envs.reset(seed=0, options={"speed": speeds})
    assert envs.telemetry()["vx"] == pytest.approx(speeds, rel=1e-5)
    assert len(set(envs.telemetry()["track_index"])) > 1
    envs.step(np.zeros(envs.action_space.shape))
    assert not envs.telemetry()["speed"].any()


def test_options_reach_only_the_rows_of_the_mask():
    envs = vector(4, track=ring(), start="line")
    envs.reset(seed=0)
    envs.reset(options={"distance": [10, 20, 30, 40], "reset_mask": np.array([False, True, False, True])})
    assert envs.telemetry()["distance"][[1, 3]] == pytest.approx([20, 40], abs=0.01)
    assert abs(envs.telemetry()["x"][[0, 2]]).max() < 0.01


def test_a_state_starts_a_new_episode_with_that_very_car():
    settings = {"start": "rolling", "randomize": {"chassis.mass": (900, 1300)}, "num_variants": 16}
    source, envs = vector(1, **settings), vector(3, **settings)
    source.reset(seed=0)
    for _ in range(5):
        source.step(hold(source, throttle=1))
    before = source.telemetry()["progress"]
    _, info = envs.reset(seed=4, options={"state": source.get_state()})
    assert not any(info[key].any() for key in ("progress", "episode_steps", "episode_return"))
    for actions in wild_actions(5, 1):
        assert_same(envs.step(actions.repeat(3, 0))[0][2], source.step(actions)[0][0])
    assert envs.telemetry()["progress"] == pytest.approx(
        source.telemetry()["progress"][0] - before[0], abs=1e-3
    )
    envs.reset()
    assert len(set(envs.telemetry()["distance"])) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sped": 3}, "did you mean 'speed'"),
        ({"speed": np.nan}, "speed = nan must be a finite number"),
        ({"speed": [1, 2, 3]}, r"speed has shape \(3,\); expected shape \(2,\)"),
        ({"offset": 500}, "offset = 500 must be between the walls"),
        ({"height": -1}, "height = -1 must be a finite number from 0"),
        ({"distance": 100}, "distance = 100 must be from 0 to below 60 on the open track"),
        ({"state": "then"}, "must be a Snapshot"),
        ({"state": "then", "speed": 1}, "must leave out speed"),
    ],
)
def test_a_wrong_option_is_refused_and_changes_nothing(options, message):
    envs = vector(2, track=[ring(), straight(60)])
    envs.reset(seed=0)
    before = envs.get_state().fields
    with pytest.raises(InputError, match=message):
        envs.reset(seed=1, options=options)
    assert_same(envs.get_state().fields, before)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_difficulty_keeps_episodes_to_the_easiest_tracks_until_it_is_raised(env_id):
    envs = vector(256, env_id, num_tracks=8, difficulty=0.25)
    easiest = np.argsort([envs.batch.task.hardness(track) for track in envs.tracks])[:2]
    assert set(envs.reset(seed=0)[1]["track_index"]) == set(easiest)
    envs.set_difficulty(1.0)
    assert set(envs.reset()[1]["track_index"]) == set(range(8))
    with pytest.raises(InputError, match="difficulty = 0 must be above 0"):
        envs.set_difficulty(0)


@pytest.mark.parametrize(("surface", "scale", "share"), [("ice", 1.0, 0.1), ("asphalt", 0.25, 0.25)])
def test_a_rolling_start_is_slower_by_the_root_of_the_grip(surface, scale, share):
    def speeds(surface, scale):
        slippery = {"randomize": {"surface.grip": (scale, scale)}, "num_variants": 1}
        envs = vector(8, track=ring(surface=surface), start="rolling", **slippery)
        envs.reset(seed=0)
        return envs.telemetry()["speed"]

    assert speeds(surface, scale) == pytest.approx(np.sqrt(share) * speeds("asphalt", 1.0), rel=1e-4)


@pytest.mark.parametrize(
    ("closed", "start", "fits"), [(False, "rolling", 1), (True, "line", 1), (True, "anywhere", 0)]
)
def test_an_offset_must_fit_only_where_the_car_can_start(closed, start, fits):
    angle = np.linspace(0, 2 * np.pi if closed else 3, 96, endpoint=False)
    width = 22 + 16 * np.cos(angle)
    track = make_track(200 * np.column_stack([np.sin(angle), -np.cos(angle)]), width=width, closed=closed)
    envs = vector(1, track=track, start=start)
    with contextlib.nullcontext() if fits else pytest.raises(InputError, match="between the walls"):
        envs.reset(options={"offset": 18})
        assert envs.telemetry()["offset"] == pytest.approx(18, abs=0.01)
