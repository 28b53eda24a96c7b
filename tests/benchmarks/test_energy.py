"""No input but the engine and the jump adds energy, as far as a short search can tell."""

import energy
import pytest
from tiers import quick_on

from slipangle.physics.cars.loading import PRESETS

MOST_GAIN = 1e-3


@pytest.mark.parametrize("preset", quick_on(["buggy", "f1tenth", "motorcycle", "roadster"], PRESETS))
def test_no_rhythm_adds_energy(preset):
    found = energy.search(energy.coasting(preset), 3.0, energy.LAWS["rhythm"], generations=3, cars=48)
    assert found.gain < MOST_GAIN


@pytest.mark.parametrize(("law", "speed"), [("sequence", 3.0), ("feedback", 8.0), ("rhythm", -3.0)])
def test_no_law_lets_a_rider_add_energy(law, speed):
    found = energy.search(energy.coasting("motorcycle"), speed, energy.LAWS[law], generations=6, cars=64)
    assert found.gain < MOST_GAIN


def test_the_search_finds_a_source_where_there_is_one(monkeypatch):
    monkeypatch.setattr(energy, "INPUTS", ("steer", "brake", "handbrake", "throttle", "shift"))
    motor = energy.coasting("roadster").replace({"direct_drive.torque_curve": [[0, 5], [100, 5]]})
    assert energy.search(motor, 3.0, energy.LAWS["rhythm"], generations=3, cars=48).gain > MOST_GAIN
