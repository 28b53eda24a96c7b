"""Every task, by the name that the command line uses."""

from slipangle.envs.core.episode import Task
from slipangle.envs.tasks.drift import DRIFT
from slipangle.envs.tasks.racing import RACING
from slipangle.envs.tasks.stunt import STUNT

TASKS: dict[str, Task] = {"racing": RACING, "drift": DRIFT, "stunt": STUNT}
