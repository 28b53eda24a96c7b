"""The commands on a goal-conditioned task, with a trailer."""

import json

import minari
import pytest

pytestmark = pytest.mark.release
CONFIG = """validation_episodes = 2
[env]
num_tracks = 2
trailer = "light.toml"
[ppo]
num_envs = 16
batch_size = 64
[sac]
num_envs = 4
learning_starts = 64
batch_size = 16
"""


@pytest.mark.parametrize("algo", ["ppo", "sac"])
def test_a_run_keeps_its_trailer_for_eval_and_export(cli, tmp_path, algo):
    (tmp_path / "own").mkdir()
    (trailer := tmp_path / "own/light.toml").write_text('base = "caravan"\nchassis.mass = 700')
    (tmp_path / "own/run.toml").write_text(CONFIG)
    assert cli(f"train Parking-v0 --algo {algo} --config own/run.toml --steps 256 --out run")[0] == 0
    trailer.unlink()
    assert json.loads(cli("eval Parking-v0 --policy run --episodes 2 --json")[1])["episodes"] == 2
    exported = json.loads(cli("export run --out run.onnx --json")[1])
    assert exported["car"]["settings"]["trailer"]["chassis"]["mass"] == 700
    assert exported["observation_names"][-2:] == ["hitch.angle", "hitch.rate"]


def test_the_shipped_driver_that_tows_is_watched_replayed_exported_and_collected(cli, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", "datasets")
    towing, small = "--trailer caravan --json", "--size 96x64 --video drive.mp4"
    watched = cli(f"watch Parking-v0 --policy pretrained --record drive.parquet {small} {towing}")
    assert json.loads(watched[1])["end_reason"] == "parked"
    assert cli(f"replay drive.parquet --seconds 1 {small}")[0] == 0
    assert (
        "hitch" in json.loads(cli(f"export pretrained --task Parking-v0 --out a.onnx {towing}")[1])["sensors"]
    )
    assert cli(f"collect Parking-v0 --policy pretrained --steps 150 --out parked-v0 {towing}")[0] == 0
    dataset = minari.load_dataset("parked-v0")
    seen, env = dataset[0].observations, dataset.recover_environment().unwrapped
    rewards = env.compute_reward(seen["achieved_goal"][1:], seen["desired_goal"][1:], {})
    assert rewards.tolist() == dataset[0].rewards.tolist()
    assert rewards[-1] > 9


def test_a_race_refuses_a_trailer(cli):
    code, _, error = cli("eval GrandPrix-v0 --policy scripted --trailer caravan")
    assert (code, "cannot race with a trailer" in error) == (1, True)
