"""The step of a batch of one row, where NumPy's small overheads would take twice as long as the physics."""

from typing import Any

import numpy as np

from slipangle.envs.core.batch import STEP, Batch
from slipangle.envs.core.engine import NOTHING
from slipangle.envs.core.reports import END, REWARD, TERMINATED, TRUNCATED

_FLOAT32 = np.dtype(np.float32)


class Lone:
    """Has the results of `Batch.step`, from arrays that it makes once."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self._reports, self._call = batch, batch.reports, batch.engine.call_kernel
        actions = np.empty((1, len(batch.action_names)), np.float32)
        rows = np.empty((1, len(batch.observation_names)), np.float32)
        self._report = np.empty((batch.reports.height, 1))
        self._matrices = actions, rows, NOTHING, self._report
        self._action, self._observation, self._values = actions[0], rows[0], self._report[:, 0]
        self._shape = self._action.shape if batch.action_rows is None else None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of a view would be an array apart."""
        return Lone, (self._batch,)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]] | None:
        """What Gymnasium's `step` returns. None leaves the step, or an error, to the batch."""
        batch, reports = self._batch, self._reports
        if not batch.is_plain or batch.listeners or not reports.latest.size or reports.latest.item(END):
            return None
        is_ready = type(action) is np.ndarray and action.dtype is _FLOAT32 and action.shape == self._shape
        if is_ready and (total := sum(action.tolist())) == total:
            self._action[...] = action
        else:
            self._action[...] = batch.read_actions(action, ())
        self._call(STEP, self._matrices)
        reports.latest, values = self._report, self._values.tolist()
        ends = values[TERMINATED] > 0, values[TRUNCATED] > 0
        return self._observation.copy(), values[REWARD], *ends, reports.info_of(values)
