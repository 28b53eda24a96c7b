"""What a car knows of itself, of its last action and of its task."""

from collections.abc import Iterable, Iterator

from slipangle.envs.core.now import Now
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.sensor import Sensor, register_sensor
from slipangle.physics.common.errors import InputError
from slipangle.physics.dynamics.body import to_body
from slipangle.physics.parts.curves import look_up
from slipangle.physics.simd import NEGLIGIBLE, Lanes, Vec3, lanes, maximum, sqrt


@register_sensor
class Motion(Sensor):
    name = "motion"
    entries = (
        *("vx", "vy", "vz", "roll_rate", "pitch_rate", "yaw_rate"),
        *("ax", "ay", "nose_up", "left_up", "steer"),
    )

    def read(self, now: Now) -> Iterable[Lanes]:
        car, spec = now.car, now.car.spec
        pace = sqrt(spec.gravity * spec.wheelbase)
        velocity = to_body(car, car.velocity) / Vec3(6.0 * pace, pace, pace)
        rates = to_body(car, car.omega) * (2.0 * spec.wheelbase / pace)
        felt = to_body(car, car.acceleration) / spec.gravity
        steer = car.steer_angle / maximum(look_up(now.world.curves, spec.lock, now.speed), NEGLIGIBLE)
        return *velocity.axes, *rates.axes, felt.x, felt.y, 4.0 * car.ahead.z, 4.0 * car.left.z, steer


@register_sensor
class Drivetrain(Sensor):
    name = "drivetrain"
    entries = "revs", "gear", "throttle"

    def read(self, now: Now) -> Iterable[Lanes]:
        spec = now.car.spec
        return now.engine_speed / spec.max_speed, now.gear / lanes(spec.top_gear), now.throttle


@register_sensor
class Wheels(Sensor):
    name = "wheels"

    def names(self, rig: Rig) -> tuple[str, ...]:
        each = "load", "slip_ratio", "slip_angle", "contact", "on_road"
        return tuple(f"{name}_{wheel}" for wheel in range(rig.wheels) for name in each)

    def read(self, now: Now) -> Iterator[Lanes]:
        spec = now.car.spec
        for wheel in now.wheels:
            yield wheel.load / wheel.spec.static_load - 1.0
            yield from (wheel.slip_ratio * spec.along.per_peak, wheel.side_slip * spec.across.per_peak)
            yield from (lanes(wheel.load > 0.0), lanes(wheel.on_road))


@register_sensor
class LastAction(Sensor):
    name = "last_action"

    def names(self, rig: Rig) -> tuple[str, ...]:
        return rig.actions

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
