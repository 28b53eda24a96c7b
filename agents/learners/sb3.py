"""PPO and SAC from Stable-Baselines3, behind the few operations that a training run needs."""

import io
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat
from stable_baselines3.common.utils import FloatSchedule

from slipangle.agents.learners.sb3_env import DrivingVecEnv
from slipangle.agents.learners.settings import LearnerSettings
from slipangle.agents.policies.trained import DRIVER_SETTINGS, NetworkPolicy, PolicyHeader
from slipangle.agents.recipes.base import Info
from slipangle.agents.training.config import TrainConfig
from slipangle.envs.registry import find_task
from slipangle.physics.common import archives
from slipangle.physics.common.errors import InputError
from slipangle.physics.common.writing import replacing

SAC_ROUND_UPDATES = 128
"""Gradient steps between two looks at the budget: under a second."""

_ACTIVATIONS = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}
_NOT_SB3_ARGUMENTS = set(LearnerSettings.model_fields) - {"learning_rate", "gamma", "batch_size"}
# SB3 picks the buffer's class again on loading, and warns about n_steps if it finds one stored.
_NOT_SAVED = ("_last_obs", "_last_original_obs", "_last_episode_starts", "replay_buffer_class")


class Learner(ABC):
    """An SB3 model that learns one short round at a time, and whose state is plain arrays."""

    output: ClassVar[str]
    """What turns the last layer's values into actions."""
    model: PPO | SAC
    round_steps: int

    def __init__(self, config: TrainConfig, env: DrivingVecEnv, seed: int) -> None:
        self.config, self.env = config, env
        settings = config.learner
        network = {
            "net_arch": list(settings.net_arch),
            "activation_fn": _ACTIVATIONS[settings.activation],
        }
        arguments = settings.model_dump(exclude=_NOT_SB3_ARGUMENTS)
        self._build(arguments | {"env": env, "seed": seed, "device": "cpu", "policy_kwargs": network})
        initial = [config.initial_actions.get(name, 0.0) for name in env.action_names]
        self._linear_layers()[-1].bias.detach().copy_(torch.tensor(initial))
        self._average = {name: tensor.detach().clone() for name, tensor in self._tensors().items()}

    @abstractmethod
    def _build(self, arguments: dict[str, Any]) -> None:
        """Set `model` and `round_steps`."""

    @abstractmethod
    def _actor(self) -> list[torch.nn.Module]:
        """The layers from the observation to the mean action."""

    @abstractmethod
    def _optimisers(self) -> dict[str, torch.optim.Optimizer]: ...

    def _tensors(self) -> dict[str, torch.Tensor]:
        """Everything that gradients change, by name."""
        return self.model.policy.state_dict()

    @contextmanager
    def learning(self, log_folder: Path) -> Iterator[None]:
        """Open the TensorBoard log and set torch up for small networks, until the block ends."""
        threads, checks = torch.get_num_threads(), torch.distributions.Distribution._validate_args
        torch.set_num_threads(self.config.threads)
        torch.distributions.Distribution.set_default_validate_args(False)
        self.model.set_logger(Logger(str(log_folder), [TensorBoardOutputFormat(str(log_folder))]))
        try:
            yield
        finally:
            self.model.logger.close()
            torch.set_num_threads(threads)
            torch.distributions.Distribution.set_default_validate_args(checks)

    def learn_round(self, budget_used: float, stopped: Callable[[], bool]) -> list[Info]:
        """Drive and update once. Returns the last info of each episode that ended meanwhile."""
        episodes: list[Info] = []

        def on_step(variables: dict[str, Any], _: dict[str, Any]) -> bool:
            episodes.extend(variables["infos"][row] for row in np.flatnonzero(variables["dones"]))
            return not stopped()

        self._follow_schedules(budget_used)
        steps_left = (self.config.steps or sys.maxsize) - self.model.num_timesteps
        self._learn(min(self.round_steps, steps_left), on_step)
        if not all(tensor.isfinite().all() for tensor in self._tensors().values()):
            raise InputError(
                f"the network diverged; lower learning_rate = {self.config.learner.learning_rate}"
            )
        return episodes

    def update_average(self, rate: float) -> None:
        for name, tensor in self._tensors().items():
            self._average[name].lerp_(tensor.detach(), rate)

    @contextmanager
    def _averaged(self) -> Iterator[None]:
        """Give the model its averaged weights, until the block ends."""
        latest = {name: tensor.detach().clone() for name, tensor in self._tensors().items()}
        self._load(self._average)
        try:
            yield
        finally:
            self._load(latest)

    def _load(self, values: dict[str, torch.Tensor]) -> None:
        for name, tensor in self._tensors().items():
            tensor.detach().copy_(values[name])

    def log(self, figures: dict[str, float]) -> dict[str, float]:
        """Write to TensorBoard, and return, these figures and those that SB3 has recorded since last time."""
        for name, value in figures.items():
            self.model.logger.record(name, value)
        logged = {name: float(value) for name, value in self.model.logger.name_to_value.items()}
        self.model.logger.dump(self.model.num_timesteps)
        return logged

    def policy(self) -> NetworkPolicy:
        config = self.config
        header = PolicyHeader(
            task=config.task,
            env_id=find_task(config.task).env_id,
            env={name: config.env[name] for name in DRIVER_SETTINGS},
            observation_names=self.env.observation_names,
            action_names=self.env.action_names,
            control_hz=config.env["control_hz"],
            activation=config.learner.activation,
            output=self.output,
        )
        with self._averaged():
            layers = tuple((_array(each.weight.T), _array(each.bias)) for each in self._linear_layers())
        return NetworkPolicy(header, layers)

    def save_model(self, path: Path) -> None:
        """Write SB3's own file, for users' SB3 code. It holds pickles, so nothing here reads it."""
        content = io.BytesIO()
        with self._averaged():
            self.model.save(content, exclude=_NOT_SAVED)
        with replacing(path) as file:
            file.write(content.getvalue())

    def state(self) -> archives.Arrays:
        arrays = {f"network/{name}": _array(tensor) for name, tensor in self._tensors().items()}
        arrays |= {f"average/{name}": _array(tensor) for name, tensor in self._average.items()}
        for owner, optimiser in self._optimisers().items():
            for index, moments in optimiser.state_dict()["state"].items():
                arrays |= {f"{owner}/{index}/{name}": _array(value) for name, value in moments.items()}
        return arrays

    def restore(self, arrays: archives.Arrays, steps: int) -> None:
        self.model.num_timesteps = steps
        for name, tensor in self._tensors().items():
            if (stored := arrays[f"network/{name}"]).shape != tensor.shape:
                raise InputError(f"{name} has shape {stored.shape}; the config needs {tuple(tensor.shape)}")
            tensor.detach().copy_(torch.from_numpy(stored))
            self._average[name] = torch.tensor(arrays[f"average/{name}"])
        for owner, optimiser in self._optimisers().items():
            optimiser.load_state_dict(optimiser.state_dict() | {"state": _moments(arrays, owner)})

    def _follow_schedules(self, budget_used: float) -> None:
        self.model.lr_schedule = FloatSchedule(self.config.learner.learning_rate_at(budget_used))

    def _linear_layers(self) -> list[torch.nn.Linear]:
        return [layer for layer in self._actor() if isinstance(layer, torch.nn.Linear)]

    def _learn(self, steps: int, on_step: Any = None) -> None:
        never: Any = None
        self.model.learn(steps, on_step, log_interval=never, reset_num_timesteps=False)


