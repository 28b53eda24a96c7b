"""Envs among props: restarts and rollouts, loose cones, scattered obstacles, and what a hit costs."""

from dataclasses import replace

import numpy as np
import pytest
from env_support import GRAND_PRIX, WHEELBASE, G, hold, ring, straight, vector
from prop_support import CRATE, asleep
from track_files import PUBLIC, needs_public_tracks

from slipangle.agents import evaluate
from slipangle.envs.registry import find_task
from slipangle.physics import InputError, Patch, Simulation, load_track

RACING_1 = "slipangle/Racing-v1"
CRATES = straight(100).with_props(*(asleep(CRATE, distance=10 + 2 * at, mass=2) for at in range(40)))


def bits(envs, rows=None):
    return {name: values.tobytes() for name, values in envs.get_state(rows).fields.items()}


def among_crates(count, **settings):
    envs = vector(count, track=CRATES, crash_speed=100, **settings)
    envs.reset(seed=[0] * count, options={"speed": 10})
    return envs


def test_a_restart_in_the_same_step_keeps_the_last_state_of_the_props():
    envs, twin = (
        among_crates(17, autoreset_mode=mode, max_episode_steps=20) for mode in ("SameStep", "NextStep")
    )
    for _ in range(20):
        envs.step(hold(envs))
        twin.step(hold(twin))
    last, names = twin.telemetry(), ("props_struck", "props_awake", "x")
    assert last["props_struck"].min() > 0
    assert not envs.telemetry()["props_struck"].any()
    for name, values in envs.batch.telemetry(*names, final=True).items():
        assert (values == last[name]).all()


def test_a_car_that_stops_early_in_a_rollout_gets_its_props_back():
    envs, twin = among_crates(2), among_crates(1)
    envs.rollout(np.zeros((30, 2, 4), np.float32), steps=[18, 30])
    twin.rollout(np.zeros((18, 1, 4), np.float32))
    assert twin.telemetry()["props_awake"] > 0
    assert bits(envs, [0]) == bits(twin)


def cone_lane(*extra):
    """60 m between two rows, 4 m apart."""
    rows = [(x, side * 2.0, side < 0) for x in range(0, 61, 5) for side in (1, -1)]
    return replace(straight(60, width=4), cones=np.array([*rows, *extra], float))


def finish(envs, offset=0.0):
    """The last info of each car's first episode, at a steady speed."""
    envs.reset(seed=0, options={"speed": 12, "offset": offset})
    while not (result := envs.step(hold(envs, 0.1)))[2].all():
        assert not result[2].any()
    return result[-1]


def test_each_cone_that_is_hit_adds_two_seconds_to_the_lap_and_costs_once():
    track = cone_lane((20, -0.5, 2), (22, 0.5, 2), (30, 0.3, 3))
    settings = {"track": track, "sensors": ("motion",), "control_hz": 20}
    info, painted = (finish(vector(1, RACING_1, loose_cones=each, **settings)) for each in (True, False))
    assert (info["cones"], painted["cones"], info["end_reason"]) == (3, 0, "finish")
    assert info["lap_time"] - painted["lap_time"] == pytest.approx(3 * 2.0, abs=0.03)
    assert info["reward_terms"]["hit"] == -3
    assert finish(vector(1, RACING_1, end_on_hit=True, **settings))["end_reason"] == "crash"


def test_cones_are_only_drawn_in_version_0_and_in_races_and_snapshots_know_which():
    track = replace(ring(width=4), cones=np.array([(0, -38, 0), (0, -42, 1)], float))
    drawn, loose = vector(1, track=track), vector(1, track=track, loose_cones=True)
    for envs in drawn, loose:
        envs.reset(seed=0)
    assert "props_struck" not in drawn.telemetry()
    assert loose.props()["position"][0, :, :2] == pytest.approx(track.cones[:, :2], abs=0.002)
    assert not loose.tracks[0].props
    assert find_task(GRAND_PRIX).settings().loose_cones is False
    with pytest.raises(InputError, match="another set of loose cones and obstacles: none"):
        loose.set_state(drawn.get_state())


@needs_public_tracks
@pytest.mark.release
@pytest.mark.parametrize("name", ["VSV", "fsds_competition_1"])
def test_real_cones_stand_where_their_file_has_them_and_can_be_raced_between(name):
    track = load_track(PUBLIC / "cones" / f"{name}_cones.csv")
    places = Simulation(track=track).props()["position"][0, :, :2]
    assert len(places) > 0.95 * len(track.cones)
    assert np.linalg.norm(places[:, None] - track.cones[:, :2], axis=2).min(axis=1).max() < 0.01
    results = evaluate(RACING_1, "scripted", 2, track=track, line=False)
    assert (results["success_rate"], results["cones_mean"]) == (1, 0)
    race = vector(1, GRAND_PRIX, track=track, grid=2)
    race.reset(seed=0)
    race.step(hold(race))


def scattered(seeds, track=None, **settings):
    envs = vector(len(seeds), track=track or ring(100, width=6), **{"obstacles": 8} | settings)
    envs.reset(seed=list(seeds))
    return envs


