"""The learners' settings, which keep their Stable-Baselines3 names."""

import itertools
import math
import os
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from slipangle.envs.policies.perceptron import MAX_WIDTH
from slipangle.envs.policies.sight import Crop, Shrink, Side
from slipangle.physics.common.settings import Settings, restated

MAX_BUFFER = 20_000_000
"""Transitions; at this size a buffer takes several gigabytes."""
MAX_LAYERS, MAX_WEIGHTS = 256, 100_000_000
"""Hidden layers, and the weights between them; at this size a learner takes about ten gigabytes."""

LEAN_ONLY = ("stagger_steps", "teacher", "teacher_share", "critic_sensors")
"""Settings of PPO that SB3's own loop lacks, and ignores."""

Width = Annotated[int, Field(ge=1, le=MAX_WIDTH)]
Widths = tuple[Width, ...]
Share = Annotated[float, Field(ge=0, le=1)]


class LearnerSettings(Settings):
    """What PPO and SAC share."""

    num_envs: int = Field(512, ge=1, le=65_536, description="cars that drive at once")
    net_arch: Widths = Field((64, 64), description="units in each hidden layer")
    crop: Crop | None = Field(None, description="rows of an image that are left out, above and below")
    shrink: Shrink | None = Field(None, description="pixels a side that are averaged; by default, to 64 x 64")
    convolutions: tuple[tuple[Side, Width], ...] = Field(
        ((4, 16), (2, 32), (2, 64)), min_length=1, description="for an image: each one's side and channels"
    )
    activation: Literal["tanh", "relu"] = Field("relu", description="the function after each hidden layer")
    learning_rate: float = Field(2e-3, gt=0, le=1, description="at the start")
    final_learning_rate_share: Share = Field(0.0, description="of the first rate, when the budget ends")
    gamma: float = Field(0.995, gt=0, le=1, description="discount per env step")
    batch_size: int = Field(4096, ge=2, le=MAX_BUFFER, description="samples in one gradient step")
    validation_interval: int = Field(2_000_000, ge=1, description="env steps between validations")

    @field_validator("net_arch")
    @classmethod
    def _check_size(cls, widths: Widths) -> Widths:
        if len(widths) > MAX_LAYERS:
            raise ValueError(f"has {len(widths):,} layers, and at most {MAX_LAYERS} are allowed")
        if (weights := sum(map(math.prod, itertools.pairwise(widths)))) > MAX_WEIGHTS:
            raise ValueError(f"has {weights:,} weights, and at most {MAX_WEIGHTS:,} are allowed")
        return widths

    @property
    def rows_held(self) -> tuple[str, int]:
        """The setting that decides how many observations are in memory, and that number."""
        return f"batch_size = {self.batch_size:,}", self.batch_size

    def learning_rate_at(self, budget_used: float) -> float:
        return self.learning_rate * between(1.0, self.final_learning_rate_share, budget_used)


class PPOSettings(LearnerSettings):
    lean: bool = Field(False, description="our own loop with the Muon optimiser, in place of SB3's with Adam")
    n_steps: int = Field(64, ge=1, description="steps of each car in one rollout")
    n_epochs: int = Field(1, ge=1, description="passes over each rollout")
    gae_lambda: Share = Field(0.97, description="trades bias for variance in the advantage")
    clip_range: float = Field(0.2, gt=0, description="limit on the change of an action's probability")
    clip_range_vf: float | None = Field(None, gt=0, description="limit on the change of a value")
    normalize_advantage: bool = Field(True, description="within each minibatch")
    ent_coef: float = Field(0.0, description="weight of the entropy bonus")
    bounds_coef: float = Field(0.0, ge=0, description="weight of the square of a mean action's excess over 1")
    vf_coef: float = Field(0.5, ge=0, description="weight of the value loss")
    max_grad_norm: float = Field(10.0, gt=0, description="limit on the gradient's length")
    target_kl: float | None = Field(None, gt=0, description="divergence that an update should stay under")
    log_std_init: float = Field(-0.5, ge=-10, le=2, description="log of the first exploration noise")
    log_std_final: float | None = Field(-1.6, ge=-10, le=2, description="its limit when the budget ends")
    stagger_steps: int = Field(
        0, ge=0, description="steps of each car, over which first episodes are cut short"
    )
    teacher: str = Field("scripted", description="the driver to imitate at first: a name, run or policy file")
    teacher_share: Share = Field(0.0, description="of the budget, for which it is imitated")
    critic_sensors: tuple[str, ...] = Field((), description="what the critic reads in place of an image")

    @field_validator("teacher", mode="before")
    @classmethod
    def _path_as_text(cls, value: object) -> object:
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    @model_validator(mode="after")
    def _check_rollout(self) -> Self:
        rollout = f"num_envs * n_steps = {(size := self.num_envs * self.n_steps):,}"
        if size > MAX_BUFFER:
            raise ValueError(f"{rollout} must be at most {MAX_BUFFER:,}")
        # Until all three are stated, the task's recipe or the stored run may yet supply one.
        if {"num_envs", "n_steps", "batch_size"} <= self.model_fields_set and size % self.batch_size:
            raise ValueError(f"batch_size = {self.batch_size} must divide {rollout}")
        return self

    @property
    def rows_held(self) -> tuple[str, int]:
        return f"num_envs * n_steps = {self.num_envs * self.n_steps:,}", self.num_envs * (self.n_steps + 1)

    def log_std_limit(self, budget_used: float) -> float:
        """The most exploration noise that PPO may keep.

        Noise on clipped pedals drags the brake and lifts the throttle. A policy that relies on it
        arrives at bends too fast once the noise is gone, as it is in evaluation.
        """
        if self.log_std_final is None:
            return math.inf
        return between(self.log_std_init, self.log_std_final, budget_used)


class SACSettings(LearnerSettings):
    num_envs: int = restated(LearnerSettings, "num_envs", 64)
    gamma: float = restated(LearnerSettings, "gamma", 0.99)
    batch_size: int = restated(LearnerSettings, "batch_size", 512)
    validation_interval: int = restated(LearnerSettings, "validation_interval", 200_000)
    buffer_size: int = Field(300_000, ge=1, le=MAX_BUFFER, description="transitions kept for replay")
    learning_starts: int = Field(10_000, ge=0, description="env steps of random actions at the start")
    train_freq: int = Field(1, ge=1, description="steps of each car between updates")
    gradient_steps: int = Field(1, ge=1, description="in each update")
    n_steps: int = Field(3, ge=1, le=100, description="steps of reward in each target")
    tau: float = Field(0.02, gt=0, le=1, description="rate at which the target critics follow")
    target_update_interval: int = Field(1, ge=1, description="gradient steps between moves of the targets")
    ent_coef: float = Field(0.05, gt=0, description="weight of the entropy bonus, at the start")
    learn_ent_coef: bool = Field(True, description="whether that weight adapts to reach target_entropy")
    target_entropy: float | None = Field(None, description="by default, minus the number of actions")

    @property
    def rows_held(self) -> tuple[str, int]:
        return f"buffer_size = {self.buffer_size:,}", 2 * self.buffer_size


def between(first: float, last: float, share: float) -> float:
    return first + (last - first) * share
