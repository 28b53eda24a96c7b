import gymnasium as gym
import numpy as np
import pytest

from slipangle.agents import evaluate
from slipangle.physics import InputError, load_track


def test_an_indoor_circuit_is_level_walled_and_fit_for_a_model_car():
    for index in range(12):
        track = load_track(f"indoor-v1-{index}")
        outer_radius = 1 / np.maximum(abs(track.curvature), 1e-9)
        outer_radius += np.where(track.curvature > 0, track.width_right, track.width_left)
        assert track.closed
        assert 60 < track.length < 700
        assert 1.0 < np.median(track.width_left + track.width_right) < 4.0
        assert outer_radius.min() > 1.2
        assert not np.any([track.z, track.runoff_left, track.runoff_right])


def test_an_env_takes_its_pool_from_a_named_generator():
    pool = {"track_generator": "indoor-v1", "num_tracks": 2, "track_seed": 3, "track_split": "validation"}
    tracks = gym.make("slipangle/Racing-v1", car="f1tenth", **pool).unwrapped.tracks
    assert [track.name for track in tracks] == ["indoor-v1-validation-3-0", "indoor-v1-validation-3-1"]
    with pytest.raises(InputError, match=r"track_generator.*indoor-v1"):
        gym.make("slipangle/Racing-v1", track_generator="indoor")


def test_the_scripted_driver_laps_unseen_indoor_circuits():
    results = evaluate("Racing-v1", "scripted", 16, car="f1tenth", track_generator="indoor-v1", line=False)
    assert results["success_rate"] == 1
    assert results["details"][0]["track"] == "indoor-v1-test-0-0"


def test_a_car_with_a_low_top_speed_has_time_for_its_lap():
    slow = {"actions": ("speed", "steer_angle"), "action_ranges": {"speed": np.float32(1.5)}}
    results = evaluate("Racing-v1", "scripted", 1, car="f1tenth", track="indoor-v1-0", line=False, **slow)
    assert results["success_rate"] == 1
