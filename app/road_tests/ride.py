"""The drop test, and the ride frequency from a nudge."""

import math

import numpy as np

from slipangle.physics import Car, Simulation
from slipangle.road_tests.rig import Array, G, Result, fallen, measured, missing, record, when

SAMPLE_HZ = 120
DROP_PER_WHEELBASE = 0.1
NUDGE = 0.02
"""The downward speed of the nudge, over the square root of gravity times wheelbase. No wheel lifts."""
RIDE_TIME = 6.0
SETTLED_SHARE = 0.02
"""Of the drop height."""
MIN_REBOUND = 2e-3
"""A smaller rebound, as a share of the dip before it, is lost in rounding."""
DROPPED, NUDGED, AT_REST = range(3)


def drop(car: Car) -> Result:
    """One car is dropped and one is nudged. Both are measured against a third, which stands still."""
    chassis = car.chassis
    height = DROP_PER_WHEELBASE * chassis.wheelbase
    sim = Simulation(car, num_cars=3, control_hz=SAMPLE_HZ)
    sim.place([DROPPED], height=height)
    sim.place([NUDGED], velocity=(0, 0, -NUDGE * math.sqrt(chassis.gravity * chassis.wheelbase)))
    runs = record(sim, lambda now: {}, RIDE_TIME, "height", "vz")
    time, rise = runs["time"][:, 0], runs["height"] - runs["height"][:, [AT_REST]]
    # From the change of speed, since the accelerometer signal leaves out the blow of the hard stop.
    peak = (np.diff(runs["vz"][:, DROPPED]).max() * SAMPLE_HZ + chassis.gravity) / G
    unsettled = np.flatnonzero((abs(rise[:, DROPPED]) > SETTLED_SHARE * height) | fallen(runs)[:, DROPPED])
    settling = np.append(time, np.inf)[unsettled[-1] + 1]
    curve = {"time": time, "rise": rise[:, DROPPED]}
    result = Result({"drop_height": height, "drop_peak_g": float(peak)}, curves={"drop": curve})
    result |= measured("drop_settling_time", settling, f"does not settle in {RIDE_TIME:g} s")
    return result | _bounce(time, rise[:, NUDGED])


def _bounce(time: Array, rise: Array) -> Result:
    """The undamped frequency and the damping ratio, from the length and decay of the first half cycle."""
    lowest = rise[: 1 + np.argmax(np.diff(rise) > 0)].argmin()
    dip, rebound = -rise[lowest], rise[lowest:].max()
    if dip <= 0 or rebound < MIN_REBOUND * dip:
        return missing(["ride_frequency", "ride_damping_ratio"], "too damped to bounce")
    half_period, decay = when(rise[lowest:], 0.0, time[lowest:]), max(math.log(dip / rebound), 0.0)
    phase = math.hypot(math.pi, decay)
    return Result({"ride_frequency": phase / half_period / math.tau, "ride_damping_ratio": decay / phase})
