"""Reads the kernel's report, one column per car, into `info` dicts."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.settings import is_built_in
from slipangle.envs.core.task import NUMBERED_ENDS, REPORTED, Task
from slipangle.physics.simd import Blocks, Readout

REWARD, TERMINATED, TRUNCATED, END = map([*REPORTED].index, ("reward", "terminated", "truncated", "end"))


class EndNames(np.ndarray[Any, Any]):
    """Torch and JAX have no arrays of text, so Gymnasium's conversion wrappers get the reasons' numbers."""

    names = NUMBERED_ENDS

    def __array_finalize__(self, source: Any) -> None:
        self.names = getattr(source, "names", self.names)

    def __dlpack__(self, **options: Any) -> Any:
        matches = np.asarray(self)[..., None] == np.array(self.names, object)
        return matches.argmax(axis=-1).__dlpack__(**options)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """What is computed from the names, such as a mask, is a plain array."""
        return array[()] if return_scalar else np.asarray(array)


class Reports:
    """What the kernel said of each row when it last ran, before any autoreset."""

    def __init__(self, task: Task, cars: Blocks[Any], episodes: Blocks[Any]) -> None:
        fields = list((REPORTED | task.all_statistics).items())
        self._terms, self._first_term, self._cars = task.terms, len(fields), cars
        self._names, self._kinds = zip(*fields[END + 1 :], strict=True)
        self._end_names, self.height = task.end_names, len(fields) + len(task.terms)
        self._not_floats = [(name, kind) for name, kind in fields[END + 1 :] if kind is not float]
        self._reasons = np.array(self._end_names, object)
        at_start = task.episode.set_at_start if is_built_in(task.episode) else task.statistics
        self._at_start = {"track_index": (cars, "ground.course.index")} | {
            name: (episodes, name) for name in at_start
        }
        """Where to read all that is not zero when an episode begins."""
        self._blank = self.info_of([0.0] * self.height)
        self.forget()

    def forget(self) -> None:
        """Empty, as before the first reset."""
        self.latest: Readout = np.empty((0, 0))

    def blank(self) -> Readout:
        """A fresh array for the kernel to fill, since infos that were handed out are views of the last."""
        self.latest = np.empty((self.height, self._cars.count))
        return self.latest

    def info(self, restarted: NDArray[np.bool_] | None = None) -> dict[str, Any]:
        """One array per key, with the values of a new episode in `restarted` rows."""
        report = self.latest
        if restarted is not None:
            report = report.copy()
            report[:, restarted] = 0.0
            for name, values in self._starts(np.flatnonzero(restarted)).items():
                report[END + 1 + self._names.index(name), restarted] = values
        fields = zip(self._names, self._kinds, report[END + 1 : self._first_term], strict=True)
        info: dict[str, Any] = {name: values.astype(kind, copy=False) for name, kind, values in fields}
        info["end_reason"] = reasons = self._reasons[report[END].astype(np.intp)].view(EndNames)
        reasons.names = self._end_names
        info["reward_terms"] = dict(zip(self._terms, report[self._first_term :], strict=True))
        return info

    def row_infos(self, rows: Any) -> list[dict[str, Any]]:
        """One dict of plain Python values for each of some rows."""
        return [self.info_of(values) for values in self.latest[:, rows].T.tolist()]

    def cost_infos(self) -> list[dict[str, Any]]:
        """For each row, a dict of just what safe-RL learners read at every step. Empty with no `cost`."""
        if "cost" not in self._names:
            return [{} for _ in itertools.repeat(None, self._cars.count)]
        return [{"cost": cost} for cost in self.latest[END + 1 + self._names.index("cost")].tolist()]

    def start_infos(self, rows: NDArray[np.intp]) -> list[dict[str, Any]]:
        """`row_infos` of rows that have just been reset, at a fraction of the cost."""
        infos = [self._blank | {"reward_terms": self._blank["reward_terms"].copy()} for _ in range(len(rows))]
        for name, values in self._starts(rows).items():
            for info, value in zip(infos, values.astype(type(self._blank[name])).tolist(), strict=True):
                info[name] = value
        return infos

    def info_of(self, values: list[float]) -> dict[str, Any]:
        """From one row's column of the report."""
        info: dict[str, Any] = dict(zip(self._names, values[END + 1 :]))  # noqa: B905
        for name, kind in self._not_floats:
            info[name] = kind(info[name])
        info["end_reason"] = self._end_names[int(values[END])]
        info["reward_terms"] = dict(zip(self._terms, values[self._first_term :]))  # noqa: B905
        return info

    def _starts(self, rows: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
        return {name: blocks.read(path, rows) for name, (blocks, path) in self._at_start.items()}
