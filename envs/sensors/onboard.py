"""What a car knows of itself, of its last action and of its task."""

from collections.abc import Iterable, Iterator

from slipangle.envs.core.entries import Entry, Nominal
from slipangle.envs.core.now import Now
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.sensor import Sensor, register_sensor
from slipangle.physics.cars.sheet import FullWheel
from slipangle.physics.common.errors import InputError
from slipangle.physics.dynamics.body import to_body
from slipangle.physics.parts.chassis import pace_of
from slipangle.physics.parts.curves import look_up
from slipangle.physics.parts.gearbox import selected_gear
from slipangle.physics.simd import NEGLIGIBLE, Lanes, Vec3, lanes, maximum


def turning_rates(paces: float) -> Iterator[Entry]:
    """With a scale of so many times the car's pace over its wheelbase."""
    for name, axis in zip(("roll_rate", "pitch_rate", "yaw_rate"), "xyz", strict=True):
        meaning = f"rate about the car's {axis} axis"
        yield Entry(name, meaning, "rad/s", lambda car: paces * car.pace / car.wheelbase)


@register_sensor
class Motion(Sensor):
    name = "motion"
    entries = (
        Entry("vx", "velocity forward", "m/s", lambda car: 6.0 * car.pace),
        Entry("vy", "velocity to the left", "m/s", lambda car: car.pace),
        Entry("vz", "velocity along the car's z axis", "m/s", lambda car: car.pace),
        *turning_rates(0.5),
        Entry("ax", "accelerometer, forward", "m/s2", lambda car: car.gravity),
        Entry("ay", "accelerometer, to the left", "m/s2", lambda car: car.gravity),
        Entry("nose_up", "vertical part of the car's x axis", scale=0.25),
        Entry("left_up", "vertical part of the car's y axis", scale=0.25),
        Entry("steer", "steering angle to the left, over the lock at this speed"),
    )

    def read(self, now: Now) -> Iterable[Lanes]:
        car, spec = now.car, now.car.spec
        pace = pace_of(car)
        velocity = to_body(car, car.velocity) / Vec3(6.0 * pace, pace, pace)
        rates = to_body(car, car.omega) * (2.0 * spec.wheelbase / pace)
        felt = to_body(car, car.acceleration) / spec.gravity
        steer = car.steer_angle / maximum(look_up(now.world.curves, spec.lock, now.speed), NEGLIGIBLE)
        return *velocity.axes, *rates.axes, felt.x, felt.y, 4.0 * car.ahead.z, 4.0 * car.left.z, steer


@register_sensor
class Drivetrain(Sensor):
    name = "drivetrain"
    entries = (
        Entry("revs", "engine speed", "rad/s", lambda car: car.fit.spec["max_speed"]),
        Entry("gear", "gear, with reverse as -1", scale=lambda car: car.fit.spec["top_gear"]),
        Entry("throttle", "how far the engine's throttle is open", span=(0, 1)),
    )

    def read(self, now: Now) -> Iterable[Lanes]:
        spec = now.car.spec
        return now.engine_speed / spec.max_speed, now.gear / lanes(spec.top_gear), now.throttle


@register_sensor
class Wheels(Sensor):
    name = "wheels"

    def names(self, rig: Rig) -> tuple[str, ...]:
        return tuple(entry.at(wheel) for wheel in range(rig.wheels) for entry in _wheel_entries(wheel))

    def read(self, now: Now) -> Iterator[Lanes]:
        for wheel, tyre in zip(now.wheels, now.tyres, strict=True):
            yield wheel.load / wheel.spec.static_load - 1.0
            yield from (wheel.slip_ratio * tyre.along.per_peak, wheel.side_slip * tyre.across.per_peak)
            yield from (lanes(wheel.load > 0.0), lanes(wheel.on_road))


def _wheel_entries(wheel: int) -> Iterator[Entry]:
    def own(car: Nominal) -> FullWheel:
        return car.fit.sheet.wheels[wheel]

    yield Entry("load", "load on the tyre", "N", lambda car: own(car).load, offset=lambda car: own(car).load)
    yield Entry("slip_ratio", "slip ratio", scale=lambda car: own(car).along.peak_slip)
    yield Entry("slip_angle", "tangent of the slip angle", scale=lambda car: own(car).across.peak_slip)
    yield Entry("contact", "1 if the tyre carries load", span=(0, 1))
    yield Entry("on_road", "1 if it is over the road", span=(0, 1))


