"""Every setting of a car, each declared once with its unit, range and meaning.

A setting left as None is derived from the others by `derive.complete`. Positions are in the body frame:
from the ground midway between the axles, x forward and y left.
"""

import itertools
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from slipangle.physics.common.settings import Settings, restated

MAX_WHEELS = 8
MAX_GEARS = 32
MAX_CURVE_POINTS = 1000
MAX_STEER_ANGLE = 75.0
MAX_TORQUE = 1e5
INERTIA_SLACK = 1.5
LEAST_THRESHOLD = 1e-32
"""A stunt's score divides by its thresholds, and must fit in float32."""

Points = tuple[tuple[float, float], ...]


def _curve(first: str, second: str, most: float) -> AfterValidator:
    def check(points: Points) -> Points:
        if not 1 <= len(points) <= MAX_CURVE_POINTS:
            raise ValueError(f"must have 1 to {MAX_CURVE_POINTS:,} points")
        if points[0][0] < 0 or any(a[0] >= b[0] for a, b in itertools.pairwise(points)):
            raise ValueError(f"must have {first} that starts at 0 or more and rises from point to point")
        if not all(0 <= value <= most for _, value in points):
            raise ValueError(f"must have every {second} from 0 to {most:,g}")
        return points

    return AfterValidator(check)


def _falling(ratios: tuple[float, ...]) -> tuple[float, ...]:
    if not 1 <= len(ratios) <= MAX_GEARS:
        raise ValueError(f"must list 1 to {MAX_GEARS} gears")
    if any(a <= b for a, b in itertools.pairwise(ratios)) or not 0.05 <= ratios[-1] <= ratios[0] <= 100:
        raise ValueError("must fall from each gear to the next, between 100 and 0.05")
    return ratios


def _rigid(inertia: tuple[float, float, float]) -> tuple[float, float, float]:
    if min(inertia) <= 0:
        raise ValueError("must be three numbers above 0")
    if max(inertia) > INERTIA_SLACK * (sum(inertia) - max(inertia)):
        raise ValueError("fits no rigid body; none of the three may be much more than the sum of the others")
    return inertia


class Chassis(Settings):
    mass: float = Field(ge=0.5, le=100_000, description="kg, with wheels, driver and fuel")
    wheelbase: float = Field(ge=0.1, le=15, description="m, from the front axle to the rear one")
    track_width: float | None = Field(None, ge=0.05, le=5, description="m between the wheels of an axle")
    front_weight: float = Field(0.5, ge=0.1, le=0.9, description="share of the weight on the front axle")
    com_height: float | None = Field(None, ge=0.01, le=4, description="m, centre of mass above the ground")
    com_left: float = Field(0.0, ge=-2, le=2, description="m, centre of mass left of the middle")
    inertia: Annotated[tuple[float, float, float], AfterValidator(_rigid)] | None = Field(
        None, description="kg m2, about the roll, pitch and yaw axes"
    )
    gravity: float = Field(9.81, ge=0.5, le=30, description="m/s2")
    linear_damping: float = Field(0.0, ge=0, le=10, description="1/s, rate at which velocity decays")
    angular_damping: float = Field(0.0, ge=0, le=10, description="1/s, rate at which rotation decays")
    drag_area: float | None = Field(None, ge=0, le=20, description="m2, drag coefficient times frontal area")
    downforce_area: float = Field(0.0, ge=-2, le=10, description="m2, downforce coefficient times area")
    downforce_front: float | None = Field(None, ge=0, le=1, description="share of downforce on the front")
    tilt_limit: float = Field(180.0, ge=0, le=180, description="degrees from upright; 180 is no limit")
    wheel_reaction: float = Field(1.0, ge=0, le=5, description="scale on the pitch from spinning wheels up")


class Bodywork(Settings):
    length: float | None = Field(None, ge=0.05, le=25, description="m, of the box that hits ground and walls")
    width: float | None = Field(None, ge=0.02, le=5, description="m")
    height: float | None = Field(None, ge=0.02, le=6, description="m, from the ground to the roof")
    clearance: float | None = Field(None, ge=0.002, le=2, description="m, from the ground to the floor")
    friction: float = Field(0.4, ge=0, le=2, description="of the body on ground and walls")
    restitution: float = Field(0.2, ge=0, le=0.8, description="rebound speed as a share of impact speed")
    impact_threshold: float = Field(1.0, ge=0, le=100, description="m/s; slower impacts are not reported")


