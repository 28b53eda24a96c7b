import gymnasium as gym
import numpy as np
import pytest
from env_support import OFF_ROAD, vector

from slipangle.agents import load_policy
from slipangle.physics import InputError, generate_terrain
from support import shaped


def make(count, **settings):
    return gym.make_vec(OFF_ROAD, count, actions=("throttle", "brake", "steer"), **settings)


def straight(envs, speed):
    """Drives at the waypoint."""
    column = envs.observation_names.index("task.way_ahead")

    def drive(seen):
        short = speed - envs.telemetry("vx")["vx"]
        bearing = np.arctan2(seen[:, column + 1], seen[:, column])
        return np.column_stack(
            [(0.5 * short).clip(0, 1), (-0.3 * short).clip(0, 1), (2 * bearing).clip(-1, 1)]
        )

    return drive


def first_episodes(envs, driver):
    seen, count = envs.reset(seed=0)[0], envs.num_envs
    ends, returns = np.full(count, "", object), np.zeros(count)
    while (going := ends == "").any():
        seen, rewards, _, _, info = envs.step(driver(seen))
        ends, returns = np.where(going, info["end_reason"], ends), returns + rewards * going
    return ends, returns


def test_the_scan_gives_the_heights_round_the_car():
    terrain = generate_terrain(difficulty=1, size=64)
    envs = make(4, track=terrain, sensors=("height_scan",))
    seen = envs.reset(seed=0, options={"x": [20, 30, 40, 45], "y": 25})[0]
    now = {name: values[:, None, None] for name, values in envs.telemetry("x", "y", "z", "yaw").items()}
    grid = 2.5 * (np.linspace(-1, 3.8, 13)[:, None] + 1j * np.linspace(-1.6, 1.6, 9))
    points = now["x"] + 1j * now["y"] + grid * np.exp(1j * now["yaw"])
    expected = (terrain.ground_height(points.real, points.imag) - now["z"] + 0.62) / 2.5
    np.testing.assert_allclose(seen.reshape(expected.shape), expected, atol=1e-3)


def test_on_level_ground_driving_at_the_waypoints_finishes():
    envs = make(16, track="open-ground")
    ends, returns = first_episodes(envs, straight(envs, 8))
    assert (ends == "finish").all()
    assert returns.min() > 4 * 2


def test_waypoints_stay_on_a_small_terrain():
    envs = make(256, track=shaped(lambda x, y: 0 * x, size=30, spacing=1))
    envs.reset(seed=0)
    assert 5 < np.abs(envs.telemetry("goal")["goal"]).max() < 15


@pytest.mark.parametrize("action", [(0, 1, 0), (0.3, 0, 1), (-0.3, 0, 1), "rocking"])
def test_standing_circling_and_rocking_fail_and_earn_nothing(action):
    envs = make(16, track="open-ground", stall_time=10)

    def drive(_):
        swing = np.sign(np.sin(2 * envs.telemetry("time")["time"]))
        return np.outer(swing, (0.5, 0, 0)) if action == "rocking" else np.tile(np.float32(action), (16, 1))

    ends, returns = first_episodes(envs, drive)
    assert "finish" not in ends
    assert returns.max() < 0


def test_a_car_on_its_roof_has_rolled_over():
    envs = make(1, track="open-ground")
    envs.reset(seed=0, options={"roll": np.pi})
    assert envs.step(np.zeros((1, 3)))[4]["end_reason"][0] == "rollover"


@pytest.mark.release
def test_the_scripted_driver_gets_through_where_driving_straight_does_not():
    envs = make(128, num_tracks=32, track_split="test")
    assert (first_episodes(envs, load_policy("scripted", envs))[0] == "finish").mean() >= 0.9
    for speed in 4, 6, 8:
        assert (first_episodes(envs, straight(envs, speed))[0] == "finish").mean() < 0.5


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: make(1, track="oval"), "nor a built-in terrain"),
        (lambda: vector(1, track="open-ground"), "must be a track"),
        (lambda: make(1, sensors=("road",)), "'road' needs a track"),
        (lambda: vector(1, sensors=("height_scan",)), "needs a terrain"),
        (lambda: make(1, track="open-ground").reset(options={"distance": 3}), "'distance' is unknown"),
        (lambda: make(1, track=["open-ground", "terrain-0"]).reset(options={"x": 3}), "give track too"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
