"""From the files that a user names to logs that are ready to fit."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slipangle.physics.cars.car import Car
from slipangle.physics.common.errors import InputError, blaming, check_numbers, legible, shown, suggestion
from slipangle.physics.common.files import existing_file
from slipangle.physics.fitting.logs.basics import Reading, centre_of_steering, read_basics
from slipangle.physics.fitting.logs.channels import Channel, thinned, without_holds, without_spikes
from slipangle.physics.fitting.logs.extras import read_extras
from slipangle.physics.fitting.logs.moments import Moments, peak
from slipangle.physics.fitting.logs.picking import OPTION, Source, checked_choices, on_clock, pick
from slipangle.physics.fitting.logs.tables import Choice, read_columns
from slipangle.physics.fitting.logs.titles import split_unit

LogFile = str | os.PathLike[str]
LEAST_RATES = {"steer_angle": 4.0, "steering_wheel": 4.0, "yaw_rate": 4.0, "speed": 0.9}
"""Hz."""
NEEDED = {"steer_angle": {"steer_angle", "steering_wheel"}, "speed": {"speed"}, "yaw_rate": {"yaw_rate"}}
SHOWN_TITLES = 30
STANDING, LEAST_BIAS = 0.005, 0.002
"""Of the log's top speed; and rad/s."""


class Log(NamedTuple):
    name: str
    channels: dict[str, Channel]
    """In SI units and ISO axes, with time from the start."""
    steering_ratio: float
    """By which the logged steering was divided."""
    is_ratio_known: bool
    notes: list[str]


class _File(NamedTuple):
    path: Path
    sources: list[Source]
    titles: list[str]
    notes: list[str]


def log_paths(logs: LogFile | Sequence[LogFile]) -> list[Path]:
    names = logs if isinstance(logs, list | tuple) else [logs]
    if not names:
        raise InputError("logs = [] must list at least one file")
    found = [(name, existing_file(name, field="logs")) for name in names]  # type: ignore[arg-type]
    for name in (name for name, path in found if path is None):
        raise InputError(f"logs = {shown(str(name), 300)} is not a file")
    return [*{path.resolve(): path for _, path in found if path}.values()]


def read_logs(
    paths: Sequence[Path],
    car: Car,
    columns: str | Mapping[str, str] | None = None,
    ratio: float | None = None,
) -> list[Log]:
    """A log for each drive."""
    choices = checked_choices(columns)
    ratio = None if ratio is None else float(check_numbers("steering_ratio", ratio, (), 0.001, 10_000))
    files = [_read(path, choices) for path in paths]
    _check_chosen(choices, [title for file in files for title in file.titles])
    logs = [_log(group, car, ratio) for group in _drives(files)]
    if len({log.is_ratio_known for log in logs}) > 1:
        wheel, road = (
            next(log.name for log in logs if log.is_ratio_known == known) for known in (False, True)
        )
        raise InputError(
            f"{wheel} has the angle of a steering wheel, and {road} of the road wheels; convert one"
        )
    return logs


def _read(path: Path, choices: Mapping[str, Choice]) -> _File:
    columns, titles = read_columns(path, choices)
    notes: list[str] = []
    with blaming(path):
        return _File(path, on_clock(columns, notes), titles, notes)


def _drives(files: Sequence[_File]) -> list[list[_File]]:
    """A file with all that is needed is a drive. Any other is a topic, of the drive that shares its time."""
    drives = [[file] for file in files if not _lacking(file.sources)]
    for topic in (file for file in files if _lacking(file.sources)):
        sharing = [drive for drive in drives if any(_overlap(topic, file) for file in drive)]
        if len(sharing) == 1:
            sharing[0].append(topic)
        else:
            drives.append([topic])
    _check_joined(drives)
    return drives


def _check_joined(drives: Sequence[Sequence[_File]]) -> None:
    """Refuse topics that are left over beside other files."""
    for drive in drives if len(drives) > 1 else ():
        sources = [source for file in drive for source in file.sources]
        if not (sources and (lacking := _lacking(sources))):
            continue
        topic, others = drive[0], [each[0] for each in drives if each is not drive and each[0].sources]
        if len(sharing := [str(each.path) for each in others if _overlap(topic, each)]) > 1:
            cause = f"its times fit both {sharing[0]} and {sharing[1]}. Give each drive a clock of its own"
        elif others:
            cause = (
                f"the topics of a drive must share a clock, and it runs {_times(topic)} and {others[0].path} "
                f"{_times(others[0])}. Put them on one clock"
            )
        else:
            continue
        raise InputError(
            f"{topic.path} is one topic of a drive, but {cause}; or if it is a whole drive, name its "
            f"{' and '.join(lacking)} with {OPTION}"
        )


def _times(file: _File) -> str:
    return "from {:,.1f} to {:,.1f} s".format(*_span(file))


def _span(file: _File) -> tuple[float, float]:
    times = [source.channel.time for source in file.sources]
    return min((each[0] for each in times), default=-np.inf), max(
        (each[-1] for each in times), default=np.inf
    )


