"""Every registered id keeps the contracts of Gymnasium and Stable-Baselines3."""

import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from env_support import (
    GRAND_PRIX,
    MODES,
    OFF_ROAD,
    PIXELS,
    ROAD_IDS,
    SHORT,
    assert_same,
    sensors_for,
    single,
    small,
    vector,
    wild_actions,
)
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from gymnasium.wrappers import vector as wrappers
from stable_baselines3.common.env_checker import check_env as sb3_check_env
from tiers import every_task, quick_on

from slipangle.agents import make_sb3_env

pytestmark = every_task
ROWS = 5


def reference(env_id, mode, **settings):
    return vector(ROWS, env_id, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **settings)


def reset_both(native, sync, mask=None, seed=None):
    # Sync takes the mask out of the dict that it is given, so each gets its own.
    results = [
        envs.reset(seed=seed, options=None if mask is None else {"reset_mask": mask})
        for envs in (native, sync)
    ]
    assert_same(*results)


def name_time_limits(info, limit):
    """Give Sync's info the one thing that a single env cannot know: that `TimeLimit` ended the episode."""
    for part in (info, info.get("final_info")):
        if part is not None:
            part["end_reason"][(part["episode_steps"] == limit) & (part["end_reason"] == "")] = "time_limit"


def test_gymnasiums_checker_passes_without_warnings(env_id):
    check_env(single(env_id).unwrapped)


def test_sb3s_checker_passes_without_warnings(env_id):
    if env_id == PIXELS:  # Its pedals run from 0 to 1, as CarRacing's do.
        warnings.filterwarnings("ignore", "We recommend you to use a symmetric")
    sb3_check_env(single(env_id), skip_render_check=False)


@pytest.mark.parametrize("partial_resets", [False, True])
@pytest.mark.parametrize("mode", MODES)
def test_the_native_env_equals_sync_vector_env(env_id, mode, partial_resets):
    settings = SHORT | {"max_episode_steps": 30}
    native, sync = vector(ROWS, env_id, autoreset_mode=mode, **settings), reference(env_id, mode, **settings)
    reset_both(native, sync, seed=3)
    random, ends = np.random.default_rng(0), np.zeros(2, int)
    for step, actions in enumerate(wild_actions(200, ROWS)):
        expected = sync.step(actions)
        name_time_limits(expected[4], 30)
        assert_same(native.step(actions), expected, f"step {step}")
        ends += expected[2].sum(), expected[3].sum()
        ended = expected[2] | expected[3]
        mask = ended & (mode == "Disabled")
        if partial_resets:
            mask |= random.random(ROWS) < np.where(ended, 0.5, 0.01)
        if mask.any():
            reset_both(native, sync, mask, seed=step if partial_resets and step % 2 else None)
    assert ends.all()


def test_the_three_interfaces_give_one_trajectory(env_id):
    settings = small(env_id) | SHORT | {"max_episode_steps": 30}
    alone, native = single(env_id, **settings), vector(3, env_id, autoreset_mode="SameStep", **settings)
    sb3 = make_sb3_env(env_id, 3, seed=10, **settings)
    observations, ends = native.reset(seed=10)[0], 0
    assert_same(sb3.reset(), observations)
    assert_same(alone.reset(seed=12)[0], observations[2])
    for actions in wild_actions(150, 3):
        observations, rewards, terminated, truncated, info = native.step(actions)
        *results, infos = sb3.step(actions)
        assert_same(results, [observations, rewards.astype(np.float32), terminated | truncated])
        observation, *rest, _ = alone.step(actions[2])
        assert rest == [rewards[2], terminated[2], truncated[2]]
        if terminated[2] or truncated[2]:
            assert_same([info["final_obs"][2], infos[2]["terminal_observation"]], [observation] * 2)
            observation, ends = alone.reset()[0], ends + 1
        assert_same(observation, observations[2])
    assert ends >= 5


def test_with_autoreset_disabled_an_ended_row_must_be_reset(env_id):
    envs = vector(2, env_id, autoreset_mode="Disabled", max_episode_steps=1)
    envs.reset(seed=0)
    envs.step(np.zeros(envs.action_space.shape))
    envs.reset(options={"reset_mask": np.array([True, False])})
    with pytest.raises(ResetNeeded, match=r"rows \[1\]"):
        envs.step(np.zeros(envs.action_space.shape))


def test_seeds_of_every_kind(env_id):
    def first(seed):
        return vector(3, env_id, **SHORT).reset(seed=seed)[0]

    for seeds in (np.int64(7), [7, 8, 9], np.arange(7, 10)):
        assert_same(first(seeds), first(7))
    assert_same(single(env_id, **SHORT).reset(seed=np.int64(8))[0], first(7)[1])
    huge = [2**32, 2**63, 2**64, 2**128]
    assert len({first(seed)[0].tobytes() for seed in [0, *huge, None, None]}) == len(huge) + 3
    assert_same(single(env_id, **SHORT).reset(seed=2**64)[0], first(2**64 - 1)[1])


