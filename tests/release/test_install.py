"""A wheel and a git URL each install with the core alone, and run from a user's own project.

With every extra, the main job runs on the lowest version of each dependency that pyproject.toml allows.
"""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from env_support import ENV_IDS, ROOT, child_environment
from packaging.requirements import Requirement

pytestmark = pytest.mark.release

PROGRAM = """
import importlib.util, json
import gymnasium as gym
import agents, envs, slipangle
from slipangle.agents import load_policy, make_sb3_env

cars = gym.make_vec("slipangle/Racing-v0", 4, num_tracks=4)
policy, (observations, info) = load_policy("scripted", cars), cars.reset(seed=0)
for _ in range(100):
    observations, _, _, _, info = cars.step(policy(observations))
refusals = {}
for extra, call in {
    "render": lambda: gym.make("slipangle/Racing-v0", num_tracks=4, render_mode="rgb_array"),
    "train": lambda: make_sb3_env("slipangle/Racing-v0", 4),
}.items():
    try:
        call()
    except ImportError as error:
        refusals[extra] = str(error)
print(json.dumps({
    "file": slipangle.__file__,
    "owners": [agents.OWNER, envs.OWNER],
    "extras": [name for name in ("torch", "pygame") if importlib.util.find_spec(name)],
    "progress": info["progress"].min(),
    "refusals": refusals,
}))
"""
EVERY_ID = """
import gymnasium as gym
import slipangle
from slipangle.agents import load_policy

for env_id in [each for each in gym.registry if each.startswith("slipangle/")]:
    env = gym.make(env_id, num_tracks=1)
    policy, (observation, _) = load_policy("pretrained", env), env.reset(seed=0)
    for _ in range(10):
        observation = env.step(policy(observation))[0]
    assert observation in env.observation_space and env.unwrapped.telemetry()["speed"] > 0, env_id
    print(env_id)
"""


def run(*command, folder=None, succeeds=True):
    environment = child_environment(PYTHONPATH=None, NUMBA_CACHE_DIR=None, MPLBACKEND="agg")
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=1800, check=False
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done


def wheel(project):
    run(sys.executable, "-m", "build", "--outdir", "dist", folder=project)
    return next(project.glob("dist/*.whl"))


def git_url(project):
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Copy the working tree"]):
        run("git", *identity, *arguments, folder=project)
    return f"git+{project.as_uri()}"


def install(requirement, constraints, venv):
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = sys.executable, "-m", "pip", "--python", venv / "bin/python"
    run(*pip, "install", "--no-compile", "--constraint", constraints, requirement)
    return venv


def lowest_versions():
    """A pin for each dependency of `slipangle[all]`. torch, which comes with SB3, keeps the tested one."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = list(project["dependencies"]) + project["optional-dependencies"]["all"]
    while lines:
        needed = Requirement(lines.pop())
        if needed.name == project["name"]:
            lines += [line for extra in needed.extras for line in project["optional-dependencies"][extra]]
        else:
            floors = [bound.version for bound in needed.specifier if bound.operator == ">="]
            assert floors, f"{needed} states no lowest version"
            yield f"{needed.name}=={floors[0]}"
    yield from (line for line in (ROOT / "constraints.txt").read_text().split() if line.startswith("torch=="))


@pytest.fixture(scope="module", params=[wheel, git_url])
def venv(request, source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    requirement = request.param(shutil.copytree(source, folder / "project"))
    install(requirement, ROOT / "constraints.txt", folder / "venv")
    shutil.rmtree(folder / "project")
    return folder / "venv"


@pytest.fixture
def project(tmp_path):
    for name in ("envs", "agents"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("OWNER = 'user'\n")
    return tmp_path


def test_the_core_drives_beside_the_users_own_envs_and_agents(venv, project):
    seen = json.loads(run(venv / "bin/python", "-c", PROGRAM, folder=project).stdout)
    assert Path(seen["file"]).is_relative_to(venv)
    assert seen["owners"] == ["user", "user"]
    assert seen["extras"] == []
    assert seen["progress"] > 10
    for extra in ("render", "train"):
        assert f"pip install 'slipangle[{extra}]'" in seen["refusals"][extra]


def test_every_id_drives_with_its_shipped_policy_and_no_extra(venv, project):
    assert sorted(run(venv / "bin/python", "-c", EVERY_ID, folder=project).stdout.split()) == sorted(ENV_IDS)


def test_it_installs_one_typed_package(venv):
    record = next(venv.glob("lib/*/site-packages/slipangle-*.dist-info/RECORD"))
    paths = [line.split(",")[0] for line in record.read_text().splitlines()]
    assert {path.split("/")[0] for path in paths} == {"slipangle", record.parent.name, ".."}
    assert "slipangle/py.typed" in paths


def test_the_command_line_evaluates(venv, project):
    arguments = "eval", "racing", "--policy", "scripted", "--episodes", "2", "--track", "oval", "--json"
    assert json.loads(run(venv / "bin/slipangle", *arguments, folder=project).stdout)["success_rate"] == 1
    assert "train" in run(venv / "bin/python", "-m", "slipangle", "--help", folder=project).stdout


@pytest.mark.parametrize(
    ("command", "extra"), [("train racing --out run", "train"), ("watch racing --video lap.mp4", "render")]
)
def test_a_command_that_needs_an_extra_gives_the_install_line(venv, project, command, extra):
    done = run(venv / "bin/slipangle", *command.split(), folder=project, succeeds=False)
    assert f"pip install 'slipangle[{extra}]'" in done.stderr
    assert "Traceback" not in done.stderr
    assert {path.name for path in project.iterdir()} == {"envs", "agents"}


def test_the_main_job_runs_on_the_lowest_versions(source, tmp_path):
    (tmp_path / "lowest.txt").write_text("\n".join(lowest_versions()))
    copy = shutil.copytree(source, tmp_path / "project")
    venv = install(f"{copy}[all]", tmp_path / "lowest.txt", tmp_path / "venv")
    done = run(venv / "bin/python", "-P", Path(__file__).with_name("main_job.py"), folder=tmp_path)
    assert done.stdout.endswith("done\n")
    shutil.rmtree(venv)  # pytest keeps its last folders, and this one is over a gigabyte
