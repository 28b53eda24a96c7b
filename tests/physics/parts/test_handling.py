"""Rear tyres, relaxation, steering lag and compliance, roll centres, anti-dive, anti-squat and camber."""

import pickle

import numpy as np
import pytest
from env_support import straight, vector, wild_actions

from slipangle.physics import InputError, Simulation, load_car, proving_ground
from support import (
    COM_HEIGHT,
    ENGINE_OFF,
    FRONT,
    LOSSLESS,
    REAR,
    ROADSTER,
    STARTS,
    TRACK_WIDTH,
    WHEELBASE,
    G,
    car,
    now,
    record,
    run,
    simulate,
)

NEUTRAL = {"differential.limited_slip": 0, **LOSSLESS}
STIFFNESS = np.degrees(0.35)
RANGES = {
    "tyres.rear.sideways.stiffness": (0.3, 0.5),
    "tyres.rear.lengthwise.peak_grip": (1.0, 1.3),
    "tyres.relaxation_length": (0.2, 0.8),
    "steering.gain": (0.8, 1.2),
    "steering.offset": (-1, 0),
    "steering.lag": (0.05, 0.2),
    "steering.compliance": (0.5, 3),
    "suspension.roll_centre_front": (0.02, 0.15),
    "suspension.roll_centre_rear": (0.05, 0.2),
    "suspension.anti_dive": (0.1, 0.6),
    "suspension.anti_squat": (0.1, 0.8),
    "camber.front": (-3, -1),
    "camber.gain_rear": (-60, -20),
}
ALL = {name: high for name, (_, high) in RANGES.items()}


def cornering(*changes, angle=0.006):
    return run(simulate(NEUTRAL, *changes, speed=25), 4, speed=25, steer_angle=angle)


def understeer(state):
    """rad of steering per g, beyond what the bend itself needs."""
    beyond = state["steer_angle"] - WHEELBASE * state["yaw_rate"] / state["vx"]
    return beyond * G / (state["vx"] * state["yaw_rate"])


def test_stiffer_rear_tyres_understeer_by_the_difference_of_the_compliances():
    state = cornering({"tyres.rear.sideways.stiffness": 0.7})
    assert understeer(state) == pytest.approx(1 / STIFFNESS - 1 / (2 * STIFFNESS), rel=0.03)


def test_each_axle_has_its_own_peak_and_radius():
    rear = {"sideways": {"peak_slip": 5, "peak_grip": 1.3}, "radius": 0.4}
    sim = Simulation(car(LOSSLESS, {"tyres.rear": rear}), num_cars=2, control_hz=120)
    sim.place(velocity=np.outer(np.tan(np.radians([8, 5])), [0, 20, 0]), speed=20)
    sim.step()
    state = sim.telemetry()
    grip = -state["wheel_force_y"] / state["wheel_load"]
    assert (grip[0, 0], grip[1, 3]) == pytest.approx((1.02, 1.3), rel=0.005)
    assert state["wheel_slip"][[0, 1], [0, 3]] == pytest.approx([1, 1], rel=0.005)
    assert state["wheel_speed"][0, REAR] == pytest.approx(20 / 0.4, rel=0.01)


def test_anti_lock_holds_each_axle_at_its_own_peak():
    changes = {"tyres.rear.lengthwise.peak_slip": 0.2, "assists.abs": True, "brakes.torque": 30_000}
    slips = run(simulate(changes, speed=40), 1, brake=1)["wheel_slip_ratio"]
    assert slips == pytest.approx([-0.12, -0.12, -0.2, -0.2], rel=0.03)


@pytest.mark.parametrize("speed", [15, 40])
def test_side_force_builds_up_over_the_relaxation_length(speed):
    lengths = {"tyres.relaxation_length": 0.5, "tyres.rear.relaxation_length": 0.25}
    ice, rates = proving_ground(surface="ice"), {"control_hz": 2400, "physics_hz": 2400}
    sim = simulate(LOSSLESS, lengths, track=ice, velocity=(speed, 0.005 * speed, 0), **rates)
    state = run(sim, 0.5 / speed)
    share = -state["wheel_force_y"] / state["wheel_load"] / (0.1 * STIFFNESS * 0.005)
    assert share == pytest.approx(1 - np.exp([-1, -1, -2, -2]), rel=0.03)


def test_the_steering_follows_with_its_lag_and_no_faster_than_its_rate():
    angle = run(simulate({"steering.lag": 0.25}), 0.25, steer_angle=0.1)["steer_angle"]
    assert angle == pytest.approx(0.1 * (1 - 1 / np.e), rel=0.015)
    slow = run(simulate({"steering.lag": 0.05, "steering.rate": 20}), 0.5, steer=1)["steer_angle"]
    assert np.degrees(slow) == pytest.approx(10)


@pytest.mark.parametrize(("gain", "offset", "degrees"), [(1.2, 0, 12), (1, -2, 8), (0.5, 3, 8)])
def test_the_wheels_take_the_gain_times_the_angle_plus_the_offset(gain, offset, degrees):
    sim = simulate({"steering.gain": gain, "steering.offset": offset})
    assert np.degrees(run(sim, 0.5, steer_angle=np.radians(10))["steer_angle"]) == pytest.approx(degrees)


def test_no_gain_turns_the_wheels_past_a_right_angle():
    sim = simulate({"steering.gain": 3, "steering.max_angle": [[0, 75]]})
    assert 75 <= np.degrees(run(sim, 2, steer=1)["steer_angle"]) < 80


