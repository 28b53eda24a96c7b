"""The `lab` command. It imports what it needs when it runs, so that `--help` is quick."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def lab(
    car: Annotated[str, Argument(metavar="CAR", help="A preset or a TOML car file.", show_default=False)],
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw one page: PNG, SVG or PDF.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object, in SI units.")] = False,
) -> None:
    """Road-test a car: acceleration, braking, cornering and ride."""
    from slipangle.cli import console
    from slipangle.physics import load_car
    from slipangle.plots import lab_page, style
    from slipangle.road_tests import road_test

    checked = load_car(car)
    save = style.page(plot, lab_page.draw) if plot else None
    with console.Meter("Testing"):
        result = road_test(checked)
        if save:
            save(checked.name, result)
    if as_json:
        print(json.dumps({"car": checked.name, **result.figures, "notes": result.notes}, allow_nan=False))
    else:
        console.show_road_tests(checked.name, result)
        if plot:
            print("Wrote", plot)
