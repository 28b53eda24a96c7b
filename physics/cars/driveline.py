"""The settings of all that drives the wheels."""

import itertools
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from slipangle.physics.cars.curves import Points, curve
from slipangle.physics.common.settings import Settings

MAX_GEARS = 32
MAX_TORQUE = 1e5


def _falling(ratios: tuple[float, ...]) -> tuple[float, ...]:
    if not 1 <= len(ratios) <= MAX_GEARS:
        raise ValueError(f"must list 1 to {MAX_GEARS} gears")
    if any(a <= b for a, b in itertools.pairwise(ratios)) or not 0.05 <= ratios[-1] <= ratios[0] <= 100:
        raise ValueError("must fall from each gear to the next, between 100 and 0.05")
    return ratios


class Engine(Settings):
    torque_curve: Annotated[Points, curve("rpm", "torque", MAX_TORQUE)] = Field(
        description="[rpm, N m] points at full throttle, level beyond its ends"
    )
    max_rpm: float = Field(ge=500, le=100_000, description="rpm at which the limiter holds the engine")
    idle_rpm: float | None = Field(None, ge=50, le=20_000, description="rpm")
    inertia: float | None = Field(None, ge=1e-8, le=100, description="kg m2, with the flywheel")
    braking: float | None = Field(None, ge=0, le=MAX_TORQUE, description="N m off the throttle at max_rpm")
    throttle_time: float = Field(0.1, ge=0, le=10, description="s for the throttle to open or close fully")


class DirectDrive(Settings):
    """A motor with no clutch or gears, in place of `engine` and `gearbox`."""

    torque_curve: Annotated[Points, curve("speed", "torque", 10 * MAX_TORQUE)] = Field(
        description="[m/s, N m over all wheels] points; the last speed is the most that it drives to"
    )
    braking: float = Field(0.0, ge=0, le=MAX_TORQUE, description="N m off the throttle at that last speed")
    throttle_time: float = Field(0.05, ge=0, le=10, description="s for the throttle to open or close fully")
    reverse_below: float = Field(0.5, ge=0.01, le=5, description="m/s under which the direction can change")


class Spacing(Settings):
    """Ratios in equal steps from first gear to top, in place of `ratios`. They allow for `final_drive`."""

    gears: int = Field(ge=2, le=MAX_GEARS, description="how many")
    launch_torque: float = Field(gt=0, le=1e7, description="N m over all wheels in first gear at peak torque")
    top_speed: float = Field(gt=0, le=200, description="m/s in top gear at max_rpm")


class Gearbox(Settings):
    ratios: Annotated[tuple[float, ...], AfterValidator(_falling)] | None = Field(
        None, description="engine turns per shaft turn, from first gear up; needed unless spacing is given"
    )
    spacing: Spacing | None = None
    final_drive: float = Field(1.0, ge=0.1, le=100, description="shaft turns per wheel turn")
    automatic: bool = Field(True, description="false leaves the forward gears to the shift input")
    reverse: float | None = Field(None, ge=0.05, le=100, description="ratio of the reverse gear")
    efficiency: float = Field(
        0.88, ge=0.3, le=1, description="share of engine torque that reaches the wheels"
    )
    shift_time: float = Field(0.25, ge=0, le=3, description="s with the clutch open in a gear change")
    shift_up_rpm: float | None = Field(None, ge=100, le=100_000, description="rpm")
    shift_down_rpm: float | None = Field(
        None, ge=50, le=100_000, description="rpm; lowered in any gear where it would hunt"
    )
    clutch_torque: float | None = Field(None, gt=0, le=1e6, description="N m that the clutch can carry")
    launch_rpm: float | None = Field(None, ge=50, le=100_000, description="rpm of full bite in a hard start")
    reverse_below: float = Field(0.5, ge=0.01, le=5, description="m/s under which the direction can change")


class Differential(Settings):
    drive: Literal["front", "rear", "all"] = Field("rear", description="which wheels are driven")
    front_share: float = Field(0.4, ge=0.05, le=0.95, description="of the drive, with all wheels driven")
    limited_slip: float = Field(0.25, ge=0, le=1, description="locking factor: 0 is open and 1 is locked")
