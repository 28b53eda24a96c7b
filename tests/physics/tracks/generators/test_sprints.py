import numpy as np

from slipangle.physics import load_track


def test_a_sprint_circuit_is_short_level_and_of_even_width():
    for index in range(12):
        track = load_track(f"sprint-v1-{index}")
        width = track.width_left + track.width_right
        assert track.closed
        assert 620 <= track.length <= 760
        assert 10 < width.min() <= width.max() <= 13
        assert np.abs(track.curvature).max() < 1 / 7
        assert not np.any([track.z, track.bank])
