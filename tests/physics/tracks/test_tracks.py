import copy
import dataclasses
import pickle

import numpy as np
import pytest

from slipangle.physics.common.errors import InputError
from slipangle.physics.tracks import generate_circuit, load_track, load_tracks, make_track, proving_ground
from slipangle.physics.tracks.surfaces import GRAVEL, ICE

SQUARE = [(0, 0), (200, 0), (200, 200), (0, 200)]


def ring(radius, count=72):
    angle = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return radius * np.column_stack([np.cos(angle), np.sin(angle)])


def steepest(track, values):
    return np.abs(np.diff(values)).max() / track.spacing


@pytest.fixture(scope="module")
def circle():
    return make_track(ring(50.0))


@pytest.mark.parametrize("copier", [lambda t: t, copy.deepcopy, lambda t: pickle.loads(pickle.dumps(t))])
def test_arrays_are_read_only_in_every_copy(circle, copier):
    track = copier(circle)
    for name, values in vars(track).items():
        assert np.array_equal(values, getattr(circle, name))
        assert not isinstance(values, np.ndarray) or not values.flags.writeable


def test_a_track_keeps_its_own_copy_of_an_array(circle):
    z = np.zeros(len(circle.x))
    track = dataclasses.replace(circle, z=z)
    z += 1.0
    assert not track.z.any()


@pytest.mark.parametrize(
    ("field", "spoil", "message"),
    [
        ("name", lambda _: 3, "name = 3 must be a string"),
        ("closed", lambda _: "yes", "closed = 'yes' must be True or False"),
        ("spacing", lambda _: 0, "spacing = 0 must be above 0"),
        ("spacing", lambda step: 2 * step, "disagree"),
        ("x", lambda x: x[:2], "at least 3 samples"),
        ("y", lambda y: y[:-1], "y has shape .* the same as x"),
        ("z", lambda z: z + np.nan, r"z\[0\] = nan must be a finite number"),
        ("z", lambda _: "flat", "z = 'flat' must be an array of numbers"),
        ("z", lambda z: np.arange(len(z)), r"z\[-1\] = .* must repeat z\[0\]"),
        ("heading", lambda heading: heading + 0.1, "disagree"),
        ("curvature", lambda curvature: -curvature, "disagree"),
        ("bank", lambda bank: bank + 8, r"bank\[0\] = 8 must be from -1 to 1 rad"),
        ("width_left", lambda width: 0 * width, r"width_left\[0\] = 0 must be above 0"),
        ("kerb_right", lambda kerb: kerb + 8, "kerb_right.* must be from 0 to runoff_right"),
        ("runoff_right", lambda runoff: -runoff, "runoff_right.* must be at least 0"),
        ("runoff_left", lambda runoff: runoff + 30, "runoff_left.* = 44 must be at most 0.8 of"),
        ("surface", lambda codes: codes + 256.0, r"surface\[0\] = 256 must be a position in"),
        ("runoff_surface_left", lambda codes: codes + 0.5, "must be a position in"),
    ],
)
def test_a_wrong_field_is_refused_by_name(circle, field, spoil, message):
    with pytest.raises(InputError, match=message):
        dataclasses.replace(circle, **{field: spoil(getattr(circle, field))})


@pytest.mark.parametrize("direction", [1, -1])
def test_points_on_a_circle_give_its_length_and_curvature(direction):
    track = make_track(ring(50.0)[::direction])
    assert track.length == pytest.approx(2 * np.pi * 50, rel=1e-5)
    assert track.curvature == pytest.approx(direction / 50, rel=2e-3)
    assert track.heading[-1] - track.heading[0] == pytest.approx(direction * 2 * np.pi)


def test_uneven_points_give_even_samples_and_a_heading_that_integrates_curvature():
    track = make_track([(0, 0, 0), (15, 0, 1), (400, 10, 20), (450, 90, 15), (380, 150, 10), (0, 120, 0)])
    assert np.hypot(np.diff(track.x), np.diff(track.y)) == pytest.approx(track.spacing, rel=1e-3)
    turn = 0.5 * track.spacing * (track.curvature[:-1] + track.curvature[1:])
    assert np.diff(track.heading) == pytest.approx(turn, abs=2e-3)


def test_two_points_give_a_straight_measured_in_plan():
    track = make_track([(0, 0, 0), (60, 80, 10)], closed=False, spacing=5.0)
    assert (track.length, track.spacing) == pytest.approx((100.0, 5.0))
    assert track.z == pytest.approx(0.1 * track.distance)
    assert not track.kerb_left.any()


def test_map_coordinates_are_not_shifted():
    centre = np.array([500_000.0, 5_600_000.0])
    track = make_track(ring(50.0) + centre)
    assert np.hypot(track.x - centre[0], track.y - centre[1]) == pytest.approx(50.0, abs=1e-3)


def test_repeated_points_change_nothing(circle):
    points = ring(50.0)
    track = make_track(np.vstack([points[:5], points[4:], points[:1]]))
    assert np.array_equal(track.x, circle.x)


def test_a_figure_of_eight_turns_through_nothing():
    angle = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    track = make_track(np.column_stack([200 * np.sin(angle), 80 * np.sin(2 * angle)]))
    assert track.heading[-1] == pytest.approx(track.heading[0])


def test_values_per_point_are_met_and_not_overshot():
    track = make_track(SQUARE, width=[10, 10, 16, 10], bank=[0, 0, -0.1, 0], runoff=[4, 4, 0, 4])
    half_way = len(track.x) // 2
    assert (track.width_left[half_way], track.bank[half_way]) == pytest.approx((8.0, -0.1), rel=1e-3)
    assert (track.width_left.min(), track.bank.max(), track.runoff_left.max()) == pytest.approx((5, 0, 4))


