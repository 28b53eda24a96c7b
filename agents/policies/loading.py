"""Finding a policy by name or path."""

import os
from pathlib import Path
from typing import Any

from slipangle.agents.policies.trained import NetworkPolicy
from slipangle.agents.recipes import recipe_for
from slipangle.agents.recipes.base import Policy
from slipangle.envs import TASKS
from slipangle.envs.interfaces.shared import find_batch
from slipangle.physics.common.errors import InputError, check_choice, shown, suggestion

PolicySource = str | os.PathLike[str]

SCRIPTED, PRETRAINED = "scripted", "pretrained"
POLICY_FILE = "policy.npz"
"""In a run's folder."""
_SHIPPED = Path(__file__).with_name("pretrained")


def load_policy(source: PolicySource, env: Any) -> Policy:
    """A function from the observations of `env` to its actions.

    Args:
        source: "scripted", "pretrained", a run folder or a policy file.
        env: A single env, a vector env or the result of `make_sb3_env`, wrapped or not.

    Raises:
        InputError: The policy was trained with other sensors, actions or control rate than `env` has.
    """
    batch = find_batch(env)
    if source == SCRIPTED:
        return recipe_for(batch.task_name).driver(env)
    policy = NetworkPolicy.load(_policy_file(source, batch.task_name))
    policy.check_fits(batch)
    return policy


def trained_settings(source: PolicySource | Policy, task: str) -> dict[str, Any]:
    """The env arguments that a stored policy was trained with; none for any other policy."""
    if callable(source) or source == SCRIPTED:
        return {}
    header = NetworkPolicy.load(_policy_file(source, task)).header
    if header.task != check_choice("task", task, TASKS):
        raise InputError(f"policy = {shown(os.fspath(source), 200)} was trained on {header.task}, not {task}")
    return header.env


def _policy_file(source: PolicySource, task: str) -> Path:
    if source == PRETRAINED:
        env_id = TASKS[check_choice("task", task, TASKS)].env_id
        return _SHIPPED / f"{env_id.partition('/')[2]}.npz"
    if not isinstance(source, str | os.PathLike) or not (path := Path(source).expanduser()).exists():
        name = os.fspath(source) if isinstance(source, os.PathLike) else source
        allowed = suggestion(name, [SCRIPTED, PRETRAINED])
        raise InputError(f"policy = {shown(name, 200)} is not found; {allowed}, a run folder, a policy file")
    if not path.is_dir():
        return path
    if not (file := path / POLICY_FILE).exists():
        raise InputError(f"{path}: holds no {file.name}; give a folder that `slipangle train` wrote")
    return file
