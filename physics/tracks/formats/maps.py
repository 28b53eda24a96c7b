"""Lines on the Earth: GeoJSON, GPX and KML."""

import itertools
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import numpy as np

from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.tracks.formats.columns import Columns, check_count
from slipangle.physics.tracks.formats.coordinates import METRES_PER_DEGREE
from slipangle.physics.tracks.formats.edges import are_edges
from slipangle.physics.tracks.track import Floats

NESTED = ("features", "geometry", "geometries")
DEPTHS = {"LineString": 0, "MultiLineString": 1, "Polygon": 1, "MultiPolygon": 2}
"""How many lists lie round each line of a geometry."""
DEGREE_SYSTEMS = ("CRS84", "4326", "4979", "4258", "4269")
"""The names in a GeoJSON `crs` that mean longitude and latitude."""
JOINED, PAUSE = 1.0, 300.0
"""m within which drawn pieces meet, and within which a receiver's next track goes on from its last."""
MAX_PIECES = 1000


def is_geojson(document: Any) -> bool:
    return isinstance(document, dict) and (
        any(key in document for key in NESTED) or ("coordinates" in document and "type" in document)
    )


def read_geojson(document: dict[str, Any]) -> Columns:
    shapes = list(_shapes(document))
    lines = [
        line
        for shape in shapes
        if (depth := DEPTHS.get(str(shape.get("type")))) is not None
        for line in _lists(shape["coordinates"], depth)
    ]
    points = [shape["coordinates"] for shape in shapes if shape.get("type") == "Point"]
    lines = _positions(lines or [points] * (len(points) > 1))
    if (system := document.get("crs")) and not any(name in str(system) for name in DEGREE_SYSTEMS):
        lines = _in_degrees(lines, system)
    return _drawn(lines, "LineStrings or polygon rings")


def read_gpx(root: ElementTree.Element) -> Columns:
    tracks = [points for track in root.iterfind("{*}trk") if (points := track.findall(".//{*}trkpt"))]
    routes = [points for route in root.iterfind("{*}rte") if (points := route.findall("{*}rtept"))]
    lines = _positions(
        [
            [[each.get("lon"), each.get("lat"), each.findtext("{*}ele")] for each in points]
            for points in tracks or routes
        ]
    )
    if not lines or any(_apart(one[-1], other[0]) > PAUSE for one, other in itertools.pairwise(lines)):
        raise InputError(
            f"holds {len(lines)} GPX tracks or routes; it must hold one, or several that follow on"
        )
    return _columns([np.vstack(lines)], (f"Joined {len(lines)} tracks",) * (len(lines) > 1))


def read_kml(root: ElementTree.Element) -> Columns:
    drawn = [
        each.text or ""
        for tag in ("LineString", "LinearRing")
        for each in root.iterfind(f".//{{*}}{tag}/{{*}}coordinates")
    ]
    lines = [
        [point.split(",") for point in ",".join(map(str.strip, text.split(","))).split()] for text in drawn
    ]
    logged = [
        [(each.text or "").split() for each in track.iterfind("{*}coord")]
        for track in root.iterfind(".//{*}Track")
    ]
    return _drawn(_positions(lines or [[point for track in logged for point in track]]), "KML paths or rings")


def _shapes(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, list):
        for item in node:
            yield from _shapes(item)
    elif isinstance(node, dict) and isinstance(node.get("coordinates"), list):
        yield node
    elif isinstance(node, dict):
        yield from _shapes([node.get(key) for key in NESTED if key in node])


def _lists(node: Any, depth: int) -> list[Any]:
    if not isinstance(node, list):
        return []
    return [each for item in node for each in _lists(item, depth - 1)] if depth else [node]


def _positions(lines: list[Any]) -> list[Floats]:
    """From lists of longitude, latitude and perhaps height. Points are numbered through all the lines."""
    lines = [line for line in lines if line]
    if not lines:
        return []
    check_count(sum(map(len, lines)))
    points = np.array(
        [_position(*each) for each in enumerate((point for line in lines for point in line), 1)]
    )
    return np.split(points, np.cumsum([*map(len, lines)])[:-1])


def _position(number: int, point: Any) -> tuple[float, float, float]:
    try:
        lon, lat, *rest = point
        height = rest[0] if rest else None
        return float(lon), float(lat), np.nan if height in (None, "") else float(height)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"point {number}: {shown(point)} must be numbers: longitude, latitude and perhaps height"
        ) from None


def _in_degrees(lines: list[Floats], system: Any) -> list[Floats]:
    """By way of degrees, a projection's own stretch and units drop out."""
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        stated = system if isinstance(system, str) else system["properties"]
        name = stated if isinstance(stated, str) else stated.get("name") or f"EPSG:{stated['code']}"
        to_degrees = Transformer.from_crs(name, "OGC:CRS84", always_xy=True)
    except (ProjError, KeyError, TypeError, AttributeError):
        raise InputError(
            f"crs = {shown(system, 200)} is unknown; export it as longitude and latitude (WGS 84)"
        ) from None
    return [np.column_stack([*to_degrees.transform(*line[:, :2].T), line[:, 2]]) for line in lines]


def _drawn(lines: list[Floats], kind: str) -> Columns:
    """One line, or two edges, either of which may come in pieces."""
    whole = _joined(lines) if 1 < len(lines) <= MAX_PIECES else lines
    if len(whole) == 1 or (
        len(whole) == 2 and are_edges(*(_rough_metres(line, whole[0][0]) for line in whole))
    ):
        return _columns(whole, (f"Joined {len(lines)} lines that meet",) * (len(whole) < len(lines)))
    raise InputError(
        f"holds {len(lines)} {kind}; it must hold the centre line or the two edges, and nothing else"
    )


def _joined(pieces: list[Floats]) -> list[Floats]:
    """Pieces that meet end to end, in any order and direction. Where three meet, none is joined."""
    ends = np.array([piece[[0, -1]] for piece in pieces]).reshape(-1, 3)
    meets = (_apart(ends[:, None], ends) <= JOINED) & ~np.eye(len(ends), dtype=bool)
    partners = np.where(meets.sum(axis=1) == 1, meets.argmax(axis=1), -2)
    lines, left = [], set(range(len(pieces)))
    while left:
        left.remove(first := min(left))
        line = pieces[first]
        for end in 2 * first + 1, 2 * first:
            while (end := partners[end]) // 2 in left:
                left.remove(end // 2)
                line, end = np.vstack([line, pieces[end // 2][:: -1 if end % 2 else 1]]), end ^ 1
            line = line[::-1]
        lines.append(line)
    return lines


def _rough_metres(points: Floats, origin: Floats) -> Floats:
    away = np.nan_to_num(points[..., :2].clip(-360, 360) - origin[..., :2].clip(-360, 360))
    away[..., 0] *= np.cos(np.radians(np.nan_to_num(origin[..., 1].clip(-90, 90))))
    return np.asarray(METRES_PER_DEGREE * away)


def _apart(one: Floats, other: Floats) -> Floats:
    return np.asarray(np.linalg.norm(_rough_metres(one, other), axis=-1))


def _columns(lines: list[Floats], notes: tuple[str, ...]) -> Columns:
    values = dict(zip(("lon", "lat", "altitude"), np.vstack(lines).T, strict=True))
    if len(lines) == 2:
        values["edge"] = np.repeat([0.0, 1.0], [*map(len, lines)])
    return Columns(values, np.arange(1, len(values["lon"]) + 1), "point", notes)
