"""Loose bodies against closed forms."""

import itertools

import numpy as np
import pytest
from prop_support import CRATE, FLAT, SHAPES, asleep, energy, prop, scenes, watch

from slipangle.physics import Patch, Region, load_track, make_track, proving_ground
from support import LOSSLESS, MASS, G, car


def test_round_shapes_roll_down_a_slope_and_boxes_slide_or_hold_by_the_closed_forms():
    slope, free = np.arctan(0.3), {"rolling_resistance": 0, "roll": 90}
    things = [prop(SHAPES[name], free) for name in ("cylinder", "sphere")]
    things += [prop(CRATE, friction=each) for each in (0.2, 0.35)]
    sim = scenes(*([each] for each in things), track=proving_ground(grade=0.3))
    sim.step(brake=1, steps=40)
    expected = G * np.array(
        [np.sin(slope) / 1.5, np.sin(slope) / 1.4, np.sin(slope) - 0.2 * np.cos(slope), 0]
    )
    assert np.linalg.norm(sim.props()["velocity"][:, 0], axis=1) / 2 == pytest.approx(
        expected, rel=0.01, abs=1e-3
    )


def test_rolling_resistance_holds_back_a_cylinder_by_its_share_of_the_load():
    slope = np.arctan(0.1)
    sim = scenes(
        [prop(SHAPES["cylinder"], roll=90, rolling_resistance=0.04)], track=proving_ground(grade=0.1)
    )
    sim.step(brake=1, steps=100)
    expected = G * (np.sin(slope) - 0.04 * np.cos(slope)) / 1.5
    assert np.linalg.norm(sim.props()["velocity"]) / 5 == pytest.approx(expected, rel=0.02)


def test_a_ball_rebounds_by_its_restitution_and_reports_an_impact_over_its_threshold():
    balls = ([prop(SHAPES["sphere"], height=2, restitution=0.6, impact_threshold=each)] for each in (1, 7))
    seen = watch(scenes(*balls, control_hz=120), 1.3)
    assert seen["position"][90:, 0, 0, 2].max() - 0.3 == pytest.approx(2 * 0.6**2, rel=0.03)
    assert seen["impact_speed"].max(axis=0)[:, 0] == pytest.approx([np.sqrt(2 * G * 2), 0], rel=0.02)


def test_damping_gives_a_terminal_speed_and_gravity_is_the_cars_or_a_regions():
    high = prop(CRATE, height=100)
    moon, elsewhere = (Region(distance=each, size=(4, 4, 200), gravity=1.62) for each in (50, 60))
    damped = high.replace({"linear_damping": 4})
    sim = scenes(
        [damped], [high, moon], [high, elsewhere], [high], car=[car()] * 3 + [car({"chassis.gravity": 3.7})]
    )
    sim.step(steps=40)
    assert -sim.props()["velocity"][:, 0, 2] == pytest.approx([G / 4, 2 * 1.62, 2 * G, 2 * 3.7], rel=0.002)


def test_a_region_changes_the_weight_of_a_car_and_its_trailer():
    sim = scenes([Region(gravity=4)], [Region(distance=500, size=(9, 9, 9), gravity=4)], trailer="caravan")
    sim.step(brake=1, steps=100)
    loads = sum(sim.telemetry(name)[name].sum(axis=1) for name in ("wheel_load", "trailer_wheel_load"))
    assert loads == pytest.approx((MASS + 1100) * np.array([4, G]), rel=0.002)


def stack(**settings):
    shifts = np.random.default_rng(0).uniform(-0.04, 0.04, (5, 3))
    return [
        prop(CRATE, settings, distance=50 + x, offset=y, heading=200 * turn, height=0.5 * level)
        for level, (x, y, turn) in enumerate(shifts)
    ]


def test_a_stack_of_five_crates_stands_awake_for_a_minute():
    sim = scenes(stack())
    first = sim.props()["position"]
    sim.step(steps=1200)
    assert sim.props()["awake"].all()
    assert sim.props()["position"] == pytest.approx(first, abs=0.01)


@pytest.mark.release
def test_a_stack_falls_asleep_as_one_and_tumbles_when_the_car_takes_its_foot():
    sim = scenes(stack(awake_within=20))
    sim.place(distance=40)
    sim.step()
    sim.step(speed=-8, steps=100)
    assert not sim.props()["awake"].any()
    assert sim.props()["position"][0, :, 2] == pytest.approx(0.25 + 0.5 * np.arange(5), abs=0.005)
    sim = scenes(stack(awake_within=0))
    assert set(watch(sim, 8, speed=15)["props_awake"][:70, 0]) <= {0, 5}
    sim.step(speed=15, steer=0.2, steps=40)
    sim.step(brake=1, steps=200)
    assert sim.props()["position"][0, :, 2].max() < 1.3


