import dataclasses
import pickle

import gymnasium as gym
import numpy as np
import pytest
from env_support import PARKING, assert_same, vector
from gymnasium.utils.env_checker import check_env
from tiers import case

from slipangle.agents import evaluate, load_policy
from slipangle.envs import Recorder, load_recording
from slipangle.envs.registry import find_task
from slipangle.physics import InputError, Prop, flat_terrain

LENGTH, WIDTH = 1.68 * 2.31, 1.705
"""Of the roadster."""
YARD = dataclasses.replace(
    flat_terrain(40).with_props(Prop(x=0, y=3, size=(4, 2, 1.4), fixed=True)),
    marks={"bay": (0, 0, 0), "start": (8, 0, 90)},
)
TOWING = [case(None, quick=True), case("caravan", quick=False)]


def make(count, **settings):
    return gym.make_vec(PARKING, count, **{"num_tracks": 8} | settings)


def first_episodes(envs, driver, **options):
    seen, count = envs.reset(seed=0, options=options)[0], envs.num_envs
    ends, returns, successes = np.full(count, "", object), np.zeros(count), np.zeros(count, bool)
    while (going := ends == "").any():
        seen, rewards, _, _, info = envs.step(driver(seen))
        ends, returns = np.where(going, info["end_reason"], ends), returns + rewards * going
        successes |= going & info["is_success"]
    return ends, returns, successes


def holding(*action):
    return lambda seen: np.tile(np.float32(action), (len(seen["observation"]), 1))


def rash(envs):
    """The scripted driver, of whose cars every other one steers at random."""
    driver, random = load_policy("scripted", envs), np.random.default_rng(0)
    noise = np.outer(np.arange(envs.num_envs) % 2, [0.0, 1.0])
    return lambda seen: driver(seen) + noise * random.uniform(-6, 1, noise.shape)


def test_parked_is_inside_the_bay_and_square_to_it_and_at_rest():
    along, across = 0.1 * LENGTH, 0.2 * WIDTH
    poses = {
        (0, 0, 0, 0): True,
        (along - 0.02, 0.02 - across, 0, 0): True,
        (0, 0, 4.5, 0): True,
        (along + 0.02, 0, 0, 0): False,
        (0, -across - 0.02, 0, 0): False,
        (0, 0.02 - across, 2, 0): False,
        (0, 0, 5.5, 0): False,
        (0, 0, 180, 0): False,
        (-0.1, 0, 0, 0.5): False,
    }
    envs, (x, y, heading, speed) = make(len(poses), track=YARD), np.array([*poses]).T
    envs.reset(options={"x": x, "y": y, "heading": np.radians(heading), "speed": speed})
    *_, terminated, _, info = envs.step(np.column_stack([speed / 2.5, 0 * speed]))
    assert terminated.tolist() == info["is_success"].tolist() == [*poses.values()]


def test_a_car_that_only_changes_direction_in_the_bay_is_not_at_rest():
    envs = make(1, track=YARD)
    envs.reset(options={"x": 0, "y": 0, "heading": 0, "speed": 0.3})
    assert not envs.step(np.zeros((1, 2)))[2]
    assert envs.telemetry()["speed"] < 0.05
    assert envs.step(np.zeros((1, 2)))[2]


def test_the_proximity_sensor_gives_the_gaps_to_a_parked_car_and_a_wall():
    envs = make(2, track=YARD, sensors=("proximity",), goals=False)
    gaps = 2.31 * envs.reset(options={"x": [3.5, 17], "y": [0.5, -18.5], "heading": 0})[0]
    beside, ahead, right = 2 - 0.5 - WIDTH / 2, 3 - LENGTH / 2, 1.5 - WIDTH / 2
    by_name = [dict(zip(envs.observation_names, row, strict=True)) for row in gaps]
    assert by_name[0]["proximity.left_rear"] == pytest.approx(beside, abs=1e-3)
    assert by_name[0]["proximity.left_middle"] == pytest.approx(1.5 - LENGTH / 6, abs=1e-3)
    assert by_name[0]["proximity.front"] == by_name[0]["proximity.right_rear"] == pytest.approx(2.31)
    assert by_name[1]["proximity.right_middle"] == pytest.approx(right, abs=1e-3)
    assert by_name[1]["proximity.left_front"] == pytest.approx(ahead, abs=1e-3)


