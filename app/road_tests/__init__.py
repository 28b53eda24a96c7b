"""Every road test of one car, in order."""

import warnings

from slipangle.physics import Car, TuningWarning
from slipangle.physics.cars.loading import CarSource
from slipangle.physics.packing.checks import load_car
from slipangle.road_tests.bench import rolling_road, tyre_bench
from slipangle.road_tests.cornering import STEP_FIGURES, skid_pad, step_steer
from slipangle.road_tests.ride import drop
from slipangle.road_tests.rig import Result, missing
from slipangle.road_tests.straight import accelerate, brake

NEED_SPEED = ("braking_60_mph", "braking_g", "skidpad_g", "skidpad_radius", *STEP_FIGURES)


def road_test(source: CarSource) -> Result:
    """Drive a car through all of the tests. docs/guides/lab.md gives the methods and the figures' names."""
    car = load_car(source)
    with warnings.catch_warnings(action="ignore", category=TuningWarning):  # the rigs detune it on purpose
        return _test(car.replace({"gearbox.automatic": True}) if car.gearbox else car)


def _test(car: Car) -> Result:
    result = accelerate(car)
    if top_speed := result.figures["top_speed"]:
        result |= brake(car, top_speed) | skid_pad(car, top_speed)
        result |= step_steer(car, top_speed, result.figures["skidpad_g"])
    else:
        result |= missing(NEED_SPEED, result.notes["top_speed"])
    return result | drop(car) | rolling_road(car) | tyre_bench(car)
