"""The env tests pass on the oldest Gymnasium that the project allows, and on the newest."""

import re
import subprocess
import sys
import tomllib

import pytest
from env_support import ROOT, child_environment, run_python

pytestmark = pytest.mark.release

DEPENDENCIES = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
ALLOWED = next(line for line in DEPENDENCIES if line.startswith("gymnasium"))
OLDEST = re.search(r">=([\d.]+)", ALLOWED)[1]
TESTS = ["tests/envs", "tests/agents/learners"]
VERSION = "import gymnasium; print(gymnasium.__version__, gymnasium.__file__, sep='\\n')"


@pytest.mark.parametrize("requirement", [f"gymnasium=={OLDEST}", ALLOWED], ids=["oldest", "newest"])
def test_the_env_tests_pass(requirement, tmp_path):
    site = tmp_path / "site"
    install = "-m", "pip", "install", "--quiet", "--no-deps", "--target", site, requirement
    subprocess.run([sys.executable, *install], check=True, timeout=300)
    version, file = run_python(VERSION, site).stdout.splitlines()
    assert file.startswith(str(site))
    assert version == OLDEST or requirement == ALLOWED
    command = sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--basetemp", tmp_path / "temp"
    done = subprocess.run(
        [*command, *TESTS],
        cwd=ROOT,
        env=child_environment(site),
        capture_output=True,
        text=True,
        timeout=3600,
    )
    assert done.returncode == 0, f"on gymnasium {version}:\n{done.stdout[-20_000:]}{done.stderr}"
