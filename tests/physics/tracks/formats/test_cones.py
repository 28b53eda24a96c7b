import json
import pickle

import numpy as np
import pytest
import yaml
from track_files import PUBLIC, distance_from, needs_public_tracks, ring

from slipangle.physics import InputError, load_track

BLUE, YELLOW = ring(28, 40).round(3).tolist(), ring(32, 50).round(3).tolist()


def csv(header="tag,x,y", **cones):
    return "\n".join([header, *(f"{tag},{x},{y}" for tag, points in cones.items() for x, y in points)])


def cones_along(track, offset, step):
    edge = track.points(offset)[:, :2]
    along = np.append(0, np.hypot(*np.diff(edge, axis=0).T).cumsum())
    marks = np.linspace(0, along[-1], round(along[-1] / step), endpoint=not track.closed)
    return np.column_stack([np.interp(marks, along, each) for each in edge.T])


@pytest.mark.parametrize(
    "name", [f"{kind}-v1-{index}" for kind in ("circuit", "drift") for index in range(5)]
)
def test_shuffled_cones_with_strays_and_gaps_give_their_track(load, name):
    random, full = np.random.default_rng(0), load_track(name)
    truth = load_track(full.points() * [1, 1, 0], scale=0.45, width=3.5)
    sides = [cones_along(truth, offset, step) for offset, step in ((1.75, 4.5), (-1.75, 3.7))]
    near = np.vstack(sides)
    strays = near[random.integers(len(near), size=(2, len(near) // 40))]
    blue, yellow = (
        random.permutation(
            np.vstack([side[random.random(len(side)) > 0.03], extra + random.normal(0, 4, extra.shape)])
        )
        for side, extra in zip(sides, strays, strict=True)
    )
    track = load(csv(blue=blue + random.normal(0, 0.08, blue.shape), yellow=yellow))
    assert track.closed == truth.closed
    assert track.length == pytest.approx(truth.length, rel=0.02)
    assert distance_from(truth, track.points()).max() < 0.8
    assert np.percentile(track.width_left + track.width_right, [2, 98]) == pytest.approx(3.5, abs=0.5)
    assert len(track.cones) == len(blue) + len(yellow)


def records(points, **more):
    return [{"position": [x, y, 0.0], **more} for x, y in points]


FORMS = {
    "csv": (".csv", csv(blue=BLUE, yellow=YELLOW, midpoint=ring(30, 9))),
    "no header": (".csv", csv("", blue=BLUE, yellow=YELLOW).replace("\n", ",0,0.01\n")[7:] + ",0,0.01"),
    "sides": (".csv", csv("cone,x,y", LEFT=BLUE, RIGHT=YELLOW)),
    "yaml": (".yaml", yaml.dump({"cones_left": BLUE, "cones_right": YELLOW, "starting_pose": [0, 0, 0]})),
    "nested": (
        ".yml",
        yaml.dump({"track": {"left": records(BLUE), "right": records(YELLOW), "unknown": []}}),
    ),
    "json": (".json", json.dumps(records(BLUE, color="blue") + records(YELLOW, color="yellow"))),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_ring_with_blue_on_the_left(load, form):
    track = load(FORMS[form][1], FORMS[form][0])
    assert track.curvature == pytest.approx(1 / 30, rel=0.02)
    assert track.width_left + track.width_right == pytest.approx(4, abs=0.02)
    assert sorted(track.cones.tolist()) == sorted([[*at, 0] for at in BLUE] + [[*at, 1] for at in YELLOW])


def test_it_starts_between_the_big_orange_cones(load):
    track = load(csv(blue=YELLOW, yellow=BLUE, big_orange=[(0, 27.5), (0, 32.5)]))
    assert (track.x[0], track.y[0], track.curvature[0]) == pytest.approx((0, 30, -1 / 30), abs=2)
    assert track.curvature.max() < 0


def test_cones_are_scaled_saved_and_pickled(load, tmp_path):
    track = load(FORMS["csv"][1], scale=0.5)
    assert track.cones[0].tolist() == [14, 0, 0]
    track.save(tmp_path / "saved.npz")
    for copy in load_track(tmp_path / "saved.npz"), pickle.loads(pickle.dumps(track)):
        assert np.array_equal(copy.cones, track.cones)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (csv("cone_type,x,y", blue=BLUE), "lacks blue or yellow"),
        (csv(blue=BLUE, yellow=YELLOW[:2]), "40 blue and 2 yellow"),
        (csv(blue=BLUE, yellow=BLUE), "same places"),
        (csv(blue=ring(900, 3000), yellow=ring(904, 3000)), "at most 4,000"),
        (
            csv(
                **dict(
                    zip(("blue", "yellow"), np.random.default_rng(0).uniform(0, 80, (2, 90, 2)), strict=True)
                )
            ),
            "no .*track",
        ),
    ],
    ids=range(5),
)
def test_cones_that_make_no_track_are_refused(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


@needs_public_tracks
@pytest.mark.parametrize(("name", "closed"), [("VSV", False), ("fsds_competition_1", True)])
def test_public_cones_give_their_published_centre_line(name, closed):
    track = load_track(PUBLIC / "cones" / f"{name}_cones.csv")
    centre = np.loadtxt(PUBLIC / "cones" / f"{name}_center_line.csv", delimiter=",", skiprows=1)
    assert track.closed == closed
    assert distance_from(track, centre).max() < 0.25
