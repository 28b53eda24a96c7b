"""Which reader a file goes to. The content decides, since files come as .txt, .json and .xml too."""

import json
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from slipangle.physics.common.errors import InputError
from slipangle.physics.common.files import decode
from slipangle.physics.tracks.formats.arrays import read_npy
from slipangle.physics.tracks.formats.columns import Columns
from slipangle.physics.tracks.formats.documents import read_document
from slipangle.physics.tracks.formats.maps import is_geojson, read_geojson, read_gpx, read_kml
from slipangle.physics.tracks.formats.occupancy import is_occupancy_map, read_occupancy_map
from slipangle.physics.tracks.formats.tables import read_table

MAX_LINE = 10_000
READ = "CSV, GeoJSON, GPX, KML, JSON, YAML, .npy, TOML and saved tracks are read"
XML_READERS = {"gpx": read_gpx, "kml": read_kml}
XML_FORMATS = {"osm": "OpenStreetMap or Lanelet2", "TrainingCenterDatabase": "TCX", "net": "SUMO"}
"""By root element, where that is not the format's name."""
TEXT_FORMATS = {
    "NMEA": r"^\$G[A-Z]{4},",
    "DXF": r"\A(999\n.*\n)?\s*0\nSECTION\n",
    "Wavefront OBJ": r"^v( +[-+.\de]+){3} *\n(v|vn|vt|f|l) ",
    "VBOX": r"^\[column names\]",
    "WKT": r"\A\s*(MULTI)?(LINESTRING|POLYGON)\b",
}
MAX_YAML_BYTES, START = 2_000_000, 8192


def read_points(data: bytes, path: Path, names: str | None) -> Columns:
    """`names` are those that the user gives the columns."""
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        return read_npy(data, names)
    if re.match(rb"\x89PNG|P[25]\s", data):
        raise InputError("is an image; for an occupancy map, give the YAML file that names it")
    text = decode(data)
    start = text.lstrip()[:START]
    if "\0" in text:
        raise InputError(f"is not a track file, but a binary {path.suffix or 'unnamed'} one; {READ}")
    if start.startswith("<"):
        return _read_xml(text.lstrip(), names)
    if re.match(r"\{|\[\s*[\[{\]]", start):
        return _read_json(text, names)
    if path.suffix.lower() in (".yaml", ".yml"):
        if not is_occupancy_map(document := _yaml(text)):
            return read_document(document, names, sides_are_cones=True)
        _refuse_names(names, "an occupancy map")
        return read_occupancy_map(document, path.parent)
    for name, mark in TEXT_FORMATS.items():
        if re.search(mark, start, re.MULTILINE):
            raise _not_read(name)
    if max(map(len, text.split("\n"))) > MAX_LINE:
        raise InputError(f"is not a track file: it has a line of over {MAX_LINE:,} characters; {READ}")
    return read_table(text, names)


def _not_read(name: str) -> InputError:
    return InputError(f"is {name}, a format that is not read; export its centre line as CSV. {READ}")


def _refuse_names(names: str | None, kind: str) -> None:
    if names is not None:
        raise InputError(f"is {kind}, which takes no columns; they name those of a table or an array")


def _read_xml(text: str, names: str | None) -> Columns:
    try:
        root = ElementTree.fromstring(text)
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"is not valid XML: {error}") from None
    if (tag := root.tag.rpartition("}")[2]) not in XML_READERS:
        raise _not_read(XML_FORMATS.get(tag, f"{tag[:40]} XML"))
    _refuse_names(names, tag.upper())
    return XML_READERS[tag](root)


def _read_json(text: str, names: str | None) -> Columns:
    try:
        if not is_geojson(document := json.loads(text)):
            return read_document(document, names, sides_are_cones=False)
        _refuse_names(names, "GeoJSON")
        return read_geojson(document)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"is not valid JSON: {error}") from None


def _yaml(text: str) -> Any:
    import yaml

    if len(text) > MAX_YAML_BYTES:
        raise InputError(f"is larger than the limit of {MAX_YAML_BYTES // 10**6} MB for YAML")
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"is not valid YAML: {' '.join(str(error).split())}") from None
