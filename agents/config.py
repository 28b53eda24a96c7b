"""Every setting of a training run. The learners' settings keep their Stable-Baselines3 names."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from slipangle.envs.core.perceptron import MAX_WIDTH
from slipangle.envs.core.settings import HOOKS
from slipangle.physics.cars.loading import PRESETS
from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.common.files import existing_file
from slipangle.physics.common.settings import Settings, merge, read_toml
from slipangle.physics.tracks import Track
from slipangle.physics.tracks.loading import is_track_name

MAX_SEED = 2**32 - 1
MAX_EPISODES = 4096
"""An evaluation holds all of its circuits in memory at once."""
MAX_BUFFER = 20_000_000
"""Transitions; at this size a buffer takes several gigabytes."""

Widths = tuple[Annotated[int, Field(ge=1, le=MAX_WIDTH)], ...]
Action = Annotated[float, Field(ge=-1, le=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Multiple = Annotated[float, Field(ge=0, le=1000)]
Multiples = Annotated[tuple[Multiple, ...], Field(min_length=1)]


class LearnerSettings(Settings):
    """What PPO and SAC share."""

    num_envs: int = Field(512, ge=1, le=65_536, description="cars that drive at once")
    net_arch: Widths = Field((64, 64), description="units in each hidden layer")
    activation: Literal["tanh", "relu"] = Field("relu", description="the function after each hidden layer")
    learning_rate: float = Field(2e-3, gt=0, le=1, description="at the start")
    final_learning_rate_share: Share = Field(0.0, description="of the first rate, when the budget ends")
    gamma: float = Field(0.995, gt=0, le=1, description="discount per env step")
    batch_size: int = Field(4096, ge=2, le=MAX_BUFFER, description="samples in one gradient step")
    validation_interval: int = Field(2_000_000, ge=1, description="env steps between validations")


def _restated(name: str, default: float) -> Any:
    """A shared setting with another default."""
    field = LearnerSettings.model_fields[name]
    limits = {key: value for each in field.metadata for key, value in asdict(each).items()}
    return Field(default, description=field.description, **limits)


class PPOSettings(LearnerSettings):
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
    target_kl: float | None = Field(None, gt=0, description="divergence at which an update stops early")
    log_std_init: float = Field(-0.5, ge=-10, le=2, description="log of the first exploration noise")
    log_std_final: float | None = Field(-1.6, ge=-10, le=2, description="its limit when the budget ends")

    @model_validator(mode="after")
    def _check_rollout(self) -> Self:
        rollout = f"num_envs * n_steps = {(size := self.num_envs * self.n_steps):,}"
        if size > MAX_BUFFER:
            raise ValueError(f"{rollout} must be at most {MAX_BUFFER:,}")
        if size % self.batch_size:
            raise ValueError(f"batch_size = {self.batch_size} must divide {rollout}")
        return self


class SACSettings(LearnerSettings):
    num_envs: int = _restated("num_envs", 64)
    gamma: float = _restated("gamma", 0.99)
    batch_size: int = _restated("batch_size", 512)
    validation_interval: int = _restated("validation_interval", 200_000)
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


class TrainConfig(Settings):
    """A training run. What is left out comes from the task's recipe, then from the defaults here."""

    task: str = Field("racing", description="the task's name")
    algo: Literal["ppo", "sac"] = Field("ppo", description="the learner")
    seed: int = Field(0, ge=0, le=MAX_SEED, description="of the network, the exploration and the starts")
    minutes: float | None = Field(None, gt=0, description="budget of wall time, counted after set-up")
    steps: int | None = Field(None, ge=1, description="budget of env steps, over all cars")
    threads: int = Field(1, ge=1, le=256, description="for the simulation and for torch")
    checkpoint_seconds: float = Field(15.0, ge=0, description="s between checkpoints")
    validation_episodes: int = Field(128, ge=1, le=MAX_EPISODES, description="in each validation")
    max_episode_steps: int | None = Field(None, ge=1, description="by default, the registered limit")
    initial_actions: dict[str, Action] = Field({}, description="by channel, the untrained network's action")
    reward_ramp: dict[str, Multiple | Multiples] = Field(
        {}, description="by reward term, the first multiple of its weight, or several to pass through"
    )
    reward_ramp_share: float = Field(0.5, gt=0, le=1, description="of the budget, until weights are full")
    difficulty_ramp: float = Field(1.0, gt=0, le=1, description="the first share of the env's difficulty")
    difficulty_ramp_share: float = Field(0.5, gt=0, le=1, description="of the budget, until it is full")
    averaging_share: Share = Field(0.02, description="of the budget, over which kept weights are averaged")
    env: dict[str, Any] = Field({}, description="arguments of the env")
    ppo: PPOSettings = Field(default_factory=PPOSettings)
    sac: SACSettings = Field(default_factory=SACSettings)

    @field_validator("env")
    @classmethod
    def _check_storable(cls, env: dict[str, Any]) -> dict[str, Any]:
        for name in HOOKS:
            if env.get(name) is not None:
                raise InputError(
                    f"env.{name} is code, which a run cannot store; train on make_sb3_env instead"
                )
        track = env.get("track")
        if any(
            isinstance(each, Track | np.ndarray)
            for each in (track if isinstance(track, list | tuple) else [track])
        ):
            raise ValueError(
                f"track = {shown(track)} must be a name or a file, which the run can store; use track.save"
            )
        return env

    @property
    def learner(self) -> PPOSettings | SACSettings:
        return self.ppo if self.algo == "ppo" else self.sac

    def budget_used(self, steps: int, seconds: float) -> float:
        """The share, up to 1, of whichever budget runs out first."""
        by_steps = steps / self.steps if self.steps else 0.0
        by_time = seconds / (60 * self.minutes) if self.minutes else 0.0
        return min(max(by_steps, by_time), 1.0)


def read_config(path: Path | None, overrides: dict[str, Any]) -> TrainConfig:
    """The settings in a TOML file, if there is one, with `overrides` laid over them."""
    if path is None:
        return TrainConfig(**overrides)
    values = read_toml(path)
    try:
        env = TrainConfig(**values).env
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    # A config names its car and track files from its own folder, so that it works from any other.
    for name in env.keys() & {"car", "track"}:
        values["env"][name] = _beside(path, env[name])
    return TrainConfig(**merge(values, overrides))


def _beside(config: Path, source: Any) -> Any:
    if isinstance(source, list):
        return [_beside(config, each) for each in source]
    is_file = isinstance(source, str) and not is_track_name(source) and source not in PRESETS
    return str(existing_file(source, config.parent) or source) if is_file else source
