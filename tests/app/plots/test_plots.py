"""The numbers that each plot draws, against closed forms."""

import dataclasses
import io
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from env_support import G, corrupt, follow, hold, ring, straight, vector
from matplotlib.figure import Figure

from slipangle import plots
from slipangle.envs import Recorder, load_recording
from slipangle.physics import InputError, Patch

RADIUS, SPEED = 30.0, 12.0
LAP = 2 * np.pi * RADIUS
RAMP = Patch(start=30, length=10, end_height=1.5)
AWKWARD = r"_$\nosuch{$ 100% 鈴鹿"


@pytest.fixture(autouse=True)
def no_window():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def recorded(path, driver, steps, options=None, **settings):
    envs = vector(1, start="line", **settings)
    with Recorder(envs, path):
        envs.reset(seed=0, options=options)
        for _ in range(steps):
            envs.step(driver(envs))
    return load_recording(path).episode()


@pytest.fixture(scope="module")
def circling(tmp_path_factory):
    path = tmp_path_factory.mktemp("plots") / "circling.parquet"
    return recorded(path, lambda envs: follow(envs, SPEED), 720, track=ring(RADIUS, name=AWKWARD))


@pytest.fixture(scope="module")
def jumping(tmp_path_factory):
    path, track = tmp_path_factory.mktemp("plots") / "jumping.parquet", straight(200).with_patches(RAMP)
    return recorded(path, hold, 80, {"speed": 18.0}, car="buggy", track=track, crash_speed=99)


def changed(episode, **columns):
    return dataclasses.replace(episode, table=episode.table.assign(**columns))


def moving(episode, progress, start=0.0):
    """The episode as if its progress had been this function of time."""
    covered = progress(episode.table["time"])
    return changed(episode, progress=covered, distance=(start + covered) % episode.track.length)


def line(axes, label=None):
    return next(each for each in axes.lines if label in (None, each.get_label())).get_xydata().T


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_laps_span_the_tracks_length_from_where_the_episode_began(circling):
    for number in range(2):
        progress = circling.lap(number).signals["progress"] - number * circling.track.length
        assert progress[0] <= 0 < progress[-2] < circling.track.length <= progress[-1] < LAP + SPEED * 0.06
    assert circling.lap(-1).table.equals(circling.lap(1).table)
    with pytest.raises(InputError, match="lap = 2 must be a whole number from -2 to 1"):
        circling.lap(2)


def test_the_map_of_a_ring_is_a_circle_coloured_by_the_signal(circling):
    axes = plots.track_map(circling.lap(1), "yaw_rate")
    (stretches,) = axes.collections
    radii = np.linalg.norm(stretches.get_segments(), axis=2)
    assert radii == pytest.approx(RADIUS, abs=2)
    speed = circling.lap(1).signals["speed"].mean()
    assert np.array(stretches.get_array()) == pytest.approx(np.degrees(speed / radii.mean()), rel=0.02)
    assert stretches.colorbar.ax.get_ylabel() == "yaw rate (°/s)"
    assert (axes.get_xlabel(), axes.get_aspect()) == ("x (m)", 1)


@pytest.mark.parametrize(
    ("values", "limits"), [([1, 3], (0.5, 3.5)), ([-1.5, 4.0], (-4, 4)), ([2.5, 9.0], (2.5, 9))]
)
def test_whole_signed_and_other_signals_get_their_own_scales(circling, values, limits):
    episode = changed(circling, mine=np.resize(values, len(circling)))
    assert plots.track_map(episode, "mine").collections[0].get_clim() == limits


def test_traces_of_steady_acceleration_follow_the_square_root_of_distance(circling):
    episode = changed(
        moving(circling, lambda t: 1.5 * t**2 / 2, start=20), speed=lambda now: 1.5 * now["time"]
    )
    speed, engine = plots.traces(changed(episode, engine_speed=100 * np.pi), ["speed", "engine_speed"])
    distance, values = line(speed)
    assert values == pytest.approx(np.sqrt(2 * 1.5 * (distance - 20)))
    assert line(engine)[1] == pytest.approx(3000)
    assert [speed.get_ylabel(), engine.get_ylabel()] == ["speed (m/s)", "engine speed (rpm)"]