def test_a_seed_of_none_carries_on_the_rows_stream(env_id):
    envs, twin = vector(2, env_id, **SHORT), vector(2, env_id, **SHORT)
    first = envs.reset(seed=0)[0]
    twin.reset(seed=0)
    mixed = envs.reset(seed=[0, None])[0]
    assert_same([mixed[0], mixed[1]], [first[0], twin.reset()[0][1]])
    assert not np.array_equal(mixed[1], first[1])


@pytest.mark.parametrize("limit", quick_on([7], [None, -1, 7]))
def test_the_step_limit_means_the_same_in_both_interfaces(env_id, limit):
    registered = gym.spec(env_id).max_episode_steps
    settings = {"max_episode_steps": limit, "stall_time": 1e6}
    settings["track"] = {OFF_ROAD: "open-ground"}.get(
        env_id, "proving-ground" if env_id in ROAD_IDS else None
    )
    settings |= {"flag_time": 1e6, "grid": 2} if env_id == GRAND_PRIX else {}
    alone, envs = single(env_id, **settings), vector(1, env_id, **settings)
    for env in (alone, envs):
        env.reset(seed=0)
        coast = np.zeros(env.action_space.shape, np.float32)
        last = next((step for step in range(1, registered + 9) if env.step(coast)[3]), None)
        assert last == {None: registered, -1: None, 7: 7}[limit]


def test_spaces_and_metadata_belong_to_the_instance(env_id):
    made = [vector(3, env_id, autoreset_mode=mode, control_hz=30) for mode in [*MODES, *AutoresetMode]]
    for envs, mode in zip(made, [*MODES, *AutoresetMode], strict=True):
        assert envs.metadata["autoreset_mode"] is AutoresetMode(mode)
        assert envs.metadata["render_fps"] == 30
    default, alone = vector(3, env_id), single(env_id)
    assert default.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    assert default.metadata["render_fps"] == alone.metadata["render_fps"] == default.settings.control_hz
    assert default.observation_space == batch_space(alone.observation_space, 3)
    assert default.action_space == batch_space(alone.action_space, 3)


def test_render_gives_a_tuple_of_frames_and_close_may_be_repeated(env_id):
    envs = vector(3, env_id, render_mode="rgb_array", render_size=(96, 64), **SHORT)
    envs.reset(seed=0)
    frames = envs.render()
    assert isinstance(frames, tuple)
    assert [(frame.shape, frame.dtype) for frame in frames] == [((64, 96, 3), np.uint8)] * 3
    assert len({frame.tobytes() for frame in frames}) == 3
    envs.close()
    envs.close()
    assert envs.closed


def test_a_spec_stored_as_json_makes_the_same_env(env_id):
    settings = {"sensors": sensors_for(env_id, "road", "motion"), "rewards": {"crash": -1.0}}
    tracks = ["oval", "circuit-1"] if env_id in ROAD_IDS else None
    settings["track"] = ["terrain-1", "open-ground"] if env_id == OFF_ROAD else tracks
    alone, envs = single(env_id, **settings), vector(2, env_id, autoreset_mode="SameStep", **settings)
    for env, make in ((alone, gym.make), (envs, gym.make_vec)):
        remade = make(EnvSpec.from_json(env.spec.to_json()))
        assert (remade.unwrapped.settings, remade.metadata) == (env.unwrapped.settings, env.metadata)
        assert_same(remade.reset(seed=0), env.reset(seed=0))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_as_the_original_would(env_id, clone):
    envs = vector(3, env_id, render_mode="rgb_array", render_size=(96, 64), **SHORT)
    alone, actions = single(env_id, start="anywhere", control_hz=20), wild_actions(80, 3)
    for env, taken in ((envs, actions), (alone, actions[:30, 0])):
        env.reset(seed=0)
        for action in taken[:20]:
            env.step(action)
        envs.render()
        twin = clone(env)
        expected = [env.step(action) for action in taken[20:]], env.reset()
        assert_same(([twin.step(action) for action in taken[20:]], twin.reset()), expected)
    assert twin.spec.id == env_id


def test_every_info_has_the_same_keys_and_plain_types(env_id):
    env = single(env_id, **SHORT)
    infos = [env.reset(seed=0)[1]]
    for action in wild_actions(200, 1)[:, 0]:
        *_, terminated, _, info = env.step(action)
        infos += [info, env.reset(options={"minari_autoseed": False})[1]] if terminated else [info]
    (kinds,) = {tuple((key, type(value)) for key, value in info.items()) for info in infos}
    assert {kind for _, kind in kinds} <= {bool, int, float, str, dict}
    assert "episode" not in infos[0]
    assert len(infos) > 201


def test_gymnasiums_wrappers_report_the_episodes_that_the_env_does(env_id):
    envs = wrappers.NormalizeObservation(vector(ROWS, env_id, **SHORT))
    envs = wrappers.DictInfoToList(wrappers.RecordEpisodeStatistics(envs))
    envs.reset(seed=0)
    infos = [
        info for actions in wild_actions(80, ROWS) for info in envs.step(actions)[4] if "episode" in info
    ]
    assert len(infos) >= ROWS
    for info in infos:
        assert info["episode"]["l"] == info["episode_steps"]
        assert info["episode"]["r"] == pytest.approx(info["episode_return"], abs=1e-4)
