import numpy as np
import pytest
from env_support import ring, run_python, straight
from scipy.spatial import KDTree
from track_files import TUM_LAPS, needs_public_tracks, public_tracks

from slipangle.physics import InputError, Patch, load_track, make_track, racing_line
from slipangle.physics.cars.loading import PRESETS
from slipangle.physics.lines.envelope import envelope_of
from slipangle.physics.lines.path import polygon
from slipangle.physics.lines.speeds import durations, quickest_squares
from slipangle.physics.packing.cars import pack_car
from slipangle.road_tests import road_test
from support import COM_HEIGHT, LOSSLESS, MASS, ROADSTER, WHEELBASE, G, car, run, simulate

HALF_WIDTH = (1.5 + 0.205) / 2
GRIP = 0.97 * 0.4 / (1 + 0.8 * WHEELBASE / 196)
"""On a radius of 196 m, with the two allowances that docs/guides/racing-line.md states."""
SLIPPERY = LOSSLESS | {"tyres.sideways.peak_grip": 0.4, "tyres.sideways.stiffness": 4}
"""Grip alone holds this car back in a bend."""


@pytest.mark.parametrize("turn", [1, -1])
def test_a_ring_is_lapped_on_its_inside_at_the_limit_of_grip(turn):
    line = racing_line(ring(200, turn, width=10), car(SLIPPERY))
    radius = 195 + HALF_WIDTH
    assert np.hypot(line.x - line.x[:-1].mean(), line.y - line.y[:-1].mean()) == pytest.approx(
        radius, abs=0.1
    )
    assert line.length == pytest.approx(2 * np.pi * radius, rel=1e-3)
    assert line.lap_time == pytest.approx(line.length / np.sqrt(GRIP * G * radius), rel=0.01)


@pytest.mark.parametrize(("turn", "inward"), [(1, 0.2), (-1, 0.2), (1, -0.2)])
def test_banking_changes_the_speed_as_in_the_textbook(turn, inward):
    line = racing_line(ring(200, turn, width=10, bank=-turn * inward), car(SLIPPERY))
    share = (GRIP + np.tan(inward)) / (1 - GRIP * np.tan(inward))
    assert line.speed == pytest.approx(np.sqrt(share * G * 196), rel=0.01)


def test_downforce_adds_its_load():
    line = racing_line(ring(200, width=10), car(SLIPPERY, {"chassis.downforce_area": 8}))
    assert line.speed == pytest.approx(np.sqrt(GRIP * G / (1 / 196 - GRIP * 0.6 * 8 / MASS)), rel=0.015)


def test_ice_takes_its_share_of_the_grip_as_a_road_or_as_a_patch():
    dry = ring(200, width=10)
    icy = (
        ring(200, width=10, surface="ice"),
        dry.with_patches(Patch(start=0, length=dry.length, surface="ice")),
    )
    times = [racing_line(track, car(SLIPPERY)).lap_time for track in (dry, *icy)]
    assert times[1:] == pytest.approx([times[0] * np.sqrt(10)] * 2, rel=0.01)


@pytest.mark.parametrize("grade", [0.0, 0.1, -0.1])
def test_an_open_track_is_run_from_rest_at_the_traction_of_the_driven_axle(grade):
    line = racing_line(straight(100, grade), car(LOSSLESS, {"tyres.lengthwise.peak_grip": 0.3}))
    traction, slope = 0.3 * 0.5 / (1 - 0.3 * COM_HEIGHT / WHEELBASE), np.arctan(grade)
    gain = G * (traction * np.cos(slope) - np.sin(slope))
    assert line.lap_time == pytest.approx(np.sqrt(2 * line.length / gain), rel=0.02)


def test_on_a_straight_it_is_quicker_than_the_simulated_car_by_no_more_than_its_gear_changes():
    line, driven = racing_line(straight(2000)), run(simulate(), 40, throttle=1)
    assert 0 < 40 - np.interp(driven["distance"], line.distance, line.time) < 1.2


@pytest.mark.release
def test_its_limits_are_those_of_the_road_tests():
    figures = road_test("roadster").figures
    line = racing_line(ring(figures["skidpad_radius"], width=2))
    assert (line.speed**2 * line.curvature).mean() / G == pytest.approx(figures["skidpad_g"], rel=0.02)


def test_it_stays_on_the_ground_over_a_crest():
    x = np.linspace(0, 1200, 241)
    track = make_track(np.column_stack([x, 0 * x, 4 * np.exp(-(((x - 900) / 25) ** 2))]), closed=False)
    line = racing_line(track)
    assert 0.85 < np.interp(900, line.x, line.speed) / np.sqrt(G * 25**2 / 8) < 1.02


