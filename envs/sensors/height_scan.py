"""The heights of the ground on a grid that turns with the car."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from slipangle.envs.core.entries import Entry
from slipangle.envs.core.episode import Episode
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.sensor import Sensor, Viewpoint, register_sensor, routine_code
from slipangle.physics.fleet import Fleet
from slipangle.physics.ground.fields.cells import facet_under
from slipangle.physics.parts.state import FieldCar, FieldWorld
from slipangle.physics.simd import (
    Block,
    Blocks,
    Code,
    Lanes,
    Row,
    Vec3,
    clamp,
    cross,
    formula,
    lanes,
    routine,
    unit,
    where,
)
from slipangle.physics.terrains.terrain import Terrain
from slipangle.physics.tracks.track import Floats

Reach = Annotated[float, Field(ge=0, le=100)]
SCALE = 0.4
"""Wheelbases of height that read 1."""
WALL = 0.6
"""Wheelbases above the edge, of all that lies beyond it."""


class Grid(Block):
    rows: int
    columns: int
    first: Vec3
    step: Vec3
    """These two are in wheelbases, ahead and to the left."""


@formula
def _height(car: Any, world: FieldWorld, grid: Grid, row: int, column: int) -> Lanes:
    spec, ahead = car.spec, unit(Vec3(car.ahead.x, car.ahead.y, 0.0))
    place = (grid.first + grid.step * Vec3(lanes(row), lanes(column), 0.0)) * spec.wheelbase
    point = car.position + ahead * place.x + cross(Vec3(0.0, 0.0, 1.0), ahead) * place.y
    plot, anchor = car.ground.course, car.anchor
    x = clamp(point.x, -anchor.x, plot.columns * plot.spacing - anchor.x)
    y = clamp(point.y, -anchor.y, plot.rows * plot.spacing - anchor.y)
    wall = where((x == point.x) & (y == point.y), 0.0, WALL * spec.wheelbase)
    rise: Lanes = facet_under(car, world.land, Vec3(x, y, point.z)).z + wall - point.z + spec.ride_height
    return rise / Lanes.of(SCALE * spec.wheelbase)


@routine
def scan(car: FieldCar, world: FieldWorld, episode: Episode, grid: Grid, columns: Row[Lanes]) -> None:
    for row in range(grid.rows):
        for column in range(grid.columns):
            columns[row * grid.columns + column] = _height(car, world, grid, row, column)


@register_sensor
class HeightScan(Sensor):
    name = "height_scan"
    grounds = (Terrain,)

    rows: int = Field(13, ge=2, le=64, description="from the back to the front")
    columns: int = Field(9, ge=2, le=32, description="from the right to the left")
    behind: Reach = Field(1.0, description="wheelbases from the centre of mass to the first row")
    ahead: Reach = Field(3.8, description="wheelbases to the last")
    aside: Reach = Field(1.6, description="wheelbases to the outer columns")

    def names(self, rig: Rig) -> tuple[str, ...]:
        return tuple(self._entries())

    def _entries(self) -> Iterator[Entry]:
        for row in range(self.rows):
            for column in range(self.columns):
                meaning = "height of the ground above that on which the car would rest"
                yield Entry(f"z_{row}_{column}", meaning, "m", lambda car: SCALE * car.wheelbase)

    def code(self, rig: Rig) -> Code:
        return routine_code(scan, Grid, rig.ground)

    def numbers(self, fleet: Fleet) -> Blocks[Grid]:
        grid = Blocks(Grid)
        grid.write("rows", self.rows)
        grid.write("columns", self.columns)
        grid.write("first", (-self.behind, -self.aside, 0))
        grid.write(
            "step", ((self.behind + self.ahead) / (self.rows - 1), 2 * self.aside / (self.columns - 1), 0)
        )
        return grid

    def points(self, view: Viewpoint) -> dict[str, Floats]:
        along, across = np.linspace(-self.behind, self.ahead, self.rows), np.linspace(-1, 1, self.columns)
        grid, car = np.add.outer(along, 1j * self.aside * across).ravel() * view.wheelbase, view.signals
        places = complex(car["x"], car["y"]) + np.nan_to_num(grid * np.exp(1j * car["yaw"]))
        heights = view.readings * SCALE * view.wheelbase + car["z"] + view.rear_axle[2]
        return {"scan_points": np.column_stack([places.real, places.imag, heights])}
