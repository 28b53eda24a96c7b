"""`trailer=` as an argument of every env."""

import json

import numpy as np
import pytest
from env_support import GRAND_PRIX, PERIOD, RACING, hold, straight, vector

from slipangle.agents import evaluate
from slipangle.agents.policies.carrying import driver_settings
from slipangle.envs.registry import find_task
from slipangle.physics import InputError, Trailer, load_car

settings_of = find_task(RACING).settings


def test_a_preset_a_file_a_dict_and_a_trailer_are_stored_whole(tmp_path):
    (path := tmp_path / "light.toml").write_text('base = "caravan"\nchassis.mass = 700')
    light = load_car("roadster", path).trailer
    assert isinstance(light, Trailer)
    given = path, light, {"base": "caravan", "name": "light", "chassis": {"mass": 700}}
    stored = [json.loads(json.dumps(settings_of(trailer=each).portable())) for each in given]
    path.unlink()
    for values in stored:
        assert settings_of(**driver_settings(RACING, values)).cars[0].trailer == light
    assert settings_of(trailer="caravan").portable()["trailer"] == "caravan"


def test_the_hitch_joins_the_default_sensors_only():
    usual = settings_of().sensors
    assert settings_of(trailer="caravan").sensors == (*usual, "hitch")
    assert settings_of(car={"base": "roadster", "trailer": "caravan"}).sensors == (*usual, "hitch")
    assert settings_of(trailer="caravan", sensors=usual).sensors == usual


def test_a_trailer_starts_at_the_angle_asked_for_and_its_sensor_follows_it():
    envs = vector(2, trailer="caravan", sensors=("hitch",), track=straight(width=40))
    scales = [each["scale"] for each in envs.observation_scales]
    seen = envs.reset(options={"hitch_angle": [0.3, -0.2], "speed": 3, "distance": 20})[0] * scales
    assert seen[:, 0] == pytest.approx([0.3, -0.2], abs=1e-5)
    assert seen[:, 1] == pytest.approx(-3 * np.sin([0.3, -0.2]) / 3.7, rel=0.02)
    before, after = (envs.step(hold(envs))[0] * scales for _ in range(2))
    assert (after - before)[:, 0] / PERIOD == pytest.approx((before + after)[:, 1] / 2, rel=0.03)
    assert envs.reset()[0][:, 0] == pytest.approx([0, 0], abs=1e-5)
    assert not vector(1, sensors=("hitch",), start="rolling").reset()[0].any()


@pytest.mark.release
@pytest.mark.parametrize(("car", "trailer"), [("hatchback", "caravan"), ("tractor", "semi")])
def test_the_scripted_driver_tows_round_circuits(car, trailer):
    assert evaluate("Racing-v1", "scripted", 16, line=False, car=car, trailer=trailer)["success_rate"] > 0.9


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: vector(1, trailer="caravn"), "neither a file nor a preset; .*caravan"),
        (lambda: vector(1, trailer=3), "must be a preset name, a TOML file, a dict or a Trailer"),
        (lambda: vector(1, GRAND_PRIX, trailer="caravan"), "cannot race with a trailer"),
        (lambda: vector(1).reset(options={"hitch_angle": 0.1}), "needs a trailer"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
