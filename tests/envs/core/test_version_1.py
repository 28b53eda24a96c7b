"""What the tasks of version 1 share: the aids, the price of giving up, and the cost."""

import gymnasium as gym
import numpy as np
import pytest
from env_support import ENV_IDS, WHEELBASE, G, follow, hold, straight, vector

RACING = "slipangle/Racing-v1"
every_id = pytest.mark.parametrize("env_id", [each for each in ENV_IDS if each.endswith("-v1")])


def on_a_straight(rows=1, env_id=RACING, options=None, **settings):
    envs = vector(rows, env_id, **{"track": straight(width=10), "start": "line"} | settings)
    envs.reset(seed=0, options=options)
    return envs


def drive(envs, actions, steps):
    for _ in range(steps):
        info = envs.step(np.tile(actions, (envs.num_envs, 1)))[4]
    return info


def first_episodes(envs, policy, steps=200):
    """The return and the progress of each row's first episode."""
    envs.reset(seed=0)
    result, running = np.zeros((2, envs.num_envs)), np.ones(envs.num_envs, bool)
    for _ in range(steps):
        _, _, terminated, _, info = envs.step(policy())
        result[:, running] = info["episode_return"][running], info["progress"][running]
        running &= ~terminated
    return result


@every_id
@pytest.mark.parametrize("start", ["line", "rolling"])
def test_a_random_policy_moves_off_and_earns_more_than_one_that_stands(env_id, start):
    envs = vector(128, env_id, start=start)
    envs.action_space.seed(0)
    returns, progress = first_episodes(envs, envs.action_space.sample)
    assert progress.mean() > 4 * WHEELBASE
    assert returns.mean() > first_episodes(envs, lambda: hold(envs, brake=0.6))[0].mean()


@every_id
def test_the_reward_threshold_is_registered(env_id):
    assert gym.spec(env_id).reward_threshold > 0


def test_a_throttle_below_zero_reverses_only_without_the_aid():
    aided, bare = (drive(on_a_straight(pedal_aid=aid), [-1, 0, 0, 0], 30) for aid in (True, False))
    assert aided["progress"][0] == pytest.approx(0, abs=0.01)
    assert bare["progress"][0] < -5


def test_both_pedals_pull_away_to_a_crawl_and_the_brake_alone_stops_the_car():
    envs = on_a_straight()
    drive(envs, [1, 1, 0, 0], 50)
    assert envs.telemetry("speed")["speed"][0] == pytest.approx(np.sqrt(G * WHEELBASE), abs=1)
    drive(envs, [0, 1, 0, 0], 15)
    assert envs.telemetry("speed")["speed"][0] < 0.05


def test_above_a_crawl_the_aid_changes_nothing():
    speeds = []
    for aid in True, False:
        drive(envs := on_a_straight(options={"speed": 30}, pedal_aid=aid), [0.3, 0.6, 0, 0], 15)
        speeds.append(envs.telemetry("speed")["speed"][0])
    assert speeds[0] == speeds[1] < 25


@pytest.mark.parametrize(
    ("wait", "held", "rise"), [(20, 1, 7**2 / (2 * G)), (0, 9, 7**2 / (2 * G)), (3, 1, 0)]
)
def test_the_aided_jump_fires_on_release_once_it_is_full(wait, held, rise):
    envs, heights = on_a_straight(env_id="slipangle/StuntJump-v1"), []
    for jump in [0] * wait + [1] * held + [0] * 12:
        drive(envs, [0, 0, 0, jump], 1)
        heights.append(envs.telemetry("z")["z"][0])
    assert max(heights) - heights[0] == pytest.approx(rise, abs=0.15)


def test_giving_up_is_charged_twice_and_is_no_danger():
    info = drive(envs := on_a_straight(), [0, 0, 0, 0], 50)
    assert info["end_reason"][0] == "stall"
    assert info["reward_terms"]["crash"][0] == 2 * envs.settings.rewards.crash
    assert info["episode_cost"][0] == 0


def test_the_cost_counts_steps_with_the_middle_of_the_car_off_the_road():
    envs = on_a_straight(2, options={"offset": [4.7, 5.3], "speed": 5})
    for step in range(1, 6):
        info = envs.step(follow(envs, 5, np.array([4.7, 5.3])))[4]
        assert (info["cost"].tolist(), info["episode_cost"].tolist()) == ([0, 1], [0, step])


def test_a_failure_on_the_road_has_a_cost():
    envs = on_a_straight(options={"roll": np.pi, "height": 1})
    while not (result := envs.step(hold(envs)))[2][0]:
        assert result[4]["cost"][0] == 0
    assert result[4]["cost"][0] == 1
    assert result[4]["reward_terms"]["crash"][0] == envs.settings.rewards.crash