@pytest.mark.parametrize("degrees", [1, 10])
def test_compliance_adds_its_own_understeer(degrees):
    state = cornering({"steering.compliance": degrees}, angle=0.01)
    assert np.degrees(understeer(state)) == pytest.approx(degrees, rel=0.03)
    yielded = state["steer_angle"] - state["wheel_steer"][FRONT].mean()
    assert np.degrees(yielded) == pytest.approx(degrees * 25 * state["yaw_rate"] / G, rel=0.03)


@pytest.mark.parametrize("share", [-0.5, 0.5, 1])
def test_the_body_rolls_by_its_height_above_the_roll_axis(share):
    centres = {f"suspension.roll_centre_{end}": share * COM_HEIGHT for end in ("front", "rear")}
    plain, linked = cornering(), cornering(centres)
    assert linked["roll"] / plain["roll"] == pytest.approx(1 - share, abs=0.04)
    moved = linked["wheel_load"] @ [-1, 1, -1, 1] / linked["wheel_load"].sum()
    assert moved == pytest.approx(
        2 * COM_HEIGHT / TRACK_WIDTH * (25 * linked["yaw_rate"] / G + linked["roll"]), rel=0.03
    )


@pytest.mark.parametrize("share", [0.5, 1])
@pytest.mark.parametrize(
    ("setting", "axle", "controls"),
    [("anti_dive", FRONT, {"brake": 0.3}), ("anti_squat", REAR, {"throttle": 0.5})],
)
def test_the_links_carry_their_share_of_the_load_that_moves(setting, axle, controls, share):
    def sinking(*changes):
        sim = simulate(LOSSLESS, {"tyres.inertia": 0.05, "engine.inertia": 0.005}, *changes, speed=25)
        before = now(sim)["wheel_compression"]
        return (run(sim, 1.5, **controls)["wheel_compression"] - before)[axle]

    assert sinking({f"suspension.{setting}": share}) / sinking() == pytest.approx(1 - share, abs=0.04)


@pytest.mark.parametrize("speed", [20, -5])
def test_cambered_tyres_push_toward_their_lean(speed):
    state = run(simulate(LOSSLESS, {"camber": {"front": -2, "rear": 1, "stiffness": 0.02}}, speed=speed), 1)
    assert state["wheel_force_y"] / state["wheel_load"] == pytest.approx([-0.04, 0.04, 0.02, -0.02], rel=0.02)


def test_front_wheels_that_lean_with_the_body_understeer():
    upright = -np.degrees(2 / TRACK_WIDTH)
    state = cornering({"camber": {"gain_rear": upright, "stiffness": 0.07}})
    roll_per_g = state["roll"] * G / (state["vx"] * state["yaw_rate"])
    assert understeer(state) - understeer(cornering()) == pytest.approx(0.07 / 0.35 * roll_per_g, rel=0.05)


@pytest.mark.parametrize("start", STARTS)
def test_a_car_with_every_setting_comes_to_rest(start):
    sim = simulate(ALL, **STARTS[start])
    run(sim, 2, steer=0.5)
    assert run(sim, 60, brake=1)["speed"] < 1e-3
    for name, values in sim.get_state().fields.items():
        assert not ((values != 0) & (np.abs(values) < np.finfo("f4").tiny)).any(), name


@pytest.mark.parametrize("speed", [2, 4, 6, 10])
def test_a_shove_dies_away_at_any_speed(speed):
    sim = simulate(ALL, ENGINE_OFF, LOSSLESS, {"tyres.relaxation_length": 1.5}, velocity=(speed, 0.2, 0))
    run(sim, 10)
    assert np.abs(record(sim, 1, "ay")["ay"]).max() < 0.01


def test_a_plain_car_is_the_same_beside_one_with_every_setting():
    alone, beside = Simulation(), Simulation([ROADSTER, car(ALL)])
    for throttle, brake, steer, _ in wild_actions(150, 1)[:, 0]:
        alone.step(throttle, brake, steer)
        beside.step(throttle, brake, steer)
    for name, values in now(alone).items():
        assert np.array_equal(values, now(beside)[name]), name


def test_placing_snapshots_and_pickles_take_the_flex_along():
    sim = simulate(ALL, speed=20)
    first = run(sim, 0.5, steer=0.3)["y"]
    state, copy = sim.get_state(), pickle.loads(pickle.dumps(sim))
    second = run(sim, 0.5, steer=-0.3)["y"]
    sim.set_state(state)
    assert run(sim, 0.5, steer=-0.3)["y"] == second == run(copy, 0.5, steer=-0.3)["y"]
    sim.place(speed=20)
    assert run(sim, 0.5, steer=0.3)["y"] == first


@pytest.mark.parametrize("name", RANGES)
def test_a_randomised_car_drives_as_one_that_states_what_it_drew(name):
    def drive(**settings):
        envs = vector(2, "slipangle/Racing-v1", track=straight(), start="line", **settings).unwrapped
        envs.reset(seed=1, options={"speed": 20})
        envs.rollout(np.repeat([[[0.8, 0, 0.1, 0]] * 2, [[0, 0.4, -0.1, 0]] * 2], 5, axis=0))
        return envs.telemetry()

    drawn = drive(randomize={name: RANGES[name]}, num_variants=8)
    stated = drive(car=[car({name: value}) for value in drawn[name]])
    assert drawn["y"].tolist() == stated["y"].tolist() != drive()["y"].tolist()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tyres.rear.sideways.peak_slip": 1}, "tyres.rear.sideways.*stiffness = 0.35 must be at least"),
        ({"suspension.anti_squat": 0.5, "differential.drive": "front"}, "driven rear wheels"),
        ({"suspension.roll_centre_front": 1}, "roll_centre_front = 1 .*jack the car up"),
    ],
)
def test_settings_that_do_not_fit_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        load_car(car(changes))
