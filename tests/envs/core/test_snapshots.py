import pickle

import numpy as np
import pytest
from env_support import GRAND_PRIX, assert_same, single, vector, wild_actions
from tiers import every_task

from slipangle.physics import InputError, Simulation, Snapshot

ROWS = 20
pytestmark = every_task


def replay(envs, actions):
    return [envs.step(action) for action in actions]


def driven(env_id, mode="NextStep", steps=30, **settings):
    """A batch in mid-drive, with short episodes so that what follows needs the random streams."""
    settings |= {"max_wrecks": None, "wreck_time": 0.5} if env_id == GRAND_PRIX else {}
    envs = vector(ROWS, env_id, autoreset_mode=mode, start="rolling", max_episode_steps=30, **settings)
    envs.reset(seed=1)
    return envs, replay(envs, wild_actions(steps, ROWS))[-1]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_saved_or_pickled_snapshot_replays_exactly_in_a_new_env(env_id, mode, tmp_path):
    envs, last = driven(env_id, mode)
    assert (last[2] | last[3]).any()  # so some resets are pending
    snapshot, actions = envs.get_state(), wild_actions(80, ROWS)
    snapshot.save(tmp_path / "state.npz")
    expected = replay(envs, actions)
    for stored in Snapshot.load(tmp_path / "state.npz"), pickle.loads(pickle.dumps(snapshot)):
        other, _ = driven(env_id, mode, steps=3)
        assert_same(other.set_state(stored), last[0])
        assert_same(replay(other, actions), expected)


def test_one_row_copied_to_many_replays_in_each_and_leaves_the_rest(env_id):
    (envs, last), (twin, _) = driven(env_id, steps=12), driven(env_id, steps=12)
    observations = envs.set_state(envs.get_state(3), rows=[0, 17, 19])
    source = np.where(np.isin(np.arange(ROWS), [0, 17, 19]), 3, np.arange(ROWS))
    assert_same(observations, last[0][source])
    for action in wild_actions(60, ROWS):
        assert_same(envs.step(action[source])[:4], tuple(part[source] for part in twin.step(action)[:4]))


def test_a_planner_branches_from_a_single_env_in_mid_air(env_id):
    settings = {"car": "buggy", "control_hz": 20}
    env, (planner, _) = single(env_id, start="anywhere", **settings), driven(env_id, steps=1, **settings)
    env.reset(seed=0)
    for jump in [1] * 17 + [0] * 5:
        observation = env.step(np.array([1, 0, 0.3, jump], np.float32))[0]
    assert env.unwrapped.telemetry()["airborne"][0]
    snapshot, actions = env.unwrapped.get_state(), wild_actions(8, ROWS)
    planner.set_state(snapshot)
    branches = replay(planner, actions)
    for row in 0, 18:
        assert_same(env.unwrapped.set_state(snapshot), observation)
        assert_same([step[0] for step in replay(env, actions[:, row])], [step[0][row] for step in branches])


def test_indexing_picks_and_repeats_rows(env_id):
    envs, last = driven(env_id, steps=5)
    order = np.arange(ROWS)[::-1] // 2
    assert_same(envs.set_state(envs.get_state()[order]), last[0][order])
    assert [len(row) for row in envs.get_state([4, 5])] == [1, 1]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"car": "sports"}, "another car"),
        ({"track_seed": 9}, "another track"),
        ({"control_hz": 30}, "another control rate"),
        ({"actions": ("steer", "brake", "throttle", "jump")}, "another list of actions"),
    ],
)
def test_a_snapshot_from_elsewhere_is_refused_and_changes_nothing(env_id, settings, cause):
    envs, _ = driven(env_id, steps=2)
    before = envs.telemetry()
    with pytest.raises(InputError, match=cause):
        envs.set_state(driven(env_id, steps=5, **settings)[0].get_state())
    assert_same(envs.telemetry(), before)


def test_wrong_snapshots_and_files_name_their_cause(env_id, tmp_path):
    envs, _ = driven(env_id)
    (tmp_path / "text.npz").write_text("hello")
    for call, message in [
        (lambda: envs.set_state(envs.get_state([0, 1])), "has 2 rows; expected 20, or 1"),
        (lambda: envs.set_state(Simulation().get_state()), "another task"),
        (lambda: envs.get_state([ROWS]), "rows"),
        (lambda: driven(env_id, "SameStep")[0].set_state(envs.get_state()), "episode that has ended"),
        (lambda: Snapshot.load(tmp_path / "text.npz"), "is not a slipangle snapshot file"),
        (lambda: envs.get_state().save(tmp_path / "no/state.npz"), "cannot be written"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_a_damaged_field_is_refused_before_any_is_restored(env_id):
    envs, _ = driven(env_id, steps=5)
    snapshot = envs.get_state()
    snapshot.fields["wheels.load"] = snapshot.fields["wheels.load"][..., :3]
    envs.step(wild_actions(1, ROWS)[0])
    before = envs.telemetry()
    with pytest.raises(InputError, match=r"damaged: wheels\.load"):
        envs.set_state(snapshot)
    assert_same(envs.telemetry(), before)
