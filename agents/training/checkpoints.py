"""The one file that a run goes on from. It also holds what is needed to restore the others."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field

from slipangle.envs.policies.trained import NetworkPolicy
from slipangle.physics.common import archives
from slipangle.physics.common.archives import Arrays, Header
from slipangle.physics.common.settings import Settings

_POLICY, _HISTORY = "policy/", "history"


class Status(Settings):
    """What a checkpoint stores beside the network, and what `train` reports."""

    steps: int = Field(0, ge=0, description="env steps so far, over all cars")
    seconds: float = Field(0.0, ge=0, description="s of learning so far, validation included")
    budget_used: float = Field(0.0, ge=0, le=1, description="share of the budget")
    recent: dict[str, Any] | None = Field(None, description="results of the latest training episodes")
    latest: dict[str, Any] | None = Field(None, description="results of the last validation, with its steps")
    best: dict[str, Any] | None = Field(None, description="the same for the policy that the run keeps")

    @property
    def finished(self) -> bool:
        return self.budget_used >= 1


@dataclass(frozen=True)
class Copies:
    """What the run's other files should hold."""

    config: Header
    policy: NetworkPolicy
    history: bytes
    model_checksum: int | None
    """The CRC-32 of model.zip, if the learner has one. That file can be made anew from the policy."""


@dataclass(frozen=True)
class Checkpoint:
    status: Status
    tracks: str | None
    """A digest of the run's tracks, unless they are generated."""
    learner: Arrays
    copies: Copies | None
    """Format version 1 has none."""

    def save(self, path: Path) -> None:
        header, arrays = self.status.model_dump(mode="json") | {"tracks": self.tracks}, dict(self.learner)
        if copies := self.copies:
            header["copies"] = {
                "config": copies.config,
                "policy": copies.policy.header.model_dump(mode="json"),
                "model_checksum": copies.model_checksum,
            }
            arrays |= {_POLICY + name: values for name, values in copies.policy.arrays().items()}
            arrays[_HISTORY] = np.frombuffer(copies.history, np.uint8)
        archives.write_arrays(path, "checkpoint", header, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        header, arrays = archives.read_arrays(path, "checkpoint")
        with archives.reading(path, "checkpoint"):
            tracks = header.pop("tracks")
            copies = _take_copies(header.pop("copies"), arrays) if "copies" in header else None
            return cls(Status(**header), tracks, arrays, copies)


def _take_copies(values: Header, arrays: Arrays) -> Copies:
    """What remains in `arrays` is the learner's."""
    layers = {
        name.removeprefix(_POLICY): arrays.pop(name) for name in list(arrays) if name.startswith(_POLICY)
    }
    policy = NetworkPolicy.from_arrays(values.pop("policy"), layers)
    return Copies(policy=policy, history=arrays.pop(_HISTORY).tobytes(), **values)
