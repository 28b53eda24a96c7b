"""The stunt score against closed forms, what it refuses to pay for, and the step that needs the jump."""

import itertools

import numpy as np
import pytest
from env_support import G, hold, ring, straight, vector
from scipy.spatial.transform import Rotation

from slipangle.agents import load_policy
from slipangle.physics import load_car
from slipangle.physics.tracks.generators.stunt_courses import STEP_HEIGHT
from slipangle.physics.tracks.patches import Patch

STUNT = "slipangle/StuntJump-v0"
FREE = load_car("buggy").replace(
    {
        "chassis": {"drag_area": 0, "wheel_reaction": 0},
        "air_control": dict.fromkeys(("roll", "pitch", "yaw", "roll_damping", "pitch_damping"), 0),
    }
)
"""Flies on a parabola, and turns at a steady rate."""
SPEED, CLIMB = 12.0, 9.0
MAT = Patch(start=0, length=5, start_height=0.01, end_height=0.01)
KICKER = Patch(start=30, length=8, end_height=1.6)


def started(*patches, num_envs=1, options=None, **settings):
    settings = {"track": straight(400.0, width=60).with_patches(*patches), "start": "line"} | settings
    envs = vector(num_envs, STUNT, autoreset_mode="SameStep", **settings)
    envs.reset(seed=0, options=options)
    return envs


def drive(envs, steps, driver):
    """Each car's last info in its first episode."""
    last = {}
    for step in range(steps):
        *_, terminated, truncated, _ = envs.step(driver(envs))
        rows = np.flatnonzero(terminated | truncated | (step == steps - 1))
        last = dict(zip(rows, envs.batch.reports.row_infos(rows), strict=True)) | last
        if len(last) == envs.num_envs:
            break
    return [last[row] for row in range(envs.num_envs)]


def thrown(axis=2, degrees=0.0, lands_at=0.0, patches=(MAT,), **settings):
    """A car that turns so far in one flight and comes down at an angle, and the length of that flight."""
    unit = np.eye(3)[axis]
    angles = np.radians((lands_at - degrees + 180) % 360 - 180) * unit
    options = dict(zip(("roll", "pitch", "heading"), angles, strict=True)) | {"height": 0.5}
    options["velocity"] = Rotation.from_rotvec(-angles).apply([SPEED, 0, CLIMB])
    envs = started(*patches, car=FREE, options=options, **settings)
    # The wheels hang 30% of their travel lower than at rest.
    drop = envs.telemetry()["z"][0] - FREE.chassis.com_height - 0.3 * FREE.suspension.travel
    time = (CLIMB + np.sqrt(CLIMB**2 + 2 * G * drop)) / G
    envs.reset(options=options | {"angular_velocity": np.radians(degrees) / time * unit})
    return envs, time


@pytest.mark.parametrize(
    ("axis", "degrees"), [(2, 140), (2, 160), (2, -345), *itertools.product((0, 1), (290, 315, -345, 360))]
)
def test_a_landed_flight_scores_each_measure_past_its_threshold(axis, degrees):
    envs, time = thrown(axis, degrees)
    (info,), now = drive(envs, 80, hold), envs.telemetry()
    threshold, trick = (300, 300, 150)[axis], abs(degrees) >= 330
    points = time / 0.5 + SPEED * time / 10 + abs(degrees) / threshold * (abs(degrees) >= threshold)
    assert np.degrees(now["landed_turned"][0]) == pytest.approx(degrees * np.eye(3)[axis], rel=0.01, abs=1)
    assert (now["landed_time"][0], now["landed_distance"][0]) == pytest.approx((time, SPEED * time), rel=0.01)
    assert info["score"] == now["landed_points"][0] == pytest.approx(points, rel=0.01)
    assert [info[name] for name in ("flights", "landings", "stunts", "tricks")] == [1, 1, 1, trick]
    assert info["reward_terms"]["score"] == pytest.approx(0.1 * info["score"])
    assert info["reward_terms"]["trick"] == trick


def test_turning_there_and_back_is_no_trick():
    envs = started(MAT, options={"velocity": (SPEED, 0, 1), "height": 100}, crash_speed=1e3)
    farthest = 0.0
    for steer in np.repeat([1, -1, 1], [20, 40, 20]):
        envs.step(hold(envs, steer=steer))
        farthest = max(farthest, (turned := envs.telemetry()["air_turned"][0, 2]))
    assert farthest == pytest.approx(5000 / 950, rel=0.01)
    assert turned == pytest.approx(0, abs=0.01)


