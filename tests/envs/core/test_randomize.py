"""Randomised cars, late actions and noisy observations."""

import copy

import numpy as np
import pytest
from env_support import SHORT, G, assert_same, hold, single, straight, vector, wild_actions
from scipy import stats
from tiers import every_task

from slipangle.physics import InputError, load_car

MASS = {"chassis.mass": (900, 1300)}
EVERYTHING = {
    "randomize": MASS | {"surface.grip": (0.7, 1.1), "gearbox.final_drive": (3.5, 4.5)},
    "num_variants": 32,
    "action_delay": (0, 3),
    "observation_noise": 0.05,
}


def randomised(num_envs, ranges, **settings):
    envs = vector(num_envs, randomize=ranges, **{"num_variants": 32} | settings)
    envs.reset(seed=0)
    return envs


def test_each_car_draws_evenly_and_stands_on_its_own_weight():
    envs = randomised(512, MASS, track=straight())
    mass = envs.telemetry("chassis.mass")["chassis.mass"]
    assert stats.kstest(mass, stats.uniform(900, 400).cdf).pvalue > 0.01
    for _ in range(10):
        envs.step(hold(envs))
    assert envs.telemetry()["wheel_load"].sum(axis=1) == pytest.approx(mass * G, rel=0.002)


def test_each_episode_draws_anew_and_the_ended_one_can_still_be_read():
    envs = randomised(64, MASS, max_episode_steps=2, autoreset_mode="SameStep")
    first = envs.telemetry()["chassis.mass"]
    envs.step(hold(envs))
    assert_same(envs.telemetry()["chassis.mass"], first)
    envs.step(hold(envs))
    assert_same(envs.telemetry(final=True)["chassis.mass"], first)
    assert np.mean(envs.telemetry()["chassis.mass"] != first) > 0.9


@pytest.mark.parametrize(
    ("car", "name", "ends"),
    [
        ("roadster", "chassis.mass", (900, 1300)),
        ("roadster", "chassis.wheelbase", (2.2, 2.6)),
        ("roadster", "suspension.spring", (2e4, 3e4)),
        ("roadster", "tyres.sideways.peak_grip", (0.8, 1.1)),
        ("roadster", "gearbox.final_drive", (3, 5)),
        ("roadster", "engine.torque_curve", ([[1000, 100], [7000, 120]], [[1000, 200], [7000, 260]])),
        ("buggy", "chassis.gravity", (8, 10)),
    ],
)
def test_a_variant_drives_exactly_as_the_car_with_that_setting(car, name, ends):
    envs = randomised(3, {name: ends}, car=car, start="rolling", num_variants=4)
    twin = vector(3, car=load_car(car).replace({name: envs.telemetry(name)[name][2]}), start="rolling")
    twin.reset(seed=0)
    for actions in wild_actions(15, 3):
        assert_same(envs.step(actions)[0][2], twin.step(actions)[0][2])


def test_surface_grip_scales_the_deceleration_of_locked_wheels():
    tyres = {"load_sensitivity": 0, "rear_grip": 1, "rolling_resistance": 0}
    car = {"base": "roadster", "chassis": {"drag_area": 0}, "tyres": tyres}
    envs = randomised(32, {"surface.grip": (0.2, 0.45)}, track=straight(), car=car)
    envs.reset(seed=0, options={"speed": 20})
    for _ in range(20):
        envs.step(hold(envs, brake=1))
    now = envs.telemetry()
    # The accelerometer dips with the nose, and so feels a little of gravity.
    assert -now["ax"] - G * now["pitch"] == pytest.approx(now["surface.grip"] * 0.85 * 1.22 * G, rel=0.02)


def test_each_model_of_a_list_keeps_what_is_not_randomised():
    cars = [load_car("roadster").replace({"chassis.mass": mass}) for mass in (900, 1200)]
    envs = randomised(8, {"chassis.gravity": (9, 10)}, car=cars, track=straight())
    envs.step(hold(envs))
    now = envs.telemetry()
    assert now["wheel_load"].sum(axis=1) / now["chassis.gravity"] == pytest.approx([900, 1200] * 4, rel=0.005)


def test_listed_wheels_whole_numbers_and_nested_tables_are_understood():
    wheels = [{"x": x, "y": y} for x in (1.2, -1.2) for y in (0.7, -0.7)]
    spacing = {"gears": 4, "launch_torque": 2500, "top_speed": 55}
    car = {"base": "roadster", "wheels": wheels, "gearbox": {"spacing": spacing}}
    envs = randomised(64, {"wheels.2.grip": (0.5, 1), "gearbox": {"spacing": {"gears": (4, 6)}}}, car=car)
    assert set(envs.telemetry()["gearbox.spacing.gears"]) == {4, 5, 6}
    assert_same(
        envs.batch.fleet.cars.read("spec.top_gear").astype(int), envs.telemetry()["gearbox.spacing.gears"]
    )
    grips = envs.batch.fleet.cars.read("wheels.spec.grip")
    assert (np.ptp(grips, axis=0) > 0).tolist() == [False, False, True, False]


def test_disturbances_leave_tracks_and_starts_as_they_were():
    plain, disturbed = vector(16), vector(16, **EVERYTHING)
    for seed in (0, None, None):
        for envs in (plain, disturbed):
            envs.reset(seed=seed)
        assert_same(*(envs.telemetry("track_index") for envs in (plain, disturbed)))
        assert plain.telemetry()["distance"] == pytest.approx(disturbed.telemetry()["distance"], abs=0.05)


