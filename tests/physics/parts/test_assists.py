"""The optional parts of the drivetrain, brakes and chassis."""

import numpy as np
import pytest

from slipangle.physics import InputError, Simulation, load_car, proving_ground
from support import FRONT, LOSSLESS, MASS, RADIUS, REAR, ROADSTER, RPM, G, car, now, record, run, simulate

ABS, TRACTION = {"assists.abs": True}, {"assists.traction_control": True}
MANUAL = {"gearbox.automatic": False}
MOTOR = {"direct_drive.torque_curve": [[0, 900], [10, 900], [30, 300]], "tyres.inertia": 0.2}
MOTOR |= {name: value for name, value in LOSSLESS.items() if not name.startswith("engine")}
TALL = {"chassis.com_height": 1.1}


def tilt(states):
    return np.degrees(np.arccos(np.cos(states["roll"]) * np.cos(states["pitch"])))


def test_abs_stops_at_the_peak_of_grip_without_locking():
    states = record(simulate(LOSSLESS, ABS, {"brakes.torque": 20_000}, speed=30), 4, brake=1)
    assert states["x"][-1] == pytest.approx(30**2 / (2 * 1.22 * G), rel=0.02)
    assert states["wheel_slip_ratio"][states["speed"] > 3].min() > -0.15
    assert not states["wheel_speed"][-1].any()


def test_abs_keeps_the_car_steering_under_full_brake():
    with_abs, locked = (
        run(simulate(aid, {"brakes.torque": 20_000}, speed=25), 1.5, brake=1, steer=0.6) for aid in (ABS, {})
    )
    assert with_abs["y"] > 2 > 0.5 > abs(locked["y"])


@pytest.mark.parametrize("throttle", [1, -1])
@pytest.mark.parametrize("drive", [{}, MOTOR], ids=["engine", "motor"])
def test_traction_control_holds_the_driven_tyres_at_their_peak(throttle, drive):
    ice = proving_ground(surface="ice")
    aided, spinning = (run(simulate(aid, drive, track=ice), 8, throttle=throttle) for aid in (TRACTION, {}))
    assert aided["wheel_slip"][REAR] == pytest.approx([1, 1], abs=0.15)
    assert spinning["wheel_slip"][REAR].min() > 10
    assert aided["speed"] > 1.1 * spinning["speed"]


def test_the_handbrake_scales_the_grip_of_its_wheels():
    def sliding_grip(scale):
        state = run(simulate(LOSSLESS, {"handbrake.grip": scale}, speed=25), 1, handbrake=1)
        return -state["wheel_force_x"][REAR] / state["wheel_load"][REAR]

    assert sliding_grip(0.5) == pytest.approx(sliding_grip(1) / 2, rel=1e-3)


@pytest.mark.parametrize(
    ("speed", "steer", "brake", "pulled"), [(20, 1, 1, 1), (8, 1, 1, 0), (20, 0.3, 1, 0), (20, 1, 0, 0)]
)
def test_the_automatic_handbrake_needs_speed_steering_and_braking(speed, steer, brake, pulled):
    sim = simulate({"handbrake.automatic_above": 10, "brakes.torque": 100}, speed=speed)
    state = run(sim, 0.4, steer=steer, brake=brake)
    assert state["handbrake"] == pulled
    assert (state["wheel_speed"][REAR].max() == 0) == bool(pulled)
    assert state["wheel_speed"][FRONT].min() > 0


def test_a_manual_gearbox_shifts_once_for_each_push():
    sim = simulate(MANUAL)
    state = run(sim, 6, throttle=1)
    assert [state["gear"], state["engine_speed"] / RPM] == pytest.approx([1, 6900], rel=0.01)
    gears = [run(sim, 0.5, shift=lever)["gear"] for lever in (1, 1, 0, 1, 0, -1, 0.4)]
    assert gears == [2, 2, 2, 3, 3, 2, 2]


def test_a_manual_gearbox_refuses_a_downshift_that_would_over_rev():
    sim = simulate(MANUAL, speed=35)
    gear = now(sim)["gear"]
    for lever in (-1, 0) * 4:
        state = run(sim, 0.4, shift=lever)
    assert state["gear"] == 3 <= gear


def test_spaced_gears_give_the_launch_torque_and_top_speed_in_equal_steps():
    spacing = {"gearbox.spacing": {"gears": 4, "launch_torque": 1500, "top_speed": 40}, "tyres.inertia": 0.01}
    engine = {"engine.torque_curve": [[1000, 200]], "engine.inertia": 0.01}
    states = record(simulate(LOSSLESS, spacing, engine), 30, "wheel_force_x", "gear", "speed", throttle=1)
    drive = states["wheel_force_x"].sum(axis=1) * RADIUS
    torques = np.array([np.median(drive[(states["gear"] == gear) & (drive > 500)]) for gear in (1, 2, 3, 4)])
    assert torques == pytest.approx(np.geomspace(1500, 200 * 0.88 * 6900 * RPM * RADIUS / 40, 4), rel=0.01)
    assert states["speed"][-1] == pytest.approx(40, rel=0.005)


