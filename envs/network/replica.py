"""One side's copy of a race. It follows from the terms and everyone's controls, bit for bit."""

import hashlib
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slipangle.envs.core.actions import CONTROLS
from slipangle.envs.core.aids import AIDS
from slipangle.envs.core.batch import Batch
from slipangle.envs.core.reports import END
from slipangle.envs.network.messages import FULL, Terms
from slipangle.envs.network.terms import batch_of
from slipangle.envs.races.settings import RaceSettings

Levels = NDArray[np.int16]
"""`CONTROLS` on the last axis, as they travel."""
_RESULTS = (
    "position",
    "has_finished",
    "finish_time",
    "best_lap_time",
    "contacts",
    "at_fault_contacts",
    "wrecks",
)


def as_levels(controls: ArrayLike) -> Levels:
    return np.asarray(np.rint(np.clip(np.nan_to_num(controls), -1.0, 1.0) * FULL), np.int16)


def memory_of(batch: Batch) -> list[NDArray[np.uint8]]:
    """All that changes in a race with no delays. Batches on the same terms lay it out alike."""
    return [each.array.view(np.uint8) for each in (batch.fleet.cars, batch.engine.episodes)]


class Replica:
    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.batch = batch_of(terms, actions=CONTROLS, sensors=("task",), **dict.fromkeys(AIDS, False))
        self.grid, self.rate = self.batch.num_envs, self.batch.settings.control_hz
        self.steps, self._memory = 0, memory_of(self.batch)
        self._blank = self.saved()

    def begin(self, race: int) -> None:
        """What an earlier race left in memory goes, since a player may have missed that one."""
        self.restore(self._blank)
        first = self.terms.seed + race * self.grid
        self.batch.reset(range(first, first + self.grid), None, {"track": race % len(self.batch.tracks)})

    def step(self, levels: Levels) -> NDArray[np.float32]:
        """Returns the rewards."""
        self.steps += 1
        return self.batch.step(levels / np.float32(FULL)).rewards

    @property
    def is_over(self) -> bool:
        return bool(self.batch.reports.latest[END, 0])

    @property
    def names(self) -> tuple[str, ...]:
        return cast(RaceSettings, self.batch.settings).driver_names

    def checksum(self) -> str:
        return hashlib.sha256(b"".join(each.data for each in self._memory)).hexdigest()[:16]

    def saved(self) -> tuple[Any, ...]:
        """Far quicker than a snapshot, and good for this copy alone."""
        return self.steps, self.batch.reports.latest, [each.copy() for each in self._memory]

    def restore(self, saved: tuple[Any, ...]) -> None:
        self.steps, self.batch.reports.latest, memory = saved
        for own, kept in zip(self._memory, memory, strict=True):
            own[:] = kept

    def result(self, race: int) -> dict[str, Any]:
        infos = self.batch.reports.row_infos(slice(None))
        cars = [
            {"seat": seat, "name": self.names[seat], **{key: info[key] for key in _RESULTS}}
            for seat, info in enumerate(infos)
        ]
        return {
            "race": race,
            "track": self.batch.tracks[infos[0]["track_index"]].name,
            "seconds": self.steps / self.rate,
            "checksum": self.checksum(),
            "standings": sorted(cars, key=lambda car: car["position"]),
        }