def test_obstacles_stand_on_the_road_clear_of_the_start_and_of_each_other_and_leave_a_passage():
    envs = scattered(range(200), start="rolling", obstacles={"count": 8, "shapes": "cylinder", "size": 2})
    places, car = envs.props()["position"], envs.telemetry()
    turns = (places[..., 0] + 1j * places[..., 1]) / (car["x"] + 1j * car["y"])[:, None]
    ahead, aside = np.sort(100 * (np.angle(turns) % (2 * np.pi))), np.hypot(*places.T[:2]) - 100
    assert places[..., 2] == pytest.approx(1.4, abs=1e-3)
    assert (ahead[:, 0] > 12 * WHEELBASE + car["speed"] ** 2 / (2 * 0.6 * G)).all()
    assert np.diff(ahead, append=200 * np.pi).min() > 12 * WHEELBASE
    assert (3 + abs(aside) - 1).min() == pytest.approx(1.6 * 1.706, abs=0.02)
    assert abs(aside).max() <= 2.001
    assert (aside > 0).mean() == pytest.approx(0.5, abs=0.05)


def test_obstacles_follow_the_seed_in_any_row_change_by_episode_and_are_in_snapshots():
    many, few = scattered(range(20)), scattered([19, 3])
    assert bits(many, [19, 3]) == bits(few)
    first, snapshot = few.props()["position"], few.get_state()
    few.reset(options={"reset_mask": np.array([True, False])})
    moved = np.linalg.norm(few.props()["position"] - first, axis=2)
    assert moved[0].min() > 0 == moved[1].max()
    few.set_state(snapshot)
    assert (few.props()["position"] == first).all()


def test_obstacles_and_starts_keep_off_ramps_and_props_and_those_without_room_are_left_out():
    track = ring(100, width=6).with_patches(Patch(start=100, length=50, end_height=1))
    envs = scattered(range(100), track.with_props(asleep(CRATE, distance=400)), obstacles=40)
    places, start = envs.props()["position"][:, 1:], envs.telemetry()["distance"]
    distances = 100 * (np.arctan2(places[..., 0], -places[..., 1]) % (2 * np.pi))
    assert set(np.isfinite(distances).sum(axis=1)) <= set(range(10, 21))
    assert not ((abs(distances - 125) < 25 + 27) | (abs(distances - 400) < 27)).any()
    assert not (abs(start - 370) < 39).any()


def test_the_sensor_lists_the_nearest_props_in_view_where_they_now_are():
    track = cone_lane().with_props(asleep(CRATE, distance=3, offset=0.2, mass=2))
    settings = {"sensors": ("props",), "props": {"count": 3, "field_of_view": 170}, "loose_cones": True}
    envs = vector(1, track=track, **settings)
    seen = envs.reset(seed=0, options={"distance": 0.1, "offset": 0.1, "speed": 6})[0]
    for _ in range(30):
        car, places = envs.telemetry(), envs.props()["position"][0]
        ways = (places[:, 0] - car["x"] + 1j * (places[:, 1] - car["y"])) * np.exp(-1j * car["yaw"])
        numbers = np.where(abs(np.angle(ways)) < np.radians(85), abs(ways), np.inf).argsort()[:3]
        near, ahead, _, bearing, radius, _, side = seen.reshape(3, -1).T
        assert 40 * WHEELBASE * (1 - near) == pytest.approx(abs(ways[numbers]), abs=0.01)
        assert 4 * WHEELBASE * ahead / (2 - ahead) == pytest.approx(ways[numbers].real, abs=0.01)
        assert bearing == pytest.approx(np.sin(np.angle(ways[numbers])), abs=0.01)
        assert radius * WHEELBASE == pytest.approx(np.where(numbers, 0.114, 0.354), abs=0.001)
        assert (side == np.sign(places[numbers, 1]) * (numbers > 0)).all()
        seen = envs.step(hold(envs))[0]
    assert places[0, 0] > 8
    assert not vector(1, sensors=("props",)).reset(seed=0)[0].any()


@pytest.mark.parametrize(
    ("obstacles", "message"),
    [
        (-1, "obstacles = -1 must be"),
        (True, "obstacles"),
        ({"cout": 3}, "obstacles.cout is not a setting; .*count"),
        ({"shapes": ["barrel"]}, "obstacles.shapes.*'cylinder'"),
        ({"size": (2, 1)}, "must have its least first"),
    ],
)
def test_wrong_obstacles_are_named(obstacles, message):
    with pytest.raises(InputError, match=message):
        vector(1, obstacles=obstacles)


@pytest.mark.release
def test_a_rider_who_comes_off_ends_the_episode_and_is_back_in_the_next():
    barrier, bike = asleep(size=(0.5, 8, 0.6), fixed=True, distance=10), {"base": "motorcycle", "rider": {}}
    envs = vector(1, track=straight(100).with_props(barrier), car=bike, crash_speed=100)
    assert finish(envs)["end_reason"] == "crash"
    snapshot = envs.get_state()
    assert envs.telemetry()["rider_off"]
    envs.step(hold(envs))
    assert not envs.telemetry()["rider_off"]
    envs.set_state(snapshot)
    assert np.isfinite(envs.props()["position"]).all()


@pytest.mark.release
def test_no_obstacle_is_put_where_the_trailer_starts():
    crowd = {"count": 256, "spacing": 2}
    envs = scattered(range(64), ring(100, width=8), car="tractor", trailer="semi", obstacles=crowd)
    envs.step(np.zeros(envs.action_space.shape))
    assert not envs.telemetry("prop_contact")["prop_contact"].any()
