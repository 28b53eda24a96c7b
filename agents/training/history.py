"""A run's logged figures as one CSV table, for plots and spreadsheets."""

import csv
import io
from pathlib import Path

from slipangle.physics.common.errors import InputError
from slipangle.physics.common.writing import replacing

MAX_ROWS = 10_000
"""Past this, every second row of training figures is dropped. Validations all stay."""


class History:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._rows: list[dict[str, float]] = []

    def add(self, steps: int, seconds: float, figures: dict[str, float]) -> None:
        if self._rows and self._rows[-1]["steps"] == steps:
            self._rows[-1] |= figures
        else:
            self._rows.append({"steps": steps, "seconds": seconds} | figures)
        if len(self._rows) > MAX_ROWS:
            last = len(self._rows) - 1
            self._rows = [
                row
                for at, row in enumerate(self._rows)
                if (last - at) % 2 == 0 or "validation/success_rate" in row
            ]

    def save(self) -> None:
        text = io.StringIO()
        names = dict.fromkeys(["steps", "seconds", *(name for row in self._rows for name in row)])
        writer = csv.DictWriter(text, list(names), lineterminator="\n")
        writer.writeheader()
        for row in self._rows:
            writer.writerow(
                {name: f"{value:.6g}" for name, value in row.items()} | {"steps": int(row["steps"])}
            )
        with replacing(self._path) as file:
            file.write(text.getvalue().encode())

    def resume(self, steps: int) -> None:
        """Take up the stored rows, as far as the checkpoint that the run continues from."""
        if not self._path.exists():
            return
        try:
            lines = csv.DictReader(self._path.read_text("utf-8-sig").splitlines())
            rows = [{name: float(text) for name, text in line.items() if text} for line in lines]
            self._rows = [row for row in rows if row["steps"] <= steps]
        except (KeyError, TypeError, ValueError, csv.Error):
            raise InputError(
                f"{self._path}: is no longer the table that training wrote; move it away"
            ) from None
