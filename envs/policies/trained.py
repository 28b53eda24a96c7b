"""A trained policy as plain arrays, which runs without torch."""

import functools
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from slipangle.envs.core.aids import AIDS
from slipangle.envs.core.batch import Batch
from slipangle.envs.core.sensor import MAX_OBSERVATIONS
from slipangle.envs.policies.perceptron import MAX_WIDTH, Layer, Network, act, pack_network
from slipangle.physics.common import archives
from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.common.settings import Settings
from slipangle.physics.simd import WIDTH, Blocks

Floats = NDArray[np.float32]

POLICY_FILE, CHECKPOINT_FILE = "policy.npz", "checkpoint.npz"
"""In a run's folder."""
RESTORE_ADVICE = "`slipangle train --resume` restores it from the checkpoint"
_FIRST_IDS = {
    "racing": "slipangle/Racing-v0",
    "drift": "slipangle/Drift-v0",
    "stunt": "slipangle/StuntJump-v0",
}
"""Files of format version 1 name their task by its word alone."""


def stored_env_id(task: str, env_id: str | None) -> str:
    """The env id of a stored run or policy. Neither name may be of the form that imports a module."""
    for name in task, env_id:
        if ":" in str(name):
            raise InputError(f"names its task as {shown(name)}, but a stored file may not name a module")
    return env_id or _FIRST_IDS.get(task, task)


class PolicyHeader(Settings):
    """What a policy file says about its arrays."""

    task: str = Field(description="the word of the task it was trained on, or else its env id")
    env_id: str = Field(description="the env it was trained on")
    env: dict[str, Any] = Field(description="the car, sensors, actions and rates it was trained with")
    observation_names: tuple[str, ...] = Field(description="its inputs, in order")
    action_names: tuple[str, ...] = Field(description="its outputs, in order")
    control_hz: float = Field(gt=0, description="Hz, the rate at which it acts")
    activation: Literal["tanh", "relu"] = Field(description="the function after each hidden layer")
    output: Literal["clip", "tanh"] = Field(description="the function after the last layer")
    steps: int | None = Field(None, ge=0, description="env steps of training behind it, if they are known")
    conditions: dict[str, Any] | None = Field(None, description="the disturbances in training, if known")


