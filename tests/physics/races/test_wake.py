"""The air behind a car."""

import numpy as np
import pytest

from slipangle.physics import Simulation
from support import ENGINE_OFF, LOSSLESS, G, car

WINGED = car(LOSSLESS, ENGINE_OFF, {"chassis.drag_area": 1.0, "chassis.downforce_area": 2.0})
LENGTH, SPEED = 3.88, 40.0


def losses(gaps, offset=0.0, leader=SPEED):
    """The shares of drag and of downforce that cars lose, so many m behind another."""
    count = len(gaps)
    sim = Simulation(WINGED, num_cars=2 * count, grid=2, control_hz=120)
    sim.place(
        distance=500 - np.outer(np.add(gaps, LENGTH), [0, 1]).ravel(),
        offset=np.tile([0, offset], count),
        height=100,
        speed=np.tile([leader, SPEED], count),
    )
    sim.step()
    clean = 0.5 * 1.2 * SPEED**2 / WINGED.chassis.mass * np.array([[-1.0], [-2.0]])
    felt = np.array([*sim.telemetry("ax", "az").values()])
    assert felt[:, ::2] == pytest.approx(np.tile(clean * (leader / SPEED) ** 2, count), abs=1e-3 * G)
    return 1 - felt[:, 1::2] / clean


def test_downforce_falls_as_behind_a_formula_1_car_of_2021():
    assert losses([10, 20])[1] == pytest.approx([0.47, 0.35], abs=0.04)


def test_the_tow_fades_with_distance():
    drag, _ = losses([1, 5, 10, 20, 40, 80])
    assert (np.diff(drag) < 0).all()
    assert 0.2 < drag[0] < 0.5
    assert drag[-1] == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("change", [{"offset": 3.0}, {"leader": 0.0}])
def test_there_is_none_beside_a_car_or_behind_a_parked_one(change):
    assert losses([5], **change) == pytest.approx(0, abs=1e-4)
