import numpy as np
import pytest

from slipangle.physics import proving_ground
from support import FRONT, LOSSLESS, MASS, RADIUS, REAR, RPM, G, now, record, run, simulate

FLAT = {"engine.torque_curve": [[1000, 100]], "engine.inertia": 0.2, "tyres.inertia": 1.0, **LOSSLESS}
ONE_GEAR = {"gearbox.ratios": [2.0], "gearbox.final_drive": 3.0, "gearbox.efficiency": 0.9}
RATIO = 6 / RADIUS
MOVING_MASS = MASS + 4 / RADIUS**2 + 0.2 * RATIO**2
SPLIT_GRIP = {
    "wheels": [
        {"x": 1.155, "y": 0.75},
        {"x": 1.155, "y": -0.75},
        {"x": -1.155, "y": 0.75, "grip": 0.1},
        {"x": -1.155, "y": -0.75},
    ]
}


def acceleration(sim, **controls):
    """Over the next 0.1 s. An accelerometer would add the tilt of the body."""
    return -(now(sim)["speed"] - run(sim, 0.1, **controls)["speed"]) / 0.1


def test_acceleration_is_geared_torque_over_mass_with_the_rotating_parts():
    state = run(sim := simulate(FLAT, ONE_GEAR, speed=20), 1.5, throttle=1)
    assert acceleration(sim, throttle=1) == pytest.approx(100 * 0.9 * RATIO / MOVING_MASS, rel=0.005)
    assert state["engine_speed"] == pytest.approx(6 * state["wheel_speed"][REAR].mean(), rel=1e-4)


def test_torque_follows_its_curve():
    curve = {"engine.torque_curve": [[2000, 40], [5000, 160], [7000, 60]]}
    states = record(simulate(FLAT, ONE_GEAR, curve, speed=19), 6, throttle=1)
    torque = np.interp(states["engine_speed"] / RPM, [2000, 5000, 7000], [40, 160, 60])
    assert states["engine_speed"][-1] > 5500 * RPM
    assert np.gradient(states["speed"], 1 / 120)[100:] == pytest.approx(
        torque[100:] * 0.9 * RATIO / MOVING_MASS, rel=0.015
    )


def test_engine_braking_grows_with_revs():
    state = run(sim := simulate(FLAT, ONE_GEAR, {"engine.braking": 30}, speed=30), 1)
    assert acceleration(sim) == pytest.approx(
        -30 * state["engine_speed"] / (6900 * RPM) * RATIO / MOVING_MASS, rel=0.01
    )


def test_the_engine_idles_without_moving_the_car_and_never_stalls():
    sim = simulate({"engine.idle_rpm": 900}, speed=20)
    assert record(sim, 4, "engine_speed", brake=1)["engine_speed"].min() >= 899.9 * RPM
    state = run(sim, 3)
    assert [state["engine_speed"] / RPM, state["speed"]] == pytest.approx([900, 0], abs=0.01)


@pytest.mark.parametrize("height", [0, 5000])
def test_the_limiter_holds_the_engine_on_the_road_and_in_the_air(height):
    revs = record(simulate(ONE_GEAR, height=height), 20, "engine_speed", throttle=1)["engine_speed"] / RPM
    assert 6800 < revs[-1] <= revs.max() <= 6900.01


def test_the_throttle_opens_over_its_time():
    assert run(simulate({"engine.throttle_time": 2}), 0.5, throttle=1)["throttle"] == pytest.approx(0.25)


def test_the_clutch_slips_at_its_torque():
    run(sim := simulate(FLAT, ONE_GEAR, {"gearbox.clutch_torque": 50}, speed=10), 3, throttle=1)
    assert acceleration(sim, throttle=1) == pytest.approx(50 * RATIO / (MASS + 4 / RADIUS**2), rel=0.005)


@pytest.mark.parametrize("rpm", [2500, 5000])
def test_a_hard_start_slips_the_clutch_just_under_the_launch_speed(rpm):
    revs = run(simulate(FLAT, ONE_GEAR, {"gearbox.launch_rpm": rpm}), 3, throttle=1)["engine_speed"] / RPM
    assert 0.8 * rpm < revs < rpm


def test_upshifts_come_at_their_rpm_and_cut_the_drive_for_the_shift_time():
    changes = {"gearbox.shift_up_rpm": 6000, "gearbox.shift_time": 0.5, **LOSSLESS}
    states = record(simulate(changes), 40, "gear", "engine_speed", "ax", throttle=1)
    shifts = np.flatnonzero(np.diff(states["gear"]))
    assert list(states["gear"][shifts + 1]) == [2, 3, 4, 5, 6]
    assert states["engine_speed"][shifts] / RPM == pytest.approx([6000] * 5, rel=0.005)
    assert (states["ax"][shifts[1] :][:120] < 0.5).sum() / 120 == pytest.approx(0.5, abs=0.03)


