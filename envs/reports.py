"""Reads the kernel's report, one row per car, into `info` dicts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.episode import End, Task
from slipangle.envs.kernel import REPORTED
from slipangle.physics.simd import Matrix

END_NAMES = np.array(["" if end is End.RUNNING else end.name.lower() for end in End], object)
REWARD, TERMINATED, TRUNCATED, END, _, TRACK = range(6)


class EndNames(np.ndarray[Any, Any]):
    """Torch and JAX have no arrays of text, so Gymnasium's conversion wrappers get the numbers of `End`."""

    def __dlpack__(self, **options: Any) -> Any:
        return (np.asarray(self)[..., None] == END_NAMES).argmax(axis=-1).__dlpack__(**options)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """What is computed from the names, such as a mask, is a plain array."""
        return array[()] if return_scalar else np.asarray(array)


class ReportFormat:
    def __init__(self, task: Task) -> None:
        columns = list((REPORTED | task.statistics).items())
        self._fields = [(column, *field) for column, field in enumerate(columns) if column > END]
        self._terms, self._first_term = task.terms, len(columns)
        self.width = len(columns) + len(task.terms)

    def arrays(self, report: Matrix) -> dict[str, Any]:
        """One array per key, by car."""
        columns = report.T.astype(float, order="C")
        info: dict[str, Any] = {name: columns[at].astype(kind, copy=False) for at, name, kind in self._fields}
        info["end_reason"] = END_NAMES[columns[END].astype(np.intp)].view(EndNames)
        info["reward_terms"] = dict(zip(self._terms, columns[self._first_term :], strict=True))
        return info

    def dicts(self, report: Matrix) -> list[dict[str, Any]]:
        """One dict of plain Python values per car."""
        return [self._dict(row) for row in report.tolist()]

    def _dict(self, row: list[float]) -> dict[str, Any]:
        info = {name: kind(row[at]) for at, name, kind in self._fields}
        info["end_reason"] = END_NAMES[int(row[END])]
        info["reward_terms"] = dict(zip(self._terms, row[self._first_term :], strict=True))
        return info

    def fresh(self, tracks: NDArray[np.int32]) -> Matrix:
        """The report of episodes that have just begun."""
        report = np.zeros((len(tracks), self.width), np.float32)
        report[:, TRACK] = tracks
        return report
