"""Range finders and the lidar on a terrain."""

import numpy as np
import pytest
from env_support import OFF_ROAD, vector

from slipangle.physics import Prop, flat_terrain, generate_terrain
from support import shaped

FAN = {"count": 24, "field_of_view": 360, "reach": 30}
ANGLES = (np.arange(24) - 12) * np.pi / 12


def ranges(terrain, sensor, options, count=1, **more):
    envs = vector(count, OFF_ROAD, track=terrain, sensors=(sensor,), **{sensor: FAN | more})
    return 30 * envs.reset(seed=0, options=options)[0], envs.telemetry()


@pytest.mark.parametrize("sensor", ["range_finders", "lidar"])
def test_on_level_ground_a_ray_meets_the_edge(sensor):
    seen, _ = ranges(shaped(lambda x, y: 0 * x, 50, 10), sensor, {"x": 12, "y": -7, "heading": 0.3})
    ways = np.array([np.cos(ANGLES + 0.3), np.sin(ANGLES + 0.3)])
    expected = ((25 * np.sign(ways) - [[12], [-7]]) / ways).min(axis=0).clip(max=30)
    assert seen[0] == pytest.approx(expected, abs=1e-3)


def test_a_beam_meets_a_slope_where_that_is_as_high_as_the_lidar():
    terrain = shaped(lambda x, y: 0.2 * np.maximum(x - 5, 0), 100, 1)
    seen, now = ranges(terrain, "lidar", {"heading": 0}, position=(1, 0, 0.5))
    ahead = 5 + (now["z"][0] + 0.5) / 0.2 - 1
    assert seen[0] == pytest.approx(np.minimum(ahead / np.maximum(np.cos(ANGLES), 1e-9), 30), abs=0.01)


def test_rays_stop_at_the_first_hill_or_rock():
    terrain, along = generate_terrain(difficulty=1), np.arange(0, 30, 0.01)
    seen, now = ranges(terrain, "range_finders", {"x": np.linspace(40, 90, 16), "y": 50}, 16)
    ways = np.exp(1j * np.add.outer(now["yaw"], ANGLES))[..., None]
    points = (now["x"] + 1j * now["y"])[:, None, None] + ways * along
    is_met = terrain.ground_height(points.real, points.imag) >= now["z"][:, None, None]
    expected = np.where(is_met.any(axis=-1), along[is_met.argmax(axis=-1)], 30)
    assert 0.3 < (expected < 30).mean() < 0.95
    assert (np.abs(seen - expected) < 0.02).mean() > 0.98


@pytest.mark.release
@pytest.mark.parametrize("sensor", ["range_finders", "lidar"])
def test_a_ray_meets_a_prop_on_a_terrain(sensor):
    terrain = flat_terrain().with_props(Prop(x=10, y=0, size=(2, 2, 2), fixed=True))
    assert ranges(terrain, sensor, {"heading": 0})[0][0] == pytest.approx(np.where(ANGLES, 30, 9), abs=0.01)
