"""What 0.1.0 computed, it still computes, bit for bit."""

import json

import gymnasium as gym
import pytest
from promises import scenarios
from promises.scenarios import DATA, IDS

from slipangle.physics import Snapshot, load_track

DIGESTS, NAMES, GENERATED = (
    json.loads((DATA / f"{name}.json").read_text()) for name in ("digests", "names", "generated")
)


@pytest.mark.parametrize("case", scenarios.SETTINGS)
@pytest.mark.parametrize("task", IDS)
def test_an_env_gives_the_released_bits(task, case):
    assert scenarios.run(task, case, NAMES[task]) == DIGESTS[f"{task} {case}"]


@pytest.mark.parametrize("car", [name.split()[1] for name in DIGESTS if name.startswith("simulation")])
def test_a_simulation_gives_the_released_bits(car):
    assert scenarios.simulate(car, NAMES["car"]) == DIGESTS[f"simulation {car}"]


@pytest.mark.parametrize("task", IDS)
def test_a_released_snapshot_replays(task):
    envs = scenarios.snapshot_env(task)
    observations = envs.set_state(Snapshot.load(DATA / f"snapshot-{task}.npz"))
    assert scenarios.drive(envs, observations, None, 100, NAMES[task]) == DIGESTS[f"{task} snapshot"]


def test_a_released_snapshot_of_a_generated_pool_opens():
    envs = gym.make_vec(IDS["racing"], 1, num_tracks=2).unwrapped
    first = envs.reset(seed=0)[0]
    envs.reset(seed=1)
    assert envs.set_state(Snapshot.load(DATA / "snapshot-generated.npz")) == pytest.approx(first, abs=1e-4)


def test_the_generators_make_the_released_tracks():
    for name, expected in GENERATED.items():
        assert scenarios.outline(load_track(name)) == pytest.approx(expected, abs=1e-3), name
