"""Tasks and sensors of a user's own, and what a mistake in one is told."""

import copy
import math

import gymnasium as gym
import numpy as np
import pytest
from env_support import (
    MODES,
    RACING,
    SHORT,
    assert_same,
    corrupt,
    hold,
    single,
    straight,
    vector,
    wild_actions,
)
from gymnasium.spaces import Box, Dict
from stable_baselines3 import PPO

from slipangle import plots
from slipangle.agents import TrainConfig, evaluate, load_policy, make_sb3_env, train
from slipangle.agents.recipes import RECIPES
from slipangle.envs import Recorder, load_recording, registry
from slipangle.envs.core.now import signal_names
from slipangle.envs.core.settings import SENSORS
from slipangle.extend import (
    Episode,
    Lanes,
    Mask,
    RouteEpisode,
    Sensor,
    Verdict,
    register_sensor,
    register_task,
    where,
)
from slipangle.physics import InputError

MINE = "tests/Mine-v0"


@pytest.fixture(autouse=True)
def _forget_registrations():
    tables = gym.registry, SENSORS, registry._BY_ID, RECIPES
    before = [dict(table) for table in tables]
    yield
    for table, kept in zip(tables, before, strict=True):
        table.clear()
        table.update(kept)


def task(judge, base=Episode, fields=None, **options):
    episode = type("Mine", (base,), {"judge": judge, "__annotations__": fields or {}})
    register_task(MINE, episode, **{"defaults": {"track": straight()}} | options)


def sensor(read, **members):
    return register_sensor(
        type("Mine", (Sensor,), {"__module__": __name__, "name": "mine", "read": read} | members)
    )


def idle(self, now):
    return Verdict({})


def last_info(envs, actions, steps=400):
    envs.reset(seed=0, options={"distance": 200})
    return envs.rollout(np.tile(actions, (steps, 1, 1))).info


@pytest.mark.parametrize(("base", "reasons"), [(Episode, ["", ""]), (RouteEpisode, ["wrong_way", "stall"])])
def test_only_a_task_with_a_route_ends_for_reversing_or_standing_and_has_progress(base, reasons):
    task(idle, base)
    envs = vector(2, MINE, stall_time=8)
    info = last_info(envs, hold(envs, throttle=[-1, 0]), 200)
    assert info["end_reason"].tolist() == reasons
    assert ("progress" in info) == ("progress" in envs.telemetry()) == (base is RouteEpisode)


def test_own_ends_rank_as_they_are_listed_and_only_a_failure_costs():
    def judge(self, now):
        fast = abs(now.vx) > 3
        return Verdict({}, {"there": fast, "astray": fast & (now.steer != 0), "backwards": now.vx < -3})

    task(judge, failures=["backwards", "astray"], finishes=["there"])
    envs = vector(3, MINE)
    info = last_info(envs, hold(envs, throttle=[1, 1, -1], steer=[0, 0.01, 0.01]))
    assert info["end_reason"].tolist() == ["there", "astray", "backwards"]
    assert np.from_dlpack(info["end_reason"]).tolist() == [14, 13, 12]
    assert info["is_success"].tolist() == [True, False, False]
    assert info["episode_return"].tolist() == [0, -5, -5]


@pytest.mark.parametrize("name", ["command", "spec"])
def test_a_snapshot_holds_a_field_that_is_named_like_one_of_the_cars(name):
    def judge(self, now):
        setattr(self, name, getattr(self, name) + 1)
        return Verdict({})

    task(judge, fields={name: Lanes})
    envs = vector(1, MINE)
    last_info(envs, hold(envs), 3)
    snapshot = envs.get_state()
    envs.reset(seed=1)
    envs.set_state(snapshot)
    assert envs.telemetry(name)[name].tolist() == [3]


def test_begin_sets_the_fields_of_the_cars_that_restart_and_of_no_other():
    class Mine(Episode):
        drawn: Lanes
        age: Lanes
        moved: Mask

        def begin(self, now):
            self.drawn, self.age = now.random(2, 4), self.age + 100

        def judge(self, now):
            self.age += 1
            self.moved |= now.speed > 0.1
            return Verdict({})

    register_task(MINE, Mine, info=["moved"])
    envs = vector(1000, MINE)
    envs.reset(seed=0)
    drawn, odd = envs.telemetry("drawn")["drawn"], np.arange(1000) % 2 == 1
    assert np.sort(drawn) == pytest.approx(np.linspace(2, 4, 1000), abs=0.1)
    assert envs.rollout(np.tile(hold(envs, 1), (20, 1, 1))).info["moved"].all()
    envs.reset(options={"reset_mask": odd})
    now = envs.telemetry("drawn", "age", "moved")
    assert_same((now["drawn"] != drawn, now["age"], now["moved"]), (odd, np.where(odd, 100.0, 120.0), ~odd))


