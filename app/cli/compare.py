"""The `compare` command. It imports what it needs when it runs, so that `--help` is quick."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from slipangle.cli.options import (
    Car,
    Flying,
    Json,
    Line,
    Seed,
    Tracks,
    Trailer,
    given,
    one_or_many,
    print_json,
    within_reach,
)


class Format(StrEnum):
    MARKDOWN = "markdown"
    CSV = "csv"
    JSON = "json"


def compare(
    runs: Annotated[
        list[Path], Argument(metavar="RUN...", help="Run folders, or folders of them.", show_default=False)
    ],
    form: Annotated[Format | None, Option("--format", help="Of the output.", show_default="markdown")] = None,
    curves: Annotated[bool, Option("--curves", help="Print the curves in place of the table.")] = False,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the curves: PNG, SVG or PDF.")] = None,
    metric: Annotated[
        str | None,
        Option(metavar="NAME", help="Of history.csv, for the curves.", show_default="validation/return_mean"),
    ] = None,
    over: Annotated[str, Option(metavar="steps|seconds", help="What the curves run along.")] = "steps",
    task: Annotated[
        str | None, Option("--task", metavar="TASK", help="Only its runs; MODULE:ID for a task of your own.")
    ] = None,
    episodes: Annotated[int, Option(metavar="N", help="How many episodes score each run.")] = 256,
    car: Car = None,
    trailer: Trailer = None,
    track: Tracks = None,
    flying: Flying = False,
    line: Line = True,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Compare runs across seeds, by interquartile means with bootstrap intervals."""
    if as_json and form not in (None, Format.JSON):
        raise BadParameter(f"give either --json or --format {form}")
    from slipangle import agents
    from slipangle.cli import console, tables
    from slipangle.plots import comparison_page, style

    save = style.page(plot, comparison_page.draw) if plot else None
    options = given(
        task=task and within_reach(task), metric=metric, car=car, trailer=trailer, track=one_or_many(track)
    )
    options |= {"flying": flying, "line": line}
    with console.Meter("Scoring") as meter:

        def on_progress(done: int, count: int) -> None:
            meter.update(done / count, f"{done} of {count} runs")

        results = agents.compare(
            runs, episodes=episodes, seed=seed, over=over, on_progress=on_progress, **options
        )
    if as_json or form is Format.JSON:
        print_json(results)
    else:
        print((tables.as_csv if form is Format.CSV else tables.as_markdown)(results, curves), end="")
    if save:
        save(results)
