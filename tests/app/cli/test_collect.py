import json

import minari
import pytest

COMMAND = "collect Racing-v1 --policy random --steps 90 --out laps-v0 --track oval"


@pytest.fixture(autouse=True)
def _root(monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", "datasets")


def test_collect_takes_the_env_of_a_config_and_replaces_only_when_asked(cli, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/car.toml").write_text('base = "roadster"\n[chassis]\nmass = 1234\n')
    (tmp_path / "own/run.toml").write_text(
        '[env]\ncar = "car.toml"\ndiscrete = true\nmax_episode_steps = 9\n'
    )
    code, out, _ = cli(f"{COMMAND} --config own/run.toml --json")
    made, dataset = json.loads(out), minari.load_dataset("laps-v0")
    assert (code, made["steps"], made["episodes"], made["finished"]) == (0, 90, len(dataset), True)
    assert (dataset.action_space.n, max(map(len, dataset))) == (15, 9)
    assert dataset.recover_environment().unwrapped.cars[0].chassis.mass == 1234
    code, out, error = cli(COMMAND)
    assert (code, out, error.count("\n")) == (1, "", 1)
    code, out, _ = cli(f"{COMMAND} --overwrite")
    assert (code, minari.load_dataset("laps-v0").action_space.shape) == (0, (4,))
    assert "Wrote laps-v0" in out


@pytest.mark.parametrize(
    ("text", "message"), [("steps = 5", "an [env] table"), ("[env]\nseed = 5", "'seed'")]
)
def test_a_wrong_config_is_named(cli, tmp_path, text, message):
    (tmp_path / "run.toml").write_text(text)
    code, _, error = cli(f"{COMMAND} --config run.toml")
    assert code == 1
    assert "run.toml" in error
    assert message in error
