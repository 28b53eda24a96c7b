"""Starts, standings, wrecks and ends."""

import dataclasses

import numpy as np
import pytest
from env_support import GRAND_PRIX, MODES, corrupt, follow, hold, ring, straight, vector, wild_actions
from race_support import LENGTH, coast, put, race, run

from slipangle.physics import InputError, Patch


@pytest.mark.parametrize("start", ["grid", "rolling", "scattered", "anywhere"])
@pytest.mark.parametrize(
    "settings",
    [
        {"grid": 16, "track": None},
        {"grid": 5, "track": None, "car": ["roadster", "formula", "buggy"]},
        {"grid": 7},
        {"grid": 6, "track": None, "car": "f1tenth", "track_generator": "indoor-v1"},
    ],
)
def test_cars_start_on_the_road_apart_and_in_their_order(start, settings):
    envs = race(races=24, start=start, start_position="random", **settings)
    info, grid = envs.reset(seed=0)[1], settings["grid"]
    now = {name: values.reshape(24, grid, -1)[..., 0] for name, values in envs.telemetry().items()}
    assert (np.sort(now["position"]) == np.arange(1, grid + 1)).all()
    assert (np.argsort(now["distance_to_go"]) == np.argsort(now["position"])).all()
    assert len(set(now["position"][:, 0])) > 3
    assert not np.ptp(now["track_index"], axis=1).any()
    assert now["on_track"].all()
    assert (now["speed"] > 0).all() == (start in ("rolling", "scattered"))
    assert (info["start_position"] == info["position"]).all()
    assert not run(envs, 2, coast(envs))["contacts"].any()


@pytest.mark.parametrize(("wanted", "positions"), [("last", [4, 1, 2, 3]), (2, [2, 3, 4, 1])])
def test_the_first_car_starts_where_it_is_told(wanted, positions):
    assert race(4, start_position=wanted).reset()[1]["position"].tolist() == positions


def test_one_distance_moves_the_whole_grid():
    envs = vector(2, GRAND_PRIX, track=straight(), start_position=2)
    envs.reset(seed=0, options={"distance": [100, 300], "speed": 10})
    now = envs.telemetry("distance", "speed", all_cars=True)
    slots = 1.6 * LENGTH * np.array([0, -1, 1])
    assert now["distance"].reshape(2, 3) == pytest.approx(slots + np.array([[100], [300]]), abs=0.4)
    assert now["speed"] == pytest.approx(10, abs=1e-3)


def test_positions_and_gaps_are_those_along_the_track():
    info = put(race(4), distance=[130, 100, 200, 190])[1]
    assert info["position"].tolist() == [3, 4, 1, 2]
    assert info["gap_ahead"] == pytest.approx([60, 30, 0, 10], abs=0.01)
    assert info["gap_behind"] == pytest.approx([30, 0, 10, 60], abs=0.01)
    assert info["gap_to_leader"] == pytest.approx([70, 100, 0, 10], abs=0.01)


def test_a_race_ends_at_the_line_with_the_times_that_the_speeds_give():
    track, speeds = ring(50, width=16), np.array([9.0, 12.0, 2.0])
    envs = race(3, track=track, laps=2, flag_time=25)
    envs.reset(seed=0)
    crossings, distance = [[], [], []], envs.telemetry()["distance"]
    for step in range(1000):
        *_, terminated, truncated, info = envs.step(follow(envs, speeds, np.array([4, 0, -4])))
        before, distance = distance, envs.telemetry()["distance"]
        for car in np.flatnonzero(distance < before - 100):
            crossings[car].append(
                (step + 1 - distance[car] / (distance[car] + track.length - before[car])) / 10
            )
        if terminated.any():
            break
    assert terminated.all()
    assert not truncated.any()
    assert info["position"].tolist() == [2, 1, 3]
    assert info["end_reason"].tolist() == ["finish", "finish", "flag"]
    assert info["is_success"].tolist() == [False, True, False]
    assert info["finish_time"][:2] == pytest.approx([each[2] for each in crossings[:2]], abs=0.005)
    assert info["episode_steps"] / 10 == pytest.approx(info["finish_time"][1] + 25, abs=0.11)


