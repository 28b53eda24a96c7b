"""A scripted race driver, as code for a kernel to call and the tables that it reads."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.drivers.feel import Feel, feel_tyres
from slipangle.envs.drivers.guide import Gains, Guide, Mark, Model, Room, Start, View, look, open_road
from slipangle.envs.drivers.pedals import forces_now, pedal, shift
from slipangle.envs.drivers.plans import Style, marks, model_numbers
from slipangle.envs.drivers.steering import steer
from slipangle.envs.drivers.tracking import steering_gains
from slipangle.envs.drivers.traffic import room_among_rivals
from slipangle.physics.common.errors import InputError
from slipangle.physics.fleet import Fleet
from slipangle.physics.parts.state import CarState, Controls, World
from slipangle.physics.simd import (
    Blocks,
    Code,
    Matrix,
    call,
    clear,
    empty_table,
    everyone,
    fields,
    formula,
    kernel,
    pack_quads,
    pack_table,
    routine,
    scratch,
    slots,
    store_rows,
    where,
)

_new_wish = scratch(Controls)


class Racer:
    """Drives any car of `fleet`: "scripted" in the middle of the road, and "expert" on the quickest line.

    Attributes:
        code: A routine of a `CarState`, the `World`, `numbers` and the `Controls` that it fills.
        numbers: One block. Its links change with `plan`.
    """

    def __init__(self, fleet: Fleet, style: Style, skill: float = 1.0) -> None:
        if style == "expert" and any(model.lean for model in fleet.models):
            raise InputError("the 'expert' does not ride a motorcycle; use 'scripted'")
        self._fleet, self._style, self._skill = fleet, style, skill
        drive = _race if fleet.seating.grid > 1 else _drive_alone
        self.code = Code(drive, (CarState, World, Guide, Controls))
        self._planned = np.zeros((len(fleet.fits), len(fleet.tracks)), bool)
        self._starts = empty_table(Start, self._planned.size)
        self._marks, self._used = empty_table(Mark, 1), 0
        self.numbers = _guide_to_cars(fleet, skill)
        self.numbers.link("starts", self._starts)
        self.numbers.link("marks", self._marks)
        self.numbers.link("drive", self.code)

    def plan(self, tracks: Iterable[int]) -> None:
        """Make ready for these positions in `fleet.tracks`, with every model."""
        chosen = tracks if isinstance(tracks, np.ndarray) else np.fromiter(tracks, np.intp)
        self._plan(np.arange(len(self._planned))[:, None], chosen)

    def wishes(self) -> dict[str, NDArray[np.float32]]:
        """What it would do now in each of `fleet.cars`, by the name of the control."""
        cars, seating, names = self._fleet.cars, self._fleet.seating, fields(Controls)
        models = cars.read("spec.first_variant") // self._fleet.variant_count
        self._plan(models, cars.read("ground.course.index"))
        wishes = np.empty((seating.lane_count, len(names)), np.float32)
        _ask(cars, self._fleet.world, self.numbers, wishes, len(cars))
        return dict(zip(names, seating.by_row(wishes).T, strict=True))

    def _plan(self, models: NDArray[np.intp], tracks: NDArray[np.intp]) -> None:
        if (planned := self._planned[models, tracks]).all():
            return
        fleet = self._fleet
        firsts = fleet.ribbon.courses.view(np.int32)[:, 0]
        for pair in np.unique((models * len(fleet.tracks) + tracks)[~planned]):
            model, index = divmod(pair, len(fleet.tracks))
            track = fleet.tracks[index]
            start = self._append(marks(track, fleet.fits[model], self._style, self._skill, fleet.period))
            self._starts.view(np.int32)[pair, 0] = start + (not track.closed) - firsts[index]
            self._planned[model, index] = True

    def _append(self, rows: Matrix) -> int:
        start, self._used = self._used, self._used + len(rows)
        if self._used > len(self._marks):
            old, self._marks = self._marks, empty_table(Mark, 2 * self._used)
            self._marks[:start] = old[:start]
            self.numbers.link("marks", self._marks)
        self._marks[start : self._used] = rows
        return start


def _guide_to_cars(fleet: Fleet, skill: float) -> Blocks[Guide]:
    guide, models = Blocks(Guide), [model_numbers(fit, skill) for fit in fleet.fits]
    guide.write("variant_count", fleet.variant_count)
    guide.write("track_count", len(fleet.tracks))
    guide.link("models", pack_table(Model, **{name: [each[name] for each in models] for name in models[0]}))
    gains = [steering_gains(fit, fleet.period) for fit in fleet.fits]
    guide.link("gains", pack_quads(Gains, np.vstack(gains)))
    return guide


@formula
def _act(car: CarState, world: World, view: View, feel: Feel, room: Room, wish: Controls) -> None:
    """A car that has diverged gets zeros, not NaN."""
    push, turn = pedal(car, world, view, feel, room), steer(car, world, view, feel, room)
    clear(wish, everyone())
    wish.throttle, wish.brake = where(push > 0.0, push, 0.0), where(push < 0.0, -push, 0.0)
    wish.steer, wish.shift = where(turn == turn, turn, 0.0), shift(car, world, view)


@routine
def _drive_alone(car: CarState, world: World, guide: Guide, wish: Controls) -> None:
    _act(car, world, look(car, world, guide), feel_tyres(car, world), open_road(), wish)


@routine
def _race(car: CarState, world: World, guide: Guide, wish: Controls) -> None:
    view, feel = look(car, world, guide), feel_tyres(car, world)
    room = room_among_rivals(car, world, view, forces_now(car, world, view, feel))
    _act(car, world, view, feel, room, wish)


@kernel
def _ask(
    cars: Blocks[CarState], worlds: Blocks[World], guides: Blocks[Guide], wishes: Matrix, blocks: int
) -> None:
    guide, wish = guides[0], _new_wish()
    for block in range(blocks):
        call(guide.drive, cars[block], worlds[0], guide, wish)
        store_rows(wishes, block, slots(wish))
