"""An entry's scale and offset turn it back into the physical reading."""

import pickle

import numpy as np
import pytest
from env_support import ROW_IDS, ring, sensors_for, vector, wild_actions

from slipangle.envs.core.settings import SENSORS, is_built_in
from slipangle.extend import Entry, Sensor
from slipangle.physics import InputError

OTHER_REAR = {"base": "buggy", "tyres": {"rear": {"sideways": {"peak_slip": 8}}}}


def readings(envs, observations):
    """By name. One that may have been clipped is NaN."""
    inside = np.where(abs(observations) < 5, observations, np.nan)
    scales = envs.observation_scales
    return {each["name"]: each["offset"] + each["scale"] * inside[:, at] for at, each in enumerate(scales)}


@pytest.mark.parametrize("env_id", ROW_IDS)
def test_every_entry_of_every_sensor_says_what_it_is_and_keeps_to_its_span(env_id):
    own = vector(1, env_id).settings.sensors
    names = [name for name, kind in SENSORS.items() if is_built_in(kind) and not kind.is_implied]
    names = [name for name in sensors_for(env_id, *names) if name != "task" or name in own]
    envs = pickle.loads(pickle.dumps(vector(16, env_id, sensors=names, start="rolling")))
    envs.reset(seed=0)
    seen = envs.rollout(wild_actions(30, 16), keep=["observation"]).trajectory["observation"]
    assert tuple(each["name"] for each in envs.observation_scales) == envs.observation_names
    for each, values in zip(envs.observation_scales, seen.T.astype(float), strict=True):
        assert each["meaning"], each
        physical = each["offset"] + each["scale"] * values
        assert each["low"] - 1e-6 <= physical.min() <= physical.max() <= each["high"] + 1e-6, each


@pytest.mark.parametrize("car", ["buggy", "f1tenth", OTHER_REAR])
def test_entries_give_back_the_signals(car):
    envs = vector(16, car=car, track=ring(width=12), sensors=("motion", "drivetrain", "wheels", "air"))
    envs.reset(
        seed=0, options={"speed": 5, "height": np.linspace(0, 3, 16), "angular_velocity": (0.2, 0.1, 0.3)}
    )
    found, now = readings(envs, envs.rollout(wild_actions(8, 16)).observations), envs.telemetry()
    rates = "roll_rate", "pitch_rate", "yaw_rate"
    expected = {
        **{f"motion.{name}": now[name] for name in ("vx", "vy", "vz", "ax", "ay", *rates)},
        **{f"air.{name}": now[name] for name in rates},
        "motion.nose_up": -np.sin(now["pitch"]),
        "drivetrain.revs": now["engine_speed"],
        "drivetrain.gear": now["gear"],
        "wheels.load_2": now["wheel_load"][:, 2],
        "wheels.slip_ratio_0": now["wheel_slip_ratio"][:, 0],
        "wheels.slip_angle_3": np.tan(now["wheel_slip_angle"][:, 3]),
        "air.time": now["air_time"],
        "air.yawed": now["air_turned"][:, 2],
    }
    for name, values in expected.items():
        known = ~np.isnan(found[name])
        assert known.sum() > 2, name
        assert found[name][known] == pytest.approx(values[known], rel=1e-4, abs=1e-3), name


def test_entries_give_back_the_geometry_of_a_ring():
    sensors = "position", "road", "range_finders", "air"
    envs = vector(1, track=ring(radius=40, width=10), sensors=sensors, range_finders={"reach": 30})
    found = readings(envs, envs.reset(seed=0, options={"offset": 2, "heading": 0, "height": 1.5})[0])
    assert found["position.width"] == found["road.width_4"] == pytest.approx(10, abs=1e-3)
    assert found["road.bend_5"] ** 2 == pytest.approx(1 / 40, rel=0.01)
    assert (found["range_finders.ray_0"], found["range_finders.ray_18"]) == pytest.approx((7, 3), abs=0.05)
    assert found["air.height"] == pytest.approx(1.5, abs=0.02)
    assert found["air.fall_time"] == pytest.approx(np.sqrt(2 * 1.5 / 9.81), rel=0.02)


def own_scales(monkeypatch, entry):
    class Own(Sensor):
        name = "own"
        entries = entry, "bare"

        def read(self, now):
            return now.speed, now.speed

    monkeypatch.setitem(SENSORS, "own", Own)
    return vector(1, sensors=["own"]).observation_scales


def test_a_sensor_of_ones_own_declares_its_scales_or_leaves_them_at_one(monkeypatch):
    stated, bare = own_scales(monkeypatch, Entry("gap", "to the kerb", "m", lambda c: c.wheelbase, 1, (0, 2)))
    numbers = {"scale": 2.31, "offset": 1, "low": 1, "high": pytest.approx(5.62)}
    assert stated == {"name": "own.gap", "meaning": "to the kerb", "unit": "m", **numbers}
    assert (bare["unit"], bare["scale"], bare["offset"], bare["low"], bare["high"]) == ("", 1, 0, -5, 5)


@pytest.mark.parametrize("scale", [0, np.nan, "big"])
def test_a_wrong_scale_is_refused(monkeypatch, scale):
    with pytest.raises(InputError, match=r"own\.gap: scale = "):
        own_scales(monkeypatch, Entry("gap", scale=scale))
