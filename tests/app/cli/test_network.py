"""`host` and `join`, on loopback."""

import json
import shlex
import subprocess
import sys
import threading

import pytest
from env_support import child_environment
from network import RULES, SPRINT

from slipangle.envs import host_race


def start(*arguments):
    command = [sys.executable, "-m", "slipangle", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=child_environment(), **pipes)


@pytest.mark.release
def test_two_policies_race_by_the_command_that_the_host_prints(tmp_path):
    SPRINT.save(tmp_path / "sprint.npz")
    with start(
        "host", "--track", tmp_path / "sprint.npz", "--grid", 3, "--port", 0, "--wait", 300, "--json"
    ) as host:
        joining = next(shlex.split(line)[1:] for line in host.stderr if "slipangle join" in line)
        refused = start(*joining[:2], "--code", "WRONG", "--policy", "scripted").communicate(timeout=300)[1]
        players = [
            start(*joining, "--policy", "pretrained", "--json"),
            start(*joining, "--policy", "expert", "--name", "[red]Bob"),
        ]
        first, second = (each.communicate(timeout=400)[0] for each in players)
        (race,) = json.loads(host.communicate(timeout=60)[0])["races"]
    assert refused == "error: the host refuses: the join code is wrong\n"
    assert json.loads(first)["races"][0]["checksum"] == race["checksum"]
    assert race["checksum"] in second
    assert "[red]Bob" in second
    assert [car["agrees"] for car in race["standings"] if car["seat"] < 2] == [True, True]
    assert all(car["has_finished"] for car in race["standings"])


def test_a_host_that_closes_early_does_not_lose_a_player_its_results(cli):
    def on_news(line):
        if line.startswith("Race 2"):
            threading.Thread(target=host.close).start()

    with host_race(players=1, races=3, control_hz=10, on_news=on_news, **RULES) as host:
        code, out, err = cli(f"join {host.address} --code {host.code} --policy scripted --json")
    assert (code, err.splitlines()[-1]) == (1, f"error: the host at {host.address} has closed")
    assert json.loads(out)["races"][0]["checksum"] == host.results()[0]["checksum"]
