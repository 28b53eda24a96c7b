"""Pictures show props and a trailer where the physics has them."""

import numpy as np
import pytest
from pictures import filming, pinhole
from prop_support import FLAT, SHAPES, asleep, deepest, yard

from slipangle.envs import Label
from slipangle.envs.render.scene import RenderOptions
from slipangle.envs.render.world.car_model import own_model

CHASE = {"view": "chase", "size": (128, 160), "position": (-3, 2, 5), "pitch": 25, "field_of_view": 70}
BRAKING = {"start": "line", "actions": ("pedal", "steer"), "disabled_ends": ("crash", "stall")}


def filmed(steps, mode, track=None, count=1, **settings):
    envs = filming(count, track=track or yard(), camera=CHASE | {"mode": mode}, **BRAKING | settings)
    seen = [envs.reset(seed=0, options={"distance": 20, "speed": 7})[0]]
    seen += [envs.step(np.tile([-0.25, 0], (count, 1)))[0] for _ in range(steps)]
    return envs, np.array(seen)


@pytest.mark.parametrize("steps", [0, 14, 70], ids=["asleep", "in flight", "at rest again"])
def test_the_pixels_of_props_lie_on_them_and_no_others_lie_within(steps):
    (envs, depths), labels = filmed(steps, "depth"), filmed(steps, "labels")[1][-1, 0, ..., 0]
    eye, rays = pinhole(envs)
    inside, shown = deepest(envs, eye + rays * depths[-1, 0]), np.isin(labels, [Label.PROP, Label.CONE])
    assert shown.sum() > 100
    assert abs(inside[shown]).max() < 0.2 * SHAPES["sphere"]["radius"]  # Far off, a ring has six sides.
    before = eye + (rays * depths[-1, 0])[::2, ::2, None] * np.linspace(0, 1, 150)[:, None]
    assert deepest(envs, before).max() < 0.2


def test_a_late_picture_has_the_props_as_they_were_and_a_row_has_the_pixels_of_an_env_alone():
    prompt, late = filmed(16, "rgb")[1], filmed(16, "rgb", count=17, observation_delay=2)[1]
    assert np.array_equal(late[2:, 16], prompt[:-2, 0])


def test_props_have_the_labels_of_what_they_stand_for_up_to_the_last_that_a_track_may_have():
    far = [asleep(size=(1, 1, 1), distance=400 + at // 32 * 2, offset=at % 32 * 2) for at in range(1021)]
    near = [
        asleep(size=(4.4, 1.8, 1.4), distance=30, offset=4, fixed=True, look="car"),
        asleep(size=(3, 2, 0.1), distance=30, surface="asphalt"),
        asleep(shape="cone", radius=0.2, length=0.6, distance=28, offset=-2),
    ]
    labels = filmed(0, "labels", FLAT.with_props(*far, *near))[1]
    assert {Label.OTHER_CAR, Label.RAMP, Label.CONE} == {*labels.flat} - {*filmed(0, "labels", FLAT)[1].flat}


def test_a_trailer_lies_behind_its_car_in_the_top_view():
    camera = {
        "view": "top",
        "mode": "labels",
        "size": 128,
        "reach": 400,
        "position": (0, 0, 300),
        "field_of_view": 6.1,
    }
    envs = filming(track=FLAT, car={"base": "rally", "trailer": "caravan"}, camera=camera, start="line")
    labels, now = envs.reset(seed=0, options={"distance": 30})[0][0, ..., 0], envs.telemetry()
    body, chassis = envs.cars[0].trailer.body, envs.cars[0].trailer.chassis
    tail = now["x"][0] - now["trailer_x"][0] + chassis.front_weight * chassis.wheelbase + body.overhang
    rows = np.flatnonzero((labels == Label.OWN_CAR).any(axis=1))
    assert (rows[-1] + 1 - 64) / 4 == pytest.approx(tail, abs=0.3)
    assert (labels[rows[-1] - 4] == Label.OWN_CAR).sum() / 4 == pytest.approx(body.width, abs=0.4)


@pytest.mark.release
def test_a_rider_who_has_come_off_is_no_longer_drawn_on_his_machine():
    camera = {"view": "chase", "mode": "labels", "size": 128, "position": (0, 3, 0.3), "yaw": -90, "pitch": 0}
    envs = filming(track=FLAT, car={"base": "motorcycle", "rider": {}}, camera=camera, start="line")
    envs.reset(seed=0)
    areas, faces = [], []
    for is_off in False, True:
        envs.batch.fleet.cars.write("props.rider_off", is_off)
        areas.append((envs.batch.observe() == Label.OWN_CAR).sum())
        faces.append(len(own_model(next(envs.display.scenes([0], RenderOptions()))).at_rest(0).colours))
    assert 0.4 * areas[0] < areas[1] < 0.9 * areas[0]
    assert faces[1] < faces[0]
