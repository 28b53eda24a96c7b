"""`play` in a real window, on an X server of the test's own, driven by real key events."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
from network import SPRINT

from slipangle.envs import host_race, load_recording

PATIENCE = 240
"""s. The game may have to compile its kernels first, on a busy machine."""
DISPLAY_NAMES = ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "XAUTHORITY", "SDL_VIDEODRIVER")
NO_DISPLAY = {name: value for name, value in os.environ.items() if name not in DISPLAY_NAMES}
PLAY = [sys.executable, "-m", "slipangle", "play", "stunt"]

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs X11")


@contextmanager
def started(command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture
def desktop():
    """The environment of a program on a new display, which has no sound device."""
    if not all(map(shutil.which, ("Xvfb", "xdotool"))):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Xvfb and xdotool")
    # The server takes a free display number, and prints it when it is ready.
    with started(["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "640x480x24"]) as server:
        number = int(server.stdout.readline())
        yield NO_DISPLAY | {"DISPLAY": f":{number}", "SDL_VIDEODRIVER": "x11", "SDL_AUDIODRIVER": "absent"}


class Person:
    """Presses keys, and reads the game's clock from the window's title."""

    def __init__(self, desktop, game):
        self._desktop, self._game = desktop, game
        self._window = self.wait_for(
            lambda: self.do("search", "--onlyvisible", "--pid", str(game.pid)).strip()
        )
        self.wait_for(lambda: "slipangle: " in self.do("getwindowname", self._window))
        self.do("windowfocus", "--sync", self._window)

    def do(self, *words):
        command = ["xdotool", *words]
        return subprocess.run(
            command, env=self._desktop, capture_output=True, text=True, timeout=PATIENCE
        ).stdout

    def clock(self):
        title = self.do("getwindowname", self._window)
        assert title, self._game.communicate(timeout=PATIENCE)
        return int(re.search(r"(\d+) s$", title)[1])

    def hold(self, key, ticks=2):
        """Until the game's clock has ticked so many seconds, however slowly that passes."""
        self.do("keydown", key)
        until = self.clock() + ticks
        time.sleep(1.1)
        self.wait_for(lambda: self.clock() >= until)
        self.do("keyup", key)

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert self._game.poll() is None, self._game.communicate()
            assert time.monotonic() < deadline
            time.sleep(0.2)
        return result


@pytest.mark.release
def test_a_person_drives_in_a_hosts_race(desktop, tmp_path):
    rules = {"grid": 3, "track": SPRINT, "start_position": 1, "flag_time": 10, "stall_time": 60}
    with host_race(players=1, port=0, record=tmp_path / "race.parquet", **rules) as host:
        arguments = ["join", host.address, "--code", host.code, "--size", "240x160", "--json"]
        with started([*PLAY[:3], *arguments], env=desktop, stderr=subprocess.PIPE) as game:
            person = Person(desktop, game)
            person.hold("Up", ticks=3)
            person.hold("Left", ticks=1)
            (result,) = host.results()
            person.do("key", "Escape")
            output, errors = game.communicate(timeout=PATIENCE)
    assert game.returncode == 0, errors
    assert json.loads(output)["races"][0]["checksum"] == result["checksum"]
    signals = load_recording(tmp_path / "race.parquet").episode(env=0).signals
    assert signals["speed"][:240].max() > 5
    assert (signals["steer"] == 1).any()


def test_keys_accelerate_steer_jump_restart_and_close(desktop, tmp_path):
    path = tmp_path / "drive.parquet"
    arguments = ["--track", "proving-ground", "--size", "240x160", "--record", path, "--json"]
    with started([*PLAY, *arguments], env=desktop, stderr=subprocess.PIPE) as game:
        person = Person(desktop, game)
        person.hold("Up")
        for key in ("Left", "Right"):
            person.hold(key, ticks=1)  # two seconds turn the car nearly 90 degrees, which is a spin
        for key in ("space", "F5"):
            person.hold(key)
        person.do("key", "r")
        person.wait_for(lambda: person.clock() == 0)
        person.hold("w")
        person.do("key", "Escape")
        output, errors = game.communicate(timeout=PATIENCE)
    assert game.returncode == 0, errors
    assert [episode["end_reason"] for episode in json.loads(output)["episodes"]] == ["stopped"] * 2
    signals = load_recording(path).episode(0).signals
    left, right = (np.flatnonzero(signals["steer"] == lock)[-1] for lock in (1, -1))
    charged = signals["jump_charge"].argmax()
    assert signals["speed"][0] < 0.1 < 5 < signals["vx"][:left].max()
    assert left < right < charged
    assert signals["yaw_rate"][left] > 0.2
    assert signals["yaw_rate"][right] < -0.2
    assert np.abs(np.diff(signals["steer"])).max() < 0.2
    assert not signals["airborne"][10:charged].any()
    assert signals["z"][charged:].max() > signals["z"][0] + 0.5


def test_without_a_display_it_says_so_in_one_line_and_writes_nothing(tmp_path):
    command = [*PLAY, "--record", tmp_path / "drive.parquet"]
    result = subprocess.run(command, env=NO_DISPLAY, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 1
    [line] = [line for line in result.stderr.splitlines() if "compiling" not in line]
    assert "there is no display" in line
    assert not list(tmp_path.iterdir())


@pytest.mark.release
def test_without_a_display_watch_still_records(tmp_path):
    file = tmp_path / "drive.parquet"
    command = [sys.executable, "-m", "slipangle", "watch", "drift", "--seconds", "1", "--record", file]
    subprocess.run(command, env=NO_DISPLAY, capture_output=True, timeout=PATIENCE, check=True)
    assert load_recording(file).episode().signals["time"][-1] == pytest.approx(1)
