"""A picture depends on its own car alone, wherever and whenever it is taken."""

import hashlib
import pickle
import tracemalloc

import numpy as np
import pytest
from env_support import GRAND_PRIX, SHORT, assert_same, corrupt, run_python, sensors_for, vector, wild_actions
from pictures import ID, filming
from tiers import every_task

from slipangle.envs.camera import atlas
from slipangle.physics import InputError

VARIED = {"view": "chase", "size": (40, 50), "randomize": True}
BRIEF = SHORT | {"max_episode_steps": 7, "camera": VARIED}


def film(envs, actions, seed=0):
    return np.array([envs.reset(seed=seed)[0], *(envs.step(each)[0] for each in actions)])


def digest():
    """Of every view and mode, on circuits and among ramps."""
    total = hashlib.sha256()
    for env_id, view in (ID, "top"), (ID, "onboard"), ("slipangle/StuntJump-v1", "chase"):
        for camera in (
            {"randomize": True},
            {"mode": "depth"},
            {"mode": "labels"},
            {"mode": "grey", "smooth": True},
        ):
            total.update(film(filming(8, env_id, camera={"view": view} | camera), wild_actions(20, 8)))
    return total.hexdigest()


@every_task
def test_the_image_comes_beside_the_state_which_it_leaves_as_it_was(env_id):
    sensors = sensors_for(env_id, "motion", "road")
    envs = vector(2, env_id, sensors=sensors, camera={"view": "onboard", "size": 32})
    seen = envs.reset(seed=0)[0]
    assert seen.keys() == {"image", "state"}
    assert seen in envs.observation_space
    assert len(np.unique(seen["image"].reshape(-1, 3), axis=0)) > 10
    other = vector(2, env_id, sensors=sensors, camera=None).reset(seed=0)[0]
    assert_same(seen["state"], other)


def test_pixels_are_the_same_in_any_row_batch_and_thread_count():
    actions = wild_actions(20, 35)
    many = film(filming(35, **BRIEF), actions)
    assert_same(film(filming(35, threads=2, **BRIEF), actions), many)
    for row in (0, 17, 34):
        assert_same(film(filming(1, **BRIEF), actions[:, [row]], row), many[:, [row]])


def test_a_race_looks_the_same_wherever_in_a_block_it_lies():
    race, actions = {"env_id": GRAND_PRIX, "camera": VARIED}, wild_actions(10, 7)
    many = film(filming(7, **race), actions)
    assert_same(film(filming(1, **race), actions[:, [6]], 6), many[:, [6]])


@pytest.mark.release
def test_pixels_are_the_same_on_a_generic_cpu():
    code = "from test_batches import digest; print(digest())"
    features = " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", ()))
    plain = {
        "NUMBA_CPU_NAME": "generic",
        "NPY_DISABLE_CPU_FEATURES": features,
        "OPENBLAS_CORETYPE": "Nehalem",
    }
    assert run_python(code, __file__.rpartition("test_")[0], **plain).stdout.strip() == digest()


@pytest.mark.parametrize("delay", [0, (1, 3)])
def test_the_last_picture_of_an_episode_is_that_of_a_twin_which_does_not_reset(delay):
    settings = BRIEF | {"observation_delay": delay}
    resetting, twin = (filming(20, autoreset_mode=mode, **settings) for mode in ("SameStep", "Disabled"))
    for envs in resetting, twin:
        envs.reset(seed=0)
        envs.step(np.zeros((20, 4)))
        envs.reset(options={"reset_mask": np.arange(20) % 3 == 0})
    for actions in wild_actions(16, 20):
        (seen, *_, info), (last, _, *ends, _) = resetting.step(actions), twin.step(actions)
        for row in np.flatnonzero(ended := ends[0] | ends[1]):
            assert_same(info["final_obs"][row], last[row])
        assert_same(seen, twin.reset(options={"reset_mask": ended})[0] if ended.any() else last)


def test_a_late_picture_is_the_one_of_so_many_steps_ago():
    actions, settings = wild_actions(8, 3), {"camera": VARIED | {"dashboard": True}, "start": "rolling"}
    prompt, late = (film(filming(3, observation_delay=delay, **settings), actions) for delay in (0, 2))
    assert_same(late, prompt[np.maximum(np.arange(9) - 2, 0)])


