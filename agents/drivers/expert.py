"""A driver without learning that follows the quickest line, at nearly the line's speeds."""

from typing import Any

import numpy as np

from slipangle.agents.drivers.scripted import Readings, ScriptedDriver
from slipangle.agents.drivers.speed_plan import Floats, SpeedPlan, abilities
from slipangle.agents.drivers.tracking import PACES, steering_gains
from slipangle.physics.common.errors import InputError
from slipangle.physics.lines.envelope import cornering_grip, envelope_of
from slipangle.physics.lines.search import quickest_path
from slipangle.physics.lines.speeds import safe_squares
from slipangle.physics.packing.cars import PackedCar
from slipangle.physics.tracks import Track
from slipangle.physics.tracks.surfaces import SURFACE_GRIP

# As for the scripted driver, times are in units of sqrt(wheelbase / gravity), and lengths in wheelbases.
BRAKING_SHARE = 0.92
UNLOADING_SHARE, MAX_UNLOADING = 0.75, 0.9
"""Braking is eased by this share of the load that a bend takes from the inner wheels, up to the second."""
DELAY_LOSS, SHORT_PERIOD = 0.8, 0.17
"""Grip that is kept in hand, per unit of the control period beyond the second."""
JOIN_TIME = 12.0
PEDAL_LEAD = 0.45
SPEED_STEPS = 1.5
"""The fewest control steps in which an error of speed is taken out."""
LOCKED_SLIP = 2.4
"""Multiples of the peak slip past which a wheel counts no more, so that one alone cannot free the brakes."""
INSIDE = 0.05
"""By which it aims inside the line at the limit of grip, to keep the loaded wheels off the grass."""
NEAR = 0.3
"""Beyond this, an error of offset counts as its root, so that the car does not overshoot the line."""
MOST_CORRECTION = 0.6
"""Share of the steering of the tightest bend at its speed that it uses to come back to the line."""
CREEP_SPEED = 0.25
"""Under which the slip angle means little."""