def test_points_wait_until_the_car_has_driven_for_a_second():
    envs, time = thrown()
    assert drive(envs, round(20 * (time + 0.9)), hold)[0]["score"] == 0
    assert drive(envs, 16, hold)[0]["score"] > 0


@pytest.mark.parametrize(
    ("throw", "ends"),
    [
        ({"axis": 0, "degrees": 540, "lands_at": 180}, {"rollover"}),
        ({"axis": 1, "degrees": 450, "lands_at": 85}, {"rollover", "crash"}),
        ({"axis": 2, "degrees": 540, "lands_at": 180}, {"spin"}),
        ({"degrees": 360, "patches": (MAT, Patch(start=31, length=5, start_height=3))}, {"crash"}),
        ({"degrees": 360, "patches": (MAT, Patch(start=10, length=40, depth=3))}, {"fall"}),
    ],
)
def test_a_trick_that_the_car_does_not_drive_away_from_is_a_failed_flight(throw, ends):
    (info,) = drive(thrown(**throw)[0], 100, hold)
    assert info["end_reason"] in ends
    assert [info[name] for name in ("flights", "landings", "stunts", "tricks", "score")] == [1, 0, 0, 0, 0]
    assert info["episode_return"] < 0


@pytest.mark.parametrize(("axis", "degrees", "paid"), [(1, 180, 0.5), (1, -540, 1), (2, 360, 0)])
def test_the_flip_term_pays_for_one_turn_of_pitch_at_most_landed_or_not(axis, degrees, paid):
    (info,) = drive(thrown(axis, degrees, 180, rewards={"flip": 1})[0], 100, hold)
    assert info["reward_terms"]["flip"] == pytest.approx(paid, abs=0.03)


def test_the_air_term_pays_for_the_first_second_of_a_flight_from_an_obstacle():
    paid = [drive(thrown(patches=each, rewards={"air": 1})[0], 100, hold)[0] for each in ((MAT,), ())]
    assert [info["reward_terms"]["air"] for info in paid] == pytest.approx([1, 0])


def test_the_tumble_term_counts_every_turn_but_the_pitching_of_a_long_flight():
    velocity, rates = [[SPEED, 0, climb] for climb in (5, CLIMB, CLIMB)], [[0, 1, 0], [0, 1, 0], [0, 0, 2]]
    options = {"velocity": velocity, "height": 0.5, "angular_velocity": rates}
    envs = started(MAT, num_envs=3, car=FREE, options=options, rewards={"tumble": 1})
    turns = [info["reward_terms"]["tumble"] for info in drive(envs, 10, hold)]
    assert turns == pytest.approx(np.array([0.5, 0, 1]) / (2 * np.pi), abs=0.002)


@pytest.mark.parametrize("patches", [(), (Patch(start=0, length=100, surface="gravel"),)])
def test_a_flight_from_no_obstacle_earns_nothing(patches):
    (info,) = drive(thrown(degrees=360, patches=patches)[0], 80, hold)
    assert [info[name] for name in ("flights", "landings", "score", "tricks")] == [0, 0, 0, 1]


def test_the_finish_waits_for_the_last_landing():
    envs, time = thrown(track=straight(10.0, width=60).with_patches(MAT))
    (info,) = drive(envs, 100, hold)
    assert (info["end_reason"], info["is_success"], info["landings"]) == ("finish", True, 1)
    assert info["episode_steps"] / 20 > time + 1


def cruising(speed, hops=False):
    """Holds a speed on the ground, coasts in the air, and may jump as soon as it has charged."""

    def driver(envs):
        now = envs.telemetry("vx", "airborne", "jump_charge")
        push = np.clip(0.5 * (np.abs(speed) - np.sign(speed) * now["vx"]), -1, 1) * ~now["airborne"]
        turning_back = now["vx"] * np.sign(speed) < -0.3
        actions = hold(envs, np.sign(speed) * np.maximum(push, 0) * ~turning_back, -push + 2 * turning_back)
        actions[:, 3] = hops * (now["jump_charge"] < 0.9)
        return actions

    return driver


