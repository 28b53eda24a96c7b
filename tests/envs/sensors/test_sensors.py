"""Observations against the geometry of simple tracks, and actions against the controls that they set."""

import numpy as np
import pytest
from env_support import (
    GRAND_PRIX,
    ROW_IDS,
    WHEELBASE,
    G,
    assert_same,
    follow,
    hold,
    ring,
    rough_batch,
    straight,
    turn_over,
    vector,
    wild_actions,
)

from slipangle.agents import load_policy

GROUPS = {"motion": 11, "position": 5, "road": 40, "drivetrain": 3, "wheels": 20, "last_action": 4}
SHARES = (np.arange(1, 11) / 10) ** 1.5


def named(envs, observations):
    return dict(zip(envs.observation_names, observations[0], strict=True))


def road(seen, name):
    return np.array([seen[f"road.{name}_{point}"] for point in range(10)])


def after(track, steps, driver):
    envs = vector(1, track=track, start="line", sensors=tuple(GROUPS))
    observations = envs.reset(seed=0)[0]
    for _ in range(steps):
        observations = envs.step(driver(envs))[0]
    return named(envs, observations), {name: values[0] for name, values in envs.telemetry().items()}


@pytest.mark.parametrize("env_id", ROW_IDS)
def test_every_entry_has_its_own_name_varies_and_is_about_one(env_id):
    race = {"grid": 8, "start": "scattered"} if env_id == GRAND_PRIX else {}
    envs = vector(64, env_id, **{"start": "rolling", "num_tracks": 16} | race)
    driver, observations = load_policy("scripted", envs), envs.reset(seed=0)[0]
    for _ in range(100):  # A course may begin with a long straight.
        observations = envs.step(driver(observations))[0]
    seen = np.concatenate([envs.step(actions)[0] for actions in wild_actions(60, 64)])
    assert len(set(envs.observation_names)) == seen.shape[1] == envs.single_observation_space.shape[0]
    # Wild driving reaches neither all of a task's own entries, nor ice. Their own tests cover them.
    still = np.array(envs.observation_names)[seen.std(axis=0) <= 0.01]
    even_run_off = ("walls.left_", "walls.right_") if "Stunt" in env_id else ()
    level = ("motion.vz",) if "Parking" in env_id else ()
    assert [name for name in still if not name.startswith(("task.", "patches.", *even_run_off, *level))] == []
    # A drift holds the car at about 45 degrees to the road, where this entry reads 2.8.
    sideways = [name == "position.heading_sin" and "Drift" in env_id for name in envs.observation_names]
    large = np.sqrt((seen**2).mean(axis=0)) >= np.where(sideways, 3, 2)
    assert np.array(envs.observation_names)[large].tolist() == []


@pytest.mark.parametrize("sensors", [*((group,) for group in GROUPS), tuple(reversed(GROUPS))])
def test_groups_come_in_the_order_given_and_do_not_affect_each_other(sensors):
    whole, part = (vector(1, start="rolling", sensors=each) for each in (tuple(GROUPS), sensors))
    groups = [name.split(".")[0] for name in part.observation_names]
    assert groups == [group for group in sensors for _ in range(GROUPS[group])]
    for envs in (whole, part):
        envs.reset(seed=0)
    for actions in wild_actions(10, 1):
        assert named(part, part.step(actions)[0]).items() <= named(whole, whole.step(actions)[0]).items()


@pytest.mark.parametrize("turn", [1, -1])
def test_the_road_sensor_sees_a_circle(turn):
    seen, _ = after(ring(50, turn, width=14), 0, None)
    # The angle between a tangent and a chord is half the arc's.
    assert road(seen, "bearing") == pytest.approx(turn * 15 * WHEELBASE * SHARES / (2 * 50), abs=1e-3)
    assert road(seen, "bend") == pytest.approx(turn * np.sqrt(8 * WHEELBASE / 50), rel=0.01)
    assert road(seen, "width") == pytest.approx(14 / (2.5 * WHEELBASE) - 2, abs=1e-3)
    assert not road(seen, "rise").any()


def test_the_road_sensor_looks_further_at_speed():
    seen, now = after(straight(), 200, lambda envs: follow(envs, 15, offset=3))
    ahead = (15 * WHEELBASE + 3.5 * now["speed"]) * SHARES
    assert road(seen, "bearing") == pytest.approx(np.arctan2(-now["y"], ahead) - now["yaw"], abs=1e-3)
    assert seen["position.offset"] == pytest.approx(0.5, abs=0.02)


def test_the_road_sensor_sees_past_the_end_of_an_open_course():
    seen, _ = after(straight(20), 0, None)
    assert np.abs([road(seen, "bearing"), road(seen, "bend")]).max() < 1e-3


