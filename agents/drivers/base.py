"""What all scripted drivers share: reading an env's cars, and laying controls out as its actions."""

import abc
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.goals import without_goals
from slipangle.envs.drivers.speed_plan import Floats
from slipangle.envs.interfaces.shared import find_batch
from slipangle.physics.cars.driveline import MAX_GEARS
from slipangle.physics.common.errors import InputError
from slipangle.physics.parts.servo import CLUTCH_LAG, CLUTCH_SLIP, speed_lag

Readings = dict[str, NDArray[Any]]


class Driver(abc.ABC):
    """Reads the true state of `env`, and ignores the observations but for their shape. It has no memory."""

    reads_state = True
    _signals: tuple[str, ...] = ("vx", "speed", "pitch", "gear", "engine_speed")

    def __init__(self, env: Any) -> None:
        self._batch = batch = find_batch(env)
        self._is_single, names = isinstance(env, gymnasium.Env), set(batch.action_names)
        if not (
            {"steer", "steer_right", "steer_angle"} & names
            and ({"pedal", "speed"} & names or {"throttle", "brake"} <= names)
        ):
            needs = "steer, and pedal or both throttle and brake (or steer_angle and speed in their place)"
            raise InputError(f"actions = {batch.action_names} must include {needs} for the scripted driver")
        fits, self._models = batch.fleet.fits, batch.fleet.model_index
        self._spec = {name: np.array([fit.spec[name] for fit in fits])[self._models] for name in fits[0].spec}
        self._wheels = {
            name: np.array([fit.wheels[name] for fit in fits])[self._models] for name in fits[0].wheels
        }
        towed = np.array([fit.trailer.spec["mass"] if fit.trailer else 0.0 for fit in fits])
        self._mass = self._spec["mass"] + towed[self._models]
        self._lag = np.array([speed_lag(fit.sheet) for fit in fits])[self._models]
        self._gears = np.array([np.resize(fit.gears, (MAX_GEARS + 1, 2)) for fit in fits])

    def __call__(self, observations: Any) -> NDArray[np.float32]:
        state = self._read()
        channels = self._decide(state)
        channels["steer_right"] = -channels["steer"]
        for name in self._batch.settings.one_way:
            channels[name] = np.maximum(channels[name], 0.0)
        for name, (low, high) in (self._batch.settings.action_ranges or {}).items():
            command = (
                self._speed_for(state, channels) if name == "speed" else self._angle_for(state, channels)
            )
            channels[name] = np.clip((2 * command - low - high) / (high - low), -1, 1)
        columns = [channels.get(name, np.zeros(self._batch.num_envs)) for name in self._batch.action_names]
        actions = np.column_stack(columns).astype(np.float32)
        is_row = self._batch.observes_a_row
        return (
            actions[0]
            if (np.ndim(without_goals(observations)) == 1 if is_row else self._is_single)
            else actions
        )

    def _read(self) -> Readings:
        return {name: np.nan_to_num(values) for name, values in self._batch.telemetry(*self._signals).items()}

    @abc.abstractmethod
    def _decide(self, state: Readings) -> dict[str, Floats]:
        """The action of each channel that the driver uses."""

    def _angle_for(self, state: Readings, channels: dict[str, Floats]) -> Floats:
        return np.asarray(channels["steer"] * self._curve("lock", state["speed"]))

    def _speed_for(self, state: Readings, channels: dict[str, Floats]) -> Floats:
        """The command under which the next step gains as much speed as it would by the pedal."""
        (pull, drag), pedal, period = self._engine_forces(state), channels["pedal"], self._batch.fleet.period
        force = pedal * np.where(pedal > 0, pull + drag, self._wheels["brake"].sum(axis=1)) - drag
        gain = (force - self._force_for(state, 0.0)) / self._mass * period
        slipping = state["engine_speed"] > CLUTCH_SLIP * state["vx"] * self._gear(state)[:, 0]
        lag = np.maximum(self._lag, CLUTCH_LAG * (slipping & (pedal > 0) & ~self._spec["direct_drive"]))
        command = state["speed"] * np.sign(state["vx"]) - gain / np.expm1(-period / lag)
        return np.asarray(np.maximum(command, 0.0))

    def _curve(self, name: str, at: Floats) -> Floats:
        table = np.array([fit.curves[name] for fit in self._batch.fleet.fits])
        index = np.clip(np.rint(at * self._spec[f"{name}.per_input"]), 0, table.shape[1] - 1)
        return np.asarray(table[self._models, index.astype(np.intp)])

    def _force_for(self, state: Readings, acceleration: Floats | float) -> Floats:
        spec = self._spec
        uphill = spec["gravity"] * (spec["rolling_resistance"] - np.sin(state["pitch"]))
        return np.asarray(self._mass * (acceleration + uphill) + spec["drag"] * state["vx"] ** 2)

    def _engine_forces(self, state: Readings) -> tuple[Floats, Floats]:
        """N at the wheels: forward with the throttle open, and backward with it shut."""
        spec, ratio = self._spec, self._gear(state)[:, 0]
        pull = ratio * spec["efficiency"] * self._curve("torque", state["engine_speed"])
        return pull, ratio * spec["engine_braking"] * state["engine_speed"] / spec["max_speed"]

    def _gear(self, state: Readings) -> Floats:
        """The ratio and the downshift speed of each car's gear."""
        return np.asarray(self._gears[self._models, np.maximum(state["gear"], 1)])