def test_downshifts_come_at_their_rpm():
    states = record(
        simulate({"gearbox.shift_down_rpm": 2500}, speed=55), 25, "gear", "engine_speed", brake=0.12
    )
    shifts = np.flatnonzero(np.diff(states["gear"]))
    assert list(states["gear"][shifts + 1]) == [5, 4, 3, 2, 1]
    assert states["engine_speed"][shifts] / RPM == pytest.approx([2500] * 5, rel=0.03)


@pytest.mark.parametrize(
    ("grade", "surface"), [(0, "ice"), (0.05, "asphalt"), (0.12, "asphalt"), (0.22, "asphalt")]
)
@pytest.mark.parametrize("changes", [{}, {"gearbox.shift_down_rpm": 6500}])
def test_the_gearbox_does_not_hunt(grade, surface, changes):
    sim = simulate(changes, track=proving_ground(grade=grade, surface=surface), control_hz=20)
    assert np.diff(record(sim, 60, "gear", throttle=1)["gear"]).min() >= 0


def test_reverse_engages_only_below_the_stop_speed():
    changes = {"gearbox.reverse_below": 1.0, "gearbox.reverse": 4.0}
    states = record(simulate(changes, speed=8), 20, "gear", "vx", "throttle", throttle=-1, brake=0.1)
    engaged = np.argmax(states["gear"] == -1)
    assert states["vx"][engaged - 1] == pytest.approx(1.0, abs=0.02)
    assert not states["throttle"][:engaged].any()
    assert states["vx"][-1] == pytest.approx(-6900 * RPM / (4.0 * 2.866) * RADIUS, rel=0.03)


def test_forward_waits_for_a_reversing_car_to_stop():
    sim = simulate()
    run(sim, 2, throttle=-1)
    states = record(sim, 6, "gear", "vx", throttle=1, brake=0.2)
    assert states["vx"][np.argmax(states["gear"] == 1) - 1] == pytest.approx(-0.5, abs=0.05)
    assert states["vx"][-1] > 3


@pytest.mark.parametrize(("drive", "share"), [("front", 1), ("rear", 0), ("all", 0.3)])
def test_an_open_differential_shares_the_drive(drive, share):
    changes = {"differential": {"drive": drive, "front_share": 0.3, "limited_slip": 0}, "tyres.inertia": 0.01}
    forces = run(simulate(FLAT, changes, speed=20), 1, throttle=1)["wheel_force_x"]
    assert forces / forces.sum() == pytest.approx(np.repeat([share, 1 - share], 2) / 2, abs=0.002)


def test_with_one_wheel_on_ice_the_differential_passes_torque_by_its_locking_factor():
    states = [
        run(simulate(SPLIT_GRIP, {"differential.limited_slip": lock}), 2, throttle=0.5)
        for lock in (0, 0.5, 1)
    ]
    assert 1.5 * states[0]["speed"] < states[1]["speed"] < states[2]["speed"]
    assert states[0]["wheel_speed"][2] > 5 * states[0]["wheel_speed"][3]
    assert states[2]["wheel_speed"][2] == pytest.approx(states[2]["wheel_speed"][3], rel=1e-3)


@pytest.mark.parametrize("lock", [0, 1])
def test_driven_wheels_of_unequal_radius_roll_without_fighting(lock):
    wheels = [
        {"x": x, "y": y, "radius": 0.25 if x > 0 else 0.4} for x in (1.155, -1.155) for y in (0.75, -0.75)
    ]
    changes = {"wheels": wheels, "differential": {"drive": "all", "limited_slip": lock}}
    state = run(simulate(LOSSLESS, changes, speed=20), 2)
    assert state["wheel_speed"] == pytest.approx(20 / np.array([0.25, 0.25, 0.4, 0.4]), rel=1e-3)
    assert np.abs(state["wheel_force_x"]).max() < 1


def test_brakes_share_their_torque_by_the_bias():
    changes = {"brakes.torque": 2000, "brakes.bias": 0.7, "tyres.inertia": 0.01, "engine.inertia": 1e-4}
    forces = run(simulate(LOSSLESS, changes, speed=30), 1, brake=0.5)["wheel_force_x"]
    assert forces == pytest.approx(-np.array([350, 350, 150, 150]) / RADIUS, rel=0.01)


def test_brakes_lock_a_wheel_and_never_turn_it_back():
    speeds = record(simulate({"brakes.torque": 30_000}, speed=20), 4, "wheel_speed", brake=1)["wheel_speed"]
    assert speeds.min() == 0
    assert not speeds[20:].any()


def test_front_brakes_hold_while_the_throttle_spins_the_rear_wheels():
    state = run(simulate({"brakes.bias": 1, "tyres.rear_grip": 0.4}), 4, throttle=1, brake=1)
    assert state["wheel_speed"][REAR].min() > 20
    assert not state["wheel_speed"][FRONT].any()
    assert state["speed"] < 0.01


def test_the_handbrake_locks_the_rear_wheels_alone():
    state = run(simulate(speed=20), 1.5, handbrake=1)
    assert not state["wheel_speed"][REAR].any()
    assert state["wheel_speed"][FRONT] * RADIUS == pytest.approx([state["vx"]] * 2, rel=0.01)
    assert 0.25 * G < -state["ax"] < 0.55 * G
