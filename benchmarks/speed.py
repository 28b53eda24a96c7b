"""Times the physics, the env and the Stable-Baselines3 adapter beside Jolt, on one core.

Exits with an error if a floor is missed. The first run installs Jolt's bindings under build/.
"""

import argparse
import functools
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

from slipangle.agents import make_sb3_env
from slipangle.physics import Simulation
from slipangle.throughput import Drive, median_rate

HERE = Path(__file__).parent
PEER = HERE.parent / "build" / "jolt"
CARS, SECONDS = 4096, 4.0
FLOORS = {"physics": 35, "make_vec": 4}
"""In multiples of Jolt's rate."""


def newer_python() -> str:
    pyenv = sorted(
        Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")).glob("versions/3.1[2-9]*/bin/python")
    )
    for python in sys.executable, *pyenv, *(shutil.which(f"python3.{minor}") for minor in (12, 13, 14)):
        check = [python, "-c", "import sys; sys.exit(sys.version_info < (3, 12))"]
        if python and subprocess.run(check, capture_output=True).returncode == 0:
            return str(python)
    sys.exit("Jolt's bindings need Python 3.12 or later; give its path with --peer-python")


def jolt_rate(python: str | None) -> float:
    if not (PEER / "installed").exists():
        subprocess.run([python or newer_python(), "-m", "venv", "--clear", PEER], check=True)
        subprocess.run([PEER / "bin/pip", "install", "--quiet", "culverin==0.15.0", "numpy"], check=True)
        (PEER / "installed").touch()
    output = subprocess.run(
        [PEER / "bin/python", HERE / "jolt.py"], check=True, stdout=subprocess.PIPE
    ).stdout
    return json.loads(output.splitlines()[-1])["steps_per_cpu_s"]


def adapter_rate() -> float:
    drive, adapter = (
        Drive("racing", CARS, autoreset_mode="SameStep"),
        make_sb3_env("slipangle/Racing-v0", CARS),
    )
    adapter.reset()

    def make_work() -> functools.partial:
        adapter.batch = drive.fresh_envs().batch
        return functools.partial(drive.replay, adapter.step)

    return median_rate(make_work, SECONDS, time.process_time)


def parked_rate() -> float:
    """Values that decay toward zero must not slow the arithmetic."""
    sim = Simulation(track="circuit-0", num_cars=CARS)
    sim.place(distance=np.linspace(0, sim.tracks[0].length, CARS), speed=2)
    sim.step(brake=1, steps=600)
    return median_rate(lambda: lambda: sim.step(brake=1, steps=20) or CARS * 120, SECONDS, time.process_time)


def single_rate() -> float:
    env, action = gym.make("slipangle/Racing-v0"), np.array([0.5, 0, 0, 0], np.float32)
    env.reset(seed=0)

    def work() -> int:
        for _ in range(2000):
            if any(env.step(action)[2:4]):
                env.reset()
        return 2000

    return median_rate(lambda: work, SECONDS, time.process_time)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", help="Python 3.12 or later, for Jolt's bindings")
    python = parser.parse_args().peer_python
    if hasattr(os, "sched_setaffinity"):  # Jolt otherwise takes two threads
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    jolt, drive = jolt_rate(python), Drive("racing", CARS)
    rates = {
        "Jolt": jolt,
        "physics": drive.physics_rate(SECONDS, time.process_time),
        "physics, parked": parked_rate(),
        "make_vec": drive.env_rate(SECONDS, time.process_time),
        "make_sb3_env": adapter_rate(),
        "gym.make": single_rate(),
    }
    print(f"{CARS} cars at {drive.mean_speed:.0f} m/s, {drive.resets / drive.env_steps:.2%} of steps reset")
    for name, rate in rates.items():
        print(f"{name:16} {rate:12,.0f} steps per CPU-second {rate / jolt:8.2f} J")
    if missed := [name for name, floor in FLOORS.items() if rates[name] < floor * jolt]:
        sys.exit(f"below the floor: {', '.join(missed)}")


if __name__ == "__main__":
    main()
