"""The score, the chain and the ends of the drift task."""

import numpy as np
import pytest
from env_support import PERIOD, RACING, assert_same, follow, hold, ring, straight, vector, wild_actions

from slipangle.agents import load_policy

DRIFT = "slipangle/Drift-v0"
COURSES = 16


def trace(envs, driver, steps):
    """Telemetry, observations and infos by step and row. `live` marks each row's first episode."""
    rows, running = [], np.ones(envs.num_envs, bool)
    while running.any() and len(rows) < steps:
        observations, _, terminated, _, info = envs.step(driver(None))
        named = dict(zip(envs.observation_names, observations.T, strict=True))
        rows.append(envs.telemetry() | named | info | info["reward_terms"] | {"live": running})
        rows[-1] |= {"points": info.get("score"), "metres": info["progress"]}
        running = running & ~terminated
    return {key: np.array([row[key] for row in rows]) for key in rows[0] if key != "reward_terms"}


def change(values):
    return np.diff(values, axis=0, prepend=0)


def last(run, key):
    return run[key][run["live"].sum(axis=0) - 1, np.arange(run["live"].shape[1])]


@pytest.fixture(scope="module")
def run():
    """The scripted driver on whole courses, with the road's own figures beside the car's."""
    envs = vector(COURSES, DRIFT, num_tracks=COURSES, track_split="test")
    envs.reset(seed=0, options={"track": np.arange(COURSES)})
    run = trace(envs, load_policy("scripted", envs), 3000)
    for name in ("curvature", "width_left"):
        pairs = zip(envs.tracks, run["distance"].T, strict=True)
        run[name] = np.transpose(
            [np.interp(at / t.spacing, np.arange(len(t.x)), getattr(t, name)) for t, at in pairs]
        )
    run["angle"] = -np.degrees(run["slip_angle"]) * np.sign(run["curvature"])
    return run | {"length": np.array([track.length for track in envs.tracks])}


def test_drift_share_is_the_share_of_the_course_covered_in_a_slide_that_suits_the_bend(run):
    sliding = (run["speed"] > 8) & (run["angle"] >= 20) & (run["angle"] <= 70) & run["on_track"]
    counted = sliding & run["live"] & (np.abs(run["curvature"]) > 1 / 150)
    share = (change(run["metres"]) * counted).sum(axis=0) / run["length"]
    assert share.mean() > 0.5
    assert last(run, "drift_share") == pytest.approx(share, abs=0.005)


def test_a_metre_is_worth_its_marks_for_angle_speed_and_line_times_the_chain(run):
    from_inside = 0.5 - 0.5 * np.sign(run["curvature"]) * run["offset"] / run["width_left"]
    marks = np.minimum(run["angle"] / 45, 1) * run["speed"] / 15 * np.interp(from_inside, (0, 0.75), (0.5, 1))
    worth = marks * (1 + run["chain"] - change(run["chain"])) * run["drifting"]
    clear_of_edges = run["live"] & (np.abs(run["offset"]) < run["width_left"] - 1.0)
    assert np.ptp(from_inside[clear_of_edges]) > 0.4
    expected = (worth * change(run["metres"]))[clear_of_edges]
    assert change(run["points"])[clear_of_edges] == pytest.approx(expected, abs=0.01)
    assert last(run, "score") == pytest.approx(0.01 * last(run, "points"), rel=1e-4)


def test_the_chain_grows_through_held_slides_and_transitions_up_to_its_limit(run):
    for row in range(COURSES):
        steps = np.flatnonzero(run["drifting"][:, row] & run["live"][:, row])[:400]
        transitions = np.cumsum(np.append(0, np.diff(np.sign(run["curvature"][steps, row])) != 0))
        expected = np.cumsum(change(run["metres"])[steps, row]) / 100 + 0.5 * transitions
        assert transitions[-1] >= 2
        assert run["chain"][steps, row] == pytest.approx(np.minimum(expected, 4), abs=1e-3)
    assert run["chain"].max() == 4


def test_the_end_of_the_course_is_a_success(run):
    finished = last(run, "end_reason") == "finish"
    assert finished.mean() > 0.9
    assert_same(last(run, "is_success"), finished)
    assert np.abs(last(run, "metres") - run["length"])[finished].max() < 30 * PERIOD


def test_the_task_sensor_shows_the_slide_the_chain_and_the_distance_to_go(run):
    moving, to_go = run["live"] & (run["speed"] > 2), np.maximum(run["length"] - run["metres"], 0)
    assert run["task.slip_angle"][moving] == pytest.approx(
        np.degrees(run["slip_angle"][moving]) / 45, abs=1e-3
    )
    assert run["task.chain"] == pytest.approx(run["chain"] / 4)
    assert run["task.to_go"][moving] == pytest.approx((to_go / (to_go + 200))[moving], abs=1e-3)


def throw(envs, degrees, speed):
    """One step with the car moving so far to the right of its nose."""
    course = envs.telemetry()["yaw"] - np.radians(degrees)
    velocity = np.column_stack([speed * np.cos(course), speed * np.sin(course), 0 * course])
    envs.batch.fleet.cars.write("velocity", velocity)
    return envs.step(hold(envs))[4]


@pytest.mark.parametrize("turn", [1, -1])
def test_a_slide_counts_from_20_to_70_degrees_into_the_bend_above_8_metres_a_second(turn):
    cases = [(24, 15, True), (68, 15, True), (45, 9, True)]
    cases += [(19, 15, False), (74, 15, False), (45, 7.9, False), (-45, 15, False)]
    degrees, speed, counts = map(np.array, zip(*cases, strict=True))
    envs = vector(len(cases), DRIFT, track=ring(60, turn))
    envs.reset(seed=0)
    info = throw(envs, turn * degrees, speed)
    for earned in (info["score"], info["drift_share"], envs.telemetry()["chain"]):
        assert_same(earned > 0, counts)
    assert info["reward_terms"]["angle"][-1] < 0 < info["reward_terms"]["angle"][3]


