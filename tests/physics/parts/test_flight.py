import numpy as np
import pytest

from support import COM_HEIGHT, LOSSLESS, G, now, record, run, simulate

INERTIA = np.array([400.0, 1300.0, 1600.0])
FREE = {"chassis.inertia": INERTIA, "chassis.wheel_reaction": 0, **LOSSLESS}
AIR = {"air_control": {"roll": 800, "pitch": 1300, "yaw": 800}, **FREE}
JUMP = {"jump": {"speed": 8, "charge_time": 2, "min_charge": 0.2, "spin": 90}, **FREE}
STUNTS = {
    "stunts": {"air_time": 1, "distance": 10, "height": 2, "spin": 180, "pitch": 300, "roll": 300},
    **FREE,
}


def rates(state):
    return [state["roll_rate"], state["pitch_rate"], state["yaw_rate"]]


@pytest.mark.parametrize(
    ("controls", "expected"),
    [
        ({"throttle": 1}, [0, -1, 0]),
        ({"brake": 0.5}, [0, 0.5, 0]),
        ({"throttle": -1}, [0, 0, 0]),
        ({"steer": 1}, [0, 0, 0.5]),
        ({"steer": 1, "jump": 1}, [-2, 0, 0]),
        ({"roll": 0.5}, [1, 0, 0]),
    ],
)
def test_air_control_turns_the_car_by_torque_over_inertia(controls, expected):
    assert rates(run(simulate(AIR, height=50), 1, **controls)) == pytest.approx(expected, abs=1e-3)


def test_a_flip_keeps_the_gear_of_the_take_off():
    sim = simulate(AIR, speed=30, height=500)
    gear, states = now(sim)["gear"], record(sim, 4, "gear", "vx", throttle=-1, brake=1)
    assert gear > 1
    assert states["vx"].min() < -10
    assert (states["gear"] == gear).all()


def test_air_control_has_a_fastest_spin():
    assert run(simulate(AIR, {"air_control.roll": 8000}, height=900), 5, roll=1)[
        "roll_rate"
    ] == pytest.approx(25, abs=0.2)


def test_wings_cannot_speed_a_falling_car_up():
    state = run(simulate(FREE, {"chassis.downforce_area": 8}, height=900, speed=60, pitch=-0.5), 3)
    assert state["speed"] ** 2 == pytest.approx(60**2 + 2 * G * (901 - state["z"]), rel=0.01)


def test_air_control_does_nothing_on_the_ground():
    with_it, without = (
        run(simulate(changes, speed=10), 2, throttle=0.5, steer=0.3, roll=1) for changes in (AIR, FREE)
    )
    assert rates(with_it) == rates(without)


@pytest.mark.parametrize(("axis", "decay"), [(0, 2), (1, 0.5), (2, 0)])
def test_air_damping_acts_on_roll_and_pitch_with_control_off(axis, decay):
    damping = {"air_control": {"roll_damping": 2, "pitch_damping": 0.5}}
    state = run(simulate(FREE, damping, height=50, angular_velocity=np.eye(3)[axis]), 1, roll=1, throttle=1)
    assert rates(state)[axis] == pytest.approx(np.exp(-decay), rel=0.02)


def test_air_damping_eases_under_input_and_so_sets_the_fastest_roll():
    damping = {"air_control.roll_damping": 4, "air_control.min_damping": 0.25}
    assert run(simulate(AIR, damping, height=900), 8, roll=1)["roll_rate"] == pytest.approx(
        2 / (4 * 0.25), rel=0.01
    )


@pytest.mark.parametrize(("seconds", "value", "charge"), [(1, 1, 0.5), (3, 0.5, 0.75), (5, 1, 1)])
def test_jump_height_follows_the_charge(seconds, value, charge):
    sim = simulate(JUMP)
    assert run(sim, seconds, jump=value)["jump_charge"] == pytest.approx(charge, abs=1e-4)
    assert now(sim)["z"] == pytest.approx(COM_HEIGHT, abs=1e-4)
    assert record(sim, 1, "z")["z"].max() - COM_HEIGHT == pytest.approx(
        (8 * charge) ** 2 / (2 * G), rel=0.025
    )


def test_a_brief_press_or_a_car_without_a_jump_does_not_hop():
    for changes, seconds in (JUMP, 0.35), (FREE, 3):
        run(sim := simulate(changes), seconds, jump=1)
        states = record(sim, 0.5)
        assert states["z"].max() == pytest.approx(COM_HEIGHT, abs=1e-4)
        assert not states["jump_charge"].any()


def test_a_jump_neither_charges_nor_fires_in_the_air():
    run(sim := simulate(JUMP), 2, jump=1)
    run(sim, 0.1)
    assert run(sim, 0.6, jump=1)["jump_charge"] == 0
    assert run(sim, 0.1)["vz"] == pytest.approx(8 - 0.8 * G, abs=0.1)


def test_steering_while_charging_adds_spin():
    run(sim := simulate(JUMP), 2, jump=1, steer=-0.5)
    assert np.degrees(run(sim, 0.5)["yaw_rate"]) == pytest.approx(-45, rel=0.02)


def test_a_flight_is_measured_and_scored_once_on_landing():
    sim = simulate(STUNTS, height=0.07, velocity=(15, 0, G), angular_velocity=(0, 0, np.pi))
    states = record(sim, 3)
    (landing,) = np.flatnonzero(states["stunt_score"])
    assert states["airborne"][:landing].all()
    assert states["air_time"][119] == pytest.approx(1)
    measures = [states[f"stunt_{name}"][-1] for name in ("time", "distance", "height")]
    assert measures == pytest.approx([2, 30, G / 2], rel=0.015)
    assert states["stunt_turned"][-1] == pytest.approx([0, 0, 2 * np.pi], abs=0.1)
    assert states["stunt_score"][landing] == pytest.approx(2 / 1 + 30 / 10 + G / 2 / 2 + 360 / 180, rel=0.015)


@pytest.mark.parametrize("axis", [0, 1])
def test_rolls_and_flips_score_past_their_threshold(axis):
    def score(turns):
        spin = np.eye(3)[axis] * turns * np.pi
        sim = simulate(
            STUNTS,
            {"stunts.air_time": 9, "stunts.height": 99},
            height=3,
            velocity=(0, 0, 9),
            angular_velocity=spin,
        )
        return record(sim, 2.2, "stunt_score")["stunt_score"].sum()

    assert score(0.5) == 0
    assert score(-1) == pytest.approx(360 / 300, rel=0.1)


def test_a_hop_under_every_threshold_is_no_stunt():
    assert not record(simulate(STUNTS, height=0.5, speed=5), 2, "stunt_score")["stunt_score"].any()
