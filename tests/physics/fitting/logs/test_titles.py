import math

import pytest

from slipangle.physics.fitting.logs.titles import read_title, unit_size

DEGREE = math.pi / 180


@pytest.mark.parametrize(
    ("title", "channel", "size"),
    [
        ("Time (s)", "time", 1),
        ("timestamp_ns", "time", 1e-9),
        ("t [µs]", "time", 1e-6),
        ("millis", "time", 1e-3),
        ("%time", "time", None),
        ("__time", "time", None),
        ("field.header.stamp", "time", None),
        ("header.stamp.nanosec", "time", 1e-9),
        ("Steering Angle [°]", "steer_angle", DEGREE),
        ("steer_rad", "steer_angle", 1),
        ("delta", "steer_angle", None),
        ("/vesc/low_level/ackermann_cmd_mux/output/drive/steering_angle", "steer_angle", None),
        ("SteeringWheelAngle_deg", "steering_wheel", DEGREE),
        ("SWA", "steering_wheel", None),
        ("GPS Speed (km/h)", "speed", 1 / 3.6),
        ("Speed (GPS)", "speed", None),
        ("speed_kph", "speed", 1 / 3.6),
        ("Speed MPH", "speed", 0.44704),
        ("v_x_mps", "speed", 1),
        ("speed_ms", "speed", 1),
        ("vx_m_s", "speed", 1),
        ("/car_1/odom/twist/twist/linear/x", "speed", None),
        ("field.twist.twist.linear.y", "vy", None),
        ("YawRate (°/s)", "yaw_rate", DEGREE),
        ("yaw_rate_dps", "yaw_rate", DEGREE),
        ("omega_radps", "yaw_rate", 1),
        ("Gyro Z [rad s^-1]", "yaw_rate", 1),
        ("/sensors/imu/raw/angular_velocity/z", "yaw_rate", None),
        ("twist.angular.z", "yaw_rate", None),
        ("Sideslip (deg)", "slip_angle", DEGREE),
        ("Lat Acc [g]", "ay", 9.80665),
        ("ay (m/s²)", "ay", 1),
        ("imu.linear_acceleration.x", "ax", None),
        ("G Force Long", "ax", None),
        ("Throttle Pos (%)", "throttle", 0.01),
        ("brake [-]", "brake", None),
    ],
)
def test_usual_titles_and_units(title, channel, size):
    meaning = read_title(title)
    assert meaning.channel == channel
    assert unit_size(channel, meaning.unit) == pytest.approx(size)


@pytest.mark.parametrize(
    "title",
    [
        "",
        "s",
        "x",
        "yaw",
        "lat",
        "gps",
        "gx",
        "data",
        "engine_speed",
        "Engine.Speed",
        "/vesc/commands/motor/speed",
        "wheel_speed_0",
        "wheel_steer_1",
        "steering_angle_velocity",
        "angular_velocity.x",
        "pose.pose.position.x",
        "linear_acceleration.z",
        "handbrake",
    ],
)
def test_other_things_are_no_channels(title):
    assert read_title(title) is None
