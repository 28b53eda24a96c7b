"""Props, trailers and riders have equal bits in any row, batch, thread count and CPU."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from body_support import SCENES, drive
from env_support import PLAIN_CPU, run_python

pytestmark = pytest.mark.release

SCRIPT = "from body_support import *; print(*(digest(name) for name in SCENES))"


@pytest.mark.parametrize("name", SCENES)
def test_a_car_is_the_same_alone_in_any_row_and_on_two_threads(name):
    bits, events = drive(name, np.arange(512))
    rows = np.random.default_rng(0).permutation(512)
    assert (events > 0).sum() > 20
    assert (drive(name, rows, threads=2)[0] == bits[rows]).all()
    for cars in events.argsort()[-1:], events.argsort()[[0, -2, -1]]:
        assert (drive(name, cars)[0] == bits[cars]).all()


def test_they_have_the_same_bits_on_a_generic_cpu():
    assert run_python(SCRIPT, **PLAIN_CPU).stdout.split() == run_python(SCRIPT).stdout.split()


def test_they_need_no_more_stack_than_half_a_megabyte():
    """Compiling needs more, so that comes first."""
    expected = [drive(name, np.arange(16))[0] for name in SCENES]
    usual = threading.stack_size(512 * 1024)
    try:
        with ThreadPoolExecutor(1) as pool:
            found = [*pool.map(lambda name: drive(name, np.arange(16))[0], SCENES)]
    finally:
        threading.stack_size(usual)
    assert all(map(np.array_equal, found, expected))
