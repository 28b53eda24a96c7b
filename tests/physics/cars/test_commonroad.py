"""Handling against CommonRoad's multi-body model."""

import pytest
from commonroad import CARS, MANOEUVRES, SIGNALS, bound, compare


@pytest.mark.parametrize("signal", SIGNALS)
@pytest.mark.parametrize("manoeuvre", MANOEUVRES)
@pytest.mark.parametrize("car", CARS)
def test_the_car_follows_the_multi_body_model(car, manoeuvre, signal):
    assert compare(car, manoeuvre)[signal].error < bound(car, manoeuvre, signal)
