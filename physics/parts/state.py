"""The fields of a car in the kernel. SI units; vectors are in the world frame unless they say otherwise."""

from typing import Annotated, NamedTuple

from slipangle.physics.cars.car import MAX_WHEELS
from slipangle.physics.dynamics.body import BodySpec, Load
from slipangle.physics.ground.ribbon import Ribbon, RibbonLand
from slipangle.physics.ground.road import OnRibbon
from slipangle.physics.parts.curves import Curve, CurvePoint
from slipangle.physics.simd import Block, Ints, Lanes, Mask, Quad, Row, Stage, Table, Vec3


class Gear(NamedTuple):
    ratio: Lanes
    """rad of the engine per m of tread; negative in reverse."""
    shift_down_speed: Lanes
    lower_ratio: Lanes


class Slots(NamedTuple):
    """Where in a car's block the values of a `Quad` belong."""

    a: int
    b: int
    c: int
    d: int


class World(Block):
    """What all cars of a batch share."""

    dt: Lanes
    substeps: int
    """Steps of `dt` in one control step."""
    period: Lanes
    """s of one control step."""
    wheel_count: int
    most_gears: int
    has_anti_lock: int
    has_traction_control: int
    has_direct_drive: int
    has_tilt_limit: int
    has_lean: int
    has_flight: int
    land: RibbonLand
    curves: Table[CurvePoint]
    gears: Table[Gear]
    varying_quads: int
    varying_slots: Table[Slots]
    variants: Table[Quad]
    """The values in which variants differ: `varying_quads` rows for each."""
    advance: Stage
    place: Stage
    """The routines of those names, which every kernel shares."""


class GripCurve(Block):
    """A tyre's force in one direction, over slip measured in multiples of the peak slip."""

    per_peak: Lanes
    grip: Lanes
    shape: Lanes
    """The initial slope, with slip and force both 1 at the peak."""
    per_fall: Lanes
    """One over the span of slip from the peak to full sliding."""
    loss: Lanes
    """Share of the peak force that sliding loses."""


class JumpSpec(Block):
    speed: Lanes
    spin: Lanes
    charge_rate: Lanes
    min_charge: Lanes


class AirSpec(Block):
    """By the car's roll, pitch and yaw axes."""

    fitted: Mask
    torque: Vec3
    damping: Vec3
    min_damping: Lanes


class StuntSpec(Block):
    """The least of each measure that scores."""

    fitted: Mask
    time: Lanes
    distance: Lanes
    height: Lanes
    turned: Vec3


class Spec(BodySpec):
    """What a car is. Only `refit` changes it."""

    first_variant: Ints
    linear_damping: Lanes
    angular_damping: Lanes
    drag: Lanes
    """N per (m/s)2."""
    downforce: Lanes
    downforce_arm: Lanes
    """m forward of the centre of mass."""
    wheelbase: Lanes
    ride_height: Lanes
    """m from the ground to the centre of mass, at rest."""
    travel: Lanes
    wheel_reaction: Lanes
    ray_probe: Mask

    impact_threshold: Lanes

    along: GripCurve
    across: GripCurve
    load_sensitivity: Lanes
    per_mean_load: Lanes
    rolling_resistance: Lanes
    creep_speed: Lanes
    """m/s. Slip is measured against at least this speed, or a slow car would shake."""

    direct_drive: Mask
    """The engine's fields then describe a motor that turns with the wheels."""
    torque: Curve
    engine_inertia: Lanes
    engine_braking: Lanes
    throttle_rate: Lanes
    idle_speed: Lanes
    max_speed: Lanes

    first_gear_row: Ints
    """Row of reverse in the table of gears; gear n lies n rows on."""
    top_gear: Ints
    automatic: Mask
    efficiency: Lanes
    shift_time: Lanes
    shift_up_speed: Lanes
    clutch_torque: Lanes
    launch_speed: Lanes
    reverse_below: Lanes
    limited_slip: Lanes

    lock: Curve
    """Largest steering angle over speed."""
    steer_rate: Lanes
    ackermann: Lanes

    anti_lock: Mask
    traction_control: Mask
    handbrake_above: Lanes
    tilt_limit: Lanes
    max_lean: Lanes
    jump: JumpSpec
    air: AirSpec
    stunt: StuntSpec


