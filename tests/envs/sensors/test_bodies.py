"""Range finders and the lidar meet props and a trailer where the physics has them."""

import numpy as np
import pytest
from env_support import vector
from prop_support import FLAT, asleep, deepest, yard

from slipangle.physics import load_car

ID, REACH, HEIGHT = "slipangle/Racing-v1", 40.0, 0.25
LIDAR = {
    "count": 720,
    "field_of_view": 360,
    "reach": REACH,
    "origin": "rear_axle",
    "position": (0, 0, HEIGHT),
}


def scanning(count, track, **settings):
    return vector(count, ID, track=track, sensors=("lidar",), lidar=LIDAR, start="line", **settings).unwrapped


@pytest.mark.parametrize("steps", [0, 14, 70], ids=["asleep", "in flight", "at rest again"])
def test_each_beam_ends_on_the_first_prop_in_its_way(steps):
    envs = scanning(2, yard(), actions=("pedal", "steer"), disabled_ends=("crash", "stall"))
    seen = envs.reset(seed=0, options={"distance": 20, "speed": [7, 0], "heading": [0, 2.5]})[0]
    for _ in range(steps):
        seen = envs.step(np.array([[-0.25, 0], [0, 0]]))[0]
    assert envs.props()["struck"].any(axis=1).tolist() == [steps > 0, False]
    for row in range(2):
        ends = envs.display.sensor_points(row)["lidar_points"]
        assert len(ends) == (seen[row] < 1).sum() > 30
        assert abs(deepest(envs, ends, row)).max() < 0.06
        assert np.median(abs(deepest(envs, ends, row))) < 0.01


def test_no_beam_passes_through_a_prop():
    envs, headings = scanning(19, yard()), np.linspace(-np.pi, np.pi, 19)
    seen, now = envs.reset(seed=0, options={"distance": 22, "heading": headings})[0], envs.telemetry()
    axle = envs.batch.fleet.cars.read("wheels.spec.droop")[0, -1, 0]
    for row, heading in enumerate(headings):
        ways = np.exp(1j * (heading + np.linspace(-np.pi, np.pi, 720, endpoint=False)))
        eye = now["x"][row] + 1j * now["y"][row] + axle * np.exp(1j * heading)
        along = eye + np.outer(ways * seen[row] * REACH, np.linspace(0, 1, 200))
        points = np.stack([along.real, along.imag, np.full(along.shape, HEIGHT)], axis=-1)
        assert deepest(envs, points, row).max() < 0.005


def test_range_finders_meet_what_the_body_would_and_each_car_has_the_props_of_its_track():
    things = [{"size": (1, 2, 0.3)}, {"size": (1, 2, 0.04)}, {"size": (1, 2, 0.3), "height": 2.5}]
    pool = [*(FLAT.with_props(asleep(each, distance=30, fixed=True)) for each in things), FLAT]
    settings = {"sensors": ("range_finders",), "range_finders": {"count": 1, "reach": 20}}
    seen, _ = vector(4, ID, track=pool, **settings).reset(
        options={"track": range(4), "distance": 20, "offset": 0, "heading": 0}
    )
    assert 20 * seen[:, 0] == pytest.approx([9.5, 20, 20, 20], abs=0.01)


def test_a_beam_to_the_rear_meets_the_nose_of_the_trailer():
    car = load_car("rally", trailer="caravan")
    envs = scanning(1, FLAT, car=car)
    seen, body = envs.reset(seed=0, options={"distance": 30})[0], car.trailer.body
    ball = (
        envs.batch.fleet.fits[0].coupled.hitch[0] - envs.batch.fleet.cars.read("wheels.spec.droop")[0, -1, 0]
    )
    drawbar = car.trailer.chassis.wheelbase + body.overhang - body.length
    assert REACH * seen[0, 0] == pytest.approx(drawbar - ball, abs=0.03)
    assert seen[0, 360] == 1
