"""Late observations, pushes, and grip that varies by episode."""

import copy

import numpy as np
import pytest
from env_support import (
    MODES,
    SHORT,
    G,
    assert_same,
    fingerprint,
    hold,
    single,
    straight,
    vector,
    wild_actions,
)
from scipy import stats

from slipangle.envs.core.observer import by_part
from slipangle.envs.core.settings import SENSORS
from slipangle.extend import Sensor
from slipangle.physics import InputError, Snapshot

PUSHES = {"speed": 1.0, "yaw_rate": 0.5, "frequency": 4}
BOTH = {"observation_delay": (0, 3), "action_delay": (0, 2), "observation_noise": 0.01, "pushes": PUSHES}
SHAPED = {"sensors": ("last_action", "clock", "motion")}


class Clock(Sensor):
    name = "clock"
    shape = (2, 1)

    def read(self, now):
        return [[now.time], [now.speed]]


@pytest.fixture(autouse=True)
def _clock(monkeypatch):
    monkeypatch.setitem(SENSORS, "clock", Clock)


def episodes(envs, steps):
    """For each row, its episodes: the delay, and every observation from the first to the terminal one."""
    found, mode = [[] for _ in range(envs.num_envs)], envs.autoreset_mode.value

    def note(seen, rows):
        now = envs.telemetry("episode_steps", "observation_delay")
        for row in np.flatnonzero(rows):
            if not now["episode_steps"][row]:
                found[row].append((now["observation_delay"][row], []))
            found[row][-1][1].append({key: part[row] for key, part in seen.items()})

    note(envs.reset(seed=0)[0], everyone := np.ones(envs.num_envs, bool))
    for actions in wild_actions(steps, envs.num_envs):
        seen, _, terminated, truncated, info = envs.step(actions)
        for row in np.flatnonzero(info.get("_final_obs", [])):
            found[row][-1][1].append(info["final_obs"][row])
        note(seen, everyone)
        if mode == "Disabled" and (ended := terminated | truncated).any():
            note(envs.reset(options={"reset_mask": ended})[0], ended)
    return [episode for row in found for episode in row]


@pytest.mark.parametrize("mode", MODES)
def test_a_late_sensor_shows_what_a_prompt_one_did_and_the_last_action_is_prompt(mode):
    settings = SHORT | SHAPED | {"autoreset_mode": mode, "max_episode_steps": 27}
    late, prompt = (episodes(vector(20, observation_delay=lag, **settings), 60) for lag in ((1, 4), 0))
    assert {delay for delay, _ in late} == {1, 2, 3, 4}
    assert len({len(seen) for _, seen in late}) > 4
    for (delay, seen), (_, present) in zip(late, prompt, strict=True):
        for step, observation in enumerate(seen):
            old = present[max(step - delay, 0)]
            assert_same(observation["clock"], old["clock"])
            assert_same(observation["state"], np.append(present[step]["state"][:4], old["state"][4:]))


def test_the_two_delays_are_drawn_evenly_and_apart():
    envs, actions_only = vector(4096, **BOTH), vector(4096, action_delay=(0, 2))
    envs.reset(seed=0), actions_only.reset(seed=0)
    now = envs.telemetry("action_delay", "observation_delay")
    assert_same(now["action_delay"], actions_only.telemetry()["action_delay"])
    pairs = np.bincount(4 * now["action_delay"] + now["observation_delay"])
    assert len(pairs) == 12
    assert stats.chisquare(pairs).pvalue > 0.01


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_after_a_rollout_of_uneven_lengths_each_row_goes_on_as_after_steps(mode):
    settings = SHORT | SHAPED | BOTH | {"autoreset_mode": mode, "max_episode_steps": 9}
    envs, twin, actions = vector(20, **settings), vector(20, **settings), wild_actions(26, 20)
    envs.reset(seed=0)
    seen = [twin.reset(seed=0)[0], *(twin.step(each)[0] for each in actions)]
    rows, results = np.arange(20), [envs.rollout(actions, np.arange(20), autoreset=True).observations]
    results += [envs.step(actions[rows + more, rows])[0] for more in range(5)]
    expected = by_part(lambda *steps: np.stack(steps), *seen)
    for more, result in enumerate(results):
        assert_same(result, {key: part[rows + more, rows] for key, part in expected.items()})


