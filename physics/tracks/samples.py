"""The arrays that a track holds for its samples, and the rules that they must keep."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.errors import InputError, shown
from slipangle.physics.tracks.surfaces import SURFACE_NAMES

Floats = NDArray[np.float64]
Codes = NDArray[np.uint8]
Complexes = NDArray[np.complex128]
"""Points or directions in plan, as x + iy."""

MIN_SAMPLES, MAX_SEGMENTS = 3, 500_000
MAX_BANK = 1.0
"""rad. Offsets are horizontal, so the ribbon cannot describe a wall of death."""
MAX_REACH = 0.8
"""How far a wall may stand towards the centre of its bend, where (distance, offset) stops being unique."""
STEP_TOLERANCE = 0.02
"""How far one step may stray from what the heading and curvature say: a share of the spacing, and rad."""
SEAM_TOLERANCE = 1e-6

SIDES = (("left", 1.0), ("right", -1.0))
LINE_FIELDS = ("x", "y", "z", "heading", "curvature", "bank")
SECTION_FIELDS = tuple(f"{part}_{side}" for part in ("width", "kerb", "runoff") for side, _ in SIDES)
CODE_FIELDS = ("surface", "runoff_surface_left", "runoff_surface_right")
SAMPLE_FIELDS = LINE_FIELDS + SECTION_FIELDS + CODE_FIELDS
Samples = Mapping[str, NDArray[Any]]
"""By the names of `SAMPLE_FIELDS`."""


def checked_samples(given: Mapping[str, Any], spacing: float) -> Samples:
    """Read-only copies."""
    samples = {field: _frozen_samples(given, field) for field in SAMPLE_FIELDS}
    _check_steps(samples, spacing)
    _check_sections(samples)
    return samples


def copy_numbers(field: str, value: Any) -> Floats:
    try:
        return np.array(value, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{field} = {shown(value)} must be an array of numbers") from None


def step_error(position: Complexes, heading: Floats, curvature: Floats, spacing: float) -> Floats:
    """By how much each step disagrees with an arc of length `spacing`, in the units of STEP_TOLERANCE."""
    turn = heading[1:] - heading[:-1]
    middle = (heading[:-1] + 0.5 * turn).astype(np.float32)  # Ample here, and its sine is ten times quicker.
    chord = (1.0 - turn**2 / 24.0) * (np.cos(middle) + 1j * np.sin(middle))
    misplaced = np.abs((position[1:] - position[:-1]) * (1.0 / spacing) - chord)
    misturned = np.abs(turn - 0.5 * spacing * (curvature[:-1] + curvature[1:]))
    return np.asarray(np.maximum(misplaced, misturned))


def _require(field: str, values: Floats, right: NDArray[np.bool_], rule: str) -> None:
    sample = right.argmin()  # The first that is wrong, if any is; several times quicker than all().
    if not right[sample]:
        raise InputError(f"{field}[{sample}] = {values[sample]:g} must be {rule}")


def _frozen_samples(given: Mapping[str, Any], field: str) -> Floats | Codes:
    """A checked, read-only copy of one array. `x` comes first and sets the length."""
    values = copy_numbers(field, given[field])
    if field == "x" and (values.ndim != 1 or len(values) < MIN_SAMPLES):
        raise InputError(f"x has shape {values.shape}; expected one row of at least {MIN_SAMPLES} samples")
    if field == "x" and len(values) > MAX_SEGMENTS + 1:
        raise InputError(f"x has {len(values):,} samples; a track has at most {MAX_SEGMENTS:,} segments")
    if values.shape != (count := len(given["x"]),):
        raise InputError(f"{field} has shape {values.shape}; expected ({count},), the same as x")
    _require(field, values, np.isfinite(values), "a finite number")
    samples = _surface_codes(field, values) if field in CODE_FIELDS else values
    samples.flags.writeable = False
    return samples


def _surface_codes(field: str, values: Floats) -> Codes:
    known = (values >= 0) & (values < len(SURFACE_NAMES)) & (values == np.floor(values))
    _require(field, values, known, f"a position in {SURFACE_NAMES}")
    return values.astype(np.uint8)


def _check_steps(samples: Samples, spacing: float) -> None:
    error = step_error(samples["x"] + 1j * samples["y"], samples["heading"], samples["curvature"], spacing)
    if error.max() > STEP_TOLERANCE:
        sample = int(error.argmax())
        raise InputError(
            f"x, y, heading and curvature disagree by {error[sample]:.3g} after sample {sample}, where "
            f"{STEP_TOLERANCE} is allowed; samples must lie spacing = {spacing:g} m apart along the "
            "heading, which turns as the curvature says (make_track resamples any points)"
        )


def _check_sections(samples: Samples) -> None:
    bank = samples["bank"]
    _require("bank", bank, np.abs(bank) <= MAX_BANK, f"from {-MAX_BANK:g} to {MAX_BANK:g} rad")
    for side, sign in SIDES:
        width, kerb, runoff = (samples[f"{part}_{side}"] for part in ("width", "kerb", "runoff"))
        _require(f"width_{side}", width, width > 0.0, "above 0")
        _require(f"runoff_{side}", runoff, runoff >= 0.0, "at least 0")
        _require(f"kerb_{side}", kerb, (kerb >= 0.0) & (kerb <= runoff), f"from 0 to runoff_{side}")
        wall = width + runoff
        inside = sign * samples["curvature"] * wall <= MAX_REACH
        _require(f"(width_{side} + runoff_{side})", wall, inside, f"at most {MAX_REACH} of the bend's radius")


def check_seam(samples: Samples) -> None:
    for field in LINE_FIELDS + SECTION_FIELDS:
        values = samples[field]
        gap = float(values[-1] - values[0])
        if field == "heading":
            gap = (gap + np.pi) % (2.0 * np.pi) - np.pi
        if abs(gap) > SEAM_TOLERANCE:
            raise InputError(
                f"{field}[-1] = {values[-1]:.9g} must repeat {field}[0] = {values[0]:.9g} on a closed track"
            )
