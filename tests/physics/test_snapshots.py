"""Where a snapshot may return."""

import pytest
from promises.scenarios import DATA

from slipangle.physics import Simulation, Snapshot, load_car
from slipangle.physics.cars.loading import PRESETS


def test_a_released_snapshot_of_a_motorcycle_opens_whole_with_a_warning():
    sim, snapshot = Simulation("motorcycle", "oval"), Snapshot.load(DATA / "snapshot-motorcycle.npz")
    with pytest.warns(UserWarning, match="physics revision"):
        sim.set_state(snapshot)
    restored = sim.get_state().fields
    assert all((restored[name] == values).all() for name, values in snapshot.fields.items())


@pytest.mark.parametrize("preset", PRESETS)
def test_only_a_car_that_leans_is_past_the_first_revision(preset):
    sim = Simulation(preset)
    snapshot = sim.get_state()
    assert snapshot.physics_revision == (2 if preset == "motorcycle" else 1)
    sim.set_state(snapshot)


def test_the_revision_goes_by_row_in_a_mixed_batch():
    roadster = load_car("roadster")
    wheels = [{"x": x, "y": y} for x in (1.155, -1.155) for y in (0.75, -0.75)]
    sim = Simulation([roadster, roadster.replace({"lean": {}, "wheels": wheels, "body.width": 0.5})])
    assert [sim.get_state(rows).physics_revision for rows in ([0], [1], None)] == [1, 2, 2]
    sim.set_state(sim.get_state([0]), [0])
    sim.set_state(sim.get_state()[0], [0])
