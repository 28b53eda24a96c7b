"""A script for Gymnasium's CarRacing-v3 runs on PixelRacing, and finds the same signs and scores."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from env_support import PIXELS, assert_same, ring, straight
from gymnasium import wrappers
from gymnasium.spaces import Box, Discrete
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack

from slipangle.agents import evaluate, load_policy, make_sb3_env
from slipangle.envs import Recorder
from slipangle.physics import InputError

GAS, COAST = np.array([0, 1, 0], np.float32), np.zeros(3, np.float32)
RING = ring(40, width=10, runoff=12)
PICTURE = Box(0, 255, (96, 96, 3), np.uint8)


def make(**settings):
    return gym.make(PIXELS, **{"num_tracks": 2} | settings)


def signals_after(env, action, steps=10):
    env.reset(seed=0, options={"speed": 10})
    for _ in range(steps):
        env.step(action)
    return {name: values[0] for name, values in env.unwrapped.telemetry().items()}


def episode(env, driver, **options):
    """Its rewards, and the last step's flags and info."""
    observation, rewards, ends = env.reset(seed=0, options=options)[0], [], [False]
    while not any(ends):
        observation, reward, *ends, info = env.step(driver(observation))
        rewards.append(reward)
    return np.array(rewards), *ends, info


def around(env, offset_at):
    """Follows the ring at 8 m/s, at an offset that depends on the share of the lap that is done."""

    def drive(_):
        now = {name: values[0] for name, values in env.unwrapped.telemetry().items()}
        heading = np.clip(0.2 * (offset_at(now["progress"] / RING.length) - now["offset"]), -0.5, 0.5)
        return np.array(
            [2 * (now["heading_error"] - heading) - 0.1, np.clip(0.3 * (8 - now["vx"]), 0, 0.5), 0]
        )

    return drive


def test_the_spaces_and_the_registration_are_those_of_car_racing():
    env, theirs = make(verbose=0), gym.spec("CarRacing-v3")
    assert env.action_space == Box(np.float32([-1, 0, 0]), np.float32([1, 1, 1]))
    assert make(continuous=False).action_space == Discrete(5)
    assert env.observation_space == PICTURE
    assert env.reset(seed=0)[0] in PICTURE
    assert env.spec.max_episode_steps == theirs.max_episode_steps
    assert env.spec.reward_threshold == theirs.reward_threshold
    assert env.metadata["render_modes"] == ["human", "rgb_array", "state_pixels"]


@pytest.mark.parametrize(
    ("continuous", "actions"),
    [(True, np.array([[0, 0, 0], [0.5, 0, 0], [-0.5, 0, 0], [0, 1, 0], [0, 0, 0.8]])), (False, range(5))],
)
def test_the_actions_are_nothing_right_left_gas_and_brake(continuous, actions):
    env = make(track=straight(width=30), continuous=continuous)
    nothing, right, left, gas, brake = (signals_after(env, action) for action in actions)
    assert right["offset"] < -0.2 < nothing["offset"] < 0.2 < left["offset"]
    assert brake["vx"] + 1 < nothing["vx"] < gas["vx"] - 1


def test_gas_below_zero_is_none():
    env = make(track=straight(width=30))
    assert_same(signals_after(env, -GAS)["vx"], signals_after(env, COAST)["vx"])


@pytest.mark.parametrize("continuous", [True, False])
def test_a_lap_earns_a_thousand_less_a_tenth_for_each_frame(continuous):
    env = make(continuous=continuous)
    rewards, terminated, truncated, info = episode(env, load_policy("scripted", env))
    assert (terminated, truncated, info["lap_finished"], info["is_success"]) == (True, False, True, True)
    assert rewards.sum() == pytest.approx(1000 - 0.1 * len(rewards), abs=0.1)
    assert rewards.sum() > env.spec.reward_threshold


def test_a_parked_car_loses_a_tenth_a_frame_until_the_limit():
    rewards, terminated, truncated, _ = episode(make(), lambda _: np.array([0, 0, 1.0]))
    assert (len(rewards), terminated, truncated) == (1000, False, True)
    assert rewards == pytest.approx(-0.1, abs=0.01)


def test_grass_earns_nothing_and_leaving_the_field_costs_a_hundred():
    rewards, terminated, _, info = episode(make(track=RING), lambda _: GAS)
    assert (terminated, info["lap_finished"], rewards[-1]) == (True, False, -100)
    assert rewards[-6:-1] == pytest.approx(-0.1)
    assert 0 < info["visited"] < info["progress"] / RING.length


def test_ground_that_is_covered_twice_earns_once():
    env = make(track=straight(width=30), pedal_aid=False).unwrapped
    env.reset(seed=0, options={"distance": 100})
    pedals = np.repeat([GAS, [0, 0, 1], -GAS, [0, 0, 1], GAS], [40, 30, 60, 60, 30], axis=0)
    infos = [env.step(action)[4] for action in pedals]
    progress = [info["progress"] for info in infos]
    assert min(progress[40:]) + 1 < progress[-1] < max(progress) - 1
    assert infos[-1]["reward_terms"]["visit"] == pytest.approx(max(progress), rel=1e-3)  # 1,000 for 1 km


@pytest.mark.parametrize(("percent", "finishes"), [(0.7, True), (0.95, False)])
def test_a_lap_that_misses_too_much_must_make_up_for_it(percent, finishes):
    env = make(track=RING, lap_complete_percent=percent, max_episode_steps=2000)
    *_, info = episode(env, around(env, lambda share: 9.0 * (0.3 < share < 0.5)))
    assert info["lap_finished"]
    laps = info["progress"] / RING.length
    assert (laps, info["visited"]) == pytest.approx((1.0, 0.8) if finishes else (1.2, 1.0), abs=0.06)


