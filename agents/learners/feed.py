"""From what the env of a run observes to the rows of floats that its networks take."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from slipangle.agents.learners.protocol import Setup
from slipangle.agents.learners.sb3_env import DrivingVecEnv
from slipangle.agents.learners.teachers import teachers_sensors
from slipangle.envs.core.goals import without_goals
from slipangle.envs.core.observer import Observations, by_part
from slipangle.envs.core.sensor import MAX_OBSERVATIONS
from slipangle.envs.policies.sight import split
from slipangle.envs.registry import find_task
from slipangle.physics.common.errors import InputError, check_choice, shown

MAX_BYTES = 8 * 2**30
"""Of the shrunk images that a learner holds."""

Rows = NDArray[np.float32]


class Feed(VecEnvWrapper):
    """A row is the shrunk image, if there is one, then the actor's entries.

    The env inside also carries any sensors that only the teacher or the critic reads.
    """

    def __init__(self, setup: Setup) -> None:
        arguments, self._sight = setup.env_arguments, setup.sight
        own = _sensors(setup)
        unseen = dict.fromkeys(getattr(setup.settings, "critic_sensors", ())) | teachers_sensors(setup)
        more = {name: values for name, values in unseen.items() if name not in own}
        arguments = (
            arguments | {"sensors": (*own, *more)} | {name: each for name, each in more.items() if each}
        )
        self.env = DrivingVecEnv(setup.env_id, setup.settings.num_envs, **arguments)
        self.columns = _actors_columns(self.env.observation_names, own, setup.blind_to)
        self._is_plain = not (self._sight or more or self.env.batch.engine.goals)
        self.width = len(self.columns) + (self._sight.inputs if self._sight else 0)
        space = self.env.observation_space if self._is_plain else Box(-5.0, 5.0, (self.width,), np.float32)
        super().__init__(self.env, space, Box(-1.0, 1.0, (len(self.env.action_names),), np.float32))

    def rows(self, observations: Observations, out: Rows | None = None) -> Rows:
        state = self.state(observations)
        if self._sight is None:
            return state if self._is_plain else state[:, self.columns]
        image = split(observations)[0]
        rows = np.empty((len(image), self.width), np.float32) if out is None else out
        self._sight.fill(rows, image)
        if self.columns:
            rows[:, self._sight.inputs :] = state[:, self.columns]
        return rows

    def state(self, observations: Observations) -> Rows:
        """All entries, whoever reads them."""
        found: Rows = split(observations)[1] if self._sight else without_goals(observations)
        return found

    def actions(self, wished: NDArray[Any]) -> NDArray[Any]:
        """With an image, those of the stored policy: within the env's space, which may begin at 0."""
        return np.maximum(wished, self.env.batch.action_space.low) if self._sight else wished

    def step_async(self, actions: NDArray[Any]) -> None:
        self.env.step_async(self.actions(actions))

    def reset(self) -> Rows:
        return self.rows(self.env.reset())

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.env.step_wait()
        for info in () if self._is_plain else (infos[row] for row in np.flatnonzero(dones)):
            last = by_part(lambda values: values[None], info["terminal_observation"])
            info["terminal_observation"] = self.rows(last)[0]
        return self.rows(observations), rewards, dones, infos


def check_sizes(setup: Setup, entries: int) -> None:
    """Refuse images that would not fit in memory, or in a stored policy beside so many entries."""
    if (sight := setup.sight) is None:
        return
    (subject, count), advice = setup.settings.rows_held, f"or raise shrink = {sight.shrink}"
    if (size := 4 * sight.inputs * count) > MAX_BYTES:
        need = f"{size / 2**30:,.1f} GiB for images of {sight.shape}"
        raise InputError(
            f"{subject} needs {need}, and at most {MAX_BYTES >> 30} are allowed; lower it, {advice}"
        )
    sides, channels = zip(*setup.settings.convolutions, strict=True)
    patches = [side**2 * old for side, old in zip(sides, [sight.channels, *channels], strict=False)]
    if (most := max(*patches, sight.features(channels[-1]) + entries)) > MAX_OBSERVATIONS:
        raise InputError(
            f"convolutions = {shown(setup.settings.convolutions)} give a layer {most:,} inputs, and at most "
            f"{MAX_OBSERVATIONS:,} are allowed; use fewer channels, {advice}"
        )


def _actors_columns(names: tuple[str, ...], sensors: tuple[str, ...], blind_to: tuple[str, ...]) -> list[int]:
    own = {name: column for column, name in enumerate(names) if name.partition(".")[0] in sensors}
    for name in blind_to:
        check_choice("blind_to", name, own)
    return [column for name, column in own.items() if name not in blind_to]


def _sensors(setup: Setup) -> tuple[str, ...]:
    given: Any = setup.env_arguments.get("sensors", find_task(setup.env_id).settings().sensors)
    return tuple(given)