@pytest.mark.parametrize("trailer", TOWING)
def test_the_goals_give_each_steps_reward_and_end_to_the_bit(trailer):
    envs = make(16, trailer=trailer, autoreset_mode="SameStep", rewards={"parked": 3.3})
    driver, seen, reasons = rash(envs), envs.reset(seed=0)[0], set()
    for _ in range(140):
        seen, rewards, terminated, _, info = envs.step(driver(seen))
        assert seen in envs.observation_space
        goals = np.stack([seen["achieved_goal"], seen["desired_goal"]])
        for row in np.flatnonzero(terminated):
            goals[:, row] = [info["final_obs"][row][key] for key in ("achieved_goal", "desired_goal")]
            reasons.add(info["final_info"]["end_reason"][row])
        assert_same(envs.compute_reward(*goals, info), rewards)
        assert_same(envs.compute_terminated(*goals, info), terminated)
        assert not envs.compute_truncated(*goals, info).any()
    assert reasons >= {"parked", "contact"}


def test_any_state_is_a_goal_that_it_meets_unless_it_is_a_failure():
    env = gym.make(PARKING, num_tracks=1).unwrapped
    env.reset(seed=0)
    seen, reward, *_, info = env.step(np.ones(2))
    reached = seen["achieved_goal"]
    assert env.compute_reward(reached, seen["desired_goal"], info) == reward
    assert env.compute_reward(reached, reached, info) == pytest.approx(10)
    failed = reached + np.eye(6)[-1]
    assert env.compute_reward([[failed, reached]] * 3, failed, None) == pytest.approx(
        np.tile([-10, 10], (3, 1))
    )
    assert not hasattr(vector(1), "compute_reward")


@pytest.mark.parametrize("action", [(0, 0), (1, 0), (-1, 0), (0.5, 1), (-0.5, -1), "rocking"])
def test_standing_crashing_circling_and_rocking_earn_less_than_nothing(action):
    envs = make(16, max_episode_steps=100)

    def rock(_):
        return np.outer(np.sign(np.sin(2 * envs.telemetry("time")["time"])), (0.3, 0))

    ends, returns, successes = first_episodes(envs, rock if action == "rocking" else holding(*action))
    assert not successes.any()
    assert returns.max() < 0
    waiting_it_out = -0.1 * 400 / 5
    assert (returns[ends == "contact"] < waiting_it_out).all()


def test_a_car_that_has_touched_anything_has_no_success_even_if_it_may_go_on():
    def nudge_and_stop(seen):
        return np.outer(envs.telemetry("time")["time"] < 0.1, (0.1, 0))

    close = dataclasses.replace(YARD, props=(Prop(x=LENGTH / 2 + 0.505, y=0, size=(1, 1, 1), fixed=True),))
    envs = make(2, track=[YARD, close], disabled_ends="contact")
    ends, _, successes = first_episodes(envs, nudge_and_stop, track=[0, 1], x=0, y=0, heading=0, speed=0.25)
    assert (ends.tolist(), successes.tolist()) == (["parked"] * 2, [True, False])


@pytest.mark.parametrize(("car", "trailer"), [("hatchback", None), ("f1tenth", None), ("tractor", "semi")])
def test_lots_follow_the_vehicles_size_and_leave_the_bay_free(car, trailer):
    def pool(split):
        task = find_task(PARKING)
        return task.courses(32, 0, split, *task.settings(car=car, trailer=trailer).pool_arguments)

    length, width = {"hatchback": (4.4, 1.735), "f1tenth": (0.55, 0.284), "tractor": (14.6, 2.55)}[car]
    assert not {lot.marks["bay"] for lot in pool("train")} & {lot.marks["bay"] for lot in pool("test")}
    assert {lot.name.split("-")[0] for lot in pool("test")} == {"bay", *["parallel"] * (not trailer)}
    for lot in pool("test"):
        pitch = 1.4 * (width if lot.name.startswith("bay") else length)
        beside = sorted(
            prop.x - lot.marks["bay"][0] for prop in lot.props if prop.y * lot.marks["bay"][1] > 0
        )
        assert sorted(sorted(beside, key=abs)[:2]) == pytest.approx([-pitch, pitch], rel=0.2)


