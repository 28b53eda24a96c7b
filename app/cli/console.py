"""What the commands show: progress on standard error, results on standard output."""

import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn
from rich.table import Column, Table
from rich.text import Text

from slipangle.agents.evaluation.scoring import ending
from slipangle.agents.recipes.base import Figures, Info
from slipangle.agents.training.checkpoints import Status
from slipangle.road_tests.figures import ROWS
from slipangle.road_tests.rig import Result

LINE_INTERVAL = 10.0
"""s between lines of progress, where there is no terminal to draw a bar on."""
BAR_WIDTH = 16
REFRESHES_PER_SECOND = 4

_FORMATS = {
    "success_rate": ("Success rate", "{:.1%}"),
    "return_mean": ("Mean return", "{:.1f}"),
    "lap_time_mean": ("Mean lap time", "{:.2f} s"),
    "cones_mean": ("Cones hit", "{:.2f}"),
    "lap_rate": ("Laps finished", "{:.1%}"),
    "line_time_mean": ("The line's lap time", "{:.2f} s"),
    "line_ratio_mean": ("Lap over the line's", "{:.3f}"),
    "lap_time": ("Lap time", "{:.2f} s"),
    "speed_min": ("Lowest speed", "{:.1f} m/s"),
    "speed_max": ("Highest speed", "{:.1f} m/s"),
    "speed_mean": ("Mean speed", "{:.1f} m/s"),
    "score_mean": ("Mean score", "{:,.1f}"),
    "drift_share": ("Drift share", "{:.1%}"),
    "landing_rate": ("Landing rate", "{:.1%}"),
    "trick_rate": ("Trick rate", "{:.1%}"),
    "waypoints_mean": ("Waypoints reached", "{:.2f}"),
    "finish_time_mean": ("Mean time to finish", "{:.1f} s"),
    "win_rate": ("Win rate", "{:.1%}"),
    "position_mean": ("Mean position", "{:.2f}"),
    "places_gained_mean": ("Places gained", "{:.2f}"),
    "at_fault_contacts_mean": ("Contacts at fault", "{:.2f}"),
    "contacts_mean": ("Contacts", "{:.2f}"),
    "wrecks_mean": ("Wrecks", "{:.2f}"),
    "physics_steps_per_s": ("Physics steps", "{:,.0f} per s"),
    "env_steps_per_s": ("Env steps", "{:,.0f} per s"),
    "num_envs": ("Cars", "{:,}"),
    "length": ("Length", "{:,.1f} m"),
    "width_min": ("Narrowest", "{:,.2f} m"),
    "width_max": ("Widest", "{:,.2f} m"),
    "elevation_range": ("Range of height", "{:,.1f} m"),
    "size_x": ("Along x", "{:,.1f} m"),
    "size_y": ("Along y", "{:,.1f} m"),
    "spacing": ("Spacing", "{:g} m"),
    "slope_rms": ("RMS slope", "{:.1%}"),
    "radius_min": ("Tightest radius", "{:,.2f} m"),
}
_NO_FIGURES = ("details", "intervals", "tracks", "episodes", "end_reasons")
_HEADLINES = {
    "lap_time_mean": "lap",
    "drift_share": "drifting",
    "trick_rate": "tricks",
    "position_mean": "position",
}


class Meter:
    """A progress bar on a terminal, and a plain line now and then anywhere else."""

    def __init__(self, title: str) -> None:
        console = _console(stderr=True)
        self._title, self._printed_at = title, time.monotonic()
        self._bar = Progress(
            SpinnerColumn(),
            TextColumn(title, style="bold"),
            BarColumn(BAR_WIDTH),
            TaskProgressColumn(),
            TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=False)),
            console=console,
            transient=True,
            refresh_per_second=REFRESHES_PER_SECOND,
            redirect_stdout=False,
            disable=not console.is_interactive,
        )
        self._task = self._bar.add_task("", total=None)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def update(self, share: float, text: str) -> None:
        self._bar.update(self._task, total=1.0, completed=max(share, 0.0), description=text)
        if self._bar.disable and time.monotonic() - self._printed_at >= LINE_INTERVAL:
            self._printed_at = time.monotonic()
            self.say(f"{self._title} {share:.0%}: {text}")

    def say(self, line: str) -> None:
        """Print a line that stays, above the bar."""
        self._bar.console.print(line, soft_wrap=True)


@contextmanager
def training_progress() -> Iterator[Callable[[Status], None]]:
    """A callback for `train` that moves a bar, and prints a line for each validation."""
    previous: Status | None = None

    def on_progress(status: Status) -> None:
        nonlocal previous
        if previous is None:
            meter.say(_opening_line(status))
        elif status.latest != previous.latest:
            meter.say(_validation_line(status))
        meter.update(status.budget_used, _live_figures(status))
        previous = status

    with Meter("Training") as meter:
        yield on_progress


def show_training(task: str, out: Path, status: Status) -> None:
    console, folder = _console(), shlex.quote(str(out))
    verb = "Trained for" if status.finished else "Stopped and saved after"
    console.print(f"{verb} {_clock(status.seconds)} and {status.steps:,} steps.", style="bold")
    if best := dict(status.best or {}):
        show_results(f"Validation of the best policy, from step {best.pop('steps'):,}", best)
    commands = [f"slipangle {command} {task} --policy {folder}" for command in ("eval", "watch")]
    if not status.finished:
        commands.insert(0, f"slipangle train {task} --out {folder} --resume")
    console.print("\n  ".join(["Next:", *commands]), soft_wrap=True)


