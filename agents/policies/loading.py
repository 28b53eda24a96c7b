"""Finding a policy by name or path."""

import os
from pathlib import Path
from typing import Any

from slipangle.agents.policies.trained import NetworkPolicy
from slipangle.agents.recipes import recipe_for
from slipangle.agents.recipes.base import Policy
from slipangle.envs.interfaces.shared import find_batch
from slipangle.envs.registry import find_task
from slipangle.physics.common.errors import InputError, shown, suggestion
from slipangle.physics.common.files import user_path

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
        return recipe_for(batch.task.env_id).driver(env)
    policy = NetworkPolicy.load(_policy_file(source, batch.task.env_id))
    policy.check_fits(batch)
    return policy


def trained_settings(source: PolicySource | Policy, task: str) -> dict[str, Any]:
    """The env arguments that a stored policy was trained with; none for any other policy."""
    if callable(source) or source == SCRIPTED:
        return {}
    header = NetworkPolicy.load(_policy_file(source, task)).header
    if header.env_id != find_task(task).env_id:
        raise InputError(f"policy = {shown(os.fspath(source), 200)} was trained on {header.task}, not {task}")
    return header.env


def _policy_file(source: PolicySource, task: str) -> Path:
    if source == PRETRAINED:
        return _shipped_file(find_task(task).env_id)
    if not isinstance(source, str | os.PathLike) or not (path := user_path("policy", source)).exists():
        name = os.fspath(source) if isinstance(source, os.PathLike) else source
        allowed = suggestion(name, [SCRIPTED, PRETRAINED])
        raise InputError(f"policy = {shown(name, 200)} is not found; {allowed}, a run folder, a policy file")
    if not path.is_dir():
        return path
    if not (file := path / POLICY_FILE).exists():
        raise InputError(f"{path}: holds no {file.name}; give a folder that `slipangle train` wrote")
    return file


def _shipped_file(env_id: str) -> Path:
    shipped = {f"slipangle/{file.stem}": file for file in _SHIPPED.glob("*.npz")}
    if env_id not in shipped:
        raise InputError(f"no pretrained policy comes with {env_id}; give a run folder or a policy file")
    return shipped[env_id]
