"""A fit finds the car that made a log, says what it cannot find, and writes a file that drives like it."""

import math
import re

import gymnasium as gym
import numpy as np
import pytest
from drive_logs import MODEL_CAR, ROAD_CAR, bicycle_log, noisy, only, simulated_log, write_csv

import slipangle
from slipangle.physics import InputError, Simulation, fit_car, load_car
from slipangle.physics.fitting.unknowns import value_of

BASICS = "time", "steer_angle", "speed", "yaw_rate"
NOISE = {"yaw_rate": 0.008, "vx": 0.08, "vy": 0.04, "ay": 0.25, "ax": 0.25, "steer_angle": 0.0005}
TYRES = {
    "tyres.sideways.stiffness": 0.27,
    "tyres.sideways.peak_grip": 0.9,
    "tyres.sideways.peak_slip": 9.5,
    "tyres.rear_grip": 1.15,
}
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.release) for seed in (2, 4, 6))]
"""In drive 6 a wheel locks in a bend."""


@pytest.mark.parametrize("seed", SEEDS)
def test_a_known_car_is_recovered_from_a_noisy_log(tmp_path, seed):
    sheet = load_car("roadster")
    weaker = [(rpm, 0.85 * torque) for rpm, torque in sheet.engine.torque_curve]
    changes = TYRES | {
        "chassis.inertia": (350, 1500, 1750),
        "engine.torque_curve": weaker,
        "brakes.torque": 3600,
    }
    truth = sheet.replace(changes)
    log = noisy(simulated_log(truth, 90 if seed else 60, (12, 30), 13, seed=seed), seed, **NOISE)
    fit = fit_car(write_csv(tmp_path / "log.csv", log), sheet)
    for name in changes:
        assert value_of(fit.car, name) == pytest.approx(value_of(truth, name), rel=0.05), name
    assert not {*changes} & {*fit.undetermined}
    assert fit.scores["yaw_rate_rmse"] < 1.25 * NOISE["yaw_rate"] < fit.sheet_scores["yaw_rate_rmse"] / 2
    assert fit.scores["speed_rmse"] < 1.5 * NOISE["vx"]


@pytest.fixture(scope="module")
def model_car(tmp_path_factory):
    """A textbook model with a slow servo that is out of trim, a biased gyro, and no sideways speed."""
    drive = bicycle_log(MODEL_CAR._replace(scale=1.2, offset=0.02), seconds=40)
    log = noisy(only(drive, *BASICS, "ay"), yaw_rate=0.03, speed=0.05, ay=0.3)
    log["yaw_rate"] += 0.05
    path = write_csv(tmp_path_factory.mktemp("model") / "drive.csv", log)
    return drive, path, slipangle.fit_car(path, "f1tenth")


@pytest.mark.release
def test_a_model_car_gets_its_servo_and_its_gyro(model_car):
    *_, fit = model_car
    assert fit.car.steering.lag == pytest.approx(MODEL_CAR.lag + MODEL_CAR.delay, rel=0.15)
    assert fit.car.steering.gain == pytest.approx(1.2, rel=0.05)
    assert fit.car.steering.offset == pytest.approx(math.degrees(0.02), rel=0.1)
    assert fit.corrections == {"yaw_rate_offset": pytest.approx(0.05, rel=0.1)}
    assert fit.scores["slip_angle_rmse"] is None


@pytest.mark.release
def test_a_delay_comes_with_what_to_pass(model_car):
    *_, fit = model_car
    steps, lag = re.search(
        r"= (\d+) and steering.lag = (\S+) at control_hz = 100", " ".join(fit.notes)
    ).groups()
    assert int(steps) / 100 == pytest.approx(MODEL_CAR.delay, abs=0.02)
    assert float(lag) == pytest.approx(MODEL_CAR.lag, abs=0.02)


