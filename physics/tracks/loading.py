"""From what a user gives as `track` to Track objects."""

import re
from collections.abc import Callable, Sequence

from slipangle.physics.errors import InputError, shown, suggestion
from slipangle.physics.tracks.building import proving_ground
from slipangle.physics.tracks.circuits import SPLITS, generate_circuit, oval
from slipangle.physics.tracks.track import Track

BUILT_IN: dict[str, Callable[[], Track]] = {"proving-ground": proving_ground, "oval": oval}
CIRCUIT_NAME = re.compile(
    rf"circuit-(?:(?P<split>{'|'.join(SPLITS)})-(?P<seed>[0-9]{{1,30}})-)?(?P<index>[0-9]{{1,30}})"
)
EXAMPLE_NAMES = (*BUILT_IN, "circuit-0", *(f"circuit-{split}-0-0" for split in SPLITS))


def load_track(track: str | Track) -> Track:
    """A Track as it is, or by name: "proving-ground", "oval", "circuit-N" or "circuit-SPLIT-SEED-N"."""
    return _load("track", track)


def load_tracks(track: str | Track | Sequence[str | Track]) -> tuple[Track, ...]:
    """One track, or a list or tuple of them, each as `load_track` takes it."""
    if not isinstance(track, list | tuple):
        return (_load("track", track),)
    if not track:
        raise InputError(f"track = {shown(track)} is empty; give at least one, such as ['oval', 'circuit-0']")
    return tuple(_load(f"track[{place}]", entry) for place, entry in enumerate(track))


def _load(field: str, track: object) -> Track:
    if isinstance(track, Track):
        return track
    if not isinstance(track, str):
        raise InputError(
            f"{field} = {shown(track)} must be a Track or a name such as 'oval' or 'circuit-0'; "
            "make_track builds a Track from points"
        )
    if track in BUILT_IN:
        return BUILT_IN[track]()
    if parts := CIRCUIT_NAME.fullmatch(track):
        return generate_circuit(int(parts["seed"] or 0), int(parts["index"]), parts["split"] or "train")
    raise InputError(
        f"{field} = {shown(track)} is unknown; {suggestion(track, EXAMPLE_NAMES)}, "
        "with any whole numbers in place of the zeros"
    )
