"""From whatever a file places its points by, to x, y and z in metres, with z up."""

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.errors import InputError
from slipangle.physics.tracks.formats.columns import Columns, check_count, tally
from slipangle.physics.tracks.track import Complexes, Floats

WGS_84 = "+a=6378137 +es=6.69437999014e-3"
"""The ellipsoid as published. PROJ's own has more digits, which would change the last bits of every track."""
METRES_PER_DEGREE = 111_000.0
FURTHEST_FIX = 1.0
"""Degrees of latitude from most of the fixes, which is more than any track spans."""
RADIAN_ORIGIN, RADIAN_SPAN = 0.1, 100.0
"""Radians read as degrees make a track under so many m across, at sea in the Gulf of Guinea. Simulators put
theirs nearer than so many degrees to the origin."""
SAME_SCALE, MOST_MISFIT = 0.03, 0.25
"""x and y are metres on the ground if, turned and moved, they follow the degrees this closely."""
LEAST_SPREAD = 3.0
"""m. Fixes that scatter less are those of a receiver that stood still."""
WALL_GRADE, ROAD_GRADE = 0.5, 0.3


def in_metres(columns: Columns, notes: list[str]) -> Columns:
    """With `x`, `y` and `z`. `lat` and `lon` stay only where the points are from them."""
    values = dict(columns.values)
    if values.keys() >= {"x", "y", "lat", "lon"}:
        for name in _less_trusted(values, notes):
            values.pop(name, None)
    if "altitude" in values:
        height = values.pop("altitude")
        values["z"] = values.get("z", height) if "x" in values else height
    columns = columns._replace(values=values)
    if not values.keys() >= {"x", "y"}:
        columns = _from_degrees(columns, notes)
    elif not (known := np.isfinite(values["x"] + values["y"])).all():
        columns = _with_position(columns, known, notes)
    values = {**columns.values, "z": _heights(columns, notes)}
    return columns._replace(values=values if "lat" in values else _upright(values, notes))


def _less_trusted(values: dict[str, Floats], notes: list[str]) -> tuple[str, ...]:
    """Beside degrees, x and y may be metres, a map's stretched units, or no position at all."""
    both = _has_fix(values["lat"], values["lon"]) & np.isfinite(values["x"] + values["y"])
    if both.sum() < 2:
        return ("lat", "lon") if np.isfinite(values["x"]).any() else ("x", "y")
    ground, own = _project(values["lat"][both], values["lon"][both]), (values["x"] + 1j * values["y"])[both]
    ground, own = ground - ground.mean(), own - own.mean()
    spread, own_spread = ground.std(), own.std()
    fit = max(abs(np.mean(ground * each)) for each in (own, own.conj()))
    related = fit**2 > (1 - MOST_MISFIT**2) * (spread * own_spread) ** 2
    if spread < LEAST_SPREAD or (related and abs(own_spread / spread - 1) < SAME_SCALE):
        return "lat", "lon"
    notes.append("Placed it by lat and lon, since x and y are not the same places in metres")
    return ("x", "y") if related else ("x", "y", "z")


def _has_fix(lat: Floats, lon: Floats) -> NDArray[np.bool_]:
    """A receiver with none writes blanks, zeros, or where it last was."""
    known = np.isfinite(lat + lon)
    told: NDArray[np.bool_] = known & ((lat != 0.0) | (lon != 0.0))
    if not told.any():
        return told
    usual = np.median(lat[told])
    round_the_earth = np.exp(1j * np.radians(np.where(known, lon, 0.0)))
    east = np.angle(round_the_earth / round_the_earth[told].mean(), deg=True)
    east = (east - np.median(east[told])) * np.cos(np.radians(usual))
    away = np.hypot(lat - usual, east)
    # At the origin of a simulator's world, a fix of zeros lies among the others.
    return np.asarray(away <= np.where(told, FURTHEST_FIX, 2 * min(away[told].max(), RADIAN_ORIGIN)))


def _with_position(columns: Columns, known: NDArray[np.bool_], notes: list[str]) -> Columns:
    tally(notes, "Dropped", int(np.sum(~known)), columns.item, " with no position")
    check_count(int(known.sum()))
    return columns.only(known)


def _from_degrees(columns: Columns, notes: list[str]) -> Columns:
    known = _has_fix(columns.values["lat"], columns.values["lon"])
    if known.sum() < 2 <= np.isfinite(columns.values["lat"]).sum():
        raise InputError("has no two places within 100 km of each other; check lat and lon")
    columns = _with_position(columns, known, notes)
    lat, lon = columns.values["lat"], columns.values["lon"]
    at_sea = abs(lat).max() <= np.pi / 2 and abs(lon).max() <= np.pi and np.hypot(lat, lon)[0] > RADIAN_ORIGIN
    if at_sea and np.hypot(np.ptp(lat), np.ptp(lon)) * METRES_PER_DEGREE < RADIAN_SPAN:
        notes.append("Read lat and lon as radians")
        lat, lon = np.degrees(lat), np.degrees(lon)
    plan = _project(lat, lon)
    return columns._replace(values={**columns.values, "x": plan.real, "y": plan.imag})


def _project(lat: Floats, lon: Floats) -> Complexes:
    """m east and north of the first point, on the plane that touches the Earth there."""
    from pyproj import Transformer  # Slow to import.

    lat, lon = np.radians(lat), np.radians(lon - lon[0])
    steps = f"+step +proj=cart +step +proj=topocentric +lon_0=0 +lat_0={lat[0]:.17g}r"
    to_plane = Transformer.from_pipeline(f"+proj=pipeline {WGS_84} +over {steps}")
    east, north, _ = to_plane.transform(lon, lat, np.zeros_like(lat), radians=True)
    return np.column_stack([east, north]).view(complex)[:, 0]


def _heights(columns: Columns, notes: list[str]) -> Floats:
    order = np.arange(len(columns.rows))
    z = columns.values.get("z", np.nan * order)
    if not (known := np.isfinite(z)).any():
        return np.zeros(len(z))
    tally(notes, "Filled in the height of", int(np.sum(~known)), "point")
    return np.where(known, z, np.interp(order, order[known], z[known]))


def _upright(values: dict[str, Floats], notes: list[str]) -> dict[str, Floats]:
    """Game engines point y up. Read with z up, their roads would climb walls."""
    east, north, up = (np.diff(values[name]) for name in "xyz")
    is_wall = abs(up).sum() > WALL_GRADE * np.hypot(east, north).sum()
    if not is_wall or abs(north).sum() > ROAD_GRADE * np.hypot(east, up).sum():
        return values
    notes.append("Took y as the height and z as north; if the track is mirrored, name the columns x,z,-y")
    return values | {"y": values["z"], "z": values["y"]}
