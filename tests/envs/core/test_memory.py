"""Who owns each array, and that memory stays flat."""

import copy
import gc
import sys
import tracemalloc
import weakref

import numpy as np
import pytest
from env_support import ENV_IDS, MODES, SHORT, arrays_in, assert_same, single, vector, wild_actions
from tiers import every_task, in_turn

SMALL_FRAMES = {"render_mode": "rgb_array", "render_size": (96, 64)}


def calls(envs):
    """The result of every kind of call, over several episodes."""
    yield envs.reset(seed=0)
    for actions in wild_actions(30, envs.num_envs):
        result = envs.step(actions)
        ended = result[2] | result[3]
        yield result
        yield envs.telemetry()
        if ended.any():
            yield envs.render()
            yield envs.reset(options={"reset_mask": ended})


@pytest.mark.parametrize("num_envs", [1, 3])
@pytest.mark.parametrize(("env_id", "mode"), in_turn(MODES))
def test_results_never_change_later_and_may_be_overwritten(env_id, mode, num_envs):
    def make():
        return vector(num_envs, env_id, autoreset_mode=mode, max_episode_steps=12, **SHORT, **SMALL_FRAMES)

    kept = [(result, copy.deepcopy(result)) for result in calls(make())]
    for (result, original), overwritten in zip(kept, calls(make()), strict=True):
        assert_same(result, original)
        assert_same(overwritten, original)
        for array in list(arrays_in(overwritten)):
            array[...] = 1


@pytest.mark.parametrize("env_id", ENV_IDS)
@pytest.mark.parametrize(
    "layout", [np.float32, np.float64, np.asfortranarray, lambda a: a.repeat(2, 1)[:, ::2]]
)
def test_inputs_are_never_modified_and_may_have_any_layout(env_id, layout):
    envs, twin, values = vector(3, env_id), vector(3, env_id), 3 * wild_actions(1, 3)[0]
    actions, mask, tracks = layout(values.copy()), np.array([True, False, True]), np.array([0, 1, 2])
    options, seeds = {"reset_mask": mask, "track": tracks}, [4, 5, None]
    for array in (actions, mask, tracks):
        array.flags.writeable = False
    before = copy.deepcopy([actions, options, seeds])
    for each in (envs, twin):
        each.reset(seed=0)
        each.reset(seed=seeds, options=options)
    assert_same(envs.step(actions), twin.step(values))
    assert_same([actions, options, seeds], before)


def growth(action, repeats):
    """Bytes still held after repeating an action, once it has warmed up."""
    tracemalloc.start()
    try:
        sizes = []
        for _ in range(2):
            for _ in range(repeats):
                action()
            gc.collect()
            # Python's own cache of attribute names fills slowly, up to a fixed size.
            getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    return sizes[1] - sizes[0]


@pytest.mark.parametrize(("env_id", "work"), in_turn(["step", "reset", "render", "create"]))
def test_memory_stays_flat(env_id, work):
    envs = vector(2, env_id, autoreset_mode="SameStep", max_episode_steps=5, **SMALL_FRAMES)
    actions = wild_actions(1, 2)[0]

    def create():
        env = single(env_id, **SMALL_FRAMES)
        env.reset(seed=0)
        env.render()
        env.close()

    def render():
        envs.reset(seed=0)
        envs.step(actions)
        envs.render()

    create()
    render()
    action, repeats = {
        "step": (lambda: envs.step(actions), 500),
        "reset": (envs.reset, 500),
        "render": (render, 25),
        "create": (create, 10),
    }[work]
    assert growth(action, repeats) < 20_000


@every_task
def test_a_closed_env_is_freed_with_its_renderer(env_id):
    """A renderer's surfaces are memory that `tracemalloc` cannot see."""
    env = single(env_id, **SMALL_FRAMES)
    env.reset(seed=0)
    env.render()
    batch, renderer = weakref.ref(env.unwrapped.batch), weakref.ref(env.unwrapped.display._renderer)
    env.close()
    gc.collect()
    assert renderer() is None
    del env
    gc.collect()
    assert batch() is None
