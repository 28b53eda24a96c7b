"""A trained policy as plain arrays, which runs without torch."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from slipangle.envs.core.aids import AIDS
from slipangle.envs.core.batch import Batch
from slipangle.envs.core.goals import without_goals
from slipangle.envs.core.sensor import MAX_OBSERVATIONS, STATE
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.policies.perceptron import MAX_WIDTH, Layer, Network, pack_network, run_rows
from slipangle.envs.policies.sight import Sight, split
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
    observation_names: tuple[str, ...] = Field(description="its inputs besides any image, in order")
    action_names: tuple[str, ...] = Field(description="its outputs, in order")
    control_hz: float = Field(gt=0, description="Hz, the rate at which it acts")
    activation: Literal["tanh", "relu"] = Field(description="the function after each hidden layer")
    output: Literal["clip", "tanh"] = Field(description="the function after the last layer")
    steps: int | None = Field(None, ge=0, description="env steps of training behind it, if they are known")
    conditions: dict[str, Any] | None = Field(None, description="the disturbances in training, if known")
    one_way: tuple[str, ...] = Field((), description="outputs that stop at 0, as the env's space does")
    sight: Sight | None = Field(None, description="how it takes an image, if it sees one")

    @property
    def lows(self) -> Floats:
        return np.array([0 if name in self.one_way else -1 for name in self.action_names], np.float32)

    @property
    def convolutions(self) -> int:
        return len(self.sight.patches) if self.sight else 0


@dataclass(frozen=True, eq=False)
class NetworkPolicy:
    """A perceptron from observations to actions, without exploration noise.

    If it has a `sight`, its first layers are convolutions, and its entries join the image's features.
    """

    header: PolicyHeader
    layers: tuple[Layer, ...]
    state_names: tuple[str, ...] | None = None
    """Beside an image, the env's entries, if it has more than the policy takes."""

    def __call__(self, observations: Any) -> Floats:
        names = self.header.observation_names
        if self.header.sight is None:
            rows, cars = _rows("observations", without_goals(observations), (len(names),), np.float32)
        else:
            rows, cars = self._seen(self.header.sight, *split(observations))
        actions = run_rows(self._networks[-1], rows, len(self.header.action_names))
        if self.header.one_way:
            np.maximum(actions, self.header.lows, out=actions)
        return actions.reshape(*cars, actions.shape[1])

    @property
    def network(self) -> Blocks[Network]:
        """As the env's kernels read it."""
        if self.header.sight:
            raise InputError("the policy sees images, which are drawn between steps; call it on each step's")
        return self._networks[0]

    @property
    def ranges(self) -> dict[str, tuple[float, ...]] | None:
        return {name: tuple(ends) for name, ends in self.header.env.get("action_ranges", {}).items()} or None

    @functools.cached_property
    def _networks(self) -> list[Blocks[Network]]:
        """One for each convolution, and one for the rest."""
        depth, activation = self.header.convolutions, self.header.activation
        first = [pack_network([layer], activation, activation) for layer in self.layers[:depth]]
        return [*first, pack_network(self.layers[depth:], activation, self.header.output)]

    def _seen(self, sight: Sight, image: Any, state: Any) -> tuple[Floats, tuple[int, ...]]:
        """The rows that the dense layers take, and the shape of the cars."""
        images, cars = _rows("images", image, sight.shape, sight.dtype)
        features = sight.features(len(self.layers[len(sight.patches) - 1][1]))
        rows = np.empty((len(images), features + len(self.header.observation_names)), np.float32)
        for first in range(0, len(images), WIDTH):
            rows[first : first + WIDTH, :features] = self._convolved(sight, images[first : first + WIDTH])
        if self.header.observation_names:
            names = self.state_names or self.header.observation_names
            entries, others = _rows(f"observations[{STATE!r}]", state, (len(names),), np.float32)
            if others != cars:
                raise InputError(
                    f"observations hold images for cars of shape {cars}, and states for {others}"
                )
            rows[:, features:] = entries[:, self.columns_among(names)]
        return rows, cars

    def _convolved(self, sight: Sight, images: NDArray[Any]) -> Floats:
        sight.fill(values := np.empty((len(images), sight.inputs), np.float32), images)
        for network, (weights, biases) in zip(self._networks[:-1], self.layers, strict=False):
            values = run_rows(network, values.reshape(-1, len(weights)), len(biases))
        return values.reshape(len(images), -1)

    def fitted(self, batch: Batch) -> Self:
        """For the observations of this env. One that sees picks its entries from among the env's."""
        self.check_fits(batch)
        return replace(self, state_names=batch.observation_names) if self.header.sight else self

    def check_fits(self, batch: Batch) -> None:
        """Refuse an env whose observations, actions or control rate are not the ones learned."""
        header, settings = self.header, batch.settings
        if header.action_names != tuple(batch.action_names):
            raise _misfit("actions", header.action_names, tuple(batch.action_names))
        if self.ranges != (settings.action_ranges or None):
            raise _misfit("action_ranges", self.ranges or {}, settings.action_ranges)
        if batch.action_rows is not None:
            raise _misfit("discrete", False, batch.action_space)
        if header.control_hz != settings.control_hz:
            raise _misfit("control_hz", f"{header.control_hz:g}", f"{settings.control_hz:g}")
        for aid in AIDS:
            if (is_on := header.env.get(aid, type(settings).model_fields[aid].default)) != getattr(
                settings, aid
            ):
                raise _misfit(aid, is_on, not is_on)
        self.check_sensors(settings)
        if header.sight:
            self._check_image(batch, header.sight)
        else:
            self._check_row(batch)

    def check_sensors(self, settings: EnvSettings) -> None:
        """Those that it shares with an env must be set alike, though a camera's colours may be drawn."""
        for name in settings.mounted:
            if name in self.header.env.get("sensors", [name]) or self.header.env.get(name):
                found = (sensor := settings.sensor(name)).model_dump(exclude={"randomize"})
                learned = type(sensor)(**self.header.env.get(name) or {}).model_dump(exclude={"randomize"})
                if odd := [key for key in found if learned[key] != found[key]]:
                    raise _misfit(name, *({key: each[key] for key in odd} for each in (learned, found)))

    def columns_among(self, names: Sequence[str]) -> list[int]:
        """Where its entries first come."""
        places = {name: place for place, name in reversed([*enumerate(names)])}
        for name in self.header.observation_names:
            if name not in places:
                raise _misfit("sensors", tuple(self.header.env["sensors"]), f"no entry {shown(name)}")
        return [places[name] for name in self.header.observation_names]

    def _check_image(self, batch: Batch, sight: Sight) -> None:
        if (camera := self.header.env.get("camera")) and "camera" not in batch.settings.mounted:
            raise _misfit("camera", {name: camera[name] for name in ("view", "size", "mode")}, None)
        if len(batch.engine.observer.arrays) != 1:
            raise _misfit("sensors", tuple(self.header.env["sensors"]), batch.settings.sensors)
        if (image := split(batch.observation_space)[0]).shape != sight.shape:
            raise _misfit("an image of shape", sight.shape, image.shape)
        self.columns_among(batch.observation_names)

    def _check_row(self, batch: Batch) -> None:
        if not batch.observes_a_row:
            raise _misfit("observations", "one row of floats", batch.observation_space)
        pairs = enumerate(itertools.zip_longest(self.header.observation_names, batch.observation_names))
        for index, (needed, found) in pairs:
            if needed != found:
                sensors = tuple(self.header.env.get("sensors", ()))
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


