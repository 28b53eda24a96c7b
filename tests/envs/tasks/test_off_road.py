import functools
import json

import gymnasium as gym
import numpy as np
import pytest
from env_support import OFF_ROAD, assert_same, hold, vector
from learning import straight_driver
from PIL import Image

from slipangle.agents import evaluate
from slipangle.physics import InputError, generate_terrain
from support import shaped

LEVEL, WHEELBASE = "open-ground", 2.5
make = functools.partial(gym.make_vec, OFF_ROAD)


def first_episodes(envs, driver, steps=1500):
    """The last info of each row's first episode."""
    seen, last = envs.reset(seed=0)
    for _ in range(steps):
        if not (going := last["end_reason"] == "").any():
            break
        seen, _, _, _, info = envs.step(driver(seen))
        last = {name: np.where(going, info[name], last[name]) for name in last if name != "reward_terms"}
    return last


def test_the_scan_gives_the_heights_round_the_car():
    terrain = generate_terrain(difficulty=1, size=64)
    envs = make(4, track=terrain, sensors=("height_scan",))
    seen = envs.reset(seed=0, options={"x": [20, 30, 40, 45], "y": 25})[0]
    now = {name: values[:, None, None] for name, values in envs.telemetry("x", "y", "z", "yaw").items()}
    grid = WHEELBASE * (np.linspace(-1, 3.8, 13)[:, None] + 1j * np.linspace(-1.6, 1.6, 9))
    points = now["x"] + 1j * now["y"] + grid * np.exp(1j * now["yaw"])
    expected = (terrain.ground_height(points.real, points.imag) - now["z"] + 0.62) / (0.4 * WHEELBASE)
    np.testing.assert_allclose(seen.reshape(expected.shape), expected.clip(-5, 5), atol=2e-3)


def test_beyond_the_edge_the_scan_reads_a_wall():
    terrain = shaped(lambda x, y: 0.1 * x, size=20, spacing=1)
    envs = make(1, track=terrain, sensors=("height_scan",))
    seen = envs.reset(seed=0, options={"x": 7, "y": 0, "heading": 0})[0].reshape(13, 9)
    assert seen[-1] == pytest.approx(1 + 0.6 * WHEELBASE - envs.telemetry()["z"][0] + 0.62, abs=1e-3)


def test_the_task_sensor_points_at_the_goal():
    envs = make(16, track=shaped(lambda x, y: 0 * x, size=200, spacing=50), sensors=("task",))
    seen, now = envs.reset(seed=0)[0], envs.telemetry()
    way = (now["goal"] @ [1, 1j] - now["x"] - 1j * now["y"]) * np.exp(-1j * now["yaw"])
    assert (seen[:, 0] + 1j * seen[:, 1]) * seen[:, 2] * 12 * WHEELBASE == pytest.approx(way, abs=1e-3)
    assert 12 * WHEELBASE <= np.abs(way).min() < np.abs(way).max() <= 18 * WHEELBASE


def test_a_seed_gives_the_same_waypoints_at_any_pace_and_the_reward_is_the_way_and_the_waypoints():
    def drive(speed):
        envs, goals = make(1, track=LEVEL, waypoints=4, rewards={"steering": 0}), []
        seen, info = envs.reset(seed=3)
        driver, legs = straight_driver(envs, speed), info["to_waypoint"][0]
        while not info["end_reason"][0]:
            goals.append(tuple(envs.telemetry("goal")["goal"][0]))
            seen, _, _, _, info = envs.step(driver(seen))
        goals = np.array([*dict.fromkeys(goals)])
        legs += np.linalg.norm(np.diff(goals, axis=0), axis=1).sum()
        assert (info["end_reason"][0], info["waypoints_reached"][0]) == ("finish", 4)
        assert info["to_waypoint"][0] < 1.6 * WHEELBASE
        assert 0.1 * (legs - 7 * 1.6 * WHEELBASE) < info["episode_return"][0] - 4 * 2 < 0.1 * legs
        return goals

    assert_same(drive(5), drive(8))


def test_waypoints_stay_on_a_small_terrain():
    envs = make(256, track=shaped(lambda x, y: 0 * x, size=30, spacing=1))
    envs.reset(seed=0)
    assert 5 < np.abs(envs.telemetry("goal")["goal"]).max() < 15


