"""However a drive is written down, it reads as the same drive, or the message says what to state."""

import re

import numpy as np
import pandas as pd
import pytest
from drive_logs import MODEL_CAR, bicycle_log, noisy, only, write_csv

from slipangle.physics import InputError, load_car
from slipangle.physics.fitting.logs import tables
from slipangle.physics.fitting.logs.reading import read_logs
from slipangle.physics.fitting.pieces import LEAD_IN, SECONDS, cut

DEG, G = np.degrees(1), 9.80665
BASICS = "time", "steer_angle", "speed", "yaw_rate"


@pytest.fixture
def drive():
    return bicycle_log()


@pytest.fixture
def read(tmp_path):
    def run(table, between="", car="roadster", **options):
        return read_logs([write_csv(tmp_path / "log.csv", table, between)], load_car(car), **options)[0]

    return run


def assert_same(log, drive, *others, tolerance=1e-3):
    truth = drive | {"slip_angle": np.arctan2(drive["vy"], drive["speed"])}
    assert log.channels.keys() == {*BASICS[1:], *others}
    for name, (time, values) in log.channels.items():
        expected = np.interp(time, truth["time"], truth[name])
        assert values == pytest.approx(expected, abs=tolerance * abs(expected).max()), name


def in_road_units(drive):
    scales = {"time": 1000, "steer_angle": DEG, "speed": 3.6, "yaw_rate": DEG, "ay": 1 / G, "vy": 3.6}
    return {name: scale * drive[name] for name, scale in scales.items()}


def test_a_plain_log_needs_no_note(read, drive):
    log = read(drive)
    assert_same(log, drive, "slip_angle", "ax", "ay")
    assert log.notes == []


def test_units_in_brackets_in_a_second_row_or_nowhere(read, drive):
    table, units = in_road_units(drive), ["ms", "deg", "km/h", "deg/s", "g", "km/h"]
    bracketed = {f"{name} [{unit}]": table[name] for name, unit in zip(table, units, strict=True)}
    for log in read(bracketed), read(table, ",".join(units)), (unwritten := read(table)):
        assert_same(log, drive, "slip_angle", "ay")
    assert all(
        any(f"'{name}' in {unit}" in note for note in unwritten.notes)
        for name, unit in zip(table, units, strict=True)
    )


def test_an_unwritten_unit_of_speed_is_asked_for_and_the_answer_works(read, drive):
    table = only(in_road_units(drive), *BASICS)
    with pytest.raises(InputError, match="--columns") as error:
        read(table)
    (answer,) = re.findall(r"'([^']*km/h[^']*)'", str(error.value))
    assert_same(read(table, columns=answer), drive)


@pytest.mark.parametrize("name", ["steer_angle", "vy", "ay", "ax"])
def test_a_channel_that_counts_the_other_way_is_turned(read, drive, name):
    log = read(drive | {name: -drive[name]})
    assert_same(log, drive, "slip_angle", "ax", "ay")
    assert log.notes == [f"Turned the sign of {name!r}, to agree with the other channels"]


@pytest.mark.parametrize("title", ["Steering Wheel Angle", "steer (deg)"])
def test_a_steering_wheel_gets_its_ratio(read, drive, title):
    table = only(drive, "time", "speed", "yaw_rate") | {title: 15 * DEG * drive["steer_angle"]}
    found = read(table, columns="speed=speed [m/s]")
    assert (found.steering_ratio, found.is_ratio_known) == (pytest.approx(15, rel=0.1), False)
    assert_same(read(table, ratio=15), drive)


def test_steering_that_is_no_angle_is_refused_until_its_ratio_is_given(read):
    drive = bicycle_log(MODEL_CAR)
    table = only(drive, *BASICS) | {"steer_angle": drive["steer_angle"] / 0.25}
    with pytest.raises(InputError, match=r"--steering-ratio"):
        read(table, car="f1tenth")
    assert_same(read(table, car="f1tenth", ratio=4), drive)


