"""A recording read back: its table, its episodes, and all that drawing them takes."""

import base64
import io
import json
import math
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.observer import Observations
from slipangle.envs.races.settings import SELF
from slipangle.envs.recording.columns import NO_ENV, PROPS
from slipangle.envs.recording.header import KIND, read_shape
from slipangle.envs.recording.observations import Layout, read_observations
from slipangle.envs.render.scene import CarShape, CarSignals, Entrant, Race, Scene
from slipangle.physics.common.archives import reading, unstamped
from slipangle.physics.common.errors import InputError, check_indices, check_integer, import_extra, shown
from slipangle.physics.common.files import existing_file, user_path
from slipangle.physics.props.reading import MOVED, every_pose
from slipangle.physics.terrains.loading import ground_from_bytes

DataFrame = Any
"""pandas's, which is optional and so is not imported for its types."""
_INDICES = ("car_index", "track_index")
_RESULTS = (
    *("position", "seat", "driver", "env", "start_position", "laps", "has_finished", "finish_time"),
    *("gap_to_leader", "best_lap_time", "contacts", "at_fault_contacts", "wrecks"),
)


def load_recording(path: str | os.PathLike[str]) -> "Recording":
    """Open what a `Recorder` wrote, or what it had written when its process was killed.

    It warns if the recording is unfinished, or if a later one that was to replace it is.
    """
    file = user_path("recording", path)
    for module in "pyarrow", "pandas":
        import_extra(module, "analysis")
    from slipangle.envs.recording.journal import SUFFIX

    finished, journal = existing_file(file), existing_file(f"{file}{SUFFIX}")
    if (found := finished or journal) is None:
        raise InputError(f"recording = {shown(os.fspath(path), 300)} is not a file")
    if finished and journal:
        warnings.warn(_outdated(finished, journal), stacklevel=2)
    with _reading(found):
        data, caveat = _recovered(found) if found.suffix == SUFFIX else (found.read_bytes(), "")
        recording = Recording(found, data)
    if caveat:
        warnings.warn(f"{found}: {caveat}", stacklevel=2)
    return recording


def _outdated(finished: Path, journal: Path) -> str:
    state = "open that to see its rows" if journal.stat().st_size else "it holds no rows"
    return f"{finished} is not the latest recording of its name: {journal} is unfinished; {state}"


def _recovered(journal: Path) -> tuple[bytes, str]:
    """The Parquet file that a journal's whole pieces make, and what it may lack."""
    from slipangle.envs.recording.journal import Pieces
    from slipangle.envs.recording.storage import write_parquet

    with journal.open("rb") as file:
        write_parquet(pieces := Pieces(file), whole := io.BytesIO())
    if pieces.damaged:
        return whole.getvalue(), f"is damaged, and only its first {pieces.rows:,} rows can be read"
    return whole.getvalue(), "its recorder has not closed, so the last steps may be missing"


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    with reading(path, KIND):
        try:
            yield
        except OSError as error:
            # Arrow reports damage as an OSError that has no number.
            raise error if error.errno else ValueError() from None