@pytest.mark.parametrize("below", ["box", "cylinder"])
def test_each_shape_comes_to_rest_on_a_fixed_one_at_its_own_height(below):
    table = prop(
        {"size": (3, 3, 1)} if below == "box" else {"shape": "cylinder", "radius": 1.5, "length": 1},
        fixed=True,
    )
    poses = [
        ("box", 0, 0.2),
        ("sphere", 0, 0.3),
        ("cylinder", 0, 0.3),
        ("cylinder", 90, 0.25),
        ("capsule", 90, 0.15),
    ]
    poses += [("cone", 0, 0.25), ("cone", 111, 0.25 * 0.2 / np.hypot(0.2, 0.5))]
    sim = scenes(
        *(
            [table, prop(SHAPES[name], roll=roll, heading=30, offset=0.4, height=1.2)]
            for name, roll, _ in poses
        )
    )
    sim.step(steps=80)
    state = sim.props()
    assert state["position"][:, 1, 2] == pytest.approx([1 + height for *_, height in poses], abs=0.003)
    assert abs(state["velocity"]).max() < 0.02
    assert (state["position"][:, 0] == (50, 0, 0.5)).all()


def test_any_shape_dropped_on_any_other_gains_no_energy_and_ends_on_top_of_the_ground():
    random = np.random.default_rng(1)

    def tossed(name, height):
        angles = dict(zip(("heading", "pitch", "roll"), random.uniform(-180, 180, 3), strict=True))
        return prop(SHAPES[name], angles, height=height, offset=random.uniform(-0.1, 0.1), restitution=0.5)

    pairs = itertools.product(SHAPES, repeat=2)
    sim = scenes(*([tossed(one, 0), tossed(other, 1), tossed(one, 2.5)] for one, other in pairs))
    sim.step()
    first = least = energy(sim)
    for _ in range(100):
        sim.step()
        assert (energy(sim) < least + 0.01 * first).all()
        least = np.minimum(least, energy(sim))
    assert sim.props()["position"][..., 2].min() > 0.08


def test_a_car_shares_its_momentum_with_a_crate_and_both_report_the_impact():
    crate = asleep(size=(1, 1.5, 0.92), mass=400, friction=0, restitution=0.4, distance=6)
    sim = scenes([crate], car=car(LOSSLESS, {"tyres.inertia": 0.01, "engine.inertia": 0.001}), control_hz=120)
    sim.place(speed=10)
    while not sim.telemetry()["prop_contact"][0]:
        sim.step()
    state, props = sim.telemetry(), sim.props()
    shared, parting = 10 * MASS / (MASS + 400), 0.3 * 10 / (MASS + 400)
    assert props["velocity"][0, 0, 0] == pytest.approx(shared + MASS * parting, rel=0.01)
    assert state["vx"][0] == pytest.approx(shared - 400 * parting, rel=0.01)
    assert [state["impact_speed"][0], props["impact_speed"][0, 0]] == pytest.approx([10, 10], rel=0.01)
    assert props["struck"].all()
    assert state["props_struck"] == 1


@pytest.mark.parametrize("trailer", [None, "caravan"])
def test_nothing_fixed_is_passed_through_at_top_speed_or_caught_on_in_a_near_miss(trailer):
    thin = [{"size": (0.05, 0.3, 1.5)}, {"shape": "cylinder", "radius": 0.05, "length": 1.5}]
    clear = (1.1 if trailer else 0.853) + 0.15 + 0.03
    sim = scenes(
        *([asleep(each, fixed=True, offset=at)] for at in (0, clear) for each in thin), trailer=trailer
    )
    sim.place(track=np.arange(4), speed=70, distance=30)
    seen = watch(sim, 0.6)
    assert seen["x"][:, :2].max() < 50 - 1.8
    assert not seen["prop_contact"][:, 2:].any()


def test_a_trailer_knocks_over_what_the_car_has_missed():
    sim = scenes([asleep(SHAPES["cylinder"], offset=1.25, distance=10)], trailer="caravan")
    sim.step(speed=5, steps=100)
    assert sim.props()["struck"].all()
    assert sim.props()["position"][0, 0, 1] > 1.3


def test_props_meet_walls_and_patches():
    banked = make_track([(0, 0), (50, 0), (100, 0), (150, 0)], closed=False, bank=0.2, width=12, runoff=0)
    sim = scenes([prop(SHAPES["sphere"], height=1)], track=banked)
    sim.step(brake=1, steps=160)
    assert sim.props()["position"][0, 0, 1] == pytest.approx(0.3 - 6, abs=0.01)
    step = FLAT.with_patches(Patch(start=45, length=10, start_height=0.7, end_height=0.7))
    sim = scenes([prop(CRATE, height=1)], track=step)
    sim.step(steps=60)
    assert sim.props()["position"][0, 0, 2] == pytest.approx(0.95, abs=0.003)


def test_props_stand_still_where_a_hilly_banked_course_puts_them():
    track = load_track("hill-climb")
    crates = [
        prop(CRATE, distance=each, offset=2, awake_within=1e4) for each in np.linspace(20, track.length, 30)
    ]
    sim = scenes(crates, track=track)
    first = sim.props()["position"]
    sim.step(brake=1, steps=40)
    assert sim.props()["position"] == pytest.approx(first, abs=0.01)
