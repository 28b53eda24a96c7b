"""A car's settings, each declared once with its unit, range and meaning.

A setting left as None is derived from the others by `derive.complete`. Positions are in the body frame:
from the ground midway between the axles, x forward and y left.
"""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from slipangle.physics.cars.curves import Points, curve
from slipangle.physics.cars.driveline import Differential, DirectDrive, Engine, Gearbox
from slipangle.physics.cars.grip import Tyres
from slipangle.physics.cars.stunts import AirControl, Jump, Stunts
from slipangle.physics.common.settings import Settings, restated

MAX_WHEELS = 8
MAX_STEER_ANGLE = 75.0
INERTIA_SLACK = 1.5
_SPRINGS = ("suspension.sag", "suspension.spring"), ("suspension.damping_ratio", "suspension.damper")


def _rigid(inertia: tuple[float, float, float]) -> tuple[float, float, float]:
    if min(inertia) <= 0:
        raise ValueError("must be three numbers above 0")
    if max(inertia) > INERTIA_SLACK * (sum(inertia) - max(inertia)):
        raise ValueError("fits no rigid body; none of the three may be much more than the sum of the others")
    return inertia


Inertia = Annotated[tuple[float, float, float], AfterValidator(_rigid)]


class Chassis(Settings):
    mass: float = Field(ge=0.5, le=100_000, description="kg, with wheels, driver and fuel")
    wheelbase: float = Field(ge=0.1, le=15, description="m, from the front axle to the rear one")
    track_width: float | None = Field(None, ge=0.05, le=5, description="m between the wheels of an axle")
    front_weight: float = Field(0.5, ge=0.1, le=0.9, description="share of the weight on the front axle")
    com_height: float | None = Field(None, ge=0.01, le=4, description="m, centre of mass above the ground")
    com_left: float = Field(0.0, ge=-2, le=2, description="m, centre of mass left of the middle")
    inertia: Inertia | None = Field(None, description="kg m2, about the roll, pitch and yaw axes")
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


class Rider(Settings):
    """Lets a motorcycle's rider come off as a rag doll, in a hard impact or once it is down on its side."""

    mass: float = Field(75.0, ge=0.1, le=300, description="kg, which are part of `chassis.mass`")
    height: float = Field(1.75, ge=0.25, le=2.5, description="m, standing")
    throw_speed: float = Field(4.0, ge=0, le=1000, description="m/s of impact that throws him")


class Crawler(Settings):
    """Makes a tracked vehicle. `chassis.wheelbase` spans its road wheels; `[tyres]` is for its tracks."""

    road_wheels: int = Field(4, ge=2, le=MAX_WHEELS // 2, description="on each side")
    idler_reach: float | None = Field(
        None, ge=0, le=5, description="m by which the track runs on past the first and last road wheel"
    )
    idler_height: float | None = Field(None, ge=0.001, le=3, description="m by which it has risen there")
    pivot_speed: float | None = Field(
        None, ge=0, le=20, description="m/s of each track, turning on the spot at full steer"
    )


class Steering(Settings):
    max_angle: Annotated[Points, curve("speed", "angle", MAX_STEER_ANGLE)] | None = Field(
        None, description="[m/s, degrees] points: the angle of the road wheels at full steer"
    )
    rate: float = Field(120.0, gt=0, le=10_000, description="degrees/s at the road wheels")
    ackermann: float = Field(1.0, ge=-1, le=1.5, description="1 rolls without scrub; 0 is parallel")
    gain: float = Field(1.0, ge=0.2, le=3, description="angle that the wheels take over the angle asked for")
    offset: float = Field(0.0, ge=-15, le=15, description="degrees to the left that the wheels add to that")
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
    assists: bool = Field(True, description="brings ABS and traction control; false leaves it to [assists]")


class Hitch(Settings):
    """Where a trailer is coupled. Its height is that of the trailer's coupling."""

    behind: float | None = Field(
        None, ge=-15, le=15, description="m behind the rear axle; by default just behind the body"
    )


class TrailerChassis(Settings):
    mass: float = Field(ge=0.1, le=100_000, description="kg, with wheels and load")
    wheelbase: float = Field(ge=0.1, le=20, description="m, from the coupling to the middle of the axles")
    track_width: float = Field(ge=0.05, le=5, description="m between the wheels of an axle")
    axles: int = Field(1, ge=1, le=MAX_WHEELS // 2, description="each has two wheels")
    axle_spacing: float | None = Field(None, ge=0.01, le=10, description="m from one axle to the next")
    front_weight: float = Field(
        0.07, ge=-0.3, le=0.8, description="share of the weight on the coupling; less makes it sway"
    )
    com_height: float | None = restated(Chassis, "com_height", None)
    com_left: float = restated(Chassis, "com_left", 0.0)
    inertia: Inertia | None = Field(None, description="kg m2, about the roll, pitch and yaw axes")
    drag_area: float | None = restated(Chassis, "drag_area", None)


class TrailerBody(Bodywork):
    overhang: float | None = Field(
        None, ge=0, le=25, description="m from the middle of the axles to the tail"
    )


class Coupling(Settings):
    kind: Literal["ball", "fifth_wheel"] = Field("ball", description="a fifth wheel also passes on roll")
    height: float = Field(0.42, ge=0.005, le=3, description="m above the ground")
    max_angle: float = Field(75.0, ge=1, le=170, description="degrees of yaw at which it meets the car")
    max_tilt: float = Field(
        25.0, ge=1, le=90, description="degrees by which it can pitch or roll from the car"
    )


class Trailer(Settings):
    """It has a car's springs, tyres and brakes, which the car's pedal works. Its axles count as rear ones."""

    alternatives = _SPRINGS

    name: str = Field("trailer", max_length=200, description="shown in messages")
    chassis: TrailerChassis
    coupling: Coupling = Field(default_factory=Coupling)
    body: TrailerBody = Field(default_factory=TrailerBody)
    suspension: Suspension = Field(default_factory=Suspension)
    tyres: Tyres
    brakes: Brakes = Field(default_factory=Brakes)
    assists: Assists = Field(default_factory=Assists)


class Car(Settings):
    """A car's settings, in the units of a spec sheet. `load_car` makes one from a preset or a file."""

    alternatives = (
        ("engine", "direct_drive"),
        ("gearbox", "direct_drive"),
        ("gearbox.ratios", "gearbox.spacing"),
        *_SPRINGS,
        *((f"trailer.{one}", f"trailer.{other}") for one, other in _SPRINGS),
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
    rider: Rider | None = None
    crawler: Crawler | None = None
    air_control: AirControl | None = None
    jump: Jump | None = None
    stunts: Stunts | None = None
    wheels: tuple[Wheel, ...] | None = Field(
        None, min_length=2, max_length=MAX_WHEELS, description="in place of four at the corners"
    )
    hitch: Hitch | None = None
    trailer: Trailer | None = None

    @model_validator(mode="after")
    def _suits_rider(self) -> Self:
        if self.rider and not self.lean:
            raise ValueError("[rider] needs [lean], which makes a motorcycle")
        if self.rider and self.rider.mass > self.chassis.mass / 2:
            most = f"half of chassis.mass, {self.chassis.mass / 2:g}"
            raise ValueError(f"rider.mass = {self.rider.mass:g} must be at most {most}")
        return self
