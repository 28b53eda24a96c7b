"""Every bit of some version 1 tracks, and of the tables that the kernel reads."""

from slipangle.physics.ground.road import Sample
from slipangle.physics.packing.tracks import pack_tracks
from slipangle.physics.tracks import circuit_pool, drift_pool, stunt_pool
from slipangle.physics.tracks.identity import digest
from slipangle.physics.tracks.samples import SAMPLE_FIELDS

COLUMNS = ["x", "y", "cos", "sin", "z", "grade", "bank", "surfaces", "curvature", "bank_rate"]
COLUMNS += [f"{line}_{side}" for line in ("edge", "wall", "kerb") for side in ("left", "right")]
"""The order in which the samples are digested, wherever the kernel has them."""


def pool_digest(pool):
    tables = pack_tracks(pool)
    arrays = [getattr(track, field) for track in pool for field in SAMPLE_FIELDS]
    arrays += [tables.samples[:, [*map(Sample._fields.index, COLUMNS)]], tables.courses, tables.patches]
    sizes = [(track.spacing, [sorted(patch.stated().items()) for patch in track.patches]) for track in pool]
    return digest([*(array.tobytes() for array in arrays), repr(sizes).encode()])


def digests():
    return {
        make.__name__: pool_digest(make(51, 3, "test", 1)) for make in (circuit_pool, drift_pool, stunt_pool)
    }
