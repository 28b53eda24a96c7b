"""Logs with the faults of real loggers read as the sound ones do, or say what is wrong."""

import numpy as np
import pytest
from drive_logs import MODEL_CAR, bicycle_log, only, write_csv

from slipangle.physics import InputError, load_car
from slipangle.physics.fitting.logs.reading import read_logs

LOG = only(bicycle_log(MODEL_CAR), "time", "steer_angle", "speed", "yaw_rate")
TIME = LOG["time"]


@pytest.fixture
def read(tmp_path):
    def write_and_read(*tables, **options):
        paths = [write_csv(tmp_path / f"{place}.csv", table) for place, table in enumerate(tables)]
        return read_logs(paths, load_car("f1tenth"), **options)

    return write_and_read


def topics(start):
    clock = {"time": TIME + start}
    return [
        clock | {"drive.steering_angle": LOG["steer_angle"]},
        clock | {"twist.twist.linear.x": LOG["speed"], "twist.twist.angular.z": 1.5 * LOG["yaw_rate"]},
        clock | {"angular_velocity.z": LOG["yaw_rate"]},
    ]


def assert_sound(log):
    for name in ("steer_angle", "speed", "yaw_rate"):
        assert log.channels[name].at(TIME) == pytest.approx(LOG[name], abs=0.02), name


@pytest.mark.parametrize(
    "columns",
    [
        {"steer_angle": 0.53 + LOG["steer_angle"]},
        {"time": np.where(np.arange(len(TIME)) == 600, 0, TIME + 5000)},
        {"Date": ["2026-03-01"] * len(TIME), "Session": 1 + (TIME > 15)},
        {"GPS Long (deg)": 8 + TIME / 1e4, "Delta (s)": np.sin(TIME), "Delta": np.cos(TIME)},
    ],
    ids=["servo", "stray stamp", "date and session", "bystanders"],
)
def test_a_fault_changes_nothing(read, columns):
    assert_sound(*read(LOG | columns))


@pytest.mark.parametrize("title", ["Speed (m/s)", "vx [m/s]", "speed_m_s"])
def test_metres_per_second_are_not_taken_for_milliseconds(read, title):
    assert_sound(*read({title if name == "speed" else name: values for name, values in LOG.items()}))


def test_topics_are_joined_by_drive_and_the_gyro_comes_before_odometry(read):
    logs = read(*topics(1000), *topics(5000))
    assert len(logs) == 2
    assert_sound(logs[1])


@pytest.mark.parametrize("late", [0, 1, 2])
def test_a_topic_on_another_clock_is_told_so(read, late):
    with pytest.raises(InputError, match=r"must share a clock.* from 1,000\.0 to"):
        read(*(topics(1000 * (place == late))[place] for place in range(3)))


def test_a_topic_that_fits_two_drives_is_told_so(read):
    with pytest.raises(InputError, match=r"2\.csv is one topic .* fit both"):
        read(LOG, LOG, topics(0)[2])


def test_a_frozen_gyro_leaves_a_gap(read):
    (log,) = read(LOG | {"yaw_rate": np.where((TIME > 10) & (TIME < 14), 0.8, LOG["yaw_rate"])})
    assert log.channels["yaw_rate"].spans() == pytest.approx(np.array([[0, 10], [14, 30]]), abs=0.05)


def test_a_throttle_is_closed_where_it_rests_and_pulses_are_refused(read):
    pedal = np.sin(TIME).clip(0)
    (log,) = read(LOG | {"Throttle (%)": 15 + 85 * pedal})
    assert log.channels["throttle"].values == pytest.approx(pedal, abs=1e-3)
    with pytest.raises(InputError, match="pulses"):
        read(LOG | {"throttle": 1500 + 200 * pedal})


def test_with_a_steering_wheel_a_speed_needs_its_unit(tmp_path):
    log = bicycle_log()
    wheel = {"speed": log["speed"] / 0.44704, "SWA (deg)": 14 * np.degrees(log["steer_angle"])}
    path = write_csv(tmp_path / "log.csv", only(log, "time", "yaw_rate") | wheel)
    with pytest.raises(InputError, match=r"speed=speed \[mph\]"):
        read_logs([path], load_car("roadster"))
