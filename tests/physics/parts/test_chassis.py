import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from slipangle.physics import Simulation, proving_ground
from support import (
    COM_HEIGHT,
    ENGINE_OFF,
    FRONT,
    LEFT,
    LOSSLESS,
    MASS,
    REAR,
    WHEELBASE,
    G,
    car,
    now,
    record,
    run,
    simulate,
)

INERTIA = np.array([400.0, 1300.0, 1600.0])
FREE = {"chassis.inertia": INERTIA, **LOSSLESS}


def rates(state):
    return np.stack([state["roll_rate"], state["pitch_rate"], state["yaw_rate"]], axis=-1)


def attitude(state):
    return Rotation.from_euler("ZYX", np.stack([state["yaw"], state["pitch"], state["roll"]], axis=-1))


@pytest.mark.parametrize(("front", "left"), [(0.5, 0.0), (0.62, 0.0), (0.4, 0.15)])
def test_static_loads_follow_the_centre_of_mass(front, left):
    state = run(simulate({"chassis.front_weight": front, "chassis.com_left": left}), 2)
    loads = state["wheel_load"] / (MASS * G)
    assert [loads.sum(), loads[FRONT].sum(), loads[LEFT].sum()] == pytest.approx(
        [1, front, 0.5 + left / 1.5], rel=1e-4
    )
    assert [state["z"], state["roll"], state["pitch"], state["az"]] == pytest.approx(
        [COM_HEIGHT, 0, 0, G], abs=1e-4
    )


@pytest.mark.parametrize("gravity", [9.81, 1.62])
def test_flight_is_ballistic(gravity):
    state = run(simulate(LOSSLESS, {"chassis.gravity": gravity}, height=50, velocity=(20, 3, 10)), 2)
    assert [state["x"], state["y"], state["vz"]] == pytest.approx([40, 6, 10 - 2 * gravity], abs=1e-3)
    assert state["z"] - 50 - COM_HEIGHT == pytest.approx(20 - 2 * gravity, abs=gravity / 100)


def test_a_tumbling_car_keeps_its_angular_momentum_and_energy():
    omega = np.array([1.0, 6.0, 1.5])  # near the middle axis, where the tumble is unstable
    states = record(simulate(FREE, height=500, angular_velocity=omega), 5)
    assert rates(states)[:, 1].min() < -3
    np.testing.assert_allclose(attitude(states).apply(rates(states) * INERTIA) - omega * INERTIA, 0, atol=1)
    np.testing.assert_allclose(rates(states) ** 2 @ INERTIA, omega**2 @ INERTIA, rtol=0.005)


def test_a_spin_turns_by_rate_times_time():
    assert run(simulate(FREE, height=50, angular_velocity=(0, 0, 12)), 2)["yaw"] == pytest.approx(
        24 - 8 * np.pi, abs=1e-3
    )


def test_damping_decays_motion_exponentially():
    damping = {"chassis.linear_damping": 0.3, "chassis.angular_damping": 0.8}
    state = run(simulate(FREE, damping, height=90, speed=20, angular_velocity=(2, 0, 0)), 2)
    assert [state["vx"], state["roll_rate"]] == pytest.approx([20 * np.exp(-0.6), 2 * np.exp(-1.6)], rel=0.01)


def test_drag_slows_a_coasting_car_as_the_square_of_speed():
    light = {"chassis.drag_area": 2.0, "tyres.inertia": 0.01}
    state = run(simulate(LOSSLESS, ENGINE_OFF, light, speed=40), 10)
    assert state["speed"] == pytest.approx(1 / (1 / 40 + 0.5 * 1.2 * 2.0 * 10 / MASS), rel=0.002)


def test_downforce_loads_the_axles_in_its_share():
    state = run(
        simulate(LOSSLESS, {"chassis.downforce_area": 2.0, "chassis.downforce_front": 0.3}, speed=40), 2
    )
    extra = [state["wheel_load"][axle].sum() - MASS * G / 2 for axle in (FRONT, REAR)]
    assert extra == pytest.approx(0.5 * 1.2 * 2.0 * state["speed"] ** 2 * np.array([0.3, 0.7]), rel=0.02)


def test_an_impulse_changes_linear_and_angular_momentum():
    sim = simulate(FREE, height=50, heading=np.pi / 2)
    sim.apply_impulse((-500, 0, 0), point=(1.5, 0, 0.2))  # toward the car's left
    state = now(sim)
    assert [state["vx"], state["vy"]] == pytest.approx([0, 500 / MASS], abs=1e-6)
    assert rates(state) == pytest.approx(np.array([-0.2 * 500, 0, 1.5 * 500]) / INERTIA, abs=1e-6)
    assert run(sim, 0.5)["yaw_rate"] == pytest.approx(750 / 1600, rel=0.03)


def test_braking_moves_load_forward():
    state = run(simulate(LOSSLESS, {"gearbox.automatic": False}, speed=30), 2, brake=0.4)
    moved = state["wheel_load"][FRONT].sum() - MASS * G / 2
    assert moved == pytest.approx(MASS * -state["ax"] * COM_HEIGHT / WHEELBASE, rel=0.05)
    assert state["pitch"] > 0


def test_a_car_crawls_as_well_far_from_the_origin_as_at_it():
    sim = Simulation(car(LOSSLESS), proving_ground(), 2)
    sim.place(distance=[10_000, 15_000], speed=0.002)
    before = sim.telemetry()
    sim.step(steps=200)
    for name in "x", "distance":
        assert sim.telemetry()[name] - before[name] == pytest.approx([0.02, 0.02], rel=0.01)