@register_sensor
class Specs(Sensor):
    """What sets one car apart from another. A usual road car reads near zero."""

    name = "specs"
    entries = tuple(
        Entry(name, f"an index of the car's {name.replace('_', ' ')}, near 0 for a road car")
        for name in (
            *("size", "width", "tippiness", "yaw_inertia", "front_weight", "front_drive", "limited_slip"),
            *("power", "thrust", "drag", "downforce", "brakes", "front_brakes", "abs", "traction_control"),
            *("grip", "grip_along", "rear_grip", "peak_slip", "sliding_loss", "lock", "steer_rate"),
        )
    )

    def read(self, now: Now) -> Iterable[Lanes]:
        return *_chassis(now), *_forces(now), *_handling(now)


def _total(now: Now, name: str, front_only: bool = False) -> Lanes:
    """The sum of a number of the wheels."""
    specs = [wheel.spec for wheel in now.wheels]
    return sum(
        (getattr(each, name) * lanes((each.droop.x > 0.0) | (not front_only)) for each in specs), lanes(0.0)
    )


def _front_share(now: Now, name: str) -> Lanes:
    return 2.0 * _total(now, name, front_only=True) / (_total(now, name) + NEGLIGIBLE) - 1.0


def _against(value: Lanes, usual: float) -> Lanes:
    """Like the logarithm of their ratio, but from -2 to 2."""
    return 2.0 * (value - usual) / (abs(value) + usual)


def _chassis(now: Now) -> Iterator[Lanes]:
    spec, half = now.car.spec, now.car.spec.outline.half.y
    yield from (_against(spec.wheelbase, 2.5), 3.0 * _against(half / spec.wheelbase, 0.35))
    yield 2.0 * _against(spec.ride_height / half, 0.55)
    yield 2.0 * _against(spec.inertia.z / (spec.mass * spec.wheelbase * spec.wheelbase), 0.22)
    yield from (4.0 * _front_share(now, "static_load"), _front_share(now, "drive"), spec.limited_slip)


def _forces(now: Now) -> Iterator[Lanes]:
    spec, revs = now.car.spec, 0.75 * now.car.spec.max_speed
    weight, pace = spec.mass * spec.gravity, pace_of(now.car)
    yield _against(look_up(now.world.curves, spec.torque, revs) * revs / (weight * pace), 2.5)
    thrust = (
        look_up(now.world.curves, spec.torque, now.engine_speed) * selected_gear(now.car, now.world).ratio
    )
    yield _against(thrust / (weight * spec.along.grip), 0.4)
    yield _against(spec.drag * spec.wheelbase / spec.mass, 0.001)
    yield 1.0 + 0.5 * _against(spec.downforce * spec.wheelbase / spec.mass, 0.003)
    yield 3.0 * _against(_total(now, "brake") / (weight * spec.along.grip), 1.2)
    yield from (2.0 * _front_share(now, "brake"), lanes(spec.anti_lock), lanes(spec.traction_control))


def _handling(now: Now) -> Iterator[Lanes]:
    spec, front, rear = now.car.spec, now.wheels[0].spec.grip, now.wheels[-1].spec.grip
    yield 2.0 * _against(spec.across.grip * front, 1.0)
    rear *= now.tyres[-1].across.grip / spec.across.grip
    yield from (4.0 * _against(spec.along.grip / spec.across.grip, 1.1), 8.0 * _against(rear / front, 1.05))
    yield from (_against(1.0 / spec.across.per_peak, 0.1), 4.0 * spec.across.loss)
    lock = look_up(now.world.curves, spec.lock, now.speed)
    yield from (_against(lock, 0.1), _against(spec.steer_rate, 2.0))


@register_sensor
class LastAction(Sensor):
    name = "last_action"

    def names(self, rig: Rig) -> tuple[str, ...]:
        return tuple(Entry(name, "the last action; 0 at the start", span=(-1, 1)) for name in rig.actions)

    def read(self, now: Now) -> Iterable[Lanes]:
        return now.action


@register_sensor
class TaskSensor(Sensor):
    name = "task"

    def names(self, rig: Rig) -> tuple[str, ...]:
        if not rig.task.observed:
            raise InputError(f"sensors must leave out 'task': {rig.task.env_id} has no entries for it")
        return rig.task.observed

    def read(self, now: Now) -> Iterable[Lanes]:
        return now.episode.observe(now)  # type: ignore[no-any-return]
