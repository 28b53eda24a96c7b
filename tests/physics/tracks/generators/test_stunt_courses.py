"""Generated stunt courses keep to their documented ranges."""

import itertools

import numpy as np
import pytest

from slipangle.physics import load_track
from slipangle.physics.tracks import SPLITS, generate_stunt_course, stunt_pool
from slipangle.physics.tracks.generators.stunt_courses import widest_gap

KINDS = {"/": "kicker", "/-\\": "tabletop", "/_\\": "gap", "-\\": "step"}


@pytest.fixture(params=[0, 1])
def version(request):
    return request.param


@pytest.fixture
def pool(version):
    return stunt_pool(64, version=version)


def shape(patch):
    return "_" if patch.depth else "-/\\"[int(np.sign(patch.end_height - patch.start_height))]


def obstacles(track):
    """The kind and the patches of each run of patches that touch."""
    runs = [[track.patches[0]]]
    for before, patch in itertools.pairwise(track.patches):
        if patch.start > before.start + before.length + 1e-6:
            runs.append([])
        runs[-1].append(patch)
    return [(KINDS["".join(map(shape, run))], run) for run in runs]


def test_every_course_has_five_obstacles_with_each_kind_among_them(pool):
    orders = [tuple(kind for kind, _ in obstacles(track)) for track in pool]
    assert all(len(order) == 5 and set(order) == set(KINDS.values()) for order in orders)
    assert len(set(orders)) > 40


@pytest.mark.parametrize(
    ("kind", "place", "measure", "low", "high"),
    [
        ("kicker", 0, lambda ramp: ramp.length, 7, 9),
        ("kicker", 0, lambda ramp: ramp.end_height / ramp.length, 0.15, 0.3),
        ("tabletop", 1, lambda table: table.length, 8, 24),
        ("gap", 1, lambda gap: gap.length, 6, 28),
        ("gap", 2, lambda landing: landing.start_height / landing.length, 0.08, 0.14),
        ("step", 0, lambda top: top.start_height, 1.5, 2),
        ("step", 0, lambda top: top.length, 25, 40),
    ],
)
def test_sizes_fill_their_ranges(pool, kind, place, measure, low, high):
    sizes = [measure(run[place]) for track in pool for name, run in obstacles(track) if name == kind]
    assert low <= min(sizes) < low + 0.2 * (high - low)
    assert high - 0.2 * (high - low) < max(sizes) <= high


def test_obstacles_span_the_road_on_a_straight_with_room_before_and_after(pool):
    for track in pool:
        assert track.patches[0].start == 80
        for _, run in obstacles(track):
            near = (track.distance > run[0].start - 28) & (track.distance < run[0].start + 88)
            assert not track.curvature[near].any()
            assert run[0].start + 138 < track.length
        wall = (track.width_left + track.runoff_left).max()
        assert all(patch.right < -wall and patch.left > wall for patch in track.patches)


def test_courses_with_wider_gaps_are_harder_in_other_ways_too(pool):
    gaps = [widest_gap(track) for track in pool]
    steps = [dict(obstacles(track))["step"][0].start_height for track in pool]
    assert np.corrcoef(gaps, steps)[0, 1] > 0.6
    assert np.corrcoef(gaps, [track.width_left[0] for track in pool])[0, 1] < -0.6


def test_a_course_depends_on_its_seed_index_and_split_alone(pool, version):
    assert (
        generate_stunt_course(0, 5, version=version).patches
        == pool[5].patches
        == load_track(pool[5].name).patches
    )
    others = [generate_stunt_course(*key, version) for key in itertools.product((0, 1), (0, 1), SPLITS)]
    assert len({track.length + widest_gap(track) for track in others}) == len(others)
