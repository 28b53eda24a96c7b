"""Which of a file's columns is each channel, and the clock that they share."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from slipangle.physics.common.errors import InputError, blaming, check_choice, check_named, shown
from slipangle.physics.fitting.logs.channels import Channel, in_order, stray_stamps
from slipangle.physics.fitting.logs.tables import Choice, Column
from slipangle.physics.fitting.logs.titles import CHANNELS, TIMES, split_unit, unit_size
from slipangle.physics.tracks.track import Floats

OPTION = "columns= (--columns)"
USUAL_STEPS = 5e-4, 0.5
"""s between samples. They span a factor of 1,000, so only one unit of time can fit."""
SAME_VALUE = 0.1
"""Of its spread. Two columns for one channel that differ by less say the same."""
MAX_SPAN = 1e10
"""s. A longer log has a wrong stamp, and would lose its fractions of a second."""


class Source(NamedTuple):
    """A column on its clock, in the unit in which it was logged."""

    title: str
    name: str
    channel: Channel
    size: float | None
    """Of its unit, if one is written."""
    sign: int
    rank: tuple[bool, int, bool]

    @property
    def is_command(self) -> bool:
        return self.rank[0]


def checked_choices(columns: str | Mapping[str, str] | None) -> dict[str, Choice]:
    """From `speed=v_gps [km/h], yaw_rate=-gz`, or the same as a dict."""
    if isinstance(columns, str):
        pairs = [part.split("=", 1) for part in re.split(r",(?=\s*\w+\s*=)", columns)]
        if any(len(pair) < 2 for pair in pairs):
            raise InputError(f"columns = {shown(columns)} must be like 'speed=v_gps [km/h], yaw_rate=gyro_3'")
        columns = {name.strip(): title for name, title in pairs}
    check_named("columns", {} if columns is None else columns)
    return {
        check_choice("columns", name, CHANNELS): _choice(name, text) for name, text in (columns or {}).items()
    }


def _choice(name: str, text: object) -> Choice:
    if not isinstance(text, str):
        raise InputError(f"columns: {name} = {shown(text)} must be the title of a column")
    sign = {"+": 1, "-": -1}.get(text.strip()[:1], 0)
    title, unit = split_unit(text.strip()[abs(sign) :])
    with blaming("columns"):
        unit_size(name, unit)
    return Choice(title, unit, sign)


def on_clock(columns: Sequence[Column], notes: list[str]) -> list[Source]:
    """Those of one file's columns that hold anything."""
    others = [
        each for each in columns if each.meaning.channel != "time" and np.isfinite(each.values).sum() > 2
    ]
    if not others:
        return []
    time = _seconds([each for each in columns if each.meaning.channel == "time"], others, notes)
    order = slice(None, None, -1 if np.nanmedian(np.sign(np.diff(time))) < 0 else 1)
    period = float(np.nanmax(time) - np.nanmin(time)) + 60.0
    return [*_sources([each._replace(values=each.values[order]) for each in others], time[order], period)]


def _sources(columns: Sequence[Column], time: Floats, period: float) -> Iterator[Source]:
    for title, (name, unit, rank), values, sign in columns:
        known = np.isfinite(values + time)
        if len(np.unique(time[known])) > 2:
            with blaming(f"{shown(title)}"):
                size = _written_size(title, name, unit)
            yield Source(title, name, in_order(time[known], values[known], period), size, sign, rank)


def _written_size(title: str, name: str, unit: str) -> float | None:
    try:
        return unit_size(name, unit)
    except InputError as error:
        example = f"{name}={split_unit(title)[0]} [{next(iter(CHANNELS[name].units))}]"
        raise InputError(
            f"{error}. Give its unit with {OPTION}, as in '{example}', or drop it with '{name}='"
        ) from None


def _seconds(clocks: list[Column], others: Sequence[Column], notes: list[str]) -> Floats:
    """The first of the best clocks. ROS splits a stamp into whole seconds and a column of nanoseconds."""
    clocks = [each for each in clocks if len(np.unique(each.values[np.isfinite(each.values)])) > 1]
    if not clocks:
        raise InputError(f"has no column of times that go on; name it with {OPTION}, as in 'time=clock [ms]'")
    clock = min(clocks, key=lambda each: each.meaning.rank)
    sizes = [_written_size(each.title, "time", each.meaning.unit) for each in clocks]
    place = next(at for at, each in enumerate(clocks) if each is clock)
    if sizes[place : place + 2] == [1.0, 1e-9] and not np.nansum(clock.values % 1):
        time = clock.values + 1e-9 * clocks[place + 1].values
    else:
        time = clock.values * (sizes[place] or _unit_of_time(clock, others, notes))
    time = np.where(abs(time - np.nanmedian(time)) < MAX_SPAN, time, np.nan)
    if (strays := stray_stamps(time)).any():
        notes.append(f"Dropped rows with a stray {shown(clock.title)}: {strays.sum():,}")
    return np.where(strays, np.nan, time)


def _unit_of_time(clock: Column, others: Sequence[Column], notes: list[str]) -> float:
    fullest = max(others, key=lambda each: np.isfinite(each.values).sum())
    times = np.unique(clock.values[np.isfinite(clock.values + fullest.values)])
    step = Channel(times, times).step if len(times) > 1 else 0.0
    if step == 1 and times[0] <= 1:
        raise InputError(
            f"{shown(clock.title)} goes up by 1, so it may count rows; if it is a time, give its unit with "
            f"{OPTION}, as in 'time={clock.title} [ms]'"
        )
    symbol = next((name for name, (size, _) in TIMES.items() if step * size <= USUAL_STEPS[1]), "ns")
    if symbol != "s":
        notes.append(f"Read {shown(clock.title)} in {symbol}, as its steps of {step:,.0f} suggest")
    return TIMES[symbol][0]


def pick(sources: Sequence[Source], notes: list[str]) -> dict[str, Source]:
    """One for each channel. A measurement comes before a command, and a gyro before odometry."""
    picked: dict[str, Source] = {}
    for source in sorted(sources, key=lambda each: each.rank):
        first = picked.get(source.name)
        if source.name != "speed" and not np.ptp(source.channel.values):
            notes.append(f"Ignored {shown(source.title)}, which never changes")
        elif first is None:
            picked[source.name] = source
        elif _are_rivals(first, source) and not _agree(first, source):
            choose = f"choose with {OPTION}, as in '{source.name}={first.title}'"
            rename = "rename one; or if they are of two drives, save each drive as one file"
            raise InputError(
                f"{shown(first.title)} and {shown(source.title)} could each be {source.name}, and they "
                f"differ; {rename if first.title == source.title else choose}"
            )
        else:
            notes.append(f"Took {shown(first.title)} for {source.name}, and not {shown(source.title)}")
    return picked


def _are_rivals(first: Source, second: Source) -> bool:
    """`vx` comes before `speed` only if they agree, since it may be along a map's x axis."""
    return first.rank == second.rank or (first.name == "speed" and second.rank == (False, 1, False))


def _agree(first: Source, second: Source) -> bool:
    own = first.channel.values * min(first.size or 1.0, 1e9)
    other = second.channel.at(first.channel.time) * min(second.size or 1.0, 1e9)
    return bool(np.median(abs(own - other)) <= SAME_VALUE * max(np.std(own), 0.2 * abs(np.mean(own))))
