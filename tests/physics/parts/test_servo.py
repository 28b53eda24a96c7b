"""Commands of speed and steering angle, in place of pedals and steer."""

import numpy as np
import pytest

from slipangle.physics import InputError, Simulation, load_car, proving_ground
from support import ENGINE_OFF, G, car, record, run, simulate


def follow(name, speeds, angles):
    sim = Simulation(name, control_hz=50)
    sim.place(speed=speeds[0])
    rows = []
    for speed, angle in zip(speeds, angles, strict=True):
        sim.step(speed=speed, steer_angle=angle)
        rows.append(sim.telemetry("speed", "ay"))
    return (np.array([row[name][0] for row in rows]) for name in ("speed", "ay"))


@pytest.mark.parametrize(
    ("name", "mean", "swing", "rate", "angle"),
    [("roadster", 18, 4, 0.4, 0.04), ("f1tenth", 4, 1.5, 1.5, 0.1)],
)
def test_the_speed_follows_a_trace_through_bends(name, mean, swing, rate, angle):
    time = np.arange(0, 20, 0.02)
    wanted = mean + swing * np.sin(rate * time)
    speed, sideways = follow(name, wanted, angle * np.sin(time))
    assert np.abs(sideways).max() > 0.5 * G
    assert np.sqrt(np.mean((speed - wanted) ** 2)) < 0.01 * mean


@pytest.mark.parametrize(
    ("name", "speed"),
    [("roadster", 1), ("roadster", -4), ("truck", 5), ("motorcycle", 20), ("f1tenth", 0.3), ("f1tenth", -2)],
)
@pytest.mark.parametrize("grade", [-0.08, 0.08])
def test_a_speed_is_held_on_a_hill_and_so_is_a_stop(name, speed, grade):
    sim = Simulation(name, proving_ground(grade=grade))
    sim.place(distance=5000)
    run(sim, 15, speed=speed)
    assert record(sim, 2, "vx", speed=speed)["vx"] == pytest.approx(speed, rel=0.01)
    assert run(sim, 8, speed=0)["speed"] < 1e-3


def test_a_car_brakes_before_it_reverses():
    speeds = record(simulate(speed=10), 5, "vx", speed=-3)["vx"]
    assert speeds[np.argmax(speeds < 0) - 120] > 5
    assert speeds[-1] == pytest.approx(-3, rel=0.01)


def test_the_lag_is_the_time_constant_of_the_speed():
    sim = simulate({"speed_control.lag": 1.5}, speed=20)
    run(sim, 2, speed=20)
    assert 22 - run(sim, 1.5, speed=22)["speed"] == pytest.approx(2 / np.e, rel=0.05)


def test_acceleration_and_deceleration_keep_to_their_limits():
    limits = {"speed_control.max_acceleration": 2, "speed_control.max_deceleration": 3}
    sim = Simulation(load_car("f1tenth").replace(limits))
    assert run(sim, 3, speed=9)["speed"] == pytest.approx(6, rel=0.02)
    assert run(sim, 1, speed=0)["speed"] == pytest.approx(3, rel=0.04)


def test_only_the_engine_and_the_brakes_change_the_speed():
    assert run(simulate(ENGINE_OFF), 2, speed=20)["speed"] < 1e-3
    by_pedal = run(simulate({"assists.traction_control": True}), 5, throttle=1)["speed"]
    assert run(simulate(), 5, speed=70)["speed"] == pytest.approx(by_pedal, rel=1e-3)
    coasting = run(simulate(speed=20), 2)["speed"]
    assert run(simulate({"brakes.torque": 0}, speed=20), 2, speed=0)["speed"] == pytest.approx(coasting)


def test_a_sudden_stop_locks_no_wheel():
    assert record(simulate(speed=30), 1.5, speed=0)["wheel_slip_ratio"].min() > -0.2


def test_without_its_assists_the_controller_has_only_those_of_the_car():
    bare = {"speed_control.assists": False}
    locked, held = (simulate(bare | {"assists.abs": on}, speed=30) for on in (False, True))
    assert record(locked, 1.5, speed=0)["wheel_slip_ratio"].min() < -0.9
    assert record(held, 1.5, speed=0)["wheel_slip_ratio"].min() > -0.2


def test_the_angle_is_reached_at_the_rate_and_up_to_the_full_lock_at_any_speed():
    steering = {"steering.max_angle": [[5, 30], [20, 3]], "steering.rate": 100}
    sim = Simulation(car(steering), num_cars=3)
    sim.place(speed=40, height=50)
    sim.step(steer_angle=[0.3, -0.3, 2], steps=2)
    assert np.degrees(sim.telemetry()["steer_angle"]) == pytest.approx([10, -10, 10])
    sim.step(steer_angle=[0.3, -0.3, 2], steps=8)
    assert sim.telemetry()["steer_angle"] == pytest.approx([0.3, -0.3, np.radians(30)])
    assert sim.telemetry()["steer"] == pytest.approx([0.573, -0.573, 1], abs=1e-3)


def test_commands_mix_with_pedals_and_steer_and_leave_nothing_behind():
    sim, plain = simulate(speed=10), simulate(speed=10)
    start = sim.get_state()
    assert run(sim, 2, speed=12, steer=0.1)["speed"] == pytest.approx(12, rel=0.005)
    assert run(sim, 1, brake=0.2, steer_angle=0.02)["speed"] < 10
    sim.set_state(start)
    assert run(sim, 1, brake=1, steer=0.5)["y"] == run(plain, 1, brake=1, steer=0.5)["y"]


@pytest.mark.parametrize(
    ("controls", "message"),
    [
        ({"speed": 5, "throttle": 1}, "speed stands in place of throttle"),
        ({"speed": 5, "brake": 1}, "speed stands in place of brake"),
        ({"steer_angle": 0.1, "steer": 1}, "steer_angle stands in place of steer"),
        ({"speed": np.nan}, "speed = nan must be a finite number"),
        ({"steer_angle": [0, 0]}, "steer_angle has shape"),
    ],
)
def test_a_wrong_command_is_refused(controls, message):
    with pytest.raises(InputError, match=message):
        Simulation().step(**controls)
