"""Every task, by env id. Gymnasium, the command line, recipes, runs and policies all go by these ids."""

import importlib
import pkgutil
from collections.abc import Iterator
from types import ModuleType
from typing import TypeVar

import gymnasium

from slipangle.envs import sensors, tasks
from slipangle.envs.core.task import Task
from slipangle.physics.common.errors import InputError, shown, suggestion

T = TypeVar("T")


def defined_in(package: ModuleType, kind: type[T]) -> Iterator[T]:
    """Import every module of a folder, so that a new one needs no entry in a list."""
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        yield from (
            each for each in vars(importlib.import_module(module.name)).values() if isinstance(each, kind)
        )


_BY_ID = {task.env_id: task for package in (sensors, tasks) for task in defined_in(package, Task)}
BUILT_IN = frozenset(_BY_ID)
TASKS = {word: task for word in ("racing", "drift", "stunt") for task in _BY_ID.values() if task.word == word}


def add_task(task: Task) -> None:
    """A user's task replaces one of the same id, as when a notebook's cell runs again."""
    if task.env_id in BUILT_IN or (task.env_id in gymnasium.registry and task.env_id not in _BY_ID):
        raise InputError(f"env_id = {task.env_id!r} is taken; choose another")
    gymnasium.registry.pop(task.env_id, None)
    like = gymnasium.spec(TASKS["racing"].env_id)
    gymnasium.register(
        task.env_id,
        like.entry_point,
        reward_threshold=task.reward_threshold,
        max_episode_steps=task.max_episode_steps,
        vector_entry_point=like.vector_entry_point,
        kwargs={"task": task.env_id},
    )
    _BY_ID[task.env_id] = task


def find_task(name: object, field: str = "task") -> Task:
    """The task of a word or an env id. As in Gymnasium, `module:id` imports that module first."""
    if isinstance(name, str) and ":" in name:
        module, _, name = name.partition(":")
        _import(module, field)
    known = TASKS | _BY_ID
    for each in (name, f"slipangle/{name}") if isinstance(name, str) else ():
        if each in known:
            return known[each]
    raise InputError(
        f"{field} = {shown(name)} is unknown; {suggestion(name, known)}, or MODULE:ID for your own"
    )


def _import(module: str, field: str) -> None:
    if module.endswith(".py") or not all(part.isidentifier() for part in module.split(".")):
        raise InputError(f"{field} names the module {shown(module)}; write it as in an import, with no .py")
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f"{field} needs the module {error.name!r}, which is not found") from None
