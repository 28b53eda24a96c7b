"""The `fit` command. It imports what it needs when it runs, so that `--help` is quick."""

import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from slipangle.cli.options import Json, print_json

if TYPE_CHECKING:
    from slipangle.physics import CarFit

_COLUMNS_HELP = "Columns that are not found by their titles, as in 'speed=v_gps (km/h), yaw_rate=gz'."
_RATIO_HELP = "The logged steering over the angle of the road wheels."


def fit(
    logs: Annotated[list[Path], Argument(metavar="LOG...", help="CSV or Parquet files.", show_default=False)],
    car: Annotated[str, Option(metavar="NAME|FILE", help="The spec sheet: a preset or a TOML car file.")],
    out: Annotated[Path, Option(metavar="FILE", help="Write the fitted car, as TOML.")],
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw one page: PNG, SVG or PDF.")] = None,
    columns: Annotated[str | None, Option(metavar="CHANNEL=TITLE,...", help=_COLUMNS_HELP)] = None,
    steering_ratio: Annotated[float | None, Option(metavar="R", help=_RATIO_HELP)] = None,
    as_json: Json = False,
) -> None:
    """Fit a car to logs of its drives, and score it on a part that it did not fit."""
    from slipangle.cli import console
    from slipangle.physics.fitting.fit import fit_logs, load_sheet
    from slipangle.physics.fitting.logs.reading import log_paths, read_logs
    from slipangle.plots import fit_page, style

    paths, sheet = log_paths(logs), load_sheet(car)
    target = _checked_target(out, plot, car, paths)
    draw = style.page(plot, fit_page.draw) if plot else None
    with console.Meter("Fitting") as meter:
        result = fit_logs(read_logs(paths, sheet, columns, steering_ratio), sheet, paths, meter.update)
        result.save(target)
        if draw:
            draw(result)
    if as_json:
        print_json({"car": result.car.name, "out": str(out)} | _figures(result))
    else:
        _show(result)
        for path in filter(None, (out, plot)):
            print("Wrote", path)


def _checked_target(out: Path, plot: Path | None, car: str, logs: list[Path]) -> Path:
    from slipangle.physics.common.errors import InputError
    from slipangle.physics.common.files import user_path
    from slipangle.physics.common.writing import prepare
    from slipangle.physics.fitting.result import check_not_a_log

    target, picture = user_path("out", out), plot and user_path("plot", plot)
    for path in filter(None, (target, picture)):
        check_not_a_log(path, logs)
    if target.resolve() in (user_path("car", car).resolve(), picture and picture.resolve()):
        raise InputError(f"--out {out} is also the spec sheet or the plot; write the car to another file")
    prepare(target)
    return target


def _figures(result: "CarFit") -> dict[str, Any]:
    names = (
        "sheet_scores",
        "seconds_fitted",
        "seconds_scored",
        "undetermined",
        "corrections",
        "randomize",
        "notes",
    )
    settings = {name: each._asdict() for name, each in result.settings.items()}
    return result.scores | {"settings": settings} | {name: getattr(result, name) for name in names}


def _show(result: "CarFit") -> None:
    from slipangle.cli.console import show_list, show_table
    from slipangle.plots.fit_page import SIGNALS

    errors = [
        [
            label,
            *(
                f"{(scores[f'{name}_rmse'] or 0) * scale:.2f} {unit}"
                for scores in (result.scores, result.sheet_scores)
            ),
        ]
        for name, (label, unit, scale) in SIGNALS.items()
        if result.scores[f"{name}_rmse"] is not None
    ]
    title = f"RMS error over {result.seconds_scored:g} s that were not fitted, in open-loop pieces of 2 s"
    show_table(title, ["", "Fitted", "Spec sheet"], errors)
    changed = [
        [name, f"{each.fitted:.4g} +- {each.deviation:.2g}", f"{each.sheet:.4g}"]
        for name, each in result.settings.items()
        if each.is_changed
    ]
    show_table(
        f"Settings, from {result.seconds_fitted:g} s of driving", ["", "Fitted", "Spec sheet"], changed
    )
    show_list("The log could not determine", textwrap.wrap(", ".join(result.undetermined), 100))
    show_list("Faults of the log's sensors, which the scores allow for and no env needs", [*_faults(result)])
    show_list("Notes", result.notes)
    ranges = [f'"{name}" = {json.dumps(ends)}' for name, ends in result.randomize.items()]
    show_list("Ranges to train on, for [env.randomize]", ranges)


def _faults(result: "CarFit") -> list[str]:
    from slipangle.physics.fitting.unknowns import CORRECTIONS

    return [f"{name} = {value:.3g} {CORRECTIONS.get(name, '')}" for name, value in result.corrections.items()]