def test_a_wrecked_car_returns_where_it_left_the_road_and_passes_through_until_it_is_clear():
    envs = race(wreck_time=2.0, stall_time=100)
    put(envs, distance=[100, 60], offset=[5, 0], heading=[0.3, 0], speed=[15, 0])
    while not (info := run(envs, 1, coast(envs)))["is_wrecked"][0]:
        left_at = envs.telemetry()["distance"][0]
    assert info["reward_terms"]["crash"].tolist() == [-20, 0]
    assert run(envs, 20, hold(envs, throttle=[1, 0]))["is_wrecked"][0]
    info, now = run(envs, 1, coast(envs)), envs.telemetry()
    assert (info["is_wrecked"][0], info["wrecks"][0], now["passes_through"][0]) == (False, 1, True)
    assert [now[name][0] for name in ("distance", "offset", "speed")] == pytest.approx(
        [left_at, 0, 0], abs=0.1
    )
    assert info["progress"][0] == pytest.approx(left_at - 100, abs=0.1)
    assert info["episode_steps"][0] == info["episode_steps"][1]


def test_a_car_that_returns_onto_another_stays_a_ghost_until_they_part():
    envs = race(wreck_time=0.5, stall_time=100)
    put(envs, distance=100, offset=[11, 0])
    info = run(envs, 60, coast(envs))
    assert envs.telemetry()["offset"] == pytest.approx(0, abs=0.01)
    assert envs.telemetry()["passes_through"].tolist() == [True, False]
    info = run(envs, 30, hold(envs, throttle=[0, 0.6]))
    assert not envs.telemetry()["passes_through"].any()
    assert not info["contacts"].any()


def test_of_two_cars_that_return_to_one_place_one_turns_solid():
    envs = race(wreck_time=0.5, stall_time=100)
    put(envs, distance=100, offset=[11, -11])
    assert not run(envs, 40, coast(envs))["contacts"].any()
    assert envs.telemetry()["passes_through"].sum() == 1


def with_gap(track, start):
    return dataclasses.replace(track, patches=(Patch(start=start, length=12, depth=3),))


def test_a_car_that_falls_into_a_gap_returns_beyond_it():
    envs = race(track=with_gap(straight(400), 120), stall_time=2.0)
    put(envs, distance=[110, 10], speed=[6, 0])
    info = run(envs, 150, lambda step: follow(envs, 6.0))
    assert info["wrecks"].tolist() == [1, 0]
    assert envs.telemetry()["distance"][0] > 140


