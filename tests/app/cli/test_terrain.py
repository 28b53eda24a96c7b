"""From a user's image to a score, a video, plots and a run."""

import json

import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image

from slipangle import plots
from slipangle.envs import load_recording
from slipangle.physics import InputError, load_terrain

MAKE = "terrain ramp.png --spacing 2 --height 5.1 --save ramp.npz --json"


@pytest.fixture(autouse=True)
def _ramp(tmp_path):
    """It rises by 5% along x."""
    Image.fromarray(np.tile(np.arange(0, 255, 5, np.uint8), (41, 1))).save(tmp_path / "ramp.png")


def test_an_image_becomes_a_file_for_track_and_says_so_when_it_has_no_scale(cli):
    figures = {"size_x": 100, "size_y": 80, "spacing": 2, "elevation_range": 5, "slope_rms": 0.05}
    assert json.loads(cli(MAKE)[1]) == pytest.approx({"terrain": "ramp"} | figures)
    assert load_terrain("ramp.npz").ground_height(50, 0) == pytest.approx(2.5)
    code, _, error = cli("eval OffRoad-v0 --policy scripted --track ramp.png")
    assert code
    assert "slipangle terrain FILE --spacing" in " ".join(error.split())


@pytest.mark.release
def test_a_drive_on_it_is_watched_replayed_and_plotted(cli, tmp_path):
    assert cli(f"{MAKE} --plot map.png")[0] == 0
    small = "--size 96x64 --video drive.gif"
    out = cli(f"watch OffRoad-v0 --track ramp.npz --seconds 4 --record drive.parquet {small}")[1]
    assert "after 4.0 s on ramp." in out
    (tmp_path / "ramp.npz").unlink()
    assert cli(f"replay drive.parquet --seconds 1 {small}")[0] == 0
    plt.switch_backend("agg")
    episode = load_recording("drive.parquet").episode()
    driven = plots.traces(episode, "speed").lines[0].get_xdata()[-1]
    assert driven == pytest.approx(0.1 * episode.table["speed"].sum(), rel=0.05)
    assert len(plots.track_map(episode).images) == 1
    with pytest.raises(InputError, match="a terrain has no route"):
        plots.time_delta(episode, episode)
    plt.close("all")


@pytest.mark.release
def test_a_run_stores_its_image_and_resumes_on_it(cli, tmp_path):
    track = '{source = "ramp.png", spacing = 2, height = 5.1}'
    config = f"validation_episodes = 2\n[env]\ntrack = {track}\n[ppo]\nnum_envs = 16\nbatch_size = 256\n"
    (tmp_path / "run.toml").write_text(config)
    assert cli("train OffRoad-v0 --config run.toml --steps 512 --out run")[0] == 0
    assert json.loads(cli("train OffRoad-v0 --resume --steps 1024 --out run --json")[1])["steps"] == 1024
