"""PPO on Stable-Baselines3's policy, in a loop of our own that takes a fraction of the time."""

import functools
import math
import operator
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import torch
from stable_baselines3.common.torch_layers import MlpExtractor
from torch import Tensor
from torch.nn import Sequential

from slipangle.agents.learners.muon import Muon
from slipangle.agents.learners.protocol import Setup
from slipangle.agents.learners.sb3 import PPOLearner
from slipangle.agents.recipes.base import Info
from slipangle.envs.core.observer import Observations, by_part

PRECISION = torch.bfloat16 if getattr(torch.cpu, "_is_amx_tile_supported", bool)() else torch.float32
"""Of the hidden layers. On a CPU with matrix units, bfloat16 takes half the time."""
ADAM_DECAYS = 0.9, 0.99
TINY = 1e-8
SEEING_GAIN = 0.5
"""Times SB3's first weights. At full size, the many features of an image drown the few entries beside it."""
KL_GAIN, KL_CHANGES = 0.15, (0.7, 1.2)
"""Each update multiplies the actor's rate by this power of its target over its divergence, within these."""
CHUNK, CHUNK_VALUES = 2048, 2**21
"""The most observations, and values, that the critic takes at once, which keeps its layers in cache."""


class Drive(NamedTuple):
    """By step, then by car."""

    observations: Tensor
    """With those after the last step."""
    states: Tensor
    """What the critic takes, which is the same unless it has sensors of its own."""
    means: Tensor
    noise: Tensor
    """In units of its deviation."""
    rewards: Tensor
    ended: Tensor


Losses = dict[str, Tensor]
"""Figures for the log. The first is what the optimiser lowers."""
Lesson = tuple[Any, ...]
"""The arguments of `LeanPPO._descend`."""


class Half:
    """The actor or the critic, with its optimisers: Muon for the hidden layers, and Adam for the rest."""

    def __init__(self, hidden: torch.nn.Module, head: torch.nn.Module, *others: Tensor) -> None:
        self._hidden, self._head = hidden, head
        self.parameters = [*hidden.parameters(), *head.parameters(), *others]
        matrices = {each: None for each in hidden.parameters() if each.ndim == 2}
        rest = [each for each in self.parameters if each not in matrices]
        self.optimisers = {
            "muon": Muon(matrices, PRECISION),
            "adam": torch.optim.Adam(rest, betas=ADAM_DECAYS, fused=True),
        }

    def __call__(self, observations: Tensor) -> Tensor:
        """The head stays in float32: a step's reward is lost in the rounding of a value to bfloat16."""
        with torch.autocast("cpu", enabled=PRECISION is torch.bfloat16):
            features = self._hidden(observations)
        outputs: Tensor = self._head(features.float())
        return outputs

    def set_rate(self, rate: float) -> None:
        for optimiser in self.optimisers.values():
            optimiser.param_groups[0]["lr"] = rate

    def descend(self, loss: Tensor, max_grad_norm: float) -> None:
        for each in self.parameters:
            each.grad = None
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.parameters, max_grad_norm, foreach=True)
        for optimiser in self.optimisers.values():
            optimiser.step()