def test_ros_topics_in_one_table_with_blanks_or_in_a_file_each(read, tmp_path):
    drive = bicycle_log(MODEL_CAR)
    stamp, rows = (
        1_700_000_000 * 10**9 + np.round(drive["time"] * 1e9).astype(int),
        np.arange(len(drive["time"])),
    )
    held = np.interp(drive["time"] + 0.01, drive["time"], drive["steer_angle"])  # For the next 0.02 s.
    topics = [
        {"/drive/steering_angle": held, "/drive/speed": drive["speed"] + 1},
        {"/odom/twist/twist/linear/x": drive["speed"], "/odom/twist/twist/linear/y": 0 * rows},
        {"/imu/angular_velocity/z": drive["yaw_rate"], "/odom/twist/twist/angular/z": 2 * drive["yaw_rate"]},
    ]
    sparse = {
        title: np.where(rows % (at + 1), np.nan, each)
        for at, topic in enumerate(topics)
        for title, each in topic.items()
    }
    assert_same(read({"%time": stamp} | sparse, car="f1tenth"), drive)
    clock = {"header.stamp.sec": stamp // 10**9, "header.stamp.nanosec": stamp % 10**9}
    files = [write_csv(tmp_path / f"{at}.csv", clock | topic) for at, topic in enumerate(topics)]
    (log,) = read_logs(files, load_car("f1tenth"))
    assert_same(log, drive)


def test_times_of_day_and_parquet(read, drive, tmp_path):
    moments = pd.Timestamp("2024-03-01 14:59:50") + pd.to_timedelta(drive["time"], "s")
    for form in "%H:%M:%S.%f", "%Y-%m-%dT%H:%M:%S.%fZ":
        assert_same(read(only(drive, *BASICS) | {"time": moments.strftime(form)}), drive)
    pd.DataFrame(only(drive, *BASICS[1:]), pd.Index(moments, name="time")).to_parquet(
        tmp_path / "log.parquet"
    )
    assert_same(read_logs([tmp_path / "log.parquet"], load_car("roadster"))[0], drive)


def test_a_spreadsheet_with_a_title_semicolons_and_decimal_commas(drive, tmp_path):
    text = write_csv(path := tmp_path / "log.csv", only(drive, *BASICS)).read_text()
    path.write_text(
        "Track day\n\n" + text.replace(",", ";").replace(".", ",") + "End of log\n", encoding="utf-16"
    )
    assert_same(read_logs([path], load_car("roadster"))[0], drive)


def test_spikes_go_and_noise_stays(read, drive):
    table = noisy(only(drive, *BASICS), yaw_rate=0.003)
    table["yaw_rate"][[0, 100, 101, 700]] = 5, -3, -3, np.inf
    log = read(table)
    assert_same(log, drive, tolerance=0.06)
    assert log.notes == ["Dropped 3 spikes from 'yaw_rate'"]


def test_pieces_keep_clear_of_gaps_standstill_and_each_other(read, drive):
    time, car = drive["time"], load_car("roadster")
    table = only(drive, *BASICS) | {"speed": drive["speed"] * (time > 4)}
    table["yaw_rate"] = np.where(abs(time - 15) < 0.3, np.nan, drive["yaw_rate"])
    fitted, scored = cut([read(table)], car)
    starts = np.sort([*fitted.starts, *scored.starts])
    assert (len(fitted.starts), len(scored.starts)) == (9, 3)
    assert np.diff(starts).min() > SECONDS - 1e-9
    assert starts[0] - LEAD_IN >= 4
    assert all(start + SECONDS < 14.71 or start - LEAD_IN > 15.29 for start in starts)


def test_a_clock_that_starts_again_begins_another_drive(read, drive):
    once = only(drive, *BASICS)
    yaw_rate = read({name: np.tile(values, 2) for name, values in once.items()}).channels["yaw_rate"]
    assert np.diff(yaw_rate.spans()).ravel() == pytest.approx([drive["time"][-1]] * 2)
    assert_same(read({name: values[::-1] for name, values in once.items()}), drive)


def test_pedals_run_from_0_to_1(read, drive):
    pedal = (1 + np.sin(drive["time"])) / 2
    log = read(only(drive, *BASICS) | {"TPS": 100 * pedal, "Brake Pressure (bar)": 40 * pedal})
    for name in "throttle", "brake":
        assert log.channels[name].values == pytest.approx(pedal, abs=1e-3)


def test_two_columns_that_differ_need_a_choice(read, drive):
    table = only(drive, *BASICS) | {"velocity": 0.5 * drive["speed"]}
    with pytest.raises(InputError, match="'speed' and 'velocity' could each be speed"):
        read(table)
    assert_same(read(table, columns={"speed": "speed"}), drive)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"yaw_rate": None}, {}, "has no yaw_rate among 'time', 'steer_angle', 'speed'"),
        ({"time": None}, {}, "has no column of times"),
        ({"time": np.arange(1500)}, {}, "may count rows"),
        ({"speed": np.zeros(1500)}, {}, "next to no time at which the car moves"),
        ({"speed": ["9"] * 9 + ["fast"] * 1491}, {}, "row 11: speed = 'fast' must be a number"),
        ({"yaw_rate": np.sin(np.arange(1500) / 3)}, {}, "'yaw_rate' does not follow 'steer_angle'"),
        ({"speed": None, "speed (rpm)": np.ones(1500)}, {}, "'rpm' is not a unit of speed"),
        ({}, {"columns": "time=time [us]"}, "next to no time"),
        ({}, {"columns": "speed=sped"}, "did you mean 'speed'"),
        ({}, {"columns": "pace=speed"}, "'pace' is unknown"),
        ({}, {"columns": "speed"}, "must be like"),
        ({}, {"ratio": 0}, "steering_ratio = 0 must be"),
    ],
)
def test_a_mistake_is_named(read, drive, change, options, message):
    table = {name: values for name, values in (only(drive, *BASICS) | change).items() if values is not None}
    with pytest.raises(InputError, match=message):
        read(table, **options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no rows"),
        (b"1,2,3\n4,5,6\n", "no header"),
        (b"PAR1 cut", "not a whole Parquet"),
        (b"\0\1\2" * 9, "CSV or Parquet"),
    ],
)
def test_a_file_that_is_no_log(tmp_path, content, message):
    (path := tmp_path / "log.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"log\.csv: .*{message}"):
        read_logs([path], load_car("roadster"))


def test_a_log_over_the_limit_is_refused(read, drive, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 1000)
    with pytest.raises(InputError, match="has over 1,000 rows"):
        read(drive)


def test_what_a_gyro_reads_at_a_standstill_is_taken_off(read, drive):
    stopped = drive | {name: drive[name] * (drive["time"] > 4) for name in ("speed", "yaw_rate")}
    log = read(only(stopped, *BASICS) | {"yaw_rate": stopped["yaw_rate"] + 0.02})
    assert_same(log, stopped)
    assert "Took 0.02 rad/s off the yaw rate" in log.notes[-1]
