"""A car's trajectory depends on its seed and its actions, and on nothing else."""

import numpy as np
import pytest
from env_support import (
    ENV_IDS,
    GRAND_PRIX,
    RACING,
    assert_same,
    corrupt,
    fingerprint,
    rough_batch,
    run_python,
    threaded_fingerprint,
    vector,
    wild_actions,
)
from tiers import in_turn, quick_on

STEPS, CARS = 300, 1024
ACTIONS = wild_actions(STEPS, CARS)
WORKERS = """
import functools, multiprocessing, threading
import gymnasium as gym
import env_support

print(env_support.threaded_fingerprint())
assert threading.active_count() > 1
with multiprocessing.get_context("{method}").Pool(1) as pool:
    print(pool.apply_async(env_support.threaded_fingerprint).get(timeout=300))
workers = gym.vector.AsyncVectorEnv([env_support.single], context="{method}")
assert env_support.fingerprint(workers) == env_support.fingerprint(env_support.vector(1))
workers.close()
"""


def drive(cars, env_id=RACING, **settings):
    """The bits of each step by row. Car i always has seed i and column i of the actions."""
    envs, steps, events = rough_batch(len(cars), env_id, **settings), [], []
    envs.reset(seed=list(cars))
    for actions in ACTIONS[:, cars]:
        *results, info = envs.step(actions)
        steps.append(
            np.column_stack([*results, info.get("progress", info["episode_return"])])
            .astype(np.float32)
            .view(np.uint32)
        )
        events.append([*envs.telemetry("wall_contact", "ground_contact").values(), results[2]])
    return np.array(steps), np.array(events)


@pytest.mark.parametrize(("env_id", "mode"), in_turn(["NextStep", "SameStep"]))
def test_a_car_is_the_same_alone_in_any_row_and_on_two_threads(env_id, mode):
    count = CARS // 6 if env_id == GRAND_PRIX else CARS
    bits, events = drive(range(count), env_id, autoreset_mode=mode)
    busiest, calmest = events.sum(axis=0).argmax(axis=1), events[:, :2].any(axis=0).sum(axis=0).argmin()
    cars = [*busiest, calmest, 0, count // 2 - 1, count - 1]
    walls, body, resets = events[..., cars].any(axis=(0, 2))
    assert walls
    assert resets
    assert body or env_id != RACING
    assert not events[..., calmest].any(axis=0)[:2].all()
    for car in cars[:4]:
        assert_same(drive([car], env_id, autoreset_mode=mode)[0], bits[:, [car]])
    for shift in range(7):
        rows = np.roll(cars, shift)
        assert_same(drive(rows, env_id, autoreset_mode=mode)[0], bits[:, rows])
    rows = np.random.default_rng(0).permutation(count)
    assert_same(drive(rows, env_id, threads=2, autoreset_mode=mode)[0], bits[:, rows])


def test_a_car_is_the_same_beside_cars_of_another_model():
    heavy = {"base": "roadster", "chassis": {"mass": 1300}, "gearbox": {"ratios": [3.0, 1.5, 1.0]}}
    mixed = drive([0, 1], car=["roadster", heavy])[0]
    assert_same(mixed[:, :1], drive([0])[0])
    assert_same(mixed[:, 1:], drive([1], car=heavy)[0])


@pytest.fixture(scope="module")
def fresh_fingerprints():
    code = "from env_support import *; print(*(fingerprint(rough_batch(64, each)) for each in ENV_IDS))"
    return dict(zip(ENV_IDS, run_python(code).stdout.split(), strict=True))


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_a_reused_env_equals_one_in_a_new_process(env_id, fresh_fingerprints):
    envs = rough_batch(64, env_id)
    envs.reset(seed=99, options={"track": 1})
    for actions in wild_actions(90, 64, seed=1):
        envs.step(actions)
    corrupt(envs, 3)
    envs.step(actions)
    assert fingerprint(envs) == fresh_fingerprints[env_id]


def test_two_envs_do_not_disturb_each_other():
    def make(**settings):
        envs = vector(2, render_mode="rgb_array", render_size=(96, 64), **settings)
        envs.reset(seed=0)
        return envs

    solo = make(track="circuit-1")
    expected = [(solo.step(actions), solo.render()) for actions in ACTIONS[:30, :2]]
    kept, other = make(track="circuit-1"), make(track="oval", control_hz=10, rewards={"progress": 9})
    for step, actions in enumerate(ACTIONS[:30, :2]):
        if step < 15:
            other.step(-actions)
            other.render()
        elif step == 15:
            other.close()
        assert_same((kept.step(actions), kept.render()), expected[step])


@pytest.mark.parametrize("method", quick_on(["fork", "forkserver"], ["fork", "forkserver", "spawn"]))
def test_workers_start_after_the_parent_has_stepped_on_threads(method):
    assert run_python(WORKERS.format(method=method)).stdout.split() == [threaded_fingerprint()] * 2
