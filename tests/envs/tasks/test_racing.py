"""Progress, laps and reward in racing."""

import numpy as np
import pytest
from env_support import PERIOD, assert_same, follow, hold, ring, rough_batch, straight, vector, wild_actions

from slipangle.physics import load_car, make_track

RADIUS = 30.0
WEIGHTS = {"progress": 0.03, "crash": -5, "off_track": -2, "edge": -0.5, "wall": -2, "steering": -0.005}


def on_ring(num_envs, **settings):
    envs = vector(num_envs, **{"track": ring(RADIUS), "stall_time": 1e6} | settings)
    envs.reset(seed=0)
    return envs


def circle(envs, speeds, before_step=lambda: None):
    """Drive at one speed per step. Gives the net turns about the origin, and the infos, by step and row."""
    angles, infos = [], []
    for speed in [None, *speeds]:
        if speed is not None:
            before_step()
            *_, terminated, _, info = envs.step(follow(envs, speed))
            assert not terminated.any(), info["end_reason"]
            infos.append(info)
        now = envs.telemetry("x", "y")
        angles.append(np.arctan2(now["y"], now["x"]))
    turns = (np.unwrap(angles, axis=0)[1:] - angles[0]) / (2 * np.pi)
    return turns, {key: np.array([info[key] for info in infos]) for key in infos[0]}


@pytest.fixture(scope="module")
def two_laps():
    return circle(on_ring(32), [9] * 450 + [11] * 330 + [8] * 500)


def test_progress_is_the_net_distance_from_any_spawn(two_laps):
    turns, info = two_laps
    assert np.abs(info["progress"] - 2 * np.pi * RADIUS * turns).max() < 0.02
    paid = np.array([terms["progress"] for terms in info["reward_terms"]])
    assert np.abs(paid / WEIGHTS["progress"] - info["progress"]).max() < 0.02


def test_each_full_circuit_from_any_spawn_counts_once(two_laps):
    turns, info = two_laps
    clear = np.abs(turns - turns.round()) > 1e-4
    assert_same(info["laps"][clear], turns[clear].astype(int))
    assert (info["laps"][-1] >= 2).all()
    assert_same(info["is_success"], info["laps"] > 0)


def test_lap_times_are_interpolated_within_the_step(two_laps):
    turns, info = two_laps
    times = PERIOD * np.arange(1, len(turns) + 1)
    for row, laps in enumerate(info["laps"][-1]):
        crossings = np.interp(np.arange(1, laps + 1), turns[20:, row], times[20:])
        lap_times = np.diff(crossings, prepend=0)
        for key, expected in (
            ("lap_time", lap_times[-1]),
            ("best_lap_time", lap_times.min()),
            ("lap_clock", times[-1] - crossings[-1]),
        ):
            assert info[key][-1, row] == pytest.approx(expected, abs=PERIOD / 25)
    assert not info["lap_time"][info["laps"] == 0].any()


def test_rocking_over_the_line_earns_no_lap_and_no_progress():
    turns, info = circle(on_ring(1, start="line"), [-3] * 40 + ([3] * 80 + [-3] * 80) * 3)
    assert np.count_nonzero(np.diff(np.sign(turns[20:, 0]))) >= 4
    assert not info["laps"].any()
    assert np.abs(info["progress"] - 2 * np.pi * RADIUS * turns).max() < 0.02


def test_rocking_over_the_line_after_a_lap_earns_no_second_one():
    envs = on_ring(1, start="line")
    for speed in (8, -3, 3, -3, 3):
        while np.sign(speed) * (envs.telemetry("progress")["progress"][0] - 2 * np.pi * RADIUS) < 1:
            info = envs.step(follow(envs, speed))[4]
            assert not info["end_reason"][0]
        assert info["laps"][0] == 1


def test_lapping_backwards_and_undoing_it_counts_no_lap():
    envs = on_ring(4)

    def excuse_wrong_way():
        envs.batch.engine.episodes.write("milestone", -1e6)

    turns, info = circle(envs, [-6] * 800 + [8] * 650, excuse_wrong_way)
    assert (turns.min(axis=0) < -1).all()
    assert ((turns[-1] > 0) & (turns[-1] < 1)).all()
    assert not info["laps"].any()
    assert np.abs(info["progress"] - 2 * np.pi * RADIUS * turns).max() < 0.02


def test_progress_runs_straight_through_a_crossing():
    angle = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    track = make_track(np.column_stack([90 * np.sin(angle), 45 * np.sin(2 * angle)]), spacing=0.5)
    envs, line = vector(8, track=track), (track.x + 1j * track.y)[:-1]
    envs.reset(seed=0)
    sample = first = np.rint(envs.telemetry()["distance"] / track.spacing).astype(int)
    for _ in range(round(1.2 * track.length / (9 * PERIOD))):
        info, now = envs.step(follow(envs, 9))[4], envs.telemetry("x", "y")
        nearby = sample[:, None] + np.arange(-4, 5)
        gaps = np.abs(line[nearby % len(line)] - (now["x"] + 1j * now["y"])[:, None])
        sample = nearby[np.arange(8), gaps.argmin(axis=1)]
        assert np.abs(info["progress"] - (sample - first) * track.spacing).max() < 1.1 * track.spacing
    assert (info["laps"] == 1).all()


