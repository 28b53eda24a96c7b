"""One race behind PettingZoo's parallel interface."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Space, flatten, flatten_space
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from slipangle.envs.core.observer import Observations, row_of
from slipangle.envs.core.start_options import OPTION_NAMES
from slipangle.envs.interfaces.shared import DrivingInterface, check_names, check_options
from slipangle.envs.interfaces.vector import DrivingVectorEnv
from slipangle.envs.races.settings import SELF, RaceSettings
from slipangle.envs.registry import find_task
from slipangle.physics.common.errors import InputError, shown

ByAgent = dict[str, Any]


class DrivingParallelEnv(DrivingInterface, ParallelEnv):  # type: ignore[misc]
    """What `parallel_env` gives. An agent is named after its car's place in the race's lists: `car_0` on."""

    def __init__(self, env_id: str, max_episode_steps: int | None = None, **settings: Any) -> None:
        if not issubclass((task := find_task(env_id, "env_id")).settings, RaceSettings):
            raise InputError(f"the cars of {task.env_id} never meet; take slipangle/GrandPrix-v0")
        check_names(task, settings := {"opponents": SELF} | settings, ["max_episode_steps"])
        seats = task.settings(
            **{name: settings[name] for name in {"grid", "opponents"} & {*settings}}
        ).lineup.seats
        self._envs = envs = DrivingVectorEnv(
            task.env_id,
            len(seats),
            autoreset_mode="Disabled",
            max_episode_steps=max_episode_steps,
            **settings,
        )
        self.batch, self.display, self.render_mode = envs.batch, envs.display, envs.render_mode
        self.metadata = {
            "name": task.env_id,
            "render_modes": envs.metadata["render_modes"],
            "render_fps": envs.metadata["render_fps"],
        }
        self.possible_agents = [f"car_{seat}" for seat in seats]
        self.agents: list[str] = []
        self.observation_spaces = self._for_each(envs.single_observation_space)
        self.action_spaces = self._for_each(envs.single_action_space)
        self.state_space = flatten_space(batch_space(envs.single_observation_space, len(seats)))

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Options are those of the vector env. As PettingZoo asks, any others are ignored."""
        known = {name: value for name, value in check_options(options).items() if name in OPTION_NAMES}
        observations, _ = self._envs.reset(seed=seed, options=known)
        self.agents = list(self.possible_agents)
        return self._observed(observations), self._infos()

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if self.batch.reports.latest.size and not self.agents and not actions:
            return {}, {}, {}, {}, {}
        if not isinstance(actions, Mapping) or actions.keys() != {*self.possible_agents}:
            given = [*actions] if isinstance(actions, Mapping) else actions
            raise InputError(
                f"actions = {shown(given)} must be a dict with {', '.join(self.possible_agents)}"
            )
        step = self.batch.step([actions[agent] for agent in self.possible_agents])
        self.display.show()
        self.agents = [] if step.terminated[0] or step.truncated[0] else self.agents
        rewards, terminated, truncated = (self._by_agent(each.tolist()) for each in step[1:4])
        return self._observed(step.observations), rewards, terminated, truncated, self._infos()

    def state(self) -> NDArray[Any]:
        """All agents' observations in one row, for a central critic."""
        return np.asarray(flatten(self._envs.observation_space, self.batch.observe()))

    def set_state(self, snapshot: Any, rows: Any = None) -> ByAgent:
        observations = super().set_state(snapshot, rows)
        self.agents = [] if snapshot.fields["task.end"].any() else list(self.possible_agents)
        return self._observed(observations)

    def render(self) -> Any:
        return self.display.rendered([0])[0]

    def close(self) -> None:
        self._envs.close()

    def _for_each(self, space: Space[Any]) -> ByAgent:
        """Each has random numbers of its own."""
        return {agent: copy.deepcopy(space) for agent in self.possible_agents}

    def _by_agent(self, values: Any) -> ByAgent:
        return dict(zip(self.possible_agents, values, strict=True))

    def _observed(self, observations: Observations) -> ByAgent:
        return self._by_agent(row_of(observations, row) for row in range(len(self.possible_agents)))

    def _infos(self) -> ByAgent:
        return self._by_agent(self.batch.reports.row_infos(slice(None)))
