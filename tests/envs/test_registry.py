"""`import slipangle` reads the ids from the tasks' source. They must be those of the tasks themselves."""

import gymnasium as gym
from env_support import ENV_IDS, PIXELS

from slipangle.envs import TASKS
from slipangle.envs.registry import BUILT_IN, find_task


def test_each_id_leads_gymnasium_to_its_own_task_limit_and_threshold():
    assert {*ENV_IDS} == BUILT_IN
    for spec in map(gym.spec, ENV_IDS):
        task = find_task(spec.kwargs["task"])
        assert (task.env_id, task.max_episode_steps) == (spec.id, spec.max_episode_steps)
        assert task.reward_threshold == spec.reward_threshold
        assert (spec.reward_threshold is None) or spec.version > 0 or spec.id == PIXELS


def test_the_words_mean_version_0_and_no_later_task_has_one():
    assert [task.env_id[-3:] for task in TASKS.values()] == ["-v0"] * 3
    assert {find_task(env_id) for env_id in BUILT_IN if find_task(env_id).word} == {*TASKS.values()}
