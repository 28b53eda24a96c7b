"""The lidar against plane geometry."""

import dataclasses

import gymnasium as gym
import numpy as np
import pytest

from slipangle.physics import InputError, Patch, load_track, make_track

HALF = 5.0
STRAIGHT = make_track([(0, 0), (200, 0)], closed=False, width=2 * HALF, runoff=0)
REACH = 30.0


def make(track=STRAIGHT, count=1, car="roadster", threads=1, beams=1080, **lidar):
    lidar["count"] = beams
    arguments = {"car": car, "track": track, "sensors": ("lidar",), "lidar": lidar, "threads": threads}
    return gym.make_vec("slipangle/Racing-v1", count, **arguments).unwrapped


def scan(envs, seed=0, **place):
    place = {"distance": 50.0, "offset": 0.0, "heading": 0.0, "speed": 0.0} | place
    return envs.settings.sensor("lidar").reach * envs.reset(seed=seed, options=place)[0]


def between_walls(angles, offset=0.0):
    sines = np.sin(angles)
    return np.minimum((HALF - offset * np.sign(sines)) / np.maximum(abs(sines), 1e-9), REACH)


def test_by_default_it_has_the_beams_of_an_f1tenth_car():
    envs = gym.make_vec("slipangle/Racing-v1", 1, track=STRAIGHT, sensors=("lidar",)).unwrapped
    assert envs.observation_names[::1079] == ("lidar.beam_0", "lidar.beam_1079")
    assert scan(envs)[0] == pytest.approx(between_walls(np.linspace(-2.35, 2.35, 1080)), rel=1e-4)


@pytest.mark.parametrize(("count", "view"), [(1, 90), (37, 180), (64, 360), (2048, 359)])
def test_any_fan_sees_two_straight_walls_from_any_pose(count, view):
    random = np.random.default_rng(0)
    offset, heading = random.uniform(-3, 3, 19), np.append(random.uniform(-np.pi, np.pi, 16), [0, np.pi, 1.5])
    ranges = scan(make(count=19, beams=count, field_of_view=view), offset=offset, heading=heading)
    angles = np.radians(np.linspace(-view / 2, view / 2, count)) * (count > 1)
    angles = np.linspace(-np.pi, np.pi, count, endpoint=False) if view == 360 else angles
    assert ranges == pytest.approx(between_walls(heading[:, None] + angles, offset[:, None]), rel=1e-3)


def test_the_walls_of_an_open_track_go_on_past_its_start():
    assert scan(make(), distance=0.0)[0] == pytest.approx(scan(make())[0], rel=1e-4)


def test_it_follows_the_circles_of_a_ring():
    turns = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    ring = make_track(20 * np.column_stack([np.cos(turns), np.sin(turns)]), width=2 * HALF, runoff=0)
    inward = 20 * np.sin(np.linspace(-2.35, 2.35, 1080))
    outer, grazing = inward + np.sqrt(inward**2 + 25**2 - 20**2), inward**2 + 15**2 - 20**2
    ranges = np.where((inward > 0) & (grazing > 0), inward - np.sqrt(abs(grazing)), outer).clip(max=REACH)
    for found in scan(make(ring, 2), distance=[0.5, 70.0]):
        assert np.percentile(abs(found - ranges), 98) < 0.08


def test_at_a_crossing_it_sees_the_walls_that_stop_the_car_and_no_others():
    track, sensors = load_track("figure-of-eight"), ("lidar", "range_finders")
    fan = {"count": 91, "field_of_view": 270.0, "reach": 100.0}
    settings = {"track": track, "sensors": sensors, "lidar": fan, "range_finders": fan | {"target": "wall"}}
    envs = gym.make_vec("slipangle/Racing-v1", 128, **settings)
    seen = envs.reset(seed=0, options={"distance": np.linspace(0, track.length, 128, endpoint=False)})[0]
    assert np.mean(abs(seen[:, :91] - seen[:, 91:]) * 100 < 0.3) > 0.995