def test_a_lap_that_left_the_road_counts_but_is_no_success():
    envs = on_ring(2, off_track="penalty")
    for step in range(700):
        info = envs.step(follow(envs, 7, np.array([0, -9 * (step < 150)])))[4]
    assert info["laps"].tolist() == [1, 1]
    assert info["is_success"].tolist() == [True, False]


def rough_run(**settings):
    envs = rough_batch(32, **settings)
    envs.reset(seed=0)
    return [envs.step(actions) for actions in wild_actions(200, 32)]


def totals(run, term):
    return np.array([info["reward_terms"][term] for *_, info in run])


def test_rewards_add_up_to_the_return_and_so_do_the_terms():
    total = np.zeros(32)
    for _, rewards, _, _, info in rough_run():
        total = np.where(info["episode_steps"] > 0, total + rewards, 0)
        assert np.allclose(info["episode_return"], total, atol=1e-3)
        assert np.allclose(sum(info["reward_terms"][term] for term in WEIGHTS), total, atol=1e-3)


@pytest.mark.parametrize("changed", WEIGHTS)
def test_a_weight_scales_its_own_term_and_nothing_else(changed):
    usual, other = rough_run(), rough_run(rewards={changed: -2 * WEIGHTS[changed]})
    assert totals(usual, changed).any()
    assert_same(other[-1][0], usual[-1][0])
    for term in WEIGHTS:
        assert_same(totals(other, term), totals(usual, term) * (-2 if term == changed else 1))


@pytest.mark.parametrize(("velocity", "excess"), [((20, 1, 0), 0), ((16, -12, 0), 0.53), ((0, 2, 0), 0.13)])
def test_the_slide_term_is_the_slip_beyond_a_tidy_one(velocity, excess):
    envs = vector(1, track=straight(), rewards={"slide": -1})
    envs.reset(seed=0, options={"velocity": velocity, "height": 1})
    assert envs.step(hold(envs))[-1]["reward_terms"]["slide"] == pytest.approx([-excess * 0.05], abs=1e-4)


def test_the_near_wall_term_is_the_square_of_the_share_of_a_cars_width_that_is_missing():
    envs = vector(4, track=straight(width=12, runoff=2), rewards={"near_wall": -1})
    width = 2 * envs.batch.fleet.fits[0].spec["outline.half"][1]
    envs.reset(seed=0, options={"offset": np.array([1, 1, -1, -1]) * (8 - width * np.array([2, 1, 1, 0.75]))})
    paid = envs.step(hold(envs))[-1]["reward_terms"]["near_wall"]
    assert paid == pytest.approx(-0.05 * np.array([0, 0.5, 0.5, 0.75]) ** 2, abs=1e-4)


def test_weights_can_change_during_an_episode():
    envs = vector(1, track=straight(), rewards={"steering": -1})
    envs.reset(seed=0)
    envs.set_reward_weights({"progress": 0})
    assert [envs.step(hold(envs, 1, steer=steer))[1][0] for steer in (0.5, 0.5, -1)] == [-0.25, 0, -2.25]
    assert (envs.settings.rewards.progress, envs.settings.rewards.crash) == (0, -5)


def test_edge_off_track_and_wall_are_charged_by_the_second():
    envs = vector(4, track=straight(width=12, runoff=5, runoff_surface="asphalt"), off_track="penalty")
    envs.reset(seed=0)
    lines = np.array([4.5, 6, -8, 10.8])
    terms = [envs.step(follow(envs, 5, lines))[4]["reward_terms"] for _ in range(400)]
    rate = {term: (terms[-1][term] - terms[-21][term]) / WEIGHTS[term] for term in WEIGHTS}
    assert rate["edge"] == pytest.approx([0, 0.25, 1, 1], abs=0.02)
    assert rate["off_track"] == pytest.approx([0, 0, 1, 1], abs=1e-3)
    assert rate["wall"] == pytest.approx([0, 0, 0, 1], abs=1e-3)


def test_scrub_charges_in_full_for_locked_wheels_and_not_for_gentle_braking():
    car = load_car("roadster").replace({"brakes.torque": 20_000})
    envs = vector(2, "slipangle/Racing-v1", car=car, track=straight(), start="line")
    envs.reset(seed=0, options={"speed": 40})
    infos = [envs.step(hold(envs, brake=np.array([0.05, 1])))[4] for _ in range(15)]
    paid = infos[-1]["reward_terms"]["scrub"] - infos[9]["reward_terms"]["scrub"]
    metres = infos[-1]["progress"] - infos[9]["progress"]
    assert paid / metres == pytest.approx([0, (1.35 - 0.85) * envs.settings.rewards.scrub], rel=0.05)
