"""Drives candidates through the pieces of a log, one candidate and piece per lane."""

import functools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from slipangle.physics.cars.car import MAX_STEER_ANGLE, Car, SpeedControl
from slipangle.physics.fitting.logs.channels import Channel
from slipangle.physics.fitting.pieces import LEAD_IN, SECONDS, Pieces, Samples
from slipangle.physics.fleet import USUAL_PHYSICS_HZ
from slipangle.physics.packing.cars import pack_car
from slipangle.physics.packing.checks import TuningWarning
from slipangle.physics.parts.servo import speed_lag
from slipangle.physics.simulation import Simulation
from slipangle.physics.tracks import load_track
from slipangle.physics.tracks.track import Floats

CONTROL_HZ = 60
LEAD_STEPS, STEPS = round(LEAD_IN * CONTROL_HZ), round(SECONDS * CONTROL_HZ)
SMOOTHING = 0.15
"""s, for a first state and twice over for the speed, whose noise would otherwise work the pedals."""
MOST_SURPLUS = {"yaw_rate": 1.5, "slip_angle": 0.5, "speed": 10.0}
"""A car that has spun in its lead-in is not put right."""
LIGHT = 0.3
"""Of its inertia. Such an engine takes a shift that lasts no time with little jolt."""
START = 1000.0
"""m along the proving ground, with room to spin."""
Corrections = Mapping[str, float]


class Candidate(NamedTuple):
    car: Car
    corrections: Corrections
    """Faults of the log's sensors, by the names of `unknowns.CORRECTIONS`."""


