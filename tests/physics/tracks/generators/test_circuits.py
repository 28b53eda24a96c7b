import numpy as np
import pytest
from circuit_measures import measure
from scipy.spatial import KDTree

from slipangle.physics.common.errors import InputError
from slipangle.physics.tracks import SPLITS, circuit_pool, generate_circuit
from slipangle.physics.tracks.surfaces import GRASS, GRAVEL


@pytest.fixture(scope="module")
def pool():
    return circuit_pool(120, seed=11)


@pytest.fixture(scope="module")
def wide_pool():
    return circuit_pool(170, seed=11, version=1)


def rate(track, values):
    """Change per metre over each segment."""
    return np.diff(values) / track.spacing


def second_rate(track, values):
    """The second derivative at each sample, across the start line too."""
    first = rate(track, values)
    return (first - np.roll(first, 1)) / track.spacing


def is_stop_and_go(track):
    return int(track.name.rpartition("-")[2]) % 3 == 2


def check_geometry(track):
    turn = np.diff(track.heading)
    assert np.abs(turn - 0.5 * track.spacing * (track.curvature[:-1] + track.curvature[1:])).max() < 1e-9
    assert abs(turn.sum()) == pytest.approx(2 * np.pi)
    # Each step is a piece of a clothoid: sum its direction over ten slices.
    along = track.spacing * (np.arange(10)[:, None] + 0.5) / 10
    heading = track.heading[:-1] + track.curvature[:-1] * along + rate(track, track.curvature) * along**2 / 2
    chords = track.spacing * np.exp(1j * heading).mean(axis=0)
    assert np.abs(np.diff(track.x + 1j * track.y) - chords).max() < 1e-3


def check_walls_keep_apart(track):
    """Two legs cannot overlap if each wall is nearer to its own sample than to any other."""
    line = KDTree(track.points()[:, :2])
    for offset in (track.width_left + track.runoff_left, -track.width_right - track.runoff_right):
        nearest, _ = line.query(track.points(offset)[:, :2])
        assert (nearest > np.abs(offset) - 0.01).all()
        assert (1 - track.curvature * offset).min() >= 0.2


def check_gradual_section(track):
    for side in ("left", "right"):
        width, kerb, runoff = (getattr(track, f"{part}_{side}") for part in ("width", "kerb", "runoff"))
        assert np.abs(rate(track, np.array([width, kerb, runoff, width + runoff]))).max() <= 0.3


def check_ranges(track):
    width = track.width_left + track.width_right
    assert 1200 <= track.length <= 2600
    assert track.spacing == pytest.approx(2.0, rel=0.01)
    narrowest, widest, tightest = (7, 24, 6.5) if is_stop_and_go(track) else (7.5, 15, 11.5)
    assert narrowest <= width.min() < width.max() <= widest
    assert np.abs(track.curvature).max() < 1 / tightest
    assert np.abs(rate(track, track.z)).max() <= 0.08
    assert np.abs(track.bank).max() <= np.radians(8)


def check_smoothness(track):
    # Entering even the tightest bend takes more than 3 m.
    assert np.abs(rate(track, track.curvature)).max() < 1 / ((7 if is_stop_and_go(track) else 12) * 3)
    assert np.abs(second_rate(track, track.z)).max() <= 1.001 / 800
    assert np.abs(np.diff(second_rate(track, track.z))).max() < 0.1 / 800
    # Where a hairpin narrows the road, the edge itself has kinks, so lines beside the middle stand in.
    for edge in (7.5, -7.5) if is_stop_and_go(track) else (track.width_left, -track.width_right):
        assert np.abs(second_rate(track, track.points(edge)[:, 2])).max() < 1 / 400


def check_start_straight(track):
    near_start = (track.distance < 90) | (track.distance > track.length - 60)
    assert not track.curvature[near_start].any()
    assert track.kerb_left[0] == track.kerb_right[0] == track.bank[0] == 0.0


CHECKS = [
    check_geometry,
    check_walls_keep_apart,
    check_gradual_section,
    check_ranges,
    check_smoothness,
    check_start_straight,
]


@pytest.mark.parametrize("check", CHECKS)
def test_every_circuit_is_sound(pool, check):
    for track in pool:
        check(track)


@pytest.mark.release
@pytest.mark.parametrize("split", SPLITS)
def test_circuits_are_sound_over_many_seeds(split):
    for seed in range(1000):
        track = generate_circuit(seed, seed % 7, split)
        for check in CHECKS:
            check(track)


def check_version_1(track):
    check_geometry(track)
    check_walls_keep_apart(track)
    assert 2000 <= track.length <= 7600
    assert (track.width_left + track.width_right).min() > 6.5
    assert np.abs(track.curvature).max() <= 1 / 5.5
    assert np.abs(rate(track, track.z)).max() <= 0.08
    assert np.abs(second_rate(track, track.z)).max() <= 1.001 / 800
    assert np.abs(track.bank).max() <= np.radians(8.001)
    assert track.curvature[0] == track.bank[0] == 0.0


def test_every_version_1_circuit_is_sound(wide_pool):
    for track in wide_pool:
        check_version_1(track)


@pytest.mark.release
@pytest.mark.parametrize("split", SPLITS)
def test_version_1_circuits_are_sound_over_many_seeds(split):
    for seed in range(1000):
        check_version_1(generate_circuit(seed, seed % 17, split, 1))