@pytest.mark.parametrize("name", ["club-circuit", "figure-of-eight", "circuit-v1-test-0-0"])
def test_the_whole_car_stays_on_the_road_and_uses_it(name):
    line, length = racing_line(name), 1.68 * WHEELBASE
    track, ahead = line.track, np.exp(1j * line.heading)
    centre, rows = track.x + 1j * track.y, np.arange(len(track.x))
    near = (rows[:, None] + np.arange(-15, 16)) % (len(rows) - 1)
    room = []
    for corner in [side * HALF_WIDTH * 1j + end * length / 2 for side in (1, -1) for end in (1, 0, -1)]:
        place = line.x + 1j * line.y + corner * ahead
        at = near[rows, abs(centre[near] - place[:, None]).argmin(axis=1)]
        offset = ((place - centre[at]) * np.exp(-1j * track.heading[at])).imag
        room.append(np.minimum(track.width_left[at] - offset, track.width_right[at] + offset).min())
    assert -0.03 < min(room) < 0.1


def test_it_keeps_clear_of_a_wall_at_the_edge():
    line = racing_line(ring(50, width=10, runoff=0, kerb=0))
    wall = KDTree(line.track.points(line.track.width_left)[:, :2])
    assert wall.query(np.column_stack([line.x, line.y]))[0].min() > HALF_WIDTH + 0.5


def test_its_arrays_agree_with_each_other_and_with_the_tyres():
    line = racing_line("club-circuit")
    chords = np.diff(line.x + 1j * line.y)
    assert abs(chords) == pytest.approx(np.diff(line.distance), rel=0.01)
    turns = np.angle(chords[1:] / chords[:-1]) / abs(chords[1:])
    assert turns == pytest.approx(line.curvature[1:-1], abs=0.003)
    assert np.diff(line.distance) / np.diff(line.time) == pytest.approx(line.speed[1:], rel=0.05)
    assert abs(np.diff(line.speed) / np.diff(line.time)).max() < 1.3 * G
    assert (line.offset[0], line.speed[0], line.time[0]) == (line.offset[-1], line.speed[-1], 0)


def test_no_nearby_path_is_quicker():
    line, envelope = racing_line("circuit-0"), envelope_of(pack_car(ROADSTER))
    track, samples = line.track, np.arange(len(line.x) - 1)
    room = track.width_left[:-1] - line.offset[:-1], track.width_right[:-1] + line.offset[:-1]

    def lap(change):
        road = polygon(track, samples, line.offset[:-1] + change).road()
        return durations(road, quickest_squares(envelope, road, True)).sum()

    bumps = [np.exp(-(((samples - at) / 15) ** 2)) for at in range(50, len(samples) - 50, 10)]
    changes = [
        side * bump * min(((own - HALF_WIDTH) / (bump + 1e-9)).min(), 0.5)
        for bump in bumps
        for side, own in zip((1, -1), room, strict=True)
    ]
    assert min(map(lap, changes)) > lap(0) - 0.05


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_is_quicker_on_the_line_than_on_a_narrow_road(preset):
    points = load_track("club-circuit").points()[::5][:-1]
    wide, narrow = (racing_line(make_track(points, width=width), preset) for width in (12, 4))
    assert wide.lap_time < 0.99 * narrow.lap_time


@needs_public_tracks
def test_real_circuits_take_no_longer_than_by_another_solver():
    paths = [path for path in public_tracks() if path.stem in TUM_LAPS and "tumftm" in path.parts]
    ratios = [racing_line(path).lap_time / TUM_LAPS[path.stem] for path in paths]
    assert 0.94 < min(ratios) <= max(ratios) <= 1.01


@pytest.mark.parametrize(
    ("track", "vehicle", "message"),
    [
        (ring(50, width=2), "truck", r"'truck', 7\.6 by 2\.45 m, does not fit on track .* 2 m wide"),
        (ring(6, width=2.6), "truck", "does not fit"),
        (straight(100, 0.15, surface="ice"), "roadster", "lacks the grip or the power to get past 0 m"),
        ("ovall", "roadster", "did you mean 'oval'"),
        ("oval", "roadstar", "did you mean 'roadster'"),
    ],
)
def test_what_has_no_line_is_named(track, vehicle, message):
    with pytest.raises(InputError, match=message):
        racing_line(track, vehicle)


def test_the_package_exports_it_without_loading_the_solver():
    code = "import sys; from slipangle import racing_line; print('piqp' in sys.modules, racing_line.__name__)"
    assert run_python(code).stdout.split() == ["False", "racing_line"]


def test_a_car_that_tows_has_no_line():
    with pytest.raises(InputError, match="tows a trailer"):
        racing_line("oval", {"base": "rally", "trailer": "caravan"})