class Wheel(Settings):
    """One freely placed wheel. What it leaves out comes from the car's other settings."""

    x: float = Field(ge=-15, le=15, description="m forward of midway between the axles")
    y: float = Field(ge=-3, le=3, description="m left of the middle")
    radius: float | None = Field(None, ge=0.01, le=2, description="m")
    width: float | None = Field(None, ge=0.005, le=1.5, description="m")
    inertia: float | None = Field(None, ge=1e-7, le=2000, description="kg m2, about the axle")
    drive: float | None = Field(None, ge=0, le=100, description="weight in sharing the drive")
    brake: float | None = Field(None, ge=0, le=100, description="weight in sharing the brake torque")
    handbrake: float | None = Field(None, ge=0, le=100, description="weight in sharing the handbrake torque")
    steer: float | None = Field(None, ge=-1, le=1, description="share of the steering; negative opposes it")
    grip: float | None = Field(None, ge=0.01, le=5, description="scale on this tyre's forces")
    spring: float | None = Field(None, gt=0, le=1e8, description="N/m at the wheel")
    damper: float | None = Field(None, ge=0, le=1e7, description="N s/m at the wheel")


class Suspension(Settings):
    travel: float | None = Field(None, ge=0.002, le=1.5, description="m, from full droop to the hard stop")
    sag: float = Field(0.3, ge=0.05, le=0.9, description="share of travel used at rest; sets the springs")
    spring: float | None = Field(None, gt=0, le=1e8, description="N/m at each wheel, in place of sag")
    damping_ratio: float = Field(0.45, ge=0, le=3, description="1 is critical; sets the dampers")
    damper: float | None = Field(None, ge=0, le=1e7, description="N s/m at each wheel, in place of the ratio")
    ride_offset: float = Field(0.0, ge=-1, le=1, description="m by which the body is raised on its wheels")
    anti_roll_front: float | None = Field(None, ge=0, le=1e8, description="N per m between left and right")
    anti_roll_rear: float | None = Field(None, ge=0, le=1e8, description="N per m between left and right")
    roll_centre_front: float = Field(0.0, ge=-1, le=2, description="m above the ground")
    roll_centre_rear: float = Field(0.0, ge=-1, le=2, description="m above the ground")
    anti_dive: float = Field(
        0.0,
        ge=-1,
        le=2,
        description="share of the load that braking moves forward that bypasses the front springs",
    )
    anti_squat: float = Field(
        0.0,
        ge=-1,
        le=2,
        description="share of the load that the drive moves back that bypasses the rear springs",
    )


class Camber(Settings):
    """Lets the wheels lean with the body, and push toward their lean. Negative camber has the top inward."""

    front: float = Field(0.0, ge=-15, le=15, description="degrees at rest")
    rear: float = Field(0.0, ge=-15, le=15, description="degrees at rest")
    gain_front: float = Field(0.0, ge=-2000, le=2000, description="degrees per m of compression")
    gain_rear: float = Field(0.0, ge=-2000, le=2000, description="degrees per m of compression")
    stiffness: float = Field(0.015, ge=0, le=0.1, description="side force over load, per degree of lean")


class _GripCurve(Settings):
    stiffness: float
    peak_slip: float
    peak_grip: float
    sliding_slip: float
    sliding_grip: float | None

    @model_validator(mode="after")
    def _rises_then_falls(self) -> Self:
        if self.sliding_slip <= self.peak_slip:
            raise ValueError(
                f"sliding_slip = {self.sliding_slip:g} must be above peak_slip, {self.peak_slip:g}"
            )
        if self.sliding_grip is not None and self.sliding_grip > self.peak_grip:
            raise ValueError(
                f"sliding_grip = {self.sliding_grip:g} must be at most peak_grip, {self.peak_grip:g}"
            )
        least = self.peak_grip / self.peak_slip
        if self.stiffness < least:
            raise ValueError(
                f"stiffness = {self.stiffness:g} must be at least peak_grip / peak_slip, {least:.3g}"
            )
        return self


class Lengthwise(_GripCurve):
    stiffness: float = Field(
        22.0, gt=0, le=200, description="force over load, per unit slip ratio, at no slip"
    )
    peak_slip: float = Field(0.12, ge=0.01, le=1, description="slip ratio of the greatest force")
    peak_grip: float = Field(1.22, ge=0.05, le=4, description="greatest force over load")
    sliding_slip: float = Field(0.8, gt=0, le=5, description="slip ratio from which the tyre slides fully")
    sliding_grip: float | None = Field(None, ge=0.02, le=4, description="force over load when sliding")


