"""How episodes start and end."""

from typing import Any, NamedTuple

import numpy as np
import pytest
from env_support import (
    MODES,
    RACING,
    ROAD_IDS,
    WHEELBASE,
    G,
    arrays_in,
    assert_same,
    corrupt,
    follow,
    hold,
    ring,
    single,
    straight,
    turn_over,
    vector,
    wild_actions,
)

from slipangle.agents import make_sb3_env
from slipangle.envs.core.task import NUMBERED_ENDS
from slipangle.physics import Patch


class Case(NamedTuple):
    settings: dict
    throttle: float = 0.0
    upset: Any = lambda env: None
    flags: tuple = (True, False)
    """Terminated and truncated."""
    env_id: str = RACING


def throw_sideways(env):
    env.unwrapped.batch.fleet.cars.write("velocity", (-4, 6, 0))


PIT = Patch(start=15, length=60, depth=20)
CASES = {
    "diverged": Case({}, upset=corrupt, flags=(False, True)),
    "rollover": Case({}, upset=turn_over),
    "crash": Case({"track": ring(), "off_track": "penalty"}, throttle=1),
    "off_track": Case({"track": ring()}, throttle=1),
    "wrong_way": Case({"track": ring(300), "stall_time": 100}, throttle=-1),
    "spin": Case({}, upset=throw_sideways, env_id="slipangle/Drift-v0"),
    "fall": Case({"track": straight().with_patches(PIT)}, throttle=0.5, env_id="slipangle/StuntJump-v0"),
    "stall": Case({}),
    "finish": Case({"track": straight(60)}, throttle=1),
    "custom": Case({"end_fn": lambda signals: signals["speed"] > 1}, throttle=1),
    "time_limit": Case({"max_episode_steps": 10}, flags=(False, True)),
}


def first_end(interface, case):
    """Terminated, truncated and the info of the step that ends the first episode."""
    settings = {"track": straight(), "start": "line"} | case.settings
    if interface in MODES:
        env = vector(1, case.env_id, autoreset_mode=interface, **settings)
    else:
        env = (
            make_sb3_env(case.env_id, 1, **settings)
            if interface == "sb3"
            else single(case.env_id, **settings)
        )
    env.reset()
    case.upset(env)
    action = np.array([case.throttle, 0, 0, 0])
    for _ in range(400):
        *_, flag, info = result = env.step(action if interface == "single" else action[None])
        if interface == "sb3" and flag[0]:
            return not info[0]["TimeLimit.truncated"], info[0]["TimeLimit.truncated"], info[0]
        if interface == "single" and any(result[2:4]):
            return result[2:]
        if interface in MODES and (result[2][0] or result[3][0]):
            return result[2][0], result[3][0], row_of(info.get("final_info", info))
    pytest.fail("the episode did not end")


def row_of(info):
    return {key: row_of(value) if isinstance(value, dict) else value[0] for key, value in info.items()}


def test_the_table_has_every_reason():
    assert set(CASES) == {*NUMBERED_ENDS} - {""}


@pytest.mark.parametrize("interface", ["single", *MODES, "sb3"])
@pytest.mark.parametrize("reason", CASES)
def test_each_reason_sets_its_flag(reason, interface):
    terminated, truncated, info = first_end(interface, CASES[reason])
    assert (terminated, truncated) == CASES[reason].flags
    assert info["end_reason"] == ("" if (reason, interface) == ("time_limit", "single") else reason)
    assert info["is_success"] == (reason == "finish")
    penalty = single(CASES[reason].env_id, track=straight()).unwrapped.settings.rewards.crash
    assert penalty < 0
    assert info["reward_terms"]["crash"] == penalty * (terminated and reason not in ("finish", "custom"))


@pytest.mark.parametrize("interface", ["single", *MODES, "sb3"])
def test_a_stall_on_the_last_step_sets_both_flags_and_is_not_bootstrapped(interface):
    terminated, truncated, info = first_end(interface, Case({"stall_time": 1, "max_episode_steps": 20}))
    assert (terminated, truncated, info["end_reason"]) == (True, interface != "sb3", "stall")


@pytest.mark.parametrize("control_hz", [10, 20, 24, 30, 60, 120])
@pytest.mark.parametrize("seconds", [0.5, 1, 2.5, 3])
def test_a_parked_car_stalls_after_stall_time(seconds, control_hz):
    info = first_end("single", Case({"stall_time": seconds, "control_hz": control_hz}))[2]
    assert info["episode_steps"] == seconds * control_hz