@pytest.mark.parametrize(
    ("track", "driver"),
    [
        (straight(), lambda envs: hold(envs)),
        (ring(160), lambda envs: hold(envs)),
        (ring(60), lambda envs: follow(envs, -2)),
        (ring(60, width=6, runoff=20, runoff_surface="asphalt"), lambda envs: follow(envs, 5, -10)),
    ],
    ids=["on a straight", "in a gentle curve", "over old ground", "off the road"],
)
def test_a_slide_earns_nothing(track, driver):
    envs = vector(2, DRIFT, track=track, stall_time=60)
    envs.reset(seed=0)
    for _ in range(150):
        envs.step(driver(envs))
    info = throw(envs, np.array([45, -45]), 15)
    assert (info["episode_steps"] == 151).all()
    assert not np.any([info["score"], info["drift_share"], info["reward_terms"]["angle"]])


def in_a_slide(**settings):
    envs = vector(4, DRIFT, **{"track": ring(35, width=12)} | settings)
    envs.reset(seed=0)
    run = trace(envs, load_policy("scripted", envs), 200)
    assert (run["chain"][-1] > 0.5).all()
    return envs, run["points"][-1]


def test_a_spin_ends_the_episode_and_loses_the_chain_but_not_the_score():
    envs, points = in_a_slide()
    run = trace(envs, lambda _: hold(envs, throttle=1, steer=1), 100)
    assert (last(run, "end_reason") == "spin").all()
    assert np.degrees(np.abs(last(run, "slip_angle"))) == pytest.approx(95, abs=5)
    assert not np.any([last(run, "chain"), last(run, "is_success")])
    assert (last(run, "points") >= points).all()


def test_reversing_round_a_bend_is_no_spin():
    envs = vector(2, DRIFT, track=ring(20), stall_time=60)
    envs.reset(seed=0)
    assert (last(trace(envs, lambda _: follow(envs, -5), 400), "end_reason") == "wrong_way").all()


@pytest.mark.parametrize(("runoff", "signal", "value"), [(0, "wall_contact", True), (15, "on_track", False)])
def test_a_wall_or_leaving_the_road_loses_the_chain_at_once(runoff, signal, value):
    envs, _ = in_a_slide(track=ring(35, width=12, runoff=runoff), crash_speed=100)
    envs.batch.fleet.cars.write("velocity", 2.0 * envs.batch.fleet.cars.read("velocity"))
    run = trace(envs, load_policy("scripted", envs), 60)
    assert (run[signal] == value).any(axis=0).all()
    first, rows = (run[signal] == value).argmax(axis=0), np.arange(4)
    assert (run["chain"][first - 1, rows] > 0.5).all()
    assert not np.any([run["chain"][first, rows], change(run["points"])[first, rows]])


def test_the_chain_lapses_after_25_metres_of_bend_without_a_slide():
    envs, _ = in_a_slide()
    throw(envs, 0, 0.1)
    envs.batch.fleet.cars.write("omega", 0.0)
    run = trace(envs, lambda _: follow(envs, 6), 200)
    gone = run["metres"] - run["metres"][0]
    assert (run["chain"][gone < 24] > 0.5).all()
    assert run["task.lapse"][gone < 24] == pytest.approx(gone[gone < 24] / 25, abs=0.02)
    assert (gone[-1] > 26).all()
    assert not run["chain"][gone > 26].any()


def test_on_a_circuit_a_lap_is_a_success_and_the_laps_go_on():
    envs, _ = in_a_slide()
    run, length = trace(envs, load_policy("scripted", envs), 440), envs.tracks[0].length
    assert run["live"].all()
    assert_same(run["is_success"], run["metres"] >= length)
    assert (run["metres"][-1] > 2 * length).all()
    assert ((run["drift_share"][-1] > 0.85) & (run["drift_share"][-1] < 1)).all()


def test_a_snapshot_in_mid_slide_keeps_the_chain_and_the_score():
    envs, _ = in_a_slide()
    other, snapshot = vector(4, DRIFT, track=envs.tracks[0]), envs.get_state()
    other.reset(seed=1)
    other.set_state(snapshot)
    assert_same(*(trace(each, load_policy("scripted", each), 20) for each in (envs, other)))


def test_a_spin_over_the_finish_is_no_success():
    envs = vector(2, DRIFT, track=straight(40))
    envs.reset(seed=0)
    while envs.telemetry()["progress"][0] < 39.7:
        envs.step(follow(envs, 4))
    envs.batch.fleet.cars.write("turn_w", np.cos([0, 1.0]))
    envs.batch.fleet.cars.write("turn", np.outer(np.sin([0, 1.0]), [0, 0, 1]))
    envs.batch.fleet.cars.write("velocity", (15, 0, 0))
    info = envs.step(hold(envs))[4]
    assert (info["end_reason"].tolist(), info["is_success"].tolist()) == (["finish", "spin"], [True, False])


def test_the_task_adds_no_force_to_the_car():
    settings = {"car": "drifter", "track": ring(35, width=20), "start": "rolling"}
    runs = []
    for envs in vector(16, DRIFT, **settings), vector(16, RACING, off_track="penalty", **settings):
        envs.reset(seed=0)
        actions = iter(wild_actions(60, 16))
        runs.append(trace(envs, lambda _, actions=actions: next(actions), 60))
    live = runs[0]["live"]
    assert runs[0]["drifting"][live].any()
    for name in ("x", "y", "yaw"):
        assert_same(*(each[name][: len(live)][live] for each in runs))
