"""Reads the kernel's report, one column per car, into `info` dicts."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.episode import End, Task
from slipangle.envs.core.kernel import REPORTED
from slipangle.physics.simd import Readout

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
        fields = list((REPORTED | task.statistics).items())
        self._terms, self._first_term = task.terms, len(fields)
        self._names, self._kinds = zip(*fields[END + 1 :], strict=True)
        self.height = len(fields) + len(task.terms)
        self._blank = self._dict([0.0] * self.height)

    def arrays(self, report: Readout) -> dict[str, Any]:
        """One array per key, by car. Those of floats are views of the report."""
        fields = zip(self._names, self._kinds, report[END + 1 : self._first_term], strict=True)
        info: dict[str, Any] = {name: values.astype(kind, copy=False) for name, kind, values in fields}
        info["end_reason"] = END_NAMES[report[END].astype(np.intp)].view(EndNames)
        info["reward_terms"] = dict(zip(self._terms, report[self._first_term :], strict=True))
        return info

    def dicts(self, report: Readout) -> list[dict[str, Any]]:
        """One dict of plain Python values per car."""
        return [self._dict(values) for values in report.T.tolist()]

    def _dict(self, values: list[float]) -> dict[str, Any]:
        info = dict(zip(self._names, map(operator.call, self._kinds, values[END + 1 :]), strict=True))
        info["end_reason"] = END_NAMES[int(values[END])]
        info["reward_terms"] = dict(zip(self._terms, values[self._first_term :], strict=True))
        return info

    def fresh(self, tracks: NDArray[np.int32]) -> Readout:
        """The report of episodes that have just begun."""
        report = np.zeros((self.height, len(tracks)))
        report[TRACK] = tracks
        return report

    def fresh_dicts(self, tracks: NDArray[np.int32]) -> list[dict[str, Any]]:
        """`dicts` of a `fresh` report, at a fraction of the cost."""
        terms = self._blank["reward_terms"]
        return [self._blank | {"track_index": at, "reward_terms": terms.copy()} for at in tracks.tolist()]