def test_direct_drive_follows_its_curve_over_road_speed_up_to_its_end():
    states = record(simulate(MOTOR), 40, "speed", throttle=1)
    pulling = (states["speed"] > 1) & (states["speed"] < 29)
    expected = np.interp(states["speed"][pulling], [10, 30], [900, 300]) / RADIUS / (MASS + 0.8 / RADIUS**2)
    assert np.gradient(states["speed"], 1 / 120)[pulling] == pytest.approx(expected, rel=0.01)
    assert states["speed"][-1] == pytest.approx(30, rel=1e-3)
    assert run(simulate(MOTOR, height=500), 3, throttle=1)["wheel_speed"][REAR] * RADIUS == pytest.approx(
        [30, 30]
    )


def test_direct_drive_brakes_off_the_throttle_and_reverses():
    state = run(sim := simulate(MOTOR, {"direct_drive.braking": 600}, speed=20), 5)
    assert state["speed"] == pytest.approx(20 * np.exp(-5 * 600 / RADIUS / 30 / MASS), rel=0.01)
    run(sim, 3, brake=1)
    assert run(sim, 2, throttle=-1)["vx"] == pytest.approx(-2 * 900 / RADIUS / MASS, rel=0.03)


def test_a_car_needs_an_engine_or_direct_drive():
    with pytest.raises(
        InputError, match="engine is missing; a car needs engine and gearbox, or direct_drive"
    ):
        load_car({name: group for name, group in ROADSTER.stated().items() if name != "engine"})


@pytest.mark.parametrize("scale", [0, 1, 2])
def test_braking_the_wheels_in_the_air_pitches_the_body(scale):
    changes = {"chassis.wheel_reaction": scale, "chassis.inertia": [400, 1300, 1600], "tyres.inertia": 1.5}
    state = run(simulate(LOSSLESS, changes, height=50, speed=20), 1, brake=1)
    assert state["pitch_rate"] == pytest.approx(scale * 4 * 1.5 * 20 / RADIUS / 1300, abs=1e-4)


def test_spinning_the_wheels_up_in_the_air_lifts_the_nose():
    assert run(simulate(height=50), 1, throttle=1)["pitch"] < -0.01


@pytest.mark.parametrize("limit", [0, 20])
def test_a_tall_car_keeps_within_its_tilt_limit(limit):
    assert tilt(record(simulate(TALL, speed=25), 4, steer=1)).max() > 80
    states = record(simulate(TALL, {"chassis.tilt_limit": limit}, speed=25), 4, steer=1)
    assert tilt(states).max() == pytest.approx(limit, abs=0.5)
    assert np.abs(states["yaw_rate"]).max() > 0.25


def test_the_tilt_limit_stops_a_tumble_leaves_a_spin_and_rights_a_fallen_car():
    limited = {"chassis.tilt_limit": 40}
    states = record(simulate(limited, height=50, angular_velocity=(5, 3, 2)), 2)
    assert tilt(states).max() == pytest.approx(40, abs=1)
    assert np.ptp(np.unwrap(states["yaw"])) > 2
    assert tilt(run(simulate(limited, roll=np.pi), 5)) < 40


@pytest.mark.parametrize(("speed", "steer"), [(8, 0.3), (15, -0.5), (35, 0.6)])
def test_a_motorcycle_leans_by_speed_squared_over_radius(speed, steer):
    sim = Simulation(load_car("motorcycle").replace(LOSSLESS | {"tyres.rear_grip": 1.1}))
    sim.place(speed=speed)
    run(sim, 5, steer=steer)
    path = record(sim, 0.15, "x", "y", "roll", "speed", steer=steer)
    turn = np.diff(np.unwrap(np.angle(np.diff(path["x"] + 1j * path["y"]))))[0] / sim.dt
    assert np.tan(-path["roll"][1]) == pytest.approx(path["speed"][1] * turn / G, rel=0.02)
    assert -path["roll"][1] * np.sign(steer) > 0.25


def test_a_motorcycle_stands_at_rest_and_leans_no_further_than_its_largest_angle():
    sim = Simulation(load_car("motorcycle").replace({"lean.max_angle": 30, "steering.max_angle": [[0, 30]]}))
    sim.apply_impulse((0, 30, 0), (0, 0, 0.5))
    assert run(sim, 3, steer=1)["roll"] == pytest.approx(0, abs=1e-3)
    sim.place(speed=20)
    assert np.degrees(record(sim, 4, "roll", throttle=0.2, steer=1)["roll"].min()) == pytest.approx(
        -30, abs=0.5
    )


def test_optional_parts_on_one_car_leave_the_others_of_its_batch_unchanged():
    extras = {"chassis.tilt_limit": 30, "jump.speed": 5, "air_control.pitch": 900, "stunts": {}, "lean": {}}
    wheels = {"wheels": [{"x": x, "y": y} for x in (1.155, -1.155) for y in (0.75, -0.75)], "body.width": 0.5}
    states = []
    for cars in [ROADSTER], [ROADSTER, car(ABS, TRACTION, MOTOR, extras, wheels)]:
        sim = Simulation(cars, "circuit-0")
        sim.place(speed=25, height=1, roll=0.3)
        for pedal in 1, -1, 1:
            sim.step(pedal, -pedal, 0.4, jump=pedal, steps=30)
        states.append({name: values[0].tobytes() for name, values in sim.get_state().fields.items()})
    assert states[0] == states[1]
