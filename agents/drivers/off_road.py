"""Drives to waypoints on a terrain, by the best of a few short paths over a chart of its costs."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.agents.drivers.base import Driver, Readings
from slipangle.agents.drivers.charts import CELL, HALF, SIDE, chart, climbing
from slipangle.envs.drivers.speed_plan import Floats
from slipangle.envs.tasks.off_road import REACH
from slipangle.physics.tracks.track import Complexes

# Lengths and costs are in wheelbases, and speeds in units of sqrt(wheelbase * gravity).
STEERS = np.array([*np.linspace(-1, 1, 13), *np.linspace(-1, 1, 5)])
WAYS = np.repeat([1.0, -1.0], [13, 5])
BEARINGS = np.pi * np.sinh(np.linspace(-2, 2, 25)[1:]) / np.sinh(2)
ALONG = np.array([0.5, 0.9, 1.3, 1.7, 2.1, 2.7, 3.3])
WEIGHTS = np.array([0.42, 0.42, 0.42, 0.42, 0.35, 0.2, 0.1])
"""The points of a path that are tried, and how much the cost at each counts."""
JUDGED = 4
"""The point at which the rest of the way is judged."""
UNDERSTEER = 0.8
REVERSING, CHANGING, STEERING, PIVOTING = 8.0, 7.0, 0.1, 0.5
"""The costs of a path backward, of one against the present motion, of full lock, and of a rad on the spot."""
TURNING = 1.5
"""The cost of a rad that is still to be turned after a path."""
CRUISE, CAUTIOUS, SPEED_GAIN = 1.0, 0.7, 2.5
EASY_COST, EASY_STEER = 6.0, 0.7
CREEPING, PUSHING, PATIENCE, TURN_TIME, RULED_OUT = 0.08, 0.7, 3.0, 2.5, 1000.0
"""A car is stuck under that speed and over that throttle, after so many s. Each try lasts so many s."""
RELEASED = -0.5
"""An unused control is held well off, so that the noise of a pupil does not touch it."""
CHART_PITCH, KEPT_CHARTS = 34.0, 1024
"""Charts overlap, so that every path lies within one."""


class Paths(NamedTuple):
    """By row and path, or by path alone."""

    points: Complexes
    """In the car's frame."""
    cost: Floats
    way: Floats
    """The share of the usual speed, negative in reverse."""
    steer: Floats


