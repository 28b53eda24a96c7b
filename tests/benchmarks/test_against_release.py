import itertools

import pytest
from against_release import LEAST_GAINS, WORKLOADS, figures, in_turns

EVEN = dict.fromkeys([*WORKLOADS, "cold", "cached", "example"], 1.0) | LEAST_GAINS | {"cold": 0.8}


@pytest.mark.parametrize(
    ("change", "missed"),
    [
        ({}, 0),
        ({"cached": 9}, 0),
        ({"physics": 1.09}, 1),
        ({"rollout": 0.96}, 1),
        ({"cold": 0.81}, 1),
        ({"example": 0.79}, 1),
    ],
)
def test_a_floor_is_judged_on_the_median_of_the_rounds(change, missed):
    assert sum("MISSED" in figure.row() for figure in figures([EVEN | change, EVEN | change, EVEN])) == missed
    assert all(figure.holds for figure in figures([EVEN | change, EVEN, EVEN]))


def test_a_machine_that_speeds_up_favours_neither_side():
    pace = itertools.count(100)
    assert in_turns(lambda: 2.0 * next(pace), lambda: next(pace), 20) == pytest.approx(2, rel=1e-3)