class LeanPPO(PPOLearner):
    """The actor and the critic share nothing, so on two threads they learn side by side, to the same bits."""

    def __init__(self, setup: Setup) -> None:
        self._rate, self._actor_share = setup.settings.learning_rate, torch.ones(())
        super().__init__(setup)
        policy = self._model.policy
        self._means = Half(Sequential(*self._actor()[:-1]), policy.action_net, policy.log_std)
        self._critic = Half(
            Sequential(policy.vf_features_extractor, policy.mlp_extractor.value_net), policy.value_net
        )
        self._log_std, shape = policy.log_std, (self._settings.n_steps + 1, self.env.num_envs)
        self._observations = self._states = torch.empty(*shape, self._feed.width, dtype=PRECISION)
        """Kept between rounds, since fresh memory for images takes long to touch."""
        if self._has_state_critic:
            self._states = torch.empty(*shape, len(self.env.observation_names), dtype=PRECISION)
        self._seen: Any = None
        self._rounds = 0
        torch.set_num_threads(1)
        self._workers = self._resources.enter_context(ThreadPoolExecutor(min(setup.threads, 2)))

    @property
    def _has_state_critic(self) -> bool:
        return bool(self._sight and self._settings.critic_sensors)

    def _build(self, arguments: dict[str, Any]) -> None:
        super()._build(arguments)
        if self._sight:
            for layer in self._linear_layers()[:-1]:
                layer.weight.detach().mul_(SEEING_GAIN)
        if self._has_state_critic:
            policy: Any = self._model.policy
            entries = len(self.env.observation_names)
            hidden = MlpExtractor(
                entries, list(self._settings.net_arch), policy.activation_fn, "cpu"
            ).value_net
            hidden.apply(functools.partial(policy.init_weights, gain=math.sqrt(2)))
            policy.vf_features_extractor, policy.mlp_extractor.value_net = Sequential(), hidden
            policy.value_net = torch.nn.Linear([entries, *self._settings.net_arch][-1], 1)

    def _optimisers(self) -> dict[str, torch.optim.Optimizer]:
        halves = {"actor": self._means, "critic": self._critic}
        return {
            f"{owner}_{name}": each
            for owner, half in halves.items()
            for name, each in half.optimisers.items()
        }

    def _follow_schedules(self, budget_used: float) -> None:
        super()._follow_schedules(budget_used)
        self._rate = self._settings.learning_rate_at(budget_used)
        self._critic.set_rate(self._rate)
        self._means.set_rate(self._rate * self._actor_share.item())

    def _tensors(self) -> dict[str, Tensor]:
        return super()._tensors() | {"actor_share": self._actor_share}

    def _follow_divergence(self, figures: dict[str, float]) -> None:
        """Muon's steps keep their length as the noise shrinks, and unchecked they can wreck a good policy."""
        if self._settings.target_kl:
            target = self._settings.target_kl * self._rate / self._settings.learning_rate
            change = np.clip((target / max(figures["approx_kl"], TINY)) ** KL_GAIN, *KL_CHANGES)
            self._actor_share.mul_(change).clamp_(max=1.0)

    def _learn_round(self, steps: int, episodes: list[Info], stopped: Callable[[], bool]) -> None:
        if (drive := self._drive(episodes, stopped)) is not None:
            self._update(drive)

    @torch.no_grad()
    def _drive(self, episodes: list[Info], stopped: Callable[[], bool]) -> Drive | None:
        self._seen = self.env.reset() if self._seen is None else self._staggered()
        batch, steps, deviation = self.env.batch, self._settings.n_steps, self._log_std.exp()
        noise = torch.randn(steps, batch.num_envs, len(deviation))
        results = torch.empty_like(noise), noise, *torch.empty(2, steps, batch.num_envs)
        drive = Drive(self._observations, self._states, *results)
        for step in range(steps):
            if stopped():
                return None
            self._before_step()
            self._note(step)
            drive.means[step] = self._means(drive.observations[step])
            actions = torch.addcmul(drive.means[step], noise[step], deviation)
            result = batch.step(self._feed.actions(actions.numpy()))
            self._seen, ended = result.observations, result.terminated | result.truncated
            drive.rewards[step], drive.ended[step] = torch.from_numpy(result.rewards), torch.from_numpy(ended)
            if len(cut := np.flatnonzero(ended & ~result.terminated)):
                rest = self._value(
                    self._state_of(by_part(operator.itemgetter(cut), result.final_observations))
                )
                drive.rewards[step, cut] += self._settings.gamma * rest
            episodes += batch.reports.row_infos(np.flatnonzero(ended))
            self._model.num_timesteps += batch.num_envs
        self._note(steps)
        return drive

    def _note(self, step: int) -> None:
        if self._sight and PRECISION is torch.float32:
            self._feed.rows(self._seen, self._observations[step].numpy())
        else:
            self._observations[step] = torch.from_numpy(self._feed.rows(self._seen))
        if self._has_state_critic:
            self._states[step] = self._state_of(self._seen)

    def _state_of(self, seen: Observations) -> Tensor:
        return torch.from_numpy((self._feed.state if self._has_state_critic else self._feed.rows)(seen))

    def _before_step(self) -> None:
        """For a subclass that looks at the cars."""

    def _staggered(self) -> Any:
        """Episodes of one length would stay in step, and a rollout would hold only starts, or none."""
        batch, turns = self.env.batch, self._settings.stagger_steps // self._settings.n_steps
        self._rounds += 1
        races = np.arange(batch.num_envs) // len(batch.fleet.seating.seats)
        if self._rounds >= turns or not (chosen := races % turns == self._rounds).any():
            return self._seen
        return batch.reset((), chosen, {})

    def _update(self, drive: Drive) -> None:
        chunk = min(CHUNK, -(-CHUNK_VALUES // drive.states.shape[-1]))
        values = torch.cat([*self._workers.map(self._value, torch.split(drive.states.flatten(0, 1), chunk))])
        values = values.view(len(drive.observations), -1)
        advantages = self._advantages(drive, values)
        seen, values, count = drive.states[:-1], values[:-1], advantages.numel()
        orders = [torch.randperm(count) for _ in range(self._settings.n_epochs)]
        batches = [rows for order in orders for rows in torch.split(order, self._settings.batch_size)]
        lessons = (
            self._actor_lesson(batches, drive, advantages),
            (batches, self._critic, self._critic_losses, seen, values, values + advantages),
        )
        actor, critic = self._workers.map(lambda lesson: self._descend(*lesson), lessons)
        for name, value in (actor | critic).items():
            self._model.logger.record(f"train/{name}", value)
        self._follow_divergence(actor)

    def _actor_lesson(self, batches: list[Tensor], drive: Drive, advantages: Tensor) -> Lesson:
        log_std = self._log_std.detach()
        actions, log_odds = (
            torch.addcmul(drive.means, drive.noise, log_std.exp()),
            _log_odds(drive.noise, log_std),
        )
        return (
            batches,
            self._means,
            self._actor_losses,
            drive.observations[:-1],
            actions,
            log_odds,
            advantages,
        )

    @torch.no_grad()
    def _value(self, observations: Tensor) -> Tensor:
        return self._critic(observations)[:, 0]

    def _advantages(self, drive: Drive, values: Tensor) -> Tensor:
        """Generalised advantage estimation."""
        onward = self._settings.gamma * (1.0 - drive.ended)
        advantages = drive.rewards + onward * values[1:] - values[:-1]
        for step in reversed(range(len(advantages) - 1)):
            advantages[step].addcmul_(onward[step], advantages[step + 1], value=self._settings.gae_lambda)
        return advantages

    def _descend(
        self, batches: list[Tensor], half: Half, losses: Callable[..., Losses], *columns: Tensor
    ) -> dict[str, float]:
        history = []
        for rows in batches:
            found = losses(*(column.flatten(0, 1).index_select(0, rows) for column in columns))
            history.append({name: value.item() for name, value in found.items()})
            half.descend(next(iter(found.values())), self._settings.max_grad_norm)
        return {name: float(np.mean([each[name] for each in history])) for name in history[0]}

    def _actor_losses(self, seen: Tensor, actions: Tensor, log_odds: Tensor, advantages: Tensor) -> Losses:
        settings, means, deviation = self._settings, self._means(seen), self._log_std.exp()
        if settings.normalize_advantage:
            advantages = (advantages - advantages.mean()) / (advantages.std() + TINY)
        change = _log_odds((actions - means) / deviation, self._log_std) - log_odds
        ratio = change.exp()
        clipped = ratio.clamp(1.0 - settings.clip_range, 1.0 + settings.clip_range)
        gain = torch.minimum(ratio * advantages, clipped * advantages).mean()
        return {
            "policy_gradient_loss": -gain - settings.ent_coef * self._log_std.sum(),
            "approx_kl": (ratio - 1.0 - change).mean(),
            "std": deviation.mean(),
        }

    def _critic_losses(self, seen: Tensor, before: Tensor, returns: Tensor) -> Losses:
        values, limit = self._critic(seen)[:, 0], self._settings.clip_range_vf
        if limit is not None:
            values = values.clamp(before - limit, before + limit)
        return {"value_loss": self._settings.vf_coef * torch.nn.functional.mse_loss(values, returns)}


def _log_odds(noise: Tensor, log_std: Tensor) -> Tensor:
    """The logarithm of a normal density, but for a constant."""
    return -(0.5 * noise * noise + log_std).sum(-1)