def test_hops_along_an_obstacle_are_paid_once_and_hops_on_the_spot_never():
    envs = started(MAT.replace({"length": 300}), num_envs=2, stall_time=100, options={"distance": 5})
    hopping = drive(envs, 300, cruising(np.array([8.0, 0.0]), hops=True))
    settled = drive(envs, 100, cruising(8.0))
    assert min(info["flights"] for info in hopping) >= 5
    assert [info["landings"] for info in settled] == [info["flights"] for info in settled]
    assert [info["stunts"] for info in settled] == [1, 0]


def test_a_ramp_pays_only_the_first_time():
    envs = started(Patch(start=15, length=2, end_height=0.2), stall_time=100, options={"distance": 5})

    def until(reached, speed, jump_at=0.0):
        for _ in range(300):
            if reached(now := envs.telemetry()):
                return now
            actions = cruising(speed)(envs)
            actions[:, 3] = now["distance"] < jump_at
            assert not envs.step(actions)[2].any()
        pytest.fail("the car did not get there")

    scores = []
    for flights in (1, 2, 3):
        scores.append(until(lambda now, flights=flights: now["landings"] == flights, 4.0, 15.0)["score"][0])
        until(lambda now: now["distance"] < 12, -4.0)
        until(lambda now: abs(now["vx"]) < 0.5, 1.0)
    assert 0 < scores[0] == scores[1] == scores[2]


def test_hopping_down_the_road_and_crashing_after_a_trick_earn_less_than_slow_driving():
    patches = KICKER.replace({"start": 200}), Patch(start=300, length=20, start_height=1.5, end_height=1.5)
    (slow,) = drive(started(*patches), 600, cruising(9.0))
    (hopper,) = drive(started(*patches), 600, cruising(9.0, hops=True))
    wall = Patch(start=50, length=5, start_height=3, end_height=3)
    (crasher,) = drive(thrown(2, 360, patches=(MAT, wall))[0], 200, hold)
    assert (crasher["tricks"], crasher["end_reason"]) == (1, "crash")
    assert max(hopper["episode_return"], crasher["episode_return"]) < slow["episode_return"]


@pytest.mark.parametrize("height", STEP_HEIGHT)
def test_without_the_jump_the_step_stops_the_car_at_every_speed(height):
    speed, throttle, heading = np.array(list(itertools.product(range(47), (0.3, 1), (0, 0.5)))).T
    step = Patch(start=20, length=40, start_height=height, end_height=height)
    options = {"speed": speed, "heading": heading, "distance": np.linspace(14, 15, len(speed))}
    envs = started(step, num_envs=len(speed), options=options)
    infos = drive(envs, 200, lambda envs: hold(envs, throttle))
    assert {info["end_reason"] for info in infos} == {"crash", "stall"}
    assert (options["distance"] + [info["progress"] for info in infos] < 20).all()


@pytest.mark.parametrize("height", STEP_HEIGHT)
def test_the_charged_jump_clears_the_step(height):
    step = Patch(start=60, length=25, start_height=height, end_height=height)
    envs = started(step, num_envs=8, options={"speed": np.linspace(0, 35, 8)})
    driver = load_policy("scripted", envs)
    for info in drive(envs, 500, driver):
        assert (info["end_reason"], info["stunts"]) == ("finish", 1)


@pytest.mark.parametrize("start", ["anywhere", "rolling"])
def test_random_starts_leave_a_run_up_to_every_obstacle(start):
    track = ring(100).with_patches(
        Patch(start=300, length=10, depth=2), Patch(start=450, length=50, surface="ice")
    )
    distance = started(num_envs=512, track=track, start=start).telemetry()["distance"]
    assert not ((distance > 220) & (distance < 313)).any()
    assert np.histogram(distance, [1, 200, 330, 450, 500])[0][[0, 2, 3]].min() > 20


def test_a_circuit_succeeds_after_a_lap_and_pays_again_on_the_next():
    envs = started(track=ring(40, width=14).with_patches(KICKER))
    (info,) = drive(envs, 520, load_policy("scripted", envs))
    assert (info["is_success"], info["end_reason"]) == (True, "")
    assert info["stunts"] == 2


def test_a_car_without_stunt_settings_scores_by_the_default_thresholds():
    envs = started(MAT, car="roadster", options={"velocity": (5, 0, 3), "height": 0.1})
    assert drive(envs, 60, hold)[0]["score"] == pytest.approx(2 * 3 / G / 0.5, rel=0.1)
