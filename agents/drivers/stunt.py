"""A driver without learning that times the charged jump, and levels the car in the air."""

from typing import Any

import numpy as np

from slipangle.agents.drivers.base import Readings
from slipangle.agents.drivers.detours import Way
from slipangle.agents.drivers.scripted import ScriptedDriver
from slipangle.agents.drivers.stunt_plan import Leaps, clears, find_leaps, least_radius, make_stunt_plan
from slipangle.envs.drivers.speed_plan import Floats, SpeedPlan
from slipangle.physics.packing.cars import PackedCar
from slipangle.physics.tracks import Track

CHARGE_MARGIN = 1.6
"""It starts to charge this many charging times before it must fire."""
LEVELLING_RATE = 3.0
"""Of the critically damped return to level, in units of sqrt(gravity / wheelbase)."""
NO_LEAP = Leaps(*np.array([[np.inf], [0.0], [0.0], [0.0], [0.0]]))


class StuntDriver(ScriptedDriver):
    """Takes each obstacle as fast as the road beyond it allows, and tries no tricks."""

    _signals = (*ScriptedDriver._signals, "airborne", "roll", "roll_rate", "pitch_rate")

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._leaps: dict[tuple[int, int], Floats] = {}

    def _make_plan(self, track: Track, fit: PackedCar, way: Way) -> SpeedPlan:
        return make_stunt_plan(track, fit, way)

    def _channels(self, state: Readings, here: SpeedPlan) -> dict[str, Floats]:
        driving, flying = super()._channels(state, here) | {"jump": self._jump(state)}, self._level(state)
        return driving | {
            name: np.where(state["airborne"], value, driving.get(name, 0.0)) for name, value in flying.items()
        }

    def _barriers(self, model: int, index: int) -> Floats:
        """The steps and gaps of a track, as rows of `Leaps`, then one that lies past its end."""
        if (model, index) not in self._leaps:
            track, fit = self._batch.tracks[index], self._batch.fleet.fits[model]
            leaps = find_leaps(track, fit)
            rows = np.column_stack(leaps)[(leaps.width > 0) | (leaps.rise > least_radius(fit))]
            next_lap = rows[: int(track.closed)] + np.eye(len(leaps))[0] * track.length
            self._leaps[model, index] = np.concatenate([rows, next_lap, np.column_stack(NO_LEAP)])
        return self._leaps[model, index]

    def _next_barrier(self, state: Readings) -> Leaps:
        tables = map(self._barriers, self._models.tolist(), state["track_index"].tolist())
        rows = [
            table[table[:, 0].searchsorted(at)] for table, at in zip(tables, state["distance"], strict=True)
        ]
        return Leaps(*np.array(rows).T)

    def _jump(self, state: Readings) -> Floats:
        """Hold until the moment to fire: before a step, so as to peak over it, or on the lip of a gap."""
        spec, leap, speed = self._spec, self._next_barrier(state), np.maximum(state["vx"], 0.1)
        needed = (leap.width == 0) | ~clears(leap, speed, 0.0, spec["gravity"], spec["wheelbase"])
        peak = speed * spec["jump.speed"] / spec["gravity"]
        lead = np.where(leap.width > 0, spec["wheelbase"] / 2, peak) + speed * self._batch.fleet.period
        seconds = (leap.edge - lead - state["distance"]) / speed
        return np.asarray(
            1.0 * (needed & (seconds > 0) & (seconds * spec["jump.charge_rate"] < CHARGE_MARGIN))
        )

    def _level(self, state: Readings) -> dict[str, Floats]:
        """Turn the wheels to the ground and the nose along the flight."""
        errors = np.column_stack([state["roll"], state["pitch"], -state["slip_angle"]])
        rates = np.column_stack([state[f"{axis}_rate"] for axis in ("roll", "pitch", "yaw")])
        pace = (LEVELLING_RATE / self._beat)[:, None]
        torque = -self._spec["inertia"] * pace * (pace * errors + 2 * rates)
        roll, pitch, yaw = np.clip(torque / np.maximum(self._spec["air.torque"], 1e-9), -1, 1).T
        # Without a channel of its own, roll shares the steering with yaw, and the greater need has it.
        shared = (np.abs(roll) > np.abs(yaw)) & ("roll" not in self._batch.action_names)
        shared &= "jump" in self._batch.action_names
        pedals = {"pedal": -pitch, "throttle": np.maximum(-pitch, 0), "brake": np.maximum(pitch, 0)}
        return pedals | {"roll": roll, "steer": np.where(shared, -roll, yaw), "jump": 1.0 * shared}
