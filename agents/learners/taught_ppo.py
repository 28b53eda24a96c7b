"""PPO that first imitates a teacher, in the states that its own driving leads to (Ross et al., 2011).

Noise on the controls finds a braking point, but hardly the far side of the road long before a bend.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from slipangle.agents.learners.lean_ppo import Drive, LeanPPO, Lesson, Losses
from slipangle.agents.learners.protocol import Setup
from slipangle.agents.learners.teachers import load_teacher

PASSES = 3
"""Over each rollout, for each of PPO's own."""
RATE_MULTIPLE = 2.0
"""Imitation starts at this multiple of the learning rate, and ends at none."""
SMALL_ERROR = 0.05
"""Beyond this, an action's error counts by its size and not its square."""
RELEASE = 0.3
"""Times the other pedal, by which an unused one is taught to stay below zero, where noise cannot press it."""
WARY_SHARE = 0.05
"""Of its rate, with which the actor goes on alone."""


class TaughtPPO(LeanPPO):
    """The critic learns as ever, so it is ready when the teaching ends."""

    def __init__(self, setup: Setup) -> None:
        self._shown: list[Any] = []
        self._teaching_left = 1.0
        super().__init__(setup)
        self._teacher = load_teacher(setup, self.env)

    def _follow_schedules(self, budget_used: float) -> None:
        super()._follow_schedules(budget_used)
        self._teaching_left = max(1.0 - budget_used / self._settings.teacher_share, 0.0)
        self._shown.clear()
        if self._teaching_left:
            self._means.set_rate(RATE_MULTIPLE * self._settings.learning_rate * self._teaching_left)

    def _before_step(self) -> None:
        if self._teaching_left:
            self._shown.append(self._teacher(self._feed.state(self._seen)))

    def _actor_lesson(self, batches: list[Tensor], drive: Drive, advantages: Tensor) -> Lesson:
        if not self._teaching_left:
            return super()._actor_lesson(batches, drive, advantages)
        return batches * PASSES, self._means, self._imitation_losses, drive.observations[:-1], self._targets()

    def _targets(self) -> Tensor:
        targets, names = np.stack(self._shown), self.env.action_names
        if {"throttle", "brake"} <= {*names} and self.env.settings.pedal_aid:
            pedals = [names.index("throttle"), names.index("brake")]
            targets[..., pedals] -= RELEASE * targets[..., pedals[::-1]]
        return torch.from_numpy(targets)

    def _imitation_losses(self, seen: Tensor, targets: Tensor) -> Losses:
        """An action that is clipped to its target has no error."""
        means = self._means(seen)
        means = torch.where(targets.abs() >= 1.0, torch.minimum(means * targets, targets**2) * targets, means)
        return {"imitation_loss": torch.nn.functional.smooth_l1_loss(means, targets, beta=SMALL_ERROR)}

    def _follow_divergence(self, figures: dict[str, float]) -> None:
        if not self._teaching_left:
            super()._follow_divergence(figures)
        elif self._settings.target_kl:
            self._actor_share.fill_(WARY_SHARE)
