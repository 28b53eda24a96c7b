"""A run's logged figures: as one CSV table for plots and spreadsheets, and as events for TensorBoard."""

import csv
import io
import math
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from slipangle.physics.common.errors import import_extra
from slipangle.physics.common.writing import writing

Row = dict[str, float]

MAX_ROWS = 10_000
"""Past this, every second row of training figures is dropped. Validations all stay."""


@dataclass
class History:
    rows: list[Row] = field(default_factory=list)

    @property
    def steps(self) -> float:
        """How far it goes."""
        return self.rows[-1]["steps"] if self.rows else 0

    def add(self, steps: int, seconds: float, figures: Row) -> None:
        if self.rows and self.steps == steps:
            self.rows[-1] |= figures
        else:
            self.rows.append({"steps": steps, "seconds": seconds} | figures)
        if len(self.rows) > MAX_ROWS:
            last = len(self.rows) - 1
            self.rows = [
                row
                for at, row in enumerate(self.rows)
                if (last - at) % 2 == 0 or "validation/success_rate" in row
            ]

    def as_csv(self) -> bytes:
        text = io.StringIO()
        names = dict.fromkeys(["steps", "seconds", *(name for row in self.rows for name in row)])
        writer = csv.DictWriter(text, list(names), lineterminator="\n")
        writer.writeheader()
        for row in self.rows:
            writer.writerow(
                {name: f"{value:.6g}" for name, value in row.items()} | {"steps": int(row["steps"])}
            )
        return text.getvalue().encode()

    @classmethod
    def from_csv(cls, content: bytes, last_step: float = math.inf) -> Self:
        """The rows that are whole, up to a step."""
        lines, rows = content.decode("utf-8-sig", "replace").split("\n")[:-1], []
        for line in lines[1:]:
            with suppress(ValueError, KeyError, csv.Error):
                cells = zip(*csv.reader([lines[0], line]), strict=True)
                row = {name: float(text) for name, text in cells if text}
                if row["steps"].is_integer() and row["steps"] <= last_step and row["seconds"] >= 0:
                    rows.append(row)
        return cls(rows)


class EventLog:
    """A new file for each sitting. TensorBoard's own writer would fail in a thread, unseen by the run."""

    def __init__(self, folder: Path) -> None:
        self._event = import_extra("tensorboard.compat.proto.event_pb2", "train").Event
        self._writer = import_extra("tensorboard.summary.writer.record_writer", "train").RecordWriter
        self._path = folder / f"events.out.tfevents.{time.time():.6f}"

    def add(self, steps: int, figures: Row) -> None:
        values = [{"tag": name, "simple_value": value} for name, value in figures.items()]
        with writing(self._path):
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab") as file:
                if not file.tell():
                    self._writer(file).write(self._packed(file_version="brain.Event:2"))
                self._writer(file).write(self._packed(step=steps, summary={"value": values}))

    def _packed(self, **fields: object) -> bytes:
        return bytes(self._event(wall_time=time.time(), **fields).SerializeToString())