class Recording:
    """What `load_recording` gives. It holds the compressed file, and unpacks what is asked for."""

    def __init__(self, path: Path, data: bytes) -> None:
        from slipangle.envs.recording.storage import HEADER, SEEDS, TRACK, read_notes

        self.path, self._data, notes = path, data, read_notes(data)
        header = unstamped(notes.get(HEADER, "null"), KIND)
        self.task: str = header["task"]
        self.env_id: str = header["env_id"]
        self.settings: dict[str, Any] = header["settings"]
        self.control_hz: int = self.settings["control_hz"]
        self.units: dict[str, str] = header["units"]
        """By column; "" where there is none."""
        self.cars: dict[int, dict[str, Any]] = {int(i): car["settings"] for i, car in header["cars"].items()}
        """By `car_index`, as `load_car` takes them."""
        self._shapes = {int(index): car["shape"] for index, car in header["cars"].items()}
        self._signals: dict[str, list[str]] = header["signals"]
        self._observed: Layout = header.get("observations", [])
        self._seeds = {(env, episode): seed for env, episode, seed in json.loads(notes[SEEDS])}
        stored = {int(key.removeprefix(TRACK)): text for key, text in notes.items() if key.startswith(TRACK)}
        self.tracks: Mapping[int, Any] = _Tracks(path, stored)
        """The tracks or terrains that were driven on, by `track_index`."""

    @cached_property
    def table(self) -> DataFrame:
        """Every row, as `pandas.read_parquet` gives them."""
        return self._read()

    @cached_property
    def episodes(self) -> DataFrame:
        """A row per episode of an env. `end_reason` is "" if a reset or the recording's end cut it short."""
        table = self._read(["env", "episode", "step", "reward", "end_reason", *_INDICES])
        summary = (
            table[table["env"] != NO_ENV]
            .astype({"reward": float})
            .groupby(["env", "episode"], as_index=False)
            .agg(
                steps=("step", "size"),
                episode_return=("reward", "sum"),
                end_reason=("end_reason", "last"),
                track_index=("track_index", "first"),
                car_index=("car_index", "first"),
            )
        )
        seeds = [self._seeds.get(key) for key in zip(summary["env"], summary["episode"], strict=True)]
        return summary.assign(steps=summary["steps"] - 1, seed=np.array(seeds, object))

    def episode(self, episode: int = 0, env: int | None = None) -> "RecordedEpisode":
        """One episode of one row, by default of the first recorded. Negative numbers count from the last."""
        envs = self.episodes["env"]
        row = int(envs.iloc[0]) if env is None else check_integer("env", env, 0)
        if not (count := int((envs == row).sum())):
            raise InputError(f"env = {row} is not in {self.path}, which has {shown(envs.unique().tolist())}")
        number = check_integer("episode", episode, -count, count - 1) % count
        return self._episode_of(self._read(filters=[("env", "=", row), ("episode", "=", number)]))

    def _episode_of(self, table: DataFrame) -> "RecordedEpisode":
        env, number, car, track = (int(table[name].iloc[0]) for name in ("env", "episode", *_INDICES))
        with _reading(self.path):
            shape = read_shape(self._shapes[car])
        return RecordedEpisode(self, env, number, self.tracks[track], shape, table)

    def _read(self, columns: list[str] | None = None, filters: Any = None) -> DataFrame:
        from slipangle.envs.recording.storage import read_table

        with _reading(self.path):
            table = read_table(self._data, columns, filters)
        if columns is None:
            table.attrs["units"] = dict(self.units)
        return table

    def __repr__(self) -> str:
        return f"Recording({str(self.path)!r}, {self.task}, episodes: {len(self.episodes):,})"