def test_a_rollout_a_snapshot_and_a_recording_keep_the_goals(tmp_path):
    envs = make(4)
    policy, seen, start = load_policy("pretrained", envs), envs.reset(seed=0)[0], envs.get_state()
    with Recorder(envs, tmp_path / "drive.parquet", observations=True):
        for _ in range(10):
            seen = envs.step(policy(seen))[0]
    recorded = load_recording(tmp_path / "drive.parquet").episode().observations
    assert_same({key: recorded[key][-1] for key in seen}, {key: each[0] for key, each in seen.items()})
    twin = pickle.loads(pickle.dumps(envs))
    twin.reset(seed=1)
    twin.set_state(start)
    assert_same(twin.rollout(policy, 10).observations, seen)


@pytest.mark.release
@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_the_checkers_pass_and_her_learns_on_the_single_env_and_on_a_batch():
    from stable_baselines3 import SAC, HerReplayBuffer
    from stable_baselines3.common import env_checker

    from slipangle.agents import make_sb3_env

    settings = {"num_tracks": 4, "max_episode_steps": 20}
    check_env(gym.make(PARKING, **settings).unwrapped, skip_render_check=True)
    env_checker.check_env(gym.make(PARKING, **settings).unwrapped, warn=False)
    for env in gym.make(PARKING, **settings), make_sb3_env(PARKING, 4, **settings):
        model = SAC("MultiInputPolicy", env, replay_buffer_class=HerReplayBuffer, buffer_size=999, seed=0)
        rewards = model.learn(120).replay_buffer.sample(256).rewards
        assert rewards.max() > 9, "a goal in hindsight is met, though no car has parked"
        assert model.replay_buffer.rewards.max() <= 0


@pytest.mark.parametrize("trailer", TOWING)
@pytest.mark.parametrize("driver", ["scripted", "pretrained"])
def test_the_shipped_drivers_park_on_unseen_lots(driver, trailer):
    results = evaluate(PARKING, driver, 48, trailer=trailer)
    assert results["success_rate"] >= (0.85 if trailer else 0.95)
    assert results["return_mean"] > 5


@pytest.mark.release
@pytest.mark.parametrize(
    "settings",
    [
        *({"car": car} for car in ("hatchback", "f1tenth", "formula", "truck", "drifter", "crawler")),
        {"car": "tractor", "trailer": "semi"},
        {"actions": ("throttle", "brake", "steer")},
        {"actions": ("throttle", "brake", "steer"), "trailer": "caravan", "control_hz": 20},
    ],
    ids=str,
)
def test_the_scripted_driver_parks_other_vehicles_and_by_the_pedals(settings):
    envs = make(16, max_episode_steps=2000, **settings)
    assert first_episodes(envs, load_policy("scripted", envs))[2].all()


@pytest.mark.release
def test_reversing_with_the_wheel_straight_jack_knifes():
    envs = make(1, track=YARD, trailer="caravan")
    ends = first_episodes(envs, holding(-0.5, 0), x=15, y=-8, heading=0, hitch_angle=0.2)[0]
    assert ends.tolist() == ["jackknife"]


def reward_of(*goals, **settings):
    return make(1, **settings).compute_reward(*goals, {})


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: make(1, track="open-ground"), "is no parking lot; give it marks"),
        (lambda: make(1, trailer="caravan", layout="parallel"), "is for a car alone"),
        (lambda: reward_of([0] * 6, [0] * 4), r"desired_goal has shape \(4,\)"),
        (lambda: reward_of([[0] * 6] * 2, [[0] * 6] * 3), r"achieved_goal has shape \(2, 6\), and"),
        (lambda: reward_of([0] * 6, [0] * 6, rewards={"steering": -1}), "does not follow from the goals"),
        (lambda: load_policy("scripted", make(1, actions=("pedal", "steer"))), "must reverse"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_a_car_that_has_parked_and_then_hits_something_has_no_success():
    envs, had_parked = make(1, track=YARD, disabled_ends="parked"), False
    info = envs.reset(seed=0, options={"x": 0, "y": 0, "heading": 0, "speed": 0})[1]
    while not info["end_reason"][0]:
        had_parked |= info["is_success"][0]
        info = envs.step(np.float32([[had_parked, 0]]))[4]
    assert (had_parked, info["end_reason"][0], info["is_success"][0]) == (True, "contact", False)