def test_arguments_weights_and_defaults_reach_the_formulas():
    task(
        lambda self, now: Verdict({"pay": now.settings.wage}),
        rewards={"pay": 2, "steering": -1},
        arguments={"wage": 3, "bonus": np.sqrt(2)},
        defaults={"track": "oval", "sensors": ["range_finders"], "range_finders": {"count": 3, "reach": 9}},
    )

    def first_step(**given):
        env = single(MINE, **given)
        env.reset()
        observation, reward = env.step([0, 0, 0.5, 0])[:2]
        return len(observation), reward

    assert first_step() == (3, 6 - 0.25)
    assert first_step(wage=5.25, rewards={"steering": 0}, range_finders={"reach": 5}) == (3, 10.5)
    assert first_step(sensors=["drivetrain", "last_action"], rewards={"pay": 1}) == (7, 3 - 0.25)
    with pytest.raises(InputError, match="did you mean 'wage'"):
        single(MINE, wages=1)


def test_a_formula_follows_a_variable_that_changed_since_the_last_env():
    wage = [1.0]
    task(lambda self, now: Verdict({"pay": wage[0]}), rewards={"pay": 1})
    before, wage[0] = vector(1, MINE), 7.0
    returns = [last_info(envs, hold(envs), 1)["episode_return"][0] for envs in (before, vector(1, MINE))]
    assert returns == [1, 7]


def test_now_reads_what_telemetry_does():
    envs = vector(24, "slipangle/StuntJump-v0", **SHORT)
    envs.reset(seed=0)
    shared = {name: values[0].size for name, values in envs.telemetry().items() if name in signal_names()}
    assert len(shared) >= 50

    def read(self, now):
        values = (getattr(now, name) for name in shared)
        parts = (getattr(each, "axes", each) for each in values)
        return [each for part in parts for each in (part if isinstance(part, tuple) else [part])]

    sensor(read, shape=(sum(shared.values()),))
    envs = vector(24, "slipangle/StuntJump-v0", sensors=["mine"], **SHORT)
    envs.reset(seed=0, options={"distance": np.linspace(0, 400, 24), "speed": 20})
    for actions in wild_actions(40, 24):
        seen, expected = envs.step(actions)[0], np.column_stack([*envs.telemetry(*shared).values()])
        assert seen == pytest.approx(expected, rel=1e-4, abs=1e-3)


def grid(self, now):
    return [[now.speed * 20 + row, now.gear - 9, where(now.airborne, 1.0, 0.4)] for row in range(2)]


@pytest.mark.parametrize("mode", MODES[:2])
def test_a_sensor_with_a_shape_makes_a_dict_whose_terminal_observations_are_right(mode):
    sensor(grid, shape=(2, 3), dtype=np.uint8)
    envs = vector(20, sensors=["motion", "mine"], autoreset_mode=mode, **SHORT)
    space = Dict({"state": Box(-5, 5, (11,), np.float32), "mine": Box(0, 255, (2, 3), np.uint8)})
    assert envs.single_observation_space == space
    assert envs.reset(seed=0)[0] in envs.observation_space
    finals = 0
    for actions in wild_actions(60, 20):
        seen, *_, info = envs.step(actions)
        for row in np.flatnonzero(info.get("_final_obs", ())):
            seen["mine"][row], finals = info["final_obs"][row]["mine"], finals + 1
        speeds = envs.telemetry("speed", final=True)["speed"]
        assert seen["mine"][:, 1, 0] == pytest.approx((20 * speeds + 1).clip(0, 255), abs=0.501)
        assert not seen["mine"][..., 1].any()
    assert (finals > 5) == (mode == "SameStep")


def test_dict_observations_reach_a_single_env_sb3_and_the_scripted_driver(tmp_path):
    sensor(grid, shape=(2, 3), dtype=np.uint8)
    settings = {"sensors": ["motion", "mine"], "num_tracks": 2}
    env = single(**settings)
    observation = env.reset(seed=0)[0]
    assert observation in env.observation_space
    assert env.step(load_policy("scripted", env)(observation))[0] in env.observation_space
    assert_same(copy.deepcopy(env).step([1, 0, 0, 0])[0], env.step([1, 0, 0, 0])[0])
    with pytest.raises(InputError, match="with a shaped sensor, use step"):
        env.unwrapped.rollout(np.zeros((2, 4)), keep="observation")
    assert env.unwrapped.rollout(np.zeros((2, 4))).observations["mine"].shape == (1, 2, 3)
    vec_env = make_sb3_env(RACING, 4, max_episode_steps=5, **settings)
    assert PPO("MultiInputPolicy", vec_env, n_steps=8, batch_size=32).learn(32).ep_info_buffer
    sensor(lambda self, now: [now.vx] * 3, shape=(3,))
    with pytest.raises(InputError, match="one row of numbers and one image"):
        train(TrainConfig(env=settings, steps=64), tmp_path / "run")


