"""Runs a kernel over slices of blocks on several threads."""

import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

MAX_THREADS = 256
MIN_BLOCKS_PER_THREAD = 16
"""With less work than this, waking a thread costs more than it saves."""


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="slipangle")


if hasattr(os, "register_at_fork"):
    # A forked child inherits the pool but none of its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def run_blocks(kernel: Callable[..., None], blocks: int, threads: int, *arguments: Any) -> None:
    """Call `kernel(*arguments, start, stop)` over all blocks. The calling thread takes the first slice."""
    slices = min(threads, blocks // MIN_BLOCKS_PER_THREAD)
    if slices <= 1:
        kernel(*arguments, 0, blocks)
        return
    first, *others = itertools.pairwise(blocks * part // slices for part in range(slices + 1))
    jobs = [_pool().submit(kernel, *arguments, *bounds) for bounds in others]
    try:
        kernel(*arguments, *first)
    finally:
        wait(jobs)
    for job in jobs:
        job.result()
