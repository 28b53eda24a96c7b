"""Drives to waypoints on a terrain, by the best of a few short paths over a map of the cost to go."""

from typing import Any, NamedTuple

import numpy as np

from slipangle.agents.drivers.base import Driver, Readings
from slipangle.agents.drivers.off_road_map import CELL, HALF, SIDE, chart, climbing
from slipangle.envs.drivers.speed_plan import Floats
from slipangle.envs.tasks.off_road import REACH
from slipangle.physics.tracks.track import Complexes

# Lengths and costs are in wheelbases, and speeds in units of sqrt(wheelbase * gravity).
STEERS, WAYS = np.tile(np.linspace(-1, 1, 11), 2), np.repeat([1.0, -1.0], 11)
BEARINGS = np.pi * np.linspace(-1, 1, 33)[1:] ** 3 * 0.6 + 0.4 * np.pi * np.linspace(-1, 1, 33)[1:]
"""Of a crawler's paths, which are straight, since it turns on the spot."""
ALONG = np.array([0.5, 0.9, 1.3, 1.7, 2.1])
"""The points of a path that are tried."""
UNDERSTEER = 0.8
REVERSING, CHANGING, STEERING, PIVOTING = 8.0, 7.0, 0.1, 0.5
"""The costs of a path backward, of one against the present motion, of full lock, and of a rad on the spot."""
CRUISE, CAUTIOUS, SPEED_GAIN = 1.0, 0.7, 2.5
EASY_COST, EASY_STEER = 6.0, 0.7


class Paths(NamedTuple):
    """By row and path, or by path alone."""

    points: Complexes
    """In the car's frame."""
    cost: Floats
    way: Floats
    """The share of the usual speed, negative in reverse."""
    steer: Floats


class OffRoadDriver(Driver):
    """It knows all the ground round its waypoint, which a policy does not."""

    _signals = (*Driver._signals, "x", "y", "yaw", "goal", "track_index")

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._charts = np.zeros((self._batch.num_envs, 3, SIDE, SIDE), np.float32)
        self._charted = np.full((self._batch.num_envs, 3), np.nan)

    def _decide(self, state: Readings) -> dict[str, Floats]:
        self._update_charts(state)
        paths = _pivots() if self._batch.fleet.models[0].crawler else self._arcs(state)
        cost, worst = self._costs(state, paths.points)
        best = (cost + paths.cost).argmin(axis=1)
        way, steer = paths.way[best], paths.steer[best]
        is_easy = (worst[np.arange(len(best)), best] < EASY_COST) & (way > 0) & (np.abs(steer) < EASY_STEER)
        return self._pedals(state, way * np.where(is_easy, CRUISE, CAUTIOUS)) | {"steer": steer}

    def _update_charts(self, state: Readings) -> None:
        wanted, fleet = np.column_stack([state["track_index"], state["goal"]]), self._batch.fleet
        for row in np.flatnonzero((wanted != self._charted).any(axis=1)):
            terrain, sheet = fleet.tracks[state["track_index"][row]], fleet.fits[self._models[row]].sheet
            self._charts[row] = chart(terrain, sheet, complex(*state["goal"][row]))
        self._charted = wanted

    def _arcs(self, state: Readings) -> Paths:
        turn = UNDERSTEER * np.tan(self._curve("lock", state["speed"])[:, None] * STEERS)[..., None]
        along = WAYS[:, None] * ALONG
        points = along * np.sinc(turn * along / (2 * np.pi)) * np.exp(0.5j * turn * along)
        cost = REVERSING * (WAYS < 0) + CHANGING * (WAYS * state["gear"][:, None] < 0) + STEERING * STEERS**2
        return Paths(points, cost, WAYS, STEERS)

    def _costs(self, state: Readings, points: Complexes) -> tuple[Floats, Floats]:
        """Of each path and all that follows it, and the most at any point of it."""
        place = (state["x"] + 1j * state["y"] - state["goal"] @ [1, 1j]) / self._spec["wheelbase"]
        points = place[:, None, None] + np.exp(1j * state["yaw"])[:, None, None] * points
        ground, cost, to_go = self._read_charts(points)
        cost += climbing(np.gradient(ground, ALONG, axis=-1))
        is_there = np.logical_or.accumulate(np.abs(points) < 0.9 * REACH, axis=-1)
        cost[..., 1:] *= ~is_there[..., :-1]
        rest = np.where(is_there[..., -1], 0.0, to_go[..., -2:].mean(axis=-1))
        return cost.mean(axis=-1) * ALONG[-1] + rest, cost.max(axis=-1)

    def _read_charts(self, points: Complexes) -> Floats:
        """Beyond a map, the cost to go rises with the distance to it."""
        wanted = np.array([points.real, points.imag]) / CELL + HALF
        cells = (inside := wanted.clip(0, SIDE - 1.001)).astype(np.intp)
        (x, y), rows = inside - cells, np.arange(len(points))[:, None, None]
        values = np.zeros((*x.shape, self._charts.shape[1]))
        for right, up in np.ndindex(2, 2):
            share = (x if right else 1 - x) * (y if up else 1 - y)
            values += self._charts[rows, :, cells[1] + up, cells[0] + right] * share[..., None]
        layers = np.moveaxis(values, -1, 0)
        layers[2] += np.hypot(*wanted - inside) * CELL
        return layers

    def _pedals(self, state: Readings, wanted: Floats) -> dict[str, Floats]:
        way, pace = np.where(wanted < 0, -1, 1), np.sqrt(self._spec["wheelbase"] * self._spec["gravity"])
        push = SPEED_GAIN * way * (wanted - state["vx"] / pace)
        is_opposed = way * state["vx"] < -self._spec["reverse_below"]
        throttle = way * np.where(is_opposed, 0.0, np.clip(push, 0, 1))
        brake = np.where(is_opposed, 0.6, np.clip(-push - 0.2, 0, 0.6))
        return {"throttle": throttle, "brake": brake, "pedal": np.maximum(throttle, 0) - brake}


def _pivots() -> Paths:
    points, way = np.outer(np.exp(1j * BEARINGS), ALONG), np.clip(1.2 - 1.5 * np.abs(BEARINGS), 0, 1)
    return Paths(points, PIVOTING * np.abs(BEARINGS), way, np.clip(2.5 * BEARINGS, -1, 1))
