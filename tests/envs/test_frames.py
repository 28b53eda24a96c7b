"""Frames of a running env."""

import numpy as np
import pytest
from env_support import ENV_IDS, SHORT, assert_same, corrupt, run_python, single, vector, wild_actions

from slipangle.envs.render import palette

pytestmark = pytest.mark.parametrize("env_id", ENV_IDS)

FILM = """
import numpy as np, env_support
env = env_support.single({env_id!r}, render_mode="rgb_array")
env.reset(seed=0)
frames = [env.render()]
for _ in range(40):
    env.step([1, 0, 0, 0])
np.save({path!r}, [*frames, env.render()])
"""


def test_with_no_display_frames_show_the_car_and_change_as_it_moves(env_id, tmp_path):
    path = str(tmp_path / "frames.npy")
    run_python(
        FILM.format(env_id=env_id, path=path), SDL_VIDEODRIVER=None, DISPLAY=None, WAYLAND_DISPLAY=None
    )
    first, last = frames = np.load(path)
    assert frames.shape == (2, 400, 600, 3)
    for middle in frames[:, 100:320, 200:400].astype(int):
        assert (np.abs(middle - palette.BODY[:3]).max(axis=-1) < 20).sum() > 50
    assert (first != last).any(axis=-1).mean() > 0.02


@pytest.mark.parametrize("render_mode", ["rgb_array", "human"])
def test_rendering_leaves_the_trajectory_alone(env_id, render_mode):
    settings = SHORT | {"max_episode_steps": 8, "control_hz": 120}
    envs, twin = (
        vector(2, env_id, render_mode=render_mode, render_size=(96, 64), **settings),
        vector(2, env_id, **settings),
    )
    assert_same(envs.reset(seed=0), twin.reset(seed=0))
    for actions in wild_actions(20, 2):
        assert (envs.render() is None) == (render_mode == "human")
        assert_same(envs.step(actions), twin.step(actions))
    envs.close()


def test_a_diverged_car_can_still_be_drawn(env_id):
    env = single(env_id, render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    corrupt(env)
    env.step([0, 0, 0, 0])
    assert env.render().shape == first.shape
    env.reset(seed=0)
    assert_same(env.render(), first)