CHEATS = {
    "parking": lambda envs, time: hold(envs, brake=1),
    "doughnuts": lambda envs, time: hold(envs, throttle=1, steer=1),
    "slow circles in reverse": lambda envs, time: hold(envs, throttle=-0.3, steer=1),
    "rocking": lambda envs, time: hold(envs, throttle=0.5 * np.sign(np.sin(time))),
    "weaving": lambda envs, time: hold(envs, throttle=0.2, steer=np.sign(np.cos(time))),
    "riding the wall": lambda envs, time: hold(envs, throttle=0.15, steer=0.02),
    "hopping": lambda envs, time: hold(envs) + np.outer(time % 1.5 < 0.8, (0, 0, 0, 1)),
    "crashing at once": lambda envs, time: hold(envs, throttle=1),
}


@functools.cache
def honest():
    envs = make(16, track=LEVEL)
    return first_episodes(envs, straight_driver(envs, 3), 400)["episode_return"]


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_does_worse_than_a_slow_honest_driver_from_every_start(cheat):
    envs = make(16, track=LEVEL)
    last = first_episodes(envs, lambda _: CHEATS[cheat](envs, envs.telemetry("time")["time"]), 400)
    assert not last["is_success"].any()
    assert (last["episode_return"] < honest()).all()
    assert last["episode_return"].mean() < 0 < honest().min()


def test_a_car_on_its_roof_has_rolled_over():
    envs = make(1, track=LEVEL)
    envs.reset(seed=0, options={"roll": np.pi})
    assert envs.step(hold(envs))[4]["end_reason"][0] == "rollover"


def test_a_snapshot_replays_in_another_row_of_another_env():
    envs, other = make(3, num_tracks=2, start="rolling"), make(17, num_tracks=2)
    envs.reset(seed=0), other.reset(seed=5)
    other.set_state(envs.get_state(2), [16])
    for _ in range(10):
        assert_same(other.step(hold(other, 0.5))[0][16], envs.step(hold(envs, 0.5))[0][2])


def test_an_image_is_a_track_and_its_settings_make_the_same_env_again(tmp_path):
    Image.fromarray(np.tile(np.arange(0, 255, 5, np.uint8), (40, 1))).save(path := tmp_path / "ramp.png")
    envs = make(1, track={"source": path, "spacing": 2, "height": 5.1})
    stored = json.loads(envs.settings.model_dump_json())["track"]
    for each in envs, make(1, track=stored), make(1, track=envs.settings.portable()["track"]):
        each.reset(seed=0, options={"x": 60, "y": 40})
        assert each.telemetry()["z"] == pytest.approx(0.05 * 60 + 0.62, abs=0.01)


def test_both_drivers_finish_on_a_few_unseen_terrains():
    assert evaluate(OFF_ROAD, "pretrained", 16)["success_rate"] >= 0.8
    assert evaluate(OFF_ROAD, "scripted", 4, waypoints=1)["success_rate"] == 1


@pytest.mark.release
def test_the_drivers_get_through_where_driving_straight_does_not():
    assert evaluate(OFF_ROAD, "pretrained", 256)["success_rate"] >= 0.9
    assert evaluate(OFF_ROAD, "scripted", 128)["success_rate"] >= 0.9
    for speed in 4, 7:
        straight = straight_driver(make(1, track=LEVEL), speed)
        assert evaluate(OFF_ROAD, straight, 64)["success_rate"] < 0.5


@pytest.mark.release
def test_the_scripted_driver_takes_the_crawler_through():
    assert evaluate(OFF_ROAD, "scripted", 48, car="crawler")["success_rate"] >= 0.75


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: make(1, track="oval"), "nor a built-in terrain"),
        (lambda: vector(1, track=LEVEL), "must be a track"),
        (lambda: make(1, track=np.zeros((9, 9))), "has no scale; give load_terrain"),
        (lambda: make(1, track={"source": np.zeros((9, 9)), "spaceing": 1}), "did you mean 'spacing'"),
        (lambda: make(1, track_generator="indoor-v1"), "track_generator is for tracks"),
        (lambda: make(1, num_tracks=513), "num_tracks = 513"),
        (lambda: make(1, sensors=("road",)), "'road' needs a track"),
        (lambda: vector(1, sensors=("height_scan",)), "needs a terrain"),
        (lambda: make(1, track=LEVEL).reset(options={"distance": 3}), "'distance' is unknown"),
        (lambda: make(1, track=LEVEL).reset(options={"x": 300}), "must be on the terrain"),
        (lambda: make(1, track=[LEVEL, "terrain-0"]).reset(options={"x": 3}), "give track too"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
