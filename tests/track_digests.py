"""Every bit of some version 1 tracks, and of the tables that the kernel reads."""

from slipangle.physics.packing.tracks import pack_tracks
from slipangle.physics.tracks import circuit_pool, drift_pool, stunt_pool
from slipangle.physics.tracks.identity import digest
from slipangle.physics.tracks.samples import SAMPLE_FIELDS


def pool_digest(pool):
    tables = pack_tracks(pool)
    arrays = [getattr(track, field) for track in pool for field in SAMPLE_FIELDS]
    arrays += [tables.samples, tables.courses, tables.patches]
    sizes = [(track.spacing, [sorted(patch.stated().items()) for patch in track.patches]) for track in pool]
    return digest([*(array.tobytes() for array in arrays), repr(sizes).encode()])


def digests():
    return {
        make.__name__: pool_digest(make(51, 3, "test", 1)) for make in (circuit_pool, drift_pool, stunt_pool)
    }
