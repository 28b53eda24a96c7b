import itertools

import numpy as np
import pytest
from tiers import case

from slipangle.cli.throughput import EPISODE_STEPS, Workload, median_rates


@pytest.mark.parametrize(
    ("task", "signal", "share"),
    [
        ("racing", "speed", 0.9),
        case("drift", "drifting", 0.3, quick=False),
        case("stunt", "airborne", 0.05, quick=False),
    ],
)
def test_timed_cars_do_their_task_all_along_the_track(task, signal, share):
    drive = Workload(task, 64, num_tracks=4)
    end = drive.envs.telemetry()
    repeat = drive.replay()()
    start = drive.envs.telemetry()
    lengths = np.array([track.length for track in drive.envs.tracks])[start["track_index"]]
    assert np.histogram(start["distance"] / lengths, 3, (0, 1))[0].min() > 0
    assert np.mean(start[signal] > 0) > share
    assert drive.mean_speed > 10
    assert drive.resets_per_step == pytest.approx(1 / EPISODE_STEPS, rel=0.5)
    assert repeat() == drive.actions[..., 0].size
    np.testing.assert_array_equal(drive.envs.telemetry("x")["x"], end["x"])


def test_rates_are_medians_and_leave_out_getting_ready():
    now, durations = [0.0], itertools.cycle([1.0, 50.0, 2.0])

    def repeat():
        now[0] += next(durations)
        return 10

    def make_ready():
        now[0] += 1000.0
        return repeat

    assert median_rates({"work": make_ready}, 0.0, lambda: now[0], least=3) == {"work": 5.0}