def test_a_sensors_settings_are_an_env_argument():
    @register_sensor
    class Clock(Sensor):
        name = "clock"
        hands: int = 1

        @property
        def entries(self):
            return tuple(f"hand_{hand}" for hand in range(self.hands))

        def read(self, now):
            return [now.time * hand for hand in range(self.hands)]

    env = single(sensors=["clock"], clock={"hands": 3})
    env.reset()
    assert env.step([0, 0, 0, 0])[0] == pytest.approx([0, 0.05, 0.1])
    assert "clock" not in single().unwrapped.settings.model_dump()
    with pytest.raises(InputError, match=r"clock.hand is not a setting; did you mean 'hands'"):
        single(sensors=["clock"], clock={"hand": 3})


def test_the_scripted_driver_is_evaluated_on_a_task_with_a_route():
    task(lambda self, now: Verdict({}, {"far": self.progress > 50}), RouteEpisode, finishes=["far"])
    results = evaluate(MINE, "scripted", 2)
    assert (results["success_rate"], results["end_reasons"]) == (1, {"far": 2})
    assert results["progress_mean"] == pytest.approx(50.5, abs=0.5)


def test_a_task_with_no_route_is_drawn_recorded_and_plotted_whatever_its_fields_are_called(tmp_path):
    names = "score", "laps", "lap_clock", "chain", "stunts", "landed_points"

    def judge(self, now):
        for name in names:
            setattr(self, name, now.time)
        return Verdict({})

    task(judge, fields=dict.fromkeys(names, Lanes))
    env = single(MINE, render_mode="rgb_array")
    with Recorder(env, tmp_path / "drive.parquet"):
        env.reset()
        frames = [env.render() for _ in range(25) if env.step([1, 0, 0, 0])]
    assert (frames[0] != frames[-1]).any()
    episode = load_recording(tmp_path / "drive.parquet").episode()
    assert episode.table["chain"].iloc[-1] == pytest.approx(1.25)
    assert plots.traces(episode)[0].lines[0].get_xdata() == pytest.approx(episode.table["distance"])
    with pytest.raises(InputError, match="follows no route"):
        episode.lap()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Mine-v0", "MODULE:ID for your own"),
        ("mine.py:Mine-v0", "with no .py"),
        ("mine:Mine-v0", "not found"),
    ],
)
def test_a_task_that_is_not_found_is_told_how_to_name_its_module(name, message):
    with pytest.raises(InputError, match=message):
        evaluate(name, "scripted")


def test_a_car_that_has_diverged_has_not_succeeded():
    task(lambda self, now: Verdict({}, success=~(now.speed > 1)))
    envs = vector(2, MINE)
    envs.reset()
    corrupt(envs)
    assert envs.step(hold(envs))[4]["is_success"].tolist() == [False, True]


def test_a_sensor_that_is_named_as_a_tasks_argument_leaves_that_task_alone():
    sensor(grid, name="off_track", shape=(2, 3), __annotations__={"size": int}, size=1)
    assert single(off_track="penalty").unwrapped.settings.off_track == "penalty"


def branching(self, now):
    if now.speed > 1:
        return Verdict({"pay": 1})
    return Verdict({"pay": 0})


