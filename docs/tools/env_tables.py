"""Tables of the envs' spaces, rewards and arguments. Each has a column for each id that it is given."""

import collections
import functools
from typing import Any

import gymnasium as gym
from markup import number, python, sentence, table
from settings_tables import allowed

from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.registry import find_task

USUAL = "Racing-v1"
"""The reference page gives this env's defaults, and each env's page says where its own differ."""


@functools.cache
def _env(name: str) -> Any:
    return gym.make(f"slipangle/{name}", num_tracks=1).unwrapped


def _space(space: Any) -> str:
    if isinstance(space, gym.spaces.Dict):
        return ", ".join(f"`{key}`: {_space(each)}" for key, each in space.items())
    low, high = (
        ", ".join(f"{each:g}" for each in dict.fromkeys(ends.flat)) for ends in (space.low, space.high)
    )
    if "," in low + high:
        low, high = ([*map(int, ends)] for ends in (space.low, space.high))
    return f"`Box({low}, {high}, {space.shape}, {space.dtype})`"


def summary(*names: str) -> str:
    def column(name: str) -> tuple[str, ...]:
        env, spec = _env(name), gym.spec(f"slipangle/{name}")
        return (
            f"{_space(env.action_space)}: {', '.join(f'`{each}`' for each in env.action_names)}",
            _space(env.observation_space),
            f'`gym.make("{spec.id}")`',
            f"{env.settings.control_hz} a second, and at most {spec.max_episode_steps:,}",
            number(spec.reward_threshold) if spec.reward_threshold else "None",
        )

    titles = "Action Space", "Observation Space", "import", "Steps", "`reward_threshold`"
    return table(("", *names), zip(titles, *map(column, names), strict=True))


def sensors(*names: str) -> str:
    """Where the entries of each lie in the observation."""

    def places(name: str) -> dict[str, str]:
        indices = collections.defaultdict(list)
        for index, entry in enumerate(_env(name).observation_names):
            indices[entry.partition(".")[0]].append(index)
        return {
            sensor: " to ".join(map(str, sorted({each[0], each[-1]}))) for sensor, each in indices.items()
        }

    columns = [*map(places, names)]
    rows = ((f"`{sensor}`", *(each.get(sensor, "") for each in columns)) for sensor in columns[0])
    return table(("Sensor", *(f"Entries in {name}" for name in names)), rows)


def rewards(*names: str) -> str:
    columns = [find_task(name).settings().rewards for name in names]

    def weights(term: str) -> list[str]:
        return [number(getattr(each, term)) if hasattr(each, term) else "" for each in columns]

    fields = type(columns[0]).model_fields.items()
    rows = ((f"`{term}`", *weights(term), sentence(field.description)) for term, field in fields)
    return table(("Term", *(f"Weight in {name}" for name in names), "Paid"), rows)


def own_arguments(*names: str) -> str:
    """Those that only this task has, and those with another default or meaning than usual."""
    columns, usual = (
        [find_task(name).settings.model_fields for name in names],
        find_task(USUAL).settings.model_fields,
    )

    def is_own(name: str) -> bool:
        told = {
            (repr(each[name].default), each[name].description) for each in (usual, *columns) if name in each
        }
        return name not in EnvSettings.model_fields or (
            len(told) > 1 and name not in ("rewards", "sensors", "actions")
        )

    rows = (
        (
            f"`{name}`",
            *(python(each[name].default) for each in columns),
            allowed(field),
            sentence(field.description),
        )
        for name, field in columns[0].items()
        if is_own(name)
    )
    return table(("Argument", *(f"Default in {name}" for name in names), "Allowed", "Meaning"), rows)


def arguments() -> str:
    fields, defaults = find_task(USUAL).settings.model_fields, find_task(USUAL).settings()
    rows = (
        (
            f"`{name}`",
            python(getattr(defaults, name)),
            allowed(fields[name]),
            sentence(fields[name].description),
        )
        for name in EnvSettings.model_fields
    )
    return table(("Argument", "Default", "Allowed", "Meaning"), rows)


WRITERS = {each.__name__: each for each in (summary, sensors, rewards, own_arguments, arguments)}
