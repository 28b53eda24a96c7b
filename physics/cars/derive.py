"""Fills in what a spec sheet leaves out, by rules of thumb that scale from a model car to a truck."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from slipangle.physics.cars.car import Car, Wheel
from slipangle.physics.cars.curves import Points
from slipangle.physics.cars.driveline import DirectDrive, Engine, Gearbox
from slipangle.physics.cars.limits import check_crawler, check_limits, require_below
from slipangle.physics.cars.sheet import (
    RPM,
    FullEngine,
    FullGearbox,
    FullWheel,
    Shape,
    Sheet,
    com_forward,
    driven_radius,
)
from slipangle.physics.cars.tyres import front_tyre, rear_tyre
from slipangle.physics.common.errors import InputError

T = TypeVar("T")
BRAKE_RESERVE = 1.2
"""Full pedal asks for this many times the tyres' grip."""
HANDBRAKE_RESERVE = 2.0
"""Enough to lock an outer rear wheel that carries the whole axle."""
STEERING_LOCK = 35.0
STEERING_RESERVE = 1.2
"""Full steer asks for this many times the tyres' grip, and adds half of their peak slip angle."""
MAX_MOTOR_SPEED = 200.0
MAX_SPREAD = 100
MIN_LOAD_SHARE = 0.02
AXLE_TOLERANCE = 1e-3


def complete(car: Car) -> Sheet:
    """Every setting of `car`, stated or derived. Raises `InputError` if they do not fit together."""
    check_crawler(car)
    chassis, tyres, shape, front = car.chassis, car.tyres, shape_of(car), front_tyre(car.tyres)
    wheels, travel = _wheels(car, shape)
    engine, gearbox = _drive(car, driven_radius(wheels))
    locking = tyres.lengthwise.peak_grip * chassis.mass * chassis.gravity * tyres.radius
    sheet = Sheet(
        car=car,
        shape=shape,
        along=front.along,
        across=front.across,
        wheels=wheels,
        travel=travel,
        brake_torque=_or(car.brakes.torque, BRAKE_RESERVE * locking),
        handbrake_torque=_or(car.handbrake.torque, HANDBRAKE_RESERVE * locking * (1 - chassis.front_weight)),
        engine=engine,
        gearbox=gearbox,
        max_angle=car.steering.max_angle or _max_angle(car),
    )
    check_limits(sheet)
    return sheet


def _or(stated: T | None, usual: T) -> T:
    return usual if stated is None else stated


def shape_of(car: Car) -> Shape:
    chassis, body, wheelbase = car.chassis, car.body, car.chassis.wheelbase
    usual_track = 0.0 if car.lean else 0.6 * wheelbase
    track = _or(
        chassis.track_width, 2 * max(abs(each.y) for each in car.wheels) if car.wheels else usual_track
    )
    if car.lean:
        com_height = _or(chassis.com_height, 0.42 * wheelbase)
        length, width = _or(body.length, 1.4 * wheelbase), _or(body.width, 0.28 * wheelbase)
        height = _or(body.height, 2.2 * com_height)
        # The floor clears the ground at full lean, with room for the springs to work.
        floor = width / 2 * math.tan(math.radians(car.lean.max_angle)) + 0.09 * wheelbase
    else:
        com_height = _or(chassis.com_height, 0.38 * body.height if body.height else 0.2 * wheelbase)
        length = _or(body.length, 1.68 * wheelbase)
        width = _or(body.width, max(track + front_tyre(car.tyres).width, 0.25 * wheelbase))
        height, floor = _or(body.height, 2.65 * com_height), min(0.07 * wheelbase, 0.6 * com_height)
    clearance = _or(body.clearance, floor)
    require_below("body.clearance", clearance, "body.height", height)
    require_below("chassis.com_height", com_height, "body.height", height)
    require_below("-suspension.ride_offset", -car.suspension.ride_offset, "body.clearance", clearance)
    # Radii of gyration: a car's mass lies nearer its middle than that of a solid box.
    long, wide, tall = ((0.26 * side) ** 2 for side in (length, width, height))
    roll, pitch, yaw = (chassis.mass * square for square in (wide + tall, long + tall, long + wide))
    inertia = chassis.inertia or (roll, pitch, yaw)
    air = _or(chassis.drag_area, 0.28 * width * height), _or(chassis.downforce_front, chassis.front_weight)
    return Shape(track, com_height, length, width, height, clearance, inertia, *air)