def test_laps_lie_over_each_other_under_labels_that_differ(circling):
    axes = plots.traces([circling.lap(0), circling.lap(1)], "speed")
    for each in axes.lines:
        assert each.get_xdata()[[0, -1]] == pytest.approx(circling.signals["distance"][0] + [0, LAP], abs=1)
    assert len(set(legend(axes))) == 2


@pytest.mark.parametrize(("start", "other_start"), [(0, 0), (40, 25), (LAP - 2, 3), (LAP - 30, 3)])
def test_time_lost_at_steady_speeds_grows_by_the_difference_in_pace(circling, start, other_start):
    axes = plots.time_delta(
        moving(circling, lambda t: 4 * t, start), moving(circling, lambda t: 5 * t, other_start)
    )
    distance, lost = line(axes)
    assert distance[0] == pytest.approx(40 if start == 40 else other_start)
    assert lost == pytest.approx((distance - distance[0]) * (1 / 4 - 1 / 5), abs=1e-6)
    assert axes.get_title("left").startswith(f"{lost[-1]:.2f} s lost")


def test_time_is_lost_from_rest_and_then_gained(circling):
    distance, lost = line(
        plots.time_delta(moving(circling, lambda t: t**2 / 2), moving(circling, lambda t: 5 * t))
    )
    assert lost == pytest.approx(np.sqrt(2 * distance) - distance / 5, abs=0.01)


def test_going_back_costs_its_time_where_the_car_turned(circling):
    turning = moving(circling, lambda t: np.interp(t, [0, 10, 12, 36], [0, 50, 40, 160]))
    distance, lost = line(plots.time_delta(turning, moving(circling, lambda t: 5 * t)))
    assert lost[distance <= 50] == pytest.approx(0, abs=1e-6)
    assert lost[distance > 50.5] == pytest.approx(4)


def test_the_time_gained_over_a_lap_is_the_difference_of_the_lap_times(circling):
    first, second = circling.lap(0), circling.lap(1)
    difference = second.signals["lap_time"][-1] - first.signals["lap_time"][-1]
    assert line(plots.time_delta(second, first))[1][-1] == pytest.approx(difference, abs=0.06)
    assert difference < -1


def test_steady_cornering_is_one_spot_on_the_g_g_diagram_and_in_the_phase_portrait(circling):
    lap = circling.lap(1)
    speed, radius = lap.signals["speed"].mean(), RADIUS - lap.signals["offset"].mean()
    axes = plots.gg_diagram(lap)
    sideways, forward = np.array(axes.collections[0].get_offsets()).T
    # An accelerometer that rolls with the body also feels a little of gravity.
    assert sideways == pytest.approx(speed**2 / radius / G + lap.signals["roll"].mean(), rel=0.03)
    assert forward == pytest.approx(0, abs=0.03)
    assert axes.xaxis_inverted()
    slip, yaw_rate = np.vstack(plots.phase_portrait(lap).collections[0].get_segments()).T
    assert yaw_rate == pytest.approx(np.degrees(speed / radius), rel=0.02)
    assert slip == pytest.approx(np.degrees(np.arctan2(lap.signals["vy"], lap.signals["vx"]).mean()), abs=0.1)


def test_the_portrait_of_a_spin_has_no_line_across_its_wrap(circling):
    spinning = changed(circling, slip_angle=lambda now: np.angle(np.exp(-2j * now["time"])))
    stretches = [
        each for each in plots.phase_portrait(spinning).collections[0].get_segments() if len(each) > 1
    ]
    assert np.diff(stretches, axis=1)[:, 0, 0] == pytest.approx(-np.degrees(2 * 0.05))