class Sideways(_GripCurve):
    stiffness: float = Field(0.35, gt=0, le=4, description="force over load, per degree, at no slip")
    peak_slip: float = Field(8.0, ge=0.5, le=40, description="degrees of slip angle at the greatest force")
    peak_grip: float = Field(1.02, ge=0.05, le=4, description="greatest force over load")
    sliding_slip: float = Field(40.0, gt=0, le=80, description="degrees from which the tyre slides fully")
    sliding_grip: float | None = Field(None, ge=0.02, le=4, description="force over load when sliding")


class RearLengthwise(Settings):
    stiffness: float | None = restated(Lengthwise, "stiffness", None)
    peak_slip: float | None = restated(Lengthwise, "peak_slip", None)
    peak_grip: float | None = restated(Lengthwise, "peak_grip", None)
    sliding_slip: float | None = restated(Lengthwise, "sliding_slip", None)
    sliding_grip: float | None = restated(Lengthwise, "sliding_grip", None)


class RearSideways(Settings):
    stiffness: float | None = restated(Sideways, "stiffness", None)
    peak_slip: float | None = restated(Sideways, "peak_slip", None)
    peak_grip: float | None = restated(Sideways, "peak_grip", None)
    sliding_slip: float | None = restated(Sideways, "sliding_slip", None)
    sliding_grip: float | None = restated(Sideways, "sliding_grip", None)


class RearTyres(Settings):
    """What differs at the rear. All else is as in `[tyres]`, whose `rear_grip` still scales the forces."""

    radius: float | None = Field(None, ge=0.01, le=2, description="m, rolling radius")
    width: float | None = Field(None, ge=0.005, le=1.5, description="m")
    relaxation_length: float | None = Field(None, ge=0, le=5, description="m")
    lengthwise: RearLengthwise | None = None
    sideways: RearSideways | None = None


class Tyres(Settings):
    radius: float = Field(ge=0.01, le=2, description="m, rolling radius")
    width: float | None = Field(None, ge=0.005, le=1.5, description="m")
    inertia: float | None = Field(None, ge=1e-7, le=2000, description="kg m2, of each wheel about its axle")
    lengthwise: Lengthwise = Field(default_factory=Lengthwise)
    sideways: Sideways = Field(default_factory=Sideways)
    rear_grip: float = Field(
        1.06, ge=0.1, le=3, description="scale on the rear tyres' forces; more understeers"
    )
    load_sensitivity: float = Field(
        0.1, ge=0, le=0.5, description="share of grip lost at twice the mean load"
    )
    rolling_resistance: float = Field(0.012, ge=0, le=0.5, description="drag as a share of the load")
    relaxation_length: float = Field(
        0.0, ge=0, le=5, description="m of rolling by which the side force trails the slip angle"
    )
    rear: RearTyres | None = None
    probe: Literal["round", "ray"] = Field(
        "round", description="how a wheel feels steps: by its shape, or one ray"
    )


class Engine(Settings):
    torque_curve: Annotated[Points, _curve("rpm", "torque", MAX_TORQUE)] = Field(
        description="[rpm, N m] points at full throttle, level beyond its ends"
    )
    max_rpm: float = Field(ge=500, le=100_000, description="rpm at which the limiter holds the engine")
    idle_rpm: float | None = Field(None, ge=50, le=20_000, description="rpm")
    inertia: float | None = Field(None, ge=1e-8, le=100, description="kg m2, with the flywheel")
    braking: float | None = Field(None, ge=0, le=MAX_TORQUE, description="N m off the throttle at max_rpm")
    throttle_time: float = Field(0.1, ge=0, le=10, description="s for the throttle to open or close fully")