def _wheels(car: Car, shape: Shape) -> tuple[tuple[FullWheel, ...], float]:
    """The wheels, and their travel."""
    chassis, suspension, tyres = car.chassis, car.suspension, car.tyres
    stated = car.wheels or _usual_wheels(car, shape)
    loads, twins = _static_loads(car, stated), _twins(stated)
    springs, travel = _springs(car, stated, loads)
    drives, brakes, handbrakes = _shares(car, shape, stated)
    spring = float(np.mean(springs))
    front_bar = _or(suspension.anti_roll_front, 0.35 * spring)
    rear_bar = _or(suspension.anti_roll_rear, 0.1 * spring)
    by_end = rear_tyre(tyres), front_tyre(tyres)

    def full(index: int, wheel: Wheel) -> FullWheel:
        front = wheel.x > 0
        tyre = by_end[front]
        radius = _or(wheel.radius, tyre.radius)
        # Together the wheels add about 4% to the mass that the engine accelerates.
        inertia = 0.04 * chassis.mass / len(stated) * radius**2
        damper = 2 * suspension.damping_ratio * math.sqrt(springs[index] * loads[index] / chassis.gravity)
        return FullWheel(
            x=wheel.x,
            y=wheel.y,
            radius=radius,
            width=_or(wheel.width, tyre.width),
            inertia=_or(wheel.inertia, _or(tyres.inertia, inertia)),
            steer=_or(wheel.steer, float(front)),
            grip=_or(wheel.grip, 1.0 if front else tyres.rear_grip),
            along=tyre.along,
            across=tyre.across,
            relaxation=tyre.relaxation,
            load=loads[index],
            spring=springs[index],
            damper=_or(wheel.damper, _or(suspension.damper, damper)),
            twin=twins[index],
            anti_roll=0.0 if twins[index] == index else front_bar if front else rear_bar,
            drive=drives[index],
            brake=brakes[index],
            handbrake=handbrakes[index],
        )

    return tuple(full(*each) for each in enumerate(stated)), travel


def _usual_wheels(car: Car, shape: Shape) -> tuple[Wheel, ...]:
    """Unchecked, since those of a very long car lie further out than a stated wheel may."""
    sides = (0.0,) if car.lean else (0.5 * shape.track_width, -0.5 * shape.track_width)
    if car.crawler:
        # Its wheels never turn, but drivers and lines may plan as if each were steered so.
        shares, length = np.linspace(0.5, -0.5, car.crawler.road_wheels).tolist(), car.chassis.wheelbase
        return tuple(
            Wheel.model_construct(x=x * length, y=y, steer=x, drive=1.0) for x in shares for y in sides
        )
    return tuple(Wheel.model_construct(x=x * car.chassis.wheelbase, y=y) for x in (0.5, -0.5) for y in sides)


def _static_loads(car: Car, wheels: Sequence[Wheel]) -> list[float]:
    """The most even loads that hold the car level."""
    chassis = car.chassis
    arms = np.array([(1.0, wheel.x - com_forward(car), wheel.y - chassis.com_left) for wheel in wheels])
    shares = np.linalg.lstsq(arms.T, np.array([1.0, 0.0, 0.0]), rcond=None)[0]
    if shares.min() < MIN_LOAD_SHARE or not np.allclose(shares @ arms, [1, 0, 0], atol=1e-6):
        raise InputError(
            f"chassis.front_weight = {chassis.front_weight:g} and chassis.com_left = {chassis.com_left:g} "
            f"put the centre of mass at x = {com_forward(car):.3g} m, y = {chassis.com_left:g} m; it "
            f"must lie between the wheels, with at least {MIN_LOAD_SHARE:.0%} of the weight on each"
        )
    return [float(share) * chassis.mass * chassis.gravity for share in shares]


