"""Version 1 tracks have the same bits everywhere, and never change."""

import json

import numpy as np
from env_support import PLAIN_CPU, run_python
from track_digests import digests

from slipangle.physics.tracks.generators.streams import PortableStream

PINNED = {
    "circuit_pool": "44afb6288445832c",
    "drift_pool": "695bf58f030b63ba",
    "stunt_pool": "f3e17f0b194f7f51",
}


def test_the_bits_are_those_pinned():
    assert digests() == PINNED


def test_a_plainer_cpu_gives_them_too():
    done = run_python("import json, track_digests; print(json.dumps(track_digests.digests()))", **PLAIN_CPU)
    assert json.loads(done.stdout) == PINNED


def test_the_stream_draws_evenly():
    rng, draws = PortableStream(np.random.SeedSequence(0)), 6000
    counts = [
        np.histogram(rng.uniform(2, 5, draws), 6, (2, 5))[0],
        np.bincount([rng.integers(6) for _ in range(draws)]),
        np.unique([rng.permutation([0, 1, 2]) for _ in range(draws)], axis=0, return_counts=True)[1],
    ]
    assert np.abs(np.array(counts) - draws / 6).max() < 4 * np.sqrt(draws * 5 / 36)
