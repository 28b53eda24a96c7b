"""How far a training run has come."""

from typing import Any

from pydantic import Field

from slipangle.physics.settings import Settings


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
