"""A generated track is the same track on any CPU."""

import copy
import dataclasses
import json
import pickle

import numpy as np
import pytest
from env_support import run_python
from promises.scenarios import DATA, outline

from slipangle.physics import InputError, Simulation, Snapshot, load_track
from slipangle.physics.tracks import Patch
from slipangle.physics.tracks.identity import Match, TracksKey

TOUCHY = ["circuit-7", "circuit-9"]
"""Without AVX2, some of their samples round to another millimetre."""
RELEASED = DATA / "snapshot-without-avx2.npz"
PLAIN_CPU = " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", ()))
ELSEWHERE = """
import json
from promises.scenarios import GENERATED, outline
from slipangle.physics import Simulation, Snapshot, load_track
sim = Simulation("roadster", {tracks}, 2)
sim.set_state(Snapshot.load({path!r}))
sim.step(throttle=0.3, steps=10)
sim.get_state().save({path!r})
print(json.dumps({{name: outline(load_track(name)) for name in GENERATED}}))
"""


def test_a_snapshot_goes_to_a_plainer_cpu_and_back_and_the_pinned_tracks_hold_there(tmp_path):
    sim, path = Simulation("roadster", TOUCHY, 2), str(tmp_path / "state.npz")
    sim.place(track=[0, 1], distance=[100, 900], speed=10)
    sim.get_state().save(path)
    sim.step(throttle=0.3, steps=10)
    here = sim.telemetry("x")["x"]
    done = run_python(ELSEWHERE.format(tracks=TOUCHY, path=path), NPY_DISABLE_CPU_FEATURES=PLAIN_CPU)
    sim.place()
    sim.set_state(Snapshot.load(path))
    assert sim.telemetry("x")["x"] == pytest.approx(here, abs=1e-3)
    for name, theirs in json.loads(done.stdout).items():
        assert theirs == pytest.approx(outline(load_track(name)), abs=2e-4), name


def test_a_released_snapshot_from_another_cpu_opens_whole():
    sim, snapshot = Simulation("roadster", TOUCHY, 2), Snapshot.load(RELEASED)
    sim.set_state(snapshot)
    restored = sim.get_state().fields
    assert all((restored[name] == values).all() for name, values in snapshot.fields.items())


@pytest.mark.parametrize("tracks", [TOUCHY[:1], TOUCHY[::-1], ["circuit-7", "circuit-8"], ["oval", "oval"]])
def test_it_is_still_refused_on_other_tracks(tracks):
    with pytest.raises(InputError, match="another track"):
        Simulation("roadster", tracks, 2).set_state(Snapshot.load(RELEASED))


def test_a_track_of_the_right_name_and_another_shape_is_refused():
    """As it would be if NumPy changed its random streams."""
    sim = Simulation("roadster", "drift-0")
    snapshot = sim.get_state()
    name = snapshot.setup["track"].split()[1]
    fields = snapshot.fields | {"anchor": snapshot.fields["anchor"] + 1}
    with pytest.raises(InputError, match="another track"):
        sim.set_state(Snapshot(fields, snapshot.setup | {"track": f"0 {name}"}, 1))
    sim.set_state(Snapshot(snapshot.fields, snapshot.setup | {"track": f"0 {name}"}, 1))


@pytest.mark.parametrize("kind", ["circuit", "drift", "stunt"])
def test_a_copy_keeps_its_generator_until_it_is_changed(kind):
    track = load_track(f"{kind}-3")
    assert track.generator == copy.deepcopy(track).generator == f"{kind}-v0"
    assert pickle.loads(pickle.dumps(track)).generator == track.generator
    for changed in dataclasses.replace(track, z=track.z + 1), track.with_patches(Patch(start=5, length=1)):
        assert changed.generator is type(track)(**vars(track)).generator is None
        assert TracksKey([track]).compare(TracksKey([changed]).text) is Match.OTHER
        assert TracksKey([changed]).compare(TracksKey([track]).text) is Match.OTHER


def test_a_saved_copy_is_the_same_track(tmp_path):
    track = load_track("circuit-3")
    track.save(tmp_path / "copy.npz")
    assert TracksKey([load_track(tmp_path / "copy.npz")]).compare(TracksKey([track]).text) is Match.SAME


def test_a_released_digest_that_differs_is_doubted_as_far_as_the_pool_is_generated():
    oval, circuit, stored = load_track("oval"), load_track("circuit-7"), "0123456789abcdef"
    assert TracksKey([oval]).compare(stored) is Match.OTHER
    assert TracksKey([circuit]).compare(stored) is Match.LIKELY
    with pytest.warns(UserWarning, match="either a track file has changed"):
        assert TracksKey([oval, circuit]).compare(stored) is Match.LIKELY
