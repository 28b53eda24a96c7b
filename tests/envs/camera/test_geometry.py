"""Labels and depth are held to the ground, the walls and the cars of the physics."""

from dataclasses import replace

import numpy as np
import pytest
from env_support import GRAND_PRIX, ring, straight
from pictures import filming, picture, pinhole, survey
from scipy.spatial import KDTree

from slipangle.envs import Label
from slipangle.physics import Patch, Simulation, load_track, make_track
from slipangle.physics.tracks.surfaces import SURFACE_NAMES

ONBOARD = {
    "view": "onboard",
    "size": (96, 128),
    "position": (0.5, 0.1, 1.6),
    "pitch": 12,
    "field_of_view": 90,
}
VIEWS = {
    "onboard": ONBOARD | {"yaw": 10, "roll": -8},
    "chase": ONBOARD | {"view": "chase", "position": (-8, 0, 5), "pitch": 20, "field_of_view": 60},
    "top": {"view": "top", "size": (256, 250), "position": (15, 0, 60), "pitch": 90, "field_of_view": 45},
}
BY_SURFACE = {"asphalt": Label.ROAD} | {name: Label[name.upper()] for name in SURFACE_NAMES[1:]}


def hilly():
    angle = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    radius = 60 + 14 * np.cos(3 * angle)
    points = np.column_stack([5000 + radius * np.cos(angle), radius * np.sin(angle), 4 * np.sin(2 * angle)])
    track = make_track(points, width=10, bank=0.1 * np.sin(angle), runoff=4, kerb=1.5)
    return track.with_patches(
        Patch(start=52, length=8, right=-5, left=0, surface="ice"),
        Patch(start=56, length=9, right=5, left=9, surface="gravel"),
    )


def on_track(track, points):
    """The distance and the offset of points in the world."""
    nearest = KDTree(track.points()[:-1, :2]).query(points[:, :2])[1]
    way = ((points - track.points()[nearest]) @ [1, 1j, 0]) * np.exp(-1j * track.heading[nearest])
    inward = 1 - way.imag * track.curvature[nearest]
    offset = way.imag - way.real**2 * track.curvature[nearest] / (2 * inward)
    return track.distance[nearest] + way.real / inward, offset


def probed(track, distances, offsets):
    """What the physics tells a model car at each place."""
    probes = Simulation("f1tenth", track, num_cars=len(distances))
    probes.place(distance=distances % track.length, offset=offsets)
    probes.step()
    return probes.telemetry()


@pytest.mark.parametrize("view", VIEWS)
def test_each_pixel_of_ground_lies_on_the_ground_of_the_physics_and_has_its_surface(view):
    track, tilt = hilly(), {"roll": 0.1, "pitch": -0.05, "height": 0.3} if view == "onboard" else {}
    labels, depths, points = survey(track, VIEWS[view], {"distance": 40, "heading": 0.2} | tilt)
    ground = np.isin(labels, [*BY_SURFACE.values()]) & (depths < 70)
    distances, offsets = on_track(track, points[ground])
    inside = np.flatnonzero(np.abs(offsets) < 8.7)[::5]
    felt, points, labels = probed(track, distances[inside], offsets[inside]), points[ground], labels[ground]
    error = np.abs(felt["z"] - felt["height"] - points[inside, 2])
    assert len(inside) > 500
    assert np.median(error) < 0.01
    assert error.max() < 0.12
    surfaces = felt["wheel_surface"]
    is_clear = (surfaces == surfaces[:, :1]).all(axis=1)
    wanted = np.array([*BY_SURFACE.values()])[surfaces[is_clear, 0].astype(int)]
    assert {*wanted} == {*BY_SURFACE.values()}
    assert (labels[inside][is_clear] == wanted).mean() > 0.995


@pytest.mark.parametrize("view", VIEWS)
def test_walls_and_lines_stand_where_the_track_has_them_and_no_pixel_falls_through_the_road(view):
    track = hilly()
    labels, depths, points = survey(track, VIEWS[view], {"distance": 200})
    near = depths < 70
    offsets, labels = np.abs(on_track(track, points[near])[1]), labels[near]
    assert (labels == Label.WALL).sum() > 50
    assert 9 - 0.1 < offsets[labels == Label.WALL].min() < offsets[labels == Label.WALL].max() < 9.4 + 0.1
    assert 4.78 - 0.1 < offsets[labels == Label.LINE].min() < offsets[labels == Label.LINE].max() < 5 + 0.1
    assert np.isin(labels[offsets < 4.6], [Label.ROAD, Label.OWN_CAR]).all()


