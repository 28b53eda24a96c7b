"""Whatever befalls the files of a run, nothing is replaced by something worse, and no success is false."""

import csv
import errno
import itertools
import json
import os
import shutil
import signal
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from env_support import TESTS, ring
from matplotlib.figure import Figure

from slipangle import plots
from slipangle.agents import TrainConfig, evaluate, train
from slipangle.agents.training.selection import Selection
from slipangle.envs.policies.trained import NetworkPolicy
from slipangle.physics.common import archives
from slipangle.physics.common.errors import InputError

RELEASED = TESTS / "data/release-0.1.0/run"
"""Stopped by Ctrl-C at step 512 of 1,024. Its best policy is that of step 256."""
FILES = CONFIG, CHECKPOINT, POLICY, MODEL, HISTORY, EVENTS = (
    "config.json",
    "checkpoint.npz",
    "policy.npz",
    "model.zip",
    "history.csv",
    "tensorboard/events*",
)
DAMAGES = ("missing", "empty", "truncated", "flipped")
KINDS = ("finished", "unfinished", "old finished", "old unfinished")


def damage(folder, name, how):
    for path in folder.glob(name):
        content = bytearray(path.read_bytes())
        # The top bit, so that text shows it. Changes that leave text readable have their own tests.
        content[len(content) // 2] ^= 0x80 * (how == "flipped")
        path.write_bytes(content[: {"empty": 0, "truncated": len(content) * 3 // 4}.get(how)])
        if how == "missing":
            path.unlink()


def cases():
    """Every damage to one file, and every set of files with mixed damage. The quick suite shares them out."""
    sets = [names for count in range(2, len(FILES) + 1) for names in itertools.combinations(FILES, count)]
    harms = [{name: how} for name in FILES for how in DAMAGES]
    harms += [{name: DAMAGES[(at + len(name)) % 4] for name in names} for at, names in enumerate(sets)]
    harms += [dict.fromkeys(set(FILES) - {CONFIG}, "missing"), dict.fromkeys(FILES[:-1], "empty")]
    for (at, harm), (turn, kind) in itertools.product(enumerate(harms), enumerate(KINDS)):
        quick = (at + at // 4) % 4 == turn and (len(harm) == 1 or EVENTS not in harm)
        label = "-".join([kind, *(f"{name[:5]} {how}" for name, how in sorted(harm.items()))])
        yield pytest.param(kind, harm, id=label, marks=() if quick else pytest.mark.release)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def stop_at(steps):
    return lambda status: signal.raise_signal(signal.SIGINT) if status.steps >= steps else None


def edit_config(folder, edit):
    stored = json.loads((folder / CONFIG).read_text())
    edit(stored["config"])
    (folder / CONFIG).write_text(json.dumps(stored))


def history_steps(folder):
    return [int(row["steps"]) for row in csv.DictReader((folder / HISTORY).read_text().splitlines())]


def same_policy(*folders):
    first, second = (NetworkPolicy.load(folder / POLICY) for folder in folders)
    return first.has_weights_of(second)


def outcome(call):
    """What it returns or refuses with, and all that the user is told."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call()
        except InputError as error:
            result = error
    told = [each.message for each in caught] + [result] * isinstance(result, InputError)
    return result, "\n".join(map(str, told))


@contextmanager
def held(*names):
    """As Windows treats a file that another program has open."""

    def guard(move):
        def guarded(source, target):
            if {Path(source).name, Path(target).name} & {*names}:
                raise PermissionError(errno.EACCES, "Access is denied", os.fspath(source))
            return move(source, target)

        return guarded

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "rename"):
            patch.setattr(Path, name, guard(getattr(Path, name)))
        yield


@pytest.fixture(scope="module")
def sound(tiny, runs, tmp_path_factory):
    """A whole run of each kind, all at step 512."""
    folder = tmp_path_factory.mktemp("sound")
    train(tiny({"steps": 1024}), folder / "new", on_progress=stop_at(512))
    edit_config(shutil.copytree(RELEASED, folder / "old"), lambda config: config.update(steps=512))
    return dict(zip(KINDS, [runs["ppo"], folder / "new", folder / "old", RELEASED], strict=True))


@pytest.fixture
def run(sound, tmp_path):
    return shutil.copytree(sound["unfinished"], tmp_path / "run")


@pytest.fixture
def later_is_better(monkeypatch):
    monkeypatch.setattr(Selection, "rank", lambda _, results: results["steps"])


@pytest.mark.parametrize(("kind", "harm"), list(cases()))
def test_a_damaged_run_is_recovered_or_refused(sound, tiny, tmp_path, kind, harm):
    folder = shutil.copytree(sound[kind], tmp_path / "run")
    for name, how in harm.items():
        damage(folder, name, how)
    before = contents(folder)
    check_new_run(folder, tiny())
    check_eval(folder, harm)
    check_plot(folder, harm)
    assert contents(folder) == before

    status, told = outcome(lambda: train(TrainConfig(), folder, resume=True, on_progress=stop_at(0)))
    if not any(name in before for name in FILES[1:-1]) and CONFIG not in harm:
        assert (status.steps, status.finished) == (0, False)
        assert "starting over" in told
    elif CHECKPOINT in harm or (CONFIG in harm and "old" in kind):
        assert isinstance(status, InputError)
        assert f"{folder / (CONFIG if CONFIG in harm else CHECKPOINT)}: " in told
        assert "put back a copy" in told
        assert ("policy.npz is whole" in told) == (POLICY not in harm)
        assert contents(folder) == before
    else:
        assert (status.steps, status.finished) == (512, "unfinished" not in kind)
        check_recovered(folder, sound[kind], harm, before, told)


def check_new_run(folder, config):
    with pytest.raises(InputError, match=r"already holds a run|is not empty"):
        train(config, folder)


def check_eval(folder, harm):
    results, told = outcome(lambda: evaluate("racing", folder, episodes=1, track="oval"))
    assert isinstance(results, InputError) == (POLICY in harm)
    assert (POLICY in told and "`slipangle train" in told) == (POLICY in harm)


def check_plot(folder, harm):
    axes, told = outcome(lambda: plots.learning_curves(folder, "time/fps", ax=Figure().subplots()))
    if HISTORY in harm:
        assert HISTORY in told
        assert any(advice in told for advice in ("--resume", "put back a copy", "give a folder"))
    else:
        assert (axes.lines[0].get_xdata().tolist(), told) == ([128, 256, 384, 512], "")


def check_recovered(folder, original, harm, before, told):
    after, has_copies = contents(folder), "copies" in str(read_header(original / CHECKPOINT))
    for name in harm.keys() - {EVENTS}:
        assert (f"{folder / name}: " in told) != (name == MODEL and harm[name] == "missing")
    for name, content in before.items():
        assert content in after.values() or name == CHECKPOINT or (name == CONFIG and CONFIG not in harm)
    assert same_policy(folder, original) == (has_copies or POLICY not in harm)
    assert (after[HISTORY] == (original / HISTORY).read_bytes()) == (has_copies or HISTORY not in harm)
    # All is whole again: the next sitting has nothing to say.
    assert train(TrainConfig(steps=640), folder, resume=True).steps == history_steps(folder)[-1] == 640


def read_header(path):
    with np.load(path) as stored:
        return json.loads(str(stored["header"]))


def test_a_model_that_is_made_again_acts_as_the_best_policy(tiny, tmp_path, monkeypatch):
    from stable_baselines3 import PPO

    monkeypatch.setattr(Selection, "rank", lambda _, results: -results["steps"])
    assert train(tiny(), tmp_path).best["steps"] == 256
    damage(tmp_path, MODEL, "missing")
    train(TrainConfig(), tmp_path, resume=True)
    policy = NetworkPolicy.load(tmp_path / POLICY)
    seen = np.random.default_rng(0).normal(size=(4, len(policy.header.observation_names)))
    actions = PPO.load(tmp_path / MODEL).predict(seen, deterministic=True)[0]
    assert actions == pytest.approx(policy(seen), abs=1e-5)


def test_an_old_model_is_kept_when_it_alone_holds_the_best_policy(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "run")
    damage(folder, POLICY, "missing")
    _, told = outcome(lambda: train(TrainConfig(), folder, resume=True, on_progress=stop_at(0)))
    assert "its network of step 512 stands in" in told
    assert "model.zip: is whole" in told
    assert (folder / "model.old-1.zip").read_bytes() == (RELEASED / MODEL).read_bytes()


def test_an_old_model_that_is_cut_short_is_not_taken_for_a_zip_file_within_it(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "run")
    (folder / MODEL).write_bytes((RELEASED / MODEL).read_bytes()[:-100])
    with pytest.warns(UserWarning, match=r"model\.zip: is damaged"):
        train(TrainConfig(), folder, resume=True, on_progress=stop_at(0))


def test_an_old_history_keeps_its_whole_rows(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "run")
    (folder / HISTORY).write_bytes((RELEASED / HISTORY).read_bytes().replace(b"\n256,", b"\n2x6,")[:-3])
    with pytest.warns(UserWarning, match="it goes on from its whole rows"):
        train(TrainConfig(steps=640), folder, resume=True)
    assert history_steps(folder) == [128, 384, 640]


def test_a_changed_digit_in_the_history_is_seen(run):
    whole = (run / HISTORY).read_bytes()
    (run / HISTORY).write_bytes(whole.replace(b"\n384,", b"\n385,"))
    with pytest.warns(UserWarning, match=r"history\.csv: is damaged.*--resume"):
        plots.learning_curves(run, "time/fps", ax=Figure().subplots())
    with pytest.warns(UserWarning, match=r"the old one is now history\.old-1\.csv"):
        train(TrainConfig(), run, resume=True, on_progress=stop_at(0))
    assert (run / HISTORY).read_bytes() == whole


def test_a_changed_value_in_the_config_is_named(run):
    edit_config(run, lambda config: config["ppo"].update(gamma=0.994))
    with pytest.warns(UserWarning, match=r"has ppo\.gamma = 0\.994, but the run was trained with 0\.995"):
        assert train(TrainConfig(), run, resume=True).finished


def test_a_track_file_that_has_moved_is_named_in_the_config(tiny, tmp_path):
    ring(30).save(track := tmp_path / "ring.npz")
    train(tiny({"env.track": str(track), "steps": 128}), folder := tmp_path / "run")
    moved = track.rename(tmp_path / "moved.npz")
    with pytest.raises(InputError, match=r"config\.json: .*ring\.npz.*mend it"):
        train(TrainConfig(steps=256), folder, resume=True)
    edit_config(folder, lambda config: config["env"].update(track=str(moved)))
    assert train(TrainConfig(steps=256), folder, resume=True).finished


@pytest.mark.usefixtures("later_is_better")
@pytest.mark.parametrize("stale", [CHECKPOINT, POLICY])
def test_the_better_policy_stays_when_an_earlier_file_is_put_back(run, tmp_path, stale):
    earlier = (run / stale).read_bytes()
    train(TrainConfig(), run, resume=True)
    final = shutil.copytree(run, tmp_path / "final")
    (run / stale).write_bytes(earlier)
    status, told = outcome(lambda: train(TrainConfig(), run, resume=True, on_progress=stop_at(0)))
    assert status.best["steps"] == 1024
    assert "the old one is now" in told
    assert same_policy(run, final)
    assert (final / HISTORY).read_bytes() in contents(run).values()


def test_the_policy_of_another_run_is_set_aside(run, sound):
    shutil.copy(RELEASED / POLICY, run)
    with pytest.warns(UserWarning, match=r"policy\.npz: is the policy of another run"):
        train(TrainConfig(), run, resume=True, on_progress=stop_at(0))
    assert same_policy(run, sound["unfinished"])
    assert (run / "policy.old-1.npz").read_bytes() == (RELEASED / POLICY).read_bytes()


@pytest.mark.usefixtures("later_is_better")
def test_a_kill_after_any_write_leaves_a_run_that_goes_on(tiny, tmp_path, monkeypatch):
    folder, moments, replace = tmp_path / "run", [], Path.replace

    def copying(draft, path):
        moments.append(shutil.copytree(folder, tmp_path / str(len(moments))))
        return replace(draft, path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copying)
        train(tiny({"steps": 256}), folder)
    assert len(moments) == 9
    for moment in moments:
        config, resume = tiny({"steps": 256}), (moment / CONFIG).exists()
        status, _ = outcome(lambda: train(config, moment, resume))  # noqa: B023
        assert status.finished
        assert history_steps(moment) == [128, 256]
        assert NetworkPolicy.load(moment / POLICY).header.steps == 256


@pytest.mark.usefixtures("later_is_better")
@pytest.mark.parametrize("name", [HISTORY, MODEL, CONFIG])
def test_training_goes_on_while_a_file_is_held_open(run, name):
    with held(name), pytest.warns(UserWarning, match=f"{name}: cannot be written: Access is denied") as told:
        assert train(TrainConfig(), run, resume=True).finished
    assert len(told) == 1
    assert read_header(run / CHECKPOINT)["steps"] == NetworkPolicy.load(run / POLICY).header.steps == 1024
    outcome(lambda: train(TrainConfig(), run, resume=True))
    assert history_steps(run) == list(range(128, 1025, 128))


@pytest.mark.usefixtures("later_is_better")
@pytest.mark.filterwarnings("ignore:.*training goes on")
def test_a_policy_that_cannot_be_written_is_no_success_and_is_not_lost(run):
    with held(POLICY), pytest.raises(InputError, match=r"policy\.npz: cannot be written.*--resume restores"):
        train(TrainConfig(), run, resume=True)
    with pytest.warns(UserWarning, match="the checkpoint's copy, which is restored"):
        assert train(TrainConfig(), run, resume=True).finished
    assert NetworkPolicy.load(run / POLICY).header.steps == 1024


@pytest.mark.usefixtures("later_is_better")
@pytest.mark.filterwarnings("ignore:.*training goes on")
def test_a_second_failed_checkpoint_stops_the_run_and_keeps_the_policy(run):
    with held(CHECKPOINT), pytest.raises(InputError, match=r"checkpoint\.npz: cannot be written.*stopped"):
        train(TrainConfig(), run, resume=True)
    assert NetworkPolicy.load(run / POLICY).header.steps == 768
    assert read_header(run / CHECKPOINT)["steps"] == 512


def test_training_goes_on_without_its_tensorboard_folder(run):
    shutil.rmtree(run / "tensorboard")
    (run / "tensorboard").touch()
    with pytest.warns(UserWarning, match="tensorboard.*cannot be written"):
        assert train(TrainConfig(), run, resume=True).finished


def test_a_released_run_on_a_generated_track_resumes_where_the_cpu_gives_another_digest(tiny, tmp_path):
    train(tiny({"env.track": "circuit-7", "steps": 128}), folder := tmp_path / "run")
    header, arrays = archives.read_arrays(folder / CHECKPOINT, "checkpoint")
    archives.write_arrays(folder / CHECKPOINT, "checkpoint", header | {"tracks": "0123456789abcdef"}, arrays)
    assert train(TrainConfig(steps=256), folder, resume=True).finished


def test_a_released_run_resumes_on_a_file_that_now_reads_differently_and_on_no_other(tiny, tmp_path):
    points = ring(30).points()
    np.savetxt(track := tmp_path / "ring.csv", points[:, [0, 2, 1]], delimiter=",", header="x,y,z")
    train(tiny({"env.track": str(track), "steps": 128}), folder := tmp_path / "run")
    header, arrays = archives.read_arrays(folder / CHECKPOINT, "checkpoint")
    archives.write_arrays(folder / CHECKPOINT, "checkpoint", header | {"tracks": "0123456789abcdef"}, arrays)
    shutil.copytree(folder, tmp_path / "copy")
    with pytest.warns(UserWarning, match="now read better"):
        assert train(TrainConfig(steps=256), folder, resume=True).finished
    np.savetxt(track, points, delimiter=",", header="x,y,z")
    with pytest.raises(InputError, match="trained on other tracks"):
        train(TrainConfig(steps=256), tmp_path / "copy", resume=True)


def test_a_run_whose_track_file_has_changed_is_refused(tiny, tmp_path):
    ring(30).save(track := tmp_path / "ring.npz")
    train(tiny({"env.track": [str(track), "circuit-7"], "steps": 128}), folder := tmp_path / "run")
    ring(31).save(track)
    with pytest.raises(InputError, match="trained on other tracks"):
        train(TrainConfig(steps=256), folder, resume=True)
