import importlib.metadata
import json
import signal
import subprocess
import sys
from contextlib import contextmanager

import imageio.v3 as imageio
import pytest

from slipangle.cli import console

CONFIG = """
validation_episodes = 2
checkpoint_seconds = 0

[env]
num_tracks = 2
actions = ["pedal", "steer"]

[ppo]
num_envs = 8
n_steps = 16
batch_size = 64
validation_interval = 256
"""


@pytest.fixture(autouse=True)
def _config_file(tmp_path):
    (tmp_path / "tiny.toml").write_text(CONFIG)


def as_json(cli, command):
    code, out, err = cli(f"{command} --json")
    assert code == 0, err
    return json.loads(out)


@contextmanager
def endless_trainer():
    """A trainer in its own process, once it has reported a validation and so has a checkpoint."""
    arguments = "train racing --out run --config tiny.toml --steps 1000000000 --json"
    command = [sys.executable, "-m", "slipangle", *arguments.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("validation:" in line for line in process.stderr)
            yield process
        finally:
            process.kill()


def test_version_and_help(cli):
    assert cli("--version") == (0, f"slipangle {importlib.metadata.version('slipangle')}\n", "")
    code, out, _ = cli("")
    assert code == 0
    assert all(command in out for command in ("train", "eval", "watch", "bench"))


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "slipangle", "train", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    assert not {line.split("|")[-1].strip() for line in lines} & {"torch", "numba", "scipy", "pygame"}


def test_train_then_eval_then_watch(cli, tmp_path):
    out = "[red]run:smile:"
    code, shown, progress = cli(f"train racing --out {out} --config tiny.toml --steps 256 --seed 3")
    assert code == 0
    assert f"slipangle eval racing --policy '{out}'" in shown
    assert "256 steps  validation:" in progress
    assert json.loads((tmp_path / out / "config.json").read_text())["config"]["seed"] == 3
    assert f"{out} on unseen tracks" in cli(f"eval racing --policy {out} --episodes 2")[1]
    episode = as_json(cli, f"watch racing --policy {out} --video lap.gif --size 160x120 --seconds 0.5")
    assert episode["track"] == "circuit-test-0-0"
    assert imageio.imread(tmp_path / "lap.gif").shape == (11, 120, 160, 3)


def test_commands_take_an_env_id(cli):
    assert as_json(cli, "train Racing-v0 --out run --config tiny.toml --steps 128")["finished"]
    assert as_json(cli, "eval slipangle/Racing-v0 --policy run --episodes 1")["episodes"] == 1
    watch = "watch Racing-v0 --policy run --seconds 0.1 --size 64x64 --record lap.parquet"
    assert as_json(cli, watch)["task"] == "Racing-v0"
    assert as_json(cli, "bench Racing-v0 --num-envs 16 --seconds 0 --track oval")["num_envs"] == 16


def test_a_budget_on_the_command_line_replaces_the_configs(cli, tmp_path):
    (tmp_path / "timed.toml").write_text("minutes = 0.000001" + CONFIG)
    assert as_json(cli, "train racing --out run --config timed.toml --steps 256")["steps"] == 256


@pytest.mark.release
def test_a_killed_run_resumes_from_its_checkpoint(cli):
    with endless_trainer() as process:
        assert "another trainer" in cli("train racing --out run --resume")[2]
        process.kill()
    assert as_json(cli, "eval racing --policy run --episodes 1")["episodes"] == 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(console.Meter, "update", lambda *_: signal.raise_signal(signal.SIGINT))
        code, out, err = cli("train racing --out run --resume")
    assert code == 0
    assert int(err.split("Resuming from step ")[1].split(".")[0].replace(",", "")) >= 256
    assert "slipangle train racing --out run --resume" in out


def test_sigterm_saves_and_exits_cleanly(cli, tmp_path):
    with endless_trainer() as process:
        process.terminate()
        out, err = process.communicate()
    status = json.loads(out)
    assert (process.returncode, status["finished"]) == (0, False)
    assert "Traceback" not in err
    more = status["steps"] + 128
    assert as_json(cli, f"train racing --out run --resume --steps {more}")["steps"] == more


def test_watch_shows_the_first_episode_of_eval(cli):
    results = as_json(cli, "eval racing --policy scripted --episodes 2 --track skid-pad --seed 5")
    assert {"success_rate", "return_mean", "lap_time_mean", "episodes", "end_reasons"} <= results.keys()
    code, out, _ = cli("watch racing --track skid-pad --seed 5 --video lap.mp4 --size 160x120")
    assert code == 0
    assert f"in {results['details'][0]['lap_time']:.2f} s" in out
    assert "Wrote lap.mp4" in out


def test_watch_opens_a_window_without_a_video(cli):
    assert cli("watch racing --seconds 0.2 --size 160x120")[1].startswith("Stopped after 0.2 s")


def test_bench_reports_both_rates(cli):
    figures = as_json(cli, "bench --num-envs 16 --seconds 0.05 --track oval")
    assert figures["physics_steps_per_s"] > 0
    assert figures["env_steps_per_s"] > 0
    assert "Env steps" in cli("bench --num-envs 16 --seconds 0.05 --track oval")[1]


def test_progress_is_a_bar_on_a_terminal_and_plain_lines_elsewhere(cli, monkeypatch):
    command = "eval racing --policy scripted --episodes 1 --track skid-pad --json"
    monkeypatch.setattr(console, "LINE_INTERVAL", 0)
    assert cli(command)[2] == "Evaluating 100%: 1 of 1 episodes\n"
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    _, out, err = cli(command)
    assert "━" in err
    assert json.loads(out)["episodes"] == 1


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fly", "fly"),
        ("train racing", "--out"),
        ("train racing --out run --minutes soon", "--minutes"),
        ("train racing --out run --minutes nan", "minutes = nan"),
        ("train racing --out run --algo dqn", "algo = 'dqn'"),
        ("train racing --out run --config missing.toml", "missing.toml"),
        ("train racing --out run --car missing.toml", "missing.toml"),
        ("train racing --out run --resume", "holds no run"),
        ("train racing --out .", "not empty"),
        ("train racing --out tiny.toml/run --config tiny.toml", "cannot be written"),
        ("train raceing --out run", "did you mean 'racing'"),
        ("eval racing --policy [/bold]", "[/bold]"),
        ("eval racing --policy tiny.toml", "tiny.toml"),
        ("eval racing --policy scripted --episodes 0", "episodes = 0"),
        ("eval racing --policy scripted --track nowhere", "nowhere"),
        ("watch flying", "flying"),
        ("watch racing --video lap.avi", "lap.avi"),
        ("watch racing --video lap.mp4 --size big", "size = 'big'"),
        ("watch racing --seconds -1", "seconds = -1"),
        ("bench flying", "flying"),
        ("bench --threads 0", "threads = 0"),
    ],
)
def test_a_mistake_gets_one_line_that_names_the_cause(cli, tmp_path, command, cause):
    code, out, err = cli(command)
    assert code != 0
    assert out == ""
    assert err.count("\n") == 1
    assert cause in err
    assert [path.name for path in tmp_path.iterdir()] == ["tiny.toml"]
