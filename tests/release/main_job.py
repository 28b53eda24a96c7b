"""What a user does with slipangle, from end to end, in the working folder. Any failure raises."""

import contextlib
import io
import json
from pathlib import Path

import gymnasium as gym
import imageio.v3 as imageio
import numpy as np
import pandas as pd
from stable_baselines3 import PPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from slipangle import plots
from slipangle.agents import load_policy
from slipangle.cli import main
from slipangle.envs import Recorder, load_recording
from slipangle.physics import Snapshot

CONFIG = """
validation_episodes = 2
env = { num_tracks = 2 }
ppo = { num_envs = 8, n_steps = 16, batch_size = 64, net_arch = [16] }
sac = { num_envs = 8, batch_size = 16, net_arch = [16], learning_starts = 64 }
"""


def command(line, code=0):
    """What it prints."""
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(errors := io.StringIO()):
        try:
            main(line.split())
        except SystemExit as stop:
            ended = stop.code
    assert ended == code, errors.getvalue()
    return errors.getvalue() if code else printed.getvalue()


def read_the_command_line():
    assert "--resume" in command("train --help")
    assert "Missing option '--out'" in command("train racing", 2)
    assert "Missing argument" in command("eval --policy scripted", 2)
    assert "did you mean 'roadster'" in command("eval racing --policy scripted --car roadstr", 1)


def train_and_evaluate():
    Path("tiny.toml").write_text(CONFIG)
    for algo in "ppo", "sac":
        assert "Trained for" in command(
            f"train racing --algo {algo} --config tiny.toml --steps 128 --out {algo}"
        )
        assert json.loads(command(f"train racing --resume --steps 256 --out {algo} --json"))["steps"] == 256
    assert PPO.load("ppo/model.zip").num_timesteps > 0
    assert [event.step for event in EventAccumulator("ppo/tensorboard").Reload().Scalars("time/fps")] == [
        128,
        256,
    ]
    assert json.loads(command("eval racing --policy ppo --episodes 2 --json"))["episodes"] == 2
    assert "100.0%" in command("eval racing --policy pretrained --episodes 2 --track oval")


def train_version_1_and_compare():
    command("train Racing-v1 --config tiny.toml --steps 128 --out lean")
    assert "line_ratio" in command("compare lean --episodes 1 --track oval --json")


def load_a_surveyed_track():
    angle = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    points = pd.DataFrame({"latitude": np.sin(angle), "longitude": np.cos(angle)}) * 0.001
    Path("ring.csv").write_text("# Nürburg, Südschleife\n" + points.to_csv(index=False), "cp1252")
    assert abs(json.loads(command("track ring.csv --json"))["length"] - 2 * np.pi * 111) < 5


def load_a_map():
    radius = np.hypot(*np.mgrid[-50:50, -50:50])
    imageio.imwrite("map.png", np.where(abs(radius - 35) < 10, 254, 0).astype(np.uint8))
    Path("map.yaml").write_text("image: map.png\nresolution: 0.1\n")
    assert abs(json.loads(command("track map.yaml --json"))["length"] - 2 * np.pi * 3.5) < 0.5


def drive():
    envs = gym.make_vec("slipangle/Racing-v0", 2, track="oval", render_mode="rgb_array")
    policy = load_policy("pretrained", envs)
    observations, _ = envs.reset(seed=0)
    envs.get_state().save("start.npz")
    first_frame, first_step = envs.render()[0], envs.step(policy(observations))[0]
    observations = envs.set_state(Snapshot.load("start.npz"))
    assert np.array_equal(envs.step(policy(observations))[0], first_step)
    with Recorder(envs, "drive.parquet"):
        for _ in range(60):
            observations = envs.step(policy(observations))[0]
    assert not np.array_equal(envs.render()[0], first_frame)
    assert pd.read_parquet("drive.parquet")["speed"].max() > 5


def film_and_plot():
    command("watch racing --policy ppo --track oval --seconds 1 --size 320x240 --video lap.mp4")
    assert imageio.imread("lap.mp4", index=3).std() > 10
    command("replay drive.parquet --seconds 1 --size 320x240 --video lap.gif")
    assert imageio.imread("lap.gif", index=3).std() > 10
    episode = load_recording("drive.parquet").episode()
    drawn = [plot(episode) for plot in (plots.track_map, plots.gg_diagram, plots.phase_portrait)]
    for axes in *drawn, plots.traces(episode)[0], plots.learning_curves(["ppo", "sac"], "time/fps"):
        axes.figure.savefig("plot.png")
        assert imageio.imread("plot.png").std() > 10


if __name__ == "__main__":
    read_the_command_line()
    train_and_evaluate()
    train_version_1_and_compare()
    load_a_surveyed_track()
    load_a_map()
    drive()
    film_and_plot()
    print("done")
