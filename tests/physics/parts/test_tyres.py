import numpy as np
import pytest

from slipangle.physics import SURFACE_NAMES, Simulation, proving_ground
from support import ENGINE_OFF, LOSSLESS, MASS, G, car, now, record, run, simulate

SIDEWAYS = {"stiffness": 0.3, "peak_slip": 9, "peak_grip": 1.1, "sliding_slip": 30, "sliding_grip": 0.7}
LENGTHWISE = {"stiffness": 18, "peak_slip": 0.15, "peak_grip": 1.2, "sliding_slip": 0.7, "sliding_grip": 0.8}
TYRES = {"tyres.sideways": SIDEWAYS, "tyres.lengthwise": LENGTHWISE, **LOSSLESS}
LOCKING = {"brakes.torque": 50_000, "brakes.bias": 0.5}


def friction(state, axis):
    return state[f"wheel_force_{axis}"] / state["wheel_load"]


def test_the_sideways_curve_passes_through_its_stated_points():
    degrees = np.array([0.2, 8, 9, 10, 30, 50, -9])
    sim = Simulation(car(TYRES), num_cars=len(degrees), control_hz=120)
    sim.place(velocity=np.outer(np.tan(np.radians(degrees)), [0, 20, 0]), speed=20)
    sim.step()
    grip = -friction(sim.telemetry(), "y")[:, 0]
    assert grip[[0, 2, 4, 5, 6]] == pytest.approx([0.06, 1.1, 0.7, 0.7, -1.1], rel=0.005)
    assert grip[1] < grip[2] > grip[3]
    assert np.degrees(sim.telemetry()["wheel_slip_angle"][:, 0]) == pytest.approx(degrees, rel=1e-4)


def test_the_lengthwise_curve_passes_through_its_stated_points():
    states = record(
        simulate(
            TYRES, {"tyres.inertia": 100, "chassis.wheel_reaction": 0, "brakes.torque": 30_000}, speed=40
        ),
        2,
        brake=1,
    )
    slip, grip = -states["wheel_slip_ratio"][:, 0], -friction(states, "x")[:, 0]
    assert np.interp([0.15, 0.7, 0.9], slip, grip) == pytest.approx([1.2, 0.8, 0.8], rel=0.03)
    gentle = run(simulate(TYRES, speed=40), 0.5, brake=0.05)
    assert friction(gentle, "x") / gentle["wheel_slip_ratio"] == pytest.approx([18] * 4, rel=0.01)


@pytest.mark.parametrize(
    ("surface", "share"), [("asphalt", 1), ("kerb", 0.9), ("grass", 0.5), ("gravel", 0.6), ("ice", 0.1)]
)
def test_locked_wheels_stop_in_the_coulomb_distance(surface, share):
    state = run(simulate(TYRES, LOCKING, track=proving_ground(surface=surface), speed=20), 30, brake=1)
    assert state["x"] == pytest.approx(20**2 / (2 * 0.8 * share * G), rel=0.02)
    assert state["speed"] < 1e-4
    assert SURFACE_NAMES[state["wheel_surface"][0]] == surface


def test_a_locked_wheel_cannot_steer():
    rolling, locked = (run(simulate(TYRES, LOCKING, speed=25), 1, steer=0.5, brake=brake) for brake in (0, 1))
    assert rolling["y"] > 2 > 0.3 > abs(locked["y"])


def test_combined_force_stays_on_the_friction_ellipse():
    states = record(simulate(TYRES, {"tyres.inertia": 5}, speed=30), 1.5, steer=0.8, brake=0.55)
    used = np.hypot(friction(states, "x") / 1.2, friction(states, "y") / 1.1)
    assert used.max() == pytest.approx(1, abs=0.002)


def test_grip_falls_with_load():
    def sliding_grip(area):
        changes = {"tyres.load_sensitivity": 0.2, "chassis.downforce_area": area}
        state = run(simulate(TYRES, LOCKING, changes, speed=60), 1, brake=1)
        return -friction(state, "x"), 0.8 * (1 - 0.2 * (state["wheel_load"] / (MASS * G / 4) - 1))

    for found, expected in map(sliding_grip, (0, 4)):
        assert found == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("surface", "drag"), [("asphalt", 0.02), ("gravel", 0.1)])
def test_rolling_resistance_slows_a_car_evenly_and_then_stops_it(surface, drag):
    changes = {"tyres.rolling_resistance": 0.02, "tyres.inertia": 0.01}
    sim = simulate(LOSSLESS, ENGINE_OFF, changes, track=proving_ground(surface=surface), speed=5)
    assert 5 - run(sim, 2)["speed"] == pytest.approx(2 * drag * G, rel=0.02)
    assert run(sim, 40)["speed"] < 1e-5


@pytest.mark.parametrize("heading", [0, np.pi / 2, 2.5])
@pytest.mark.parametrize("distance", [10_000, 15_000])
def test_a_braked_car_holds_on_a_30_percent_slope(heading, distance):
    sim = simulate(track=proving_ground(grade=0.3), distance=distance, heading=heading)
    start, end = run(sim, 1, brake=1), run(sim, 60, brake=1)
    assert np.hypot(end["x"] - start["x"], end["y"] - start["y"]) < 0.001


def test_a_released_car_rolls_down_the_slope():
    sim = simulate(LOSSLESS, {"tyres.inertia": 0.01}, track=proving_ground(grade=0.3), distance=5000)
    run(sim, 2, brake=1)
    assert run(sim, 2)["vx"] == pytest.approx(-2 * G * np.sin(np.arctan(0.3)), rel=0.01)


def test_a_braked_car_slides_down_a_slope_that_is_too_slippery():
    assert run(simulate(track=proving_ground(grade=0.3, surface="ice")), 2, brake=1)["vx"] < -3


def test_a_parked_car_is_still_and_holds_no_denormal_number():
    sim = simulate(speed=10)
    run(sim, 1, steer=1)
    run(sim, 60, brake=1)
    assert now(sim)["speed"] < 1e-5
    for name, values in sim.get_state().fields.items():
        assert not ((values != 0) & (np.abs(values) < np.finfo("f4").tiny)).any(), name