@pytest.mark.parametrize(
    ("judge", "message"),
    [
        (branching, r"test_extend.py, line \d+, `if now.speed > 1:`: .* write where\(condition, a, b\)"),
        (lambda self, now: Verdict({"pay": max(now.speed, 1)}), "minimum or maximum for `min` and `max`"),
        (lambda self, now: Verdict({"pay": now.vx > 0 and now.vy > 0}), r"& \| ~ for `and`"),
        (lambda self, now: Verdict({"pay": now.vx > 0 & now.vy}), "in brackets"),
        (lambda self, now: Verdict({"pay": 2 * now.airborne}), r"where\(condition, value, 0.0\)"),
        (lambda self, now: Verdict({"pay": math.sin(now.yaw)}), "functions of slipangle.extend"),
        (lambda self, now: Verdict({"pay": np.abs(now.yaw)}), "functions of slipangle.extend"),
        (lambda self, now: Verdict({"pay": now.speed**0.5}), r"write sqrt\(x\)"),
        (lambda self, now: Verdict({"pay": now.sped}), "now has no 'sped'; did you mean 'speed'"),
        (lambda self, now: Verdict({"pay": self.best}), "declare it as `best: Lanes`"),
        (lambda self, now: Verdict({"pay": now.wheel_load}), r"terms\['pay'\].* one number for each car"),
        (lambda self, now: Verdict({"pay": 1, "tip": 1}), r"gives terms\['tip'\]; add that name to rewards"),
        (
            lambda self, now: Verdict({"pay": 1, "wall": 1}),
            r"gives terms\['wall'\]; add that name to rewards",
        ),
        (lambda self, now: Verdict({}), r"must give terms\['pay'\]"),
        (lambda self, now: Verdict({"pay": 1}, {"far": now.x > 1}), "add that name to failures or finishes"),
        (lambda self, now: Verdict({"pay": 1}, success=now.x), "success: expected Mask"),
        (lambda self, now: now.speed, "must return Verdict"),
    ],
)
def test_a_mistake_in_a_task_is_told_what_to_write(judge, message):
    task(judge, rewards={"pay": 1})
    with pytest.raises(InputError, match=message):
        single(MINE)


@pytest.mark.parametrize(
    ("read", "members", "message"),
    [
        (lambda self, now: [now.vx], {"entries": ("a", "b")}, "gives 1 values; it must give a list of 2"),
        (lambda self, now: now.vx, {"entries": ("a",)}, "gives no list; it must give a list of 1"),
        (grid, {"shape": (3, 2)}, r"in shape \(2, 3\); it must give nested lists of shape \(3, 2\)"),
        (lambda self, now: ["fast"], {"entries": ("a",)}, "Mine.read: expected Lanes, got str"),
        (grid, {}, "must have either entries"),
        (grid, {"entries": "ab"}, "must have either entries"),
        (grid, {"shape": (96, 96)}, "1 to 4,096 values"),
        (grid, {"shape": (2, 3), "dtype": "text"}, "dtype = 'text' must be"),
        (grid, {"entries": ("a",), "name": "motion"}, "'motion' is taken"),
        (grid, {"entries": ("a",), "name": "my sensor"}, "a name of one word"),
    ],
)
def test_a_mistake_in_a_sensor_is_told_what_to_write(read, members, message):
    with pytest.raises(InputError, match=message):
        single(sensors=[sensor(read, **members).name])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rewards": {f"term_{n}": 1 for n in range(12)}}, "13 terms .* at most 12 .* add some together"),
        ({"rewards": {"pay": "much"}}, r"rewards\['pay'\] = 'much'"),
        ({"rewards": ["pay"]}, "must be a dict"),
        ({"rewards": {"copy": 1}}, "'copy'.* choose another"),
        ({"fields": {"best": float}}, "declared as `best: Lanes`"),
        ({"fields": {"speed": Lanes}}, "the name of a signal"),
        ({"fields": (many := {f"field_{n}": Lanes for n in range(33)}), "info": many}, "info lists over 32"),
        ({"info": ["best"]}, "info = 'best' is unknown"),
        ({"failures": ["time_limit"]}, "'time_limit' is taken"),
        ({"failures": ["crash"]}, "'crash' is taken"),
        ({"base": type("Generous", (Episode,), {"reward": 10.0})}, "Generous.reward hides a field"),
        ({"finishes": ["at last"]}, "one word"),
        ({"arguments": {"car": "buggy"}}, "use defaults"),
        ({"defaults": {"tracks": "oval"}}, "did you mean 'track'"),
        ({"training": {"minuts": 1}}, "did you mean 'minutes'"),
        ({"base": object}, "must subclass Episode"),
    ],
)
def test_a_task_that_could_not_work_is_refused_and_not_registered(options, message):
    with pytest.raises(InputError, match=message):
        task(idle, **options)
    assert MINE not in gym.registry


@pytest.mark.parametrize("env_id", [RACING, "racing", "CartPole-v1", "a b", "a:B-v0", None])
def test_an_id_that_is_taken_or_malformed_is_refused(env_id):
    with pytest.raises(InputError, match="env_id = "):
        register_task(env_id, type("Mine", (Episode,), {"judge": idle}))


def test_a_threshold_reaches_gymnasium():
    task(idle, reward_threshold=np.int64(-3))
    assert gym.spec(MINE).reward_threshold == -3
    with pytest.raises(InputError, match="reward_threshold = nan must be a finite number"):
        task(idle, reward_threshold=math.nan)
