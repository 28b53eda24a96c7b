"""From what a user passes to a plot, to the numbers that it draws."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slipangle.envs import RecordedEpisode, Recording, load_recording
from slipangle.physics.cars.sheet import RPM
from slipangle.physics.common.errors import InputError, shown, suggestion
from slipangle.physics.tracks.track import Floats, Track

Drive = RecordedEpisode | Recording | str | os.PathLike[str]
Drives = Drive | Sequence[Drive] | Mapping[str, Drive]
"""One, or several to compare. The keys of a dict are their labels."""

MAX_COMPARED = 20
BEFORE_THE_LINE = 0.05
"""A drive that starts within this last share of a circuit, or a grid behind it, has a negative distance."""


class Series(NamedTuple):
    values: Floats
    label: str
    """With the unit."""


def episode_of(drive: object) -> RecordedEpisode:
    if isinstance(drive, str | os.PathLike):
        drive = load_recording(drive)
    if isinstance(drive, Recording):
        return drive.episode()
    if not isinstance(drive, RecordedEpisode):
        raise InputError(f"drive = {shown(drive)} must be a recording, its path, or one of its episodes")
    return drive


def labelled(drives: Drives) -> list[tuple[str, RecordedEpisode]]:
    given = list(drives.values()) if isinstance(drives, Mapping) else drives
    episodes = [episode_of(drive) for drive in listed("drives", given)]
    names = [episode.recording.path.stem for episode in episodes]
    if isinstance(drives, Mapping):
        names = [str(name) for name in drives]
    elif len(set(names)) == 1 < len({each.seat for each in episodes}) == len(episodes):
        names = [f"{each.seat} {Path(each.driver).name}" for each in episodes]
    elif len(set(names)) < len(names):
        names = [f"{name}, {_place(episode)}" for name, episode in zip(names, episodes, strict=True)]
    return list(zip(names, episodes, strict=True))


def listed(field: str, given: object) -> list[object]:
    """The items of a list, or else the one thing given."""
    items = list(given) if isinstance(given, list | tuple) else [given]
    if not 1 <= len(items) <= MAX_COMPARED:
        raise InputError(f"{field} has {len(items)} entries, and must have from 1 to {MAX_COMPARED}")
    return items


def column(episode: RecordedEpisode, name: object) -> Floats:
    """In SI units."""
    names = [str(each) for each in episode.table.select_dtypes(["number", "bool"])]
    if not isinstance(name, str) or name not in names:
        raise InputError(
            f"signal {shown(name)} is not in {episode.recording.path}; {suggestion(name, names)}"
        )
    return np.asarray(episode.table[name], float)


def series(episode: RecordedEpisode, name: object) -> Series:
    """A column in the unit in which people read it: degrees for angles, and rpm for the engine."""
    values, unit = column(episode, name), episode.recording.units.get(str(name), "")
    if name == "engine_speed":
        values, unit = values / RPM, "rpm"
    elif unit == "rad" or (unit == "rad/s" and str(name).endswith("_rate")):
        values, unit = np.degrees(values), unit.replace("rad", "°")
    return Series(values, with_unit(str(name), unit.replace("2", "²")))


def with_unit(name: str, unit: str) -> str:
    return name.replace("_", " ") + (f" ({unit})" if unit else "")


def stations(episode: RecordedEpisode) -> Floats:
    """m along the track at each state, carrying on past the end of a lap. On a terrain, m driven."""
    if not isinstance(episode.track, Track):
        x, y = column(episode, "x"), column(episode, "y")
        return np.nancumsum(np.hypot(np.diff(x, prepend=x[0]), np.diff(y, prepend=y[0])))
    distance = column(episode, "distance")
    unwrapped = np.unwrap(distance, period=episode.track.length) if episode.track.closed else distance
    start, progress = distance[0], column(episode, "progress") if "progress" in episode.table else unwrapped
    to_line = max(episode.table["start_to_line"].iloc[0] - progress[0], 0) if "race" in episode.table else 0
    if episode.track.closed and start + to_line > (1 - BEFORE_THE_LINE) * episode.track.length:
        start -= episode.track.length
    return np.asarray(start + progress - progress[0])


def _place(episode: RecordedEpisode) -> str:
    start, who = episode.table["time"].iloc[0], f"env {episode.env}"
    if "race" in episode.table:
        who = f"race {episode.table['race'].iloc[0]}, seat {episode.seat} ({Path(episode.driver).name})"
    return f"{who}, episode {episode.number}" + (f", from {start:.0f} s" if start else "")
