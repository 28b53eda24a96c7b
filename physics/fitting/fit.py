"""From logs and a spec sheet to a fitted and scored car."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from slipangle.physics.cars.car import MAX_STEER_ANGLE, Car
from slipangle.physics.cars.loading import CarSource
from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.fitting.logs.reading import Log, LogFile, log_paths, read_logs
from slipangle.physics.fitting.pieces import SECONDS, Pieces, cut
from slipangle.physics.fitting.ranges import suggested_ranges
from slipangle.physics.fitting.replay import Candidate
from slipangle.physics.fitting.result import CarFit, Estimate
from slipangle.physics.fitting.scoring import remarks, scores_of, traces_of
from slipangle.physics.fitting.search import LOOSE
from slipangle.physics.fitting.stages import Outcome, Progress, Stages
from slipangle.physics.fitting.unknowns import CORRECTIONS, REAR, Unknown, stated_value, value_of
from slipangle.physics.packing.cars import pack_car
from slipangle.physics.packing.checks import advice, load_car


def fit_car(
    logs: LogFile | Sequence[LogFile],
    car: CarSource,
    *,
    columns: str | Mapping[str, str] | None = None,
    steering_ratio: float | None = None,
) -> CarFit:
    """Fit a car's tyres, inertia and steering to logs; and its engine and brakes, if they have pedals.

    Args:
        logs: A CSV or Parquet file or a list of them, with time, steering angle, speed and yaw rate at least.
        car: The spec sheet: a preset, a TOML file, a dict or a `Car`. Its mass and geometry are believed.
        columns: The column of each channel that is not found by its title: `{"speed": "v_gps [km/h]"}`.
        steering_ratio: The logged steering over the angle of the road wheels.

    Raises:
        InputError: If a log cannot be read, is ambiguous, or holds too little driving.
    """
    paths, sheet = log_paths(logs), load_sheet(car)
    return fit_logs(read_logs(paths, sheet, columns, steering_ratio), sheet, paths, lambda *_: None)


def load_sheet(source: CarSource) -> Car:
    sheet = load_car(source)
    if sheet.lean:
        raise InputError(f"car {shown(sheet.name)} has [lean], so its rider steers it, and a log cannot")
    return sheet


def fit_logs(logs: Sequence[Log], sheet: Car, paths: list[Path], on_progress: Progress) -> CarFit:
    notes = [f"{log.name}: {note}" if len(logs) > 1 else note for log in logs for note in log.notes]
    (fitted, scored), is_ratio_known = cut(logs, sheet), logs[0].is_ratio_known
    start = _with_room_to_steer(sheet, (fitted, scored), notes)
    outcome = Stages(fitted, is_ratio_known, notes, on_progress).run(Candidate(start, {}))
    best, settings = outcome.best, _estimates(sheet, outcome)
    notes += [*remarks(best, scored, is_ratio_known), *sorted({*advice(best.car)} - {*advice(sheet)})]
    traces = traces_of(best, scored), traces_of(best._replace(car=start), scored)
    varied = {
        each: found.deviation for each, found in settings.items() if each in outcome.moved or not each.worth
    }
    return CarFit(
        car=best.car.replace({"name": f"{sheet.name[:190]} fitted"}),
        scores=scores_of(traces[0]),
        sheet_scores=scores_of(traces[1]),
        settings={each.name: found for each, found in settings.items()},
        undetermined=[each.name for each in settings if outcome.doubts[each] > LOOSE],
        corrections=_corrections(best, logs[0]),
        randomize=suggested_ranges(best.car, varied),
        notes=notes,
        seconds_fitted=SECONDS * len(fitted.starts),
        seconds_scored=SECONDS * len(scored.starts),
        _logs=paths,
        _traces=traces,
    )


def _with_room_to_steer(car: Car, parts: Sequence[Pieces], notes: list[str]) -> Car:
    most = math.degrees(max(abs(pieces.samples("steer_angle").values).max() for pieces in parts))
    curve = pack_car(car).sheet.max_angle
    if most <= 1.01 * (lock := max(angle for _, angle in curve)):
        return car
    wider = min(math.ceil(most), MAX_STEER_ANGLE)
    notes.append(f"Widened the lock in steering.max_angle from {lock:.3g} to the log's {wider:g} degrees")
    return car.replace(
        {"steering.max_angle": [(at, wider if angle == lock else angle) for at, angle in curve]}
    )


def _estimates(sheet: Car, outcome: Outcome) -> dict[Unknown, Estimate]:
    """Of the car's settings, less those of rear tyres that are the same as the front ones."""
    car, estimates = outcome.best.car, {}
    for each, left in outcome.doubts.items():
        if each.name not in CORRECTIONS and (not each.name.startswith(REAR) or stated_value(car, each.name)):
            value = value_of(car, each.name)
            deviation = float(left) * each.doubt * (value if each.is_scale else 1)
            estimates[each] = Estimate(value_of(sheet, each.name), value, deviation)
    return estimates


def _corrections(best: Candidate, log: Log) -> dict[str, float]:
    faults = {name: float(value) for name, value in best.corrections.items()}
    if not log.is_ratio_known:
        faults["steering_ratio"] = log.steering_ratio / faults.pop("steer_scale", 1.0)
    return faults
