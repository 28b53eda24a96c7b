"""The published results of the cars behind the presets, in SI units, and our road tests of them."""

import functools

from slipangle.road_tests import road_test
from slipangle.road_tests.rig import KMH, MPH

TOLERANCE = 0.07
PUBLISHED = {
    # Edmunds' long-term test of the 2016 Mazda MX-5 2.0.
    "roadster": {
        "zero_to_30_mph": 2.2,
        "zero_to_45_mph": 3.9,
        "zero_to_60_mph": 6.3,
        "zero_to_75_mph": 9.3,
        "quarter_mile_time": 14.59,
        "quarter_mile_speed": 93.6 * MPH,
        "braking_60_mph": 32.9,
        "skidpad_g": 0.90,
    },
    # The maker's figures for the 2004 Porsche Boxster 2.7.
    "sports": {"zero_to_100_kmh": 6.4, "top_speed": 253 * KMH},
}


@functools.cache
def figures(preset):
    return road_test(preset).figures