def _twins(wheels: Sequence[Wheel]) -> list[int]:
    """Each wheel's partner on its axle: its mirror image, or itself if it has none."""
    twins = list(range(len(wheels)))
    for left, wheel in enumerate(wheels):
        for right, other in enumerate(wheels):
            mirrored = math.hypot(wheel.x - other.x, wheel.y + other.y) < AXLE_TOLERANCE < wheel.y
            if mirrored and twins[left] == left and twins[right] == right:
                twins[left], twins[right] = right, left
    return twins


def _springs(car: Car, wheels: Sequence[Wheel], loads: Sequence[float]) -> tuple[list[float], float]:
    """Each wheel's spring, and the travel. Whichever is stated sets the other."""
    suspension = car.suspension
    stated = [(wheel.spring or suspension.spring, load) for wheel, load in zip(wheels, loads, strict=True)]
    sags = [load / spring for spring, load in stated if spring]
    travel = _or(suspension.travel, max(sags) / suspension.sag if sags else 0.09 * car.chassis.wheelbase)
    return [spring or load / (suspension.sag * travel) for spring, load in stated], travel


def _shares(car: Car, shape: Shape, wheels: Sequence[Wheel]) -> tuple[list[float], list[float], list[float]]:
    """Each wheel's share of the drive, of the brakes and of the handbrake."""
    chassis, differential, fronts = car.chassis, car.differential, [wheel.x > 0 for wheel in wheels]
    driven = {"front": 1.0, "rear": 0.0, "all": differential.front_share}[differential.drive]
    front_load = chassis.front_weight + car.tyres.lengthwise.peak_grip * shape.com_height / chassis.wheelbase
    # The front tyres lose grip under that load, so they lock first and the car stays straight.
    bias = _or(car.brakes.bias, min(front_load, 0.95))
    return (
        _shared("drive", [wheel.drive for wheel in wheels], fronts, driven),
        _shared("brake", [wheel.brake for wheel in wheels], fronts, bias),
        _shared("handbrake", [wheel.handbrake for wheel in wheels], fronts, 0.0),
    )


def _shared(name: str, stated: list[float | None], fronts: list[bool], front_share: float) -> list[float]:
    """Once one wheel states its weight, the wheels that state none get none."""
    unstated = stated.count(None)
    if unstated == len(stated):
        weights = [(front_share if front else 1 - front_share) / fronts.count(front) for front in fronts]
    else:
        weights = [_or(weight, 0.0) for weight in stated]
    total = sum(weights)
    if total == 0 and name == "drive":
        raise InputError("wheels: every drive is 0; at least one wheel must be driven")
    if total == 0 and 0 < unstated < len(stated):
        raise InputError(f"wheels: every stated {name} is 0, and the others get none; state it on each wheel")
    return [weight / (total or 1.0) for weight in weights]


def _drive(car: Car, radius: float) -> tuple[FullEngine, FullGearbox]:
    if car.direct_drive and (car.engine or car.gearbox):
        raise InputError("direct_drive stands in place of engine and gearbox; give one or the other")
    if car.direct_drive:
        return _motor(car.direct_drive, radius)
    if not (car.engine and car.gearbox):
        missing = "gearbox" if car.engine else "engine"
        raise InputError(f"{missing} is missing; a car needs engine and gearbox, or direct_drive")
    engine = _engine(car.engine)
    return engine, _gearbox(car.gearbox, engine, radius)


def _motor(motor: DirectDrive, radius: float) -> tuple[FullEngine, FullGearbox]:
    if not 0.1 <= motor.torque_curve[-1][0] <= MAX_MOTOR_SPEED:
        raise InputError(
            f"direct_drive.torque_curve ends at {motor.torque_curve[-1][0]:g} m/s; its last speed, the most "
            f"that it drives to, must be from 0.1 to {MAX_MOTOR_SPEED:g}"
        )
    rpm_per_speed = 1 / (RPM * radius)
    curve = tuple((speed * rpm_per_speed, torque) for speed, torque in motor.torque_curve)
    top = curve[-1][0]
    engine = FullEngine(
        curve,
        max_rpm=top,
        idle_rpm=0.0,
        inertia=1.0,
        braking=motor.braking,
        throttle_time=motor.throttle_time,
    )
    return engine, FullGearbox(
        ratios=(1.0,),
        reverse=1.0,
        shift_up_rpm=top,
        shift_down_rpm=0.0,
        launch_rpm=top,
        clutch_torque=0.0,
        reverse_below=motor.reverse_below,
        shift_time=0.0,
    )


