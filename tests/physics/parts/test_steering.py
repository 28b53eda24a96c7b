import numpy as np
import pytest

from support import FRONT, LOSSLESS, MASS, TRACK_WIDTH, WHEELBASE, G, record, run, simulate

LOCK = {"steering.max_angle": [[0, 30]], "differential.limited_slip": 0, **LOSSLESS}


def test_the_largest_angle_follows_its_curve_over_speed():
    for speed, degrees in (5, 30), (20, 17), (50, 4):
        sim = simulate({"steering.max_angle": [[10, 30], [30, 4]]}, speed=speed, height=50)
        sim.apply_impulse((0, 0, MASS * G * 0.3))  # so that it flies level after 0.3 s
        assert np.degrees(run(sim, 0.3, steer=-1)["steer_angle"]) == pytest.approx(-degrees, abs=0.1)


def test_steering_moves_at_its_rate():
    assert np.degrees(
        run(simulate(LOCK, {"steering.rate": 40}), 0.5, steer=1)["steer_angle"]
    ) == pytest.approx(20)


@pytest.mark.parametrize("factor", [1, 0.5, 0, -1])
def test_ackermann_sets_the_inner_and_outer_angles(factor):
    inner, outer = 1 / np.tan(
        run(simulate(LOCK, {"steering.ackermann": factor}), 1, steer=1)["wheel_steer"][FRONT]
    )
    assert outer - inner == pytest.approx(factor * TRACK_WIDTH / WHEELBASE, abs=1e-5)


@pytest.mark.parametrize("steer", [1, -1])
def test_a_slow_car_turns_on_the_ackermann_circle_without_scrub(steer):
    state = run(simulate(LOCK, speed=1), 3, steer=steer)
    assert state["vx"] / state["yaw_rate"] == pytest.approx(
        steer * WHEELBASE / np.tan(np.radians(30)), rel=0.005
    )
    assert np.abs(state["wheel_slip_angle"]).max() < 0.003
    scrubbing = run(simulate(LOCK, {"steering.ackermann": -1}, speed=3), 0.5, steer=steer)
    assert np.abs(scrubbing["wheel_slip_angle"]).max() > 0.05


def test_rear_wheels_that_steer_against_the_front_halve_the_circle():
    wheels = [{"x": x, "y": y, "steer": np.sign(x)} for x in (1.155, -1.155) for y in (0.75, -0.75)]
    state = run(simulate(LOCK, {"wheels": wheels}, speed=1), 3, steer=0.2)
    assert state["vx"] / state["yaw_rate"] == pytest.approx(WHEELBASE / np.tan(np.radians(6)) / 2, rel=0.01)


def test_yaw_rate_follows_the_understeer_gradient():
    state = run(simulate(LOCK, {"tyres.rear_grip": 1.5}, speed=25), 3, steer=0.01)
    gradient = (1 - 1 / 1.5) / (np.degrees(0.35) * G)
    expected = state["vx"] * np.radians(0.3) / (WHEELBASE + gradient * state["vx"] ** 2)
    assert state["yaw_rate"] == pytest.approx(expected, rel=0.02)


def test_halving_the_step_changes_a_manoeuvre_by_little():
    def path(physics_hz):
        sim = simulate(control_hz=20, physics_hz=physics_hz, speed=15)
        legs = [{"throttle": 0.6, "steer": 0.3}, {"steer": -0.4}, {"brake": 0.4}]
        parts = [record(sim, 1.5, "x", "y", **controls) for controls in legs]
        return np.concatenate([part["x"] + 1j * part["y"] for part in parts])

    coarse, fine = path(120), path(240)
    assert np.abs(coarse - fine).max() < 0.01 * np.abs(np.diff(fine)).sum()
