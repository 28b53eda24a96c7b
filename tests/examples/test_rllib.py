"""The RLlib example, on real Ray. Ray probes outside addresses, so it runs where there is only loopback."""

import json
import os
import re
import shutil
import subprocess
import tempfile

import pytest
from env_support import ROOT

pytestmark = pytest.mark.ray

PYTHON = ROOT / "build/ray/bin/python"
EXAMPLE, RACE = ROOT / "examples/train_rllib.py", ROOT / "examples/race_rllib.py"
# With process ids of their own too, all of Ray's daemons end when the command does.
UNSHARE = ["unshare", "--net", "--pid", "--kill-child", "--mount-proc"]
LOOPBACK = ["sh", "-c", 'ip link set lo up && "$@"', "sh"]


@pytest.fixture(scope="module")
def isolated():
    """The words that run a command in new namespaces."""
    if not PYTHON.exists():
        pytest.skip("Ray is not installed; run `make test-ray`")
    if not (shutil.which("unshare") and shutil.which("ip")):
        pytest.skip("Ray needs a network namespace, made with Linux's `unshare` and `ip`")
    prefix = [*UNSHARE, *(["--map-root-user"] if os.geteuid() else []), *LOOPBACK]
    trial = subprocess.run([*prefix, "ip", "-json", "link"], capture_output=True, text=True)
    if trial.returncode:
        pytest.skip(f"Ray needs a network namespace, and none can be made: {trial.stderr.strip()}")
    if (links := [link["ifname"] for link in json.loads(trial.stdout)]) != ["lo"]:
        pytest.skip(f"Ray needs a network namespace with only loopback, and a new one has {links}")
    return prefix


@pytest.fixture
def run(isolated):
    def run(*arguments):
        # Ray's sockets lie under this folder, and pytest's own have names too long for a socket.
        with tempfile.TemporaryDirectory() as folder:
            own = {
                "HOME": folder,
                "RAY_TMPDIR": folder,
                "RAY_USAGE_STATS_ENABLED": "0",
                "OMP_NUM_THREADS": "1",
            }
            command = [*isolated, PYTHON, *map(str, arguments)]
            done = subprocess.run(
                command, env=os.environ | own, cwd=folder, capture_output=True, text=True, timeout=900
            )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_runners_on_two_nodes_each_sample_a_native_batch(run):
    lines = run(ROOT / "tests/examples/two_nodes.py", EXAMPLE).splitlines()
    report = json.loads(next(line for line in lines if line.startswith('{"steps"')))
    first, second = report["runners"]
    assert report["steps"] >= 2 * 16 * 64
    for runner in (first, second):
        assert (runner["class"], runner["cars"]) == ("DrivingVectorEnv", 16)
        assert max(runner["progress"]) > 5.0
    assert all(first[key] != second[key] for key in ("process", "node", "progress"))


def test_the_example_learns_and_saves(run, tmp_path):
    output = run(EXAMPLE, "--iterations", 15, "--out", tmp_path / "checkpoint")
    returns = [float(value) for value in re.findall(r"mean return (\S+)", output)]
    assert len(returns) == 15
    assert min(returns[-3:]) > max(returns[:3])
    assert (tmp_path / "checkpoint" / "rllib_checkpoint.json").exists()


def test_the_race_example_learns_and_sees_the_race_that_we_do(run, tmp_path):
    output = run(RACE, "--iterations", 12, "--grid", 4, "--out", tmp_path / "checkpoint")
    returns = [float(value) for value in re.findall(r"mean return (\S+)", output)]
    assert min(returns[-3:]) > returns[0]
    assert (tmp_path / "checkpoint" / "rllib_checkpoint.json").exists()
    run(ROOT / "tests/examples/same_race.py", RACE)
