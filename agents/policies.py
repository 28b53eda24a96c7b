"""Finding a policy by name or path."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from slipangle.agents.network import NetworkPolicy
from slipangle.agents.run_folder import RunFolder
from slipangle.agents.scripted import ScriptedDriver
from slipangle.physics.errors import InputError, shown, suggestion

Policy = Callable[[NDArray[Any]], NDArray[Any]]
PolicySource = str | os.PathLike[str]

SCRIPTED = "scripted"


def load_policy(source: PolicySource, env: Any) -> Policy:
    """A function from the observations of `env` to its actions.

    Args:
        source: "scripted", a run folder or a policy file.
        env: A single env, a vector env or the result of `make_sb3_env`, wrapped or not.

    Raises:
        InputError: The policy was trained with other sensors, actions or control rate than `env` has.
    """
    batch = getattr(getattr(env, "unwrapped", env), "batch", None)
    if batch is None:
        raise InputError(f"env = {shown(env)} must come from gym.make, gym.make_vec or make_sb3_env")
    if source == SCRIPTED:
        return ScriptedDriver(env)
    policy = NetworkPolicy.load(_policy_file(source))
    policy.check_fits(batch)
    return policy


def trained_settings(source: PolicySource | Policy) -> dict[str, Any]:
    """The env arguments that a stored policy was trained with; none for any other policy."""
    if callable(source) or source == SCRIPTED:
        return {}
    return NetworkPolicy.load(_policy_file(source)).header.env


def _policy_file(source: PolicySource) -> Path:
    if not isinstance(source, str | os.PathLike) or not (path := Path(source).expanduser()).exists():
        name = os.fspath(source) if isinstance(source, os.PathLike) else source
        allowed = suggestion(name, [SCRIPTED])
        raise InputError(f"policy = {shown(name, 200)} is not found; {allowed}, a run folder, a policy file")
    if not path.is_dir():
        return path
    if not (file := RunFolder(path).policy_file).exists():
        raise InputError(f"{path}: holds no {file.name}; give a folder that `slipangle train` wrote")
    return file
