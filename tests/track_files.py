"""Small track files for the tests, and the public ones where they are at hand."""

import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from scipy.spatial import KDTree

from slipangle.physics.tracks.formats.reading import read_points
from slipangle.physics.tracks.formats.survey import to_survey

PUBLIC = Path(__file__).parents[2] / "shared" / "tracks"
NOT_ROADS = "raceline|cones"
"""Racing lines and cone maps, which are not files of a road."""
HEADER = "x_m,y_m,w_tr_right_m,w_tr_left_m"
needs_public_tracks = pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public track files are not here")
TUM_LAPS = {
    **{"Austin": 172.2, "IMS": 77.3, "Monza": 149.9, "Norisring": 69.8},
    **{"Shanghai": 166.3, "Spa": 194.5, "Suzuka": 166.7},
}
"""s for the roadster, by trajectory-planning-helpers 0.79 on TUMFTM's minimum-curvature lines."""


def track_files(folder):
    found = [
        path for path in sorted(folder.rglob("*")) if path.suffix in (".csv", ".geojson", ".gpx", ".npy")
    ]
    return [path for path in found if not re.search(NOT_ROADS, str(path.relative_to(folder)))]


def public_tracks():
    return track_files(PUBLIC)


def polyline_length(path, closed):
    points = to_survey(read_points(path.read_bytes(), path, None), []).points[:, :2]
    return np.hypot(*np.diff(np.vstack([points, points[: int(closed)]]), axis=0).T).sum()


def ring(radius=100.0, count=120):
    """Anticlockwise, so the left is the inside."""
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def table(header, *columns):
    arrays = [np.full(len(columns[0]), each) if np.isscalar(each) else each for each in columns]
    rows = (",".join(f"{value:.4f}" for value in row) for row in np.column_stack(arrays))
    return "\n".join([header, *rows]) + "\n"


RING_CSV = table(HEADER, ring(), 4.0, 6.0)


def degrees(points):
    """Latitude and longitude, by the published lengths of a degree at 45 degrees north."""
    return points[:, 1::-1] / [111_132, 78_847] + [45.0, 7.0]


def exact_table(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in np.column_stack(columns).tolist())])


def distance_from(truth, points):
    """m from each point to a track's line."""
    along = np.arange(0, truth.length, truth.spacing / 20)
    line = np.column_stack([np.interp(along, truth.distance, each) for each in (truth.x, truth.y)])
    return KDTree(line).query(points[:, :2])[0]


CELL = 0.05
MAP_CELLS = np.meshgrid(*[(np.arange(320) + 0.5) * CELL - 8] * 2)
"""The x and y of each cell of a map, from its middle."""


def square_ring():
    """The free cells of a corridor 2 m wide."""
    return abs(np.abs(MAP_CELLS).max(axis=0) - 4) < 1


def saved_map(folder, free):
    Image.fromarray(np.where(free, 254, 0)[::-1].astype(np.uint8)).save(folder / "map.png")
    (folder / "map.yaml").write_text(
        yaml.dump({"image": "map.png", "resolution": CELL, "origin": [-8, -4, 0]})
    )
    return folder / "map.yaml"
