"""What a car's own camera sees, in the debug overlay and as `state_pixels`."""

import numpy as np
import pytest
from env_support import PIXELS, vector

SIZE = (560, 400)
"""A unit of the HUD is then a pixel."""
CORNER = np.s_[14:110, -110:-14]


def test_the_debug_overlay_shows_each_rows_own_picture_in_a_corner():
    for debug in True, False:
        options = {"debug": debug, "hud": False}
        envs = vector(2, PIXELS, render_mode="rgb_array", render_size=SIZE, render_options=options)
        pictures = envs.reset(seed=0)[0]
        assert np.array_equal([frame[CORNER] for frame in envs.render()], pictures) == debug


@pytest.mark.parametrize("mode", ["grey", "depth", "labels"])
def test_any_picture_is_shown_in_colours_that_keep_its_values_apart(mode):
    camera = {"mode": mode, "channels": "first", "size": (32, 48), "view": "onboard"}
    envs = vector(1, PIXELS, render_mode="state_pixels", camera=camera, sensors=("motion",))
    values, shown = envs.reset(seed=0)[0]["image"][0, 0], envs.render()[0]
    assert (shown.shape, shown.dtype) == ((32, 48, 3), np.uint8)
    if mode == "depth":
        lightness = shown[..., 0].ravel()[values.ravel().argsort()].astype(int)
        assert (np.diff(lightness) <= 0).all()
        assert np.ptp(lightness) > 128
    else:
        assert len(np.unique(shown.reshape(-1, 3), axis=0)) == len(np.unique(values)) > 2
