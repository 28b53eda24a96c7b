"""A recording holds trailers and props, and its replay draws them."""

import numpy as np
import pytest
from env_support import MODES, vector
from prop_support import FLAT, yard

from slipangle.envs import Recorder, load_recording
from slipangle.envs.render.renderer import Renderer
from slipangle.envs.render.world.pose import scene_between
from slipangle.physics import InputError

ID, STEPS = "slipangle/Racing-v1", 16
TOWING = {"base": "rally", "trailer": "caravan"}


def recorded(path, mode="NextStep", signals=None, **settings):
    settings = {"track": yard(), "render_mode": "rgb_array", "render_options": {"hud": False}} | settings
    envs = vector(
        2, ID, autoreset_mode=mode, max_episode_steps=STEPS, disabled_ends=("crash",), **settings
    ).unwrapped
    with Recorder(envs, path / "drive.parquet", signals=signals):
        envs.reset(seed=0, options={"distance": 20, "offset": 0, "heading": 0, "speed": [0, 7]})
        for _ in range(STEPS):
            envs.render()
            envs.step(np.zeros(envs.action_space.shape))
    return envs, load_recording(path / "drive.parquet")


@pytest.mark.parametrize("mode", MODES[:2])
def test_an_episode_has_the_poses_of_its_own_props_up_to_its_last_state(tmp_path, mode):
    envs, recording = recorded(tmp_path, mode, signals=(), render_mode=None)
    still, struck = (recording.episode(env=row).props for row in range(2))
    assert struck["position"].shape == (STEPS + 1, len(yard().props), 3)
    assert np.ptp(still["position"], axis=0).max() == 0
    assert struck["position"][-1, -1, 0] > struck["position"][0, -1, 0] + 2
    for name, values in struck.items():
        assert values[-1] == pytest.approx(envs.props(final=True)[name][1], abs=1e-5)


@pytest.mark.parametrize("settings", [{}, {"car": TOWING, "track": FLAT}], ids=["props", "trailer"])
def test_a_replay_draws_what_the_env_drew(tmp_path, settings):
    envs, recording = recorded(tmp_path, **settings)
    renderer, episode = Renderer(options=envs.settings.render_options), recording.episode(env=1)
    replayed = [renderer.frame(episode.scene(index)) for index in range(len(episode))][-1]
    assert (replayed != envs.render()[1]).any(axis=-1).mean() < 0.002


def test_a_frame_between_two_steps_has_props_and_trailers_between_their_places(tmp_path):
    episode = recorded(tmp_path, car=TOWING, render_mode=None)[1].episode(env=1)
    before, after = episode.scene(-2), episode.scene(-1)
    half = scene_between(before, after, 0.5)
    assert half.signals["trailer_x"] == pytest.approx(episode.table["trailer_x"].tail(2).mean())
    assert half.props["position"][-1] == pytest.approx(episode.props["position"][-2:, -1].mean(axis=0))
    assert [episode.recording.units[name] for name in ("trailer_x", "hitch_angle")] == ["m", "rad"]


def test_with_no_props_there_are_none_to_ask_for(tmp_path):
    envs, recording = recorded(tmp_path, track=FLAT, render_mode=None)
    with pytest.raises(InputError, match="a track with props"):
        envs.props()
    with pytest.raises(InputError, match="no props"):
        _ = recording.episode().props
