"""What a fit gives, and the car file that it writes."""

import functools
import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from slipangle.physics.cars.car import Car
from slipangle.physics.common.errors import InputError, legible, shown
from slipangle.physics.common.files import user_path
from slipangle.physics.common.writing import replacing
from slipangle.physics.fitting.scoring import Trace


class Estimate(NamedTuple):
    """In the setting's own unit."""

    sheet: float
    fitted: float
    deviation: float

    @property
    def is_changed(self) -> bool:
        return not math.isclose(self.fitted, self.sheet, rel_tol=1e-3)


@dataclass(frozen=True, eq=False)
class CarFit:
    """A car that is fitted to logs. docs/guides/fitting.md describes each attribute."""

    car: Car
    scores: dict[str, float | None]
    sheet_scores: dict[str, float | None]
    settings: dict[str, Estimate]
    undetermined: list[str]
    corrections: dict[str, float]
    randomize: dict[str, tuple[Any, Any]]
    notes: list[str]
    seconds_fitted: float
    seconds_scored: float
    _logs: list[Path] = field(repr=False)
    _traces: tuple[dict[str, Trace], dict[str, Trace]] = field(repr=False)
    """Of the fitted car, and of the sheet's."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the car as a TOML file that stands alone."""
        import tomlkit

        target = user_path("path", path)
        check_not_a_log(target, self._logs)
        document = tomlkit.document()
        names = ", ".join(shown(legible(log.name)) for log in self._logs[:10])
        document.add(tomlkit.comment(f"Fitted to {names}{' and others' * (len(self._logs) > 10)}."))
        document.update(_without_none(self.car.model_dump(mode="json", exclude_unset=True)))
        for name, each in self.settings.items():
            *tables, key = name.split(".")
            table = functools.reduce(lambda outer, inner: outer.get(inner, {}), tables, document)
            if each.is_changed and key in table:
                doubt = "a rough guess" if name in self.undetermined else f"+-{each.deviation:.2g}"
                table[key].comment(f"fitted, {doubt}; the sheet gave {each.sheet:.4g}")
        with replacing(target) as file:
            file.write(tomlkit.dumps(document).encode())


def check_not_a_log(target: Path, logs: list[Path]) -> None:
    if os.path.realpath(target) in map(os.path.realpath, logs):
        raise InputError(f"{target} is one of the logs; write to another file")


def _without_none(values: Any) -> Any:
    if isinstance(values, list):
        return [*map(_without_none, values)]
    if isinstance(values, dict):
        return {key: _without_none(value) for key, value in values.items() if value is not None}
    return values
