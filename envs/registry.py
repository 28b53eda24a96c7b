"""Every task, by env id."""

from slipangle.envs.core.episode import Task
from slipangle.envs.tasks.drift import DRIFT
from slipangle.envs.tasks.racing import RACING
from slipangle.envs.tasks.stunt import STUNT
from slipangle.physics.common.errors import check_choice

TASKS: dict[str, Task] = {"racing": RACING, "drift": DRIFT, "stunt": STUNT}


def find_task(name: object, field: str = "task") -> Task:
    """The task of a word, or of an env id with or without its namespace."""
    known = TASKS | {task.env_id: task for task in TASKS.values()}
    is_short = isinstance(name, str) and f"slipangle/{name}" in known
    return known[check_choice(field, f"slipangle/{name}" if is_short else name, known)]
