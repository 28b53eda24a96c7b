"""Lines of latitude and longitude: GeoJSON and GPX."""

import json
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import numpy as np

from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.tracks.formats.survey import Columns, check_count

NESTED = ("features", "geometry", "geometries")
DEGREE_SYSTEMS = ("CRS84", "4326", "4979", "4258", "4269")
"""The names in a GeoJSON `crs` that mean longitude and latitude."""


def read_geojson(text: str) -> Columns:
    try:
        document = json.loads(text)
        lines = list(_lines(document))
    except (ValueError, RecursionError) as error:
        raise InputError(f"is not valid JSON: {error}") from None
    points = _only(lines, "LineStrings or polygon rings")
    system = document.get("crs")
    if system and not any(name in str(system) for name in DEGREE_SYSTEMS):
        raise InputError(
            f"crs = {shown(system, 200)} is not read; export it as longitude and latitude (WGS 84)"
        )
    return _columns(points)


def read_gpx(text: str) -> Columns:
    try:
        root = ElementTree.fromstring(text)
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"is not valid XML: {error}") from None
    tracks = [points for track in root.iterfind("{*}trk") if (points := track.findall(".//{*}trkpt"))]
    routes = [points for route in root.iterfind("{*}rte") if (points := route.findall("{*}rtept"))]
    points = _only(tracks or routes, "GPX tracks or routes")
    return _columns([[point.get("lon"), point.get("lat"), point.findtext("{*}ele")] for point in points])


def _lines(node: Any) -> Iterator[Any]:
    if isinstance(node, list):
        for item in node:
            yield from _lines(item)
    elif isinstance(node, dict) and isinstance(coordinates := node.get("coordinates"), list):
        if node.get("type") == "LineString":
            yield coordinates
        elif node.get("type") in ("MultiLineString", "Polygon"):
            yield from (line for line in coordinates if isinstance(line, list))
    elif isinstance(node, dict):
        yield from _lines([node.get(key) for key in NESTED if key in node])


def _only(lines: list[Any], kind: str) -> Any:
    if len(lines) != 1:
        raise InputError(f"holds {len(lines)} {kind}; it must hold exactly one, the centre line")
    return lines[0]


def _columns(points: list[Any]) -> Columns:
    """From lists of longitude, latitude and perhaps height."""
    check_count(len(points))
    rows = np.arange(1, len(points) + 1)
    lon, lat, z = np.array([_position(number, point) for number, point in enumerate(points, 1)]).T
    known, notes = ~np.isnan(z), []
    if known.any() and not known.all():
        z = np.interp(rows, rows[known], z[known])
        notes.append(f"Filled in the height of {np.sum(~known):,} points")
    return Columns({"lon": lon, "lat": lat} | ({"z": z} if known.any() else {}), rows, "point", tuple(notes))


def _position(number: int, point: Any) -> tuple[float, float, float]:
    try:
        lon, lat, *rest = point
        height = rest[0] if rest else None
        return float(lon), float(lat), np.nan if height in (None, "") else float(height)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"point {number}: {shown(point)} must be numbers: longitude, latitude and perhaps height"
        ) from None
