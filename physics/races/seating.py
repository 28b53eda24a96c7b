"""Which lanes the rows of a batch stand for, so that Python reads and writes by row whatever the races."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.races.grid import lane_values
from slipangle.physics.simd import WIDTH, Annexes, Block, Blocks

B = TypeVar("B", bound=Block)
Indices = NDArray[np.intp]


class Seating:
    """Of `races` with `grid` cars each, in which the cars at some `seats` are rows.

    Any other lane takes what is written to the first row of its race. A spare lane copies a car.
    """

    def __init__(self, races: int, grid: int = 1, seats: tuple[int, ...] | None = None) -> None:
        self.races, self.grid, self.seats = races, grid, seats or tuple(range(grid))
        self.count, per_block = races * len(self.seats), WIDTH // grid
        self.rows_per_block = per_block * len(self.seats)
        self.lane_count = races if grid == 1 else -(-races // per_block) * WIDTH
        self.is_plain = self.count == self.lane_count
        """Whether row and lane are one."""
        if grid > 1:
            race, lane = np.arange(races), np.arange(self.lane_count)
            self.race_lanes = (race // per_block * WIDTH + race % per_block * grid)[:, None] + np.arange(grid)
            """By race and seat."""
            self.lanes = self.race_lanes[:, self.seats].ravel()
            """By row."""
            first, self.seat_in = (lane_values(grid)[name][lane % WIDTH] for name in ("first", "seat"))
            self.race_in = np.minimum(lane // WIDTH * per_block + first // grid, races - 1)
            order = np.zeros(grid, np.intp)
            order[[*self.seats]] = np.arange(len(self.seats))
            self.row_in = self.race_in * len(self.seats) + order[self.seat_in]
            """These three are by lane."""

    def blocks(self, kind: type[B], open_length: int = 0, annexes: Annexes | None = None) -> Blocks[B]:
        return self.view(Blocks(kind, self.lane_count, open_length, annexes))

    def view(self, blocks: Blocks[B]) -> Blocks[B]:
        """The same memory, by these rows."""
        whole = _whole(blocks)
        return whole if self.is_plain else Seated(whole, self.lanes, self.row_in)

    def view_of_races(self, blocks: Blocks[B]) -> Blocks[B]:
        """`view`, unless some cars are no rows: then each row holds its whole race, on a second axis."""
        if (rows := len(self.seats)) == self.grid:
            return self.view(blocks)
        owners = self.race_in * rows * self.grid + self.seat_in
        return Seated(_whole(blocks), self.race_lanes.repeat(rows, axis=0), owners)

    def by_row(self, values: NDArray[Any], axis: int = 0) -> NDArray[Any]:
        return values if self.is_plain else values.take(self.lanes, axis)

    def by_lane(self, values: NDArray[Any], axis: int = 0) -> NDArray[Any]:
        return values if self.is_plain else values.take(self.row_in, axis)

    def widened(self, chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """A mask of rows, with all others of their races."""
        return np.repeat(chosen.reshape(self.races, -1).any(axis=1), len(self.seats))

    def check_whole(self, field: str, rows: Indices) -> Indices:
        """That they list whole races, each in its order."""
        size = len(self.seats)
        if size > 1 and not np.array_equal(
            rows, np.add.outer(rows[::size] // size * size, range(size)).ravel()
        ):
            raise InputError(
                f"{field} = {shown(rows.tolist())} must cover whole races, in order: rows 0 to {size - 1} "
                "are one race, and so on"
            )
        return rows


class Seated(Blocks[B]):
    """Blocks whose rows lie in `lanes`. Each lane is written as the entry of `lanes` that `owners` names."""

    def __init__(self, whole: Blocks[B], lanes: Indices, owners: Indices) -> None:
        vars(self).update(vars(whole))
        self.whole, self._lanes, self._owners, self.count = whole, lanes, owners, len(lanes)

    def read(self, path: str, rows: Indices | None = None) -> NDArray[Any]:
        return (
            self.whole.read(path)[self._lanes] if rows is None else self.whole.read(path, self._lanes[rows])
        )

    def write(self, path: str, values: ArrayLike, rows: Indices | None = None) -> None:
        shape, places = self.slots(path).shape, np.full(self._lanes.shape, -1)
        chosen = places if rows is None else places[rows]
        places[slice(None) if rows is None else rows] = np.arange(chosen.size).reshape(chosen.shape)
        lanes = np.flatnonzero((sources := places.ravel()[self._owners]) >= 0)
        given = np.broadcast_to(values, (*chosen.shape, *shape)).reshape(-1, *shape)
        self.whole.write(path, given[sources[lanes]], None if len(lanes) == len(sources) else lanes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Seated, (self.whole, self._lanes, self._owners)


def _whole(blocks: Blocks[B]) -> Blocks[B]:
    return blocks.whole if isinstance(blocks, Seated) else blocks
