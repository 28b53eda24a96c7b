"""Opponents of every kind, and one race through every interface."""

import copy
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
from env_support import GRAND_PRIX, ROOT, assert_same, single, vector, wild_actions
from pettingzoo.test import parallel_api_test, parallel_seed_test

from slipangle.agents import load_policy, make_sb3_env
from slipangle.envs import parallel_env
from slipangle.envs.policies.finding import SHIPPED
from slipangle.physics import InputError

ALONE = str(SHIPPED / "Racing-v1.npz")
RACE = {"grid": 3, "num_tracks": 4, "max_wrecks": None, "start": "scattered"}
PLACES = ("x", "y", "yaw", "position", "contacts")


def places(envs):
    return envs.unwrapped.telemetry(*PLACES, all_cars=True)


def driven(envs, driver, steps=120):
    observations = envs.reset(seed=3)[0]
    for _ in range(steps):
        observations = envs.step(driver(observations))[0]
    return places(envs)


@pytest.mark.parametrize("name", ["scripted", "expert"])
def test_a_scripted_opponent_drives_as_the_same_driver_does_from_outside(name):
    inside, outside = (
        vector(1, GRAND_PRIX, opponents=name, **RACE),
        vector(3, GRAND_PRIX, opponents="self", **RACE),
    )
    assert_same(*(driven(envs, load_policy(name, envs)) for envs in (inside, outside)))


def test_a_stored_policy_drives_alike_in_the_kernel_as_a_function_and_as_a_row():
    sensors = vector(1, "slipangle/Racing-v1").settings.sensors
    rows = vector(3, GRAND_PRIX, opponents="self", sensors=sensors, **RACE)
    policy = load_policy(ALONE, rows)
    wanted = driven(rows, policy)
    assert (rows.telemetry()["progress"] > 100).any()
    for opponents in ALONE, policy, lambda seen: policy(seen), ["self", ALONE]:
        envs = vector(
            2 if isinstance(opponents, list) else 1, GRAND_PRIX, opponents=opponents, sensors=sensors, **RACE
        )
        assert_same(driven(envs, policy), wanted)


@pytest.mark.parametrize(
    "settings",
    [
        {"sensors": "range_finders", "actions": ("speed", "steer_angle"), "control_hz": 20},
        {"observation_noise": 3.0, "action_delay": 5, "observation_delay": 5, "discrete": True},
    ],
)
def test_opponents_keep_their_own_sensors_channels_and_rate(settings):
    envs = vector(
        4, GRAND_PRIX, opponents=[ALONE, "expert"], start_position="last", **settings | {"max_wrecks": None}
    )
    envs.reset(seed=0)
    for _ in range(15 * envs.settings.control_hz):
        envs.step(np.full(4, 10) if "discrete" in settings else np.tile([-1.0, 0.0], (4, 1)))
    now = envs.telemetry("progress", "wrecks", all_cars=True)
    assert (now["progress"].reshape(4, 3) > 150).tolist() == [[False, True, True]] * 4
    assert now["wrecks"].reshape(4, 3)[:, 1:].sum() <= 1


def test_a_policy_that_commands_speed_from_lidar_races_a_car_on_pedals():
    example = ROOT / "examples" / "f1tenth"
    settings = {"car": example / "car.toml", "track_generator": "indoor-v1", "control_hz": 100}
    envs = vector(2, GRAND_PRIX, grid=2, opponents=example / "policy.npz", start_position="last", **settings)
    driven(envs, load_policy("scripted", envs), 400)
    assert (envs.telemetry("progress", all_cars=True)["progress"] > 5).all()


def test_opponents_change_between_steps_and_copies_keep_them():
    envs = vector(2, GRAND_PRIX, opponents=lambda seen: np.zeros((len(seen), 4)), max_wrecks=None)
    assert not driven(envs, lambda seen: np.zeros((2, 4)), 10)["contacts"].any()
    assert envs.telemetry("speed", all_cars=True)["speed"].max() < 0.5
    with pytest.raises(InputError, match="rollout runs no Python"):
        envs.rollout(np.zeros((1, 2, 4)))
    envs.set_opponents([ALONE, "scripted"])
    twin = copy.deepcopy(envs)
    envs.rollout(np.zeros((15, 2, 4)))
    for _ in range(15):
        twin.step(np.zeros((2, 4)))
    assert_same(places(twin), places(envs))
    assert (envs.telemetry("speed", all_cars=True)["speed"] > 1).any()


def test_a_file_is_read_again_whenever_it_is_set(tmp_path):
    envs = vector(1, GRAND_PRIX, opponents=(file := shutil.copy(ALONE, tmp_path)))
    Path(file).write_text("overwritten")
    with pytest.raises(InputError, match="is not a slipangle policy"):
        envs.set_opponents(file)