@pytest.mark.parametrize(
    ("heights", "up", "ahead"),
    [((1.5, 1.5), 0.8, 10.0), ((0.1, 0.1), 0.8, REACH), ((1.5, 1.5), 1.8, REACH), ((0.0, 1.0), 0.5, 14.0)],
    ids=["block", "step", "over the block", "ramp"],
)
def test_it_sees_what_stands_as_high_as_its_beams(heights, up, ahead):
    patch = Patch(start=60, length=8, right=-1, left=1, start_height=heights[0], end_height=heights[1])
    envs = make(STRAIGHT.with_patches(patch), beams=1, origin="rear_axle", position=(0, 0, up))
    axle = envs.batch.fleet.cars.read("wheels.spec.droop")[0, -1, 0]
    assert scan(envs, distance=50 - axle)[0, 0] == pytest.approx(ahead, abs=0.2)


def test_it_sees_the_side_and_the_back_of_a_block():
    track = STRAIGHT.with_patches(Patch(start=60, length=8, right=-1, left=1, start_height=2, end_height=2))
    place = {
        "distance": [64.0, 64.0, 75.0],
        "offset": [3.0, -3.5, 0.0],
        "heading": [-np.pi / 2, np.pi / 2, np.pi],
    }
    assert scan(make(track, 3, beams=1), **place)[:, 0] == pytest.approx([2.0, 2.5, 7.0], abs=0.01)


@pytest.mark.parametrize(("up", "ahead"), [(0.15, 10.0), (0.5, REACH)])
def test_a_low_lidar_sees_cones(up, ahead):
    track = dataclasses.replace(STRAIGHT, cones=[[60.0, 0.01, 0]])
    envs = make(track, beams=1, origin="rear_axle", position=(1.2, 0, up))
    assert scan(envs)[0, 0] == pytest.approx(ahead, abs=0.3)


def test_the_mounting_pose_moves_and_turns_the_beams():
    envs = make(beams=3, field_of_view=180, position=(1.0, 0.5, 0.0), yaw=90)
    assert scan(envs)[0] == pytest.approx([REACH, HALF - 0.5, REACH], abs=1e-3)
    assert scan(envs, heading=np.pi / 2)[0] == pytest.approx([HALF - 1, REACH, HALF + 1], abs=1e-3)
    points = envs.display.sensor_points(0)["lidar_points"]
    assert points[:, :2] == pytest.approx(np.array([[49.5, HALF], [49.5, -HALF]]), abs=0.01)


def test_noise_and_dropped_beams_have_their_stated_size():
    clean = scan(make(count=16))
    errors = (scan(make(count=16, noise=0.03)) - clean)[clean < 25]
    assert (errors.mean(), errors.std()) == pytest.approx((0, 0.03), abs=1e-3)
    dropped = scan(make(count=16, dropout=0.1))
    assert np.mean(dropped[clean < 25] == REACH) == pytest.approx(0.1, abs=0.01)
    assert np.array_equal(dropped[dropped < REACH], clean[dropped < REACH])


def test_a_car_reads_the_same_bits_in_any_row_and_pool_and_anew_at_each_step():
    faults = {"car": "f1tenth", "noise": 0.01, "dropout": 0.05}
    many = make(["indoor-v1-1", STRAIGHT, "indoor-v1-0"], 40, threads=2, **faults)
    first = scan(many, track=np.arange(40) % 3)
    assert np.array_equal(first[35], scan(make("indoor-v1-0", **faults), seed=35)[0])
    dropped, later = first[::3] == REACH, many.step(np.zeros((40, 4)))[0][::3]
    assert np.mean(later[dropped] == 1) < 0.3


def test_the_speedometer_reads_a_share_of_its_full_scale():
    env = gym.make("slipangle/Racing-v1", sensors=("speedometer",), speedometer={"full_scale": 8})
    assert env.reset(seed=0, options={"speed": 6.0})[0] == pytest.approx([0.75], abs=1e-3)


@pytest.mark.parametrize("wrong", [{"dropout": 2}, {"position": (1, 2)}, {"origin": "nose"}, {"noise": -1}])
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(InputError, match=f"lidar.{next(iter(wrong))}"):
        make(**wrong)
