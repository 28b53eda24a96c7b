"""Reads the kernel's report, one column per car, into `info` dicts."""

import itertools
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.task import NUMBERED_ENDS, REPORTED, Task
from slipangle.physics.simd import Blocks, Readout

REWARD, TERMINATED, TRUNCATED, END, TRACK = map(
    [*REPORTED].index, ("reward", "terminated", "truncated", "end", "track_index")
)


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

    def __init__(self, task: Task, cars: Blocks[Any]) -> None:
        fields = list((REPORTED | task.all_statistics).items())
        self._terms, self._first_term, self._cars = task.terms, len(fields), cars
        self._names, self._kinds = zip(*fields[END + 1 :], strict=True)
        self._end_names, self._height = task.end_names, len(fields) + len(task.terms)
        self._reasons = np.array(self._end_names, object)
        self._blank = self._dict([0.0] * self._height)
        self.forget()

    def forget(self) -> None:
        """Empty, as before the first reset."""
        self.latest: Readout = np.empty((0, 0))

    def blank(self) -> Readout:
        """A fresh array for the kernel to fill, since infos that were handed out are views of the last."""
        self.latest = np.empty((self._height, self._cars.count))
        return self.latest

    def info(self, restarted: NDArray[np.bool_] | None = None) -> dict[str, Any]:
        """One array per key, with the values of a new episode in `restarted` rows."""
        report = self.latest
        if restarted is not None:
            report = report.copy()
            report[:, restarted] = 0.0
            report[TRACK, restarted] = self._tracks_of(np.flatnonzero(restarted))
        fields = zip(self._names, self._kinds, report[END + 1 : self._first_term], strict=True)
        info: dict[str, Any] = {name: values.astype(kind, copy=False) for name, kind, values in fields}
        info["end_reason"] = reasons = self._reasons[report[END].astype(np.intp)].view(EndNames)
        reasons.names = self._end_names
        info["reward_terms"] = dict(zip(self._terms, report[self._first_term :], strict=True))
        return info

    def row_infos(self, rows: Any) -> list[dict[str, Any]]:
        """One dict of plain Python values for each of some rows."""
        return [self._dict(values) for values in self.latest[:, rows].T.tolist()]

    def cost_infos(self) -> list[dict[str, Any]]:
        """For each row, a dict of just what safe-RL learners read at every step. Empty with no `cost`."""
        if "cost" not in self._names:
            return [{} for _ in itertools.repeat(None, self._cars.count)]
        return [{"cost": cost} for cost in self.latest[END + 1 + self._names.index("cost")].tolist()]

    def start_infos(self, rows: NDArray[np.intp]) -> list[dict[str, Any]]:
        """`row_infos` of rows that have just been reset, at a fraction of the cost."""
        terms, tracks = self._blank["reward_terms"], self._tracks_of(rows).tolist()
        return [self._blank | {"track_index": track, "reward_terms": terms.copy()} for track in tracks]

    def _dict(self, values: list[float]) -> dict[str, Any]:
        info = dict(zip(self._names, map(operator.call, self._kinds, values[END + 1 :]), strict=True))
        info["end_reason"] = self._end_names[int(values[END])]
        info["reward_terms"] = dict(zip(self._terms, values[self._first_term :], strict=True))
        return info

    def _tracks_of(self, rows: NDArray[np.intp]) -> NDArray[np.int32]:
        return self._cars.read("ground.course.index", rows)
