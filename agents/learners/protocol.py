"""What a training run asks of a learner."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from slipangle.agents.learners.settings import LearnerSettings
from slipangle.agents.recipes.base import Info
from slipangle.envs.interfaces.shared import DrivingInterface
from slipangle.envs.policies.perceptron import Layer
from slipangle.envs.policies.sight import Sight
from slipangle.physics.common.archives import Arrays


@dataclass(frozen=True)
class Setup:
    """All that a learner is made from."""

    env_id: str
    env_arguments: dict[str, Any]
    """Those of the vector env, apart from `num_envs`, which is among the settings."""
    settings: LearnerSettings
    initial_actions: dict[str, float]
    """By channel, what the untrained network does."""
    seed: int
    threads: int
    sight: Sight | None = None
    """If the env gives an image. The first layers are then its convolutions."""
    blind_to: tuple[str, ...] = ()
    """Entries beside the image that the network does not take."""


class Round(NamedTuple):
    steps: int
    """Env steps that it took, over all cars."""
    episodes: list[Info]
    """The last info of each episode that ended in it."""
    figures: dict[str, float]
    """The learner's own, for the log."""


class Learner(Protocol):
    """Improves a perceptron one short round at a time. It touches no file."""

    @property
    def env(self) -> DrivingInterface:
        """The cars that it learns on. The run changes their rewards and difficulty between rounds."""

    @property
    def output(self) -> Literal["clip", "tanh"]:
        """What turns the last layer's values into actions."""

    def learn_round(self, budget_used: float, steps_left: int, stopped: Callable[[], bool]) -> Round:
        """Drive and update, for about a second at most."""

    def update_average(self, rate: float) -> None:
        """Move the averaged network this share of the way to the learning one."""

    def layers(self) -> tuple[Layer, ...]:
        """A copy of the averaged network, which the run validates and keeps."""

    def export(self, layers: tuple[Layer, ...]) -> bytes | None:
        """A model.zip that acts as `layers` do, if the learner's library has a format of its own."""

    def state(self) -> Arrays:
        """A copy of all that `restore` needs."""

    def restore(self, state: Arrays, steps: int, seed: int) -> None:
        """Go on from a `state` of so many steps, with new random numbers."""

    def close(self) -> None: ...


MakeLearner = Callable[[Setup], Learner]