@every_task
def test_a_disturbed_car_is_the_same_alone_after_a_copy_and_from_a_snapshot(env_id):
    settings = SHORT | EVERYTHING | {"randomize": {"surface.grip": (0.7, 1.1)}}
    envs, alone, other = (vector(count, env_id, **settings) for count in (20, 1, 1))
    envs.reset(seed=0), alone.reset(seed=17), other.reset(seed=99)
    actions = wild_actions(90, 20)
    for step in actions[:30]:
        assert_same(envs.step(step)[0][17], alone.step(step[17:18])[0][0])
    other.set_state(envs.get_state([17]))
    twin = copy.deepcopy(alone)
    for step in actions[30:]:
        expected = envs.step(step)[0][17:18]
        for each in (other, twin):
            assert_same(each.step(step[17:18])[0], expected)


@pytest.mark.parametrize("change", [{"randomize": MASS}, {"action_delay": 1}, {"num_variants": 16}])
def test_a_snapshot_from_other_conditions_is_refused(change):
    envs, other = vector(1, **EVERYTHING), vector(1, **EVERYTHING | change)
    envs.reset(seed=0), other.reset(seed=0)
    with pytest.raises(InputError, match=r"snapshot is from another (randomize|action_delay)"):
        other.set_state(envs.get_state())


def test_a_late_car_drives_as_a_prompt_one_that_is_given_old_actions():
    late, prompt = (
        vector(32, start="rolling", max_episode_steps=12, autoreset_mode="SameStep", action_delay=delay)
        for delay in ((0, 4), 0)
    )
    late.reset(seed=0), prompt.reset(seed=0)
    rows, seen = np.arange(32), set()
    for episode in range(2):
        delays = late.telemetry()["action_delay"]
        seen |= set(delays)
        actions = np.random.default_rng(episode).uniform(-1, 1, (12, 32, 4)).astype(np.float32)
        padded = np.concatenate([actions, np.zeros((4, 32, 4), np.float32)])
        for step in range(11):
            observations = late.step(actions[step])[0]
            assert_same(observations[:, :-4], prompt.step(padded[step - delays, rows])[0][:, :-4])
            assert_same(observations[:, -4:], actions[step])
        late.step(actions[11]), prompt.step(actions[11])
    assert seen == {0, 1, 2, 3, 4}


def noise_of(**settings):
    noisy, clean = vector(256, **settings), vector(256)
    noisy.reset(seed=0), clean.reset(seed=0)
    noise = np.array([noisy.step(actions)[0] - clean.step(actions)[0] for actions in wild_actions(8, 256)])
    assert_same(noisy.telemetry(), clean.telemetry())
    return noise, np.array([name.partition(".")[0] for name in noisy.observation_names])


def test_noise_is_normal_and_independent_and_spares_the_last_action():
    noise, groups = noise_of(observation_noise=0.1)
    assert not noise[..., groups == "last_action"].any()
    noise = noise[..., groups != "last_action"] / 0.1
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.01)
    assert np.mean(abs(noise) < 1.96) == pytest.approx(0.95, abs=0.005)
    for axis in range(3):
        assert abs(np.mean(noise * np.roll(noise, 1, axis))) < 0.01


def test_noise_can_be_given_by_group():
    noise, groups = noise_of(observation_noise={"motion": 0.2})
    assert noise[..., groups == "motion"].std() == pytest.approx(0.2, rel=0.02)
    assert not noise[..., groups != "motion"].any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"randomize": {"chassis.mas": (1, 2)}}, "'chassis.mas' is not a setting; did you mean 'mass'"),
        ({"randomize": {"mass": (1, 2)}}, "did you mean 'chassis.mass'"),
        ({"randomize": {"chassis.mass.x": (1, 2)}}, "is not a setting"),
        ({"randomize": {"chassis": (1, 2)}}, "must name a setting that holds numbers"),
        ({"randomize": {"assists.abs": (0, 1)}}, "must name a setting that holds numbers"),
        ({"randomize": {"chassis.mass": 900}}, r"must be \(low, high\)"),
        ({"randomize": {"chassis.mass": (900, np.nan)}}, r"must be \(low, high\)"),
        ({"randomize": {"chassis.mass": (1300, 900)}}, "low end first"),
        ({"randomize": {"chassis.mass": (-1, 900)}}, "chassis.mass = -1 must be at least 0.5"),
        ({"randomize": {"surface.grip": (0, 1)}}, "must be scales from 0.01 to 3"),
        ({"randomize": {"wheels.0.grip": (0.5, 1)}}, r"one of its 0 \[\[wheels\]\]"),
        ({"randomize": {"jump.charge_time": (0.5, 1)}}, "jump.speed is missing"),
        ({"randomize": ["chassis.mass"]}, "must be a dict"),
        ({"action_delay": -1}, "action_delay = -1 must be a whole number from 0 to 100"),
        ({"action_delay": (3, 1)}, r"action_delay\[1\] = 1 must be a whole number from 3"),
        ({"observation_noise": -1}, "observation_noise = -1 must be a finite number from 0"),
        ({"observation_noise": {"wheels": 0.1}}, "observation_noise = 'wheels' is unknown"),
    ],
)
def test_wrong_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        single(**settings)