def show_results(title: str, results: Figures) -> None:
    hidden = _NO_FIGURES if results.get("cones_mean") else (*_NO_FIGURES, "cones_mean")
    figures = {name: value for name, value in results.items() if name not in hidden}
    ranges = {name: ends for name, ends in results.get("intervals", {}).items() if ends}
    notes = {name: f" ({' to '.join(value_of(name, end) for end in ends)})" for name, ends in ranges.items()}
    show_figures(title + (", with 95% intervals" if notes else ""), figures | _endings(results), notes)
    if "tracks" in results:
        _show_tracks(results["tracks"], hidden)


def _endings(results: Figures) -> Figures:
    counts = ", ".join(f"{count} {reason}" for reason, count in results["end_reasons"].items())
    return {"episodes": results["episodes"], "end_reasons": counts}


def _show_tracks(tracks: list[Figures], hidden: tuple[str, ...]) -> None:
    names = [name for name in tracks[0] if name not in (*hidden, "return_mean", "speed_mean")]
    table = Table(*map(label_of, names), box=None, header_style="cyan", padding=(0, 0, 0, 2))
    table.columns[0].overflow = "fold"
    for each in tracks:
        table.add_row(*(Text(value_of(name, each[name])) for name in names))
    _console().print("", table)


def show_figures(title: str, figures: Figures, notes: dict[str, str] | None = None) -> None:
    table = Table(Column(style="cyan"), Column(), box=None, show_header=False, padding=(0, 0, 0, 2))
    for name, value in figures.items():
        table.add_row(
            label_of(name), Text.assemble(value_of(name, value), ((notes or {}).get(name, ""), "dim"))
        )
    console = _console()
    console.print(title, style="bold", soft_wrap=True)
    console.print(table)


def show_episode(episode: Info) -> None:
    track = episode["track"] + (f" ({episode['track_length']:,.0f} m)" if "track_length" in episode else "")
    if episode["end_reason"] == "lap" and "lap_time" in episode:
        line = f"Lapped {track} in {episode['lap_time']:.2f} s from a standing start."
    elif episode.get("has_finished"):
        line = f"Finished {track} in {episode['finish_time']:.2f} s."
    else:
        place = f"and {episode['progress']:,.0f} m of" if "progress" in episode else "on"
        line = f"{ending(episode['end_reason'])} after {episode['seconds']:.1f} s {place} {track}."
    if episode.get("cones"):
        line += f" Cones hit: {episode['cones']}."
    if "start_position" in episode:
        line += f" Position {episode['position']}, from {episode['start_position']} on the grid."
    if "waypoints_reached" in episode:
        line += f" Waypoints reached: {episode['waypoints_reached']}."
    if "score" in episode:
        line += f" Score {episode['score']:,.0f}."
    elif episode["end_reason"] != "lap" and episode.get("best_lap_time"):
        line += f" Best lap {episode['best_lap_time']:.2f} s."
    _console().print(line, soft_wrap=True)


def show_written(report: Info) -> None:
    for path in filter(None, map(report.get, ("video", "record"))):
        _console().print(f"Wrote {path}", soft_wrap=True)


def say(line: str) -> None:
    _console(stderr=True).print(line, soft_wrap=True)


def _console(stderr: bool = False) -> Console:
    # Paths and names come from the user, so nothing in them may count as markup.
    return Console(file=sys.stderr if stderr else sys.stdout, markup=False, emoji=False, highlight=False)


def _opening_line(status: Status) -> str:
    if status.finished:
        return "This run has used its budget. To go on, give a larger total with --minutes or --steps."
    start = f"Resuming from step {status.steps:,}" if status.steps else "Learning has started"
    return f"{start}. Ctrl-C saves and stops."


def _validation_line(status: Status) -> str:
    latest = status.latest or {}
    own = "".join(
        f", {word} {value_of(name, latest[name])}" for name, word in _HEADLINES.items() if latest.get(name)
    )
    mark = ", best so far" if latest == status.best else ""
    figures = f"success {latest['success_rate']:.0%}{own}{mark}"
    return f"{_clock(status.seconds):>6} {status.steps:>12,} steps  validation: {figures}"


def _live_figures(status: Status) -> str:
    parts = [_clock(status.seconds)]
    if status.seconds:
        parts.append(f"{status.steps / status.seconds:,.0f} steps/s")
    if status.recent:
        parts.append(f"return {status.recent['return_mean']:.1f}")
    return "  ".join(parts)


def label_of(name: str) -> str:
    return _FORMATS[name][0] if name in _FORMATS else name.replace("_", " ").capitalize()


def value_of(name: str, value: Any) -> str:
    if value is None:
        return "none"
    if name in _FORMATS:
        return _FORMATS[name][1].format(value)
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return str(value)


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02}"


def show_road_tests(car: str, result: Result) -> None:
    lines = {}
    for name, row in ROWS.items():
        note = f" ({result.notes[name]})" if name in result.notes else ""
        lines[row.label] = row.text(result.figures[name]) + note
    show_figures(f"Road tests of {car}", lines)


def show_table(title: str, header: list[str], rows: list[list[str]]) -> None:
    table = Table(*header, box=None, header_style="dim", padding=(0, 0, 0, 2))
    table.columns[0].style = "cyan"
    for row in rows:
        table.add_row(*map(Text, row))
    console = _console()
    console.print(title, style="bold", soft_wrap=True)
    console.print(table)


def show_list(title: str, lines: list[str]) -> None:
    """Nothing, if there are no lines."""
    if lines:
        console = _console()
        console.print(title, style="bold", soft_wrap=True)
        console.print(*(f"  {line}".rstrip() for line in lines), sep="\n", soft_wrap=True)
