"""Refuses cars whose settings are each in range, but together are more than any step could follow."""

from slipangle.physics.cars.car import Car
from slipangle.physics.cars.linkage import check_linkage
from slipangle.physics.cars.sheet import Sheet
from slipangle.physics.common.errors import InputError

MIN_GYRATION = 0.03
"""Least radius of gyration, as a share of the wheelbase."""
MAX_WING_LOADING = 0.05
"""m2 of downforce area per kg: about twelve times that of the `formula` preset."""
MAX_AIR_ACCELERATION = 100.0
"""rad/s2."""
USUAL_SAG, MAX_SAG = 0.03, 1000.0
"""Wheelbases. On longer struts a car blows up in plain driving on level ground."""
MAX_RIDER_HEIGHT = 10.0
"""Wheelbases from the ground to a motorcycle's centre of mass. A taller one blows up in its first bend."""
MAX_INERTIA = 1e34
"""kg m2. Any more, and the angular momentum can overflow float32."""


def require_below(name: str, value: float, limit_name: str, limit: float) -> None:
    if value >= limit:
        raise InputError(f"{name} = {value:g} must be below {limit_name}, which is {limit:g}")


def check_crawler(car: Car) -> None:
    if car.crawler and (car.wheels or car.lean):
        raise InputError(f"crawler lays out its own wheels; leave out {'wheels' if car.wheels else 'lean'}")
    if car.crawler and not car.direct_drive:
        raise InputError(
            "crawler has a motor for each track; give direct_drive in place of engine and gearbox"
        )


def check_limits(sheet: Sheet) -> None:
    _check_springs(sheet)
    _check_inertia(sheet)
    _check_forces(sheet)
    check_linkage(sheet)
    if sheet.car.lean:
        highest = MAX_RIDER_HEIGHT * sheet.car.chassis.wheelbase
        require_below(
            "chassis.com_height",
            sheet.shape.com_height,
            "the limit for a motorcycle of this wheelbase",
            highest,
        )


def _check_springs(sheet: Sheet) -> None:
    usual, most = (sag * sheet.car.chassis.wheelbase for sag in (USUAL_SAG, MAX_SAG))
    for index, wheel in enumerate(sheet.wheels):
        if wheel.sag >= sheet.travel:
            raise InputError(
                f"wheels[{index}] has spring = {wheel.spring:g}, so it rests on its hard stop; with "
                f"suspension.travel = {sheet.travel:g} it must be above {wheel.load / sheet.travel:.0f}"
            )
        if wheel.sag >= most:
            raise InputError(
                f"wheels[{index}] has spring = {wheel.spring:g}, so it sags by {wheel.sag:.3g} m; it must be "
                f"above {wheel.load / most:.3g}, and about {wheel.load / usual:.0f} is usual (N/m)"
            )


def _check_inertia(sheet: Sheet) -> None:
    chassis, inertia = sheet.car.chassis, sheet.shape.inertia
    least = chassis.mass * (MIN_GYRATION * chassis.wheelbase) ** 2
    stated = f"chassis.inertia = [{', '.join(f'{value:g}' for value in inertia)}]"
    if min(inertia) < least:
        raise InputError(f"{stated} must each be at least {least:.3g} for this mass and size")
    if max(inertia) > MAX_INERTIA:
        raise InputError(f"{stated} must each be at most {MAX_INERTIA:g}")


def _check_forces(sheet: Sheet) -> None:
    chassis, air = sheet.car.chassis, sheet.car.air_control
    most = MAX_WING_LOADING * chassis.mass
    require_below(
        "the size of chassis.downforce_area", abs(chassis.downforce_area), "the limit for this mass", most
    )
    if air:
        torques = {"roll": air.roll, "pitch": air.pitch, "yaw": air.yaw}
        for (axis, torque), inertia in zip(torques.items(), sheet.shape.inertia, strict=True):
            most = MAX_AIR_ACCELERATION * inertia
            require_below(f"air_control.{axis}", torque, "the limit for this inertia", most)
