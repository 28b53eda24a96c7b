import dataclasses

import numpy as np
import pytest
from env_support import ENV_IDS, WHEELBASE, ring, straight, vector

from slipangle.physics.tracks.patches import Patch
from slipangle.physics.tracks.surfaces import GRAVEL

REACH = 20 * WHEELBASE
"""Of the patches' sensor, at rest."""


def seen(track, sensor, **options):
    envs = vector(1, track=track, start="line", sensors=sensor)
    values = envs.reset(seed=0, options=options)[0][0]
    return {name.partition(".")[2]: value for name, value in zip(envs.observation_names, values, strict=True)}


def nearness(distance, reach=REACH):
    return pytest.approx(2 - 2 * np.sqrt(distance / reach), abs=0.002)


def lit(values):
    return {name for name, value in values.items() if value}


def block(start, length=1.0, **others):
    return Patch(start=start, length=length, start_height=1, end_height=1, **others)


def test_walls_read_a_half_at_the_cars_own_width_from_them():
    width = 2 * vector(1).batch.fleet.cars.read("spec.outline.half")[0, 1]
    values = seen(straight(width=10, runoff=width), "walls", offset=5 - width / 2)
    assert values.pop("right") == pytest.approx(width / (width + 10))
    assert [*values.values()] == pytest.approx([0.5] * 5, abs=1e-3)


def test_a_clear_road_shows_no_patches():
    assert not lit(seen(ring(), "patches"))


@pytest.mark.parametrize(
    ("right", "left", "thirds"),
    [(-6, -3, ["right"]), (-0.1, 0.1, ["middle"]), (1, 3, ["middle", "left"]), (6.5, 7, ["left"])],
)
def test_even_a_thin_obstacle_shows_in_the_thirds_of_the_road_that_it_blocks(right, left, thirds):
    values = seen(
        straight(width=12, runoff=3).with_patches(block(20.3, 0.01, right=right, left=left)), "patches"
    )
    assert lit(values) == {f"{name}_{third}" for name in ("obstacle", "height") for third in thirds}
    assert values[f"obstacle_{thirds[0]}"] == nearness(20.3)
    assert values[f"height_{thirds[0]}"] == pytest.approx(np.sqrt(1 / WHEELBASE))


def test_ice_does_not_hide_the_gap_beyond_it():
    track = straight().with_patches(
        Patch(start=10, length=50, surface="ice"), Patch(start=30, length=5, depth=2)
    )
    values = seen(track, "patches")
    assert values["slippery_middle"] == pytest.approx(2 - 2 * np.sqrt(10 / REACH), abs=0.1)
    assert values["loss_middle"] == pytest.approx(0.9)
    assert values["obstacle_middle"] == nearness(30)
    assert values["height_middle"] == pytest.approx(-np.sqrt(2 / WHEELBASE))


def test_a_change_of_the_roads_own_surface_shows():
    track = straight()
    track = dataclasses.replace(track, surface=np.where(track.distance < 20, 0, GRAVEL).astype(np.uint8))
    assert seen(track, "patches")["loss_left"] == pytest.approx(0.4)


def test_patches_show_from_four_seconds_further_at_speed_and_not_once_passed():
    track = straight().with_patches(block(120))
    assert not lit(seen(track, "patches")) | lit(seen(track, "patches", distance=130))
    assert seen(track, "patches", speed=30)["obstacle_left"] == nearness(120, REACH + 4 * 30)


def test_a_patch_shows_across_the_start_of_a_circuit():
    track = ring().with_patches(block(10))
    assert seen(track, "patches", distance=track.length - 15)["obstacle_middle"] == nearness(25)


def test_each_row_sees_the_patches_of_its_own_track():
    tracks = [straight().with_patches(block(30)), ring(), ring().with_patches(block(10))]
    envs = vector(3, track=tracks, start="line", sensors="patches")
    values = envs.reset(seed=0, options={"track": [0, 1, 2]})[0][:, 0]
    assert values.tolist() == [nearness(30), 0, nearness(10)]


@pytest.mark.parametrize("env_id", [each for each in ENV_IDS if not each.endswith("-v0")])
def test_the_default_sensors_see_whatever_can_end_an_episode(env_id):
    plain = straight(runoff=8)
    patches = block(25), Patch(start=25, length=3, depth=2), Patch(start=25, length=3, surface="ice")
    tracks = [plain, straight(runoff=1), *map(plain.with_patches, patches)]
    envs = vector(len(tracks), env_id, track=tracks, start="line")
    rows = envs.reset(seed=0, options={"track": np.arange(len(tracks))})[0]
    assert (abs(rows[1:] - rows[0]).max(axis=1) > 0.3).all()
