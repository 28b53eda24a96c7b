"""Makes a `Task` from the few things that a user states, and refuses what could not work."""

import re
import typing
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium.envs.registration import parse_env_id
from gymnasium.error import Error
from pydantic import Field, create_model

from slipangle.envs.core.batch import NO_LIMIT
from slipangle.envs.core.episode import Episode
from slipangle.envs.core.rewards import MAX_WEIGHT, Rewards, weight
from slipangle.envs.core.route import RouteEpisode, RouteRewards
from slipangle.envs.core.settings import SENSORS, EnvSettings
from slipangle.envs.core.task import REPORTED, Task
from slipangle.envs.registry import TASKS
from slipangle.physics.common.errors import InputError, check_choice, check_integer, check_numbers, shown
from slipangle.physics.common.settings import merge
from slipangle.physics.simd import Lanes, Mask
from slipangle.physics.telemetry import SIGNALS

_KINDS = {Lanes: float, Mask: bool}
_SHARED_ENDS = ("diverged", "rollover", "crash", "custom", "time_limit")
_OTHER_SIGNALS = (
    *("progress", "step_progress", "action_delay", "observation_delay", "observation", "end_reason"),
    *("reward_terms", "env", "episode", "step", "car_index", "seconds", "track", "track_length"),
)
"""Those of an env, and the further keys of an info, a recording and an evaluated episode."""


class _OwnSettings(EnvSettings):
    defaults: ClassVar[dict[str, Any]] = {}

    def __init__(self, /, **values: Any) -> None:
        """A sensor's default settings count only while it is in use, and given ones are laid over them."""
        in_use = values.get("sensors", self.defaults.get("sensors", ()))
        for name, default in self.defaults.items():
            if name in SENSORS and name not in in_use and not SENSORS[name].is_implied:
                continue
            is_table = (name in SENSORS or name == "rewards") and isinstance(values.get(name), dict)
            values[name] = merge(default or {}, values[name]) if is_table else values.get(name, default)
        super().__init__(**values)


def own_task(
    env_id: str,
    episode: type[Episode],
    max_episode_steps: int,
    reward_threshold: float | None,
    *,
    failures: Iterable[str],
    finishes: Iterable[str],
    info: Iterable[str],
    **tables: Mapping[str, Any] | None,
) -> Task:
    """From the arguments of `register_task`."""
    _check_id(env_id)
    fields = _own_fields(episode)
    failures, finishes = _names("failures", failures), _names("finishes", finishes)
    for reason in failures + finishes:
        if reason in _SHARED_ENDS + episode.common_failures or (reason in failures and reason in finishes):
            raise InputError(f"the end reason {reason!r} is taken; choose another name")
    statistics = {name: fields[check_choice("info", name, fields)] for name in _names("info", info)}
    if reward_threshold is not None:
        reward_threshold = float(check_numbers("reward_threshold", reward_threshold, ()))
    return Task(
        env_id=env_id,
        max_episode_steps=check_integer("max_episode_steps", max_episode_steps, 1, NO_LIMIT),
        reward_threshold=reward_threshold,
        settings=_settings(env_id, episode, **{part: _table(part, each) for part, each in tables.items()}),
        episode=episode,
        courses=TASKS["racing"].courses,
        hardness=TASKS["racing"].hardness,
        failures=failures,
        finishes=finishes,
        statistics=statistics,
        signals={name: kind for name, kind in fields.items() if name not in statistics},
    )


def _check_id(env_id: Any) -> None:
    try:
        is_valid = ":" not in env_id and env_id not in TASKS and parse_env_id(env_id)
    except (Error, TypeError):
        is_valid = False
    if not is_valid:
        raise InputError(
            f"env_id = {shown(env_id)} must be a new id, such as 'BayParking-v0' or 'lab/BayParking-v0'"
        )


