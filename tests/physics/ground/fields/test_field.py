"""Cars on height fields."""

import pickle

import numpy as np
import pytest
from energy import energy, unpowered
from scipy.spatial.transform import Rotation

from slipangle.physics import (
    SURFACE_NAMES,
    InputError,
    Simulation,
    Snapshot,
    Terrain,
    flat_terrain,
    generate_terrain,
    load_car,
    proving_ground,
)
from slipangle.physics.packing.cars import pack_car
from slipangle.physics.parts import state
from slipangle.physics.simd import Blocks
from support import COM_HEIGHT, LOSSLESS, RADIUS, WHEELBASE, G, car, now, record, run, shaped

ROUGH = generate_terrain(0, difficulty=1, size=64)
CLEARANCE = 0.07 * WHEELBASE


def scattered(source, terrain, count, **options):
    sim, rng = Simulation(source, terrain, count, **options), np.random.default_rng(0)
    x, y = rng.uniform(8, 56, (2, count))
    return sim, {"x": x, "y": y, "heading": rng.uniform(-3, 3, count)}


def post(x, y, height, radius=0.2):
    return shaped(lambda xs, ys: height * (np.hypot(xs - x, ys - y) < radius))


@pytest.mark.parametrize(("grade", "surface"), [(0.0, "asphalt"), (0.25, "asphalt"), (-0.15, "gravel")])
def test_a_car_on_a_plane_behaves_as_on_the_same_slope_of_ribbon(grade, surface):
    plane, paths = shaped(lambda x, y: grade * x, size=400, spacing=0.8, surface=surface), []
    for ground, where in (plane, {}), (proving_ground(grade=grade, surface=surface), {"distance": 5000}):
        sim = Simulation(track=ground)
        sim.place(speed=10, **where)
        names, start = ("x", "y", "z", "yaw", "roll", "speed", "height"), now(sim)
        legs = [
            record(sim, 2, *names, **controls)
            for controls in ({"throttle": 0.6}, {"throttle": 0.2, "steer": 0.2}, {"brake": 0.5})
        ]
        paths.append([[leg[name] - start[name] for leg in legs] for name in names])
    assert np.abs(paths[0][1]).max() > 3
    np.testing.assert_allclose(*paths, atol=2e-3)


@pytest.mark.release
def test_a_car_tows_on_open_ground_as_on_a_flat_ribbon():
    ends = []
    for ground in "open-ground", "proving-ground":
        sim = Simulation("hatchback", ground, trailer="caravan")
        sim.place(hitch_angle=0.2)
        signals = run(sim, 6, speed=5, steer=0.4)
        ends.append([signals["hitch_angle"], signals["trailer_yaw"], signals["trailer_x"] - signals["x"]])
    np.testing.assert_allclose(*ends, atol=1e-3)


def test_a_car_rolls_down_the_fall_line_of_a_tilted_plane():
    sim = Simulation(car(LOSSLESS), shaped(lambda x, y: -0.06 * x - 0.08 * y, size=100, spacing=2))
    sim.place(heading=np.arctan2(8, 6))
    gained = -run(sim, 1)["speed"] + run(sim, 2)["speed"]
    assert gained / 2 == pytest.approx(G * np.sin(np.arctan(0.1)) / 1.04, rel=0.02)


def test_cars_are_placed_at_any_x_y_and_heading_on_any_terrain_of_a_pool():
    far = Terrain(ROUGH.heights + 3000, 0.5, origin=(500_000, 4_000_000))
    sim, places = scattered("buggy", [ROUGH, far], 256)
    track = np.arange(256) % 2
    x, y = places["x"] + track * 500_000, places["y"] + track * 4_000_000
    sim.place(track=track, x=x, y=y, heading=places["heading"])
    signals = sim.telemetry()
    np.testing.assert_allclose(
        [signals["x"], signals["y"], signals["yaw"]], [x, y, places["heading"]], atol=1e-4, rtol=0
    )
    ground = ROUGH.ground_height(places["x"], places["y"]) + 3000 * track
    np.testing.assert_allclose(signals["z"] - signals["height"], ground, atol=1e-4, rtol=0)
    assert (signals["track_index"] == track).all()
    sim.step(brake=1, steps=2)
    assert sim.telemetry()["vz"].max() < 0.3, "none was put inside a rock"