def test_a_jump_is_a_parabola_from_the_lip_of_the_ramp(jumping):
    axes = plots.jump_trajectory(jumping)
    travel, height = line(axes, "flight")
    step = np.diff(travel).mean()
    bend, slope, _ = np.polyfit(travel[1:-1], height[1:-1], 2)
    assert bend == pytest.approx(-G / 2 / (step / 0.05) ** 2, rel=0.05)
    seconds, length, rise = map(float, re.findall(r"\d+\.\d+", axes.get_title("left")))
    assert length == pytest.approx(seconds * step / 0.05, abs=1.1 * step)
    assert rise == pytest.approx(-(slope**2) / 4 / bend, abs=0.1)
    along, ground = line(axes, "ground")
    lip = along[ground.argmax()]
    assert -3 < lip < 0
    on_ramp = (along > lip - 5) & (along < lip)
    assert ground[on_ramp] == pytest.approx(1.5 + 0.15 * (along[on_ramp] - lip), abs=0.02)
    assert ground[along > lip + 0.5] == pytest.approx(0, abs=1e-6)


def test_a_car_that_is_nose_up_is_drawn_standing_on_its_tail(jumping):
    axes = plots.jump_trajectory(changed(jumping, pitch=-np.pi / 2, roll=0.0, yaw=0.0))
    length, _, height = jumping.shape.body_size
    body, nose = axes.patches[0].get_xy(), axes.patches[5].get_xy()
    assert np.ptp(body, axis=0) == pytest.approx([height, length], abs=0.01)
    assert (nose.min(axis=0) + nose.max(axis=0)) / 2 == pytest.approx(
        [body[:, 0].min(), body[:, 1].max()], abs=0.01
    )


def test_flights_are_chosen_by_number_and_bumps_are_none(jumping):
    aloft = np.isin(np.arange(len(jumping)), [*range(6), 10, 11, *range(20, 40), *range(73, 81)])
    titles = [
        plots.jump_trajectory(changed(jumping, airborne=aloft), n).get_title("left") for n in (None, 0, 2)
    ]
    assert [title[:4] for title in titles] == ["1.00", "0.30", "0.40"]


def run(folder, steps, **columns):
    folder.mkdir(parents=True)
    table = pd.DataFrame({"steps": steps, "seconds": np.array(steps) / 10} | columns)
    table.rename(columns=lambda name: name.replace("__", "/")).to_csv(folder / "history.csv", index=False)
    return folder


def test_seeds_are_drawn_as_their_mean_between_their_extremes(tmp_path):
    seeds = [
        run(tmp_path / str(slope), steps, rollout__return_mean=slope * np.array(steps))
        for slope, steps in ((1, [0, 600, 1200]), (2, [0, 300, 1800]), (6, [0, 1500]))
    ]
    axes = plots.learning_curves({AWKWARD: seeds, "one": seeds[0]}, x="minutes")
    np.testing.assert_allclose(line(axes), [[0, 0.5, 1, 2], [0, 900, 1800, 3600]])
    (band,) = axes.collections
    assert {(2, 1200), (2, 7200)} <= set(map(tuple, band.get_paths()[0].vertices))
    assert legend(axes) == [f"{AWKWARD} (3 runs)", "one"]
    axes.figure.savefig(io.BytesIO())


def test_a_rare_metric_skips_the_rows_that_lack_it(tmp_path):
    runs = [
        run(tmp_path / name / "run", [1, 2, 3], validation__lap_time_mean=[80, None, 70]) for name in "ab"
    ]
    axes = plots.learning_curves(runs, "validation/lap_time_mean")
    assert line(axes).tolist() == [[1, 3], [80, 70]]
    assert (axes.get_ylabel(), legend(axes)) == ("validation: lap time mean (s)", ["a/run", "b/run"])