def test_surfaces_are_stored_by_code():
    track = make_track(SQUARE, surface="ice", runoff_surface="gravel")
    assert set(track.surface) == {ICE}
    assert set(track.runoff_surface_left) == set(track.runoff_surface_right) == {GRAVEL}


@pytest.mark.parametrize(("radius", "road_is_whole"), [(12.0, True), (5.0, False)])
def test_a_tight_bend_loses_inner_runoff_before_road(radius, road_is_whole):
    track = make_track(ring(radius), width=12.0, runoff=8.0)
    assert track.width_left + track.runoff_left == pytest.approx(0.78 * radius, rel=0.03)
    assert np.allclose(track.width_left, 6.0) == road_is_whole
    assert np.allclose(track.runoff_left, 0.0) != road_is_whole
    assert track.width_right + track.runoff_right == pytest.approx(14.0)


@pytest.mark.parametrize("start", [0, 2, 3])
def test_narrowing_and_kerbs_taper_wherever_the_lap_starts(start):
    points = [(0, 0), (60, -8), (90, -4), (94, 0), (90, 4), (60, 8), (0, 60), (-60, 30)]
    track = make_track(np.roll(points, -start, axis=0))
    assert track.width_left.min() < 6.0
    assert track.kerb_right.min() == 0.0
    assert track.kerb_right.max() == pytest.approx(1.2)
    for values in (track.width_left, track.runoff_left, track.kerb_left, track.kerb_right):
        assert steepest(track, values) <= 0.3


def test_a_model_scale_track_is_sampled_finely():
    track = make_track(ring(0.5), width=2.2, runoff=0.3)
    assert track.length == pytest.approx(np.pi, rel=1e-5)
    assert track.spacing < 0.1


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        ("oval", {}, "points = 'oval' must be an array of numbers"),
        ([], {}, r"expected \(N, 2\) or \(N, 3\)"),
        (np.zeros((5, 4)), {}, r"points has shape \(5, 4\)"),
        ([(0, 0), (9, np.nan), (9, 9)], {}, r"points\[1, 1\] = nan"),
        ([(0, 0), (9, 0), (0, 0)], {}, "2 distinct .* needs 3"),
        ([(0, 0, 0), (0, 0, 5)], {"closed": False}, "1 distinct .* needs 2"),
        ([(0, 0), (50, 0), (100, 0)], {}, "turn too sharply"),
        ([(0, 0), (50, 0), (20, 0)], {"closed": False}, "turn too sharply"),
        (SQUARE, {"spacing": 300}, "smaller spacing"),
        (SQUARE, {"spacing": 1e-6}, "more than 500,000 segments"),
        (SQUARE, {"spacing": -1}, "spacing = -1 must be above 0"),
        (SQUARE, {"width": 0}, "width = 0 must be"),
        (SQUARE, {"width": [10, 12]}, r"width has shape \(2,\)"),
        (SQUARE, {"bank": 8}, "bank = 8 must be"),
        (SQUARE, {"runoff": -1}, "runoff = -1 must be"),
        (SQUARE, {"kerb": -1}, "kerb = -1 must be"),
        (SQUARE, {"closed": "no"}, "closed = 'no' must be"),
        (SQUARE, {"surface": "asfalt"}, "did you mean 'asphalt'"),
    ],
)
def test_make_track_names_the_wrong_argument(points, options, message):
    with pytest.raises(InputError, match=message):
        make_track(points, **options)


def test_the_proving_ground_is_a_tilted_plane():
    track = proving_ground(grade=0.1, surface="ice")
    assert not track.closed
    assert track.points(track.width_left)[-1] == pytest.approx([20_000, 10_000, 2_000])
    assert track.points(-track.width_right)[0] == pytest.approx([0, -10_000, 0])
    assert set(track.surface) == {ICE}
    assert not track.kerb_left.any()


def test_the_oval_is_a_kilometre_banked_into_its_bends():
    track = load_track("oval")
    assert track.length == pytest.approx(1000.0)
    assert track.curvature[0] == track.bank[0] == 0.0
    assert np.degrees(track.bank[track.curvature.argmax()]) == pytest.approx(-12.0, abs=3.0)


@pytest.mark.parametrize(
    ("name", "arguments"), [("circuit-7", (0, 7, "train")), ("circuit-test-3-2", (3, 2, "test"))]
)
def test_a_circuit_loads_by_name(name, arguments):
    circuit = generate_circuit(*arguments)
    assert np.array_equal(load_track(name).x, circuit.x)
    assert np.array_equal(load_track(circuit.name).x, circuit.x)


def test_load_tracks_takes_one_or_many(circle):
    assert load_tracks(circle) == (circle,)
    assert [track.name for track in load_tracks(["proving-ground", circle])] == ["proving-ground", "track"]


@pytest.mark.parametrize(
    ("track", "message"),
    [
        ("ovl", "did you mean 'oval'"),
        ("circuit-tset-0-0", "did you mean 'circuit-test-0-0'"),
        ("circuit-99999999999", "index = 99999999999 must be"),
        (3, "track = 3 must be a Track or a name"),
        (["oval", None], r"track\[1\] = None must be"),
        ([], "is empty"),
    ],
)
def test_an_unknown_track_gets_a_suggestion(track, message):
    with pytest.raises(InputError, match=message):
        load_tracks(track)
