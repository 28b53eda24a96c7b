"""A race has the same bits wherever it lies, and snapshots take it whole."""

import copy

import numpy as np
import pytest

from slipangle.physics import InputError, Simulation, Snapshot
from support import car

CARS = ["roadster", car({"chassis.mass": 1600})]


def brawl(sim, seeds, steps=40):
    """Each race is thrown together, and driven at random, by its own seed."""
    draws = np.concatenate([np.random.default_rng(seed).uniform(-1, 1, (sim.grid, 4)) for seed in seeds])
    seat = np.arange(sim.num_cars) % sim.grid
    sim.place(
        distance=100 + seat // 2 * 5.0,
        offset=seat % 2 * 2.5,
        heading=0.2 * draws[:, 0],
        speed=15 + 10 * draws[:, 1],
    )
    return drive(sim, draws, steps)


def drive(sim, draws, steps):
    touched = np.zeros(sim.num_cars, bool)
    for _ in range(steps):
        sim.step(throttle=draws[:, 2], steer=0.3 * draws[:, 3])
        touched |= sim.telemetry("car_contact")["car_contact"]
    return touched


def assert_same(one, other):
    for name, values in one.fields.items():
        assert values.tobytes() == other.fields[name].tobytes(), name


@pytest.mark.parametrize("grid", [2, 3, 4, 6, 7, 10, 16])
def test_a_race_is_the_same_in_any_rows_batch_and_thread_count(grid):
    cars, races = (CARS * 8)[:grid], 40 * (16 // grid) + 1
    many = Simulation(cars, num_cars=grid * races, grid=grid, threads=2)
    touched = brawl(many, range(races)).reshape(races, grid).any(axis=1)
    assert touched.mean() > 0.2
    for race in (*np.flatnonzero(touched)[[0, 1, 2, -1]], races - 1):
        brawl(alone := Simulation(cars, grid=grid), [race])
        assert_same(alone.get_state(), many.get_state(race * grid + np.arange(grid)))


def test_a_car_that_meets_nobody_has_the_bits_of_a_car_alone():
    sims = [Simulation(track="oval", num_cars=3, grid=grid) for grid in (1, 3)]
    for sim in sims:
        sim.place(distance=[0, 250, 500], speed=20)
        sim.step(throttle=1, steer=[0.3, -0.3, 0], steps=60)
    assert_same(*(sim.get_state() for sim in sims))


def test_a_snapshot_in_mid_crash_replays_in_other_rows(tmp_path):
    sim, draws = (
        Simulation(num_cars=18, grid=6),
        np.tile(np.random.default_rng(1).uniform(-1, 1, (6, 4)), (3, 1)),
    )
    assert brawl(sim, range(3), 12)[6:12].any()
    sim.get_state(np.arange(6, 12)).save(tmp_path / "race.npz")
    twin = copy.deepcopy(sim)
    twin.set_state(Snapshot.load(tmp_path / "race.npz"))
    for each in sim, twin:
        drive(each, draws, 20)
    for race in range(3):
        assert_same(sim.get_state(np.arange(6, 12)), twin.get_state(6 * race + np.arange(6)))


def test_cars_start_on_a_grid_clear_of_each_other():
    sim = Simulation(["roadster", "formula"], "oval", grid=16)
    sim.step(steps=5)
    now = sim.telemetry()
    assert not now["car_contact"].any()
    assert now["on_track"].all()
    assert (np.diff(now["distance"]) < -4.7).all()
    assert 0 < sim.tracks[0].length - now["distance"][0] < 5


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda sim: Simulation(grid=17), "grid = 17 must be a whole number from 1 to 16"),
        (lambda sim: Simulation(num_cars=6, grid=4), "multiple of grid = 4"),
        (
            lambda sim: Simulation(track=np.array([[0, 0], [20, 0], [40, 0], [60, 0.0]]), grid=16),
            "needs a track of",
        ),
        (lambda sim: sim.get_state([0, 1]), "whole races"),
        (lambda sim: sim.get_state([1, 2, 3, 4]), "whole races"),
        (lambda sim: sim.set_state(sim.get_state()[[1, 2, 3, 4]]), "whole races"),
        (lambda sim: sim.set_state(sim.get_state()[0]), "expected 8, or 4"),
        (lambda sim: sim.set_state(Simulation(num_cars=8).get_state()), "another grid"),
        (lambda sim: Simulation(num_cars=8).set_state(sim.get_state()), "another grid"),
    ],
)
def test_what_is_no_whole_race_is_refused(act, message):
    with pytest.raises(InputError, match=message):
        act(Simulation(num_cars=8, grid=4))
