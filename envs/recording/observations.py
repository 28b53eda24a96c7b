"""Observations in a recording: whole arrays while it grows, and on disk a column per value or per image."""

import functools
import math
from typing import Any

import numpy as np
from gymnasium.spaces import Dict
from gymnasium.vector.utils import create_empty_array
from numpy.typing import NDArray

from slipangle.envs.core.batch import Batch, Step, overlaid
from slipangle.envs.core.goals import OBSERVATION
from slipangle.envs.core.observer import Observations, by_part
from slipangle.envs.core.sensor import STATE
from slipangle.envs.recording.columns import Columns

PREFIX = "observation"
MOST_COLUMNS = 255
"""Of an array. The smallest picture has one value more."""
Layout = list[dict[str, Any]]
"""For each array of an observation: its `key`, which is None outside a dict, its `shape` and `columns`.

A large one has a `dtype` too, and one column that holds its bytes.
"""


class Watched:
    """The observations of some rows. Unless they are `wanted`, there are none."""

    def __init__(self, batch: Batch, rows: NDArray[np.intp], wanted: bool) -> None:
        self.rows, self._space, self.layout = rows, batch.observation_space, _layout(batch) if wanted else []

    def of(self, seen: Observations) -> Columns:
        if not self.layout:
            return {}
        if seen is None:
            own: Observations = create_empty_array(self._space, len(self.rows))
        else:
            own = by_part(lambda values: values[self.rows], seen)
        return {part["columns"][0]: own if part["key"] is None else own[part["key"]] for part in self.layout}

    def after(self, step: Step, same_step: bool) -> Columns:
        """In the states that a step led to, before any reset."""
        seen = step.observations
        if self.layout and same_step and step.final_observations is not None:
            ended = np.flatnonzero(step.terminated | step.truncated)
            seen = by_part(functools.partial(overlaid, ended), seen, step.final_observations)
        return self.of(seen)

    def split(self, columns: Columns) -> Columns:
        """With the columns on disk, in place of the arrays that `of` gave."""
        for part in self.layout:
            values = columns.pop(part["columns"][0])
            if "dtype" in part:
                columns[part["columns"][0]] = np.array([each.tobytes() for each in values], object)
            else:
                columns |= zip(part["columns"], values.reshape(len(values), -1).T.copy(), strict=True)
        return columns


def _layout(batch: Batch) -> Layout:
    space, layout = batch.observation_space, []
    for key, box in space.items() if isinstance(space, Dict) else [(None, space)]:
        shape, stem = box.shape or (), PREFIX if key is None else f"{PREFIX}.{key}"
        part: dict[str, Any] = {"key": key, "shape": shape}
        if key in (None, STATE, OBSERVATION) and shape == (len(batch.observation_names),):
            part["columns"] = [f"{PREFIX}.{name}" for name in batch.observation_names]
        elif math.prod(shape) > MOST_COLUMNS:
            part |= {"columns": [stem], "dtype": np.dtype(box.dtype).str}
        else:
            part["columns"] = ["_".join(map(str, (stem, *place))) for place in np.ndindex(shape)]
        layout.append(part)
    return layout


def _values(part: dict[str, Any], table: Any) -> Any:
    values = table[part["columns"]].to_numpy()
    return np.frombuffer(bytearray().join(values[:, 0]), part["dtype"]) if "dtype" in part else values


def read_observations(layout: Layout, table: Any) -> Observations:
    parts = {part["key"]: _values(part, table).reshape(-1, *part["shape"]) for part in layout}
    return parts.get(None, parts)
