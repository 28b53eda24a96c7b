"""PPO and SAC from Stable-Baselines3, as learners."""

import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, Literal

import numpy as np
import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import FloatSchedule

from slipangle.agents.learners.convolutions import Convolutions
from slipangle.agents.learners.feed import Feed, check_sizes
from slipangle.agents.learners.protocol import Round, Setup
from slipangle.agents.learners.settings import LEAN_ONLY, LearnerSettings, PPOSettings, SACSettings
from slipangle.agents.recipes.base import Info
from slipangle.envs.policies.perceptron import Layer
from slipangle.physics.common.archives import Arrays
from slipangle.physics.common.errors import InputError, shown

SAC_ROUND_UPDATES = 128
"""Gradient steps between two looks at the budget: under a second."""

_ACTIVATIONS = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}
_NOT_SB3_ARGUMENTS = set(LearnerSettings.model_fields) - {"learning_rate", "gamma", "batch_size"}
# SB3 picks the buffer's class again on loading, and warns about n_steps if it finds one stored.
_NOT_SAVED = ("_last_obs", "_last_original_obs", "_last_episode_starts", "replay_buffer_class")


class SB3Learner(ABC):
    """What PPO and SAC share. Until it is closed, torch is set up for small networks."""

    output: Literal["clip", "tanh"]
    _model: PPO | SAC
    _round_steps: int

    def __init__(self, setup: Setup) -> None:
        self._settings = settings = setup.settings
        self._sight = setup.sight
        arguments = settings.model_dump(exclude=_NOT_SB3_ARGUMENTS) | {"policy_kwargs": _network(setup)}
        with ExitStack() as stack, _allocating(settings):
            self._feed = stack.enter_context(closing(Feed(setup)))
            self.env = self._feed.env
            check_sizes(setup, len(self._feed.columns))
            self._build(arguments | {"env": self._feed, "seed": setup.seed, "device": "cpu"})
            self._model.set_logger(Logger(None, []))
            initial = [setup.initial_actions.get(name, 0.0) for name in self.env.action_names]
            self._linear_layers()[-1].bias.detach().copy_(torch.tensor(initial))
            self._average = self._copies()
            stack.enter_context(_small_networks(setup.threads))
            self._resources = stack.pop_all()

    def learn_round(self, budget_used: float, steps_left: int, stopped: Callable[[], bool]) -> Round:
        episodes: list[Info] = []
        self._follow_schedules(budget_used)
        before, logger = self._model.num_timesteps, self._model.logger
        with _allocating(self._settings):
            self._learn_round(min(self._round_steps, steps_left), episodes, stopped)
        if not all(tensor.isfinite().all() for tensor in self._tensors().values()):
            raise InputError(f"the network diverged; lower learning_rate = {self._settings.learning_rate}")
        figures = {name: float(value) for name, value in logger.name_to_value.items()}
        logger.dump()
        return Round(self._model.num_timesteps - before, episodes, figures)

    def update_average(self, rate: float) -> None:
        for name, tensor in self._tensors().items():
            self._average[name].lerp_(tensor.detach(), rate)

    def layers(self) -> tuple[Layer, ...]:
        with self._averaged():
            return tuple((_array(each.weight.T), _array(each.bias)) for each in self._linear_layers())

    def export(self, layers: tuple[Layer, ...]) -> bytes | None:
        """SB3's own file, for users' SB3 code. It holds pickles, so nothing here loads it."""
        if self._sight:  # SB3's policy takes shrunk images, which users' code does not have.
            return None
        content = io.BytesIO()
        with self._averaged():
            for linear, (weights, biases) in zip(self._linear_layers(), layers, strict=True):
                linear.load_state_dict({"weight": torch.tensor(weights.T), "bias": torch.tensor(biases)})
            self._model.save(content, exclude=_NOT_SAVED)
        return content.getvalue()

    def state(self) -> Arrays:
        arrays = {f"network/{name}": _array(tensor) for name, tensor in self._tensors().items()}
        arrays |= {f"average/{name}": _array(tensor) for name, tensor in self._average.items()}
        for owner, optimiser in self._optimisers().items():
            for index, moments in optimiser.state_dict()["state"].items():
                arrays |= {f"{owner}/{index}/{name}": _array(value) for name, value in moments.items()}
        return arrays

    def restore(self, state: Arrays, steps: int, seed: int) -> None:
        self._model.set_random_seed(seed)
        self._model.num_timesteps = steps
        for name, tensor in self._tensors().items():
            if (stored := state[f"network/{name}"]).shape != tensor.shape:
                raise InputError(f"{name} has shape {stored.shape}; config.json needs {tuple(tensor.shape)}")
            tensor.detach().copy_(torch.from_numpy(stored))
            self._average[name] = torch.tensor(state[f"average/{name}"])
        for owner, optimiser in self._optimisers().items():
            optimiser.load_state_dict(optimiser.state_dict() | {"state": _moments(state, owner)})

    def close(self) -> None:
        self._resources.close()

    @abstractmethod
    def _build(self, arguments: dict[str, Any]) -> None:
        """Set `_model` and `_round_steps`."""

    @abstractmethod
    def _actor(self) -> list[torch.nn.Module]:
        """The layers from the observation to the mean action."""

    @abstractmethod
    def _optimisers(self) -> dict[str, torch.optim.Optimizer]: ...

    def _tensors(self) -> dict[str, torch.Tensor]:
        """Everything that learning changes, by name."""
        return self._model.policy.state_dict()

    def _copies(self) -> dict[str, torch.Tensor]:
        return {name: tensor.detach().clone() for name, tensor in self._tensors().items()}

    @contextmanager
    def _averaged(self) -> Iterator[None]:
        """Give the model its averaged weights, until the block ends."""
        latest = self._copies()
        self._load(self._average)
        try:
            yield
        finally:
            self._load(latest)

    def _load(self, values: dict[str, torch.Tensor]) -> None:
        for name, tensor in self._tensors().items():
            tensor.detach().copy_(values[name])

    def _follow_schedules(self, budget_used: float) -> None:
        self._model.lr_schedule = FloatSchedule(self._settings.learning_rate_at(budget_used))

    def _linear_layers(self) -> list[torch.nn.Linear]:
        return [
            each for part in self._actor() for each in part.modules() if isinstance(each, torch.nn.Linear)
        ]

    def _learn_round(self, steps: int, episodes: list[Info], stopped: Callable[[], bool]) -> None:
        def on_step(variables: dict[str, Any], _: dict[str, Any]) -> bool:
            episodes.extend(variables["infos"][row] for row in np.flatnonzero(variables["dones"]))
            return not stopped()

        self._learn(steps, on_step)

    def _learn(self, steps: int, on_step: Any = None) -> None:
        never: Any = None
        self._model.learn(steps, on_step, log_interval=never, reset_num_timesteps=False)


