"""Range finders against closed forms, and against a slow search over finely drawn edges."""

import numpy as np
import pytest
from env_support import ring, straight, vector
from scipy.interpolate import CubicHermiteSpline

from slipangle.physics import InputError, make_track


def scanner(cars, track=None, **rays):
    return vector(cars, track=track, sensors=["range_finders"], range_finders=rays)


def ranges(envs, **options):
    return envs.reset(seed=0, options=options)[0] * envs.settings.sensor("range_finders").reach


def fine_sides(track, target):
    """Distances along the track 10 cm apart, and each side's points there as complex numbers."""
    line = CubicHermiteSpline(track.distance, track.x + 1j * track.y, np.exp(1j * track.heading))
    along = np.linspace(0, track.length, round(track.length * 10))
    left = 1j * line(along, 1) / abs(line(along, 1))
    widths = np.array([track.width_left, -track.width_right])
    if target == "wall":
        widths += [track.runoff_left, -track.runoff_right]
    return along, [line(along) + left * np.interp(along, track.distance, width) for width in widths]


def slow_ranges(envs, stretch):
    """The first crossing of each ray with the sides of the road within `stretch` m of the car."""
    rays, track, cars = envs.settings.sensor("range_finders"), envs.tracks[0], envs.telemetry()
    along, sides = fine_sides(track, rays.target)
    found = np.full((envs.num_envs, rays.count), rays.reach)
    for row, (x, y, yaw, distance) in enumerate(
        zip(*(cars[n] for n in ("x", "y", "yaw", "distance")), strict=True)
    ):
        near = abs((along[1:] - distance + track.length / 2) % track.length - track.length / 2) < stretch
        turn = np.exp(-1j * (yaw + rays.angles))[:, None]
        for side in sides:
            start, end = ((points[near] - complex(x, y)) * turn for points in (side[:-1], side[1:]))
            with np.errstate(all="ignore"):
                ahead = start.real + (end - start).real * start.imag / (start - end).imag
            hits = np.where((start.imag * end.imag <= 0) & (ahead > 0), ahead, np.inf)
            found[row] = np.minimum(found[row], hits.min(axis=1))
    return found


def share_agreeing(found, expected):
    return np.mean(abs(found - expected) <= np.maximum(0.01 * expected, 0.05))


def scattered(envs, distance):
    random = np.random.default_rng(0)
    offset, heading = random.uniform(-3, 3, envs.num_envs), random.uniform(-np.pi, np.pi, envs.num_envs)
    return ranges(envs, distance=distance, offset=offset, heading=heading)


@pytest.mark.parametrize("distance", [0.0, 0.3, 500.0, 999.0])
def test_on_a_straight_the_range_is_the_room_over_the_sine(distance):
    envs = scanner(1, straight(width=12), count=72, field_of_view=360, reach=80)
    sines = np.sin(np.radians(np.arange(-180, 180, 5))) + 1e-12
    expected = np.minimum(np.where(sines > 0, 6 - 2, -6 - 2) / sines, 80)
    assert ranges(envs, distance=distance, offset=2)[0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("turn", [1, -1])
@pytest.mark.parametrize("distance", [0.0, 17.3])
def test_on_a_ring_the_ray_ahead_is_half_a_chord(turn, distance):
    envs = scanner(1, ring(40, turn, width=10), count=3)
    assert ranges(envs, distance=distance)[0] == pytest.approx([5, np.sqrt(45**2 - 40**2), 5], abs=0.03)


def test_one_ray_looks_straight_ahead_and_a_longer_view_reads_one():
    assert scanner(1, ring(40, width=10), count=1, reach=15).reset(seed=0)[0] == [[1]]


def test_off_the_road_edges_read_zero_and_walls_are_still_seen():
    track = straight(width=10, runoff=6)
    assert not ranges(scanner(1, track, count=3), distance=50, offset=7).any()
    walls = ranges(scanner(1, track, count=3, target="wall"), distance=50, offset=7)
    assert walls[0] == pytest.approx([18, 100, 4], abs=0.01)


@pytest.mark.parametrize("target", ["edge", "wall"])
def test_ranges_agree_with_the_slow_search_on_a_generated_circuit(target):
    envs = scanner(48, "circuit-test-0-1", count=37, field_of_view=360, target=target)
    found = scattered(envs, np.linspace(0, envs.tracks[0].length, 48, endpoint=False))
    # A ray that grazes an apex by a centimetre may pass on either side of it.
    assert share_agreeing(found, slow_ranges(envs, 200)) > 0.998


def test_at_a_crossing_rays_see_their_own_road():
    angle = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    eight = make_track(200 * np.column_stack([np.sin(angle), np.sin(angle) * np.cos(angle)]), width=10)
    envs = scanner(32, eight, count=37, field_of_view=360)
    found = scattered(envs, np.linspace(-12, 12, 32) + np.resize([0, eight.length / 2], 32))
    assert share_agreeing(found, slow_ranges(envs, 200)) > 0.998
    assert share_agreeing(found, slow_ranges(envs, eight.length)) < 0.9


def test_a_cars_ranges_do_not_depend_on_its_neighbours():
    many, alone = (scanner(count, "circuit-test-0-1", count=1080, field_of_view=270) for count in (20, 1))
    seen = many.reset(seed=0)[0]
    for row in (0, 7, 19):
        assert np.array_equal(seen[row], alone.reset(seed=row)[0][0])


def test_the_overlay_gets_the_points_that_the_rays_hit():
    envs = scanner(20, ring(40, width=10), count=9)
    envs.reset(seed=0)
    radii = np.hypot(*envs.display.sensor_points(18)["range_ends"].T[:2])
    assert abs(radii - 40) == pytest.approx(5, abs=0.02)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"range_finders": {"count": 5}}, "must list 'range_finders'"),
        ({"sensors": ["range_finders"], "range_finders": {"count": 0}}, "range_finders.count = 0"),
        ({"sensors": ["range_finders"], "range_finders": {"fov": 90}}, "range_finders.fov is not a setting"),
    ],
)
def test_wrong_rays_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        vector(1, **settings)