@dataclass(frozen=True, eq=False)
class RecordedEpisode:
    """One car's episode: its first state, then the state after each step."""

    recording: Recording
    env: int
    number: int
    track: Any
    """A `Track` or a `Terrain`."""
    shape: CarShape = field(repr=False)
    table: DataFrame = field(repr=False)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def seat(self) -> int:
        """Which car of its race this is, from 0."""
        return int(self.table["seat"].iloc[0]) if "seat" in self.table else 0

    @cached_property
    def driver(self) -> str:
        """In a race, "self" for a row of the batch, or else the name of the opponent."""
        return str(self.table["driver"].iloc[0]) if "driver" in self.table else SELF

    @cached_property
    def race(self) -> tuple["RecordedEpisode", ...]:
        """Every car of its race over the same steps, by seat. A car alone is the only one."""
        if "race" not in self.table:
            return (self,)
        steps, number = self.table["step"], int(self.table["race"].iloc[0])
        span = [("step", ">=", int(steps.iloc[0])), ("step", "<=", int(steps.iloc[-1]))]
        table = self.recording._read(filters=[("race", "=", number), ("episode", "=", self.number), *span])
        return tuple(
            self if seat == self.seat else self.recording._episode_of(own.reset_index(drop=True))
            for seat, own in table.groupby("seat")
        )

    @property
    def results(self) -> DataFrame:
        """The standings of its race in the last state, with a row for each car, by `position`."""
        if "race" not in self.table:
            raise InputError(f"{self.recording.path} holds {self.recording.task}, which has no races")
        lasts = [car.table[[name for name in _RESULTS if name in car.table]].tail(1) for car in self.race]
        return import_extra("pandas", "analysis").concat(lasts).set_index("position").sort_index()

    @cached_property
    def signals(self) -> dict[str, NDArray[Any]]:
        """The recorded signals as `telemetry()` gives them, but by state. A drawn curve is flattened."""
        return {
            name: self.table[name if parts == [name] else parts].to_numpy()
            for name, parts in self.recording._signals.items()
            if parts[0] in self.table
        }

    @cached_property
    def observations(self) -> Observations:
        """By state, from the first to the last: an array, or a dict of them."""
        if not self.recording._observed:
            raise InputError(f"{self.recording.path} holds no observations; record with observations=True")
        if self.env == NO_ENV:
            raise InputError(
                f"seat {self.seat} is an opponent, and only the rows of a batch have observations"
            )
        with _reading(self.recording.path):
            return read_observations(self.recording._observed, self.table)

    @cached_property
    def props(self) -> dict[str, NDArray[np.float64]]:
        """`position` and `orientation`, as an env's `props()` gives them, but by state."""
        if not self.track.props:
            raise InputError(f"episode {self.number} of env {self.env} is on a track with no props")
        return every_pose(self.track, [*map(self._moved, range(len(self)))])

    def lap(self, number: int = 0) -> "RecordedEpisode":
        """The states of one whole lap, from where the episode began or a race's line. -1 is the last."""
        if "progress" not in self.table:
            raise InputError(f"{self.recording.task} follows no route, so its episodes have no laps")
        reached = np.fmax.accumulate(
            self.table["progress"].to_numpy(float) - self.signals.get("start_to_line", 0)
        )
        first, count = max(math.ceil(reached[0] / self.track.length), 0), reached[-1] // self.track.length
        if not self.track.closed or not count > first:
            cause = f"it covers {reached[-1] - reached[0]:,.0f} m of {self.track!r}"
            raise InputError(f"episode {self.number} of env {self.env} has no whole lap: {cause}")
        laps = range(first, int(count))
        start = laps[check_integer("lap", number, -len(laps), len(laps) - 1)] * self.track.length
        before = max(int(np.searchsorted(reached, start)) - 1, 0)
        after = int(np.searchsorted(reached, start + self.track.length))
        return replace(self, table=self.table.iloc[before : after + 1].reset_index(drop=True))

    def scene(self, index: int) -> Scene:
        """One state, with any race, for the renderer. Signals that were not recorded read as zero."""
        index, settings = check_integer("index", index, -len(self), len(self) - 1), self.recording.settings
        if len(self.race) == 1:
            return Scene(self.track, self.shape, self._state(index), props=self._moved(index))
        cars = tuple(
            Entrant(car.shape, car._state(index), seat, car.driver) for seat, car in enumerate(self.race)
        )
        race = Race(cars, settings["laps"] if self.track.closed else 1, settings["max_wrecks"])
        return Scene(self.track, self.shape, cars[self.seat].signals, race=race, seat=self.seat)

    def _moved(self, index: int) -> NDArray[Any]:
        with _reading(self.recording.path):
            moved = np.frombuffer(self.table[PROPS].iloc[index] if PROPS in self.table else b"", MOVED)
            check_indices(PROPS, moved["number"], moved.shape, len(self.track.props))
        return moved

    def _state(self, index: int) -> CarSignals:
        return {name: values[index] for name, values in self._drawn.items()}

    @cached_property
    def _drawn(self) -> dict[str, NDArray[np.float64]]:
        return {
            name: np.nan_to_num(self.signals[name].astype(float))
            if name in self.signals
            else np.zeros(len(self) if parts == [name] else (len(self), len(parts)))
            for name, parts in self.recording._signals.items()
        }


class _Tracks(Mapping[int, Any]):
    """Unpacks each track when it is first asked for."""

    def __init__(self, path: Path, stored: dict[int, str]) -> None:
        self._path, self._stored, self._unpacked = path, stored, dict[int, Any]()

    def __getitem__(self, index: int) -> Any:
        if index not in self._unpacked:
            text = self._stored[index]
            with _reading(self._path):
                self._unpacked[index] = ground_from_bytes(base64.b64decode(text))
        return self._unpacked[index]

    def __iter__(self) -> Iterator[int]:
        return iter(sorted(self._stored))

    def __len__(self) -> int:
        return len(self._stored)

    def __repr__(self) -> str:
        return repr(dict(self))
