"""How a snapshot or a run knows its tracks again, on any machine.

The last digits of a track from a version 0 generator follow the CPU, so a generated track is known by its
generator and name. Any other track is known by its samples.
"""

import enum
import hashlib
import json
import warnings
from collections.abc import Iterable, Sequence

import numpy as np

from slipangle.physics.tracks.samples import SAMPLE_FIELDS
from slipangle.physics.tracks.track import SUFFIX, Track, placed_on


class FirstRepair(str):
    """The note of a repair that release 0.1.0 made too. A file with only these reads as it did then."""


class Match(enum.Enum):
    SAME = enum.auto()
    LIKELY = enum.auto()
    """The samples differ, as those of the same generated tracks may."""
    OTHER = enum.auto()


def digest(parts: Iterable[bytes]) -> str:
    running = hashlib.sha256()
    for part in parts:
        running.update(part)
    return running.hexdigest()[:16]


def _samples(track: Track) -> bytes:
    """To the millimetre, so that the last bits of another machine's trigonometry do not count."""
    arrays = np.array([getattr(track, name) for name in SAMPLE_FIELDS])
    patches = json.dumps([patch.stated() for patch in track.patches], sort_keys=True)
    props = json.dumps(placed, sort_keys=True) if (placed := placed_on(track)) else ""
    return bytes(np.rint(np.append(arrays, track.barriers) * 1000).astype("<i8")) + (patches + props).encode()


def _identity(track: Track) -> bytes:
    return f"{track.generator} {track.name},".encode() if track.generator else _samples(track)


def _reads_anew(track: Track) -> bool:
    is_imported = track.file is not None and not str(track.file).lower().endswith(SUFFIX)
    return is_imported and not all(isinstance(note, FirstRepair) for note in track.notes)


class TracksKey:
    """`text` is what to store: a digest of the samples, which a saved copy shares, and one of identities."""

    def __init__(self, tracks: Sequence[Track]) -> None:
        self._samples, self._identities = digest(map(_samples, tracks)), digest(map(_identity, tracks))
        self._generated = all(track.generator for track in tracks)
        self._may_differ = any(track.generator or _reads_anew(track) for track in tracks)
        self.text = f"{self._samples} {self._identities}"

    def compare(self, stored: str) -> Match:
        samples, _, identities = stored.partition(" ")
        if samples == self._samples:
            return Match.SAME
        if identities or not self._may_differ:
            return Match.LIKELY if identities == self._identities else Match.OTHER
        # Release 0.1.0 stored the first digest alone.
        if not self._generated:
            warnings.warn(
                "the tracks differ from those stored by release 0.1.0: either a track file has changed, or "
                "it is now read better, or this CPU rounds the generated tracks differently",
                stacklevel=1,
            )
        return Match.LIKELY