class OffRoadDriver(Driver):
    """It looks about as far as the height scan does, so a policy can learn from it."""

    _signals = (*Driver._signals, "x", "y", "yaw", "yaw_rate", "throttle", "goal", "track_index", "waiting")

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        count, self._wheelbase = self._batch.num_envs, self._spec["wheelbase"]
        self._pace = np.sqrt(self._wheelbase * self._spec["gravity"])
        self._pivots = self._batch.fleet.models[0].crawler is not None
        self._charts = np.zeros((count, SIDE, SIDE, 2), np.float32)
        self._charted = np.full((2, count), np.nan, complex)
        """The terrain and the middle of each row's chart."""
        self._chart = functools.lru_cache(KEPT_CHARTS)(chart)
        self._centres = np.array(
            [complex(*t.origin) + complex(*t.size) / 2 for t in self._batch.fleet.tracks]
        )

    def _decide(self, state: Readings) -> dict[str, Floats]:
        self._update_charts(state)
        paths = _straights() if self._pivots else self._arcs(state)
        cost, worst = self._costs(state, paths)
        best = (cost + paths.cost + self._rocking(state, paths)).argmin(axis=1)
        way, steer = paths.way[best], paths.steer[best]
        is_easy = (worst[np.arange(len(best)), best] < EASY_COST) & (way > 0) & (np.abs(steer) < EASY_STEER)
        return self._pedals(state, way * np.where(is_easy, CRUISE, CAUTIOUS)) | {"steer": steer}

    def _middles(self, state: Readings) -> Complexes:
        """Of the charts that the cars need."""
        centres, pitch = self._centres[state["track_index"]], CHART_PITCH * self._wheelbase
        return np.asarray(centres + np.round((state["x"] + 1j * state["y"] - centres) / pitch) * pitch)

    def _update_charts(self, state: Readings) -> None:
        wanted, fleet = np.array([state["track_index"], self._middles(state)]), self._batch.fleet
        for row in np.flatnonzero((wanted != self._charted).any(axis=0)):
            terrain, car = fleet.tracks[state["track_index"][row]], fleet.models[self._models[row]]
            self._charts[row] = self._chart(terrain, car, complex(wanted[1, row]))
        self._charted = wanted

    def _rocking(self, state: Readings, paths: Paths) -> Floats:
        """A car that is stuck tries backward and forward in turn, and each lock."""
        overdue = state["waiting"] * self._batch.settings.stall_time - PATIENCE
        moving = state["speed"] + np.abs(state["yaw_rate"]) * self._wheelbase / 2
        is_trying = (state["throttle"] > PUSHING) | self._pivots
        is_stuck = (moving < CREEPING * self._pace) & (overdue > 0) & is_trying
        turn = (overdue // TURN_TIME)[:, None]
        is_other = (paths.way * (-1) ** turn >= 0) | (paths.steer * ((turn // 2 + 1) % 3 - 1) < 0)
        return np.asarray(RULED_OUT * (is_stuck[:, None] & is_other))

    def _arcs(self, state: Readings) -> Paths:
        turn = UNDERSTEER * np.tan(self._curve("lock", state["speed"])[:, None] * STEERS)[..., None]
        along = WAYS[:, None] * ALONG
        angles = (turn * along / 2).astype(np.float32) + np.float32(1e-6)
        points = along * (sines := np.sin(angles)) / angles * (np.cos(angles) + 1j * sines)
        # By the motion and not the gear, or a pupil that slows in reverse would be left in doubt for good.
        is_against = WAYS * (state["vx"] / self._pace)[:, None] < -CREEPING
        cost = REVERSING * (WAYS < 0) + CHANGING * is_against + STEERING * STEERS**2
        return Paths(points, cost, WAYS, STEERS)

    def _costs(self, state: Readings, paths: Paths) -> tuple[Floats, Floats]:
        """Of each path and all that follows it, and the most at any point of it."""
        places = state["x"] + 1j * state["y"], state["goal"] @ [1, 1j]
        place, goal = (((each - self._charted[1]) / self._wheelbase)[:, None, None] for each in places)
        points = (place + np.exp(1j * state["yaw"])[:, None, None] * paths.points).astype(np.complex64)
        layers = self._read_charts(points)
        cost = layers[..., 1] + climbing(np.asarray(np.gradient(layers[..., 0], ALONG, axis=-1)))
        is_there = np.logical_or.accumulate(np.abs(to_goal := goal - points) < 0.9 * REACH, axis=-1)
        cost[..., 1:] *= ~is_there[..., :-1]
        onward = to_goal[..., JUDGED]
        nose = (points[..., JUDGED] - points[..., JUDGED - 1]) * np.where(paths.way < 0, -1, 1)
        rest = np.where(
            is_there[..., JUDGED], 0.0, np.abs(onward) + TURNING * np.abs(np.angle(onward / nose))
        )
        return cost @ WEIGHTS + rest, cost[..., : JUDGED + 1].max(axis=-1)

    def _read_charts(self, points: Complexes) -> NDArray[np.float32]:
        """Their two layers, at points from their middles."""
        x, y = ((each / CELL + HALF).clip(0, SIDE - 1.001) for each in (points.real, points.imag))
        cells = (np.arange(len(points))[:, None, None] * SIDE + y.astype(np.intp)) * SIDE + x.astype(np.intp)
        table, x, y = self._charts.reshape(-1, 2), *((each - np.floor(each))[..., None] for each in (x, y))
        a, b, c, d = table.take(np.add.outer([0, 1, SIDE, SIDE + 1], cells), axis=0)
        return np.asarray((a + (b - a) * x) * (1 - y) + (c + (d - c) * x) * y)

    def _pedals(self, state: Readings, wanted: Floats) -> dict[str, Floats]:
        way = np.where(wanted < 0, -1, 1)
        push = SPEED_GAIN * way * (wanted - state["vx"] / self._pace)
        is_opposed = way * state["vx"] < -self._spec["reverse_below"]
        throttle = way * np.where(is_opposed, 0.0, np.clip(push, 0, 1))
        brake = np.where(is_opposed, 0.6, np.clip(-push - 0.2, RELEASED, 0.6))
        pedal, jump = np.maximum(throttle, 0) - np.maximum(brake, 0), np.full_like(brake, RELEASED)
        return {"throttle": throttle, "brake": brake, "pedal": pedal, "jump": jump}


def _straights() -> Paths:
    """Straight paths, for a crawler, which turns on the spot. The last is backward."""
    turns, ways = np.append(BEARINGS, 0.0), np.append(np.ones_like(BEARINGS), -1.0)
    cost, pace = PIVOTING * np.abs(turns) + REVERSING * (ways < 0), np.clip(1.2 - 1.5 * np.abs(turns), 0, 1)
    return Paths(np.outer(ways * np.exp(1j * turns), ALONG), cost, ways * pace, np.clip(2.5 * turns, -1, 1))