DRAWINGS = {
    "track_map": lambda drive, ax: plots.track_map(changed(drive, **{AWKWARD: 1}), AWKWARD, ax=ax),
    "traces": lambda drive, ax: plots.traces({AWKWARD: drive, "b": drive.recording}, "speed", ax=ax),
    "time_delta": lambda drive, ax: plots.time_delta(drive, drive.recording.path, ax=ax),
    "gg_diagram": lambda drive, ax: plots.gg_diagram([drive, drive], ax=ax),
    "phase_portrait": lambda drive, ax: plots.phase_portrait(drive, ax=ax),
    "jump_trajectory": lambda drive, ax: plots.jump_trajectory(changed(drive, airborne=True), ax=ax),
}


@pytest.fixture(scope="module")
def diverging(tmp_path_factory):
    def driver(envs):
        if envs.telemetry()["time"] > 0.3:
            corrupt(envs)
        return hold(envs, throttle=1)

    episode = recorded(tmp_path_factory.mktemp("plots") / "a.parquet", driver, 8, track=ring(name=AWKWARD))
    assert episode.table["end_reason"].iloc[-1] == "diverged"
    return episode


@pytest.mark.parametrize("name", DRAWINGS)
def test_each_draws_on_the_users_axes_even_with_awkward_text_and_a_diverged_car(name, diverging):
    axes, style = Figure().subplots(), dict(plt.rcParams)
    assert DRAWINGS[name](diverging, axes) is axes
    axes.figure.savefig(io.BytesIO(), dpi=20)
    assert all("(" in label for label in (axes.get_xlabel(), axes.get_ylabel()))
    assert (plt.get_fignums(), dict(plt.rcParams)) == ([], style)


def test_a_label_takes_letters_from_any_installed_font_that_has_them(circling, caplog):
    axes = plots.traces({"\N{MATHEMATICAL BOLD CAPITAL A}": circling, "N\udcfcr": circling}, "speed")
    axes.figure.savefig(io.BytesIO(), dpi=20)
    rare, latin = axes.get_legend().get_texts()
    assert (latin.get_text(), latin.get_fontfamily()) == ("N\ufffdr", ["sans-serif"])
    assert len(rare.get_fontfamily()) == 2
    assert not rare.get_fontfamily()[1].startswith("Last Resort")
    assert not caplog.records


def test_wrong_input_is_named_and_opens_no_figure(circling, jumping, tmp_path):
    good, empty = run(tmp_path / "good", [1], loss=[1]), run(tmp_path / "empty", [], loss=[])
    (tmp_path / "text.csv").write_text("hello\n")
    part = dataclasses.replace(jumping, table=jumping.table[:5])
    for call, message in [
        (lambda: plots.track_map(circling, "sped"), "did you mean 'speed'"),
        (lambda: plots.track_map(circling, "end_reason"), "'end_reason' is not"),
        (lambda: plots.track_map(circling, np.zeros(3)), "signal array"),
        (lambda: plots.track_map(circling.table), "must be a recording"),
        (lambda: plots.track_map(circling, ax=Figure()), "must be one Matplotlib Axes"),
        (lambda: plots.traces(circling, ax=Figure().subplots(2)), "must be 4 Matplotlib Axes"),
        (lambda: plots.traces([]), "drives has 0 entries"),
        (lambda: plots.time_delta(circling, jumping), "must share a track"),
        (lambda: plots.time_delta(part, changed(part, distance=99.0)), "must share a stretch"),
        (lambda: plots.jump_trajectory(circling), "has no flight"),
        (lambda: plots.jump_trajectory(jumping, 9), "flight = 9"),
        (jumping.lap, "has no whole lap"),
        (lambda: plots.learning_curves(tmp_path), "holds no history.csv"),
        (lambda: plots.learning_curves(tmp_path / "text.csv"), "not a slipangle history"),
        (lambda: plots.learning_curves(good, "los"), "did you mean 'loss'"),
        (lambda: plots.learning_curves(good, "loss", x="hours"), "allowed: steps, minutes"),
        (lambda: plots.learning_curves(empty, "loss"), "no value of loss yet"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    assert not plt.get_fignums()