def test_each_wheel_feels_the_surface_of_its_cell():
    surface = np.where(np.arange(21)[:, None] < 10, "ice", np.full((21, 21), "gravel"))
    surfaces = now(Simulation(track=Terrain(np.zeros((21, 21)), 1, surface)))["wheel_surface"]
    assert [SURFACE_NAMES[code] for code in surfaces] == ["gravel", "ice"] * 2


def test_the_edge_is_a_wall_that_nothing_passes():
    sim = Simulation(track=flat_terrain(40), num_cars=32)
    sim.place(heading=np.linspace(0, 2 * np.pi, 32, endpoint=False), speed=60)
    touched = np.zeros(32, bool)
    for _ in range(40):
        sim.step(throttle=1)
        signals = sim.telemetry("x", "y", "wall_contact")
        touched |= signals["wall_contact"]
        assert np.abs([signals["x"], signals["y"]]).max() < 19.7
    assert touched.all()


@pytest.mark.parametrize("heading", [0, 0.6])
def test_a_round_wheel_rests_on_the_edge_of_a_step(heading):
    height, way = 0.1, np.array([np.cos(heading), np.sin(heading)])
    step = shaped(lambda x, y: height * (x * way[0] + y * way[1] >= 0), size=8, spacing=0.02)
    sim = Simulation(track=step, num_cars=3)
    x, y = -way[:, None] * (WHEELBASE / 2 + np.array([0.15, 0.1, 0.05]))
    sim.place(x=x, y=y, heading=heading)
    sim.step(brake=1, steps=40)
    signals, sheet = sim.telemetry(), pack_car(sim.cars[0]).sheet
    up = signals["wheel_compression"][:, 0] - sheet.wheels[0].sag + RADIUS - COM_HEIGHT
    hub = signals["x"] * way[0] + signals["y"] * way[1] + 1j * signals["z"]
    hub += (WHEELBASE / 2 + 1j * up) * np.exp(-1j * signals["pitch"])
    assert hub.real.max() < -0.03
    np.testing.assert_allclose(abs(hub - 1j * height), RADIUS, atol=0.01)


@pytest.mark.parametrize("speed", [3, 15, 50])
@pytest.mark.parametrize("spacing", [0.05, 0.25])
def test_a_cliff_stops_a_car_and_does_not_throw_it(speed, spacing):
    sim = Simulation(track=shaped(lambda x, y: 3.0 * (x > 4), spacing=spacing), num_cars=16)
    sim.place(x=np.linspace(-1, 0, 16), speed=speed)
    for _ in range(30):
        sim.step()
        signals = sim.telemetry("x", "z", "speed")
        assert signals["x"].max() < 4
    left = signals["speed"] ** 2 + 2 * G * (signals["z"] - COM_HEIGHT)
    assert left.max() < (0.3 * speed) ** 2, "the body's restitution is 0.2"


@pytest.mark.parametrize(("x", "y"), [(0, 0), (0.7, 0.3), (-1.2, -0.25)])
def test_a_car_grounds_on_a_rock_between_its_wheels(x, y):
    sim = Simulation(track=[post(x, y, CLEARANCE + 0.1), post(x, y, CLEARANCE - 0.03)], num_cars=2)
    sim.place(track=[0, 1])
    sim.step(brake=1, steps=60)
    signals = sim.telemetry()
    assert signals["ground_contact"].tolist() == [True, False]
    carried = signals["wheel_load"].sum(axis=1) / (sim.cars[0].chassis.mass * G)
    assert carried[0] < 0.7
    assert carried[1] == pytest.approx(1, abs=0.01)
    assert signals["speed"].max() < 0.05


@pytest.mark.parametrize("y", [0.0, 0.3, -0.45])
def test_a_post_between_the_corners_of_the_bumper_stops_the_car(y):
    sim = Simulation(track=post(5, y, 0.8))
    sim.place(speed=5)
    path = record(sim, 1.5, "x", "impact_speed")
    assert path["x"].max() < 5 - 1.6
    assert 5 / np.sqrt(2) < path["impact_speed"].max() < 5, "a cell of its side faces up to 45 degrees away"


