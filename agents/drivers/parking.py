"""Parks by driving past the bay and reversing in along a planned way. If it strays, it pulls forward again.

All that it remembers is the car's gear, so a policy can learn from it. It does not look at the parked cars.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from slipangle.agents.drivers.base import Driver, Readings
from slipangle.agents.drivers.ways_in import POINTS, Build, Way, build_of, room_along_street, way_into
from slipangle.envs.drivers.speed_plan import Floats
from slipangle.envs.parking.lots import BAY_LENGTH, BAY_WIDTH, Sizes, sizes_of
from slipangle.physics.common.errors import InputError

STREET = 0.25
"""An aisle is a street if the sine of its angle to the bay is less."""
TURNING, CLOSING, STEEPEST = 2.6, 0.9, 0.5
"""A car's gains per wheelbase, on its heading and on its offset; and the most rad at which it closes in."""
FOLDING, SWINGING, TRAILING, MOST_FOLD = 4.0, 1.7, 0.55, 0.95
"""A trailer's in reverse per drawbar, on its hitch angle, heading and offset; and the first's most rad."""
FUNNEL, WIDENING, RETRYING = 1.1, 0.16, 0.3
"""It reverses while within so many times its room in the bay, and so much more per m outside. It begins to
at that share of both."""
BETWEEN, BETWEEN_HEADING = 0.3, 0.4
"""Widths and rad from the line of a street's bay, within which a car is between its neighbours."""
SQUARE, CENTRED, NEARLY, THERE = 0.055, 0.75, 4.0, 0.3
"""Within so many rad, and so many times its room across and along the bay, it goes to within the last."""
CRUISE, CAREFUL, CRAWL, STRIDE = 0.45, 0.7, 0.15, 0.18
"""Times sqrt(wheelbase * gravity); its shares in reverse and at the least; the most wheelbases a step."""
SKID = 2.0
"""The turn that a crawler's belts must be asked for, over that which it makes."""
LEAD = 0.08
"""s by which it steers early."""
ARRIVING, WAITING = 0.8, 0.6
"""Wheelbases over which it slows to a stop; the share by which it slows for a whole lock of steering."""
SPEED_LAG = 0.2
"""Of the pedals, in units of sqrt(wheelbase / gravity)."""


class Errors(NamedTuple):
    """Of the vehicle against a point of a way."""

    offset: Floats
    heading: Floats
    hitch_angle: Floats
    way: Way


class Move(NamedTuple):
    way: Floats
    """1 forward, and -1 in reverse."""
    to_go: Floats
    """m until it is to stop."""


def _wrapped(angle: Floats) -> Floats:
    return np.asarray((angle + np.pi) % (2 * np.pi) - np.pi)


def _either(chosen: Any, one: Any, other: Any) -> Any:
    """`np.where`, for named tuples."""
    if not isinstance(one, tuple):
        return np.where(chosen, one, other)
    return type(one)(*(_either(chosen, *pair) for pair in zip(one, other, strict=True)))


