"""The presets against the published results of real cars."""

import pytest
from published import PUBLISHED, TOLERANCE, figures
from tiers import case

from slipangle.physics import Simulation
from slipangle.road_tests.rig import MPH
from support import RPM, run


@pytest.mark.parametrize(
    ("preset", "name"),
    [case(car, name, quick=car == "roadster") for car in PUBLISHED for name in PUBLISHED[car]],
)
def test_a_preset_reproduces_the_published_result(preset, name):
    assert figures(preset)[name] == pytest.approx(PUBLISHED[preset][name], rel=TOLERANCE)


def test_the_roadster_turns_2900_rpm_at_70_mph_in_top_gear():
    sim = Simulation({"base": "roadster", "gearbox": {"ratios": [1.0]}})
    sim.place(speed=70 * MPH)
    state = run(sim, 0.5, throttle=0.4)
    assert state["engine_speed"] / RPM == pytest.approx(2900, rel=TOLERANCE)
