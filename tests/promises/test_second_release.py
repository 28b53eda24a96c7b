"""The names, files and bits of 0.2.0. Its recordings and its policy that sees have tests of their own."""

import json
import shutil

import numpy as np
import pytest
from promises.second_release import DATA, HEIGHTS, IDS, SPACING, drive, envs_of, names

from slipangle.agents import TrainConfig, train
from slipangle.physics import SURFACE_NAMES, Snapshot, load_terrain


@pytest.mark.release
def test_every_name_is_there():
    released = (DATA / "names.txt").read_text().splitlines()
    assert released
    assert sorted({*released} - {*names()}) == []


@pytest.mark.release
@pytest.mark.parametrize("name", IDS)
def test_an_env_and_its_snapshot_give_the_released_bits(name):
    digests, envs = json.loads((DATA / "digests.json").read_text()), envs_of(name)
    assert drive(envs, envs.reset(seed=0)[0]) == digests[name]
    envs.reset(seed=1)
    observations = envs.set_state(Snapshot.load(DATA / f"snapshot-{name}.npz"))
    assert drive(envs, observations) == digests[f"{name} snapshot"]


def test_a_run_resumes(tmp_path):
    seen = []
    train(
        TrainConfig(task="Racing-v1", steps=384),
        shutil.copytree(DATA / "run", tmp_path / "run"),
        True,
        seen.append,
    )
    assert [status.steps for status in seen] == [256, 384]


def test_a_terrain_opens():
    terrain = load_terrain(DATA / "terrain.npz")
    np.testing.assert_array_equal(terrain.heights, HEIGHTS)
    assert terrain.spacing == SPACING
    assert (terrain.surface == SURFACE_NAMES.index("gravel")).all()
