"""A comparison of runs as Markdown or CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from slipangle.agents.comparison.results import by_env
from slipangle.agents.recipes.base import Figures
from slipangle.cli.console import label_of, value_of

MAX_PADDING = 48
_ESTIMATE = ("iqm", "low", "high", "runs")
_SPENT = {"steps": "Env steps", "seconds": "Training, s"}
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
"""An underscore within a word is no markup."""


def as_csv(results: Figures, curves: bool) -> str:
    """One row for each figure of a group, or for each point of its curve."""
    over, text = results["over"], io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["env_id", "group", *(["metric", over] if curves else ["figure"]), *_ESTIMATE])
    for group in results["groups"]:
        points = [([results["metric"], point[over]], point) for point in group["curve"]]
        for keys, estimate in (
            points if curves else [([name], each) for name, each in group["figures"].items()]
        ):
            cells = group["env_id"], group["label"], *keys, *(estimate[part] for part in _ESTIMATE)
            writer.writerow(map(_never_a_formula, cells))
    return text.getvalue()


def _never_a_formula(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def as_markdown(results: Figures, curves: bool) -> str:
    """A table for each env, since their figures and tracks differ."""
    parts = []
    for env_id, groups in by_env(results["groups"]).items():
        rows = _curve_rows(results, groups) if curves else _figure_rows(groups)
        parts += [f"### {_plain(env_id)}", _table(*rows)]
    method = f"Interquartile mean of the runs [{results['confidence']:.0%} bootstrap interval]."
    scoring = (
        f" Each run's policy drove the same {results['episodes']:,} episodes, of seed {results['seed']}."
    )
    return "\n\n".join([*parts, method if curves else method + scoring]) + "\n"


def _figure_rows(groups: list[Figures]) -> Iterator[list[str]]:
    names = dict.fromkeys(name for group in groups for name in group["figures"] if name not in _SPENT)
    yield ["Group", "Runs", *(_plain(label_of(name)) for name in names), *_SPENT.values()]
    for group in groups:
        count, figures = len(group["runs"]), group["figures"]
        cells = [_cell(name, figures[name], count) if name in figures else "none" for name in names]
        yield [
            _plain(group["label"]),
            str(count),
            *cells,
            *(f"{figures[name]['iqm']:,.0f}" for name in _SPENT),
        ]


def _curve_rows(results: Figures, groups: list[Figures]) -> Iterator[list[str]]:
    over, metric = results["over"], results["metric"]
    yield ["Group", "Runs", _SPENT[over], _plain(metric)]
    for group in groups:
        for point in group["curve"]:
            place = f"{point[over]:,}" if over == "steps" else f"{point[over]:,.1f}"
            value = _cell(metric.rpartition("/")[2], point, point["runs"])
            yield [_plain(group["label"]), str(point["runs"]), place, value]


def _cell(name: str, estimate: Figures, count: int) -> str:
    """It says so if only some of the runs have the figure, as when a policy finishes no lap."""
    middle, low, high = (value_of(name, estimate[part]) for part in _ESTIMATE[:3])
    interval = "" if estimate["low"] is None else f" [{low}, {high}]"
    return (
        middle + interval + (f" ({estimate['runs']} of {count} runs)" if 0 < estimate["runs"] < count else "")
    )


def _table(header: list[str], *rows: list[str]) -> str:
    widths = [min(max(map(len, column)), MAX_PADDING) for column in zip(header, *rows, strict=True)]

    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(map(str.ljust, cells, widths)) + " |"

    return "\n".join(map(line, [header, ["-" * width for width in widths], *rows]))


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
