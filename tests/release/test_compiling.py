"""The compiled kernel on another CPU, after an edit, with nowhere to write, and under a race."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest
from env_support import run_python

pytestmark = pytest.mark.release

DRIVE = "import env_support, slipangle; print(slipangle.__file__, env_support.fingerprint(), sep='\\n')"
RACE = """
from env_support import *
settings = {"grid": 5, "opponents": ["self", "self", "self", "scripted"], "max_wrecks": None}
print(fingerprint(envs := rough_batch(64, GRAND_PRIX, **settings)), envs.telemetry()["contacts"].sum())
"""
DRAW = """
import env_support
env = env_support.single(render_mode="rgb_array")
env.reset(seed=0)
env.step([1, 0, 0, 0])
print(env.render().shape)
"""
COMPILING = "slipangle: compiling"


class Run(NamedTuple):
    fingerprint: str
    compiled: bool


def drive(site, **variables):
    done = run_python(DRIVE, site, **{"NUMBA_CACHE_DIR": None} | variables)
    imported, fingerprint = done.stdout.splitlines()
    assert imported.startswith(str(site))
    return Run(fingerprint, COMPILING in done.stderr)


def make_read_only(site):
    """Permissions do not bind root, but nobody can make a folder where a file already has the name."""
    for module in list(site.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()


def test_a_generic_cpu_gives_the_same_bits(site):
    native, generic = drive(site), drive(site, NUMBA_CPU_NAME="generic")
    assert generic == Run(native.fingerprint, compiled=True)


def test_a_race_has_the_same_bits_on_a_generic_cpu():
    native, generic = (run_python(RACE, NUMBA_CPU_NAME=name).stdout.split() for name in (None, "generic"))
    assert generic == native
    assert int(native[1]) > 50


def test_editing_a_tyre_function_changes_the_result(site):
    before = drive(site)
    assert drive(site) == Run(before.fingerprint, compiled=False)
    with (site / "slipangle/physics/parts/tyres.py").open("a") as tyres:
        tyres.write("\n_whole_chord = _chord\ndef _chord(*values): return 0.5 * _whole_chord(*values)\n")
    after = drive(site)
    assert after.compiled
    assert after.fingerprint != before.fingerprint
    assert len(list(site.rglob("*step_envs*.kernel"))) == 1


def test_a_read_only_install_keeps_its_kernel_in_the_users_cache(site, tmp_path):
    make_read_only(site)
    home = {"HOME": tmp_path / "home", "XDG_CACHE_HOME": None}
    first = drive(site, **home)
    assert first.compiled
    assert drive(site, **home) == Run(first.fingerprint, compiled=False)
    assert list(home["HOME"].rglob("*.kernel"))


def test_a_read_only_install_drives_and_draws_with_nowhere_to_write(site, tmp_path):
    make_read_only(site)
    (home := tmp_path / "home").touch()
    done = run_python(DRAW, site, HOME=home, XDG_CACHE_HOME=None, NUMBA_CACHE_DIR=None)
    assert done.stdout.strip() == "(400, 600, 3)"
    assert "set NUMBA_CACHE_DIR" in done.stderr
    assert not list(tmp_path.rglob("*.kernel"))


def test_eight_processes_start_on_a_cold_cache(site):
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(drive, [site] * 8))
    assert sum(run.compiled for run in runs) > 1
    later = drive(site)
    assert not later.compiled
    assert {run.fingerprint for run in runs} == {later.fingerprint}
    assert len(list(site.rglob("*step_envs*"))) == 1
