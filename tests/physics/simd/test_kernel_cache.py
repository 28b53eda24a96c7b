"""The cache serves a kernel only while all that went into it is unchanged, wherever that was written."""

import subprocess
import sys

import pytest
from env_support import child_environment

from slipangle.physics.simd import Ints, Lanes, Row
from slipangle.physics.simd.fingerprints import fingerprint

FILES = {
    "kernels/drive.py": """
from helpers import forces
from slipangle.physics.simd import Block, Blocks, Lanes, kernel, scratch, slots
from helpers.state import Spare, Store

new_spare = scratch(Spare)

@kernel
def run(stores):
    spare = new_spare()
    slots(spare)[0], slots(spare)[1] = forces.pull(stores[0]), stores[0].other
    stores[0].value = spare.first

stores = Blocks(Store)
stores.write("other", 1.0)
run(stores)
print(stores.read("value")[0])
""",
    "helpers/state.py": """
from slipangle.physics.simd import Block, Lanes

class Spare(Block):
    first: Lanes
    second: Lanes

class Store(Block):
    value: Lanes
    other: Lanes

    def base(self):
        return self.other * 100.0
""",
    "helpers/forces.py": """
from helpers.constants import GAIN
from slipangle.physics.simd import formula

def scaled(by):
    return lambda value: value * by

double = scaled(2.0)

@formula
def pull(store):
    from helpers import late
    return double(store.other) * GAIN + store.base() + late.OFFSET["x"]  # a comment
""",
    "helpers/constants.py": "GAIN = 3.0",
    "helpers/late.py": "OFFSET = {'x': 0.5}",
}
FORKER = """
import multiprocessing, sys
import numba, slipangle.physics.simd

def drive():
    sys.stderr = sys.stdout
    import kernels.drive

numba.njit(lambda: 0)()
for _ in sys.stdin:
    (process := multiprocessing.get_context("fork").Process(target=drive)).start()
    process.join()
    print()
"""
EDITS = [
    ("helpers/forces.py", "* GAIN +", "* GAIN * 2.0 +", 112.5),
    ("helpers/constants.py", "3.0", "4.00", 116.5),
    ("helpers/forces.py", "scaled(2.0)", "scaled(3.00)", 124.5),
    ("helpers/state.py", "100.0", "200.00", 224.5),
    ("helpers/late.py", "0.5", "0.25", 224.25),
    ("helpers/state.py", "value: Lanes\n    other: Lanes", "other: Lanes\n    value:  Lanes", 224.25),
    ("helpers/state.py", "first: Lanes\n    second: Lanes", "second: Lanes\n    first:  Lanes", 1.0),
]


@pytest.fixture
def project(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.fixture
def run(project):
    """Runs the project in a new process. Each is forked from one that has loaded only the compiler."""
    command, pipes = (
        [sys.executable, "-P", "-u", "-c", FORKER],
        dict.fromkeys(["stdin", "stdout"], subprocess.PIPE),
    )
    with subprocess.Popen(command, env=child_environment(project), text=True, **pipes) as forker:

        def run():
            print(file=forker.stdin, flush=True)
            *notes, result = iter(lambda: forker.stdout.readline().strip(), "")
            return float(result), "compiling" in "".join(notes)

        yield run


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_every_edit_that_reaches_a_kernel_changes_its_result_and_a_comment_does_not(project, run):
    assert run() == (106.5, True)
    edit(project / "helpers/forces.py", "# a comment", "# another comment")
    assert run() == (106.5, False)
    for name, old, new, expected in EDITS:
        edit(project / name, old, new)
        assert run() == (expected, True), name
    assert len(list(project.rglob("*.kernel"))) == 1


def test_a_key_is_the_same_whether_equal_aliases_are_one_object_or_two():
    one, other = Row[Lanes], Row[Lanes].copy_with((Lanes,))
    assert one is not other
    assert fingerprint(one, one) == fingerprint(one, other) != fingerprint(one, Row[Ints])