@pytest.mark.parametrize("track", ["indoor-v1-3", "club-circuit"])
def test_a_level_row_of_depth_agrees_with_the_lidar(track):
    camera = {"view": "onboard", "size": (17, 128), "position": (0, 0, 0), "pitch": 0, "field_of_view": 120}
    lidar = {"count": 1201, "field_of_view": 120, "reach": 100}
    car = "f1tenth" if "indoor" in track else "roadster"
    envs = filming(8, sensors=["lidar"], lidar=lidar, camera=camera | {"mode": "depth"}, track=track, car=car)
    seen = envs.reset(seed=0)[0]
    walls = (
        filming(8, camera=camera | {"mode": "labels"}, track=track, car=car).reset(seed=0)[0] == Label.WALL
    )
    angles = np.arctan((63.5 - np.arange(128)) / 64 * np.tan(np.radians(60)))
    ranges = 100 * seen["state"][:, np.rint(np.degrees(angles) * 10 + 600).astype(int)]
    errors = (seen["image"][:, 8, :, 0] / np.cos(angles) / ranges - 1)[walls[:, 8, :, 0] & (ranges < 100)]
    assert len(errors) > 400
    assert np.quantile(np.abs(errors), 0.95) < 0.02


def test_level_ground_is_as_deep_as_the_pinhole_says_and_the_sky_reads_the_reach():
    camera = ONBOARD | {"mode": "depth", "reach": 200}
    envs = filming(track=straight(width=300), camera=camera)
    depths = envs.reset(seed=0, options={"distance": 100})[0][0, ..., 0]
    eye, rays = pinhole(envs)
    wanted = eye[2] / -rays[..., 2]
    ground = (wanted > 0) & (wanted < 100)
    assert depths[ground] == pytest.approx(wanted[ground], rel=2e-4)
    assert (depths[:20] == 200).all()


def test_a_crest_hides_what_is_behind_it():
    x = np.linspace(0, 200, 41)
    ice, camera = Patch(start=70, length=30, surface="ice"), ONBOARD | {"mode": "labels"}
    seen = [
        picture(
            make_track(np.column_stack([x, 0 * x, z]), closed=False).with_patches(ice),
            camera,
            {"distance": 25},
        )
        for z in (0.02 * x, 3 * np.exp(-(((x - 55) / 12) ** 2)))
    ]
    assert [(each == Label.ICE).any() for each in seen] == [True, False]


@pytest.mark.parametrize("view", ["chase", "top"])
def test_ramps_and_gaps_have_their_heights(view):
    track = straight().with_patches(
        Patch(start=30, length=8, end_height=1), Patch(start=38, length=9, depth=0.5)
    )
    labels, _, points = survey(track, VIEWS[view], {"distance": 25})
    x, _, z = points[labels == Label.RAMP].T
    assert z[x < 37.9] == pytest.approx((x[x < 37.9] - 30) / 8, abs=0.01)
    assert x.min() == pytest.approx(30, abs=0.5)
    x, _, z = points[labels == Label.GAP].T
    assert 38 - 0.01 < x.min() < x.max() < 47 + 0.01
    assert z.min() == pytest.approx(-0.5, abs=0.01)


@pytest.mark.parametrize(
    "camera", [ONBOARD | {"size": 256}, {"position": (15, 0, 130), "pitch": 90, "field_of_view": 30}]
)
def test_every_near_cone_shows_even_from_high_above(camera):
    places = np.array([(x, y, y > 0) for x in np.arange(26, 38, 3.7) for y in (-1.9, 2.1)])
    labels, _, points = survey(replace(straight(), cones=places), camera, {"distance": 20})
    gaps, nearest = KDTree(places[:, :2]).query(points[labels == Label.CONE][:, :2])
    assert {*nearest} == {*range(len(places))}
    assert gaps.max() < 0.8


def test_cones_stand_on_a_bank_and_on_a_ramp():
    places = np.array([(x, y, 0) for x in (27.0, 33.0) for y in (-3.0, 3.0)])
    track = replace(straight(bank=0.2).with_patches(Patch(start=30, length=8, end_height=2)), cones=places)
    labels, _, points = survey(track, VIEWS["chase"] | {"size": 256}, {"distance": 22})
    x, y, z = points[labels == Label.CONE].T
    assert {*KDTree(places[:, :2]).query(np.column_stack([x, y]))[1]} == {0, 1, 2, 3}
    assert z - track.ground_height(x, y) == pytest.approx(0.16, abs=0.2)


