import numpy as np
import pytest
from scipy.spatial import KDTree

from slipangle.physics.common.errors import InputError
from slipangle.physics.tracks import SPLITS, drift_pool, generate_drift_course


@pytest.fixture(scope="module", params=[0, 1])
def version(request):
    return request.param


@pytest.fixture(scope="module")
def pool(version):
    return drift_pool(120, seed=11, version=version)


def bends(track):
    """The curvatures of each stretch that turns one way."""
    turning = track.curvature[track.curvature != 0]
    return np.split(turning, np.flatnonzero(np.diff(np.sign(turning))) + 1)


def test_courses_fill_the_documented_ranges(pool):
    each = [bend for track in pool for bend in bends(track)]
    ranges = [
        ([len(bends(track)) for track in pool], 8, 12),
        ([1 / np.abs(bend).max() for bend in each], 20, 50),
        ([np.degrees(abs(bend.sum()) * pool[0].spacing) for bend in each], 80, 180),
        ([(track.width_left + track.width_right).mean() for track in pool], 10, 14),
        ([track.runoff_left.max() for track in pool], 3, 6),
        ([np.abs(np.diff(track.z)).max() / track.spacing for track in pool], 0, 0.04),
        ([np.degrees(np.abs(track.bank).max()) for track in pool], 0, 2),
    ]
    for values, least, most in ranges:
        span = most - least
        assert least - 0.01 * span <= min(values) < least + 0.1 * span
        assert most - 0.1 * span < max(values) <= most + 0.01 * span


def test_a_course_is_open_begins_with_a_run_up_and_is_mostly_bends(pool):
    for track in pool:
        assert not track.closed
        assert not track.curvature[: round(30 / track.spacing)].any()
        assert (np.abs(track.curvature) > 1 / 150).mean() > 0.7


def test_no_wall_reaches_another_leg(pool):
    for track in pool:
        line = KDTree(track.points()[:, :2])
        for offset in (track.width_left + track.runoff_left, -track.width_right - track.runoff_right):
            assert (line.query(track.points(offset)[:, :2])[0] > np.abs(offset) - 0.01).all()


def test_a_course_depends_on_its_seed_index_and_split_alone(pool, version):
    assert np.array_equal(generate_drift_course(11, 7, version=version).x, pool[7].x)
    courses = [
        generate_drift_course(seed, index, split, version)
        for seed in (0, 1)
        for index in (0, 1)
        for split in SPLITS
    ]
    assert len({course.x.tobytes() for course in courses}) == len({course.name for course in courses}) == 12


@pytest.mark.parametrize(
    ("arguments", "cause"), [((0,), "count"), ((1, -1), "seed"), ((1, 0, "val"), "split")]
)
def test_a_wrong_pool_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        drift_pool(*arguments)