class ExpertDriver(ScriptedDriver):
    """Works the pedals as the scripted driver does, and steers by a model of the car."""

    _signals = (*ScriptedDriver._signals, "wheel_surface")

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        if self._leans.any():
            raise InputError("policy = 'expert' does not ride a motorcycle; use 'scripted'")
        fleet, self._middle = self._batch.fleet, ScriptedDriver(env)
        self._gains = np.array([steering_gains(fit, fleet.period) for fit in fleet.fits])
        self._cornering = np.array([cornering_grip(fit) for fit in fleet.fits])[self._models]
        grip, arms = self._wheels["grip"], self._wheels["droop"][..., 0]
        self._rear_arm = -arms.mean(axis=1, where=arms < 0)
        self._axle_grips = [grip.mean(axis=1, where=side * arms > 0) / grip.min(axis=1) for side in (1, -1)]
        self._pedal_lead = PEDAL_LEAD * self._beat
        self._speed_time = np.maximum(self._speed_time, SPEED_STEPS * fleet.period)

    def _make_plan(self, track: Track, fit: PackedCar) -> SpeedPlan:
        """The line, with the speeds from which a real car, not a point mass, can still make every bend."""
        path, ideal, cornering = quickest_path(track, fit), envelope_of(fit), abilities(fit).cornering
        period = self._batch.fleet.period * (ideal.gravity / ideal.wheelbase) ** 0.5
        share = 1 / (1 + DELAY_LOSS * max(period - SHORT_PERIOD, 0.0))
        car = ideal._replace(
            cornering=float(share * cornering),
            braking=share * BRAKING_SHARE * ideal.braking,
            pads=BRAKING_SHARE * ideal.pads,
            unloading=float(min(UNLOADING_SHARE * cornering / fit.tipping(), MAX_UNLOADING)),
        )
        speed = np.sqrt(safe_squares(car, path.road(), track.closed))
        columns = path.offset, path.heading, path.curvature, -np.tan(track.bank), speed
        return SpeedPlan(*(np.resize(column, len(track.x)) for column in columns))

    def _plan_at(self, state: Readings, ahead: Floats | float) -> SpeedPlan:
        """An episode starts near the middle of the road, so the plan at first moves over from there."""
        line, left = (
            super()._plan_at(state, ahead),
            np.maximum(1 - state["time"] / (JOIN_TIME * self._beat), 0),
        )
        if not left.any():
            return line
        self._middle._plan_new_tracks(state["track_index"])
        middle = self._middle._plan_at(state, ahead)
        plan = SpeedPlan(*(own + left * (other - own) for own, other in zip(line, middle, strict=True)))
        # The line's speeds suit the line alone, so they come last.
        return plan._replace(
            speed=line.speed - (1 - (1 - left) ** 3) * np.maximum(line.speed - middle.speed, 0)
        )

    def _steer(self, state: Readings, here: SpeedPlan) -> Floats:
        """The angle that holds the bend, less the gains times the errors from holding it."""
        wheelbase, speed = self._spec["wheelbase"], state["speed"]
        bend = self._plan_at(state, speed * self._batch.fleet.period / 2)
        used, pace = self._grip_used(state, bend), speed * self._beat / wheelbase
        front, rear = (self._slip_angle(used / grip) for grip in self._axle_grips)
        away = (state["offset"] - here.offset) / wheelbase - INSIDE * used
        moving = np.minimum(pace / CREEP_SPEED, 1) * (state["vx"] > 0)
        offset, course, slip, yaw = self._gains_at(pace) * [
            wheelbase * away / np.sqrt(np.maximum(np.abs(away) / NEAR, 1)),
            state["heading_error"] + moving * state["slip_angle"] - here.heading,
            moving * (state["slip_angle"] + rear - self._rear_arm * bend.curvature),
            state["yaw_rate"] - bend.curvature * speed,
        ]
        most = MOST_CORRECTION * (1 / self._spec["across.per_peak"] + np.maximum(pace, CREEP_SPEED) ** -2)
        holding = np.arctan(wheelbase * bend.curvature) + front - rear
        return self._steer_input(state, holding - np.clip(offset + course, -most, most) - slip - yaw)

    def _grip_used(self, state: Readings, bend: SpeedPlan) -> Floats:
        """The share of the weakest axle's that the bend asks for, positive to the left."""
        force = self._spec["mass"] * (
            bend.curvature * state["speed"] ** 2 - self._spec["gravity"] * bend.camber
        )
        load = (state["wheel_load"] * SURFACE_GRIP[state["wheel_surface"]]).sum(axis=1)
        return np.asarray(np.clip(force / (self._cornering * load + 1e-9), -1, 1))

    def _slip_angle(self, used: Floats) -> Floats:
        """That at which a tyre gives this share of its grip: the inverse of its curve up to the peak."""
        middle = 1 + self._spec["across.shape"] ** 2 * (np.clip(np.abs(used), 1e-6, 1) ** -2 - 1) / 2
        slip = np.sign(used) / np.sqrt(middle + np.sqrt(middle**2 - 1))
        return np.asarray(slip / self._spec["across.per_peak"])

    def _gains_at(self, pace: Floats) -> Floats:
        at = np.interp(pace, PACES, np.arange(len(PACES)))
        index = np.minimum(at.astype(np.intp), len(PACES) - 2)
        near, far = (self._gains[self._models, index + step].T for step in (0, 1))
        return np.asarray(near + (far - near) * (at - index))

    def _brake(self, state: Readings, force: Floats, spare: Floats) -> Floats:
        slip = np.maximum(state["wheel_slip_ratio"], -LOCKED_SLIP / self._spec["along.per_peak"][:, None])
        return super()._brake(state | {"wheel_slip_ratio": slip}, force, spare)
