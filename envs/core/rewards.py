"""How a task declares the weights of its reward terms."""

from pydantic import Field

from slipangle.physics.common.settings import Settings

MAX_WEIGHT = 1e9


def weight(default: float, description: str | None) -> float:
    """Declares the weight of a reward term."""
    return Field(default, ge=-MAX_WEIGHT, le=MAX_WEIGHT, description=description)


class Rewards(Settings):
    """The term that every task has."""

    crash: float = weight(-5.0, "once, for any terminating end but the finish")