class PPOLearner(SB3Learner):
    output = "clip"
    _model: PPO
    _settings: PPOSettings

    def _build(self, arguments: dict[str, Any]) -> None:
        arguments["policy_kwargs"]["log_std_init"] = arguments.pop("log_std_init")
        for name in "log_std_final", "bounds_coef", "lean", *LEAN_ONLY:
            del arguments[name]
        self._model = PPO("MlpPolicy", **arguments)
        self._round_steps = self._model.n_steps * self.env.num_envs
        if self._settings.bounds_coef:
            self._model.policy.action_net.register_forward_hook(self._pull_into_bounds)

    def _pull_into_bounds(self, _layer: Any, _inputs: Any, means: torch.Tensor) -> None:
        """Add the bounds loss, which SB3 lacks. Far outside them, all noise is clipped and none explores."""
        if means.requires_grad:
            excess = (means - means.clamp(-1, 1)).detach()
            pull = excess * (2 * self._settings.bounds_coef / len(means))
            means.register_hook(lambda gradient: gradient + pull)  # type: ignore[no-untyped-call]

    def _actor(self) -> list[torch.nn.Module]:
        policy = self._model.policy
        return [policy.pi_features_extractor, policy.mlp_extractor.policy_net, policy.action_net]

    def _optimisers(self) -> dict[str, torch.optim.Optimizer]:
        return {"optimiser": self._model.policy.optimizer}

    def _follow_schedules(self, budget_used: float) -> None:
        super()._follow_schedules(budget_used)
        self._model.policy.log_std.detach().clamp_(max=self._settings.log_std_limit(budget_used))