class WheelSpec(Block):
    droop: Vec3
    """The bottom of the tyre at full droop, in the car's frame."""
    radius: Lanes
    face: Lanes
    """m left from the hub to the wheel's outer side."""
    flatness: Lanes
    mass: Lanes
    """Inertia over radius squared. Wheels are solved in tread speed and force, so radii may differ."""
    static_load: Lanes
    spring: Lanes
    damper: Lanes
    anti_roll: Lanes
    twin: int
    """The other wheel of the axle."""
    drive: Lanes
    brake: Lanes
    """N at the tread."""
    handbrake: Lanes
    handbrake_loss: Lanes
    """Share of its grip that the handbrake takes."""
    steer: Lanes
    grip: Lanes


class WheelState(Block):
    spec: WheelSpec
    tread_speed: Lanes
    compression: Lanes
    """m from full droop; negative while the tyre is clear of the ground."""
    load: Lanes
    stop_load: Lanes
    """N that the hard stop carried in the last step."""
    drive_force: Lanes
    slip_ratio: Lanes
    side_slip: Lanes
    """Tangent of the slip angle, positive when the wheel slides to its left."""
    held_along: Lanes
    """Slip stored in the deflected tread, which holds a car at rest."""
    held_across: Lanes
    force_along: Lanes
    force_across: Lanes
    surface: Ints
    on_road: Mask


class Controls(Block):
    throttle: Lanes
    """From -1, for reverse, to 1."""
    brake: Lanes
    steer: Lanes
    jump: Lanes
    handbrake: Lanes
    roll: Lanes
    shift: Lanes


class CarState(OnRibbon):
    """A body with wheels."""

    spec: Spec
    controls: Controls
    ground: Ribbon

    steer_angle: Lanes
    steer_trim: Lanes
    """What a rider has learned to add, in this bend."""
    throttle: Lanes
    """How far the engine's throttle is open."""
    engine_speed: Lanes
    gear: Ints
    """-1 for reverse, and from 1 up."""
    shift_clock: Lanes
    """s until the gear change is done."""
    shift_held: Mask
    drive_force: Lanes
    handbrake: Lanes

    on_wheels: Mask
    airborne: Mask
    """Neither wheels nor body touch anything."""
    jump_charge: Lanes
    jump_spin: Lanes
    air_time: Lanes
    air_travel: Vec3
    air_height: Lanes
    air_turned: Vec3
    """About the car's own axes."""
    stunt_time: Lanes
    """These four are of the last flight that scored."""
    stunt_distance: Lanes
    stunt_height: Lanes
    stunt_turned: Vec3

    steps: Ints
    """Control steps since the car was placed. The fields below cover the last of them."""
    left_road: Mask
    """At some moment no wheel was over the road."""
    hit_wall: Mask
    hit_ground: Mask
    impact_speed: Lanes
    stunt_score: Lanes

    wheels: Row[WheelState]


class Footprint(Block):
    """Where one tyre meets the ground, during one step."""

    arm: Vec3
    normal: Vec3
    upright: Lanes
    """Cosine of the angle between the strut and the normal, kept from getting small."""
    grip: Lanes
    drag: Lanes
    """Rolling resistance of the surface."""
    velocity: Vec3
    forward: Vec3
    stiffness_along: Lanes
    """N per unit slip, along the chord from the origin to the present point of the curve."""
    per_speed: Lanes
    """Slip per m/s of sliding."""
    most_force: Lanes
    free_speed: Lanes
    """The tread speed at the end of the step with no drive or brake."""
    give: Lanes
    """m/s by which 1 N changes that."""
    brake_force: Lanes
    braked_speed: Lanes


class Work(Load):
    """Working values of one step."""

    footprints: Annotated[Row[Footprint], MAX_WHEELS]
