"""A counter-based random stream for each car: its numbers depend on its seed and its own draws alone."""

import hashlib
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.simd.functions import ints, lanes
from slipangle.physics.simd.memory import Block
from slipangle.physics.simd.values import Ints, Lanes, Mask

# Threefry-2x32 with 20 rounds (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", 2011).
_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_KEY_PARITY = 0x1BD11BDA
_FRACTION_BITS = 24
_ODD_BYTES = 0x00FF00FF
_BYTES_DEVIATION = math.sqrt(8 * (256**2 - 1) / 12)


class Stream(Block):
    key_low: Ints
    key_high: Ints
    draws: Ints


def threefry(key: tuple[Ints, Ints], counter: tuple[Ints, Ints]) -> tuple[Ints, Ints]:
    """64 random bits for each key and counter."""
    keys = (*key, key[0] ^ key[1] ^ _KEY_PARITY)
    low, high = counter[0] + keys[0], counter[1] + keys[1]
    for group in range(1, 6):
        for bits in _ROTATIONS[(group - 1) % 2]:
            low = low + high
            high = ((high << bits) | (high >> (32 - bits))) ^ low
        low, high = low + keys[group % 3], high + keys[(group + 1) % 3] + group
    return low, high


def draw(stream: Stream, cars: Mask) -> tuple[Lanes, Lanes]:
    """Two uniform numbers from 0 up to 1. Only the streams of `cars` move on."""
    low, high = threefry((stream.key_low, stream.key_high), (stream.draws, ints(0)))
    stream.draws += ints(cars)
    return fraction(low), fraction(high)


def fraction(bits: Ints) -> Lanes:
    """Random bits as a uniform number from 0 up to 1."""
    return lanes(bits >> (32 - _FRACTION_BITS)) * 2.0**-_FRACTION_BITS


def side_key(stream: Stream, branch: int) -> tuple[Ints, Ints]:
    """64 bits that change with each draw, and leave the stream where it is. `branch` is 1 or more."""
    return threefry((stream.key_low, stream.key_high), (stream.draws, ints(branch)))


def normal(key: tuple[Ints, Ints], counter: tuple[Ints, Ints]) -> Lanes:
    """Mean 0 and deviation 1. It is the sum of eight bytes, so it stays within 4.9 deviations."""
    low, high = threefry(key, counter)
    pairs = (low & _ODD_BYTES) + ((low >> 8) & _ODD_BYTES) + (high & _ODD_BYTES) + ((high >> 8) & _ODD_BYTES)
    return lanes((pairs & 0xFFFF) + (pairs >> 16) - 4 * 255) / _BYTES_DEVIATION


def stream_keys(seeds: Sequence[int]) -> NDArray[np.int32]:
    """The (low, high) key of each seed. A seed of more than 64 bits is hashed to fit."""
    fitted = [seed if seed < 2**64 else _hashed(seed) for seed in seeds]
    return np.array(fitted, "<u8").view("<i4").reshape(-1, 2)


def _hashed(seed: int) -> int:
    return int.from_bytes(hashlib.sha256(hex(seed).encode()).digest()[:8], "little")
