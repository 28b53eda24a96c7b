"""Terrains from arrays, generators and names, and their saved files."""

import copy

import numpy as np
import pytest
from env_support import PLAIN_CPU, run_python

from slipangle.physics import (
    SURFACE_NAMES,
    InputError,
    Simulation,
    Terrain,
    flat_terrain,
    generate_terrain,
    load_terrain,
    load_track,
)
from slipangle.physics.terrains import loading

DIGEST = """
import hashlib
from slipangle.physics import generate_terrain
from slipangle.physics.packing.terrains import pack_terrains
pool = tuple(generate_terrain(3, index, "test", difficulty=index / 2, size=48) for index in range(3))
parts = [each.heights.tobytes() for each in pool] + [pack_terrains(pool).cells.tobytes()]
digest = hashlib.sha256(b"".join(parts)).hexdigest()[:16]
"""
PINNED = "6568d036a70d3daa"


def test_heights_are_bilinear_with_rows_along_y_and_level_beyond_the_edge():
    terrain = Terrain([[0, 1, 2], [10, 11, 16]], 2, origin=(100, 50))
    assert terrain.size == (4, 2)
    assert terrain.ground_height([100, 104, 100, 103, 999], [50, 50, 52, 51, 0]).tolist() == [
        0,
        2,
        10,
        7.5,
        2,
    ]


def test_a_terrain_keeps_its_own_read_only_arrays():
    heights = np.zeros((3, 3))
    terrain = copy.deepcopy(Terrain(heights, 1))
    heights[0, 0] = 5
    assert terrain.heights.max() == 0
    assert not terrain.heights.flags.writeable
    assert not terrain.surface.flags.writeable


def test_generated_terrains_have_the_same_bits_on_any_cpu():
    exec(DIGEST, names := {})
    assert names["digest"] == PINNED
    assert run_python(f"{DIGEST}print(digest)", **PLAIN_CPU).stdout.strip() == PINNED


def test_difficulty_steepens_the_hills_and_adds_ruts_and_rocks():
    terrains = [generate_terrain(5, difficulty=each) for each in (0, 0.5, 1)]
    slopes = [np.sqrt(np.mean(np.square(np.gradient(each.heights, 0.5)).sum(axis=0))) for each in terrains]
    rocks = [np.mean(each.surface == SURFACE_NAMES.index("asphalt")) for each in terrains]
    assert slopes[0] == pytest.approx(0.04)
    assert 0.17 < slopes[1] < 0.3 < slopes[2]
    assert 0 == rocks[0] < rocks[1] < rocks[2] < 0.1
    assert (terrains[2].surface[120:137, 120:137] == SURFACE_NAMES.index("grass")).all()


def test_seeds_indices_and_splits_give_other_terrains_and_names_give_the_same():
    keys = [(0, 0, "train"), (1, 0, "train"), (0, 1, "train"), (0, 0, "test")]
    terrains = [generate_terrain(*key) for key in keys]
    assert len({each.heights.tobytes() for each in terrains}) == len(keys)
    np.testing.assert_array_equal(load_terrain(terrains[3].name).heights, terrains[3].heights)
    np.testing.assert_array_equal(load_terrain("terrain-1").heights, terrains[2].heights)


def test_a_saved_terrain_comes_back_whole_and_a_damaged_one_is_refused(tmp_path):
    terrain = Terrain(np.random.default_rng(0).random((5, 7)), 0.3, np.eye(5, 7, dtype=int), (4, -9), "Dünen")
    terrain.save(file := tmp_path / "dunes.npz")
    np.testing.assert_equal(vars(load_terrain(file)), vars(terrain) | {"source": str(file)})
    with pytest.raises(InputError, match="is not a slipangle track file"):
        load_track(file)
    file.write_bytes(file.read_bytes()[:-30])
    with pytest.raises(InputError, match="is damaged"):
        load_terrain(file)


def test_an_npy_file_holds_metres(tmp_path):
    np.save(tmp_path / "pit.npy", heights := np.array([[0, -2], [3, 4]], np.int16))
    terrain = load_terrain(tmp_path / "pit.npy", spacing=5, surface="ice")
    assert (terrain.name, terrain.heights.tolist()) == ("pit", heights.tolist())
    assert (terrain.surface == SURFACE_NAMES.index("ice")).all()


def test_a_pool_has_a_limit(monkeypatch):
    monkeypatch.setattr(loading, "MAX_POOL_CELLS", 10)
    with pytest.raises(InputError, match=r"track\[2\] takes the pool past its limit"):
        Simulation(track=[flat_terrain()] * 3)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Terrain(np.zeros(5), 1), r"heights has shape \(5,\)"),
        (lambda: Terrain(np.broadcast_to(0.0, (10**5, 10**5)), 1), "2 to 4,097 of each"),
        (lambda: Terrain([[0, 0], [0, np.nan]], 1), r"heights\[1, 1\] = nan"),
        (lambda: Terrain([[0, -9999], [0, 0]], 1), r"heights\[0, 1\] = -9999"),
        (lambda: Terrain(np.ma.masked_equal([[0, 1], [0, 0]], 1), 1), "fill in those that are masked"),
        (lambda: Terrain(np.zeros((2, 2)), 0), "spacing = 0 must be"),
        (lambda: Terrain(np.zeros((2, 2)), 1, "gras"), "did you mean 'grass'"),
        (lambda: Terrain(np.zeros((2, 2)), 1, np.full((2, 2), 9)), r"surface\[0, 0\] = 9"),
        (lambda: load_terrain(np.zeros((2, 2))), "spacing is missing"),
        (lambda: load_terrain(np.zeros((2, 2)), spacing=1, height=3), "in m already"),
        (lambda: load_terrain("terrain-0", spacing=1), "takes no options"),
        (lambda: load_terrain("terain-0"), "did you mean 'terrain-0'"),
        (lambda: generate_terrain(difficulty=2), "difficulty = 2 must be"),
        (lambda: generate_terrain(size=5000), "size = 5000 must be"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