def _rows(field: str, given: Any, shape: tuple[int, ...], dtype: Any) -> tuple[NDArray[Any], tuple[int, ...]]:
    """With one axis for the cars; and the axes that they came with."""
    try:
        values = np.asarray(given, None if dtype is np.uint8 else dtype)
    except (TypeError, ValueError):
        raise InputError(f"{field} = {shown(given)} must be an array of numbers") from None
    if values.shape[-len(shape) :] != shape:
        sides = ", ".join(map(str, shape))
        raise InputError(f"{field} have shape {values.shape}; expected {shape} or (cars, {sides})")
    if values.dtype != dtype:
        raise InputError(f"{field} are {values.dtype}, and must be uint8, as the env gives them")
    return values.reshape(-1, *shape), values.shape[: -len(shape)]


def _check_layers(header: PolicyHeader, layers: tuple[Layer, ...]) -> None:
    size, depth = len(header.observation_names), header.convolutions
    if len(layers) <= depth:
        raise InputError(f"has {len(layers)} layers, and needs more than its {depth} convolutions")
    if sight := header.sight:
        channels = sight.channels
        for index, side in enumerate(sight.patches):
            channels = _checked_width(index, layers[index], side**2 * channels)
        size += sight.features(channels)
    for index in range(depth, len(layers)):
        size = _checked_width(index, layers[index], size)
    if size != len(header.action_names):
        raise InputError(f"has {size} outputs for {len(header.action_names)} actions")


def _checked_width(index: int, layer: Layer, inputs: int) -> int:
    weights, biases = layer
    if inputs > MAX_OBSERVATIONS:
        raise InputError(f"has {inputs:,} inputs, and at most {MAX_OBSERVATIONS:,} are allowed")
    if biases.ndim != 1 or weights.shape != (inputs, len(biases)):
        raise InputError(f"layer {index} has shapes {weights.shape} and {biases.shape} for {inputs} inputs")
    if not (np.isfinite(weights).all() and np.isfinite(biases).all()):
        raise InputError(f"layer {index} holds a value that is not finite")
    if len(biases) > MAX_WIDTH:
        raise InputError(f"layer {index} has {len(biases):,} units, and at most {MAX_WIDTH:,} are allowed")
    return len(biases)