def _own_fields(episode: Any) -> dict[str, type]:
    """With the Python type of each as a signal."""
    if not (isinstance(episode, type) and issubclass(episode, Episode)) or episode.judge is Episode.judge:
        raise InputError(
            f"episode = {shown(episode)} must subclass Episode or RouteEpisode, and define judge"
        )
    shared = typing.get_type_hints(RouteEpisode if issubclass(episode, RouteEpisode) else Episode)
    taken, fields = {*shared, *SIGNALS, *REPORTED, *_OTHER_SIGNALS}, dict[str, type]()
    for owner in reversed([each for each in episode.__mro__ if each not in RouteEpisode.__mro__]):
        if hidden := sorted(vars(owner).keys() & shared.keys()):
            raise InputError(f"{owner.__name__}.{hidden[0]} hides a field of every task; choose another name")
        for name in vars(owner).get("__annotations__", ()):
            kind, field = typing.get_type_hints(owner)[name], f"{owner.__name__}.{name}"
            if typing.get_origin(kind) is ClassVar:
                continue
            if name in taken:
                raise InputError(f"{field} has the name of a signal or a field of every task; choose another")
            if kind not in _KINDS or hasattr(episode, name):
                raise InputError(
                    f"{field} must be declared as `{name}: Lanes` or `{name}: Mask`, with no value; set its "
                    "first value in begin, and write a constant with no annotation"
                )
            fields[name] = _KINDS[kind]
    return fields


def _names(argument: str, given: Any) -> tuple[str, ...]:
    names = (given,) if isinstance(given, str) or not isinstance(given, Iterable) else tuple(given)
    for name in names:
        if not (isinstance(name, str) and name.isidentifier()) or name.startswith("_"):
            raise InputError(f"{argument} has {shown(name)}; a name must be one word, such as 'too_far'")
    return names


def _table(argument: str, given: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"{argument} = {shown(given)} must be a dict of values by name")
    _names(argument, given or ())
    return dict(given or {})


def _settings(
    env_id: str, episode: type, rewards: dict[str, Any], arguments: dict[str, Any], defaults: dict[str, Any]
) -> type[EnvSettings]:
    for name in arguments.keys() & {*EnvSettings.names(), *SENSORS, *dir(_OwnSettings)}:
        raise InputError(f"arguments has {name!r}, a name that every env has; for its value, use defaults")
    for name in rewards.keys() & {*dir(Rewards)}:
        raise InputError(f"rewards has {name!r}, a name that is taken; choose another")
    weights = {
        name: (
            float,
            weight(float(check_numbers(f"rewards[{name!r}]", each, (), -MAX_WEIGHT, MAX_WEIGHT)), None),
        )
        for name, each in rewards.items()
    }
    terms = _model(env_id, episode, RouteRewards if issubclass(episode, RouteEpisode) else Rewards, weights)
    own = {name: _argument(default) for name, default in arguments.items()}
    settings = _model(env_id, episode, _OwnSettings, own | {"rewards": (terms, Field(default_factory=terms))})
    settings.defaults = {
        name: each for name, each in settings(**defaults).stated().items() if name in defaults
    }
    return typing.cast(type[EnvSettings], settings)


def _argument(default: Any) -> tuple[Any, Any]:
    """Its type and its default. A whole number as the default allows fractions too."""
    plain = default.tolist() if isinstance(default, np.ndarray | np.generic) else default
    return {bool: bool, int: int | float, float: float, str: str}.get(type(plain), Any), plain


def _model(env_id: str, episode: type, base: Any, fields: dict[str, Any]) -> Any:
    """Kept as an attribute of the user's class, where pickle can find it by name."""
    name = re.sub(r"\W", "_", f"_{base.__name__}_{env_id}")
    while name in vars(episode):  # envs from an earlier registration still use that one
        name += "_"
    model = create_model(base.__name__.lstrip("_"), __base__=base, __module__=episode.__module__, **fields)
    model.__qualname__ = f"{episode.__qualname__}.{name}"
    setattr(episode, name, model)
    return model
