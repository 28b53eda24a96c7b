import numpy as np
import pytest

from slipangle.physics import load_car
from slipangle.physics.cars.loading import PRESETS
from slipangle.physics.fitting import unknowns
from slipangle.physics.fitting.replay import Candidate

SIGNALS = {"slip_angle", "ay", "ax", "brake"}
OWN_REAR = {
    "base": "sports",
    "tyres": {"sideways": {"sliding_grip": 0.9}, "rear": {"sideways": {"peak_grip": 1.1}}},
}


@pytest.mark.parametrize("source", [*sorted(PRESETS.keys() - {"motorcycle"}), OWN_REAR], ids=str)
def test_each_setting_of_any_car_can_be_moved_both_ways(source):
    car = load_car(source)
    for unknown in [*unknowns.of_handling(car, SIGNALS, True), *unknowns.of_pedals(car, SIGNALS)]:
        for value in map(unknown.value, np.clip([-0.5, 0.5], *unknown.bounds())):
            moved = unknowns.candidate(Candidate(car, {}), {unknown: value})
            found = (
                moved.corrections[unknown.name]
                if moved.corrections
                else unknowns.value_of(moved.car, unknown.name)
            )
            assert found == pytest.approx(value, rel=1e-3), unknown.name