class PPOLearner(Learner):
    output = "clip"
    model: PPO

    def _build(self, arguments: dict[str, Any]) -> None:
        arguments["policy_kwargs"]["log_std_init"] = arguments.pop("log_std_init")
        del arguments["log_std_final"], arguments["bounds_coef"]
        self.model = PPO("MlpPolicy", **arguments)
        self.round_steps = self.model.n_steps * self.env.num_envs
        if self.config.ppo.bounds_coef:
            self.model.policy.action_net.register_forward_hook(self._pull_into_bounds)

    def _pull_into_bounds(self, _layer: Any, _inputs: Any, means: torch.Tensor) -> None:
        """Add the bounds loss, which SB3 lacks. Far outside them, all noise is clipped and none explores."""
        if means.requires_grad:
            excess = (means - means.clamp(-1, 1)).detach()
            pull = excess * (2 * self.config.ppo.bounds_coef / len(means))
            means.register_hook(lambda gradient: gradient + pull)  # type: ignore[no-untyped-call]

    def _actor(self) -> list[torch.nn.Module]:
        return [*self.model.policy.mlp_extractor.policy_net, self.model.policy.action_net]

    def _optimisers(self) -> dict[str, torch.optim.Optimizer]:
        return {"optimiser": self.model.policy.optimizer}

    def _follow_schedules(self, budget_used: float) -> None:
        super()._follow_schedules(budget_used)
        self.model.policy.log_std.detach().clamp_(max=self.config.ppo.log_std_limit(budget_used))


class SACLearner(Learner):
    output = "tanh"
    model: SAC

    def _build(self, arguments: dict[str, Any]) -> None:
        settings = self.config.sac
        if arguments.pop("learn_ent_coef"):
            arguments["ent_coef"] = f"auto_{settings.ent_coef}"
        if settings.target_entropy is None:
            arguments["target_entropy"] = "auto"
        self.model = SAC("MlpPolicy", **arguments)
        updates = max(SAC_ROUND_UPDATES // settings.gradient_steps, 1)
        self.round_steps = updates * settings.train_freq * settings.num_envs

    def _actor(self) -> list[torch.nn.Module]:
        return [*self.model.actor.latent_pi, self.model.actor.mu]

    def _optimisers(self) -> dict[str, torch.optim.Optimizer]:
        optimisers = {
            "actor_optimiser": self.model.actor.optimizer,
            "critic_optimiser": self.model.critic.optimizer,
            "entropy_optimiser": self.model.ent_coef_optimizer,
        }
        return {name: each for name, each in optimisers.items() if each is not None}

    def _tensors(self) -> dict[str, torch.Tensor]:
        entropy = self.model.log_ent_coef
        return super()._tensors() | ({} if entropy is None else {"log_ent_coef": entropy})

    def restore(self, arrays: archives.Arrays, steps: int) -> None:
        """Also refill the replay buffer by driving, which is quicker than storing it at every checkpoint."""
        super().restore(arrays, steps)
        self.model.gradient_steps = 0
        self._learn(min(steps, self.model.buffer_size))
        self.model.gradient_steps, self.model.num_timesteps = self.config.sac.gradient_steps, steps


LEARNERS: dict[str, Callable[[TrainConfig, DrivingVecEnv, int], Learner]] = {
    "ppo": PPOLearner,
    "sac": SACLearner,
}


def _array(tensor: torch.Tensor) -> Any:
    return tensor.detach().numpy().copy()


def _moments(arrays: archives.Arrays, owner: str) -> dict[int, dict[str, torch.Tensor]]:
    """One optimiser's running averages, by parameter and name."""
    moments: dict[int, dict[str, torch.Tensor]] = {}
    for key, array in arrays.items():
        if key.startswith(f"{owner}/"):
            _, index, name = key.split("/")
            moments.setdefault(int(index), {})[name] = torch.tensor(array)
    return moments
