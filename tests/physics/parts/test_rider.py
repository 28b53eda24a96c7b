"""The rider rolls the machine, and cannot drive it."""

import numpy as np
import pytest
from energy import coasting

from slipangle.physics import Simulation
from support import G, now, run


def test_weaving_takes_a_coasting_motorcycle_less_far_than_riding_straight():
    half_periods = np.array([10_000, 3, 5, 8, 11, 15, 25])
    sim, distance = Simulation("motorcycle", num_cars=len(half_periods)), 0.0
    sim.place(speed=3)
    for step in range(600):
        sim.step(steer=0.7 * (-1.0) ** (step // half_periods) * (half_periods < 10_000))
        distance += sim.telemetry("speed")["speed"] * sim.dt
    rolling_alone = 3**2 / (2 * 0.012 * G)
    assert distance[1:].max() < distance[0] < 1.04 * rolling_alone  # the wheels' spin adds 4%


def test_a_roll_in_the_air_is_paid_for_by_forward_speed():
    sim = Simulation(coasting("motorcycle"), control_hz=120)
    sim.place(height=50, speed=20, roll=1.0)
    state = run(sim, 0.15)
    mass, inertia = 270, 270 * 0.26**2 * ((0.28 * 1.41) ** 2 + (2.2 * 0.6) ** 2)
    assert state["roll_rate"] < -1
    assert mass * (20**2 - state["vx"] ** 2) == pytest.approx(inertia * state["roll_rate"] ** 2, rel=0.02)


def test_a_motorcycle_that_stands_leaning_is_set_upright_and_pulls_away_as_usual():
    leaning, upright = Simulation("motorcycle"), Simulation("motorcycle")
    leaning.place(roll=0.7)
    for sim in leaning, upright:
        assert run(sim, 3)["roll"] == pytest.approx(0, abs=1e-3)
        run(sim, 2, throttle=0.5)
    assert now(leaning)["speed"] == pytest.approx(now(upright)["speed"], rel=0.01)
