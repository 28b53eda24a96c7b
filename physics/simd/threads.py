"""Runs a kernel over a batch's blocks on several threads."""

import functools
import itertools
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

MAX_THREADS = 256
MIN_BLOCKS_PER_THREAD = 16
"""With less work than this, waking a thread costs more than it saves."""
MIN_BLOCKS_PER_PIECE = 4
LISTEN_SECONDS = 0.1
"""On Windows, Ctrl-C does not end a wait."""


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(2 * MAX_THREADS, thread_name_prefix="slipangle")


if hasattr(os, "register_at_fork"):
    # A forked child inherits the pool but none of its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


@functools.lru_cache(maxsize=16)
def _pieces(blocks: range, threads: int, steps: int) -> tuple[tuple[int, int], ...]:
    """Long pieces first and short ones last, so that threads finish together even if one is slower."""
    edges = [blocks.start]
    while (left := blocks.stop - edges[-1]) > 0:
        share = max(2 * left // (3 * threads), MIN_BLOCKS_PER_PIECE // steps, 1)
        edges.append(edges[-1] + min(share, left))
    return tuple(itertools.pairwise(edges))


def run_blocks(
    kernel: Callable[..., None], blocks: int | range, threads: int, *arguments: Any, steps: int = 1
) -> None:
    """Call `kernel(*arguments, start, stop)` over blocks that each take `steps` env steps.

    The calling thread is one of the threads. Each takes the next piece when it is free.
    """
    start, stop = (0, blocks) if isinstance(blocks, int) else (blocks.start, blocks.stop)
    if threads > 1:
        threads = min(threads, stop - start, (stop - start) * steps // MIN_BLOCKS_PER_THREAD)
    if threads <= 1:
        kernel(*arguments, start, stop)
        return
    waiting = deque([*_pieces(range(start, stop), threads, steps), *[None] * threads])

    def work() -> None:
        while bounds := waiting.popleft():
            kernel(*arguments, *bounds)

    jobs = [_pool().submit(work) for _ in range(threads - 1)]
    try:
        work()
    finally:
        for job in jobs:
            job.result()


def run_stoppably(work: Callable[[], None], stop: Callable[[], None]) -> None:
    """Do long work on another thread, since a kernel cannot hear Ctrl-C. `stop` must make it return soon."""
    job = _pool().submit(work)
    try:
        while not job.done():
            wait([job], LISTEN_SECONDS)
    finally:
        if not job.done():
            stop()
        job.result()
