"""Props in a batch: equal bits, sleep, limits, snapshots and files."""

import pickle

import numpy as np
import pytest
from prop_support import CRATE, FLAT, SHAPES, asleep, scenes, watch
from tiers import quick_on

from slipangle.physics import InputError, Prop, Region, Simulation, load_track
from slipangle.physics.tracks.props import MAX_AWAKE, MAX_PROPS

CONE = {"shape": "cone", "radius": 0.114, "length": 0.325, "mass": 0.5}


def yard(seed):
    random = np.random.default_rng(seed)
    loose = [
        asleep(
            SHAPES[name], distance=12 + 1.5 * at, offset=random.uniform(-3, 3), heading=random.uniform(0, 90)
        )
        for at, name in enumerate([*SHAPES] * 8)
    ]
    gate = asleep(size=(0.05, 3, 1), distance=8, height=0.1, joint={"at": (0, 1.5, 0), "breaks_above": 9000})
    deck = asleep(size=(3, 2, 0.08), distance=5, offset=-2, mass=60, surface="ice")
    return FLAT.with_props(*loose, gate, deck, Region(distance=30, size=(9, 3, 9), gravity=5))


def plough(rows, **settings):
    """Some rows of one set of drives through two yards."""
    sim = Simulation("roadster", [yard(0), yard(1)], len(rows), **settings)
    sim.place(track=rows % 2, offset=np.sin(rows) * 3, speed=8 + rows % 7)
    return sim


def bits(sim, rows=None):
    return {name: values.tobytes() for name, values in sim.get_state(rows).fields.items()}


@pytest.mark.parametrize("trailer", quick_on(["caravan"], [None, "caravan"]))
def test_a_car_has_the_same_bits_in_any_row_and_after_a_snapshot_or_a_pickle(trailer):
    whole, few = (plough(rows, trailer=trailer) for rows in (np.arange(18), np.array([17, 3, 4])))
    for sim in whole, few:
        sim.step(throttle=0.3, steps=40)
    copied = pickle.loads(pickle.dumps(few))
    few.place([1])
    few.set_state(whole.get_state([3]), [1])
    for sim in whole, few, copied:
        sim.step(throttle=0.3, steer=0.05, steps=40)
    assert whole.telemetry()["props_struck"].mean() > 3
    assert bits(whole, [17, 3, 4]) == bits(few) == bits(copied)


@pytest.mark.release
def test_placing_a_car_puts_its_props_back_and_leaves_those_of_others():
    sim, fresh = plough(np.arange(2)), plough(np.arange(2))
    sim.step(throttle=0.3, steps=40)
    sim.step(brake=1, steps=60)
    other = bits(sim, [1])
    sim.place([0], speed=8)
    assert bits(sim, [0]) == bits(fresh, [0])
    assert bits(sim, [1]) == other


@pytest.mark.parametrize("trailer", [None, "caravan"])
def test_a_car_that_touches_no_prop_has_the_bits_of_one_on_an_empty_track(trailer):
    among, alone = (Simulation("roadster", each, 2, trailer=trailer) for each in (yard(0), FLAT))
    for sim in among, alone:
        sim.place(offset=[0, 30], height=0.3, roll=0.3, speed=10)
        sim.step(throttle=0.4, steer=[0, 0.1], steps=60)
    assert among.telemetry()["props_struck"].tolist() > [0, 0]
    assert bits(alone, [1]).items() <= bits(among, [1]).items()


def test_a_cone_sleeps_until_it_is_hit_sleeps_where_it_falls_and_can_be_hit_there():
    sim = scenes([asleep(CONE, distance=20)])
    assert not watch(sim, 3, speed=5)["awake"].any()
    sim.step(speed=8, steps=40)
    sim.step(brake=1, steps=30)
    sim.step(speed=-5, steps=200)
    lying = sim.props()
    assert not lying["awake"].any()
    assert lying["position"][0, 0, 0] > 25
    assert lying["position"][0, 0, 2] < 0.06
    sim.step(speed=10, steps=200)
    assert np.linalg.norm(sim.props()["position"] - lying["position"]) > 0.3