@dataclass(frozen=True, eq=False)
class NetworkPolicy:
    """A multilayer perceptron from observations to actions, without exploration noise."""

    header: PolicyHeader
    layers: tuple[Layer, ...]

    def __call__(self, observations: ArrayLike) -> Floats:
        try:
            values = np.asarray(observations, np.float32)
        except (TypeError, ValueError):
            raise InputError(f"observations = {shown(observations)} must be an array of numbers") from None
        size = len(self.header.observation_names)
        if values.shape[-1:] != (size,):
            raise InputError(f"observations have shape {values.shape}; expected ({size},) or (cars, {size})")
        rows = np.require(values.reshape(-1, size), requirements=["C", "W"])
        actions = np.empty((len(rows), len(self.header.action_names)), np.float32)
        act(self.network, rows, actions, 0, -(-len(rows) // WIDTH))
        return actions.reshape(*values.shape[:-1], actions.shape[1])

    @functools.cached_property
    def network(self) -> Blocks[Network]:
        """As the kernels read it."""
        return pack_network(self.layers, self.header.activation, self.header.output)

    def check_fits(self, batch: Batch) -> None:
        """Refuse an env whose observations, actions or control rate are not the ones learned."""
        header, settings = self.header, batch.settings
        if header.action_names != tuple(batch.action_names):
            raise _misfit("actions", header.action_names, tuple(batch.action_names))
        ranges = {name: tuple(ends) for name, ends in header.env.get("action_ranges", {}).items()}
        if ranges != (settings.action_ranges or {}):
            raise _misfit("action_ranges", ranges, settings.action_ranges)
        if batch.action_rows is not None:
            raise _misfit("discrete", False, batch.action_space)
        if header.control_hz != settings.control_hz:
            raise _misfit("control_hz", f"{header.control_hz:g}", f"{settings.control_hz:g}")
        for aid in AIDS:
            if (is_on := header.env.get(aid, type(settings).model_fields[aid].default)) != getattr(
                settings, aid
            ):
                raise _misfit(aid, is_on, not is_on)
        for sensor in map(settings.sensor, settings.sensors):
            if (learned := type(sensor)(**header.env.get(sensor.name) or {})) != sensor:
                raise _misfit(sensor.name, learned.model_dump(), sensor.model_dump())
        if not batch.observes_a_row:
            raise _misfit("observations", "one row of floats", batch.observation_space)
        pairs = enumerate(itertools.zip_longest(header.observation_names, batch.observation_names))
        for index, (needed, found) in pairs:
            if needed != found:
                sensors = tuple(header.env.get("sensors", ()))
                raise _misfit(f"sensors = {sensors}, with observation[{index}]", shown(needed), shown(found))

    def has_weights_of(self, other: Self) -> bool:
        own, others = self.arrays(), other.arrays()
        return own.keys() == others.keys() and all(np.array_equal(own[name], others[name]) for name in own)

    def arrays(self) -> archives.Arrays:
        arrays: archives.Arrays = {}
        for index, (weights, biases) in enumerate(self.layers):
            arrays |= {f"weights_{index}": weights, f"biases_{index}": biases}
        return arrays

    def save(self, path: Path) -> None:
        archives.write_arrays(path, "policy", self.header.model_dump(mode="json"), self.arrays())

    @classmethod
    def load(cls, path: Path) -> Self:
        values, arrays = archives.read_arrays(path, "policy")
        with archives.reading(path, "policy"):
            return cls.from_arrays(values, arrays)

    @classmethod
    def from_arrays(cls, values: archives.Header, arrays: archives.Arrays) -> Self:
        """From what a file holds. Call it inside `archives.reading`."""
        env_id = stored_env_id(str(values["task"]), values.get("env_id"))
        header = PolicyHeader(**values | {"env_id": env_id})
        layers = tuple(
            (arrays[f"weights_{index}"].astype(np.float32), arrays[f"biases_{index}"].astype(np.float32))
            for index in range(max(len(arrays) // 2, 1))
        )
        _check_layers(header, layers)
        return cls(header, layers)


def read_policy(path: Path) -> NetworkPolicy:
    """From a policy file, or from the folder of a run."""
    file = path / POLICY_FILE if path.is_dir() else path
    in_run = file.name == POLICY_FILE and file.with_name(CHECKPOINT_FILE).exists()
    advice = RESTORE_ADVICE if in_run else "give a folder or a policy file that `slipangle train` wrote"
    if not file.exists():
        raise InputError(f"{path}: holds no {file.name}; {advice}")
    try:
        return NetworkPolicy.load(file)
    except InputError as error:
        raise InputError(f"{error}; {advice}") from None


def _misfit(field: str, needed: object, found: object) -> InputError:
    return InputError(f"the policy needs {field} = {needed}, but the env has {found}")


def _check_layers(header: PolicyHeader, layers: tuple[Layer, ...]) -> None:
    if (size := len(header.observation_names)) > MAX_OBSERVATIONS:
        raise InputError(f"has {size:,} inputs, and at most {MAX_OBSERVATIONS:,} are allowed")
    for index, (weights, biases) in enumerate(layers):
        if biases.ndim != 1 or weights.shape != (size, len(biases)):
            raise InputError(f"layer {index} has shapes {weights.shape} and {biases.shape} for {size} inputs")
        if not (np.isfinite(weights).all() and np.isfinite(biases).all()):
            raise InputError(f"layer {index} holds a value that is not finite")
        if (size := len(biases)) > MAX_WIDTH:
            raise InputError(f"layer {index} has {size:,} units, and at most {MAX_WIDTH:,} are allowed")
    if size != len(header.action_names):
        raise InputError(f"has {size} outputs for {len(header.action_names)} actions")
