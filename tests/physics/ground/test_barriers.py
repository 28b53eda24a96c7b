"""A map's own walls: what stops a car, and what the lidar sees."""

import dataclasses
import pickle

import gymnasium as gym
import numpy as np
import pytest
from track_files import CELL, MAP_CELLS, saved_map, square_ring

from slipangle.physics import InputError, Simulation, load_track

(X, Y), RING = MAP_CELLS, square_ring()
DEAD_END = (abs(X - 1) < 0.5) & (Y < -4) & (Y > -7.5)
FIN = (abs(X + 1.025) < 0.03) & (Y < -4.6)
"""A wall one cell thick, which ends in the road."""
SPECK = (abs(X - 2.025) < 0.03) & (abs(Y + 4.025) < 0.03)
NOSE = 0.275


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """The origin lies in the middle of the lower side, so there the walls stand at y = -1 and 1."""
    return saved_map(tmp_path_factory.mktemp("map"), (RING | DEAD_END) & ~FIN & ~SPECK)


@pytest.fixture(scope="module")
def track(path):
    return load_track(path)


def at(track, x, y, yaw):
    """Where on the route a pose lies."""
    near = np.hypot(track.x - x, track.y - y).argmin()
    seen = complex(x - track.x[near], y - track.y[near]) * np.exp(-1j * track.heading[near])
    distance = (track.distance[near] + seen.real) % track.length
    return {"distance": distance, "offset": seen.imag, "heading": yaw - track.heading[near]}


def driven(tracks, place, seconds=4.0, **controls):
    sim = Simulation("f1tenth", tracks)
    sim.place(**place)
    sim.step(steps=round(20 * seconds), **{"throttle": 0.15} | controls)
    return {name: values[0] for name, values in sim.telemetry().items()}


def scan(track, x, y, yaw):
    arguments = {
        "car": "f1tenth",
        "track": track,
        "sensors": "lidar",
        "lidar": {"count": 4, "field_of_view": 360},
    }
    options = at(track, x, y, yaw) | {"speed": 0.0}
    return 30 * gym.make("slipangle/Racing-v1", **arguments).reset(seed=0, options=options)[0]


def test_a_car_drives_into_a_dead_end_and_stops_at_its_far_wall(track):
    end = driven(track, at(track, 1.0, 0.0, -np.pi / 2))
    assert (end["x"], end["y"], end["speed"]) == pytest.approx((1.0, -3.5 + NOSE, 0.0), abs=0.05)


def test_the_end_of_a_thin_wall_stops_the_middle_of_the_nose(track):
    end = driven(track, at(track, -1.025, 0.6, -np.pi / 2), seconds=1.5)
    assert end["y"] == pytest.approx(-0.6 + NOSE, abs=0.06)


def test_no_car_leaves_the_floor_however_it_is_driven(track):
    sim, random = Simulation("f1tenth", track, 128), np.random.default_rng(0)
    sim.place(distance=random.uniform(0, track.length, 128), heading=random.uniform(-3, 3, 128), speed=6.0)
    floor = (RING | DEAD_END) & ~FIN
    for _ in range(30):
        sim.step(random.uniform(-0.5, 1, 128), steer=random.uniform(-1, 1, 128), steps=10)
        x, y = sim.telemetry("x", "y").values()
        assert floor[((y + 4) / CELL).astype(int), ((x + 8) / CELL).astype(int)].all()


def test_the_lidar_sees_into_a_dead_end(track):
    assert scan(track, 1.0, 0.3, 0.0) == pytest.approx([6.0, 3.8, 4.0, 0.7], abs=0.03)


def test_a_speck_is_seen_and_driven_through(track):
    assert scan(track, 2.025, 0.7, -np.pi / 2)[2] == pytest.approx(0.7, abs=0.04)
    assert driven(track, at(track, 2.025, 0.6, -np.pi / 2))["y"] == pytest.approx(-1 + NOSE, abs=0.05)


def test_no_beam_slips_through_a_diagonal_wall_one_cell_thick(tmp_path):
    diagonal = (abs(X - Y - 6) < 0.01) & (Y < -4.2)
    track = load_track(saved_map(tmp_path, RING & ~diagonal))
    lidar = {"count": 200, "field_of_view": 20}
    env = gym.make("slipangle/Racing-v1", car="f1tenth", track=track, sensors="lidar", lidar=lidar)
    ranges = 30 * env.reset(seed=0, options=at(track, 0.9, -0.1, -np.pi / 4) | {"speed": 0.0})[0]
    assert ranges == pytest.approx(np.sqrt(0.5), abs=0.08)


def test_a_map_in_the_pool_changes_no_bit_on_another_track(track):
    place = {"distance": 5.0, "heading": 0.6, "speed": 3.0}
    alone, mixed = (driven(pool, place) for pool in (["indoor-v1-0"], ["indoor-v1-0", track]))
    assert all(np.array_equal(alone[name], mixed[name]) for name in alone)


def test_barriers_are_saved_scaled_and_replaced_by_a_runoff(path, track, tmp_path):
    track.save(tmp_path / "map.npz")
    for copy in load_track(tmp_path / "map.npz"), pickle.loads(pickle.dumps(track)):
        assert np.array_equal(copy.barriers, track.barriers)
    assert load_track(path, scale=2).barriers == pytest.approx(track.barriers * [2, 2, 2, 2, 1])
    assert not len(load_track(path, runoff=0.2).barriers)


@pytest.mark.parametrize("rows", [[[0, 0, 1, 1]], [[0, 0, 1, np.nan, 1]], [[0, 0, 1, 1, 4]], "walls"])
def test_wrong_barriers_are_refused(track, rows):
    with pytest.raises(InputError, match="barriers"):
        dataclasses.replace(track, barriers=rows)


@pytest.mark.parametrize("degrees", [4, 20, 30])
def test_a_car_that_grazes_a_slanting_wall_slides_along_it(tmp_path, degrees):
    turned = (X + 1j * Y) * np.exp(-1j * np.radians(degrees))
    track = load_track(saved_map(tmp_path, abs(abs(turned - turned.real.clip(-4, 4)) - 2.5) < 1))
    sim, way = Simulation("f1tenth", track, 16), np.exp(1j * np.radians(degrees))
    starts = 4j + way * (np.linspace(-4, -2, 16) - 3.26j)
    places = [at(track, each.real, each.imag, np.radians(degrees - 2)) for each in starts]
    sim.place(**{name: [place[name] for place in places] for name in places[0]}, speed=6.0)
    touched = np.zeros(16, bool)
    for _ in range(18):
        sim.step(speed=6.0)
        touched |= sim.telemetry()["wall_contact"]
        assert sim.telemetry()["speed"].min() > 5.5
    assert touched.all()


def test_a_start_may_lie_in_a_room_but_not_in_a_wall_and_only_deep_in_it_is_off_the_track(track):
    env = gym.make("slipangle/Racing-v1", car="f1tenth", track=track)
    for offset, reason in ((-1.6, ""), (-3.0, "off_track")):
        env.reset(seed=0, options=at(track, 1.0, 0.0, 0.0) | {"offset": offset, "speed": 0.0})
        assert env.step([0, 0, 0, 0])[4]["end_reason"] == reason
    for offset in (-4.0, 2.0, -1000.0):
        with pytest.raises(InputError, match="between the walls"):
            env.reset(options=at(track, 1.0, 0.0, 0.0) | {"offset": offset})
