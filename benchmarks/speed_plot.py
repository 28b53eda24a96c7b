"""Draws the results of `speed.py`: speed against the number of cars, and beside the peers."""

from pathlib import Path
from typing import Any

from speed_tables import CONTROL_HZ, PEERS, PHYSICS_HZ, SERIES, Results, rounded

from slipangle.plots.style import BLUE, GREY, INK, ORANGE, Axes, new_figure, page

COLOURS = {"physics": INK, "env": BLUE, "sb3": "#6fb1e8", "ppo": ORANGE}


def draw(results: Results, path: Path) -> None:
    page(path, _figure)(results)


def _figure(results: Results) -> Any:
    panels = [_sweep, _peers] if {"peers", "batches"} <= results.keys() else [_sweep]
    figure = new_figure((4.4 * len(panels), 3.5))
    for panel, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        panel(axes, results)
    return figure


def _short(value: float, _: object = None) -> str:
    return f"{value / 1e6:g}M" if value >= 1e6 else f"{value / 1e3:g}k" if value >= 1e3 else f"{value:g}"


def _sweep(axes: Axes, results: Results) -> None:
    for name, label in SERIES.items():
        points = {int(cars): rates[name] for cars, rates in results["sweep"].items() if name in rates}
        axes.loglog(list(points), list(points.values()), ".-", color=COLOURS[name], label=label)
    ticks = [int(cars) for cars in results["sweep"]][::-3]
    axes.set_xticks(ticks, [f"{cars:,}" for cars in ticks])
    axes.set(title="Steps per CPU-second", xlabel="Cars in the batch")
    axes.yaxis.set_major_formatter(_short)
    axes.minorticks_off()
    axes.legend(loc="lower right")


def _peers(axes: Axes, results: Results) -> None:
    batches = results["batches"]
    ours = {
        "slipangle, physics": batches["physics"] / PHYSICS_HZ,
        "slipangle, env": batches["racing"] / CONTROL_HZ,
    }
    ran = {PEERS[peer]: each for peer, each in results["peers"].items() if "rate" in each}
    theirs = {name: each["rate"] * each["substeps"] * each["dt"] for name, each in ran.items()}
    seconds = dict(sorted((ours | theirs).items(), key=lambda item: item[1]))
    bars = axes.barh(
        list(seconds), list(seconds.values()), color=[BLUE if n in ours else GREY for n in seconds]
    )
    axes.bar_label(bars, list(map(rounded, seconds.values())), padding=3)
    axes.set(title="Car-seconds per CPU-second", xlabel="Logarithmic scale")
    axes.set(xscale="log", xlim=(1, 12 * max(seconds.values())))
    axes.xaxis.set_major_formatter(_short)
    axes.minorticks_off()
    axes.grid(False, axis="y")
