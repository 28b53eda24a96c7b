"""Every setting of a training run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_validator, model_validator

from slipangle.agents.evaluation.scoring import MAX_EPISODES, MAX_SEED
from slipangle.agents.learners.settings import PPOSettings, SACSettings, Share
from slipangle.agents.recipes import recipe_for
from slipangle.agents.recipes.grand_prix import PAST, listed
from slipangle.agents.recipes.pupils import SEEING_MINUTES, for_pupil
from slipangle.envs.core.actions import CHANNELS
from slipangle.envs.core.settings import HOOKS
from slipangle.envs.policies.sight import Sight, image_sensor
from slipangle.envs.registry import TASKS, find_task
from slipangle.physics.cars.loading import PRESETS, TRAILERS
from slipangle.physics.common.errors import InputError, blaming, check_choice, shown
from slipangle.physics.common.files import existing_file, user_path
from slipangle.physics.common.settings import Settings, merge, read_toml
from slipangle.physics.terrains.loading import is_terrain_name
from slipangle.physics.terrains.terrain import Terrain
from slipangle.physics.tracks import Track
from slipangle.physics.tracks.loading import is_track_name

Action = Annotated[float, Field(ge=-1, le=1)]
Multiple = Annotated[float, Field(ge=0, le=1000)]
Multiples = Annotated[tuple[Multiple, ...], Field(min_length=1)]

_SHARED_WITH_ENV = ("threads", "max_episode_steps")
"""Settings of the run that are also arguments of the vector env, so `[env]` may state them."""
_NOT_FOR_ENV = {
    "num_envs": "give it in [ppo] or [sac]",
    "seed": "give it above the tables, where it seeds the whole run",
    "autoreset_mode": "the learner decides it",
}


class TrainConfig(Settings):
    """A training run. What is left out comes from the task's recipe, then from the defaults here."""

    task: str = Field("racing", description="the task's word or env id")
    algo: Literal["ppo", "sac"] = Field("ppo", description="the learner")
    seed: int = Field(0, ge=0, le=MAX_SEED, description="of the network, the exploration and the starts")
    minutes: float | None = Field(None, gt=0, description="budget of wall time, counted after set-up")
    steps: int | None = Field(None, ge=1, description="budget of env steps, over all cars")
    threads: int = Field(1, ge=1, le=256, description="for the simulation and for torch")
    checkpoint_seconds: float = Field(15.0, ge=0, description="s between checkpoints")
    validation_episodes: int = Field(128, ge=1, le=MAX_EPISODES, description="in each validation")
    max_episode_steps: int | None = Field(None, ge=1, description="by default, the registered limit")
    initial_actions: dict[str, Action] = Field({}, description="by channel, the untrained network's action")
    blind_to: tuple[str, ...] = Field((), description="entries beside an image that the policy does not take")
    pool_size: int = Field(8, ge=1, le=256, description='earlier networks that drive the opponents "past"')
    pool_share: Share = Field(1.0, description="of the time, for which they do; a fixed opponent stands in")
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

    @model_validator(mode="before")
    @classmethod
    def _lift_from_env(cls, values: Any) -> Any:
        if not isinstance(values, dict) or not isinstance(env := values.get("env"), dict):
            return values
        for name in env.keys() & _NOT_FOR_ENV:
            raise InputError(f"env.{name} cannot be set there; {_NOT_FOR_ENV[name]}")
        lifted = {name: env[name] for name in _SHARED_WITH_ENV if name in env}
        for name, value in lifted.items():
            if name in values and shown(values[name]) != shown(value):
                both = f"{name} = {shown(values[name])} and env.{name} = {shown(value)}"
                raise InputError(f"{both} are one setting; give only one of them")
        return values | lifted | {"env": {name: env[name] for name in env if name not in lifted}}

    @field_validator("env")
    @classmethod
    def _check_storable(cls, env: dict[str, Any]) -> dict[str, Any]:
        for name in HOOKS:
            if env.get(name) is not None:
                raise InputError(
                    f"env.{name} is code, which a run cannot store; train on make_sb3_env instead"
                )
        if any(map(callable, listed(env.get("opponents")))):
            raise InputError("env.opponents must be names or files, which the run can store")
        if env.get("autopilot") is not None:
            raise InputError("env.autopilot cannot be set: it would drive in place of the learner")
        for name, usual in ("discrete", False), ("continuous", True):
            if env.get(name, usual) is not usual:
                raise InputError(
                    f"env.{name} cannot be set: train's learners are continuous; use make_sb3_env"
                )
        track = env.get("track")
        parts = [
            part for each in listed(track) for part in (each.values() if isinstance(each, dict) else [each])
        ]
        if any(isinstance(part, Track | Terrain | np.ndarray) for part in parts):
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


