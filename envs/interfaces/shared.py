"""What the single and the vector env offer beyond Gymnasium's own interface."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.utils import seeding
from numpy.typing import ArrayLike, NDArray

from slipangle.envs.core.batch import Batch
from slipangle.envs.core.goals import checked_goals, reward_for
from slipangle.envs.core.observer import Observations
from slipangle.envs.core.sensor import row_scales
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.core.task import Task
from slipangle.envs.interfaces.display import Display
from slipangle.envs.policies.trained import NetworkPolicy
from slipangle.envs.rollouts.running import Rollout, rollout
from slipangle.physics import Car, Snapshot
from slipangle.physics.common.errors import InputError, UnknownArgumentError, shown, suggestion

RENDER_MODES = ["human", "rgb_array", "state_pixels"]
GoalFunction = Callable[..., Any]


def check_options(options: object) -> Mapping[str, Any]:
    if not isinstance(options, Mapping | None):
        raise InputError(f"options = {shown(options)} must be a dict or None")
    return options or {}


def check_names(task: Task, given: Iterable[str], own: Iterable[str] = ()) -> None:
    """The settings would refuse an unknown name too, but not as Python does, nor suggest the env's `own`."""
    allowed = [*own, *task.settings.names()]
    for name in given:
        if name not in allowed:
            raise UnknownArgumentError(
                f"{name} is not a setting; {suggestion(name, allowed)} (unexpected keyword argument {name!r})"
            )


def find_batch(env: Any) -> Batch:
    """The batch behind an env, through any Gymnasium or Stable-Baselines3 wrappers."""
    batch = getattr(getattr(env, "unwrapped", env), "batch", None)
    if not isinstance(batch, Batch):
        raise InputError(f"env = {shown(env)} must come from gym.make, native gym.make_vec or make_sb3_env")
    return batch