def _peak_torque(curve: Points) -> float:
    return max(*(torque for _, torque in curve), 1e-6)


def _engine(engine: Engine) -> FullEngine:
    peak = _peak_torque(engine.torque_curve)
    return FullEngine(
        torque_curve=engine.torque_curve,
        max_rpm=engine.max_rpm,
        idle_rpm=_or(engine.idle_rpm, 0.12 * engine.max_rpm),
        # Unloaded, an engine reaches its limiter in about half a second.
        inertia=_or(engine.inertia, 0.5 * peak / (engine.max_rpm * RPM)),
        braking=_or(engine.braking, 0.2 * peak),
        throttle_time=engine.throttle_time,
    )


def _gearbox(gearbox: Gearbox, engine: FullEngine, radius: float) -> FullGearbox:
    ratios, idle, most = _ratios(gearbox, engine, radius), engine.idle_rpm, engine.max_rpm
    up, launch = _or(gearbox.shift_up_rpm, 0.97 * most), _or(gearbox.launch_rpm, (idle + most) / 2)
    down = _or(gearbox.shift_down_rpm, max(0.7 * up, 1.1 * idle))
    require_below("engine.idle_rpm", idle, "half of engine.max_rpm", most / 2)
    require_below("gearbox.shift_up_rpm", up, "engine.max_rpm", most)
    require_below("gearbox.launch_rpm", launch, "engine.max_rpm", most)
    require_below("engine.idle_rpm", idle, "gearbox.launch_rpm", launch)
    require_below("engine.idle_rpm", idle, "gearbox.shift_down_rpm", down)
    require_below("gearbox.shift_down_rpm", down, "shift_up_rpm", up)
    return FullGearbox(
        ratios=ratios,
        reverse=_or(gearbox.reverse, ratios[0]),
        shift_up_rpm=up,
        shift_down_rpm=down,
        launch_rpm=launch,
        clutch_torque=_or(gearbox.clutch_torque, 1.4 * _peak_torque(engine.torque_curve)),
        reverse_below=gearbox.reverse_below,
        shift_time=gearbox.shift_time,
        final_drive=gearbox.final_drive,
        efficiency=gearbox.efficiency,
        automatic=gearbox.automatic,
    )


def _ratios(gearbox: Gearbox, engine: FullEngine, radius: float) -> tuple[float, ...]:
    spacing = gearbox.spacing
    if spacing is None:
        if gearbox.ratios is None:
            raise InputError("gearbox.ratios is missing; give the ratios, or gearbox.spacing")
        return gearbox.ratios
    if gearbox.ratios is not None:
        raise InputError("gearbox.spacing stands in place of gearbox.ratios; give one or the other")
    top = engine.max_rpm * RPM * radius / spacing.top_speed
    per_ratio = _peak_torque(engine.torque_curve) * gearbox.efficiency
    if not top * per_ratio < spacing.launch_torque <= MAX_SPREAD * top * per_ratio:
        raise InputError(
            f"gearbox.spacing.launch_torque = {spacing.launch_torque:g} must be above that of top gear, "
            f"{top * per_ratio:.4g}, and at most {MAX_SPREAD} times that"
        )
    return tuple(np.geomspace(spacing.launch_torque / per_ratio, top, spacing.gears) / gearbox.final_drive)


def _max_angle(car: Car) -> Points:
    sideways = car.tyres.sideways
    grip = min(sideways.peak_grip, math.tan(math.radians(car.lean.max_angle)) if car.lean else math.inf)
    reach = STEERING_RESERVE * grip * car.chassis.gravity * car.chassis.wheelbase
    speeds = math.sqrt(reach) * np.geomspace(1.0, 20.0, 40)
    angles = np.degrees(np.arctan(reach / speeds**2)) + (0 if car.lean else sideways.peak_slip / 2)
    return tuple(zip(speeds.tolist(), np.minimum(angles, STEERING_LOCK).tolist(), strict=True))