class SACLearner(SB3Learner):
    output = "tanh"
    _model: SAC
    _settings: SACSettings

    def restore(self, state: Arrays, steps: int, seed: int) -> None:
        """Also refill the replay buffer by driving, which is quicker than storing it at every checkpoint."""
        super().restore(state, steps, seed)
        self._model.gradient_steps = 0
        with _allocating(self._settings):
            self._learn(min(steps, self._model.buffer_size))
        self._model.gradient_steps, self._model.num_timesteps = self._settings.gradient_steps, steps

    def _build(self, arguments: dict[str, Any]) -> None:
        settings = self._settings
        if arguments.pop("learn_ent_coef"):
            arguments["ent_coef"] = f"auto_{settings.ent_coef}"
        if settings.target_entropy is None:
            arguments["target_entropy"] = "auto"
        self._model = SAC("MlpPolicy", **arguments)
        updates = max(SAC_ROUND_UPDATES // settings.gradient_steps, 1)
        self._round_steps = updates * settings.train_freq * settings.num_envs

    def _actor(self) -> list[torch.nn.Module]:
        return [self._model.actor.features_extractor, self._model.actor.latent_pi, self._model.actor.mu]

    def _optimisers(self) -> dict[str, torch.optim.Optimizer]:
        optimisers = {
            "actor_optimiser": self._model.actor.optimizer,
            "critic_optimiser": self._model.critic.optimizer,
            "entropy_optimiser": self._model.ent_coef_optimizer,
        }
        return {name: each for name, each in optimisers.items() if each is not None}

    def _tensors(self) -> dict[str, torch.Tensor]:
        entropy = self._model.log_ent_coef
        return super()._tensors() | ({} if entropy is None else {"log_ent_coef": entropy})


def _network(setup: Setup) -> dict[str, Any]:
    """SB3's `policy_kwargs`."""
    settings, activation = setup.settings, _ACTIVATIONS[setup.settings.activation]
    network = {"net_arch": list(settings.net_arch), "activation_fn": activation}
    if setup.sight is None:
        return network
    channels = [count for _, count in settings.convolutions]
    return network | {
        "features_extractor_class": Convolutions,
        "features_extractor_kwargs": {"sight": setup.sight, "channels": channels, "activation": activation},
        "share_features_extractor": False,
    }


@contextmanager
def _small_networks(threads: int) -> Iterator[None]:
    """For them, torch's spare threads and its checks of arguments cost more than the arithmetic."""
    before, checks = torch.get_num_threads(), torch.distributions.Distribution._validate_args
    torch.set_num_threads(threads)
    torch.distributions.Distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        torch.set_num_threads(before)
        torch.distributions.Distribution.set_default_validate_args(checks)


@contextmanager
def _allocating(settings: LearnerSettings) -> Iterator[None]:
    """torch has no error of its own for running out of memory on the CPU."""
    try:
        yield
    except RuntimeError as error:
        if "DefaultCPUAllocator" not in str(error):
            raise
        raise InputError(
            f"out of memory; use a smaller net_arch = {shown(list(settings.net_arch))}, "
            f"or a smaller batch_size = {settings.batch_size}"
        ) from None


def _array(tensor: torch.Tensor) -> Any:
    return tensor.detach().numpy().copy()


def _moments(arrays: Arrays, owner: str) -> dict[int, dict[str, torch.Tensor]]:
    """One optimiser's running averages, by parameter and name."""
    moments: dict[int, dict[str, torch.Tensor]] = {}
    for key, array in arrays.items():
        if key.startswith(f"{owner}/"):
            _, index, name = key.split("/")
            moments.setdefault(int(index), {})[name] = torch.tensor(array)
    return moments
