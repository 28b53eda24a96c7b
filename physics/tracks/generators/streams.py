"""Random numbers that no NumPy version changes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import PCG64, Generator, SeedSequence

Shape = int | tuple[int, ...] | None
FRACTION_BITS = 53


class PortableStream:
    """The methods of `Generator` that tracks need. NumPy promises to keep only the raw bits under its own."""

    def __init__(self, seeds: SeedSequence) -> None:
        self._bits = PCG64(seeds)

    def random(self, size: Shape = None) -> Any:
        return (self._bits.random_raw(size) >> (64 - FRACTION_BITS)) / float(2**FRACTION_BITS)

    def uniform(self, low: float, high: float, size: Shape = None) -> Any:
        return low + (high - low) * self.random(size)

    def integers(self, count: int) -> int:
        return int(self._bits.random_raw()) * count >> 64

    def permutation(self, values: Sequence[Any]) -> Any:
        return np.array(values)[self._bits.random_raw(len(values)).argsort(kind="stable")]


Stream = Generator | PortableStream
