"""The many forms in which one line comes: coordinates, edges, unnamed columns and documents."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from pyproj import Transformer
from track_files import degrees, distance_from, exact_table, ring

from slipangle.physics import InputError, load_track

CASES = Path(__file__).with_name("cases")
EXPECTED = json.loads((CASES / "expected.json").read_text())
CLUB = load_track("club-circuit")
X, Y, _ = (LINE := CLUB.points()[:-1] * [1, 1, 0]).T
S, HEADING, BEND = CLUB.distance[:-1], CLUB.heading[:-1], CLUB.curvature[:-1]
SPEED, ZERO, COUNT = np.sqrt(9 / (abs(BEND) + 0.005)), 0 * X, np.arange(len(X))
LAT, LON = degrees(LINE).T


def or_by_its_guess(load, content):
    try:
        return load(content)
    except InputError as error:
        return load(content, columns=re.search(r'columns="(.*?)"', str(error))[1])


def is_the_club_circuit(track):
    assert (track.closed, np.ptp(track.z)) == (True, 0)
    assert track.length == pytest.approx(CLUB.length, rel=0.003)
    assert np.median(track.width_left + track.width_right) == pytest.approx(12, abs=0.1)
    return track.heading[-1] - track.heading[0] == pytest.approx(-2 * np.pi)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_case_of_each_kind(name):
    expected = EXPECTED[name]
    tracks = [load_track(CASES / name, columns=expected.get("columns"))]
    if "columns" in expected:
        tracks.append(or_by_its_guess(load_track, CASES / name))
    for track in tracks:
        assert (track.length, track.closed) == (pytest.approx(expected["length"], rel=0.005), True)
        assert np.ptp(track.z) <= expected["elevation_range_max"]
        assert abs(np.diff(track.z)).max() / track.spacing <= expected.get("grade_max", 0.02)
        if "width" in expected:
            assert track.width_left + track.width_right == pytest.approx(expected["width"], rel=0.02)
        assert track.notes


def geojson(kind, coordinates, **more):
    return json.dumps({"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}, **more})


def projected(code):
    points = np.transpose(Transformer.from_crs(4326, code, always_xy=True).transform(LON, LAT))
    return geojson(
        "LineString", points.tolist(), crs={"type": "name", "properties": {"name": f"EPSG:{code}"}}
    )


PLACES = np.column_stack([LON, LAT]).tolist()
NOISE = np.random.default_rng(0).normal(size=(len(X), 3))
FORMS = {
    "y up": exact_table("x,y,z", X, ZERO + 3, Y),
    "qualified": exact_table(
        "%time,field.pose.position.x,field.pose.position.y,field.pose.orientation.x", S, X, Y, S
    ),
    "plain before qualified": exact_table("local_x,local_y,x,y", ZERO, S, X, Y),
    "joined": exact_table("px,py", X, Y),
    "unlabelled radians": exact_table("lat,lon", np.radians(LAT), np.radians(LON)),
    "accelerometer": exact_table("lat,lon,x,y,z", LAT, LON, NOISE),
    "feet": exact_table("x,y,lat,lon", X / 0.3048, Y / 0.3048, LAT, LON),
    "no fixes": exact_table("x,y,lat,lon", X, Y, ZERO, ZERO),
    "two receivers": exact_table("lat,lon,lat,lon", LAT, LON, LAT + 1e-5, LON),
    "R": exact_table('"","V1","V2"', COUNT, X, Y),
    "pandas with no index": exact_table("0,1", X, Y),
    "index": exact_table("", COUNT, X, Y),
    "time": exact_table("", np.cumsum(2 / SPEED), X, Y, SPEED),
    "km/h": exact_table("", X, Y, 3.6 * SPEED),
    "heading": exact_table("", X, Y, np.angle(np.exp(1j * HEADING))),
    "positive heading": exact_table("", X, Y, HEADING % (2 * np.pi), SPEED),
    "compass": exact_table("", X, Y, (90 - np.degrees(HEADING)) % 360, SPEED),
    "height and speed": exact_table("", X, Y, ZERO + 0.3, SPEED),
    "race line": exact_table("", S, X, Y, HEADING - np.pi / 2, BEND, SPEED, np.gradient(SPEED)),
    "curvature": exact_table("", X, Y, BEND),
    "foreign header": exact_table("Weg,Rechts,Hoch", S, X, Y),
    "records": json.dumps([{"x": x, "y": y, "name": "a"} for x, y in zip(X, Y, strict=True)]),
    "records of degrees": json.dumps({"name": "a", "path": [{"lat": b, "lng": a} for a, b in PLACES]}),
    "columns": json.dumps({"track": {"x": X.tolist(), "y": Y.tolist()}}),
    "under a key": json.dumps({"origin": [0, 0], "waypoints": LINE.tolist(), "pits": [[0, 0], [9, 9]]}),
    "web Mercator": projected(3857),
    "Lambert": projected(2154),
    "pieces": geojson("MultiLineString", [PLACES[200:501], PLACES[:201][::-1], PLACES[500:]]),
    "points": json.dumps({"features": [json.loads(geojson("Point", each)) for each in PLACES]}),
    "logged KML": "<kml xmlns:gx='g'><gx:Track>"
    + "".join(f"<gx:coord>{a} {b} 0</gx:coord>" for a, b in PLACES)
    + "</gx:Track></kml>",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_circuit(load, form):
    assert is_the_club_circuit(or_by_its_guess(load, FORMS[form]))


def test_metres_beside_degrees_stay_where_they_are(load):
    assert load(exact_table("lat,lon,x,y", LAT, LON, 5000 - Y, X)).x[0] == pytest.approx(
        5000 - Y[0], abs=0.01
    )


def test_columns_name_an_array_replace_a_header_and_mirror_an_axis(load):
    assert is_the_club_circuit(load_track(np.column_stack([SPEED, Y, X]), columns=["speed", "y", "x"]))
    assert is_the_club_circuit(load(exact_table("x,y,z", X, ZERO, -Y), columns="x,z,-y"))
    assert is_the_club_circuit(load(exact_table("X,Y", LON, LAT), columns="lon,lat"))


@pytest.mark.parametrize("name", ["club-circuit", "figure-of-eight", "hill-climb", "circuit-v1-3"])
@pytest.mark.parametrize("form", ["geojson", "columns", "labels", "json"])
def test_two_edges_in_any_direction_and_count_give_their_road(load, name, form):
    truth = load_track(name)
    left, right = truth.points(truth.width_left)[:, :2], truth.points(-truth.width_right)[::-2, :2]
    right = np.roll(right, 40 * truth.closed, axis=0)
    rows = [",".join(map(str, [*each, *right[row : row + 1].ravel()])) for row, each in enumerate(left)]
    content = {
        "geojson": geojson(
            "MultiLineString", [degrees(edge - left[0])[:, ::-1].tolist() for edge in (left, right)]
        ),
        "columns": "\n".join(["left_x,left_y,right_x,right_y", *rows]),
        "labels": "side,x,y"
        + "".join(f"\n{side},{x},{y}" for side, edge in (("left", left), ("right", right)) for x, y in edge),
        "json": json.dumps({"left": left.tolist(), "right": right.tolist()}),
    }
    track = load(content[form])
    assert (track.closed, track.length) == (truth.closed, pytest.approx(truth.length, rel=0.005))
    middle = load_track(truth.points((truth.width_left - truth.width_right) / 2))
    assert distance_from(middle, track.points()[:, :2] + left[0] * (form == "geojson")).max() < 0.6
    widths = [np.percentile(each.width_left + each.width_right, [10, 90]) for each in (track, truth)]
    assert widths[0] == pytest.approx(widths[1], rel=0.03)


def test_a_default_width_narrows_until_the_road_clears_itself():
    bend = ring(2.5, 24)[[*range(18, 24), *range(7)]] + [40, 0]
    track = load_track(np.vstack([bend, -bend, bend[:1]]))
    assert 4 < np.max(track.width_left + track.width_right) < 5
    assert any("overlap" in note for note in track.notes)
    assert load_track(np.vstack([bend, -bend, bend[:1]]), width=7).width_right.max() == pytest.approx(
        3.5, abs=0.1
    )


def test_runoff_puts_the_walls_where_it_says():
    assert load_track(ring(), runoff=2.5).runoff_left == pytest.approx(2.5)
    walled = load_track(ring(20), width=2.2, runoff=0)
    assert max(walled.runoff_left.max(), walled.runoff_right.max(), walled.kerb_left.max()) == 0


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("<OpenDRIVE><road/></OpenDRIVE>", {}, "is OpenDRIVE XML, a format that is not read"),
        ('<?xml version="1.0"?><osm/>', {}, "Lanelet2, a format that is not read"),
        ("$GPGGA,1,4807.038,N,01131.000,E\n" * 9, {}, "NMEA, a format"),
        ("  0\nSECTION\n  2\nENTITIES\n", {}, "DXF, a format"),
        (b"\x0e\x10\0\0.FIT\0", {"suffix": ".fit"}, r"a binary \.fit one"),
        ("a: [", {"suffix": ".yaml"}, "not valid YAML"),
        ('{"a": [[0, 0], [9, 9]], "b": [[0, 1], [9, 8]]}', {}, "holds 2 lists of points"),
        ('[[0, 0], [9, "x"], [20, 3]]', {}, "point 2: column 2 = 'x' must be a number"),
        (geojson("MultiLineString", [PLACES, [[7, 45.0001], [7.002, 45.0001]]]), {}, "holds 2 LineStrings"),
        (FORMS["index"], {"columns": "x,yy"}, "must name x and y"),
        (FORMS["index"], {"columns": "a,b,x,y"}, "4 names, for 3 columns"),
        (FORMS["Lambert"], {"columns": "x,y"}, "takes no columns"),
        (exact_table("left_x,left_y,right_x,right_y", X, Y, 50 * NOISE[:, :2]), {}, "side by side"),
    ],
    ids=range(13),
)
def test_what_cannot_be_read_is_named(load, content, options, message):
    with pytest.raises(InputError, match=message):
        load(content, **options)
