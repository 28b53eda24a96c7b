"""What the single and the vector env offer beyond Gymnasium's own interface."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike, NDArray

from slipangle.envs.core.batch import Batch
from slipangle.envs.core.rollouts import Rollout, TrainedPolicy, rollout
from slipangle.envs.core.settings import EnvSettings
from slipangle.physics import Car, Snapshot, Track
from slipangle.physics.common.errors import InputError, shown

RENDER_MODES = ["human", "rgb_array"]


def check_options(options: object) -> Mapping[str, Any]:
    if not isinstance(options, Mapping | None):
        raise InputError(f"options = {shown(options)} must be a dict or None")
    return options or {}


def find_batch(env: Any) -> Batch:
    """The engine behind an env, through any Gymnasium or Stable-Baselines3 wrappers."""
    batch = getattr(getattr(env, "unwrapped", env), "batch", None)
    if not isinstance(batch, Batch):
        raise InputError(f"env = {shown(env)} must come from gym.make, native gym.make_vec or make_sb3_env")
    return batch


class DrivingInterface:
    batch: Batch
    """The engine. It is not part of the public interface."""

    @property
    def settings(self) -> EnvSettings:
        """The env's arguments, with their defaults."""
        return self.batch.settings

    @property
    def observation_names(self) -> tuple[str, ...]:
        return self.batch.observation_names

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.batch.action_names

    @property
    def cars(self) -> tuple[Car, ...]:
        return self.batch.cars

    @property
    def tracks(self) -> tuple[Track, ...]:
        """The pool, in the order of `track_index`."""
        return self.batch.tracks

    @property
    def window_closed(self) -> bool:
        """Whether the user has closed the window of `render_mode="human"`."""
        return self.batch.display.window_closed

    def telemetry(self, *names: str, final: bool = False) -> dict[str, NDArray[Any]]:
        """The named signals, or all of them, in SI units: a fresh array each, with one row per env.

        With `final`, a row that the last step both ended and reset gives the signals on which it ended.
        """
        return self.batch.telemetry(*names, final=final)

    def rollout(
        self,
        driver: ArrayLike | TrainedPolicy,
        steps: ArrayLike | None = None,
        *,
        autoreset: bool = False,
        keep: Sequence[str] = (),
    ) -> Rollout:
        """Take many steps in one call, with exactly the results of as many calls of `step`.

        Args:
            driver: Actions by step, env and channel, or a trained policy from `load_policy`.
            steps: The most to take, for all rows or by row. By default, as many as there are actions.
            autoreset: Go on into new episodes. Otherwise each row stops where its episode ends.
            keep: What to return of every step: "observation", which is the one acted on; "action", "reward",
                "terminated", "truncated"; or any signal of `telemetry`, as the step left it.
        """
        return rollout(self.batch, driver, steps, autoreset, keep)

    def set_difficulty(self, difficulty: float) -> None:
        """Let new episodes draw from this share of the pool, easiest first."""
        self.batch.set_difficulty(difficulty)

    def set_reward_weights(self, weights: Mapping[str, float]) -> None:
        """Change the weights of some reward terms, from the next step on."""
        self.batch.set_reward_weights(weights)

    def get_state(self, rows: ArrayLike | None = None) -> Snapshot:
        """A copy of the state of all rows, or of `rows`, with their random streams and pending resets."""
        return self.batch.get_state(rows)

    def set_state(self, snapshot: Snapshot, rows: ArrayLike | None = None) -> NDArray[Any]:
        """Restore all rows, or `rows`; a snapshot of one row serves them all. Returns the observations."""
        return self.batch.set_state(snapshot, rows)

    def _show(self) -> None:
        if self.settings.render_mode == "human":
            self.batch.display.show(self.batch.frame(0))
