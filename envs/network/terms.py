"""A race as data, and a batch that is made from it. No text in it is ever taken for the name of a file."""

import base64
import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from pydantic import Field

from slipangle.envs.core.batch import Batch
from slipangle.envs.network.messages import MAX_TRACKS, MOST_IN_WELCOME, Terms, as_text
from slipangle.envs.policies.finding import SCRIPTED
from slipangle.envs.races.settings import SELF, RaceSettings
from slipangle.envs.tasks.grand_prix import GRAND_PRIX, GrandPrixSettings
from slipangle.physics.cars.car import Car
from slipangle.physics.common.archives import reading
from slipangle.physics.common.errors import InputError, check_choice, check_integer
from slipangle.physics.packing.checks import load_cars
from slipangle.physics.tracks import load_tracks
from slipangle.physics.tracks.track import Track, track_from_bytes, track_to_bytes

RULES = (
    *("grid", "laps", "start", "start_position", "wreck_time", "max_wrecks", "flag_time", "off_track"),
    *("crash_speed", "stall_time", "disabled_ends", "rewards", "pushes", "control_hz", "physics_hz"),
)
"""The arguments of the env that a host sets, besides `car` and `track`."""
USUAL_HZ, LEAST_HZ, MOST_HZ = 60, 5, 120
LONGEST_RACE = 3600
"""s."""
GENERATED_TRACKS = 16


class SharedSettings(GrandPrixSettings):
    not_compiled: ClassVar[tuple[str, ...]] = (*RaceSettings.not_compiled, "seat", "drivers_by_name")

    seat: int | None = Field(None, description="the one car that is a row; by default all are")
    drivers_by_name: tuple[str, ...] = ()

    @property
    def drivers(self) -> tuple[Any, ...]:
        return tuple(SELF if self.seat in (None, each) else SCRIPTED for each in range(self.grid))

    @property
    def driver_names(self) -> tuple[str, ...]:
        return self.drivers_by_name or super().driver_names


_TASK = dataclasses.replace(GRAND_PRIX, settings=SharedSettings)


def terms_of(arguments: Mapping[str, Any], seed: int, races: int) -> Terms:
    """From the arguments of the env. With no `track`, each race has a circuit that no shipped policy saw."""
    for name in arguments:
        check_choice("a setting of the race", name, ("car", "track", *RULES))
    settings = GrandPrixSettings(**{"control_hz": USUAL_HZ, **arguments})
    count = min(races, GENERATED_TRACKS)
    tracks = (
        GRAND_PRIX.courses(count, seed, "test") if settings.track is None else load_tracks(settings.track)
    )
    check_integer("the number of tracks", len(tracks), 1, MAX_TRACKS)
    text = json.dumps(
        {
            "tracks": [base64.b64encode(track_to_bytes(each)).decode() for each in tracks],
            "cars": [car.stated() for car in load_cars(settings.car)],
            "rules": settings.model_dump(mode="json", include={*RULES}),
            **{"seed": seed, "races": races},
        }
    )
    if len(text) > MOST_IN_WELCOME:
        raise InputError(
            f"track takes {len(text) >> 20} MiB, and at most {MOST_IN_WELCOME >> 20} can be sent"
        )
    return Terms.model_validate_json(text)


def batch_of(terms: Terms, **own: Any) -> Batch:
    """Of one race. `own` holds the further arguments, and may have another `control_hz`."""
    rules = GrandPrixSettings(
        **{check_choice("rules", name, RULES): each for name, each in terms.rules.items()}
    )
    rate = check_integer("control_hz", rules.control_hz, LEAST_HZ, MOST_HZ)
    with reading("tracks", "track"):
        tracks = [*map(_track_of, terms.tracks)]
    shared = {name: getattr(rules, name) for name in RULES} | {"car": [Car(**each) for each in terms.cars]}
    rows = rules.grid if own.get("seat") is None else 1
    return Batch(_TASK, shared | {"track": tracks} | own, rows, max_steps=LONGEST_RACE * rate)


def _track_of(text: str) -> Track:
    track = track_from_bytes(base64.b64decode(text))
    return track if (name := as_text(track.name)) == track.name else dataclasses.replace(track, name=name)


def name_drivers(batch: Batch, names: Sequence[str]) -> None:
    """For pictures and recordings."""
    batch.settings = batch.settings.model_copy(update={"drivers_by_name": tuple(names)})
