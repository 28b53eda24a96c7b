import csv
import json
import shutil
import signal
from contextlib import closing

import numpy as np
import pytest
from env_support import ring
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from slipangle.agents import TrainConfig, train
from slipangle.agents.evaluation import scoring
from slipangle.agents.recipes import RECIPES
from slipangle.agents.training.config import completed, read_config
from slipangle.agents.training.schedules import difficulty, reward_weights
from slipangle.envs import TASKS
from slipangle.envs.core import engine
from slipangle.envs.core.settings import HOOKS
from slipangle.envs.registry import BUILT_IN
from slipangle.envs.rollouts import running
from slipangle.physics.common.errors import InputError


def arrays(path):
    with closing(np.load(path)) as stored:
        return {name: stored[name] for name in stored.files if name not in ("header", "history")}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def logged(folder):
    events = EventAccumulator(str(folder / "tensorboard")).Reload()
    return {tag: [event.value for event in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


def signal_at(steps, number):
    return lambda status: signal.raise_signal(number) if status.steps >= steps else None


@pytest.fixture
def run(runs, tmp_path):
    return shutil.copytree(runs["ppo"], tmp_path / "run")


def test_every_task_has_a_recipe_that_is_valid():
    assert RECIPES.keys() == BUILT_IN
    for task, recipe in RECIPES.items():
        assert completed(TrainConfig(task=task)).minutes == recipe.minutes


def test_the_batch_size_that_must_divide_the_rollout_is_the_recipes():
    assert completed(TrainConfig(ppo={"num_envs": 32})).ppo.batch_size == 2048
    with pytest.raises(InputError, match="batch_size = 2048 must divide"):
        completed(TrainConfig(ppo={"num_envs": 16}))


def test_a_run_stores_every_setting_with_a_format_version(runs):
    stored = json.loads((runs["ppo"] / "config.json").read_text())
    assert stored["format_version"] == 2
    assert stored["config"].keys() == TrainConfig.model_fields.keys()
    assert stored["config"]["env"].keys() == set(TASKS["racing"].settings.names()) - set(HOOKS)
    assert (stored["config"]["steps"], stored["config"]["minutes"]) == (512, None)


@pytest.mark.parametrize("algo", ["ppo", "sac"])
def test_steps_and_a_seed_reproduce_a_run(runs, tiny, tmp_path, algo):
    train(tiny({"algo": algo, "checkpoint_seconds": 0}), tmp_path / "same")
    train(tiny({"algo": algo, "seed": 1}), tmp_path / "other")
    for name in ("checkpoint.npz", "policy.npz"):
        np.testing.assert_equal(arrays(tmp_path / "same" / name), arrays(runs[algo] / name))
    weights = [arrays(folder / "policy.npz")["weights_0"] for folder in (tmp_path / "other", runs[algo])]
    assert not np.array_equal(*weights)


def test_the_first_budget_to_run_out_ends_the_run(tiny, tmp_path):
    status = train(tiny({"minutes": 1e-6, "steps": 10**9}), tmp_path)
    assert (status.finished, status.steps) == (True, 128)


def test_tensorboard_gets_rewards_success_and_the_falling_learning_rate(tiny, tmp_path):
    train(tiny({"max_episode_steps": 10, "ppo.learning_rate": 0.004}), tmp_path)
    scalars = logged(tmp_path)
    assert {"reward_terms/progress", "rollout/success_rate", "validation/success_rate"} <= scalars.keys()
    assert scalars["train/learning_rate"] == pytest.approx([0.004, 0.003, 0.002, 0.001])


def test_the_history_has_what_tensorboard_has_across_a_resume(tiny, tmp_path):
    train(tiny({"steps": 256}), tmp_path)
    train(TrainConfig(steps=512), tmp_path, resume=True)
    rows = list(csv.DictReader((tmp_path / "history.csv").read_text().splitlines()))
    steps = [int(row["steps"]) for row in rows]
    assert steps == sorted(set(steps))
    assert steps[0] <= 256 < steps[-1] == 512
    for name, values in logged(tmp_path).items():
        assert [float(row[name]) for row in rows if row[name]] == pytest.approx(values, rel=1e-5, nan_ok=True)


def test_the_kept_policy_is_the_running_mean_of_the_learned_ones(tiny, tmp_path):
    """After a first round, the mean is one minus the rate of the way back to the untrained biases."""
    train(tiny({"steps": 128, "averaging_share": 1.0}), tmp_path)
    learned, first = arrays(tmp_path / "checkpoint.npz")["network/action_net.bias"], np.array([0.8, 0, 0, 0])
    assert abs(learned - first).max() > 1e-3
    expected = learned + (first - learned) * np.exp(-1)
    assert arrays(tmp_path / "policy.npz")["biases_1"] == pytest.approx(expected, abs=1e-6)


def test_a_ramped_difficulty_grows_to_the_configured_one():
    config = completed(TrainConfig(difficulty_ramp=0.25, difficulty_ramp_share=0.5, env={"difficulty": 0.8}))
    assert [difficulty(config, used) for used in (0, 0.25, 0.5, 1)] == pytest.approx([0.2, 0.5, 0.8, 0.8])


def test_exploration_noise_ends_under_its_limit(tiny, tmp_path):
    train(tiny({"ppo.log_std_init": 0, "ppo.log_std_final": -4}), tmp_path)
    assert np.log(logged(tmp_path)["train/std"]) == pytest.approx([0, -1, -2, -3], abs=0.05)


def test_the_untrained_network_takes_the_initial_actions(tiny, tmp_path):
    config = tiny({"initial_actions": {"throttle": 0.25, "brake": -1}})
    train(config, tmp_path, on_progress=signal_at(0, signal.SIGINT))
    assert arrays(tmp_path / "policy.npz")["biases_1"].tolist() == [0.25, -1, 0, 0]


def test_a_ramped_reward_grows_to_the_configured_weight():
    config = completed(TrainConfig(env={"rewards": {"crash": -8}}, reward_ramp={"crash": 0.25}))
    shares = np.array([0, 0.5, 1]) * config.reward_ramp_share
    assert [reward_weights(config, share)["crash"] for share in [*shares, 1]] == pytest.approx(
        [-2, -5, -8, -8]
    )
    config = config.replace({"reward_ramp.crash": [0, 3]})
    shares = np.linspace(0, 1, 5) * config.reward_ramp_share
    assert [reward_weights(config, each)["crash"] for each in shares] == pytest.approx([0, -12, -24, -16, -8])


def test_the_run_keeps_the_policy_that_was_best_on_the_validation_split(tiny, tmp_path, monkeypatch):
    speeds, policies, real_run = iter([10.0, 30.0, 20.0]), [], scoring.EpisodeSet.run

    def scored(trial, policy):
        assert all("validation" in track.name for track in trial.envs.tracks)
        policies.append(policy)
        figures = {"success_rate": 1.0, "speed_mean": next(speeds), "lap_time_mean": 60.0}
        return real_run(trial, policy) | figures

    monkeypatch.setattr(scoring.EpisodeSet, "run", scored)
    status = train(tiny({"steps": 768}), tmp_path)
    assert (status.best["steps"], status.latest["steps"]) == (512, 768)
    np.testing.assert_array_equal(arrays(tmp_path / "policy.npz")["weights_0"], policies[1].layers[0][0])
    assert logged(tmp_path)["validation/lap_time_mean"] == [60] * 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_resuming_uses_the_rest_of_the_budget(tiny, tmp_path, number):
    handler = signal.getsignal(number)
    status = train(tiny({"ppo.learning_rate": 0.004}), tmp_path, on_progress=signal_at(128, number))
    assert (status.finished, status.steps) == (False, 128)
    assert signal.getsignal(number) is handler
    seen = []
    assert train(TrainConfig(), tmp_path, resume=True, on_progress=seen.append).finished
    assert [each.steps for each in seen] == [128, 256, 384, 512]
    assert seen[0].seconds >= status.seconds
    assert sorted(logged(tmp_path)["train/learning_rate"]) == pytest.approx([0.001, 0.002, 0.003, 0.004])


@pytest.mark.parametrize("algo", ["ppo", "sac"])
def test_resuming_restores_the_network_and_optimisers_without_the_sb3_file(runs, tmp_path, algo):
    folder = shutil.copytree(runs[algo], tmp_path / "run")
    (folder / "model.zip").unlink()
    before = arrays(folder / "checkpoint.npz")
    assert any(name.endswith("exp_avg_sq") for name in before)
    train(TrainConfig(steps=1024), folder, resume=True, on_progress=signal_at(0, signal.SIGINT))
    np.testing.assert_equal(arrays(folder / "checkpoint.npz"), before)
    assert train(TrainConfig(), folder, resume=True).steps == 1024


def test_resuming_a_finished_run_with_the_same_config_learns_nothing(run, tiny):
    assert train(tiny(), run, resume=True).steps == 512


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (TrainConfig(algo="sac"), "algo = 'sac' differs from the run's 'ppo'"),
        (TrainConfig(env={"control_hz": 10}), "env.control_hz = 10"),
        (TrainConfig(ppo={"gamma": 0.5}), "ppo.gamma = 0.5"),
        (TrainConfig(steps=100), "already used"),
    ],
)
def test_resuming_refuses_other_settings_or_too_little_budget(run, config, message):
    before = contents(run)
    with pytest.raises(InputError, match=message):
        train(config, run, resume=True)
    assert contents(run) == before