def test_the_grid_of_a_pad_does_not_bridge_a_gap():
    track = straight(width=200).with_patches(Patch(start=33, length=24, right=-13, left=13, depth=2))
    labels, _, points = survey(track, VIEWS["top"], {"distance": 28})
    inside = (np.abs(points[..., 0] - 45) < 11) & (np.abs(points[..., 1]) < 12)
    assert {*labels[inside]} == {Label.GAP}
    assert (labels == Label.LINE).sum() > 500


def test_the_level_views_look_along_a_car_that_lies_on_its_roof():
    envs = filming(4, track=straight(width=12), camera={"mode": "labels"}, start="line")
    pose = {"roll": [0, 3.12, -3.13, np.pi], "pitch": [0, 0.03, -0.02, 0.01], "height": 1}
    is_road = envs.reset(seed=0, options={"distance": 99} | pose)[0][:, :60] == Label.ROAD
    assert (is_road == is_road[0]).mean(axis=(1, 2, 3)).min() > 0.98


def test_at_a_crossing_the_other_road_does_not_bar_the_way():
    track, camera = load_track("figure-of-eight"), VIEWS["top"] | {"position": (0, 0, 60)}
    pairs = KDTree(track.points()[:, :2]).query_pairs(2 * track.spacing, output_type="ndarray")
    apart = np.abs(np.diff(pairs)[:, 0] * track.spacing - track.length / 2)
    for sample in pairs[apart.argmin()]:
        labels = picture(track, camera | {"mode": "labels"}, {"distance": track.distance[sample]})
        assert {*labels[40:216, 120:130].ravel()} <= {Label.ROAD, Label.LINE, Label.OWN_CAR}


@pytest.mark.parametrize("view", VIEWS)
def test_the_other_cars_of_a_race_show_within_their_boxes(view):
    camera = VIEWS[view] | {"size": (192, 192)}
    race = {"env_id": GRAND_PRIX, "grid": 3, "opponents": "self", "track": ring(150), "start": "grid"}
    labelled, deep = (filming(6, camera=camera | {"mode": mode}, **race) for mode in ("labels", "depth"))
    labels, depths = labelled.reset(seed=0)[0][..., 0], deep.reset(seed=0)[0]
    now = deep.telemetry()
    last = 3 + now["position"][3:].argmax()
    eye, rays = pinhole(deep, last)
    points = (eye + rays * depths[last])[labels[last] == Label.OTHER_CAR] @ [1, 1j, 0]
    ways = (points[:, None] - (now["x"] + 1j * now["y"])[3:]) * np.exp(-1j * now["yaw"][3:])
    within = (np.abs(ways.real) < 2.05) & (np.abs(ways.imag) < 1.0)
    assert within.any(axis=1).all()
    assert [*np.flatnonzero(within.any(axis=0)) + 3] == [row for row in range(3, 6) if row != last]
    assert (labels[last] == Label.OWN_CAR).any() == (view != "onboard")


def test_cars_that_are_not_in_one_race_do_not_see_each_other():
    envs = filming(2, track=ring(), camera={"mode": "labels"})
    assert not (envs.reset(seed=0, options={"distance": [0, 10]})[0] == Label.OTHER_CAR).any()


def test_only_the_onboard_view_pitches_and_rolls_with_the_body():
    def skyline(view, **pose):
        camera = {"view": view, "mode": "labels", "position": (0, 0, 3), "pitch": 0, "field_of_view": 90}
        labels = picture(straight(3000, width=2000), camera, {"distance": 100, "height": 1} | pose)
        return (labels[..., 0] == Label.SKY).sum(axis=0)[[24, 71]]

    level = skyline("onboard")
    assert skyline("onboard", pitch=0.2) - level == pytest.approx([-48 * np.tan(0.2)] * 2, abs=1)
    assert skyline("onboard", roll=0.3) - level == pytest.approx(
        np.tan(0.3) * np.array([23.5, -23.5]), abs=1.5
    )
    assert [*skyline("chase", pitch=0.1, roll=0.1)] == [*skyline("chase")]
