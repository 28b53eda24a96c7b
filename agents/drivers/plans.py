"""A scripted driver's plans: one for each model and track, or among obstacles one for each car."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.agents.drivers.detours import Way, way_among
from slipangle.envs.drivers.speed_plan import Floats, SpeedPlan
from slipangle.physics.fleet import Fleet
from slipangle.physics.packing.cars import PackedCar
from slipangle.physics.tracks import Prop, Track

Maker = Callable[[Track, PackedCar, Way], SpeedPlan]
Indices = NDArray[Any]


class Plans:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._models = fleet, fleet.model_index
        shapes = [(track.spacing, len(track.x) - 1, track.closed) for track in fleet.tracks]
        self._spacing, self._segments, self._closed = map(np.array, zip(*shapes, strict=True))
        self._starts = np.full((len(fleet.fits), len(fleet.tracks)), -1)
        self._firsts = np.arange(fleet.count) * (room := self._segments.max() + 1)
        """The row of the table at which each car's plan begins."""
        self._obstacles = fleet.furnishing.obstacles.count if fleet.furnishing.obstacles else 0
        self._table = np.empty((fleet.count * room if self._obstacles else 0, len(SpeedPlan._fields)))
        self._layouts = np.full((fleet.count, 1 + 2 * self._obstacles), -1.0)
        """The track and the obstacles that each car's own plan was made for."""

    def renew(self, tracks: Indices, make: Maker) -> None:
        """Make the plans that cars on these tracks lack."""
        if self._obstacles:
            return self._renew_own(tracks, make)
        if (missing := self._starts[self._models, tracks] < 0).any():
            tables = [self._table]
            for model, track in np.unique([self._models[missing], tracks[missing]], axis=1).T:
                self._starts[model, track] = sum(map(len, tables))
                tables.append(self._made(model, track, [], make))
            self._table = np.concatenate(tables)
        self._firsts = self._starts[self._models, tracks]
        return None

    def at(self, tracks: Indices, distances: Floats) -> SpeedPlan:
        position, segments = distances / self._spacing[tracks], self._segments[tracks]
        position = np.where(self._closed[tracks], position % segments, np.clip(position, 0, segments))
        index = np.minimum(position.astype(np.intp), segments - 1)
        near, far = (self._table[self._firsts + index + step] for step in (0, 1))
        return SpeedPlan(*(near + (far - near) * (position - index)[:, None]).T)

    def _renew_own(self, tracks: Indices, make: Maker) -> None:
        distances, offsets = (self._fleet.cars.read(f"sites.each.{name}") for name in ("distance", "offset"))
        layouts = np.nan_to_num(np.column_stack([tracks, distances, offsets]), nan=-1.0)
        for row in np.flatnonzero((layouts != self._layouts).any(axis=1)):
            sites = zip(
                self._roving(tracks[row]), distances[row].tolist(), offsets[row].tolist(), strict=False
            )
            props = [_put(prop, distance, offset) for prop, distance, offset in sites if distance >= 0]
            plan = self._made(self._models[row], tracks[row], props, make)
            self._table[self._firsts[row] :][: len(plan)] = plan
        self._layouts = layouts

    def _roving(self, index: int) -> tuple[Prop, ...]:
        props: tuple[Prop, ...] = self._fleet.tracks[index].props
        return props[len(props) - (self._fleet.props.roving if self._fleet.props else 0) :]

    def _made(self, model: int, index: int, obstacles: list[Prop], make: Maker) -> Floats:
        track, fit = self._fleet.tracks[index], self._fleet.fits[model]
        props = [*track.props[: len(track.props) - len(self._roving(index))], *obstacles]
        return np.column_stack(make(track, fit, way_among(track, fit, props)))


def _put(prop: Prop, distance: float, offset: float) -> Prop:
    """A box may stand with a corner out."""
    return prop.model_copy(
        update={"distance": distance, "offset": offset, "heading": 45 * (prop.shape == "box")}
    )
