"""A driver without learning: it follows the middle of the road at the speed that the car can carry."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from slipangle.agents.drivers.speed_plan import Floats, SpeedPlan, make_plan
from slipangle.envs.interfaces.shared import find_batch
from slipangle.physics.cars.driveline import MAX_GEARS
from slipangle.physics.common.errors import InputError
from slipangle.physics.packing.cars import PackedCar
from slipangle.physics.parts.gearbox import WHEELSPIN_ALLOWANCE
from slipangle.physics.parts.servo import CLUTCH_LAG, CLUTCH_SLIP, speed_lag
from slipangle.physics.tracks import Track

Readings = dict[str, NDArray[Any]]
_SIGNALS = (
    *("track_index", "distance", "offset", "heading_error", "slip_angle", "yaw_rate", "vx", "speed", "pitch"),
    *("time", "gear", "engine_speed"),
    *("wheel_load", "wheel_force_y", "wheel_slip", "wheel_slip_ratio", "wheel_slip_angle"),
)

# Times are in units of sqrt(wheelbase / gravity), about half a second for a road car, so they suit any size.
STEERING_LEAD = 0.38
RETURN_TIME = 1.65
"""In which an error of line is taken out."""
RETURN_WHEELBASES = 2.0
"""The least distance for that."""
RETURN_DAMPING = 1.8
SLIP_SHARE = 0.8
"""Of the slip angle that counts toward the error of course. All of it would feed a weave."""
YAW_GAIN = 3.0
CHATTER_LIMIT = 18.0
UNDERSTEER = 0.21
"""Extra steering at the limit of grip, as a share of the tyres' peak slip angle."""
TAIL_SLIP = 0.4
"""Share of the peak slip angle past which the rear is sliding."""
COUNTERSTEER = 1.5
LEAN_LEAD, LEAN_RETURN_TIME = 1.0, 3.5
"""A motorcycle must lean before it turns."""
PEDAL_LEAD = 0.2
SPEED_TIME = 0.6
"""In which an error of speed is taken out."""
LEAST_BRAKING = 0.3
"""g that it may brake with even when cornering takes all the grip."""
TRACTION_SHARE = 1.1
"""Of the nominal grip that the pedals may ask for. They ease off again once a tyre passes its peak."""
EASING_SLIP, CUT_SLIP = 0.6, 1.05
"""Multiples of the peak slip at which the throttle starts to ease, and gives no force."""
LOCKING_SLIP = 0.8
"""That at which the brake starts to ease."""
WIDE_WHEELBASES = 0.37
WIDE_SLOWING = 0.05
"""Share of speed given up for each `WIDE_WHEELBASES` that it runs wide, past the first."""


def _by_load(state: Readings, values: Floats, weights: Floats) -> Floats:
    """A mean over the wheels in which one that carries little counts for little."""
    loads = state["wheel_load"] * weights + 1e-9
    return np.asarray((values * loads).sum(axis=1) / loads.sum(axis=1))


