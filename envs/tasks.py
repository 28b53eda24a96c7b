"""Every task, by the name that the command line uses."""

from slipangle.envs.drift import DRIFT
from slipangle.envs.episode import Task
from slipangle.envs.racing import RACING
from slipangle.envs.stunt import STUNT

TASKS: dict[str, Task] = {"racing": RACING, "drift": DRIFT, "stunt": STUNT}