class ParkingDriver(Driver):
    _signals = (*Driver._signals, "steer_angle", "track_index")

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        settings, fits = self._batch.settings, self._batch.fleet.fits
        slowest = (settings.action_ranges or {}).get("speed", (-1.0,))[0]
        if settings.pedal_aid or "pedal" in settings.actions or slowest >= 0:
            ways = "give a range of speed that begins below 0, or throttle with no pedal_aid"
            raise InputError(f"the scripted driver must reverse; {ways}")
        self._tows, self._body = settings.tows, "trailer_" * settings.tows
        self._signals += (*(self._body + name for name in ("x", "y", "yaw")), *("hitch_angle",) * self._tows)
        self._builds, self._plan = [*map(build_of, fits)], functools.cache(self._new_plan)
        self._build = Build(*np.array(self._builds)[self._models].T)
        self._sizes = Sizes(*np.array([sizes_of([fit]) for fit in fits])[self._models].T)
        self._shuffle = np.array([room_along_street(sizes_of([fit])) for fit in fits])[self._models]
        self._along = 0.5 * (BAY_LENGTH - 1) * self._sizes.length
        self._across = 0.5 * (BAY_WIDTH - 1) * self._sizes.width
        """m of room on each side of the parked body."""
        self._way_into = functools.cache(
            lambda model, mark, aisle: np.array(way_into(fits[model], mark, aisle))
        )
        count, self._crawls = self._batch.num_envs, fits[0].sheet.car.crawler is not None
        self._lots, self._frames = np.full(count, -1), np.zeros((4, count), complex)
        self._ways = np.zeros((len(Way._fields), count, POINTS), complex)

    def _new_plan(self, lot: int, model: int) -> tuple[Any, Any]:
        """A frame and a way. The frame is where the axle is to be, its direction, its side, and the aisle."""
        marks = self._batch.fleet.tracks[lot].marks
        (bay, facing), (mark, along) = (
            (complex(x, y), np.exp(1j * np.radians(turn))) for x, y, turn in (marks["bay"], marks["start"])
        )
        origin = bay - facing * self._builds[model].middle
        mark, aisle = (mark - origin) / facing, np.angle(along / facing)
        is_street = abs(np.sin(aisle)) < STREET
        side = np.copysign(1.0, mark.imag if is_street else aisle)
        aisle, mark = (0.0, 0j) if is_street else (abs(aisle), complex(mark.real, side * mark.imag))
        return np.array([origin, facing, side, aisle]), self._way_into(
            model, np.round(mark, 2), round(aisle, 3)
        )

    def _survey(self, lots: Any) -> None:
        for row in np.flatnonzero(lots != self._lots).tolist():
            self._frames[:, row], self._ways[:, row] = self._plan(int(lots[row]), int(self._models[row]))
        self._lots = lots

    def _pose(self, state: Readings) -> Way:
        """In each row's frame, mirrored so that its way leaves to the left."""
        origin, facing, side = *self._frames[:2], self._frames[2].real
        nose = np.exp(1j * state[self._body + "yaw"])
        axle = state[self._body + "x"] + 1j * state[self._body + "y"] + nose * self._build.own_axle
        place, heading = (axle - origin) / facing, side * np.angle(nose / facing)
        return Way(
            place.real + 1j * side * place.imag, heading, side * state.get("hitch_angle", 0.0), 0.0, 0.0
        )

    def _nearest(self, place: Any, lead: Floats) -> Way:
        """With the curvature of `lead` m further on. Past its ends, a way goes straight on."""
        rows, ways = np.arange(len(place)), self._ways
        first = np.abs(ways[0, :, :-1] - place[:, None]).argmin(axis=1)
        before, after = ways[:, rows, first], ways[:, rows, first + 1]
        share = ((place - before[0]) / (after[0] - before[0])).real
        _, heading, angle, *_ = (before + (after - before) * share.clip(-0.5, 1)).real
        point, *_, length = before + (after - before) * share
        soon = np.rint(first + share + lead / (after[-1] - before[-1]).real).clip(0, POINTS - 1)
        return Way(point, heading, angle, ways[3, rows, soon.astype(np.intp)].real, length.real)

    def _errors(self, pose: Way, way: Way) -> Errors:
        offset = ((pose.place - way.place) * np.exp(-1j * way.heading)).imag
        return Errors(offset, _wrapped(pose.heading - way.heading), pose.hitch_angle - way.hitch_angle, way)

    def _out_of_line(self, errors: Errors) -> Floats:
        """m, at the worse end of the parked body."""
        middle = errors.offset + self._build.middle * errors.heading
        return np.asarray(np.abs(middle) + 0.5 * self._sizes.length * np.abs(errors.heading))

    def _stray(self, errors: Errors) -> Floats:
        """With what the hitch angle will add."""
        return np.asarray(self._out_of_line(errors) + 0.25 * self._build.drawbar * np.abs(errors.hitch_angle))

    def _decide(self, state: Readings) -> dict[str, Floats]:
        self._survey(state["track_index"])
        pose, aisle, none = self._pose(state), self._frames[3].real, np.zeros(self._batch.num_envs)
        lead = state["vx"] * (0.5 * self._batch.fleet.period + LEAD)
        on_way = self._errors(pose, self._nearest(pose.place, lead))
        in_lane = self._errors(pose, Way(self._ways[0, :, -1], aisle, none, none, none))
        in_bay = self._errors(pose, Way(none, none, none, none, none))
        is_between = (aisle == 0) & (np.abs(in_bay.offset) < BETWEEN * self._sizes.width)
        is_between &= in_bay.heading < BETWEEN_HEADING
        backs, x = state["gear"] < 0, pose.place.real
        move = _either(is_between, self._shuffling(backs, x), self._entering(backs, on_way))
        move = _either(self._is_square(in_bay, x), self._settling(x), move)
        passes = (move.way > 0) & (self._stray(in_lane) < self._stray(on_way))
        return self._controls(state, move, _either(is_between, in_bay, _either(passes, in_lane, on_way)))

    def _entering(self, backs: Any, errors: Errors) -> Move:
        length, slack = errors.way.length, THERE * self._along
        funnel = FUNNEL * self._across + WIDENING * np.maximum(length - self._sizes.length, 0.0)
        enters = self._stray(errors) < funnel * np.where(backs, 1.0, RETRYING)
        enters &= length > np.where(backs, -slack, self._along)
        return Move(np.where(enters, -1.0, 1.0), np.where(enters, length + 2 * slack, np.inf))

    def _shuffling(self, backs: Any, x: Floats) -> Move:
        """To and fro between its neighbours in a street."""
        end = self._shuffle - THERE * self._along
        way = np.where(x > np.where(backs, -end, end), -1.0, 1.0)
        return Move(way, self._shuffle - way * x)

    def _is_square(self, in_bay: Errors, x: Floats) -> Any:
        is_in_line = (self._out_of_line(in_bay) < CENTRED * self._across) & (np.abs(in_bay.heading) < SQUARE)
        return is_in_line & (np.abs(x) < NEARLY * self._along)

    def _settling(self, x: Floats) -> Move:
        return Move(-np.copysign(1.0, x), np.where(np.abs(x) < THERE * self._along, 0.0, np.abs(x)))

    def _controls(self, state: Readings, move: Move, errors: Errors) -> dict[str, Floats]:
        curvature, lock = self._steer_car(errors, move.way), self._curve("lock", state["speed"])
        if self._tows:
            curvature = np.where(move.way < 0, self._steer_trailer(errors), curvature)
        angle = np.clip(np.arctan(self._frames[2].real * curvature * self._build.wheelbase), -lock, lock)
        speed = self._speed(*move, np.abs(angle - state["steer_angle"]) / lock * (not self._crawls))
        if self._crawls:
            angle = self._for_belts(self._frames[2].real * curvature * speed, state["vx"])
        return {"steer": np.clip(angle / lock, -1, 1), "wanted": speed, **self._pedals(state, speed)}

    def _for_belts(self, yaw_rate: Floats, speed: Floats) -> Floats:
        """At a crawl, a crawler's steering sets its rate of turn, whichever way it goes."""
        pivot, swing = (self._batch.fleet.cars.read(f"belts.spec.{name}") for name in ("pivot", "swing"))
        reach = np.maximum(pivot / swing, np.abs(speed))
        return np.asarray(np.arctan(SKID * yaw_rate * self._build.wheelbase / reach))

    def _steer_car(self, errors: Errors, way: Floats) -> Floats:
        """The curvature that keeps the car's own axle to its path."""
        build, turn = self._build, errors.heading - errors.hitch_angle
        offset = errors.offset + build.drawbar * errors.heading + build.hitch * turn
        aim = -way * np.clip(CLOSING * offset / (build.wheelbase + 0.5 * build.drawbar), -STEEPEST, STEEPEST)
        return np.asarray(errors.way.curvature + way * TURNING * (aim - turn) / build.wheelbase)

    def _steer_trailer(self, errors: Errors) -> Floats:
        """In reverse, the car steers the hitch angle, and that steers the trailer."""
        build, planned = self._build, errors.way.hitch_angle
        aim = np.clip(TRAILING * errors.offset / build.drawbar, -STEEPEST, STEEPEST)
        fold = np.clip(planned + SWINGING * (aim - errors.heading), -MOST_FOLD, MOST_FOLD) - planned
        change = FOLDING * (fold - errors.hitch_angle) - errors.hitch_angle
        return np.asarray(errors.way.curvature + change / (build.drawbar + build.hitch))

    def _speed(self, way: Floats, to_go: Floats, unwound: Floats) -> Floats:
        """It waits for steering that is `unwound` by a share of the lock."""
        wheelbase = self._spec["wheelbase"]
        cruise = np.minimum(CRUISE * self._pace, STRIDE * wheelbase / self._batch.fleet.period)
        share = np.minimum(
            np.where(way < 0, CAREFUL, 1.0) * (1 - WAITING * unwound), to_go / (ARRIVING * wheelbase)
        )
        return np.asarray(way * cruise * np.where(to_go > 0, np.maximum(share, CRAWL), 0.0))

    @property
    def _pace(self) -> Floats:
        return np.asarray(np.sqrt(self._spec["wheelbase"] * self._spec["gravity"]))

    def _pedals(self, state: Readings, speed: Floats) -> dict[str, Floats]:
        """The throttle never quite shuts, since its sign chooses the gear."""
        way, spec = np.sign(speed), self._spec
        lag = np.maximum(SPEED_LAG * self._pace / spec["gravity"], 2 * self._batch.fleet.period)
        force = self._mass * (
            (speed - state["vx"]) / lag + way * spec["gravity"] * spec["rolling_resistance"]
        )
        throttle = way * np.clip(way * force / self._engine_forces(state)[0], 0.01, 1.0)
        brake = np.clip(-np.sign(state["vx"]) * force / self._wheels["brake"].sum(axis=1), 0.0, 1.0)
        return {"throttle": throttle, "brake": np.where(way == 0, np.maximum(brake, 0.3), brake)}

    def _speed_for(self, state: Readings, channels: dict[str, Floats]) -> Floats:
        return channels["wanted"]