class DirectDrive(Settings):
    """A motor with no clutch or gears, in place of `engine` and `gearbox`."""

    torque_curve: Annotated[Points, _curve("speed", "torque", 10 * MAX_TORQUE)] = Field(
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


class Brakes(Settings):
    torque: float | None = Field(None, ge=0, le=1e7, description="N m over all wheels at full pedal")
    bias: float | None = Field(None, ge=0, le=1, description="share of the torque on the front wheels")


class Handbrake(Settings):
    torque: float | None = Field(None, ge=0, le=1e7, description="N m over all wheels")
    grip: float = Field(1.0, ge=0, le=1, description="scale on the grip of its wheels while it is on")
    automatic_above: float = Field(
        1000.0,
        ge=0,
        le=1000,
        description="m/s above which braking with over half steer pulls it; 1000 is never",
    )


class Assists(Settings):
    abs: bool = Field(False, description="eases each brake to keep its tyre at the peak")
    traction_control: bool = Field(False, description="eases the drive to keep the driven tyres at the peak")


class Lean(Settings):
    """Makes a motorcycle: two wheels in line by default, and a rider who balances them."""

    max_angle: float = Field(45.0, ge=5, le=60, description="degrees from upright")


class AirControl(Settings):
    """Acts only while nothing touches the ground."""

    roll: float = Field(0.0, ge=0, le=1e7, description="N m at full input")
    pitch: float = Field(0.0, ge=0, le=1e7, description="N m at full input")
    yaw: float = Field(0.0, ge=0, le=1e7, description="N m at full input")
    roll_damping: float = Field(0.0, ge=0, le=20, description="1/s, with or without control")
    pitch_damping: float = Field(0.0, ge=0, le=20, description="1/s, with or without control")
    min_damping: float = Field(0.3, ge=0, le=1, description="share of the damping left at full input")


class Jump(Settings):
    speed: float = Field(ge=0, le=30, description="m/s upward at full charge")
    charge_time: float = Field(1.0, ge=0.01, le=60, description="s to full charge at full input")
    min_charge: float = Field(0.25, ge=0, le=1, description="with less, a release does nothing")
    spin: float = Field(0.0, ge=0, le=1440, description="degrees/s of yaw from full steer over a full charge")


class Stunts(Settings):
    """Turns stunt tracking on. Each measure that reaches its threshold scores its multiple of it."""

    air_time: float = Field(0.5, ge=LEAST_THRESHOLD, le=1e4, description="s")
    distance: float = Field(10.0, ge=LEAST_THRESHOLD, le=1e4, description="m over the ground")
    height: float = Field(1.0, ge=LEAST_THRESHOLD, le=1e4, description="m above the take-off")
    spin: float = Field(150.0, ge=LEAST_THRESHOLD, le=1e4, description="degrees of net yaw")
    pitch: float = Field(300.0, ge=LEAST_THRESHOLD, le=1e4, description="degrees of net pitch")
    roll: float = Field(300.0, ge=LEAST_THRESHOLD, le=1e4, description="degrees of net roll")


class Steering(Settings):
    max_angle: Annotated[Points, _curve("speed", "angle", MAX_STEER_ANGLE)] | None = Field(
        None, description="[m/s, degrees] points: the angle of the road wheels at full steer"
    )
    rate: float = Field(120.0, gt=0, le=10_000, description="degrees/s at the road wheels")
    ackermann: float = Field(1.0, ge=-1, le=1.5, description="1 rolls without scrub; 0 is parallel")
    lag: float = Field(0.0, ge=0, le=5, description="s, time constant with which the wheels follow the input")
    compliance: float = Field(
        0.0,
        ge=0,
        le=10,
        description="degrees that the steered wheels yield to a side force of their static load",
    )


class SpeedControl(Settings):
    """How the car follows a commanded `speed`. It has no effect on the pedals of a driver."""

    lag: float = Field(
        0.0, ge=0, le=10, description="s, time constant of the speed; 0 is as quick as the car allows"
    )
    max_acceleration: float = Field(1000.0, gt=0, le=1000, description="m/s2 of speeding up that it asks for")
    max_deceleration: float = Field(1000.0, gt=0, le=1000, description="m/s2 of slowing that it asks for")


class Car(Settings):
    """A car's settings, in the units of a spec sheet. `load_car` makes one from a preset or a file."""

    alternatives = (
        ("engine", "direct_drive"),
        ("gearbox", "direct_drive"),
        ("gearbox.ratios", "gearbox.spacing"),
        ("suspension.sag", "suspension.spring"),
        ("suspension.damping_ratio", "suspension.damper"),
    )

    name: str = Field("car", max_length=200, description="shown in messages")
    chassis: Chassis
    body: Bodywork = Field(default_factory=Bodywork)
    suspension: Suspension = Field(default_factory=Suspension)
    camber: Camber | None = None
    tyres: Tyres
    engine: Engine | None = None
    gearbox: Gearbox | None = None
    direct_drive: DirectDrive | None = None
    differential: Differential = Field(default_factory=Differential)
    brakes: Brakes = Field(default_factory=Brakes)
    steering: Steering = Field(default_factory=Steering)
    speed_control: SpeedControl = Field(default_factory=SpeedControl)
    handbrake: Handbrake = Field(default_factory=Handbrake)
    assists: Assists = Field(default_factory=Assists)
    lean: Lean | None = None
    air_control: AirControl | None = None
    jump: Jump | None = None
    stunts: Stunts | None = None
    wheels: tuple[Wheel, ...] | None = Field(
        None, min_length=2, max_length=MAX_WHEELS, description="in place of four at the corners"
    )
