"""Drives a policy through a batch of envs, and keeps every step."""

import dataclasses
import warnings
from collections.abc import Callable
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from slipangle.agents.datasets.behaviour import Behaviour
from slipangle.agents.datasets.episodes import Drive
from slipangle.agents.evaluation.scoring import check_callback
from slipangle.agents.policies.loading import check_unbound, load_policy, trained_settings
from slipangle.agents.recipes.base import Policy
from slipangle.envs.core.batch import NO_LIMIT, Batch
from slipangle.envs.interfaces.vector import DrivingVectorEnv, step_limit
from slipangle.envs.policies.finding import PolicySource
from slipangle.envs.policies.trained import NetworkPolicy
from slipangle.envs.registry import find_task
from slipangle.physics.common.errors import InputError, check_integer, check_numbers, import_extra
from slipangle.physics.common.interrupts import stop_requests
from slipangle.physics.tracks.track import check_flag

if TYPE_CHECKING:
    from slipangle.agents.datasets.storing import Store

RANDOM = "random"
USUAL_ENVS = 128
"""More are little quicker, and each holds its running episode in memory."""
SEEDS_APART = 2**32
"""Episodes count their seeds up from a multiple of this, so datasets of different seeds share none."""
MAX_SEED = 2**31 - 1
Progress = Callable[[int], None]


def collect(
    task: str,
    policy: PolicySource | Policy,
    steps: int,
    out: str,
    *,
    noise: float = 0.0,
    seed: int = 0,
    num_envs: int | None = None,
    overwrite: bool = False,
    on_progress: Progress | None = None,
    **env_kwargs: Any,
) -> dict[str, Any]:
    """Write a Minari dataset of a policy's steps. Ctrl-C or SIGTERM saves those taken so far, and returns.

    Args:
        task: A task's word or env id.
        policy: "random", whatever `load_policy` takes, or a function of many observations.
        steps: How many, over all episodes.
        out: The dataset's id, such as "racing/expert-v0".
        noise: The deviation of normal noise on the actions; for discrete ones, the chance of a random one.
        seed: Of the tracks, starts and noise.
        num_envs: Cars that drive at once. By default as many, up to 128, as can each reach the time limit.
        overwrite: Whether to replace a dataset that exists. It stays until the new one is finished.
        on_progress: Called with the number of steps taken, as it grows.
        **env_kwargs: Arguments of the env. They override a trained policy's own.

    Returns:
        JSON values: the `dataset`'s id and `path`, its `steps` and `episodes`, and whether it is `finished`.
    """
    steps, seed = check_integer("steps", steps, 1), check_integer("seed", seed, 0, MAX_SEED)
    check_flag("overwrite", overwrite)
    check_callback("on_progress", on_progress)
    for module in "minari", "h5py":
        import_extra(module, "datasets")
    from slipangle.agents.datasets.storing import Store, check_name

    check_name(out, overwrite)
    limit = step_limit(find_task(task), env_kwargs.get("max_episode_steps"))
    count = min(max(steps // limit, 1), USUAL_ENVS) if num_envs is None else num_envs
    with closing(_envs(task, policy, min(check_integer("num_envs", count, 1), steps), env_kwargs)) as envs:
        batch = envs.batch
        behaviour, spec = _behaviour(envs, policy, noise, seed), _spec(task, batch, limit)
        drive = Drive(batch, steps, limit, seed * SEEDS_APART)
        with stop_requests() as stop:
            store = Store(out, overwrite, (batch.observation_space, batch.action_space), spec)
            store.describe(_description(batch, policy, behaviour.noise, seed))
            _fill(store, drive, behaviour, stop.is_set, on_progress)
    counts = {"steps": store.steps, "episodes": store.episodes, "finished": drive.is_done}
    return {"dataset": store.name, "path": str(store.folder)} | counts


def _fill(
    store: "Store", drive: Drive, policy: Policy, stopped: Callable[[], bool], on_progress: Progress | None
) -> None:
    """Whatever ends it, an error in the policy too, the steps that were taken are kept."""
    try:
        while not (drive.is_done or stopped()):
            for episode in drive.step(policy):
                store.add(episode)
            if on_progress:
                on_progress(drive.steps_taken)
    finally:
        for episode in drive.cut_short():
            store.add(episode)
        store.close(drive.steps)


def _is_random(policy: object) -> bool:
    return isinstance(policy, str) and policy == RANDOM


def _envs(task: str, policy: PolicySource | Policy, count: int, given: dict[str, Any]) -> DrivingVectorEnv:
    check_unbound(policy)
    if "autoreset_mode" in given:
        raise InputError("autoreset_mode cannot be set: collect resets each episode with a seed of its own")
    arguments = given if _is_random(policy) else trained_settings(policy, task, given)
    if isinstance(cars := arguments.get("car"), list | tuple) and len(cars) > 1:
        raise InputError(
            f"car lists {len(cars)} cars, and a dataset's env has one; give one, or randomize it"
        )
    return DrivingVectorEnv(task, count, autoreset_mode="Disabled", **arguments)


def _behaviour(envs: DrivingVectorEnv, policy: PolicySource | Policy, noise: float, seed: int) -> Behaviour:
    checked = float(check_numbers("noise", noise, (), 0.0, 10.0 if envs.action_rows is None else 1.0))
    if isinstance(policy, NetworkPolicy):
        policy = policy.fitted(envs.batch)
    loaded = policy if callable(policy) else None if _is_random(policy) else load_policy(policy, envs)
    return Behaviour(envs.batch, loaded, checked, np.random.default_rng(seed))


def _spec(task: str, batch: Batch, limit: int) -> EnvSpec | None:
    """It needs no file of the user's, but for the module of a task given as `module:id`."""
    if batch.hooks:
        cause = f"{' and '.join(batch.hooks)} cannot be stored"
        warnings.warn(f"{cause}, so recover_environment will not work on this dataset", stacklevel=3)
        return None
    module, colon, _ = task.rpartition(":")
    arguments = {"task": f"{module}{colon}{batch.task.env_id}"} | batch.settings.portable()
    steps = None if limit == NO_LIMIT else limit
    return dataclasses.replace(gym.spec(batch.task.env_id), kwargs=arguments, max_episode_steps=steps)


def _description(batch: Batch, policy: PolicySource | Policy, noise: float, seed: int) -> dict[str, Any]:
    name = getattr(policy, "__name__", type(policy).__name__) if callable(policy) else Path(policy).name
    return {
        "algorithm_name": name,
        "description": f"{name} driving {batch.task.env_id}, with action noise {noise:g} and seed {seed}",
        "requirements": [f"slipangle>={version('slipangle')}"],
        "observation_names": batch.observation_names,
        "action_names": batch.action_names,
    }