class ScriptedDriver:
    """Reads the true state of `env`, and ignores the observations but for their shape. It has no memory."""

    _signals: tuple[str, ...] = _SIGNALS

    def __init__(self, env: Any) -> None:
        self._batch = batch = find_batch(env)
        self._is_single, names = isinstance(env, gymnasium.Env), set(batch.action_names)
        if not (
            {"steer", "steer_angle"} & names
            and ({"pedal", "speed"} & names or {"throttle", "brake"} <= names)
        ):
            needs = "steer, and pedal or both throttle and brake (or steer_angle and speed in their place)"
            raise InputError(f"actions = {batch.action_names} must include {needs} for the scripted driver")
        fits, self._models = batch.fleet.fits, batch.fleet.model_index
        self._spec = {name: np.array([fit.spec[name] for fit in fits])[self._models] for name in fits[0].spec}
        self._wheels = {
            name: np.array([fit.wheels[name] for fit in fits])[self._models] for name in fits[0].wheels
        }
        self._beat = np.sqrt(self._spec["wheelbase"] / self._spec["gravity"])
        self._pedal_lead, self._speed_time = PEDAL_LEAD * self._beat, SPEED_TIME * self._beat
        self._lag = np.array([speed_lag(fit.sheet) for fit in fits])[self._models]
        self._gears = np.array([np.resize(fit.gears, (MAX_GEARS + 1, 2)) for fit in fits])
        self._leans = self._spec["max_lean"] > 0
        self._starts = np.full((len(fits), len(batch.tracks)), -1)
        self._plans = np.empty((0, len(SpeedPlan._fields)))
        shapes = [(track.spacing, len(track.x) - 1, track.closed) for track in batch.tracks]
        self._spacing, self._segments, self._closed = map(np.array, zip(*shapes, strict=True))

    def __call__(self, observations: Any) -> NDArray[np.float32]:
        signals = self._batch.telemetry(*self._signals)
        state = {name: np.nan_to_num(values) for name, values in signals.items()}
        self._plan_new_tracks(state["track_index"])
        channels = self._channels(state, self._plan_at(state, 0.0))
        for name, (low, high) in (self._batch.settings.action_ranges or {}).items():
            command = (
                self._speed_for(state, channels) if name == "speed" else self._angle_for(state, channels)
            )
            channels[name] = np.clip((2 * command - low - high) / (high - low), -1, 1)
        columns = [channels.get(name, np.zeros(self._batch.num_envs)) for name in self._batch.action_names]
        actions = np.column_stack(columns).astype(np.float32)
        is_row = self._batch.observes_a_row
        return actions[0] if (np.ndim(observations) == 1 if is_row else self._is_single) else actions

    def _channels(self, state: Readings, here: SpeedPlan) -> dict[str, Floats]:
        """The action of each channel that the driver uses."""
        pedal = self._pedal(state, here)
        channels = {"steer": self._steer(state, here), "pedal": pedal, "shift": self._shift(state)}
        return channels | {"throttle": np.maximum(pedal, 0), "brake": np.maximum(-pedal, 0)}

    def _angle_for(self, state: Readings, channels: dict[str, Floats]) -> Floats:
        return np.asarray(channels["steer"] * self._curve("lock", state["speed"]))

    def _speed_for(self, state: Readings, channels: dict[str, Floats]) -> Floats:
        """The command under which the next step gains as much speed as it would by the pedal."""
        (pull, drag), pedal, period = self._engine_forces(state), channels["pedal"], self._batch.fleet.period
        force = pedal * np.where(pedal > 0, pull + drag, self._wheels["brake"].sum(axis=1)) - drag
        gain = (force - self._force_for(state, 0.0)) / self._spec["mass"] * period
        slipping = state["engine_speed"] > CLUTCH_SLIP * state["vx"] * self._gear(state)[:, 0]
        lag = np.maximum(self._lag, CLUTCH_LAG * (slipping & (pedal > 0) & ~self._spec["direct_drive"]))
        command = state["speed"] * np.sign(state["vx"]) - gain / np.expm1(-period / lag)
        return np.asarray(np.maximum(command, 0.0))

    def _make_plan(self, track: Track, fit: PackedCar) -> SpeedPlan:
        return make_plan(track, fit)

    def _plan_new_tracks(self, tracks: NDArray[Any]) -> None:
        missing = self._starts[self._models, tracks] < 0
        if missing.any():
            tables = [self._plans]
            for model, track in np.unique([self._models[missing], tracks[missing]], axis=1).T:
                self._starts[model, track] = sum(map(len, tables))
                tables.append(
                    np.column_stack(self._make_plan(self._batch.tracks[track], self._batch.fleet.fits[model]))
                )
            self._plans = np.concatenate(tables)

    def _plan_at(self, state: Readings, ahead: Floats | float) -> SpeedPlan:
        tracks = state["track_index"]
        position, segments = (state["distance"] + ahead) / self._spacing[tracks], self._segments[tracks]
        position = np.where(self._closed[tracks], position % segments, np.clip(position, 0, segments))
        index = np.minimum(position.astype(np.intp), segments - 1)
        near, far = (self._plans[self._starts[self._models, tracks] + index + step] for step in (0, 1))
        return SpeedPlan(*(near + (far - near) * (position - index)[:, None]).T)

    def _curve(self, name: str, at: Floats) -> Floats:
        table = np.array([fit.curves[name] for fit in self._batch.fleet.fits])
        index = np.clip(np.rint(at * self._spec[f"{name}.per_input"]), 0, table.shape[1] - 1)
        return np.asarray(table[self._models, index.astype(np.intp)])

    def _wanted_curvature(self, state: Readings, here: SpeedPlan, speed: Floats) -> Floats:
        lag = self._beat * np.where(self._leans, LEAN_LEAD, STEERING_LEAD) + self._batch.fleet.period / 2
        seconds = self._beat * np.where(self._leans, LEAN_RETURN_TIME, RETURN_TIME)
        reach = np.maximum(seconds * speed, RETURN_WHEELBASES * self._spec["wheelbase"])
        course = state["heading_error"] + SLIP_SHARE * state["slip_angle"] * (state["vx"] > 0) - here.heading
        wanted_course = np.arctan((here.offset - state["offset"]) / (RETURN_DAMPING * reach))
        ahead = self._plan_at(state, lag * speed).curvature
        return np.asarray(ahead + RETURN_DAMPING * (wanted_course - course) / reach)

    def _steer(self, state: Readings, here: SpeedPlan) -> Floats:
        wheelbase, gravity = self._spec["wheelbase"], self._spec["gravity"]
        speed = np.maximum(state["speed"], wheelbase / self._beat)
        curvature = self._wanted_curvature(state, here, speed)
        missing_yaw = (curvature * state["speed"] - state["yaw_rate"]) / speed
        # A slow car answers its steering within one control step, and a high gain would make it chatter.
        gain = np.minimum(YAW_GAIN, speed / (CHATTER_LIMIT * gravity * self._batch.fleet.period))
        grip_used = np.clip(curvature * speed**2 / (gravity * self._spec["across.grip"]), -1, 1)
        understeer = UNDERSTEER / self._spec["across.per_peak"] * grip_used
        angle = (
            np.arctan(wheelbase * (curvature + gain * missing_yaw)) + understeer + self._countersteer(state)
        )
        # A rider already steers for the bend that the input asks for.
        return self._steer_input(state, np.where(self._leans, np.arctan(wheelbase * curvature), angle))

    def _steer_input(self, state: Readings, angle: Floats) -> Floats:
        return np.asarray(np.clip(angle / np.maximum(self._curve("lock", state["speed"]), 1e-6), -1, 1))

    def _countersteer(self, state: Readings) -> Floats:
        """Follow the tail by as much as it has stepped out."""
        tail = _by_load(state, state["wheel_slip_angle"], self._wheels["droop"][..., 0] < 0)
        usual = TAIL_SLIP / self._spec["across.per_peak"]
        return np.asarray(COUNTERSTEER * (tail - np.clip(tail, -usual, usual)))

    def _wanted_force(self, state: Readings, here: SpeedPlan) -> Floats:
        spec, speed = self._spec, state["vx"]
        lead = (self._pedal_lead + self._batch.fleet.period) * np.maximum(speed, 1.0)
        wide = np.abs(state["offset"] - here.offset) / (WIDE_WHEELBASES * spec["wheelbase"]) - 1
        caution = 1 - WIDE_SLOWING * np.clip(wide, 0, 3)
        now, soon = here.speed * caution, self._plan_at(state, lead).speed * caution
        acceleration = (soon - now) * speed / lead + (now - speed) / self._speed_time
        return self._force_for(state, acceleration)

    def _force_for(self, state: Readings, acceleration: Floats | float) -> Floats:
        spec = self._spec
        uphill = spec["gravity"] * (spec["rolling_resistance"] - np.sin(state["pitch"]))
        return np.asarray(spec["mass"] * (acceleration + uphill) + spec["drag"] * state["vx"] ** 2)

    def _pedal(self, state: Readings, here: SpeedPlan) -> Floats:
        """Throttle above zero and brake below, from the force that the plan asks for and the tyres allow."""
        force, spare = self._wanted_force(state, here), self._spare_grip(state)
        pull, drag = self._engine_forces(state)
        traction = (spare * (self._wheels["drive"] > 0)).sum(axis=1)
        # Easing goes toward no force at all: on ice, a shut throttle would spin the car as well.
        push = np.clip(force, -traction, np.minimum(traction, pull)) * self._throttle_room(state)
        throttle = np.clip((push + drag) / np.maximum(pull + drag, 1e-9), 0, 1)
        return np.where(force + drag > 0, throttle, -self._brake(state, -force - drag, spare))

    def _engine_forces(self, state: Readings) -> tuple[Floats, Floats]:
        """N at the wheels: forward with the throttle open, and backward with it shut."""
        spec, ratio = self._spec, self._gear(state)[:, 0]
        pull = ratio * spec["efficiency"] * self._curve("torque", state["engine_speed"])
        return pull, ratio * spec["engine_braking"] * state["engine_speed"] / spec["max_speed"]

    def _throttle_room(self, state: Readings) -> Floats:
        """Falls to zero as the driven tyres spin, or as the steered ones wash out."""
        spinning = _by_load(state, state["wheel_slip"], self._wheels["drive"])
        washing = _by_load(state, state["wheel_slip"], np.abs(self._wheels["steer"]))
        return np.clip((CUT_SLIP - np.maximum(spinning, washing)) / (CUT_SLIP - EASING_SLIP), 0, 1)

    def _brake(self, state: Readings, force: Floats, spare: Floats) -> Floats:
        spec, pads = self._spec, self._wheels["brake"]
        most = np.maximum(spare.sum(axis=1), LEAST_BRAKING * spec["mass"] * spec["gravity"])
        locking = _by_load(state, -state["wheel_slip_ratio"] * spec["along.per_peak"][:, None], pads)
        pedal = np.minimum(force, most) / np.maximum(pads.sum(axis=1), 1e-9)
        return np.asarray(np.clip(pedal / np.maximum(locking / LOCKING_SLIP, 1), 0, 1))

    def _gear(self, state: Readings) -> Floats:
        """The ratio and the downshift speed of each car's gear."""
        return np.asarray(self._gears[self._models, np.maximum(state["gear"], 1)])

    def _shift(self, state: Readings) -> Floats:
        """Works a manual gearbox as the automatic would, letting go of the lever on every other step."""
        ratio, down_speed = self._gear(state).T
        revs = state["vx"] * ratio
        up = np.minimum(state["engine_speed"], revs * WHEELSPIN_ALLOWANCE) > self._spec["shift_up_speed"]
        return np.asarray(
            (1.0 * up - (revs < down_speed)) * (np.rint(state["time"] / self._batch.fleet.period) % 2)
        )

    def _spare_grip(self, state: Readings) -> Floats:
        """N along each wheel that its sideways force leaves."""
        along, across = self._spec["along.grip"][:, None], self._spec["across.grip"][:, None]
        most = TRACTION_SHARE * state["wheel_load"] * self._wheels["grip"]
        return np.asarray(along * np.sqrt(np.maximum(most**2 - (state["wheel_force_y"] / across) ** 2, 0)))
