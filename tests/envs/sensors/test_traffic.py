"""What the `traffic` sensor asks of a car, against stopping distances."""

import numpy as np
import pytest
from env_support import WHEELBASE, G, vector
from race_support import LENGTH, WIDTH, put, race


def seen(**places):
    envs = race(sensors="traffic")
    names = [name.removeprefix("traffic.") for name in envs.observation_names]
    return [dict(zip(names, row, strict=True)) for row in put(envs, **places)[0]]


def test_the_need_is_one_at_the_stopping_distance_and_only_in_the_rivals_lane():
    stopping = (30**2 - 20**2) / (2 * 0.8 * G) + 0.4 * np.sqrt(WHEELBASE / G) * 30
    behind, ahead = seen(distance=[100, 100 + LENGTH + stopping], speed=[30, 20], offset=[0, 2.4 * WIDTH])
    assert [behind["need"], behind["need_far_left"]] == pytest.approx([1, 1], abs=0.01)
    assert behind["need_own"] == behind["need_soon"] == behind["need_right"] == 0
    assert not any(ahead.values())


def test_a_car_alongside_is_felt_on_its_side_and_sooner_if_it_closes_in():
    right, left = seen(distance=100, speed=20, offset=[0, 1.75 * WIDTH], heading=[0, -0.05])
    assert [right["beside_left"], left["beside_right"]] == pytest.approx([0.5, 0.5], abs=0.02)
    closed = 20 * np.sin(0.05) * np.sqrt(WHEELBASE / G) / (1.5 * WIDTH)
    assert right["squeeze_left"] == pytest.approx(0.5 + closed, abs=0.02)
    assert right["beside_right"] == left["beside_left"] == 0


def test_a_car_alone_has_no_traffic():
    assert not vector(2, sensors="traffic").reset()[0].any()
