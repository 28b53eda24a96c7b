"""Finding a policy by name or path."""

import functools
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.agents.recipes import recipe_for
from slipangle.agents.recipes.base import Policy
from slipangle.envs.core.discrete import NearestRow
from slipangle.envs.interfaces.shared import find_batch
from slipangle.envs.policies.finding import (
    DRIVERS,
    EXPERT,
    PRETRAINED,
    SCRIPTED,
    PolicySource,
    is_bound,
    meant_by,
    policy_file,
)
from slipangle.envs.policies.trained import NetworkPolicy, read_policy
from slipangle.envs.registry import find_task
from slipangle.physics.common.errors import InputError, shown


def load_policy(source: PolicySource, env: Any) -> Policy:
    """A function from the observations of `env` to its actions.

    Args:
        source: "scripted", "expert", "pretrained", "any-car", "onboard", a run folder or a policy file.
            For an env with an onboard camera, "pretrained" is "onboard"; and in Parking-v0 with a trailer,
            the driver that learned with the caravan.
        env: A single env, or any vector env of Gymnasium or Stable-Baselines3, wrapped or not.

    Raises:
        InputError: The policy was trained with other sensors, actions or control rate than `env` has, or
            it is "expert" and the task is not racing.
    """
    members = _members(env, needs_state=_checked(source) in DRIVERS)
    batches = [find_batch(each) for each in members or [env]]
    if source in DRIVERS:
        driver = _driver(source, batches[0].task.env_id)
        drive = functools.partial(_drive_each, [*map(driver, members)]) if members else driver(env)
        return drive if (rows := batches[0].action_rows) is None else NearestRow(drive, rows)
    env_id = batches[0].task.env_id
    policy = read_policy(policy_file(meant_by(source, env_id, batches[0].settings), env_id))
    for batch in batches[1:]:
        policy.check_fits(batch)
    return policy.fitted(batches[0])


def _driver(name: PolicySource, env_id: str) -> Callable[[Any], Policy]:
    recipe = recipe_for(env_id)
    if (driver := recipe.expert if name == EXPERT else recipe.driver) is None:
        raise InputError(
            f"policy = {EXPERT!r} drives for lap time, which {env_id} is not about; use {SCRIPTED!r}"
        )
    return driver


def _members(env: Any, needs_state: bool) -> list[Any]:
    """The single envs inside a vector env that is not ours. Those in other processes come as copies."""
    bare = getattr(env, "unwrapped", env)
    if hasattr(bare, "batch") or not hasattr(bare, "get_attr"):
        return []
    if hasattr(bare, "envs"):
        return list(bare.envs)
    if needs_state:
        raise InputError(
            f"the scripted driver reads the cars' state, which {type(bare).__name__} keeps in other "
            "processes; use gym.make_vec or make_sb3_env, which are also faster"
        )
    return list(bare.get_attr("unwrapped"))


def _drive_each(drivers: list[Policy], observations: Any) -> NDArray[Any]:
    return np.vstack([driver(observations) for driver in drivers])


def check_unbound(policy: object) -> None:
    """For those who make an env of their own to drive."""
    if is_bound(policy):
        raise InputError("policy is a scripted driver that reads the state of another env; give its name")


def trained_settings(
    source: PolicySource | Policy, task: str, given: Mapping[str, Any] = {}
) -> dict[str, Any]:
    """The env arguments that a stored policy was trained with, and over them those `given`."""
    if callable(source) or _checked(source) in DRIVERS:
        return {**given}
    return {**stored_policy(source, task, given).header.env, **given}


def stored_policy(source: PolicySource, task: str | None, given: Mapping[str, Any] = {}) -> NetworkPolicy:
    """A trained policy, which must be one of `task` if that is given. Env arguments may choose it."""
    telling = {name: given[name] for name in ("camera", "car", "trailer") if given.get(name) is not None}
    if task is not None and telling and _checked(source) == PRETRAINED:
        source = meant_by(source, find_task(task).env_id, find_task(task).settings(**telling))
    if _checked(source) in DRIVERS:
        raise InputError(f"policy = {source!r} is a program that reads the true state; give a trained policy")
    if task is None and source == PRETRAINED:
        raise InputError(f"policy = {PRETRAINED!r} needs its task, such as --task Racing-v1")
    policy = read_policy(policy_file(source, find_task(task).env_id if task else ""))
    if task is not None and policy.header.env_id not in (find_task(task).env_id, *recipe_for(task).guests):
        name = shown(os.fspath(source), 200)
        raise InputError(f"policy = {name} was trained on {policy.header.task}, not {task}")
    return policy


def _checked(source: object) -> PolicySource:
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"policy = {shown(source)} must be {SCRIPTED!r}, {EXPERT!r}, {PRETRAINED!r} or a path"
        )
    return source