def test_ends_come_at_their_distances():
    assert first_end("single", CASES["wrong_way"])[2]["progress"] == pytest.approx(
        -10 * WHEELBASE - 0.4, abs=0.4
    )
    assert first_end("single", CASES["finish"])[2]["progress"] == pytest.approx(60.6, abs=0.6)


def test_an_impact_under_crash_speed_does_not_end_the_episode():
    crash = CASES["crash"]
    steps = first_end("single", crash)[2]["episode_steps"]
    sturdy = crash.settings | {"crash_speed": 50, "max_episode_steps": steps + 5}
    terminated, _, info = first_end("single", crash._replace(settings=sturdy))
    assert not terminated
    assert info["reward_terms"]["wall"] < 0


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("field", ["velocity", "position", "momentum", "wheels.tread_speed"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_diverged_car_is_truncated_and_the_others_never_notice(value, field, mode):
    envs, twin = (vector(20, autoreset_mode=mode, start="rolling") for _ in range(2))
    row, others, reasons = 5, np.arange(20) != 5, []
    for env in (envs, twin):
        env.reset(seed=0)
    for step, actions in enumerate(wild_actions(20, 20)):
        if step == 5:
            envs.batch.fleet.cars.write(field, value, np.array([row]))
        *results, info = envs.step(actions)
        assert_same([each[others] for each in results], [each[others] for each in twin.step(actions)[:4]])
        assert all(np.isfinite(each).all() for each in arrays_in([results, info]) if each.dtype.kind == "f")
        last = info.get("final_info", info)
        if results[2][row] or results[3][row]:
            reasons.append((step, last["end_reason"][row], results[1][row], results[2][row]))
    assert reasons == [(5, "diverged", 0, False)]
    assert all(np.isfinite(values).all() for values in envs.telemetry().values())


@pytest.mark.parametrize("env_id", ROAD_IDS)
@pytest.mark.parametrize("start", ["anywhere", "line", "rolling"])
def test_cars_start_settled_on_the_road(env_id, start):
    envs = vector(1024, env_id, car="roadster", start=start, num_tracks=16)
    envs.reset(seed=0)
    placed = envs.telemetry()
    assert (placed["wheel_surface"] == 0).all()
    assert placed["height"] == pytest.approx(0.46, abs=0.01)
    assert placed["wheel_load"].sum(axis=1) == pytest.approx(1058 * G, rel=0.15)
    assert (placed["speed"].max() > 20) if start == "rolling" else not placed["speed"].any()
    for _ in range(4):
        assert not envs.step(np.zeros(envs.action_space.shape))[2].any()
        now = envs.telemetry("ground_contact", "wall_contact", "wheel_load")
        assert not (now["ground_contact"] | now["wall_contact"]).any()
        assert (now["wheel_load"] > 0).all()


def test_starts_cover_the_pool_and_the_lap_evenly():
    envs = vector(4096)
    tracks = envs.reset(seed=0)[1]["track_index"]
    share = envs.telemetry()["distance"] / np.array([track.length for track in envs.tracks])[tracks]
    counts = np.histogram2d(tracks, share, bins=4, range=[(0, 4), (0, 1)])[0]
    assert counts == pytest.approx(np.full((4, 4), 256), abs=4 * 16)


@pytest.mark.parametrize("settings", [{"start": "line"}, {"track": straight()}])
def test_line_starts_and_open_courses_begin_on_the_line(settings):
    envs = vector(8, **settings)
    tracks = [envs.tracks[index] for index in envs.reset(seed=0)[1]["track_index"]]
    for axis in "xy":
        assert envs.telemetry()[axis] == pytest.approx([getattr(track, axis)[0] for track in tracks], abs=0.1)


def test_a_rolling_start_leaves_enough_grip_for_the_bend():
    envs = vector(256, track=ring(20), start="rolling")
    envs.reset(seed=0)
    assert 0.4 < envs.telemetry()["speed"].max() ** 2 / (20 * G) < 0.7
    assert not any(envs.step(follow(envs, 8))[2].any() for _ in range(60))


def test_the_track_option_holds_for_one_episode():
    envs = vector(64, max_episode_steps=1, autoreset_mode="SameStep")
    wanted = np.arange(64) % 4
    assert_same(envs.reset(seed=0, options={"track": wanted})[1]["track_index"], wanted)
    assert set(envs.reset(options={"track": 2})[1]["track_index"]) == {2}
    assert set(envs.step(hold(envs))[4]["track_index"]) == {0, 1, 2, 3}
