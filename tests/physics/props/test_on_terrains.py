"""Props on a terrain, which are placed by x and y."""

import dataclasses
import pickle

import numpy as np
import pytest
from prop_support import CRATE, FLAT, SHAPES, scenes, watch

from slipangle.physics import InputError, Prop, Region, Simulation, flat_terrain, load_terrain
from support import G, shaped

LEVEL = flat_terrain(60)
PARKED = Prop(x=8, y=0, size=(4, 1.8, 1.4), heading=90, fixed=True)


def test_props_lie_on_the_slope_and_roll_and_slide_down_it_by_the_closed_forms():
    slope, own = np.arctan(0.3), {"x": 10, "y": 12, "mass": 10, "awake_within": 1000}
    ball, crate = Prop(**own, **SHAPES["sphere"], rolling_resistance=0), Prop(**own, **CRATE, friction=0.2)
    sim = scenes([ball], [crate], track=shaped(lambda x, y: 0.3 * x, size=60, spacing=2))
    normal = np.array([-np.sin(slope), 0, np.cos(slope)])
    assert sim.props()["position"][0, 0] == pytest.approx([10, 12, 3] + 0.3 * normal, abs=1e-4)
    sim.step(brake=1, steps=40)
    expected = G * np.array([np.sin(slope) / 1.4, np.sin(slope) - 0.2 * np.cos(slope)])
    assert np.linalg.norm(sim.props()["velocity"][:, 0], axis=1) / 2 == pytest.approx(expected, rel=0.01)


def test_a_parked_car_stops_one_that_hits_it_and_sleeps_while_one_passes_close():
    sim = scenes([PARKED], [PARKED], track=LEVEL)
    sim.place(x=0, y=[0, 2 + 1.705 / 2 + 0.05], speed=3)
    seen = watch(sim, 4, throttle=0.15)
    assert seen["x"][:, 0].max() == pytest.approx(8 - 0.9 - 1.68 * 2.31 / 2, abs=0.02)
    assert seen["prop_contact"].any(axis=0).tolist() == [True, False]
    assert seen["x"][-1, 1] > 12
    assert not seen["props_awake"][:, 1].any()


def test_a_saved_terrain_keeps_its_props_and_marks_and_a_snapshot_knows_them(tmp_path):
    terrain = LEVEL.with_props(Prop(x=4, y=0, mass=10, **CRATE), Region(gravity=5))
    terrain = dataclasses.replace(terrain, marks={"bay": (1, 2, 90)})
    terrain.save(tmp_path / "yard.npz")
    for copy in load_terrain(tmp_path / "yard.npz"), pickle.loads(pickle.dumps(terrain)):
        assert (copy.props, copy.regions, copy.marks) == (terrain.props, terrain.regions, {"bay": (1, 2, 90)})
    first, second = Simulation(track=terrain), Simulation(track=tmp_path / "yard.npz")
    first.step(throttle=0.5, steps=40)
    assert first.telemetry()["props_awake"] == 1
    second.set_state(first.get_state())
    for sim in first, second:
        sim.step(throttle=0.5, steps=10)
    assert np.array_equal(first.props()["position"], second.props()["position"])
    with pytest.raises(InputError, match="another track"):
        Simulation(track=terrain.with_props(Region(gravity=1))).set_state(first.get_state())


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: FLAT.with_props(PARKED), r"props\[0\] has x and y, which are for a terrain"),
        (lambda: LEVEL.with_props(Prop(distance=3, mass=1, **CRATE)), "needs x and y on a terrain"),
        (lambda: LEVEL.with_props(PARKED.replace({"y": 31})), "y = 31, on a terrain from -30 to 30"),
        (lambda: Prop(x=3, mass=1, **CRATE), "either x and y"),
        (lambda: Prop(mass=1, **CRATE), "distance is missing"),
        (lambda: dataclasses.replace(LEVEL, marks={"bay": 3}), "must be x, y and a heading"),
        (lambda: dataclasses.replace(LEVEL, marks={"bay": (40, 0, 0)}), "x = 40, on a terrain"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