def test_a_gentle_drive_leaves_the_grip_undetermined_and_its_range_wide(model_car):
    *_, fit = model_car
    assert "tyres.sideways.peak_grip" in fit.undetermined
    assert "steering.lag" not in fit.undetermined
    (low, high), (least, most) = fit.randomize["tyres.sideways.peak_grip"], fit.randomize["steering.lag"]
    assert high / low > most / least > 1
    envs = gym.make_vec(
        "slipangle/Racing-v1", 4, car=fit.car, track="oval", randomize=fit.randomize, num_variants=64
    )
    envs.reset(seed=0)
    assert least <= envs.unwrapped.telemetry("steering.lag")["steering.lag"][0] <= most


def test_the_file_alone_drives_like_the_car(model_car, tmp_path):
    drive, _, fit = model_car
    fit.save(path := tmp_path / "car.toml")
    assert load_car(path) == fit.car
    sim, errors = Simulation([path, "f1tenth"], control_hz=50), []
    sim.place(speed=drive["speed"][0], distance=100)
    for speed, angle, yaw_rate in zip(
        drive["speed"][:500], drive["steer_angle"], drive["yaw_rate"][1:], strict=False
    ):
        sim.step(speed=speed, steer_angle=angle)
        errors.append(sim.telemetry("yaw_rate")["yaw_rate"] - yaw_rate)
    fitted, sheet = np.sqrt(np.mean(np.square(errors), axis=0)) / np.std(drive["yaw_rate"][:500])
    assert fitted < 0.15 < 0.5 < sheet


def test_a_log_is_never_replaced_by_its_car(model_car):
    _, path, fit = model_car
    with pytest.raises(InputError, match="is one of the logs"):
        fit.save(path)
    assert path.read_text().startswith("time,")


@pytest.mark.release
def test_the_scored_pieces_take_no_part_in_the_fit(tmp_path):
    log = only(bicycle_log(seconds=17), *BASICS)
    is_scored = (log["time"] % 8 > 4.51) & (log["time"] % 8 < 5.9)
    spoilt = log | {"yaw_rate": log["yaw_rate"] + 0.02 * is_scored}
    first, second = (fit_car(write_csv(tmp_path / "log.csv", each), "roadster") for each in (log, spoilt))
    assert first.car == second.car
    assert second.scores["yaw_rate_rmse"] == pytest.approx(0.02 * math.sqrt(0.7), rel=0.2)
    assert (first.seconds_fitted, first.seconds_scored) == (12, 4)


@pytest.mark.release
def test_two_logs_of_a_steering_wheel_give_its_ratio_and_the_tyres(tmp_path):
    paths = []
    for number, speeds in enumerate([(5, 12), (14, 26)]):
        drive = bicycle_log(ROAD_CAR._replace(speeds=speeds), seconds=15, cornering=2.0)
        log = only(drive, "time", "yaw_rate", "vy") | {
            "speed (m/s)": drive["speed"],
            "SWA (deg)": 16 * np.degrees(drive["steer_angle"]),
        }
        paths.append(write_csv(tmp_path / f"{number}.csv", noisy(log, yaw_rate=0.003, vy=0.01)))
    chassis = {"mass": ROAD_CAR.mass, "wheelbase": 2.31, "front_weight": ROAD_CAR.behind / 2.31}
    fit = fit_car(paths, {"base": "roadster", "chassis": chassis})
    assert fit.corrections["steering_ratio"] == pytest.approx(16, rel=0.05)
    rear = value_of(fit.car, "tyres.rear.sideways.stiffness") * fit.car.tyres.rear_grip
    assert math.degrees(rear) == pytest.approx(ROAD_CAR.rear, rel=0.1)


@pytest.mark.parametrize(
    ("seconds", "car", "message"),
    [(7, "roadster", "has 3 pieces of 2 s .* needs 4"), (17, "motorcycle", r"\[lean\]")],
)
def test_what_cannot_be_fitted_is_refused(tmp_path, seconds, car, message):
    with pytest.raises(InputError, match=message):
        fit_car(write_csv(tmp_path / "log.csv", bicycle_log(seconds=seconds)), car)
