"""The road tests against closed forms, and the command that shows them."""

import functools
import json
import math

import numpy as np
import pytest

from slipangle.cli import main
from slipangle.physics import load_car
from slipangle.road_tests import road_test
from slipangle.road_tests.bench import rolling_road, tyre_bench
from slipangle.road_tests.cornering import skid_pad, step_steer
from slipangle.road_tests.figures import ROWS
from slipangle.road_tests.ride import drop
from slipangle.road_tests.straight import accelerate, brake
from support import ENGINE_OFF, LOSSLESS, MASS, RPM, TRACK_WIDTH, WHEELBASE, G, car

SIXTY_MPH = 26.8224
MODEL_CAR = """
name = "[bold]$x^$"
chassis = { mass = 3.5, wheelbase = 0.33 }
tyres = { radius = 0.05 }
engine = { torque_curve = [[0, 0.2]], max_rpm = 30000 }
gearbox = { ratios = [3], final_drive = 3.5 }
"""
MODEL_TOP_SPEED = 30000 * RPM * 0.05 / (3 * 3.5)
cached_road_test = functools.cache(road_test)


@pytest.fixture
def lab(capsys, tmp_path, monkeypatch):
    """Runs the command in a folder that holds model.toml. Returns the exit code and both outputs."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.toml").write_text(MODEL_CAR)

    def run(arguments):
        with pytest.raises(SystemExit) as stop:
            main(["lab", *arguments.split()])
        return stop.value.code, *capsys.readouterr()

    return run


def test_a_car_with_power_to_spare_accelerates_at_its_grip_until_drag_stops_it():
    grip, area, force = 0.5, 4.0, 6000
    engine = {
        "engine.torque_curve": [[0, force * 0.308 / 2]],
        "gearbox.ratios": [1],
        "gearbox.final_drive": 2,
    }
    tyres = {"tyres.lengthwise.peak_grip": grip, "tyres.lengthwise.sliding_grip": 0.3}
    traction = grip * G * 0.5 / (1 - grip * 0.1 / WHEELBASE)
    changes = {
        "chassis.drag_area": area,
        "chassis.com_height": 0.1,
        "body.height": 1,
        "gearbox.efficiency": 1,
    }
    figures = accelerate(car(LOSSLESS, engine, tyres, changes)).figures
    top = math.sqrt(MASS * traction / (0.6 * area))
    assert figures["top_speed"] == pytest.approx(top, rel=0.03)
    # With its wheels spinning, it would take 1.7 times as long as at peak grip.
    at_peak_grip = top / traction * math.atanh(SIXTY_MPH / 2 / top)
    assert 1 < figures["zero_to_30_mph"] / at_peak_grip < 1.15


def test_threshold_braking_stops_at_peak_grip_and_not_at_sliding_grip():
    grip = 0.8
    tyres = {"tyres.lengthwise.peak_grip": grip, "tyres.lengthwise.sliding_grip": 0.5, "tyres.inertia": 0.1}
    ideal = {"brakes.bias": 0.5 + grip * 0.46 / WHEELBASE}
    figures = brake(car(LOSSLESS, ENGINE_OFF, tyres, ideal), top_speed=50).figures
    assert figures["braking_60_mph"] == pytest.approx(SIXTY_MPH**2 / (2 * grip * G), rel=0.04)


def test_the_skid_pad_finds_the_grip_of_the_tyres():
    figures = skid_pad(car(LOSSLESS, {"tyres.sideways.peak_grip": 0.6}), top_speed=50).figures
    assert figures["skidpad_radius"] == 30
    assert 0.93 * 0.6 < figures["skidpad_g"] <= 0.6


def test_a_tall_car_corners_until_it_would_tip():
    stiff = {"chassis.com_height": 1.5, "suspension.sag": 0.05}
    result = skid_pad(car(stiff), top_speed=50)
    assert result.figures["skidpad_g"] == pytest.approx(TRACK_WIDTH / 2 / 1.5, rel=0.07)
    assert "falls over" in result.notes["skidpad_g"]


def test_a_neutral_car_has_the_yaw_gain_of_its_geometry():
    figures = step_steer(car(LOSSLESS, {"differential.limited_slip": 0}), 50, skidpad_g=None).figures
    assert figures["step_steer_g"] == pytest.approx(0.4, rel=0.03)
    assert figures["yaw_gain"] == pytest.approx(80 / 3.6 / WHEELBASE, rel=0.03)


def test_the_drop_test_finds_the_frequency_and_damping_of_the_springs():
    figures = drop(car({"suspension.spring": 20_000, "suspension.damping_ratio": 0.3})).figures
    frequency = math.sqrt(4 * 20_000 / MASS)
    assert figures["ride_frequency"] == pytest.approx(frequency / math.tau, rel=0.03)
    assert figures["ride_damping_ratio"] == pytest.approx(0.3, rel=0.05)
    assert 2 < figures["drop_settling_time"] * 0.3 * frequency < 5


def test_the_rolling_road_gives_the_torque_curve_less_the_losses():
    curve = rolling_road(car({"gearbox.efficiency": 0.8})).curves["engine"]
    torque = np.interp([4600 * RPM, 6000 * RPM], curve["engine_speed"], curve["torque"])
    assert torque == pytest.approx([0.8 * 201, 0.8 * 184], rel=0.02)


def test_the_tyre_bench_gives_the_stated_peaks():
    tyres = load_car("roadster").tyres
    curves = tyre_bench(car(LOSSLESS)).curves
    for way, unit in ("lengthwise", 1), ("sideways", math.radians(1)):
        stated, slip, grip = getattr(tyres, way), curves[way]["slip"][:, 0], curves[way]["grip"][:, 0]
        assert grip.max() == pytest.approx(stated.peak_grip, rel=0.01)
        assert slip[grip.argmax()] == pytest.approx(stated.peak_slip * unit, rel=0.15)


def test_a_car_that_cannot_drive_has_a_reason_for_each_missing_figure():
    result = road_test(car(ENGINE_OFF))
    assert set(result.figures) == set(ROWS)
    assert result.figures["top_speed"] is None
    assert {name for name, value in result.figures.items() if value is None} == set(result.notes)


@pytest.fixture
def _model_tested_once(monkeypatch):
    monkeypatch.setattr("slipangle.road_tests.road_test", cached_road_test)


@pytest.mark.usefixtures("_model_tested_once")
def test_json_is_one_object_with_null_for_what_a_model_car_cannot_do(lab):
    code, out, _ = lab("model.toml --json")
    figures = json.loads(out)
    assert code == 0
    assert set(figures) == {"car", "notes", *ROWS}
    assert figures["zero_to_60_mph"] is figures["braking_60_mph"] is None
    assert figures["top_speed"] == pytest.approx(MODEL_TOP_SPEED, rel=0.03)
    assert 0.7 < figures["skidpad_g"] < 1.1


@pytest.mark.usefixtures("_model_tested_once")
def test_the_table_and_the_plot_take_any_name_as_plain_text(lab, tmp_path):
    code, out, _ = lab("model.toml --plot new/page.png")
    assert code == 0
    assert "Road tests of [bold]$x^$" in out
    assert "never reaches 60 mph" in out
    assert [path.read_bytes()[:4] for path in (tmp_path / "new").iterdir()] == [b"\x89PNG"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("roadstr", "did you mean 'roadster'"),
        ("roadster --plot page.txt", "must end in one of .png, .svg, .pdf"),
        ("roadster --plot model.toml/page.png", "model.toml is a file"),
        ("roadster --plot folder.png", "it is a folder"),
    ],
)
def test_a_mistake_gets_one_line_before_any_driving(lab, tmp_path, monkeypatch, arguments, cause):
    (tmp_path / "folder.png").mkdir()
    monkeypatch.setattr("slipangle.road_tests.road_test", lambda car: pytest.fail("the tests began"))
    code, out, error = lab(arguments)
    assert (code, out, error.count("\n")) == (1, "", 1)
    assert cause in error


@pytest.mark.release
@pytest.mark.parametrize("preset", ["f1tenth", "motorcycle", "truck"])
def test_unusual_presets_are_tested_and_plotted(lab, preset, tmp_path):
    code, output, _ = lab(f"{preset} --json --plot page.png")
    assert code == 0
    assert 0.4 < json.loads(output)["skidpad_g"] < 1.2
    assert (tmp_path / "page.png").stat().st_size


def test_the_rolling_road_finds_the_peak_torque_through_spaced_gears():
    assert rolling_road(load_car("rally")).curves["engine"]["torque"].max() == pytest.approx(
        420 * 0.88, rel=0.02
    )


@pytest.mark.release
@pytest.mark.filterwarnings("default")
def test_a_manual_car_is_shifted_and_its_mistuning_is_one_line(lab, tmp_path):
    (tmp_path / "manual.toml").write_text(
        'base = "roadster"\ngearbox.automatic = false\nsuspension.sag = 0.6'
    )
    _, output, errors = lab("manual.toml --json")
    assert json.loads(output)["top_speed"] > 55
    (warning,) = [line for line in errors.splitlines() if "sags" in line]
    assert warning.startswith("warning: car 'manual'")