class Replay:
    """Gives what the model would have logged. It follows the logged steering, and the speed or the pedals."""

    def __init__(self, pieces: Pieces, signals: Sequence[str], by_pedals: bool = False) -> None:
        self.pieces, self._by_pedals = pieces, by_pedals
        self.logged = {name: pieces.samples(name) for name in signals if pieces.has(name)}
        speed = pieces.channels["speed"]
        self._channels = pieces.channels | {
            "speed": Channel(speed.time, speed.mean_at(speed.time, SMOOTHING))
        }
        self._channels["steer_steps"] = pieces.channels["steer_angle"].stepped()
        self._middles = pieces.starts + (np.arange(-LEAD_STEPS, STEPS)[:, None] + 0.5) / CONTROL_HZ
        self._input = functools.lru_cache(maxsize=16)(self._read_input)
        self._has_gears = pieces.has("gear") and len(pieces.covered_by("gear").starts) > 0.9 * len(
            pieces.starts
        )
        self._track = load_track("proving-ground")

    def errors(self, candidates: Sequence[Candidate], scoring: bool = False) -> dict[str, Floats]:
        """Model less log, by signal, and then by candidate and sample.

        In `scoring`, the yaw rate and the slip angle are set to the logged ones again after the lead-in.
        Under the pedals the speed always is, since it would never forget the lead-in.
        """
        obedient = [each._replace(car=self._obedient(each.car, scoring)) for each in candidates]
        run = self._drive(obedient, ["yaw_rate", "slip_angle"] * scoring + ["speed"] * self._by_pedals)
        return {
            name: _sampled(_as_logged(name, run, candidates), logged) - logged.values
            for name, logged in self.logged.items()
        }

    def _drive(self, candidates: Sequence[Candidate], restarted: list[str]) -> dict[str, Floats]:
        """Signals by step, piece and candidate."""
        cars = [each.car for each in candidates]
        sim, controls = self._placed(cars), self._controls(cars, [each.corrections for each in candidates])
        names, rows = {"vx", "vy", "yaw_rate"} | ({"ax", "ay"} & self.logged.keys()), []
        for step in range(LEAD_STEPS + STEPS):
            now: dict[str, Any] = {name: values[step].ravel() for name, values in controls.items()}
            if "gear" in now:  # The lever must come back between two shifts.
                gear = now.pop("gear")
                now["shift"] = np.sign(gear - sim.telemetry("gear")["gear"]) * (gear > 0) * (step % 2)
            sim.step(**now)
            if step == LEAD_STEPS - 1 and restarted:
                self._restart(sim, candidates, restarted)
            if step >= LEAD_STEPS - 1:
                rows.append(sim.telemetry(*names))
        return {name: np.reshape([row[name] for row in rows], (len(rows), -1, len(cars))) for name in names}

    def _obedient(self, car: Car, scoring: bool) -> Car:
        """The logged speed, steering and gear are what happened, and not commands to follow at leisure.

        With no gear logged, a shift in a bend would upset the model where the driver made none. So while it
        is fitted its shifts take no time: the real ones are in the logged speed.
        """
        changes: dict[str, Any] = {
            "speed_control": SpeedControl(assists=car.speed_control.assists),
            "steering": car.steering.model_copy(update={"max_angle": ((0.0, MAX_STEER_ANGLE),)}),
        }
        if car.gearbox and self._has_gears:
            changes["gearbox"] = car.gearbox.replace({"automatic": False})
        elif car.gearbox and car.engine and not (scoring or self._by_pedals):
            changes["gearbox"] = car.gearbox.replace({"automatic": True, "shift_time": 0.0})
            changes["engine"] = car.engine.replace(
                {"inertia": LIGHT * pack_car(car).sheet.engine.inertia + 1e-8}
            )
        return car.model_copy(update=changes)

    def _placed(self, cars: Sequence[Car]) -> Simulation:
        physics_hz = USUAL_PHYSICS_HZ * max(pack_car(car).substeps(1 / USUAL_PHYSICS_HZ) for car in cars)
        count = len(cars) * len(self.pieces.starts)
        with warnings.catch_warnings(action="ignore", category=TuningWarning):
            sim = Simulation(cars, self._track, count, control_hz=CONTROL_HZ, physics_hz=physics_hz)
        velocity, omega = (np.repeat(each, len(cars), axis=0) for each in self._first_motion(cars[0]))
        sim.place(distance=START, velocity=velocity, angular_velocity=omega)
        return sim

    def _first_motion(self, car: Car) -> tuple[Floats, Floats]:
        """Where no slip angle is logged, it is that of steady cornering on linear tyres."""
        channels, times = self.pieces.channels, self.pieces.starts - LEAD_IN
        speed, yaw_rate = (channels[name].mean_at(times, SMOOTHING) for name in ("speed", "yaw_rate"))
        chassis, still = car.chassis, np.zeros(len(times))
        rear_slip = speed * yaw_rate / chassis.gravity / pack_car(car).sheet.across.stiffness
        slip = chassis.front_weight * chassis.wheelbase * yaw_rate / np.maximum(speed, 0.1) - rear_slip
        if logged := channels.get("slip_angle"):
            slip = np.where(logged.covers(times, times), np.tan(logged.mean_at(times, SMOOTHING)), slip)
        motion = np.clip([speed, speed * np.clip(slip, -2, 2), still, still, still, yaw_rate], -200, 200).T
        return motion[:, :3], motion[:, 3:]

    def _controls(self, cars: Sequence[Car], corrections: Sequence[Corrections]) -> dict[str, Floats]:
        """By step, piece and candidate."""
        controls = {"steer_angle": [self._steering(each) for each in corrections]}
        if self._by_pedals:
            for name in filter(self.pieces.has, ("throttle", "brake")):
                controls[name] = [self._input(name, each.get("pedal_delay", 0.0)) for each in corrections]
        else:
            controls["speed"] = [self._input("speed", -speed_lag(pack_car(car).sheet)) for car in cars]
        if self._has_gears and cars[0].gearbox:
            controls["gear"] = [self._input("gear", 0.0).round()] * len(cars)
        return {name: np.stack(each, axis=-1) for name, each in controls.items()}

    def _steering(self, corrections: Corrections) -> Floats:
        delay = corrections.get("steer_delay", 0.0)
        logged = self._input("steer_angle", delay)
        if share := corrections.get("steer_stepped"):
            logged = logged + share * (self._input("steer_steps", delay) - logged)
        return (logged - corrections.get("steer_offset", 0.0)) * corrections.get("steer_scale", 1.0)

    def _read_input(self, name: str, delay: float) -> Floats:
        return self._channels[name].mean_at(
            self._middles - delay, SMOOTHING if name == "speed" else 1 / CONTROL_HZ
        )

    def _restart(self, sim: Simulation, candidates: Sequence[Candidate], names: list[str]) -> None:
        """A sideways blow 1 m ahead of the centre of mass turns each car, and one there does the rest."""
        signals = sim.telemetry("vx", "vy", "yaw_rate", "yaw")
        now = {name: each.reshape(-1, len(candidates)) for name, each in signals.items()}
        turn, slip, speed = (self._surplus(name, now, candidates) * (name in names) for name in MOST_SURPLUS)
        mass = np.array([each.car.chassis.mass for each in candidates])
        inertia = np.array([pack_car(each.car).sheet.shape.inertia[2] for each in candidates])
        twist = -1j * turn * inertia
        for blow, point in (twist, (1, 0, 0)), (-twist - mass * (speed + 1j * slip * now["vx"]), (0, 0, 0)):
            flat = (blow * np.exp(1j * now["yaw"])).ravel()
            sim.apply_impulse(np.column_stack([flat.real, flat.imag, 0 * flat.real]), point)

    def _surplus(self, name: str, now: Mapping[str, Floats], candidates: Sequence[Candidate]) -> Floats:
        """Model less log at the start of each piece, and zero where the log is blank."""
        if (channel := self._channels.get(name)) is None:
            return 0 * now["vx"]
        starts, most = self.pieces.starts, MOST_SURPLUS[name]
        surplus = _as_logged(name, now, candidates) - channel.at(starts)[:, None]
        return np.asarray(np.clip(surplus, -most, most) * channel.covers(starts, starts)[:, None])


def _sampled(values: Floats, logged: Samples) -> Floats:
    """From a signal by step, piece and candidate, to one by candidate and sample."""
    step = np.minimum((logged.time * CONTROL_HZ).astype(int), STEPS - 1)
    share = (logged.time * CONTROL_HZ - step)[:, None]
    return np.asarray(((1 - share) * values[step, logged.piece] + share * values[step + 1, logged.piece]).T)


def _as_logged(name: str, run: Mapping[str, Floats], candidates: Sequence[Candidate]) -> Floats:
    """A signal as the log's sensor would give it."""

    def fault(key: str) -> Floats:
        return np.array([each.corrections.get(key, 0.0) for each in candidates])

    if name == "slip_angle":
        true = np.arctan2(run["vy"] + fault("slip_sensor_ahead") * run["yaw_rate"], run["vx"])
    else:
        true = run["vx" if name == "speed" else name]
    return np.asarray(true + fault(f"{name}_offset"))