def completed(config: TrainConfig) -> TrainConfig:
    """`config` over its task's recipe, checked and with every value stated, as a run stores it."""
    recipe = recipe_for(config.task)
    usual = for_pupil(recipe, config.env, _is_taught(config))
    fitted = recipe.fitted(TrainConfig(**merge(usual, config.stated())).model_dump())
    values = merge(merge(usual, fitted), config.stated())
    # An id may come with the name of a module to import, which no stored file may hold.
    values["task"] = config.task if config.task in TASKS else recipe.env_id
    values["env"] = env_values(config.task, values.get("env", {}))
    sees = image_sensor(find_task(config.task).settings(**values["env"])) is not None
    if config.minutes is None and config.steps is None:
        values["minutes"] = max(recipe.minutes, SEEING_MINUTES * sees)
    full = TrainConfig(**TrainConfig(**values).model_dump(mode="json"))
    for term in full.reward_ramp:
        check_choice("reward_ramp", term, full.env["rewards"])
    for channel in full.initial_actions:
        check_choice("initial_actions", channel, CHANNELS)
    if full.blind_to and not sees:
        raise InputError(f"blind_to = {shown(full.blind_to)} is for a run with images; list fewer sensors")
    if sees and PAST in listed(full.env.get("opponents")):
        raise InputError(
            f'env.opponents cannot list {PAST!r} in a run with images, which only "self" cars see'
        )
    return full


def _is_taught(config: TrainConfig) -> bool:
    """To name a teacher is enough."""
    ppo, stated = config.ppo, config.ppo.model_fields_set
    if "teacher_share" in stated or "teacher" not in stated:
        return ppo.teacher_share > 0
    if config.algo != "ppo" or ("lean" in stated and not ppo.lean):
        other = "ppo.lean = false" if config.algo == "ppo" else f"algo = {config.algo!r}"
        raise InputError(f"teacher = {shown(ppo.teacher, 200)} needs our own PPO, and the run has {other}")
    return True


def sight_of(config: TrainConfig) -> Sight | None:
    """How the networks of a `completed` run take its image, if it has one."""
    settings, learner = find_task(config.task).settings(**config.env), config.learner
    if (sensor := image_sensor(settings)) is None:
        return None
    return Sight.of(sensor, tuple(side for side, _ in learner.convolutions), learner.crop, learner.shrink)


def env_values(task: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """All of an env's arguments as JSON values, with a car file read in and its sensors' defaults stated."""
    settings = find_task(task).settings(**arguments)
    values: dict[str, Any] = settings.model_dump(mode="json")
    sensors = {name: settings.sensor(name).model_dump(mode="json") for name in settings.mounted}
    return values | {name: own for name, own in sensors.items() if own}


def differences(old: TrainConfig, new: TrainConfig) -> Iterator[tuple[str, Any, Any]]:
    """The dotted name and both values of each setting that differs."""
    return _differences(old.model_dump(mode="json"), new.model_dump(mode="json"))


def _differences(old: Any, new: Any, name: str = "") -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), f"{name}.{key}".lstrip("."))
    elif old != new:
        yield name, old, new


def read_config(path: Path | None, overrides: dict[str, Any]) -> TrainConfig:
    """The settings in a TOML file, if there is one, with `overrides` laid over them."""
    if path is None:
        return TrainConfig(**overrides)
    values = read_toml(path := user_path("config", path))
    with blaming(path):
        env = TrainConfig(**values).env
    return TrainConfig(**merge(merge(values, {"env": _files_of(path, env)} if env else {}), overrides))


def read_env(path: Path, task: str) -> dict[str, Any]:
    """The `[env]` table of a TOML file, such as a config of `train`, for use outside a run."""
    if not isinstance(env := read_toml(path := user_path("config", path)).get("env"), dict):
        raise InputError(f"{path}: must have an [env] table of the env's arguments")
    known = [*_SHARED_WITH_ENV, *find_task(task).settings.names()]
    with blaming(path):
        for name in env:
            check_choice("env", name, known)
    return env | _files_of(path, env)


def _files_of(config: Path, env: dict[str, Any]) -> dict[str, Any]:
    """A config names its files from its own folder, so that it works from any other."""
    return {name: _beside(config, env[name]) for name in env.keys() & {"car", "trailer", "track"}}


def _beside(config: Path, source: Any) -> Any:
    if isinstance(source, list):
        return [_beside(config, each) for each in source]
    if isinstance(source, dict) and "source" in source:
        return source | {"source": _beside(config, source["source"])}
    is_name = is_track_name(source) or is_terrain_name(source)
    is_file = isinstance(source, str) and not is_name and source not in PRESETS | TRAILERS
    return str(existing_file(source, config.parent) or source) if is_file else source