def _overlap(one: _File, other: _File) -> bool:
    starts, ends = zip(_span(one), _span(other), strict=True)
    return bool(max(starts) < min(ends))


def _check_chosen(choices: Mapping[str, Choice], titles: list[str]) -> None:
    known = {*titles, *(split_unit(title)[0] for title in titles)}
    for name, (title, *_) in choices.items():
        if title and title not in known:
            raise InputError(
                f"columns: {name} = {shown(title)} is no column; {suggestion(title, titles[:200])}"
            )


def _lacking(sources: Sequence[Source]) -> list[str]:
    return [name for name, kinds in NEEDED.items() if not kinds & {source.name for source in sources}]


def _log(files: Sequence[_File], car: Car, ratio: float | None) -> Log:
    notes = [note for file in files for note in file.notes]
    with blaming(" and ".join(str(file.path) for file in files)):
        sources = pick([source for file in files for source in file.sources], notes)
        _check_needed(sources, [title for file in files for title in file.titles if title], notes)
        start = float(np.min([source.channel.time[0] for source in sources.values()]))
        cleaned = {name: _cleaned(source, start, notes) for name, source in sources.items()}
        channels, reading = _settled(cleaned, car, ratio, notes)
    name = legible(" + ".join(file.path.name for file in files))
    return Log(name, channels, reading.ratio, not reading.is_geared, notes)


def _settled(
    sources: Mapping[str, Source], car: Car, ratio: float | None, notes: list[str]
) -> tuple[dict[str, Channel], Reading]:
    by_wheel = "steering_wheel" in sources and (ratio is not None or "steer_angle" not in sources)
    moments = Moments(sources, sources["steering_wheel" if by_wheel else "steer_angle"], notes)
    if centre := centre_of_steering(moments):
        title, (time, values) = moments.steering.title, moments.steering.channel
        notes.append(f"Took {centre:.4g} of {shown(title)} for straight ahead")
        moments.steering = moments.steering._replace(channel=Channel(time, values - centre))
    reading = read_basics(moments, car, ratio)
    channels = {
        "speed": moments.take(sources["speed"], reading.speed, moments.forward),
        "yaw_rate": moments.take(sources["yaw_rate"], reading.yaw_rate, moments.left),
        "steer_angle": moments.take(moments.steering, reading.steering, reading.sign).scaled(
            1 / reading.ratio
        ),
    }
    channels["yaw_rate"] = _zeroed(channels["yaw_rate"], channels["speed"], notes)
    return channels | dict(read_extras(moments, car, reading, channels["speed"])), reading


def _zeroed(yaw_rate: Channel, speed: Channel, notes: list[str]) -> Channel:
    """Less what the gyro reads while the car stands."""
    time, values = yaw_rate
    around = abs(np.array([speed.mean_at(time + shift, 0.5) for shift in (-0.5, 0.0, 0.5)])).max(axis=0)
    resting = values[(around < STANDING * peak(speed.values)) & speed.covers(time, time)]
    if len(resting) * yaw_rate.step < 1 or abs(bias := float(np.median(resting))) < LEAST_BIAS:
        return yaw_rate
    notes.append(f"Took {bias:.3g} rad/s off the yaw rate, which it reads while the car stands")
    return Channel(time, values - bias)


def _check_needed(sources: Mapping[str, Source], titles: list[str], notes: list[str]) -> None:
    for name in _lacking([*sources.values()]):
        listed = ", ".join(shown(title, 50) for title in titles[:SHOWN_TITLES]) + ", ..." * (
            len(titles) > SHOWN_TITLES
        )
        ignored = "".join(f". {note}" for note in notes if note.startswith("Ignored"))
        raise InputError(
            f"has no {name} among {listed}; name its column with {OPTION}, as in '{name}=TITLE'{ignored}"
        )


def _cleaned(source: Source, start: float, notes: list[str]) -> Source:
    channel = Channel(source.channel.time - start, source.channel.values)
    if source.name == "yaw_rate" and len((fresh := without_holds(channel)).time) < len(channel.time):
        notes.append(f"Dropped held values of {shown(source.title)}: {len(channel.time) - len(fresh.time):,}")
        channel = fresh
    if (least := LEAST_RATES.get(source.name, 0.0)) * channel.step > 1:
        raise InputError(
            f"{shown(source.title)} comes every {channel.step:.3g} s, and a fit needs it at "
            f"{np.ceil(least):g} Hz or more; if the unit of time is wrong, give it with {OPTION}, "
            "as in 'time=TITLE [ms]'"
        )
    if source.name == "steer_angle" and source.is_command:  # It holds until the next one.
        channel = Channel(channel.time + channel.step / 2, channel.values)
    if source.name == "gear":
        return source._replace(channel=channel)
    # A stab at a pedal is no spike, unless it passes the pedal's whole travel.
    sound = without_spikes(channel, 1.5) if source.name in ("throttle", "brake") else without_spikes(channel)
    if dropped := len(channel.time) - len(sound.time):
        notes.append(f"Dropped {dropped:,} spike{'s' * (dropped > 1)} from {shown(source.title)}")
    return source._replace(channel=thinned(sound))
