import io
import json
import pickle
import time

import numpy as np
import pytest
from track_files import HEADER, RING_CSV, needs_public_tracks, polyline_length, public_tracks, ring, table

from slipangle.physics import InputError, Patch, load_track, make_track
from slipangle.physics.tracks.formats.columns import MAX_POINTS
from slipangle.physics.tracks.loading import GENERATORS, MAX_FILE_BYTES, load_tracks
from slipangle.physics.tracks.surfaces import ICE

LAP = 2 * np.pi * 100
LINES = RING_CSV.splitlines()
# Published lengths of a degree of longitude and of latitude at 45 degrees north.
DEGREES = ring() / [78_847, 111_132] + [7.0, 45.0]


def each_line(change):
    return "\n".join(map(change, LINES))


def with_line(number, text):
    return "\n".join([*LINES[: number - 1], text, *LINES[number:]])


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def geojson(*lines, **more):
    features = [{"geometry": {"type": "LineString", "coordinates": line}} for line in lines]
    return json.dumps({"type": "FeatureCollection", "features": features, **more})


def gpx(points, height="<ele>250</ele>"):
    inner = "".join(f'<trkpt lat="{lat}" lon="{lon}">{height}</trkpt>' for lon, lat in points)
    return f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>{inner}</trkseg></trk></gpx>'


def test_a_centre_line_keeps_its_widths_height_and_bank(load):
    track = load(table(HEADER + ",Elevation (ft),bank_deg", ring(), 4.0, 6.0, 100.0, -10.0))
    assert (track.name, track.closed, track.notes) == ("ring", True, ())
    assert track.length == pytest.approx(LAP, rel=1e-4)
    assert track.width_left == pytest.approx(6, abs=0.01)
    assert track.width_right == pytest.approx(4, abs=0.01)
    assert track.z == pytest.approx(30.48, abs=0.01)
    assert track.bank == pytest.approx(np.radians(-10))


@pytest.mark.parametrize("header", ["x (in),y in m,z_ft", "x,y,z\nin,m,ft"])
def test_units_count_in_the_header_or_in_a_row_below_it(load, header):
    track = load(table(header, ring() / [0.0254, 1], 10.0))
    assert (track.length, track.z[0]) == pytest.approx((LAP, 3.048), rel=1e-4)


