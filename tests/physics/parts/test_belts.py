"""Tracked vehicles."""

import pickle

import numpy as np
import pytest

from slipangle.physics import InputError, Patch, Simulation, load_car, proving_ground
from support import G, record, run, shaped

CRAWLER = load_car("crawler")
ALONG, ACROSS, LENGTH, GAUGE = 0.9, 0.6, 4.0, 1.8
TRENCH = 1.4


def test_it_turns_on_the_spot_either_way_with_its_tracks_opposed():
    sim = Simulation(CRAWLER.replace({"crawler.pivot_speed": 1.5}), num_cars=3)
    start = sim.telemetry()
    sim.step(steer=[1, -1, 1], brake=[0, 0, 1], steps=200)
    end = sim.telemetry()
    assert np.hypot(end["x"] - start["x"], end["y"] - start["y"]).max() < 0.05
    ways = np.array([1, -1, 1])
    np.testing.assert_allclose(end["wheel_speed"] * 0.3, 1.5 * np.outer(ways, [-1, 1] * 4), rtol=0.01)
    share = end["yaw_rate"] * ways / (2 * 1.5 / GAUGE)
    assert ((share > 0.4) & (share < 1)).all(), "the tracks slip"


def test_at_speed_its_tracks_differ_as_a_steered_cars_sides_would():
    signals = run(Simulation(CRAWLER), 8, speed=8, steer_angle=0.05)
    left, right = signals["wheel_speed"][:2] * 0.3
    assert signals["speed"] == pytest.approx(8, abs=0.05)
    assert (right - left) / GAUGE == pytest.approx(8 * np.tan(0.05) / 2.7, rel=0.02)
    assert signals["yaw_rate"] > 0
    assert not signals["wheel_steer"].any()


def test_it_reverses_and_reaches_the_last_speed_of_its_motors():
    sim = Simulation(CRAWLER, num_cars=2)
    sim.place(distance=5000)
    sim.step(throttle=[1, -1], steps=300)
    np.testing.assert_allclose(sim.telemetry()["vx"], [14, -14], rtol=0.02)


@pytest.mark.parametrize(("heading", "grip"), [(0, ALONG), (np.pi, ALONG), (np.pi / 2, ACROSS)])
@pytest.mark.parametrize(("surface", "share"), [("asphalt", 1.0), ("grass", 0.5)])
def test_it_holds_on_a_slope_up_to_its_friction_angle(heading, grip, surface, share):
    angles = np.arctan(grip * share) + np.radians([-1, 1])
    sim = Simulation(CRAWLER, [proving_ground(grade=np.tan(each), surface=surface) for each in angles], 2)
    sim.place(track=[0, 1], distance=5000, heading=heading)
    sim.step(brake=1, steps=100)
    before = sim.telemetry()
    sim.step(brake=1, steps=100)
    after = sim.telemetry()
    assert abs(after["x"][0] - before["x"][0]) < 0.01
    sliding = G * (np.sin(angles[1]) - grip * share * np.cos(angles[1]))
    assert (after["speed"][1] - before["speed"][1]) / 5 == pytest.approx(sliding, rel=0.15)


def trench(kind):
    if kind == "terrain":
        return shaped(lambda x, y: -1.5 * ((x > 4) & (x < 4 + TRENCH)), size=40, spacing=0.1), {}
    gap = Patch(start=104, length=TRENCH, depth=1.5)
    return proving_ground().with_patches(gap), {"distance": 100}


@pytest.mark.parametrize("kind", ["track", pytest.param("terrain", marks=pytest.mark.release)])
def test_it_crosses_a_trench_that_stops_a_wheeled_car_of_its_length(kind):
    ground, place = trench(kind)
    wheeled = CRAWLER.replace({"crawler": None, "differential": {"drive": "all", "limited_slip": 1}})
    gone = []
    for car in CRAWLER, wheeled, load_car("rally").replace({"body.length": LENGTH}):
        sim = Simulation(car, ground)
        sim.place(**place)
        path = record(sim, 12, "x", speed=1)["x"]
        gone.append(path[-1] - path[0])
    assert gone[0] > 4 + TRENCH + LENGTH
    assert max(gone[1:]) < 4 + TRENCH


def test_it_drives_straight_with_one_track_on_ice():
    ice = Patch(start=0, length=500, right=-20, left=0, surface="ice")
    signals = run(Simulation(CRAWLER, proving_ground().with_patches(ice)), 3, throttle=0.2)
    assert signals["wheel_speed"][0] == pytest.approx(signals["wheel_speed"][1], rel=1e-3)
    assert signals["speed"] > 3
    assert abs(signals["yaw"]) < 0.1


def test_it_replays_from_a_snapshot_and_a_pickle():
    sim = Simulation(CRAWLER)
    sim.step(throttle=1, steer=0.5, steps=30)
    twins = [pickle.loads(pickle.dumps(sim)), Simulation(CRAWLER)]
    twins[1].set_state(sim.get_state())
    for each in sim, *twins:
        each.step(throttle=0.5, steer=-1, steps=30)
    for twin in twins:
        np.testing.assert_equal(twin.telemetry(), sim.telemetry())


@pytest.mark.release
@pytest.mark.parametrize(
    "options", [{"grid": 2}, {"trailer": "caravan"}, {"car": CRAWLER.replace({"steering.lag": 0.2})}]
)
def test_it_joins_with_other_kinds_of_car(options):
    sim = Simulation(**{"car": CRAWLER} | options)
    signals = run(sim, 5, speed=4, steer=0.3)
    assert signals["speed"] == pytest.approx(4, abs=0.1)
    assert signals["yaw_rate"] > 0.1


@pytest.mark.parametrize(
    ("car", "message"),
    [
        ({"base": "truck", "crawler": {}}, "leave out wheels"),
        ({"base": "roadster", "crawler": {}}, "give direct_drive"),
        ({"base": "crawler", "crawler": {"road_wheels": 9}}, "road_wheels = 9 must be"),
        (["crawler", "roadster"], "the same running gear"),
    ],
)
def test_mistakes_are_named(car, message):
    with pytest.raises(InputError, match=message):
        Simulation(car)