def test_version_1_spans_the_range_of_real_circuits(wide_pool):
    """From the Norisring to Spa, Shanghai's back straight and hairpin, Austin's first turn, and an oval."""
    real = {
        "Length, m": (2300, 7000),
        "Narrowest road, m": (7.5, 15),
        "Widest road, m": (12, 27),
        "Longest straight, m": (400, 1200),
        "Tightest radius, m": (6.5, 150),
        "Chicanes": (0, 4),
        "Longest fast run into a slow bend, m": (0, 1500),
    }
    measures = [measure(track) for track in wide_pool]
    for name, (least, most) in real.items():
        assert min(each[name] for each in measures) <= least, name
        assert max(each[name] for each in measures) >= most, name


def test_most_version_1_circuits_are_laid_as_an_import_is_and_the_rest_have_hills(wide_pool):
    flat = [track for track in wide_pool if not track.z.any()]
    assert len(flat) == 130
    for track in flat:
        assert not track.bank.any()
        assert np.median(track.runoff_left) == pytest.approx(8)
        assert {*track.runoff_surface_left, *track.runoff_surface_right} == {GRASS}
    assert sum(np.abs(track.bank).max() > np.radians(3) for track in wide_pool) > 30


def test_the_wall_outside_a_hairpin_keeps_clear_of_a_leg_that_passes_its_apex():
    check_walls_keep_apart(generate_circuit(327, 5, "test"))


@pytest.mark.parametrize("fixture", ["pool", "wide_pool"])
def test_circuits_run_both_ways_equally(request, fixture):
    pool = request.getfixturevalue(fixture)
    anticlockwise = sum(track.heading[-1] > track.heading[0] for track in pool)
    assert abs(anticlockwise - len(pool) / 2) < 3 * np.sqrt(len(pool)) / 2


def test_a_pool_has_hairpins_sweepers_hills_and_banking(pool):
    def share(has):
        return np.mean([has(track) for track in pool])

    assert all(track.curvature.min() < 0 < track.curvature.max() for track in pool)
    assert share(lambda track: np.abs(track.curvature).max() > 1 / 20) > 0.5
    assert share(lambda track: (np.abs(np.abs(track.curvature) - 0.01) < 0.004).sum() > 50) > 0.5
    assert share(lambda track: np.abs(rate(track, track.z)).max() > 0.05) > 0.2
    assert share(lambda track: np.abs(track.bank).max() > np.radians(3)) > 0.5


def test_every_third_circuit_tends_to_have_a_wall_at_an_apex(pool):
    walled = np.array([min(track.runoff_left.min(), track.runoff_right.min()) < 0.5 for track in pool])
    assert walled[2::3].mean() > 0.7
    assert not walled[0::3].any()


def test_the_steepest_banking_leans_into_its_bend(pool):
    for track in pool:
        steepest = np.abs(track.bank).argmax()
        assert track.bank[steepest] * track.curvature[steepest] <= 0


def test_a_hairpin_has_kerbs_and_gravel_outside(pool):
    for track in pool:
        apex = np.abs(track.curvature).argmax()
        if abs(track.curvature[apex]) < 1 / 20:
            continue
        outside = track.runoff_surface_right if track.curvature[apex] > 0 else track.runoff_surface_left
        kerbs = track.kerb_left[apex], track.kerb_right[apex]
        assert (max if is_stop_and_go(track) else min)(kerbs) > 0
        assert GRASS in outside
        assert GRAVEL in outside[apex : apex + 20]


def test_a_smaller_pool_is_a_prefix_of_a_larger(pool):
    for index, track in enumerate(circuit_pool(3, seed=11)):
        assert track.name == pool[index].name == f"circuit-train-11-{index}"
        assert np.array_equal(track.points(1.0), pool[index].points(1.0))


def test_a_repeated_pool_is_shared():
    assert circuit_pool(2) is circuit_pool(np.int64(2), seed=0, split="train")


def test_seeds_indices_splits_and_versions_never_share_a_circuit():
    keys = [(seed, index, split) for seed in (0, 1, 2**32, 2**64 - 1) for index in (0, 1) for split in SPLITS]
    assert len({generate_circuit(*key, version).length for key in keys for version in (0, 1)}) == 2 * len(
        keys
    )


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        (generate_circuit, {"seed": -1}, "seed = -1 must be"),
        (generate_circuit, {"index": 1.5}, "index = 1.5 must be"),
        (generate_circuit, {"split": "valid"}, "did you mean 'validation'"),
        (generate_circuit, {"version": 2}, "version = 2 must be"),
        (circuit_pool, {"count": 2, "version": [1]}, r"version = \[1\] must be"),
        (circuit_pool, {"count": 0}, "count = 0 must be"),
        (circuit_pool, {"count": 8193}, "from 1 to 8,192"),
        (circuit_pool, {"count": 2, "seed": [1]}, r"seed = \[1\] must be"),
        (circuit_pool, {"count": 2, "split": ["test"]}, "split = .* is unknown"),
    ],
)
def test_a_wrong_argument_is_refused_by_name(make, arguments, message):
    with pytest.raises(InputError, match=message):
        make(**arguments)
