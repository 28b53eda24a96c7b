"""The path on which its links lead a contact patch, from roll centres, anti-dive and anti-squat."""

import math

from slipangle.physics.cars.sheet import FullWheel, Sheet
from slipangle.physics.common.errors import InputError

MAX_JACKING = 0.9
"""Share of its load that a tyre's full force may add through the links. At 1 it feeds on itself."""
_FRONT, _REAR = ("roll_centre_front", "anti_dive"), ("roll_centre_rear", "anti_squat")


def has_linkage(sheet: Sheet) -> bool:
    return any(getattr(sheet.car.suspension, name) for name in (*_FRONT, *_REAR))


def forward_slant(sheet: Sheet, wheel: FullWheel) -> float:
    """m forward per m of compression. At an anti of 1, the links carry all the load that moves."""
    suspension, front = sheet.car.suspension, wheel.x > 0
    if not (anti := suspension.anti_dive if front else -suspension.anti_squat):
        return 0.0
    share = sum(each.brake if front else each.drive for each in sheet.wheels if (each.x > 0) == front)
    if share == 0:
        name, needs = ("anti_dive", "braked front") if front else ("anti_squat", "driven rear")
        raise InputError(f"suspension.{name} acts through {needs} wheels, and this car has none")
    return anti * sheet.ride_height / (sheet.car.chassis.wheelbase * share)


def left_slant(sheet: Sheet, wheel: FullWheel) -> float:
    """m to the left per m of compression: the patch swings about the roll centre."""
    suspension = sheet.car.suspension
    height = suspension.roll_centre_front if wheel.x > 0 else suspension.roll_centre_rear
    return height / wheel.y if wheel.y else 0.0


def check_linkage(sheet: Sheet) -> None:
    for wheel in sheet.wheels if has_linkage(sheet) else ():
        along, across = forward_slant(sheet, wheel), left_slant(sheet, wheel)
        jacking = wheel.grip * math.hypot(along * wheel.along.peak_grip, across * wheel.across.peak_grip)
        if jacking > MAX_JACKING:
            names = _FRONT if wheel.x > 0 else _REAR
            stated = " and ".join(
                f"suspension.{name} = {getattr(sheet.car.suspension, name):g}" for name in names
            )
            raise InputError(
                f"{stated} would jack the car up; bring them to {MAX_JACKING / jacking:.0%} of that"
            )