def test_slopes_read_as_four_times_their_size():
    seen, _ = after(straight(grade=0.1), 0, None)
    assert road(seen, "rise") == pytest.approx(0.4, abs=1e-3)
    assert seen["motion.nose_up"] == pytest.approx(4 * np.sin(np.arctan(0.1)), abs=1e-3)
    seen, _ = after(straight(bank=0.1), 0, None)
    assert seen["position.bank"] == pytest.approx(4 * np.tan(0.1), abs=1e-3)
    assert seen["motion.left_up"] == pytest.approx(4 * np.sin(0.1), abs=1e-3)


def test_the_cars_own_sensors_are_its_signals_scaled():
    seen, now = after(ring(), 50, lambda envs: hold(envs, 0.8, steer=0.2))
    pace = np.sqrt(G * WHEELBASE)
    expected = {
        "motion.vx": now["vx"] / (6 * pace),
        **{f"motion.{name}": now[name] / pace for name in ("vy", "vz")},
        **{
            f"motion.{axis}_rate": now[f"{axis}_rate"] * 2 * WHEELBASE / pace
            for axis in ("roll", "pitch", "yaw")
        },
        **{f"motion.{name}": now[name] / G for name in ("ax", "ay")},
        "motion.steer": 0.2,
        "position.offset": now["offset"] / 6,
        "position.heading_sin": 4 * np.sin(now["heading_error"]),
        "position.heading_cos": np.cos(now["heading_error"]),
        "drivetrain.throttle": 0.8,
        "last_action.throttle": 0.8,
        "last_action.steer": 0.2,
    }
    assert {name: seen[name] for name in expected} == pytest.approx(expected, abs=2e-3)


def test_a_mirrored_drive_gives_mirrored_observations():
    left, _ = after(ring(turn=1), 60, lambda envs: hold(envs, 0.6, steer=0.2))
    right, _ = after(ring(turn=-1), 60, lambda envs: hold(envs, 0.6, steer=-0.2))
    sided = (
        "vy",
        "roll",
        "yaw",
        "ay",
        "left",
        "steer",
        "offset",
        "heading_sin",
        "bearing",
        "bend",
        "slip_angle",
    )
    for name, value in left.items():
        twin = f"{name[:-1]}{int(name[-1]) ^ 1}" if name.startswith("wheels") else name
        sign = -1 if name.split(".")[1].startswith(sided) else 1
        assert sign * right[twin] == pytest.approx(value, abs=2e-3), name


def test_sensors_stay_in_their_space_off_the_road_and_upside_down():
    envs = rough_batch(64, crash_speed=1e6)
    envs.reset(seed=0)
    off_road = upside_down = 0
    for step, actions in enumerate(wild_actions(256, 64)):
        if step % 4 == 0:
            turn_over(envs, step // 4)
        observations, *_, info = envs.step(actions)
        assert observations in envs.observation_space
        assert "diverged" not in info["end_reason"]
        now = envs.telemetry("on_track", "roll")
        off_road += (~now["on_track"]).sum()
        upside_down += (np.abs(now["roll"]) > 3).sum()
    assert min(off_road, upside_down) > 100


def trajectory(channels, values):
    envs = vector(1, track="proving-ground", start="rolling", actions=channels, sensors="motion")
    envs.reset(seed=0)
    assert (envs.action_names, envs.single_action_space.shape) == (channels, (len(channels),))
    return np.array([envs.step([values])[0] for _ in range(20)])


@pytest.mark.parametrize(
    ("channels", "values", "usual"),
    [
        (("steer", "brake", "throttle"), (0.25, 0.125, 0.5), (0.5, 0.125, 0.25, 0)),
        (("pedal", "steer"), (0.5, 0.25), (0.5, 0, 0.25, 0)),
        (("pedal",), (-0.5,), (0, 0.5, 0, 0)),
        (("brake", "handbrake"), (-1, -1), (0, 0, 0, 0)),
        (("jump",), (1,), (0, 0, 0, 0)),
        (("throttle",), (-1,), (0, 0, 0, 0)),
        (("throttle", "steer"), (1e300, -np.inf), (1, 0, -1, 0)),
        (("throttle", "steer"), np.float32([7, -np.inf]), (1, 0, -1, 0)),
    ],
)
def test_an_action_equals_its_form_in_the_default_channels(channels, values, usual):
    assert_same(trajectory(channels, values), trajectory(("throttle", "brake", "steer", "jump"), usual))


def test_each_channel_moves_the_car_its_own_way():
    envs = vector(4, track=straight(), actions=("throttle", "brake", "steer", "handbrake"))
    envs.reset(seed=0)
    for _ in range(40):
        envs.step([[1, 0, 0, 0], [1, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]])
    before = envs.telemetry()["vx"]
    for _ in range(10):
        envs.step([[0, 1, 0, 0], [0, 0, 0.3, 0], [0, 0, 0, 1], [-1, 0, 0, 0]])
    now = envs.telemetry()
    assert now["vx"][0] < before[0] - 0.25 * G
    assert now["yaw_rate"][1] > 0.1
    assert now["wheel_slip_ratio"][2, :2] == pytest.approx(0, abs=0.01)
    assert (now["wheel_slip_ratio"][2, 2:] < -0.05).all()
    assert now["vx"][3] < -0.1