class DrivingInterface:
    batch: Batch
    display: Display
    """Neither of these two is part of the public interface."""

    @property
    def settings(self) -> EnvSettings:
        """The env's arguments, with their defaults."""
        return self.batch.settings

    @property
    def observation_names(self) -> tuple[str, ...]:
        """Of the entries of the observation's row, in order."""
        return self.batch.observation_names

    @property
    def observation_scales(self) -> list[dict[str, Any]]:
        """For each entry of the sensors' row and the first car: entry = (reading - offset) / scale.

        Each has its `name`, `meaning`, `unit`, `scale` and `offset`, and the `low` and `high` of the reading.
        """
        return row_scales(self.batch.task, self.settings, self.cars[0])

    @property
    def action_names(self) -> tuple[str, ...]:
        """Of the action's channels, in order."""
        return self.batch.action_names

    @property
    def action_ranges(self) -> dict[str, tuple[float, float]]:
        """What the actions -1 and 1 stand for, by channel: m/s for `speed`, rad for `steer_angle`."""
        return dict.fromkeys(self.action_names, (-1.0, 1.0)) | (self.settings.action_ranges or {})

    @property
    def action_rows(self) -> NDArray[Any] | None:
        """What each discrete action stands for, by action and channel. None if actions are continuous."""
        return None if self.batch.action_rows is None else self.batch.action_rows.copy()

    @property
    def cars(self) -> tuple[Car, ...]:
        """The models that the rows take in turn."""
        return self.batch.cars

    @property
    def tracks(self) -> tuple[Any, ...]:
        """The pool of tracks or of terrains, in the order of `track_index`."""
        return self.batch.tracks

    @property
    def window_closed(self) -> bool:
        """Whether the user has closed the window of `render_mode="human"`."""
        return self.display.window_closed

    def telemetry(self, *names: str, final: bool = False, all_cars: bool = False) -> dict[str, NDArray[Any]]:
        """The named signals, or all of them, in SI units: a fresh array each, with one row per env.

        With `final`, a row that the last step both ended and reset gives the signals on which it ended.
        With `all_cars`, there is a row for every car of every race: `grid` for the first race, and so on.
        """
        return self.batch.telemetry(*names, final=final, all_cars=all_cars)

    def props(self, final: bool = False) -> dict[str, NDArray[Any]]:
        """Where the props are and what befalls them, by env and by prop. `final` is as for `telemetry`."""
        return self.batch.signals(final).props()

    def rollout(
        self,
        driver: ArrayLike | NetworkPolicy,
        steps: ArrayLike | None = None,
        *,
        autoreset: bool = False,
        keep: Sequence[str] = (),
    ) -> Rollout:
        """Take many steps in one call, with exactly the results of as many calls of `step`.

        Args:
            driver: Actions by step and env, or a trained policy from `load_policy`.
            steps: The most to take, for all rows or by row. By default, as many as there are actions.
            autoreset: Go on into new episodes. Otherwise each row stops where its episode ends.
            keep: What to return of every step: "observation", which is the one acted on; "action", "reward",
                "terminated", "truncated"; or any signal of `telemetry`, as the step left it.
        """
        return rollout(self.batch, driver, steps, autoreset, keep)

    # These three are properties, since libraries know a goal-conditioned env by its having them.

    @property
    def compute_reward(self) -> GoalFunction:
        """`(achieved_goal, desired_goal, info)` gives the reward of a step that ends so. It takes batches."""
        return self._of_goals(reward_for)

    @property
    def compute_terminated(self) -> GoalFunction:
        """Likewise, whether the episode then terminates."""
        return self._of_goals(lambda goals, *others: goals.terminated(*others))

    @property
    def compute_truncated(self) -> GoalFunction:
        """Likewise. It is always false, since the time limit does not depend on the goals."""
        return self._of_goals(lambda goals, _, achieved, desired: np.zeros(achieved.shape[:-1], bool)[()])

    def _of_goals(self, function: Callable[..., Any]) -> GoalFunction:
        if (goals := self.batch.engine.goals) is None:
            raise AttributeError("this env has no goals; Parking-v0 has, unless goals = False")

        def compute(achieved_goal: ArrayLike, desired_goal: ArrayLike, info: Any = None) -> Any:
            return function(goals, self.settings, *checked_goals(goals, achieved_goal, desired_goal))

        return compute

    def set_difficulty(self, difficulty: float) -> None:
        """Let new episodes draw from this share of the pool, easiest first."""
        self.batch.change(difficulty=difficulty)

    def set_reward_weights(self, weights: Mapping[str, float]) -> None:
        """Change the weights of some reward terms, from the next step on."""
        self.batch.change(rewards=weights)

    def set_opponents(self, opponents: Any) -> None:
        """In a race, hand the other cars to new drivers, from the next step on."""
        self.batch.change(opponents=opponents)

    def get_state(self, rows: ArrayLike | None = None) -> Snapshot:
        """A copy of the state of all rows, or of `rows`, with their random streams and pending resets."""
        return self.batch.get_state(rows)

    def set_state(self, snapshot: Snapshot, rows: ArrayLike | None = None) -> Observations:
        """Restore all rows, or `rows`; a snapshot of one row serves them all. Returns the observations."""
        return self.batch.set_state(snapshot, rows)


class GymnasiumInterface(DrivingInterface):
    """Ties the cars' random streams to `np_random`."""

    _np_random: Any
    _np_random_seed: int | None
    metadata: dict[str, Any]
    render_mode: str | None

    def _attach(self, batch: Batch) -> None:
        self.batch, self.display, self.render_mode = batch, Display(batch), batch.settings.render_mode
        modes = [mode for mode in RENDER_MODES if mode != "state_pixels" or self.display.has_camera]
        self.metadata = {**self.metadata, "render_modes": modes, "render_fps": batch.settings.control_hz}
        self._use_seed(batch.first_seed)

    def _use_seed(self, seed: int) -> None:
        self._np_random, self._np_random_seed = seeding.np_random(seed)

    def _drawn_seed(self) -> int | None:
        """Once the user has set `np_random`, which Gymnasium marks with -1, it seeds each unseeded reset."""
        return int(self._np_random.integers(2**63)) if self._np_random_seed == -1 else None