SAVED = {
    "semicolons": RING_CSV.replace(",", ";"),
    "tabs": RING_CSV.replace(",", "\t"),
    "spaces": "# " + RING_CSV.replace(",", "   "),
    "decimal commas": RING_CSV.replace(",", ";").replace(".", ","),
    "quoted decimal commas": each_line(lambda line: '"' + line.replace(",", '","').replace(".", ",") + '"'),
    "byte-order mark": RING_CSV.encode("utf-8-sig"),
    "utf-16": RING_CSV.encode("utf-16"),
    "utf-16 with no mark": RING_CSV.encode("utf-16-be"),
    "windows": ("Nürburg\n" + RING_CSV).replace("\n", "\r\n").encode("cp1252"),
    "title rows": "My track,,,\n2024,12\n\n" + RING_CSV,
    "blank rows": RING_CSV.replace("\n", "\n\n,,,\n"),
    "comments": "# " + RING_CSV + "# the end",
    "units row": RING_CSV.replace("\n", "\nm,[m],-,\n", 1),
    "upper case": RING_CSV.upper(),
    "other names": with_line(1, "X [m], Y [m], Right Width, widthLeft"),
    "reordered": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "extra columns": each_line(lambda line: f'sector,{line},"a, b"'),
    "no header": "\n".join(LINES[1:]),
    "first point repeated": RING_CSV + LINES[1],
    "every point twice": each_line(lambda line: f"{line}\n{line}"),
    "two laps": RING_CSV + "\n".join(LINES[1:]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_gives_the_same_track(load, form):
    clean, saved = load(RING_CSV), load(SAVED[form])
    for field in ("x", "y", "width_left", "width_right"):
        assert np.array_equal(getattr(saved, field), getattr(clean, field))


@pytest.mark.parametrize("marks", [",.", ".,", " ,"])
def test_map_coordinates_in_the_millions_give_the_same_shape(load, marks):
    text = "\n".join(f"{x + 500_000:,.4f};{y + 5_500_000:,.4f}" for x, y in ring())
    track = load("Easting;Northing\n" + text.translate(str.maketrans(",.", marks)), width=10)
    assert track.x - 500_000 == pytest.approx(load(RING_CSV).x, abs=1e-3)


BROKEN = [
    (with_line(7, "1.5,abc,4,6"), "row 7: y = 'abc' must be a number"),
    (with_line(7, "#N/A,3,4,6"), "row 7: x = '#N/A' must be a number"),
    (with_line(7, "96.5,25.8,4"), "row 7: width_left = '' must be a number"),
    (with_line(7, "96,5,25,8,4,6"), "row 7: has 6 cells where 4.*decimal commas"),
    (with_line(7, '"96,5",25.8,4,6'), "row 7: x = '96,5' has another decimal mark"),
    (with_line(7, "96.5,25.8,-4,6"), "row 7: width_right = -4 must be"),
    (with_line(7, "965,25.8,4,6"), "row 7: the line doubles back"),
    (with_line(1, "a,b,c,d"), "row 1: .* nor a header"),
    (with_line(1, "x,y,x,width"), "row 1: 'x' is a second column"),
    (with_line(1, "x,y,w_right,w_lfet"), "width_right but not width_left"),
    (with_line(1, "x,y,width,bank"), "row 2: bank = 6 .*bank_deg"),
    ('x,y\n0,0\n"1,234",5', "row 3: x = '1,234' may have a decimal or a thousands comma"),
    (table("", ring(), 10.0), "row 2: column 3 may be height or width"),
    (table("x,y", DEGREES), "lat and lon"),
    (table("x,y", ring(1e5)), "to 100,000 m"),
    (table("x,y,width", ring(), 0.0), "widths long"),
    ("", "too few points"),
    (HEADER + "\n1,2,3,4", "too few points"),
    (b"PK\x03\x04\x00\n\x00", "is not a track file"),
    (with_line(2, "m,yards,m,m"), "row 2: x = 'm' must be a number"),
    (with_line(2, "m,ft,m,m"), "row 2: x = 'm' must be a number"),
    ("{", "not valid JSON"),
    (geojson(), "holds 0 LineStrings"),
    (geojson([[7, 45], [8, 45]], [[7, 46], [8, 46]]), "holds 2 LineStrings"),
    (geojson([[7, 45], [7]]), r"point 2: \[7\] must be numbers"),
    (geojson([[7, 45], [7, 95]]), "point 2: lat = 95"),
    (geojson([[7, 45], [8, 45]], crs="EPSG:1"), "crs = "),
    ("<gpx>", "not valid XML"),
    ("<gpx/>", "holds 0 GPX"),
    (npy(np.array([{}, {}])), "pickled"),
    (npy(ring())[:-8], "cut short"),
    (npy(ring().T), r"shape \(2, 120\)"),
    (npy([[0, 0], [9, np.nan]]), "index 1: .* finite"),
    (npy(np.hstack([ring(95), ring(105)])), "no known layout"),
]


@pytest.mark.parametrize(("content", "message"), BROKEN, ids=[message for _, message in BROKEN])
def test_a_broken_file_is_refused_with_the_place_and_the_cause(load, content, message):
    with pytest.raises(InputError, match=rf"ring\.txt: .*{message}"):
        load(content)


def test_files_past_the_limits_are_refused(load):
    with pytest.raises(InputError, match="larger than the limit"):
        load(b" " * (MAX_FILE_BYTES + 1))
    with pytest.raises(InputError, match="from 2 to 200,000"):
        load("1,2\n" * 2 * MAX_POINTS)


def test_pools_past_the_limits_are_refused():
    with pytest.raises(InputError, match="8,193 tracks; a pool holds at most 8,192"):
        load_tracks(["oval"] * 8193)
    long = make_track([(0, 0), (40_000, 0)], closed=False)
    with pytest.raises(InputError, match=r"track\[799\] takes the pool past its limit of 16,000,000 samples"):
        load_tracks([long] * 1000)


@pytest.mark.parametrize("kind", GENERATORS)
@pytest.mark.parametrize("version", [0, 1])
def test_a_generated_track_loads_by_its_own_name(kind, version):
    track = GENERATORS[kind](4, 2, "test", version)
    assert np.array_equal(load_track(track.name).curvature, track.curvature)
    first = f"{kind}-v1" if kind in ("indoor", "sprint") else kind
    assert load_track(f"{kind}-2").name == load_track(f"{kind}-v0-2").name == f"{first}-train-0-2"
    assert load_track(f"{kind}-v1-2").name == f"{kind}-v1-train-0-2"


@pytest.mark.parametrize("header", ["left_x,left_y,left_z,right_x,right_y,right_z", ""])
def test_edges_give_the_line_between_them_and_its_bank(load, header):
    track = load(table(header, ring(95), 0.0, ring(105), 2.0))
    assert track.length == pytest.approx(LAP, rel=1e-4)
    assert track.points(track.width_left)[0] == pytest.approx([95, 0, 0], abs=0.01)
    assert track.points(-track.width_right)[0] == pytest.approx([105, 0, 2], abs=0.01)


@pytest.mark.parametrize(
    "content",
    [geojson(DEGREES.tolist()), gpx(DEGREES), "lon,lat\n" + "\n".join(f"{x},{y}" for x, y in DEGREES)],
    ids=["geojson", "gpx", "csv"],
)
def test_degrees_become_metres_east_and_north(load, content):
    track = load(content)
    assert np.hypot(track.x + 100, track.y) == pytest.approx(100, abs=0.02)
    assert track.curvature == pytest.approx(0.01, rel=0.01)
    assert track.z == pytest.approx(250 * ("gpx" in content))


@pytest.mark.parametrize("lon", [(7.0, 7.01), (179.995, -179.995), (359.995, 0.005)])
def test_a_degree_has_its_published_length_across_any_meridian(load, lon):
    # WGS 84 at latitude 45: 78,847 m to a degree of longitude, and 111,132 m to one of latitude.
    track = load(geojson([[lon[0], 45.0], [lon[1], 45.01]]))
    assert (track.x[-1], track.y[-1]) == pytest.approx((788.47, 1111.32), abs=0.15)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_deepracer_array_is_a_model_scale_track(load, direction):
    rows = np.hstack([ring(3.0), ring(2.6), ring(3.4)])[::direction]
    track = load(npy(rows[[0, 1, 1, *range(2, 120), 0]]))
    assert track.length == pytest.approx(6 * np.pi, rel=1e-3)
    assert track.width_left + track.width_right == pytest.approx(0.8, abs=0.01)
    assert max(track.runoff_left.max(), track.runoff_right.max()) == pytest.approx(0.8, abs=0.01)
    assert track.kerb_left.max() == pytest.approx(0.12, abs=0.01)
    assert track.spacing <= 0.2
    assert "Dropped 1 repeated point" in track.notes


def test_open_and_closed_lines_are_told_apart():
    assert load_track(np.array([[0, 0], [300, 0], [300, 300], [0, 300]])).closed
    assert not load_track(np.array([[0, 0], [300, 0]])).closed
    assert not load_track(ring()[:100]).closed
    assert load_track(ring()[:115], closed=True).closed
    assert not load_track(ring(), closed=False).closed
    helix = np.column_stack([np.vstack([ring(), ring()]), np.linspace(0, 40, 240)])
    assert load_track(helix[:200]).length == pytest.approx(LAP * 199 / 120, rel=1e-3)


def test_a_helix_of_whole_turns_is_open():
    assert not load_track(np.column_stack([np.vstack([ring(), ring()]), np.linspace(0, 40, 240)])).closed


def test_a_figure_of_eight_that_starts_at_its_crossing_is_whole():
    x, y = ring(200, 300).T
    track = load_track(np.column_stack([y, x * y / 200]))
    assert track.closed
    assert np.ptp(track.x) == pytest.approx(400, abs=0.1)


def test_noise_is_smoothed_and_the_road_stays():
    points = np.column_stack([ring(200, 600), np.zeros(600)])
    track = load_track(points + np.random.default_rng(0).normal(0, 0.2, points.shape))
    assert np.hypot(track.x, track.y) == pytest.approx(200, abs=0.3)
    assert track.curvature == pytest.approx(1 / 200, abs=0.003)
    assert np.abs(np.diff(track.z)).max() / track.spacing < 0.02
    assert sum(note.startswith("Smoothed") for note in track.notes) == 2


def test_noise_as_large_as_the_steps_is_smoothed_too():
    track = load_track(ring(200, 600) + np.random.default_rng(0).normal(0, 1, (600, 2)))
    assert np.abs(track.curvature).max() < 0.025


@pytest.mark.parametrize("place", [0, 100])
def test_a_receiver_that_stands_still_leaves_no_knot(place):
    points = ring(200, 600)
    wander = points[place] + np.random.default_rng(0).normal(0, 1, (50, 2))
    track = load_track(np.insert(points, place, wander, axis=0))
    assert track.length == pytest.approx(2 * LAP, rel=0.005)
    assert np.abs(track.curvature).max() < 0.1


def test_a_polygon_gets_corners_that_a_car_can_take():
    track = load_track(np.array([[0, 0], [300, 0], [300, 300], [0, 300]]), width=8)
    assert track.length == pytest.approx(1200 - 6 * (8 - 2 * np.pi), rel=0.002)
    assert 1 / track.curvature.max() == pytest.approx(6, rel=0.25)
    assert "Rounded 4 sharp corners" in track.notes


def test_a_straight_drawn_with_two_points_stays_straight():
    bend = ring(30, 12)[[9, 10, 11, 0, 1, 2, 3]] + [400, 0]
    assert np.abs(load_track(np.vstack([bend, -bend])).y).max() < 31


def test_options_change_width_scale_direction_and_surface(load):
    text = table(HEADER + ",bank", ring(), 4.0, 6.0, -0.1)
    track = load(text, scale=0.1, reverse=True, surface="ice")
    assert track.length == pytest.approx(LAP / 10, rel=1e-4)
    start = track.x[0], track.y[0], track.curvature[0], track.width_left[0], track.bank[0]
    assert start == pytest.approx((10, 0, -0.1, 0.4, 0.1), abs=1e-3)
    assert set(track.surface) == {ICE}
    assert load(text, scale=2, width=7).width_left == pytest.approx(3.5, abs=0.01)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("oval", {"reverse": True}, "apply to files and arrays"),
        ("missing.csv", {}, "neither a file nor a built-in track"),
        (ring(), {"scale": 0}, "scale = 0 must be"),
        (ring(), {"surface": "ise"}, "did you mean 'ice'"),
    ],
)
def test_a_wrong_argument_is_named(source, options, message):
    with pytest.raises(InputError, match=message):
        load_track(source, **options)


def test_only_a_track_that_its_file_gives_again_names_the_file(load, tmp_path):
    track = load(RING_CSV)
    assert pickle.loads(pickle.dumps(track)).file == str(tmp_path / "ring.txt")
    assert load(RING_CSV, reverse=True).file is None
    assert track.with_patches(Patch(start=0, length=5, surface="ice")).file is None


@needs_public_tracks
@pytest.mark.parametrize("path", public_tracks(), ids=lambda path: path.stem)
def test_a_public_track_loads_quickly_and_keeps_its_length(path):
    started = time.process_time()
    track = load_track(path)
    assert time.process_time() - started < 2
    assert track.closed == (path.suffix != ".gpx")
    assert track.length == pytest.approx(polyline_length(path, track.closed), rel=0.01)
    if path.suffix == ".geojson":
        stated = json.loads(path.read_bytes())["features"][0]["properties"]["length"]
        assert track.length == pytest.approx(stated, rel=0.015)
