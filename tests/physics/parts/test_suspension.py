import numpy as np
import pytest

from support import COM_HEIGHT, FRONT, LEFT, LOSSLESS, MASS, RIGHT, TRACK_WIDTH, G, record, run, simulate


def bounce(changes):
    sim = simulate(changes)
    sim.apply_impulse((0, 0, -0.2 * MASS))
    heave = record(sim, 3, "z")["z"] - COM_HEIGHT
    return heave, np.flatnonzero((heave[1:-1] < heave[:-2]) & (heave[1:-1] <= heave[2:])) + 1


@pytest.mark.parametrize(("changes", "sag"), [({}, 0.3), ({"suspension.sag": 0.5}, 0.5)])
def test_a_car_rests_at_its_sag(changes, sag):
    state = run(simulate({"suspension.travel": 0.2}, changes), 1)
    assert state["wheel_compression"] == pytest.approx([0.2 * sag] * 4, rel=1e-3)


def test_ride_frequency_follows_the_springs():
    _, lows = bounce({"suspension.spring": 25_000, "suspension.damper": 0})
    assert np.diff(lows).mean() / 120 == pytest.approx(2 * np.pi * np.sqrt(MASS / 100_000), rel=0.01)


def test_a_bounce_dies_away_at_the_damping_ratio():
    heave, lows = bounce({"suspension.damping_ratio": 0.1})
    assert np.log(heave[lows[0]] / heave[lows[1]]) == pytest.approx(2 * np.pi * 0.1 / np.sqrt(0.99), rel=0.03)


def test_ride_offset_raises_the_body_and_leaves_the_sag():
    plain, raised = (run(simulate({"suspension.ride_offset": lift}), 1) for lift in (0, 0.08))
    assert raised["z"] == pytest.approx(COM_HEIGHT + 0.08, abs=1e-4)
    assert raised["wheel_compression"] == pytest.approx(plain["wheel_compression"], abs=1e-4)


def test_the_hard_stop_ends_the_travel_in_a_hard_landing():
    states = record(simulate({"suspension.travel": 0.1, "body.clearance": 0.25}, height=3), 3)
    assert states["wheel_compression"].max() == pytest.approx(0.1, abs=0.003)
    assert not states["ground_contact"].any()
    assert states["z"][-1] == pytest.approx(COM_HEIGHT, abs=1e-3)


def test_the_hard_stop_passes_its_load_to_the_tyre():
    state = run(
        simulate(
            LOSSLESS,
            {"suspension.travel": 0.05, "suspension.sag": 0.8, "chassis.downforce_area": 8},
            speed=45,
        ),
        2,
    )
    assert state["wheel_compression"] == pytest.approx([0.05] * 4, abs=1e-3)
    assert state["wheel_load"].sum() == pytest.approx(MASS * G + 0.6 * 8 * state["speed"] ** 2, rel=0.01)


@pytest.mark.parametrize(("front", "rear"), [(0, 0), (20_000, 0), (5_000, 20_000)])
def test_roll_and_load_transfer_follow_springs_and_anti_roll_bars(front, rear):
    bars = {
        "suspension.spring": 40_000,
        "suspension.anti_roll_front": front,
        "suspension.anti_roll_rear": rear,
    }
    state = run(simulate(LOSSLESS, bars, speed=20), 3, steer=0.15)
    moment = MASS * state["ay"] * COM_HEIGHT
    stiffness = (40_000 + 2 * np.array([front, rear])) * TRACK_WIDTH**2 / 2
    moved = (state["wheel_load"][RIGHT] - state["wheel_load"][LEFT]) / 2
    assert state["ay"] > 3
    assert state["roll"] == pytest.approx(moment / stiffness.sum(), rel=0.03)
    assert moved == pytest.approx(moment / TRACK_WIDTH * stiffness / stiffness.sum(), rel=0.03)
    assert state["wheel_load"][FRONT].sum() == pytest.approx(MASS * G / 2, rel=0.02)
