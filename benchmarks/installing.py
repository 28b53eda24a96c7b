"""Installs each peer simulator in a virtual environment of its own, under build/peers.

python benchmarks/installing.py [PEER ...]
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
HOME = HERE.parent / "build" / "peers"
CONSTRAINTS = HERE / "peers" / "constraints.txt"
PACKAGES = {
    "jolt": ("culverin", "numpy"),
    "rocketsim": ("rocketsim", "numpy"),
    "mujoco": ("mujoco",),
    "carracing": ("gymnasium", "Box2D", "pygame-ce"),
    "highway": ("highway-env",),
    "envpool": ("envpool",),
}
JOLT_PYTHON = "SLIPANGLE_JOLT_PYTHON"
"""The environment variable that names a Python for Jolt's bindings, which need 3.12 or later."""


class PeerError(Exception):
    """A peer could not be installed or run."""


def peer_python(peer: str) -> Path:
    """The interpreter that has the peer. It is installed on first use, and again when the pins change."""
    folder = HOME / peer
    python, stamp = folder / "bin" / "python", folder / "installed"
    wanted = f"{' '.join(PACKAGES[peer])}\n{CONSTRAINTS.read_text()}"
    if not (python.exists() and stamp.exists() and stamp.read_text() == wanted):
        print(f"Installing {peer} into {folder}", file=sys.stderr)
        run(_newer_python() if peer == "jolt" else sys.executable, "-m", "venv", "--clear", folder)
        options = "--quiet", "--only-binary", ":all:", "--constraint", CONSTRAINTS
        run(python, "-m", "pip", "install", *options, *PACKAGES[peer])
        stamp.write_text(wanted)
    return python


def run(*command: str | Path) -> str:
    """A command's output. If it fails, the error gives its last words."""
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise PeerError((done.stderr.strip() or f"exit code {done.returncode}").splitlines()[-1])
    return done.stdout


def _pythons() -> Iterator[str | Path | None]:
    yield from (os.environ.get(JOLT_PYTHON), sys.executable)
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    yield from sorted(pyenv.glob("versions/3.1[2-9]*/bin/python"))
    yield from (f"python3.{minor}" for minor in (12, 13, 14))


def _newer_python() -> str:
    check = "-c", "import sys; sys.exit(sys.version_info < (3, 12))"
    for python in filter(None, map(shutil.which, filter(None, _pythons()))):
        if subprocess.run([python, *check], capture_output=True).returncode == 0:
            return str(python)
    raise PeerError(f"Jolt's bindings need Python 3.12 or later; set {JOLT_PYTHON} to its path")


if __name__ == "__main__":
    for name in sys.argv[1:] or PACKAGES:
        try:
            print(peer_python(name))
        except (KeyError, PeerError) as error:
            print(f"{name} is not installed: {error}", file=sys.stderr)
