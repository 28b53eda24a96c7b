"""Modes, layouts, sizes, the dashboard and variation."""

import numpy as np
import pytest
from env_support import PIXELS, hold, straight
from pictures import ID, filming, picture

from slipangle.envs import Label
from slipangle.physics import InputError

PLACE = {"distance": 300, "heading": 0.1}
VIEWS = ["top", "onboard", "chase"]


def club(**camera):
    return picture("club-circuit", {"view": "chase"} | camera, PLACE)


@pytest.mark.parametrize("size", [(16, 16), (17, 31), (120, 160), (256, 255)])
@pytest.mark.parametrize(("mode", "depth"), [("rgb", 3), ("grey", 1), ("depth", 1), ("labels", 1)])
def test_channels_first_is_the_same_picture_in_its_own_space(size, mode, depth):
    seen = {}
    for channels, shape in ("last", (*size, depth)), ("first", (depth, *size)):
        envs = filming(3, camera={"view": "chase", "size": size, "mode": mode, "channels": channels})
        seen[channels] = envs.reset(seed=0)[0]
        assert envs.single_observation_space.shape == shape
        assert seen[channels].dtype == (np.float32 if mode == "depth" else np.uint8)
        assert seen[channels] in envs.observation_space
    assert np.array_equal(seen["first"], np.moveaxis(seen["last"], -1, 1))


def test_a_narrower_picture_with_the_same_focal_length_is_the_middle_of_a_wide_one():
    field = 2 * np.degrees(np.arctan(38 / 96))
    wide, narrow = club(size=96, field_of_view=90), club(size=(50, 38), field_of_view=field)
    assert (wide[23:73, 29:67] == narrow).mean() > 0.99


def test_depths_stay_in_their_space_when_cars_differ_in_length():
    camera, lengths = {"view": "onboard", "mode": "depth"}, {"body.length": (4.5, 6.0)}
    envs = filming(8, camera=camera, randomize=lengths, num_variants=4)
    assert envs.reset(seed=0)[0] in envs.observation_space


@pytest.mark.parametrize("env_id", [ID, PIXELS])
def test_true_is_the_default_camera_and_false_is_none(env_id):
    given, usual = (filming(env_id=env_id, camera=camera).settings.sensor("camera") for camera in (True, {}))
    assert given == usual
    assert filming(env_id=env_id, camera=False, sensors=["motion"]).settings.mounted == ("motion",)


def test_grey_is_the_luma_of_the_colours():
    assert np.abs(club(mode="gray")[..., 0] - club() @ [0.299, 0.587, 0.114]).max() < 1


def test_a_smooth_picture_is_nearer_to_a_large_one_that_is_scaled_down():
    large = club(size=256).reshape(64, 4, 64, 4, 3).mean(axis=(1, 3))
    plain, smooth = (np.abs(club(size=64, smooth=smooth) - large).mean() for smooth in (False, True))
    assert smooth < 0.6 * plain


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(("width", "car"), [(12, "roadster"), (400, "roadster"), (2, "f1tenth")])
def test_motion_shows_on_a_straight(view, width, car):
    track = straight(width=width, **{"runoff": 0} if car == "f1tenth" else {})
    step = 0.25 if car == "f1tenth" else 2.0
    envs = filming(4, track=track, car=car, camera={"view": view, "mode": "grey"})
    seen = envs.reset(seed=0, options={"distance": 200 + step * np.arange(4)})[0].astype(int)
    assert ((np.abs(np.diff(seen, axis=0)) >= 4).sum(axis=(1, 2, 3)) > 50).all()


def test_the_top_view_spans_what_is_asked_and_turns_with_the_car():
    camera = {"mode": "labels", "span": 48, "size": 96}
    along, across = (
        picture(straight(width=12), camera, {"distance": 99, "heading": h}) for h in (0, np.pi / 2)
    )
    is_road = [np.isin(each[..., 0], [Label.ROAD, Label.LINE]) for each in (along, across)]
    assert {*is_road[0][:60].sum(axis=1)} == {*is_road[1][:, :40].sum(axis=0)} == {24}
    assert np.argwhere(along[..., 0] == Label.OWN_CAR).mean(axis=0) == pytest.approx([71.5, 47.5], abs=0.6)


def test_the_dashboard_shows_speed_steering_and_yaw_rate():
    envs = filming(3, track=straight(width=100), camera={"dashboard": True})
    envs.reset(seed=0, options={"distance": 100, "speed": [5, 10, 20]})
    for _ in range(6):
        seen = envs.step(hold(envs, steer=np.array([0.5, -0.25, 0])))[0]
    bars, now = seen[:, 85::4].max(axis=-1) / seen[:, 85::4].max(axis=(0, 2, 3))[:, None], envs.telemetry()
    assert bars[:, 0].sum(axis=-1) / now["speed"] == pytest.approx(
        [bars[0, 0].sum() / now["speed"][0]] * 3, rel=0.01
    )
    to_left = bars[..., :48].sum(axis=-1) - bars[..., 48:].sum(axis=-1)
    assert to_left[:, 1] == pytest.approx([24, -12, 0], abs=0.2)
    assert to_left[0, 2] / to_left[1, 2] == pytest.approx(now["yaw_rate"][0] / now["yaw_rate"][1], rel=0.02)


@pytest.mark.parametrize("name", ["colours", "light", "position", "angle", "field_of_view"])
def test_each_variation_differs_by_episode_and_holds_through_one(name):
    def episodes(mode):
        camera = {"view": "onboard", "mode": mode, "randomize": {name: 5 if name == "angle" else 0.4}}
        envs = filming(2, track="club-circuit", camera=camera, start="line")
        first, second = envs.reset(seed=0, options=PLACE)[0], envs.reset(options=PLACE)[0]
        assert (envs.step(hold(envs, brake=1))[0] == second).mean() > 0.99
        return [first[0], first[1], second[0]]

    for mode, differs in ("rgb", True), ("labels", name not in ("colours", "light")):
        one, *others = episodes(mode)
        assert [not np.array_equal(one, other) for other in others] == [differs] * 2


def test_variation_leaves_the_driving_as_it_was():
    plain, varied = (filming(4, sensors=["motion"], camera={"randomize": on}) for on in (False, True))
    assert np.array_equal(plain.reset(seed=3)[0]["state"], varied.reset(seed=3)[0]["state"])
    assert np.array_equal(plain.reset()[0]["state"], varied.reset()[0]["state"])


@pytest.mark.parametrize(
    ("camera", "words"),
    [
        ({"size": (15, 64)}, r"camera.size\[0\] = 15 .* 16"),
        ({"size": 257}, "camera.size.* 256"),
        ({"size": (64, 64, 3)}, "camera.size"),
        ({"view": "front"}, "camera.view = 'front' must be 'top', 'onboard' or 'chase'"),
        ({"fov": 90}, "camera.fov is not a setting"),
        ({"mode": "depth", "smooth": True}, "smooth is for colours"),
        ({"mode": "labels", "dashboard": True}, "dashboard is for colours"),
        ({"view": "chase", "span": 50}, "span is for the top view"),
        ({"span": 50, "position": (0, 0, 9)}, "give one of them"),
        ({"position": (0, 0, 0)}, "must be above the car"),
        ({"pitch": float("nan")}, "camera.pitch"),
        ({"randomize": {"colours": 2}}, "camera.randomize.colours = 2"),
        ("top", "must be a table of settings"),
        (None, r"with no camera, sensors = \(\) must list"),
    ],
)
def test_a_wrong_setting_is_named(camera, words):
    with pytest.raises(InputError, match=words):
        filming(camera=camera)
