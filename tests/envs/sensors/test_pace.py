import dataclasses

import numpy as np
import pytest
from env_support import WHEELBASE, G, ring, straight, vector

from slipangle.envs.sensors.pace import safe_radius
from slipangle.physics import load_car, make_track
from slipangle.physics.tracks.surfaces import ICE

GRIP = load_car("roadster").tyres.sideways.peak_grip


def seen(track, sensor="pace", car="roadster", **options):
    envs = vector(1, track=track, start="line", sensors=sensor, car=car)
    values = envs.reset(seed=0, options=options)[0][0]
    return {name.partition(".")[2]: value for name, value in zip(envs.observation_names, values, strict=True)}


def test_a_ring_allows_its_own_radius_and_ice_a_tenth_of_it():
    track = ring(50, width=8)
    assert safe_radius(track, 0.5) == pytest.approx(50, rel=0.05)
    icy = dataclasses.replace(track, surface=np.full_like(track.surface, ICE))
    assert safe_radius(icy, 0.5) == pytest.approx(5, rel=0.05)


def test_the_safe_speed_before_a_bend_is_that_from_which_a_car_can_brake_for_it():
    angle = np.linspace(0, np.pi, 20)[1:]
    bend = np.column_stack([300 + 30 * np.sin(angle), 30 - 30 * np.cos(angle)])
    points = np.vstack([np.column_stack([np.arange(0, 301, 5), np.zeros(61)]), bend])
    track = make_track(points, closed=False, width=8)
    radii = np.interp([100, 200, 340], track.distance, safe_radius(track, 0.0))
    assert radii[0] - radii[1] == pytest.approx(2 * 100)
    assert radii[1:] == pytest.approx([30 + 2 * 100, 30], rel=0.05)


def test_a_wider_line_straightens_a_kink():
    points = [(x, 0.15 * abs(x)) for x in range(-300, 301, 20)]
    track = make_track(np.array(points), closed=False, width=12)
    # An arc that bulges by w from the chord of a corner of angle a has a radius of 8w/a^2.
    assert safe_radius(track, 0.6).min() == pytest.approx(8 * 0.6 * 12 / 0.3**2, rel=0.25)


@pytest.mark.parametrize(("share", "sign"), [(0.9, 1), (1.1, -1)])
def test_the_margin_changes_sign_at_the_cornering_speed(share, sign):
    values = seen(ring(50, width=8), speed=share * np.sqrt(GRIP * G * 50))
    assert {np.sign(value) for name, value in values.items() if "middle" in name or "widest" in name} == {
        sign
    }


def test_wings_raise_the_margin():
    car = load_car("roadster").replace({"chassis.downforce_area": 4})
    assert seen(ring(150), car=car, speed=40)["middle"] > 0 > seen(ring(150), speed=40)["middle"]


def test_the_bounds_are_the_steering_for_arcs_to_the_edges():
    envs = vector(1, track=straight(width=10, runoff=10), start="line", sensors="pace")
    left, right = envs.reset(seed=0, options={"offset": 1})[0][0, -2:]
    room = 5 - envs.batch.fleet.cars.read("spec.outline.half")[0, 1]
    aside, lock = np.array([room - 1, -room - 1]), np.radians(envs.batch.fleet.fits[0].sheet.max_angle[0][1])
    steer = np.arctan(2 * WHEELBASE * aside / (aside**2 + (6 * WHEELBASE) ** 2)) / lock
    assert [left, right] == pytest.approx(2 * steer / (0.5 + abs(steer)), abs=0.005)


def test_the_bounds_keep_further_from_an_edge_with_a_wall_on_it():
    assert 0 < seen(straight(runoff=0))["left_5"] < seen(straight(runoff=5))["left_5"]


@pytest.mark.parametrize(
    ("entry", "change"),
    [
        ("power", {"chassis.mass": 800}),
        ("front_weight", {"chassis.front_weight": 0.6}),
        ("front_drive", {"differential.drive": "front"}),
        ("front_brakes", {"brakes.bias": 0.9}),
        ("downforce", {"chassis.downforce_area": 2}),
        ("tippiness", {"chassis.com_height": 0.7}),
        ("grip", {"tyres.sideways.peak_grip": 1.3}),
        ("abs", {"assists.abs": True}),
    ],
)
def test_each_spec_rises_with_its_setting(entry, change):
    plain, changed = (seen(straight(), "specs", load_car("roadster").replace(each)) for each in ({}, change))
    assert changed[entry] > plain[entry] + 0.1