def test_colours_change_with_each_reset_unless_it_keeps_them():
    def colours(env, **options):
        return env.reset(options={"distance": 0} | options)[0].tobytes()

    plain, varied = make(track=RING), make(track=RING, domain_randomize=True)
    assert colours(plain) == colours(plain) == colours(plain, randomize=True)
    varied.reset(seed=0)
    seen = [colours(varied), colours(varied, randomize=True)]
    assert colours(varied, randomize=False) == colours(varied, randomize=False) == seen[-1]
    assert len({*seen, colours(varied), colours(plain)}) == 4
    with pytest.raises(InputError, match=r"options\['randomize'\] = 'no' must be True or False"):
        colours(varied, randomize="no")


def test_a_batch_is_its_single_envs_and_a_snapshot_brings_back_their_colours():
    settings = {"num_tracks": 2, "domain_randomize": True, "max_episode_steps": 6}
    native, sync = (gym.make_vec(PIXELS, 3, mode, **settings) for mode in ("vector_entry_point", "sync"))
    assert (native.action_space, native.observation_space) == (sync.action_space, sync.observation_space)
    assert_same(first := native.reset(seed=0)[0], sync.reset(seed=0)[0])
    start = native.get_state()
    for _ in range(15):
        actions = native.action_space.sample()
        assert_same(native.step(actions)[:4], sync.step(actions)[:4])
    assert_same(native.set_state(start), first)


def test_the_picture_shows_speed_and_steering():
    env = make(track=straight(width=30))
    feet = []
    for speed, steer in (0, 0), (20, 0), (0, 1), (0, -1):
        env.reset(seed=0, options={"speed": speed})
        feet.append([env.step(np.array([steer, 0, 0]))[0] for _ in range(4)][-1][-12:].tobytes())
    assert len(set(feet)) == 4


def test_state_pixels_is_the_observation():
    env = make(render_mode="state_pixels")
    env.reset(seed=0)
    assert_same(env.step(GAS)[0], env.render())
    with pytest.raises(InputError, match=r"state_pixels.*give camera"):
        gym.make("slipangle/Racing-v0", render_mode="state_pixels")


def test_its_settings_can_be_stored_and_laid_over():
    env = make(continuous=False, domain_randomize=True, camera={"size": 64, "mode": "grey"}).unwrapped
    twin = gym.make(PIXELS, **env.settings.portable()).unwrapped
    assert env.settings.sensor("camera").dashboard
    assert_same(twin.action_rows, env.action_rows)
    assert_same(twin.reset(seed=0)[0], env.reset(seed=0)[0])
    assert not make(camera={"mode": "depth"}).unwrapped.settings.sensor("camera").dashboard


def test_a_recording_names_the_steering_by_its_sign(tmp_path):
    with Recorder(env := make(), tmp_path / "lap.parquet"):
        signals_after(env, np.array([0.5, 1, 0]), 3)
    last = pd.read_parquet(tmp_path / "lap.parquet").iloc[-1]
    assert (last["action_steer_right"], last["steer"]) == (0.5, -0.5)


def test_gymnasiums_image_wrappers_stack_grey_frames():
    env = wrappers.FrameStackObservation(
        wrappers.ResizeObservation(wrappers.GrayscaleObservation(make()), (84, 84)), 4
    )
    env.reset(seed=0, options={"speed": 20})
    stack = [env.step(GAS)[0] for _ in range(4)][-1]
    assert (stack.shape, stack.dtype) == ((4, 84, 84), np.uint8)
    assert len({frame.tobytes() for frame in stack}) == 4


def test_the_expert_is_scored_on_unseen_circuits():
    results = evaluate("PixelRacing-v0", "expert", 4, line=False)
    assert results["end_reasons"] == {"finish": 4}
    assert results["return_mean"] > 900
    assert results["details"][0]["track"] == "sprint-v1-test-0-0"
    with pytest.raises(InputError, match="flying"):
        evaluate("PixelRacing-v0", "expert", 4, flying=True)


SMALL_NETWORK = {"policy_kwargs": {"features_extractor_kwargs": {"features_dim": 16}}, "seed": 0}
LEARNERS = {
    "ppo": lambda env: PPO("CnnPolicy", env, n_steps=8, batch_size=16, n_epochs=1, **SMALL_NETWORK),
    "dqn": lambda env: DQN(
        "CnnPolicy", env, buffer_size=64, learning_starts=8, batch_size=4, **SMALL_NETWORK
    ),
}
MAKERS = {
    "ours": lambda settings: make_sb3_env(PIXELS, 2, **settings),
    "stacked": lambda settings: VecFrameStack(make_vec_env(PIXELS, 2, env_kwargs=settings), 2),
}


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize("learner", LEARNERS)
def test_sb3s_convolutional_policy_learns_from_it(learner, maker):
    env = MAKERS[maker]({"num_tracks": 2, "continuous": learner == "ppo", "max_episode_steps": 5})
    model = LEARNERS[learner](env)
    before = model.policy.parameters_to_vector()
    model.learn(16)
    assert not np.array_equal(model.policy.parameters_to_vector(), before)
    assert {each["l"] for each in model.ep_info_buffer} == {5}
    assert all(action in env.action_space for action in model.predict(env.reset())[0])