@pytest.mark.release
def test_past_the_limit_of_props_awake_the_furthest_give_way_so_that_the_car_still_hits_each():
    balls = [
        asleep(
            SHAPES["sphere"], mass=0.3, rolling_resistance=0, distance=10 + 2 * at, offset=(-1) ** at * 1.05
        )
        for at in range(MAX_PROPS)
    ]
    sim, crowded = scenes(balls), False
    sim.place(speed=20)
    for _ in range(12):
        sim.step(speed=20, steps=10)
        crowded |= sim.telemetry()["props_crowded"][0]
    state = sim.telemetry()
    assert crowded
    assert state["props_awake"] == MAX_AWAKE
    assert sim.props()["struck"][0, : int(state["x"][0] - 10) // 2].all()


@pytest.mark.release
def test_a_wall_of_24_crates_is_all_awake_and_falls_without_sinking():
    wall = [
        asleep(CRATE, distance=10, offset=0.51 * across - 1.3, height=0.5 * up)
        for up in range(4)
        for across in range(6)
    ]
    sim = scenes(wall)
    sim.place(speed=12)
    seen = watch(sim, 3, brake=0.3)
    assert seen["props_awake"].max() == 24
    assert seen["position"][..., 2].min() > 0.22
    assert seen["position"][-1, 0, :, 2].mean() < 0.7


COURSE = """
gravity = 5

[[section]]
straight = 40

[[section]]
straight = 60
regions = [{ distance = 30, size = [10, 12, 5], gravity = 1.6 }]

[[section.props]]
name = "post"
distance = 10
offset = 2
shape = "cylinder"
radius = 0.1
length = 1.5
fixed = true

[[section.props]]
distance = 10
height = 0.2
size = [0.05, 3.6, 1]
mass = 25
joint = { to = "post", at = [0, 2, 0], stiffness = 40 }
"""


def test_a_course_file_has_props_which_a_saved_track_keeps_and_a_snapshot_knows(tmp_path):
    (tmp_path / "gate.toml").write_text(COURSE)
    track = load_track(tmp_path / "gate.toml")
    assert [each.distance for each in track.props] == [50, 50]
    assert [(each.distance, each.gravity) for each in track.regions] == [(0, 5), (70, 1.6)]
    track.save(tmp_path / "gate.npz")
    saved = load_track(tmp_path / "gate.npz")
    assert (saved.props, saved.regions) == (track.props, track.regions)
    sim = Simulation(track=track)
    assert sim.props()["position"][0] == pytest.approx(np.array([(50, 2, 0.75), (50, 0, 0.7)]), abs=1e-5)
    Simulation(track=saved).set_state(sim.get_state())
    with pytest.raises(InputError, match="another track"):
        Simulation(track=track.with_props(Region(gravity=1))).set_state(sim.get_state())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('to = "post"', 'to = "psot"', "joint.to = 'psot' is the name of no earlier prop; .*post"),
        ("mass = 25", "", "section 2: prop 2: needs a mass"),
        ("radius = 0.1", "size = [1, 1, 1]", "a cylinder is measured by just length and radius"),
        ("distance = 30", "distance = 61", "region 1: distance = 61, in a section of 60 m"),
        ("stiffness = 40", "speed = 40", "joint: speed needs a torque"),
        ("stiffness = 40", "stifness = 40", "joint.stifness is not a setting; .*stiffness"),
        ("3.6", "0", r"size\[1\] = 0 "),
    ],
)
def test_a_mistake_in_a_course_file_is_named(tmp_path, old, new, message):
    (tmp_path / "gate.toml").write_text(COURSE.replace(old, new))
    with pytest.raises(InputError, match=message):
        load_track(tmp_path / "gate.toml")


def test_limits_are_refused_with_their_size():
    crate = Prop(distance=5, mass=1, name="crate", **CRATE)
    with pytest.raises(InputError, match="at most 1,024 of Prop"):
        FLAT.with_props(*[crate] * (MAX_PROPS + 1))
    with pytest.raises(InputError, match="at most 32 props may be joined"):
        FLAT.with_props(crate, *[crate.replace({"joint.to": "crate"})] * MAX_AWAKE)
    with pytest.raises(InputError, match="among props"):
        Simulation(track=FLAT.with_props(crate), grid=2)
    with pytest.raises(InputError, match="needs a track with props"):
        Simulation().props()
