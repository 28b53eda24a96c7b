"""The commands of "From your car to a policy", and the policy of its example."""

import json
import re
import shutil
from pathlib import Path

import minari
import onnx
import pytest
from drive_logs import MODEL_CAR, bicycle_log, only, write_csv
from track_files import PUBLIC, needs_public_tracks, saved_map, square_ring

from slipangle.agents import evaluate

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "examples" / "f1tenth"
COMMANDS = re.findall(
    r"^slipangle (.*)", (ROOT / "docs/guides/robots.md").read_text(encoding="utf-8"), re.MULTILINE
)
SHORTER = {"train": " --steps 40000", "eval": " --episodes 4", "collect": " --steps 500", "fit": " --json"}


def with_ranges(config, ranges):
    """As the guide says, and with few tracks and episodes."""
    config = re.sub(r'^"(tyres|steering)\..*\n', "", config, flags=re.MULTILINE)
    lines = "".join(f'"{name}" = {ends}\n' for name, ends in ranges.items() if f'"{name}"' not in config)
    config = re.sub(r"(num_tracks|validation_episodes) = \d+", r"\1 = 4", config)
    return config.replace("[env.randomize]\n", f"[env.randomize]\n{lines}")


@pytest.mark.release
def test_the_guides_commands_lead_from_a_map_and_a_log_to_a_policy(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    saved_map(tmp_path, square_ring())
    write_csv(
        tmp_path / "drive.csv", only(bicycle_log(MODEL_CAR), "time", "steer_angle", "speed", "yaw_rate")
    )
    shutil.copy(EXAMPLE / "car.toml", tmp_path / "sheet.toml")
    for command in COMMANDS:
        code, out, error = cli(command + SHORTER.get(command.split()[0], ""))
        assert code == 0, error
        if command.startswith("fit"):
            config = (EXAMPLE / "config.toml").read_text(encoding="utf-8")
            (tmp_path / "config.toml").write_text(with_ranges(config, json.loads(out)["randomize"]))
    about = {each.key: json.loads(each.value) for each in onnx.load(tmp_path / "policy.onnx").metadata_props}
    assert (about["action_names"], about["control_hz"]) == (["speed", "steer_angle"], 25)
    assert all((tmp_path / name).stat().st_size for name in ("map.svg", "fit.png", "lap.mp4"))
    assert minari.load_dataset("robot/laps-v0").total_steps == 500


def test_the_examples_policy_laps_unseen_circuits_without_a_knock():
    results = evaluate("Racing-v1", EXAMPLE / "policy.npz", 16, crash_speed=0, line=False)
    assert results["success_rate"] == 1


@needs_public_tracks
@pytest.mark.release
def test_it_laps_the_public_f1tenth_maps():
    maps = sorted((PUBLIC / "f1tenth").glob("*.yaml"))
    results = evaluate("Racing-v1", EXAMPLE / "policy.npz", 96, track=maps, crash_speed=0, line=False)
    assert results["success_rate"] >= 0.95
