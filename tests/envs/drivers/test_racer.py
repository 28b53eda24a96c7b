"""The drivers of the kernel, alone and in traffic."""

import copy
import pickle

import numpy as np
import pytest
from env_support import ring, straight, vector

from slipangle.agents import load_policy
from slipangle.envs.drivers.racer import Racer
from slipangle.physics import Simulation

STYLES = ["scripted", "expert"]
SIGNALS = ("distance", "offset", "speed", "on_track", "car_contact", "wall_contact")


def drive(sim, seconds, *drivers):
    """Each signal by step and car. A driver is a style and a skill, or None for a parked car."""
    racers = {each: Racer(sim._fleet, *each) for each in drivers if each}
    seats, log = np.resize(np.arange(len(drivers)), sim.num_cars), []
    for _ in range(round(seconds / sim.dt)):
        wishes = {each: racer.wishes() for each, racer in racers.items()}
        wishes[None] = {"throttle": 0.0, "brake": 1.0, "steer": 0.0}
        sim.step(
            **{name: np.choose(seats, [wishes[each][name] for each in drivers]) for name in wishes[None]}
        )
        log.append(sim.telemetry(*SIGNALS))
    return {name: np.array([each[name] for each in log]) for name in SIGNALS}


def assert_clean(log):
    assert log["on_track"].all()
    assert not log["car_contact"].any()
    assert not log["wall_contact"].any()


def pair(track, **places):
    sim = Simulation("roadster", track, grid=2, control_hz=10)
    sim.place(**places)
    return sim


@pytest.mark.parametrize("style", STYLES)
def test_it_stops_behind_a_car_that_blocks_the_road(style):
    log = drive(pair(straight(width=4.0), distance=[200, 10], speed=[0, 40]), 15, None, (style, 1.0))
    assert_clean(log)
    assert log["speed"][-1, 1] < 0.1
    assert 180 < log["distance"][-1, 1] < 196


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("start", "speed", "heading"), [(10, 40, 0), (188, 0, 0), (10, 40, np.pi / 2)])
def test_it_goes_round_a_parked_car(style, start, speed, heading):
    sim = pair(straight(width=10.0), distance=[200, start], speed=[0, speed], heading=[heading, 0])
    log = drive(sim, 14, None, (style, 1.0))
    assert_clean(log)
    assert log["distance"][-1, 1] > 250


def test_it_drives_through_a_car_that_cannot_be_touched():
    sim = pair(straight(width=4.0), distance=[100, 10], speed=[0, 30])
    sim._fleet.cars.write("race.passes_through", [True, False])
    log = drive(sim, 5, None, ("scripted", 1.0))
    assert log["speed"][:, 1].min() > 29.9


@pytest.mark.parametrize("style", STYLES)
def test_two_cars_take_a_bend_side_by_side(style):
    log = drive(pair(ring(60.0, width=8.0), distance=10, offset=[1.8, -1.8], speed=18), 2, (style, 1.0))
    assert_clean(log)
    assert np.ptp(log["distance"], axis=1).max() < 4
    assert log["speed"].min() > 17.5


@pytest.mark.parametrize("style", STYLES)
def test_a_car_behind_costs_it_nothing(style):
    followed, alone = (
        drive(pair("club-circuit", distance=[100, behind]), 40, (style, 1.0), second)
        for behind, second in ((80, (style, 1.0)), (10, None))
    )
    assert followed["distance"][-1, 0] == pytest.approx(alone["distance"][-1, 0], rel=0.002)


@pytest.mark.parametrize("style", STYLES)
def test_sixteen_cars_start_and_race_without_a_touch(style):
    log = drive(Simulation("roadster", "club-circuit", grid=16, control_hz=10), 60, (style, 1.0))
    assert_clean(log)
    assert log["speed"].mean(axis=0).min() > 15


@pytest.mark.parametrize("style", STYLES)
def test_it_passes_a_slower_field(style):
    sim = Simulation("roadster", "circuit-v1-test-0-0", grid=4, control_hz=10)
    log = drive(sim, 90, *[(style, 0.5)] * 3, (style, 1.0))
    assert_clean(log)
    assert log["distance"][-1].argmax() == 3


def test_skill_scales_the_speed_in_a_bend():
    sim = Simulation("roadster", ring(60.0), 3, grid=3, control_hz=10)
    sim._fleet.cars.write("race.passes_through", True)
    speeds = drive(sim, 25, *(("scripted", skill) for skill in (1.0, 0.5, 0.0)))["speed"][-1]
    assert speeds[0] == pytest.approx((0.95 * 9.81 * 60) ** 0.5, rel=0.07)
    assert speeds[1:] / speeds[0] == pytest.approx([0.8, 0.6], abs=0.06)


def test_a_race_has_the_same_bits_in_any_lanes():
    sim = Simulation(["roadster", "sports", "hatchback"], "club-circuit", 21, grid=3, control_hz=10)
    distances = drive(sim, 20, ("scripted", 1.0))["distance"][-1].reshape(7, 3)
    assert (distances == distances[0]).all()
    assert distances.min() > 100


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_goes_on_planning_and_changes_no_car(clone):
    sim = Simulation("roadster", ["oval", "hill-climb"], 2, control_hz=10)
    racer = Racer(sim._fleet, "scripted")
    racer.plan([0])
    sim.place(track=[0, 1], distance=300, offset=1, speed=15)
    twin, before = clone(racer), sim._fleet.cars.words()
    for name, values in racer.wishes().items():
        np.testing.assert_array_equal(twin.wishes()[name], values)
    np.testing.assert_array_equal(sim._fleet.cars.words(), before)


@pytest.mark.release
@pytest.mark.parametrize(
    ("style", "settings"),
    [
        *((style, {"start": start}) for style in STYLES for start in ("rolling", "scattered")),
        *((style, {"car": "f1tenth", "track_generator": "indoor-v1"}) for style in STYLES),
        ("scripted", {"car": "motorcycle"}),
    ],
)
def test_as_a_policy_it_races_cleanly(style, settings):
    envs = vector(8, "slipangle/GrandPrix-v0", opponents=style, num_tracks=8, laps=10, **settings)
    observations, policy = envs.reset(seed=0)[0], load_policy(style, envs)
    for _ in range(600):
        observations = envs.step(policy(observations))[0]
    results = envs.telemetry("contacts", "wrecks", "progress", all_cars=True)
    assert results["contacts"].mean() < 0.1
    assert results["wrecks"].mean() < 0.1
    assert results["progress"].min() > 200