def test_a_car_is_the_same_alone_after_a_copy_and_from_a_saved_snapshot(tmp_path):
    envs, alone, other = (vector(count, **SHORT | SHAPED | BOTH) for count in (20, 1, 1))
    envs.reset(seed=0), alone.reset(seed=17), other.reset(seed=99)
    actions = wild_actions(70, 20)
    for step in actions[:12]:
        envs.step(step), (seen := alone.step(step[17:18])[0])
    envs.get_state([17]).save(tmp_path / "state.npz")
    assert_same(other.set_state(Snapshot.load(tmp_path / "state.npz")), seen)
    twin = copy.deepcopy(alone)
    for step in actions[12:]:
        expected = by_part(lambda part: part[17:18], envs.step(step)[0])
        for each in (alone, other, twin):
            assert_same(each.step(step[17:18])[0], expected)


def test_threads_change_no_bit():
    assert len({fingerprint(vector(512, threads=threads, **SHORT | BOTH), 25) for threads in (1, 2)}) == 1


@pytest.mark.parametrize("change", [{"observation_delay": 1}, {"sensors": ("motion",)}])
def test_a_snapshot_with_other_histories_is_refused(change):
    envs, other = vector(1, **BOTH), vector(1, **BOTH | change)
    envs.reset(seed=0), other.reset(seed=0)
    with pytest.raises(InputError, match="snapshot is from another observation_delay"):
        other.set_state(envs.get_state())


def test_tracks_and_starts_stay_as_they_were():
    plain, disturbed = vector(16, **SHORT), vector(16, **SHORT | BOTH)
    for seed in (0, None, None):
        starts = []
        for envs in (plain, disturbed):
            envs.reset(seed=seed)
            starts.append(envs.telemetry("track_index", "x", "y", "yaw", "speed"))
            envs.step(hold(envs, throttle=1))
        assert_same(*starts)


def test_pushes_have_their_size_and_frequency():
    """In free fall through no air, nothing else changes a car's level velocity or its yaw rate."""
    car = {"base": "roadster", "chassis": {"drag_area": 0}}
    envs = vector(4096, car=car, track=straight(), pushes=PUSHES)
    envs.reset(seed=0, options={"height": 50, "distance": 100})
    envs.step(hold(envs))
    now = envs.telemetry("vx", "vy", "yaw", "yaw_rate")
    velocity = (now["vx"] + 1j * now["vy"]) * np.exp(1j * now["yaw"])
    pushed = abs(velocity) > 1e-4
    assert stats.binomtest(pushed.sum(), 4096, 4 / 20).pvalue > 0.01
    assert abs(now["yaw_rate"][~pushed]).max() < 1e-4
    shares = abs(velocity), np.angle(velocity) / (2 * np.pi) + 0.5, now["yaw_rate"] + 0.5
    for share in shares:
        assert stats.kstest(share[pushed], "uniform").pvalue > 0.01


def test_until_its_first_push_a_car_drives_as_without_them():
    pushed, plain = vector(512, pushes=PUSHES | {"frequency": 2}), vector(512)
    pushed.reset(seed=0), plain.reset(seed=0)
    spared = [(pushed.step(each)[0] == plain.step(each)[0]).all(axis=1) for each in wild_actions(10, 512)]
    assert np.mean(spared, axis=1) == pytest.approx(0.9 ** np.arange(1, 11), abs=0.05)


def test_each_episode_slides_to_a_stop_on_its_own_grip():
    tyres = {"load_sensitivity": 0, "rear_grip": 1, "rolling_resistance": 0}
    car = {"base": "roadster", "chassis": {"drag_area": 0}, "tyres": tyres}
    envs = vector(16, car=car, track=straight(), randomize={"surface.grip": (0.25, 0.45)}, num_variants=32)
    grips = []
    for seed in (0, None):
        envs.reset(seed=seed, options={"speed": 15})
        now = envs.rollout(np.tile(hold(envs, brake=1), (130, 1, 1))).info
        grips.append(envs.telemetry()["surface.grip"])
        assert now["progress"] == pytest.approx(15**2 / (2 * grips[-1] * 0.85 * 1.22 * G), rel=0.03)
    assert np.mean(grips[0] != grips[1]) > 0.8


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"observation_delay": 0.5}, "observation_delay = 0.5 must be a whole number from 0 to 100"),
        ({"observation_delay": (3, 1)}, r"observation_delay\[1\] = 1 must be a whole number from 3"),
        ({"pushes": 1.0}, "pushes = 1.0 must be a table of settings"),
        ({"pushes": {}}, "pushes must have a speed in m/s or a yaw_rate"),
        ({"pushes": {"sped": 1}}, "pushes.sped is not a setting; did you mean 'speed'"),
        ({"pushes": {"speed": -1}}, "pushes.speed = -1 must be at least 0"),
        ({"pushes": {"speed": 1, "frequency": 21}}, "pushes.frequency = 21 must be at most control_hz = 20"),
    ],
)
def test_wrong_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        single(**settings)