def test_a_snapshot_brings_back_its_pictures_in_another_row_and_a_pickled_env_goes_on():
    envs, other = (filming(count, observation_delay=1, **BRIEF) for count in (3, 1))
    actions = wild_actions(15, 3)
    seen = film(envs, actions[:5])[-1]
    other.reset(seed=9)
    assert_same(other.set_state(envs.get_state([2])), seen[[2]])
    copy = pickle.loads(pickle.dumps(envs))
    for each in actions[5:]:
        assert_same(copy.step(each)[0], seen := envs.step(each)[0])
        assert_same(other.step(each[[2]])[0], seen[[2]])


def test_a_rollout_ends_on_the_picture_of_as_many_steps():
    envs, actions = filming(3, observation_delay=2, **BRIEF), wild_actions(12, 3)
    stepped = film(envs, actions)[-1]
    envs.reset(seed=0)
    assert_same(envs.rollout(actions, autoreset=True).observations, stepped)


def test_returned_pictures_never_change():
    envs = filming(4, autoreset_mode="SameStep", **BRIEF)
    envs.reset(seed=0)
    kept = [(seen := envs.step(actions)[0], seen.copy()) for actions in wild_actions(12, 4)]
    assert all(np.array_equal(*pair) for pair in kept)


@pytest.mark.parametrize(
    "part_of", [lambda seen: seen[1], np.transpose, memoryview, lambda seen: seen.view("i1")]
)
def test_any_view_of_a_picture_keeps_it_as_it_was(part_of):
    envs = filming(2, **BRIEF)
    envs.reset(seed=0)
    kept = [(part := part_of(envs.step(actions)[0]), np.array(part)) for actions in wild_actions(6, 2)]
    assert all(np.array_equal(*pair) for pair in kept)


@pytest.mark.parametrize("camera", [{"dashboard": True}, {"view": "onboard", "mode": "depth"}])
def test_a_car_that_diverges_has_a_picture_in_the_space_and_leaves_the_others_alone(camera):
    envs, twin = (filming(3, camera=camera) for _ in range(2))
    envs.reset(seed=0), twin.reset(seed=0)
    corrupt(envs, 1)
    seen, wanted = (each.step(np.zeros((3, 4)))[0] for each in (envs, twin))
    assert seen in envs.observation_space
    assert_same(seen[::2], wanted[::2])


@pytest.mark.parametrize("view", ["top", "chase"])
def test_each_row_has_the_view_and_the_body_of_its_own_model(view):
    cars, settings = (
        ["roadster", "hatchback"],
        {"camera": {"view": view}, "randomize": {"chassis.mass": (1e3, 2e3)}},
    )
    both = filming(2, car=cars, num_variants=3, **settings).reset(seed=0)[0]
    for row, car in enumerate(cars):
        assert_same(both[row], filming(car=car, num_variants=3, **settings).reset(seed=row)[0][0])


def test_tracks_that_no_car_is_on_are_dropped_and_made_again(monkeypatch):
    def visits():
        envs = filming(camera={"size": 32, "span": 77})
        return [envs.reset(seed=0, options={"track": track})[0] for track in (0, 1, 2, 0)], len(atlas._IN_USE)

    wanted, all_kept = visits()
    monkeypatch.setattr(atlas, "MOST_BYTES", 0)
    seen, kept = visits()
    assert_same(seen, wanted)
    assert kept <= all_kept - 2


def test_memory_is_the_images_and_little_else():
    camera = {"size": 128}
    envs = filming(2, camera=camera, track="club-circuit")
    envs.reset(seed=0), envs.step(np.zeros((2, 4)))
    tracemalloc.start()
    envs = filming(1000, camera=camera, track="club-circuit")
    envs.reset(seed=0)
    size = envs.step(np.zeros((1000, 4)))[0].nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * size


def test_a_batch_whose_images_would_not_fit_is_refused_before_anything_is_allocated():
    tracemalloc.start()
    with pytest.raises(
        InputError, match=r"num_envs = 1,000,000 needs 183.1 GiB for the camera.* 10,922 envs"
    ):
        filming(1_000_000, camera={"size": 256})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7


def test_the_painter_is_loaded_only_for_a_camera_and_needs_no_pygame():
    run_python(
        "import sys, env_support as support; support.single().reset()\n"
        "assert 'slipangle.envs.camera.kernel' not in sys.modules\n"
        "support.single(camera={'view': 'chase'}).reset()\n"
        "assert not {'pygame', 'torch'} & sys.modules.keys()"
    )