@pytest.mark.parametrize("start", ["scattered", "anywhere"])
def test_no_car_starts_over_a_gap(start):
    envs = race(8, 64, start=start, track=with_gap(ring(150), 400))
    envs.reset(seed=0)
    assert (abs(envs.telemetry()["distance"] - 406) > 9).all()
    assert len(np.unique(envs.telemetry()["distance"] // 100)) > 6


def test_the_results_of_a_car_stand_once_it_has_finished():
    envs, speeds = race(track=ring(30, width=14), laps=1, flag_time=1000), np.array([12.0, 2])
    envs.reset(seed=0)
    while not (at_line := run(envs, 1, follow(envs, speeds, np.array([3, -3]))))["has_finished"][0]:
        pass
    run(envs, 250, lambda step: follow(envs, speeds, np.array([3, -3])))
    info = run(envs, 60, lambda step: follow(envs, speeds, np.array([-30, -3])))
    for name in ("laps", "lap_time", "progress", "episode_cost", "episode_return", "finish_time", "position"):
        assert info[name][0] == at_line[name][0], name
    assert info["gap_to_leader"][1] == pytest.approx(envs.telemetry()["distance_to_go"][1])


def test_an_offset_alone_places_every_row():
    envs = race(4)
    envs.reset(options={"offset": 1.0})
    assert envs.telemetry()["offset"] == pytest.approx(1.0, abs=1e-3)


def test_cars_that_are_out_end_the_race_with_their_own_reasons():
    envs = race(max_wrecks=1, stall_time=2.0)
    put(envs, distance=[100, 200], offset=[11, 0])
    info = run(envs, 100, coast(envs))
    assert info["end_reason"].tolist() == ["off_track", "stall"]
    assert info["episode_steps"].tolist() == [20, 20]


def test_a_disabled_end_wrecks_nobody():
    envs = race(stall_time=1.0, disabled_ends="stall")
    envs.reset(seed=0)
    assert not run(envs, 30, coast(envs))["wrecks"].any()


@pytest.mark.parametrize("mode", MODES)
def test_all_cars_of_a_race_end_and_restart_together(mode):
    envs = race(3, 7, track=None, start="scattered", max_wrecks=1, stall_time=1.0, autoreset_mode=mode)
    envs.reset(seed=0)
    ends = np.zeros(21)
    for step, actions in enumerate(wild_actions(300, 21)):
        if step == 5:
            corrupt(envs, 4)
        observations, _, terminated, truncated, info = envs.step(actions)
        for values in terminated, truncated, info["episode_steps"], info["track_index"]:
            assert (values.reshape(7, 3) == values[::3, None]).all()
        assert np.flatnonzero(truncated).tolist() == ([3, 4, 5] if step == 5 else [])
        assert np.isfinite(observations).all()
        assert (np.sort(info["position"].reshape(7, 3)) == [1, 2, 3]).all() or step == 5
        ends += (ended := terminated | truncated)
        if mode == "Disabled" and ended.any():
            envs.reset(options={"reset_mask": ended})
    assert ends.all()


def test_the_users_functions_see_a_race_and_end_it_whole():
    hooks = {"reward_fn": lambda now: -now["position"], "end_fn": lambda now: now["speed"] > 3}
    envs = race(2, 2, **hooks)
    envs.reset(seed=0)
    while not (step := envs.step(hold(envs, throttle=[0, 0, 0, 1])))[2].any():
        assert step[1].tolist() == [-1, -2, -1, -2]
    assert step[2].tolist() == [False, False, True, True]
    assert step[4]["end_reason"].tolist() == ["", "", "custom", "custom"]


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: race(grid=17), "grid = 17 must be at least 2 and at most 16"),
        (lambda: vector(5, GRAND_PRIX, opponents="self"), "num_envs = 5 must be a multiple"),
        (lambda: race(start_position=3), "with grid = 2, start_position = 3"),
        (lambda: race(start_position="pole"), '"random", "last" or a number'),
        (lambda: race(skill=2), "skill = 2 must be a finite number from 0 to 1"),
        (lambda: race(opponents=["self", "self"]), "opponents lists 2, and must list at most 1"),
        (lambda: race(opponents="expret"), "opponents = 'expret' is not found; did you mean 'expert'"),
        (lambda: race(opponents=3), "opponents = 3 must be"),
        (lambda: race(16, track=ring(10)), "grid = 16 needs a track of"),
        (lambda: race(track=None).reset(options={"track": [0, 1]}), "the same for all cars of a race"),
        (lambda: race().set_opponents("scripted"), 'must keep "self"'),
        (lambda: vector(1).set_opponents("scripted"), "opponents is not a setting"),
    ],
)
def test_a_wrong_race_is_named(act, message):
    with pytest.raises(InputError, match=message):
        act()


def test_a_mask_must_cover_whole_races():
    envs = race(2, 2)
    envs.reset()
    with pytest.raises(InputError, match=r"reset_mask.* must cover whole races"):
        envs.reset(options={"reset_mask": np.array([False, True, True, False])})
