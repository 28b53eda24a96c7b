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


def run_blocks(
    kernel: Callable[..., None], blocks: int | range, threads: int, *arguments: Any, steps: int = 1
) -> None:
    """Call `kernel(*arguments, start, stop)` over blocks that each take `steps` env steps.

    The calling thread takes the first slice.
    """
    start, count = (0, blocks) if isinstance(blocks, int) else (blocks.start, len(blocks))
    slices = min(threads, count, count * steps // MIN_BLOCKS_PER_THREAD)
    if slices <= 1:
        kernel(*arguments, start, start + count)
        return
    first, *others = itertools.pairwise(start + count * part // slices for part in range(slices + 1))
    jobs = [_pool().submit(kernel, *arguments, *bounds) for bounds in others]
    try:
        kernel(*arguments, *first)
    finally:
        wait(jobs)
    for job in jobs:
        job.result()
