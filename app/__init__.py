"""Fast 3D car physics and driving environments. Importing this package registers the Gymnasium ids."""

import ast
import warnings
from collections.abc import Iterator
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from slipangle.physics import fit_car, racing_line

__version__ = version("slipangle")
__all__ = ["__version__", "fit_car", "racing_line"]
_READ = ("env_id", "max_episode_steps", "word", "reward_threshold")


def __getattr__(name: str) -> Any:
    """Importing the physics would load the compiler."""
    if name not in ("fit_car", "racing_line"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from slipangle import physics

    return getattr(physics, name)


def _declared_tasks() -> Iterator[dict[Any, Any]]:
    """From the source of each `NAME = Task(...)`. Importing the tasks would load the compiler."""
    envs: Any = find_spec("slipangle.envs")
    for path in sorted(Path(envs.origin).parent.glob("tasks/*.py")):
        for statement in ast.parse(path.read_bytes()).body:
            match statement:
                case ast.Assign(value=ast.Call(func=ast.Name(id="Task"), keywords=keywords)):
                    yield {each.arg: ast.literal_eval(each.value) for each in keywords if each.arg in _READ}


# Gymnasium warns of any id that has a later version. Ours are all kept for good.
warnings.filterwarnings("ignore", ".*environment slipangle/.* is out of date", DeprecationWarning)
for _task in _declared_tasks():
    gymnasium.register(
        _task["env_id"],
        entry_point="slipangle.envs:DrivingEnv",
        vector_entry_point="slipangle.envs:DrivingVectorEnv",
        reward_threshold=_task.get("reward_threshold"),
        max_episode_steps=_task["max_episode_steps"],
        kwargs={"task": _task.get("word", _task["env_id"])},
    )