def test_a_function_that_takes_over_sees_at_once():
    envs, seen = vector(1, GRAND_PRIX, sensors="lidar"), []
    envs.reset(seed=0)
    envs.set_opponents(lambda scans: seen.append(scans) or np.zeros((2, 4)))
    envs.step(np.zeros((1, 4)))
    assert (seen[0].min(axis=1) < 0.5).all()


def test_sb3_gives_each_row_its_whole_race():
    envs = make_sb3_env(GRAND_PRIX, 4, seed=0, opponents=["self", "scripted"], **RACE)
    seen = envs.reset()
    assert [sorted(each["position"]) for each in envs.env_method("telemetry", "position", all_cars=True)] == [
        [1, 2, 3]
    ] * 4
    assert_same(
        envs.env_method("set_state", envs.env_method("get_state", indices=3)[0]), [*seen[[2, 3, 2, 3]]]
    )


def test_an_opponent_that_does_not_fit_is_named():
    with pytest.raises(InputError, match=r"opponents\[1\]: acts at 20 Hz, so control_hz must be a multiple"):
        single(GRAND_PRIX, opponents=["expert", SHIPPED / "Racing-v0.npz"])
    with pytest.raises(InputError, match=r"opponents\[0\]: was trained on other observations"):
        single(GRAND_PRIX, opponents=ALONE, car="truck")
    env = single(GRAND_PRIX, opponents=lambda seen: np.zeros(4), skill=np.array([0.5, 1.0]))
    with pytest.raises(InputError, match="give its name"):
        env.unwrapped.set_opponents(load_policy("scripted", env))
    env.reset()
    with pytest.raises(InputError, match=r"opponents: action has shape \(4,\); expected \(2, 4\)"):
        env.step(np.zeros(4))


@pytest.mark.parametrize("grid", [3, 8])
def test_a_race_is_the_same_in_any_rows_and_through_every_interface(grid):
    settings = RACE | {"grid": grid, "opponents": "self", "max_episode_steps": 60}
    tape, races = wild_actions(60, grid), 32 * (16 // grid) + 1
    many = vector(grid * races, GRAND_PRIX, threads=2, **settings)
    sb3, zoo = make_sb3_env(GRAND_PRIX, grid, seed=7, **settings), parallel_env(GRAND_PRIX, **settings)
    seeds = np.arange(grid * races).reshape(races, grid) + 100
    seeds[[1, -1]] = 7 + np.arange(grid)
    first = many.reset(seed=seeds.ravel())[0].reshape(races, grid, -1)
    for seen in first[-1], sb3.reset(), np.array([*zoo.reset(seed=7)[0].values()]):
        assert_same(seen, first[1])
    for actions in tape[:-1]:
        seen, rewards = (
            each.reshape(races, grid, -1) for each in many.step(np.tile(actions, (races, 1)))[:2]
        )
        by_agent = [
            np.array([*each.values()]) for each in zoo.step(dict(zip(zoo.agents, actions, strict=True)))[:2]
        ]
        for own_seen, own_rewards in (seen[-1], rewards[-1, :, 0]), sb3.step(actions)[:2], by_agent:
            assert_same([own_seen, own_rewards.astype(float)], [seen[1], rewards[1, :, 0]])
    assert all(zoo.step(dict(zip(zoo.agents, tape[-1], strict=True)))[3].values())
    assert zoo.agents == []


@pytest.mark.parametrize("settings", [{}, {"discrete": True, "opponents": ["self", "expert"], "grid": 5}])
def test_pettingzoos_own_checks_pass(settings):
    def make():
        return parallel_env(GRAND_PRIX, **RACE | {"max_wrecks": 1, "stall_time": 1.0} | settings)

    with warnings.catch_warnings(action="error"):
        parallel_api_test(env := make(), 300)
        parallel_seed_test(make)
    assert env.state() in env.state_space


def test_the_parallel_env_names_what_is_wrong():
    with pytest.raises(InputError, match="never meet"):
        parallel_env("Racing-v1")
    env = parallel_env(**RACE)
    env.reset()
    with pytest.raises(InputError, match="must be a dict with car_0, car_1, car_2"):
        env.step({"car_0": np.zeros(4)})


@pytest.mark.parametrize("opponents", ["self", "scripted", ["self", ALONE]])
def test_a_snapshot_of_one_race_replays_in_all(opponents):
    size = len(vector(6, GRAND_PRIX, opponents=opponents, **RACE).settings.lineup.seats)
    envs, tape = (
        vector(7 * size, GRAND_PRIX, opponents=opponents, **RACE),
        np.tile(wild_actions(80, size), (1, 7, 1)),
    )
    envs.reset(seed=0)
    envs.rollout(tape[:40])
    snapshot = envs.get_state(2 * size + np.arange(size))
    envs.rollout(tape[40:])
    wanted = {name: np.tile(values[6:9], 7) for name, values in places(envs).items()}
    envs.set_state(snapshot)
    envs.rollout(tape[40:])
    assert_same(places(envs), wanted)
