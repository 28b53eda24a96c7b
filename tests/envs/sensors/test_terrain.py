import numpy as np
import pytest
from env_support import G, hold, ring, straight, vector, wild_actions

from slipangle.envs.sensors.terrain import terrain_points
from slipangle.physics.tracks.patches import Patch

WHEELBASE, JUMP_SPEED = 2.5, 7.0
SHARES = (np.arange(1, 17) / 16) ** 1.5
ACTIONS = ("throttle", "steer", "jump", "roll")


def started(track, sensor, num_envs=1, **settings):
    envs = vector(num_envs, **{"car": "buggy", "track": track, "start": "line", "sensors": sensor} | settings)
    return envs, envs.reset(seed=0)[0]


def test_terrain_reads_a_ramp_a_gap_and_a_block_that_stands_in_it():
    track = straight().with_patches(
        Patch(start=3, length=2, end_height=1),
        Patch(start=5.5, length=4, depth=2),
        Patch(start=7, length=1.5, start_height=0.5, end_height=0.5),
        Patch(start=0, length=20, surface="ice"),
        Patch(start=0, length=20, right=3, start_height=9, end_height=9),
    )
    x = 4 * WHEELBASE * SHARES
    expected = np.select(
        [(x > 3) & (x < 5), (x > 7) & (x < 8.5), (x > 5.5) & (x < 9.5)], [(x - 3) / 2, 0.5, -2]
    )
    assert started(track, "terrain")[1][0] * WHEELBASE == pytest.approx(expected, abs=0.02)


def test_terrain_looks_three_seconds_further_up_a_hill_at_speed():
    envs, _ = started(straight(grade=0.05), "terrain")
    for _ in range(80):
        seen = envs.step(hold(envs, 1.0))[0][0]
    speed = envs.telemetry()["speed"][0]
    assert speed > 15
    assert seen * WHEELBASE == pytest.approx(0.05 * (4 * WHEELBASE + 3 * speed) * SHARES, abs=0.005)


@pytest.mark.parametrize("track", [ring(40), straight(60.0, grade=0.03)])
def test_the_overlay_has_the_points_that_the_sensor_reads(track):
    bare, track = track, track.with_patches(Patch(start=40, length=12, right=-1, end_height=2))
    envs, _ = started(track, "terrain", 8, start="rolling")
    for actions in wild_actions(30, 8):
        seen, now = envs.step(actions)[0], envs.telemetry("distance", "offset", "speed")
        for row, place in enumerate(zip(*now.values(), strict=True)):
            points = terrain_points(track, *place, WHEELBASE)
            assert points[:, 2] == pytest.approx(
                bare.ground_height(*place[:2]) + seen[row] * WHEELBASE, abs=0.04
            )


def test_the_overlay_follows_a_circle_and_goes_on_past_an_open_end():
    points = terrain_points(ring(40), 240.0, 2.0, 20.0, WHEELBASE)
    angle = (240 + 70 * SHARES) / 40
    assert points[:, :2] == pytest.approx(38 * np.column_stack([np.sin(angle), -np.cos(angle)]), abs=0.03)
    assert terrain_points(straight(100.0), 90.0, 2.0, 20.0, WHEELBASE)[-1] == pytest.approx([160, 2, 0])


def air_after(*phases):
    """The air sensor by name and the signals, after holding each action for its number of steps."""
    envs, _ = started("proving-ground", "air", actions=ACTIONS)
    for steps, channels in phases:
        for _ in range(steps):
            seen = envs.step(np.array([[channels.get(name, 0.0) for name in ACTIONS]]))[0][0]
    names = (name.removeprefix("air.") for name in envs.observation_names)
    return dict(zip(names, seen, strict=True)), {name: values[0] for name, values in envs.telemetry().items()}


def test_the_air_sensor_of_a_charging_car_reads_only_its_charge():
    seen, _ = air_after((8, {"jump": 1}))
    assert seen == pytest.approx(dict.fromkeys(seen, 0.0) | {"jump_charge": 0.5, "upright": 1.0}, abs=0.01)


def test_the_air_sensor_follows_a_parabola():
    seen, now = air_after((20, {"jump": 1}), (10, {}))
    pace, unit = np.sqrt(G * WHEELBASE), 2 * np.sqrt(WHEELBASE / G)
    assert seen["airborne"] == 1
    assert seen["time"] * unit == pytest.approx(now["air_time"]) == pytest.approx(0.5, abs=0.03)
    assert seen["climb"] * pace == pytest.approx(JUMP_SPEED - 0.5 * G, abs=0.15)
    assert seen["clearance"] == seen["height"] == pytest.approx((3.5 - G / 8) / (2 * WHEELBASE), rel=0.04)
    assert seen["fall_time"] * unit == pytest.approx(2 * JUMP_SPEED / G - 0.5, abs=0.03)


@pytest.mark.parametrize(
    ("channel", "turned", "rate", "tilt", "sign"),
    [
        ("roll", "rolled", "roll_rate", "tilt_left", -1),
        ("throttle", "pitched", "pitch_rate", "tilt_ahead", 1),
    ],
)
def test_the_air_sensor_gives_attitude_and_rotation(channel, turned, rate, tilt, sign):
    seen, now = air_after((20, {"jump": 1}), (1, {}), (18, {channel: 1}))
    angle = np.pi * seen[turned]
    assert abs(angle) > 2
    assert (seen[tilt], seen["upright"]) == pytest.approx((sign * np.sin(angle), np.cos(angle)), abs=0.02)
    assert seen[rate] == pytest.approx(now[rate] * np.sqrt(WHEELBASE / G) / 2, rel=1e-3)
