"""A driver without learning: it follows the middle of the road at the speed that the car can carry."""

from typing import Any

import numpy as np

from slipangle.agents.drivers.base import Driver, Readings
from slipangle.agents.drivers.detours import Way
from slipangle.agents.drivers.plans import Plans
from slipangle.envs.drivers.feel import TRACTION_SHARE
from slipangle.envs.drivers.pedals import (
    CUT_SLIP,
    EASING_SLIP,
    LEAST_BRAKING,
    LOCKING_SLIP,
    SPEED_TIME,
    WIDE_SLOWING,
    WIDE_WHEELBASES,
)
from slipangle.envs.drivers.speed_plan import Floats, SpeedPlan, plan_along
from slipangle.envs.drivers.tracking import LEAN_LEAD, LEAN_RETURN_TIME, RETURN_DAMPING, RETURN_WHEELBASES
from slipangle.physics.packing.cars import PackedCar
from slipangle.physics.parts.gearbox import WHEELSPIN_ALLOWANCE
from slipangle.physics.tracks import Track

_SIGNALS = (
    *("track_index", "distance", "offset", "heading_error", "slip_angle", "yaw_rate", "vx", "speed", "pitch"),
    *("time", "gear", "engine_speed"),
    *("wheel_load", "wheel_force_y", "wheel_slip", "wheel_slip_ratio", "wheel_slip_angle"),
)

# Times are in units of sqrt(wheelbase / gravity), about half a second for a road car, so they suit any size.
STEERING_LEAD = 0.38
RETURN_TIME = 1.65
"""In which an error of line is taken out."""
SLIP_SHARE = 0.8
"""Of the slip angle that counts toward the error of course. All of it would feed a weave."""
YAW_GAIN = 3.0
CHATTER_LIMIT = 18.0
UNDERSTEER = 0.21
"""Extra steering at the limit of grip, as a share of the tyres' peak slip angle."""
TAIL_SLIP = 0.4
"""Share of the peak slip angle past which the rear is sliding."""
COUNTERSTEER = 1.5
PEDAL_LEAD = 0.2


def _by_load(state: Readings, values: Floats, weights: Floats) -> Floats:
    """A mean over the wheels in which one that carries little counts for little."""
    loads = state["wheel_load"] * weights + 1e-9
    return np.asarray((values * loads).sum(axis=1) / loads.sum(axis=1))


class ScriptedDriver(Driver):
    _signals: tuple[str, ...] = _SIGNALS

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._beat = np.sqrt(self._spec["wheelbase"] / self._spec["gravity"])
        self._leans = self._spec["max_lean"] > 0
        self._plans = Plans(self._batch.fleet)

    def _decide(self, state: Readings) -> dict[str, Floats]:
        self._plans.renew(state["track_index"], self._make_plan)
        return self._channels(state, self._plan_at(state, 0.0))

    def _channels(self, state: Readings, here: SpeedPlan) -> dict[str, Floats]:
        pedal = self._pedal(state, here)
        channels = {"steer": self._steer(state, here), "pedal": pedal, "shift": self._shift(state)}
        return channels | {"throttle": np.maximum(pedal, 0), "brake": np.maximum(-pedal, 0)}

    def _make_plan(self, track: Track, fit: PackedCar, way: Way) -> SpeedPlan:
        return plan_along(track, fit, *way)

    def _plan_at(self, state: Readings, ahead: Floats | float) -> SpeedPlan:
        return self._plans.at(state["track_index"], state["distance"] + ahead)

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
        lead = (PEDAL_LEAD * self._beat + self._batch.fleet.period) * np.maximum(speed, 1.0)
        wide = np.abs(state["offset"] - here.offset) / (WIDE_WHEELBASES * spec["wheelbase"]) - 1
        caution = 1 - WIDE_SLOWING * np.clip(wide, 0, 3)
        now, soon = here.speed * caution, self._plan_at(state, lead).speed * caution
        acceleration = (soon - now) * speed / lead + (now - speed) / (SPEED_TIME * self._beat)
        return self._force_for(state, acceleration)

    def _pedal(self, state: Readings, here: SpeedPlan) -> Floats:
        """Throttle above zero and brake below, from the force that the plan asks for and the tyres allow."""
        force, spare = self._wanted_force(state, here), self._spare_grip(state)
        pull, drag = self._engine_forces(state)
        traction = (spare * (self._wheels["drive"] > 0)).sum(axis=1)
        # Easing goes toward no force at all: on ice, a shut throttle would spin the car as well.
        push = np.clip(force, -traction, np.minimum(traction, pull)) * self._throttle_room(state)
        throttle = np.clip((push + drag) / np.maximum(pull + drag, 1e-9), 0, 1)
        return np.where(force + drag > 0, throttle, -self._brake(state, -force - drag, spare))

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