def test_nothing_is_overwritten(run, tiny):
    before = contents(run)
    for out, message in [
        (run, "already holds a run"),
        (run.parent, "not empty"),
        (run / "model.zip", "a file"),
    ]:
        with pytest.raises(InputError, match=message):
            train(tiny(), out)
    assert contents(run) == before
    with pytest.raises(InputError, match="holds no run"):
        train(tiny(), run.parent, resume=True)


def test_two_trainers_cannot_share_a_folder(tiny, tmp_path):
    def second_trainer(_):
        with pytest.raises(InputError, match="another trainer"):
            train(TrainConfig(), tmp_path, resume=True)

    assert train(tiny({"steps": 1}), tmp_path, on_progress=second_trainer).finished


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task": "flying"}, "task = 'flying' is unknown"),
        ({"env.car": "roadstr"}, "did you mean 'roadster'"),
        ({"env.track": "nowhere"}, "nowhere"),
        ({"env.sensor": []}, "did you mean 'sensors'"),
        ({"reward_ramp.crsh": 0.5}, "did you mean 'crash'"),
        ({"ppo.batch_size": 100}, "must divide"),
        ({"minutes": 0}, "minutes = 0"),
        ({"env.num_envs": 4}, r"env.num_envs .* give it in \[ppo\] or \[sac\]"),
        ({"env.seed": 4}, "env.seed .* above the tables"),
        ({"env.threads": 0}, "threads = 0 must be at least 1"),
        ({"env.threads": 2, "threads": 1}, "threads = 1 and env.threads = 2 are one setting"),
        ({"ppo.net_arch": [10**9]}, r"ppo.net_arch\[0\] = 1000000000"),
        ({"ppo.net_arch": [2048] * 100}, "ppo.net_arch = .* has 415,236,096 weights"),
        ({"sac.net_arch": [1] * 100_000}, "sac.net_arch = .* has 100,000 layers"),
    ],
)
def test_a_wrong_setting_is_named_and_leaves_no_folder(tiny, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        train(tiny(changes), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_env_table_may_state_threads_and_the_step_limit(tiny, tmp_path):
    (tmp_path / "config.toml").write_text("[env]\nthreads = 2\nmax_episode_steps = 5\n")
    config = read_config(tmp_path / "config.toml", tiny({"steps": 128}).stated())
    assert (config.threads, config.max_episode_steps, config.env) == (2, 5, {"num_tracks": 2})
    train(config, tmp_path / "run")
    assert logged(tmp_path / "run")["rollout/ep_len_mean"] == [5]
    assert train(config, tmp_path / "run", resume=True).finished


def test_a_run_outlives_the_car_file_beside_its_config(tiny, tmp_path):
    (tmp_path / "light.toml").write_text('base = "roadster"\n[chassis]\nmass = 987\n')
    (tmp_path / "config.toml").write_text('[env]\ncar = "light.toml"\n')
    train(read_config(tmp_path / "config.toml", tiny({"steps": 1}).stated()), tmp_path / "run")
    (tmp_path / "light.toml").unlink()
    assert "987" in (tmp_path / "run" / "config.json").read_text()
    assert train(TrainConfig(steps=256), tmp_path / "run", resume=True).finished
    assert scoring.evaluate("racing", tmp_path / "run", episodes=1)["episodes"] == 1


def test_a_run_whose_track_file_has_changed_is_not_resumed(tiny, tmp_path):
    ring(30).save(track := tmp_path / "ring.npz")
    train(tiny({"env.track": str(track), "steps": 128}), tmp_path / "run")
    ring(31).save(track)
    with pytest.raises(InputError, match="a track file of the run has changed"):
        train(TrainConfig(steps=256), tmp_path / "run", resume=True)


def test_both_kernels_are_ready_before_the_clock_starts(tiny, tmp_path, monkeypatch):
    events = []
    for module, name in (engine, "entry_point"), (running, "roll_out"):

        def noting(*arguments, module=module, run=getattr(module, name)):  # noqa: B008
            events.append(module)
            return run(*arguments)

        monkeypatch.setattr(module, name, noting)
    train(tiny({"steps": 128}), tmp_path, on_progress=lambda _: events.append("started"))
    assert {*events[: events.index("started")]} == {engine, running}
