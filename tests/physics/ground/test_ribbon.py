import dataclasses

import numpy as np
import pytest

from slipangle.physics import SURFACE_NAMES, Simulation, generate_circuit, make_track
from support import COM_HEIGHT, LOSSLESS, MASS, G, car, now, record, run, simulate

ANGLES = np.linspace(0, 2 * np.pi, 80, endpoint=False)
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


@pytest.mark.parametrize("index", range(4))
def test_cars_start_level_on_their_springs_all_over_a_circuit(index):
    track = generate_circuit(0, index)
    samples = np.arange(0, len(track.x) - 1, 5)
    sim = Simulation("roadster", track, len(samples))
    sim.place(distance=track.distance[samples], offset=3)
    state, ground = sim.telemetry(), track.points(3.0)[samples]
    centre = np.column_stack([state[axis] for axis in "xyz"])
    np.testing.assert_allclose(np.linalg.norm(centre - ground, axis=1), COM_HEIGHT, atol=1e-3)
    np.testing.assert_allclose(state["wheel_compression"], 0.3 * 0.09 * 2.31, atol=0.02)
    np.testing.assert_allclose(state["heading_error"], 0, atol=0.015)
    np.testing.assert_allclose(state["offset"], 3, atol=0.08)
    assert state["on_track"].all()


def test_distance_and_offset_are_the_polar_coordinates_on_a_ring():
    sim = simulate(track=make_track(30 * CIRCLE, width=30), distance=-4, offset=8, heading=0.1, speed=12)
    states = record(sim, 1.5, "x", "y", "distance", "offset")
    place = states["x"] + 1j * states["y"]
    np.testing.assert_allclose(states["offset"], 30 - np.abs(place), atol=0.002)
    np.testing.assert_allclose(np.exp(1j * states["distance"] / 30), place / np.abs(place), atol=2e-4)


def test_banking_carries_a_car_round_with_no_sideways_force():
    bank, radius = 0.3, 80
    speed = np.sqrt(G * radius * np.tan(bank))
    ring = make_track(radius * CIRCLE, bank=-bank)
    lock = {
        "steering.max_angle": [[0, np.degrees(2.31 / radius * np.cos(bank))]],
        "differential.limited_slip": 0,
    }
    state = run(
        simulate(LOSSLESS, lock, track=ring, speed=speed, angular_velocity=(0, 0, speed / radius)), 2, steer=1
    )
    assert state["wheel_load"].sum() == pytest.approx(MASS * G / np.cos(bank), rel=0.01)
    assert abs(state["wheel_force_y"].sum()) < 0.02 * MASS * G
    assert state["roll"] == pytest.approx(-bank, abs=0.005)


def test_a_crest_unloads_the_car_by_speed_squared_over_radius():
    x = np.linspace(-150, 150, 61)
    hill = make_track(np.column_stack([x, 0 * x, -(x**2) / (2 * 400)]), closed=False)
    states = record(simulate(LOSSLESS, track=hill, distance=90, speed=35), 2.5, "x", "speed", "wheel_load")
    top = np.abs(states["x"]).argmin()
    assert states["wheel_load"][top].sum() == pytest.approx(
        MASS * (G - states["speed"][top] ** 2 / 400), rel=0.01
    )


def test_each_wheel_feels_its_own_surface_and_a_kerb_lifts_it():
    plain = make_track([(0, 0), (100, 0), (200, 0)], closed=False, width=10, runoff_surface="gravel")
    track = dataclasses.replace(plain, kerb_left=np.full(len(plain.x), 1.2))
    on_kerb = run(simulate(track=track, distance=50, offset=5.6 - 0.75), 2, brake=1)
    assert [SURFACE_NAMES[code] for code in on_kerb["wheel_surface"]] == ["kerb", "asphalt"] * 2
    assert on_kerb["roll"] == pytest.approx(0.03 / 1.5, rel=0.1)
    astride, off = (now(simulate(track=track, distance=50, offset=offset)) for offset in (-5.7, -5.8))
    assert [SURFACE_NAMES[code] for code in astride["wheel_surface"]] == ["asphalt", "gravel"] * 2
    assert astride["on_track"]
    assert not off["on_track"]


def test_an_open_track_carries_straight_on_past_both_ends():
    ramp = make_track([(0, 0, 0), (50, 0, 2.5), (100, 0, 5)], closed=False)
    for distance, heading in (90, 0), (10, np.pi):
        state = run(simulate(track=ramp, distance=distance, heading=heading, speed=20), 5)
        assert abs(state["x"] - 50) > 100
        assert [state["distance"], state["z"]] == pytest.approx(
            [state["x"], state["x"] / 20 + COM_HEIGHT], abs=0.01
        )


def test_map_coordinates_in_the_millions_change_nothing():
    near, far = (make_track(50 * CIRCLE + shift) for shift in ((0, 0), (500_000, 5_600_000)))
    first, second = (run(simulate(track=track, speed=10), 3, steer=0.15) for track in (near, far))
    assert [second["x"] - 500_000, second["y"] - 5_600_000] == pytest.approx(
        [first["x"], first["y"]], abs=1e-3
    )


def test_cars_of_one_batch_drive_on_different_tracks():
    sim = Simulation(car(LOSSLESS), ["oval", "circuit-0", "proving-ground"], 3)
    sim.place(track=[2, 0, 1])
    state = sim.telemetry()
    assert state["x"] == pytest.approx([sim.tracks[index].x[0] for index in (2, 0, 1)], abs=0.1)
    assert list(state["track_index"]) == [2, 0, 1]
