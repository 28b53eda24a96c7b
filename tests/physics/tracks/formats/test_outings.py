"""Logs of lap timers and phones, made from a known circuit."""

import numpy as np
import pytest
from track_files import degrees, distance_from, exact_table, ring

from slipangle.physics import load_track

HEADER = "lat,lon,altitude"


def outing(truth, random, laps, step, noise):
    """From a parked car in the paddock, round so many laps, and back. Each lap weaves its own way."""
    along = random.uniform(0, truth.length) + np.arange(0, laps * truth.length, step)
    x, y, z, heading = (
        np.interp(along % truth.length, truth.distance, each)
        for each in (truth.x, truth.y, truth.z, truth.heading)
    )
    from_pits = np.maximum(1 - np.minimum(along - along[0], along[-1] - along) / 200, 0)
    plan = x + 1j * y + 1j * np.exp(1j * heading) * (40 * from_pits**2 + 1.5 * np.sin(along / 47))
    points = np.pad(np.column_stack([plan.real, plan.imag, z]), [(60, 60), (0, 0)], "edge")
    points[:, 2] += (
        np.linspace(0, 25, len(points)) + np.repeat(random.normal(0, 2, len(points)), 3)[: len(points)]
    )
    return points + random.normal(0, noise, points.shape)


def loaded_in_place(load, points):
    """The track and its line, which the file's first point was the origin of."""
    track = load(exact_table(HEADER, degrees(points), points[:, 2]))
    return track, track.points() + np.append(points[0, :2], 0)


@pytest.mark.parametrize("index", range(6))
@pytest.mark.parametrize(("laps", "step", "noise"), [(4.3, 2.0, 0.3), (1.8, 4.0, 0.5), (8.0, 25.0, 1.5)])
def test_an_outing_gives_one_clean_lap(load, index, laps, step, noise):
    truth, random = load_track(f"circuit-v1-{index}"), np.random.default_rng(index)
    points = outing(truth, random, laps, step, noise)
    wild = random.integers(100, len(points) - 100, 3)
    points[wild, :2] += random.normal(0, 400, (3, 2))
    if laps > 3:
        points = np.delete(points, len(points) // 2 + np.arange(int(300 / step)), axis=0)
    track, line = loaded_in_place(load, points)
    assert track.closed
    assert track.length == pytest.approx(truth.length, rel=0.015)
    assert np.percentile(distance_from(truth, line), 95) < 2.5
    assert distance_from(truth, line).max() < 4 + step**2 / (8 * 10)  # A chord cuts a hairpin.
    assert np.ptp(track.z) == pytest.approx(np.ptp(truth.z), abs=5)
    assert abs(np.diff(track.z)).max() / track.spacing < abs(np.diff(truth.z)).max() / truth.spacing + 0.04


def test_laps_are_averaged(load):
    points = np.vstack([ring(200 + wide, 400) for wide in (3, -1, -2, 1, -1)])
    track = load_track(points)
    assert np.median(np.hypot(track.x, track.y)) == pytest.approx(200, abs=0.5)
    assert any(note.startswith("Averaged") for note in track.notes)


def test_a_model_cars_laps_are_found_and_its_road_fits_between_them():
    truth = load_track(load_track("circuit-v1-1").points(), scale=0.03)
    points = np.tile(truth.points()[:-1], (4, 1))[17:-40]
    track = load_track(points + np.random.default_rng(0).normal(0, 0.02, points.shape))
    assert track.closed
    assert track.length == pytest.approx(truth.length, rel=0.02)


def test_a_stop_in_the_pits_leaves_the_lap_alone(load):
    points = np.tile(ring(300, 400), (5, 1))
    points[800:880] *= 1 - 0.1 * np.hanning(80)[:, None]
    track = load_track(
        np.insert(points, 840, points[[840] * 50], axis=0)[:-7]
        + np.random.default_rng(0).normal(0, 0.2, (2043, 2))
    )
    assert np.hypot(track.x, track.y) == pytest.approx(300, abs=1)


@pytest.mark.parametrize("lost", ["0,0,0", ",,", "NaN,NaN,90", "48.1,11.6,500", "45.001,"])
def test_lost_fixes_are_dropped(load, lost):
    rows = exact_table(HEADER, degrees(ring(200)), np.full(120, 90.0)).split("\n")
    track = load("\n".join([rows[0], lost, lost, *rows[1:50], lost, *rows[50:]]))
    assert np.array_equal(track.x, load("\n".join(rows)).x)
    assert np.ptp(track.z) == 0


def test_real_hills_outlast_jitter_and_drift(load):
    hills = 15 * np.sin(np.linspace(0, 4 * np.pi, 600, endpoint=False))
    logged = hills + np.linspace(0, 12, 600) + np.random.default_rng(0).normal(0, 2, 600)
    track = load(exact_table(HEADER, degrees(ring(500, 600)), logged))
    assert track.closed
    assert track.z - track.z.mean() == pytest.approx(
        15 * np.sin(4 * np.pi * track.distance / track.length), abs=3
    )


def test_open_keeps_every_lap():
    assert load_track(np.tile(ring(), (3, 1)), closed=False).length == pytest.approx(1880, rel=0.005)


def test_gpx_tracks_that_follow_on_are_joined(load):
    points = [f'<trkpt lat="{lat}" lon="{lon}"/>' for lat, lon in degrees(ring(200))]
    tracks = "".join(f"<trk><trkseg>{''.join(part)}</trkseg></trk>" for part in (points[:50], points[52:]))
    assert load(f"<gpx>{tracks}</gpx>").length == pytest.approx(400 * np.pi, rel=1e-3)