def test_a_car_that_falls_in_any_attitude_comes_to_rest_on_rough_ground():
    heading, pitch, roll = Rotation.random(64, rng=1).as_euler("ZYX").T
    rocks = generate_terrain(0, difficulty=0.6, size=64)
    sim, places = scattered(car({"body.friction": 0.9}), Terrain(rocks.heights, 0.5, "asphalt"), 64)
    sim.place(**places | {"heading": heading}, height=4, roll=roll, pitch=pitch)
    for _ in range(200):
        sim.step(brake=1)
        assert sim.telemetry("height")["height"].min() > 0.1
    signals = sim.telemetry()
    overturned = np.abs(signals["roll"]) > 2.5
    assert overturned.sum() > 5
    assert signals["ground_contact"][overturned].all()
    assert signals["speed"].max() < 0.1


@pytest.mark.parametrize("preset", ["roadster", "buggy"])
def test_rough_ground_adds_no_energy(preset):
    sim, places = scattered(unpowered(load_car(preset)).replace({"air_control": None}), ROUGH, 128)
    sim.place(**places, speed=12)
    fit = pack_car(sim.cars[0])
    first = energy(fit, sim.telemetry())
    for _ in range(80):
        sim.step()
        assert (energy(fit, sim.telemetry()) - first).max() < 0.01 * sim.cars[0].chassis.mass * 12**2 / 2


def test_a_car_has_the_same_bits_in_any_row_batch_and_pool():
    sim, places = scattered(["roadster", "buggy"], ROUGH, 40)
    sim.place(**places, speed=10)
    sim.step(throttle=0.5, steer=0.3, steps=60)
    for row in 0, 7, 22, 39:
        alone = Simulation(sim.cars[row % 2], [flat_terrain(), ROUGH])
        alone.place(track=1, speed=10, **{name: values[row] for name, values in places.items()})
        alone.step(throttle=0.5, steer=0.3, steps=60)
        for name in "x", "z", "roll", "wheel_load":
            np.testing.assert_array_equal(alone.telemetry(name)[name][0], sim.telemetry(name)[name][row])


def test_snapshots_and_pickles_replay_exactly(tmp_path):
    sim, places = scattered("roadster", ROUGH, 20)
    sim.place(**places, speed=8)
    sim.step(speed=8, steps=10)
    sim.get_state().save(tmp_path / "state.npz")
    ROUGH.save(tmp_path / "rough.npz")
    twins = [pickle.loads(pickle.dumps(sim)), Simulation("roadster", tmp_path / "rough.npz", 20)]
    twins[1].set_state(Snapshot.load(tmp_path / "state.npz"))
    for each in sim, *twins:
        each.step(speed=5, steer=0.5, steps=20)
    for twin in twins:
        np.testing.assert_equal(twin.telemetry(), sim.telemetry())


def test_a_snapshot_from_other_ground_is_refused():
    sims = [Simulation(track=each) for each in (ROUGH, "open-ground", flat_terrain(surface="ice"), "oval")]
    for one in sims:
        for other in (each for each in sims if each is not one):
            with pytest.raises(InputError, match="another track"):
                one.set_state(other.get_state())


def test_code_that_never_reads_the_ground_finds_all_else_where_a_ribbon_has_it():
    for usual, own in (state.CarState, state.FieldCar), (state.World, state.FieldWorld):
        one, other = Blocks(usual, 1, 4), Blocks(own, 1, 4)
        for path in (each for each in one.paths() if not each.startswith(("ground.", "land."))):
            assert (one.slots(path) == other.slots(path)).all()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (
            lambda: Simulation(track="open-ground").place(x=101),
            "x = 101 must be on the terrain, from -100 to",
        ),
        (lambda: Simulation(track="open-ground").place(y=np.nan), "y = nan must be a finite number"),
        (lambda: Simulation(track="open-ground").place(distance=3), "distance is for a track"),
        (lambda: Simulation(track="open-ground").telemetry("offset"), "signal = 'offset' is unknown"),
        (lambda: Simulation().place(x=3), "x is for a terrain"),
        (lambda: Simulation(track="open-ground", grid=2), "grid = 2 needs a track"),
        (lambda: Simulation(track=["open-ground", "oval"]), "either tracks or terrains"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
