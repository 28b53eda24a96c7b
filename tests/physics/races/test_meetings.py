"""Cars that meet, against the laws of conservation and the closed forms of impact."""

import itertools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from slipangle.physics import Simulation, load_track
from slipangle.physics.packing.cars import pack_car
from support import ENGINE_OFF, car

NO_AIR = {"chassis.drag_area": 0, "chassis.downforce_area": 0, **ENGINE_OFF}
LENGTH, WIDTH, HEIGHT = 2 * np.array(pack_car(car()).spec["outline.half"])
ALOFT = 500.0


def falling(count, *cars):
    """Pairs in free fall, on which nothing acts but each other."""
    return Simulation(list(cars), num_cars=2 * count, grid=2, control_hz=120)


def body(mass=1058, restitution=0.2, friction=0.4, **more):
    changes = {"chassis.mass": mass, "body.restitution": restitution, "body.friction": friction}
    return car(NO_AIR, changes, {name.replace("__", "."): value for name, value in more.items()})


def poses(sim):
    now = sim.telemetry()
    turns = Rotation.from_euler("ZYX", np.column_stack([now[name] for name in ("yaw", "pitch", "roll")]))
    return np.column_stack([now[axis] for axis in "xyz"]), turns


def totals(sim):
    """Of each pair, about its centre of mass: the momentum in plan, the angular momentum and the energy."""
    now, (places, turns) = sim.telemetry(), poses(sim)
    mass, inertia = (sim._fleet.cars.read(f"spec.{name}").astype(float) for name in ("mass", "inertia"))
    velocity = turns.apply(np.column_stack([now[name] for name in ("vx", "vy", "vz")]))
    rates = np.column_stack([now[f"{name}_rate"] for name in ("roll", "pitch", "yaw")])

    def by_pair(values):
        return values.reshape(len(values) // 2, 2, -1).sum(axis=1)

    def from_centre(values):
        return values - np.repeat(by_pair(mass[:, None] * values) / by_pair(mass), 2, axis=0)

    own = from_centre(velocity)
    angular = turns.apply(inertia * rates) + mass[:, None] * np.cross(from_centre(places), own)
    energy = 0.5 * (mass * (own**2).sum(axis=1) + (inertia * rates**2).sum(axis=1))
    return by_pair(mass[:, None] * velocity)[:, :2], by_pair(angular), by_pair(energy)[:, 0]


def overlaps(sim):
    """m by which each two outlines overlap, by the separating axes."""
    (places, turns), cars = poses(sim), sim._fleet.cars
    centres, halves = places + turns.apply(cars.read("spec.outline.centre")), cars.read("spec.outline.half")
    frames, depths = turns.as_matrix().swapaxes(1, 2), []
    for a, b in itertools.combinations(range(sim.num_cars), 2):
        axes = np.vstack([frames[a], frames[b], np.cross(frames[a][:, None], frames[b]).reshape(-1, 3)])
        axes = (axes / np.maximum(norms := np.linalg.norm(axes, axis=1), 1e-9)[:, None])[norms > 1e-3]
        reach = np.abs(axes @ frames[a].T) @ halves[a] + np.abs(axes @ frames[b].T) @ halves[b]
        depths.append((reach - np.abs(axes @ (centres[b] - centres[a]))).min())
    return np.array(depths)


def touches(sim, steps, **controls):
    touched = np.zeros(sim.num_cars, bool)
    for _ in range(steps):
        sim.step(**controls)
        touched |= sim.telemetry("car_contact")["car_contact"]
    return touched


@pytest.mark.parametrize("restitution", [0.0, 0.3, 0.8])
@pytest.mark.parametrize("mass", [1058, 2500])
def test_central_impacts_match_the_closed_form(restitution, mass):
    speeds = np.linspace(2, 150, 16)
    sim = falling(16, body(1058, restitution), body(mass, restitution))
    gaps = np.outer(0.1 * speeds + LENGTH, [0, 1]).ravel()
    sim.place(distance=100 + gaps, height=ALOFT, speed=np.outer(speeds, [1, 0]).ravel())
    assert touches(sim, 20).all()
    after = sim.telemetry()
    shares = np.array([1058 - restitution * mass, 1058 * (1 + restitution)]) / (1058 + mass)
    assert after["vx"].reshape(-1, 2) / speeds[:, None] == pytest.approx(np.tile(shares, (16, 1)), abs=0.003)
    assert np.abs(after["yaw_rate"] * LENGTH / speeds.repeat(2)).max() < 0.01


@pytest.mark.parametrize(
    ("restitution", "friction", "fastest"), [(0.2, 0.4, 150), (0.8, 0.0, 70), (0.8, 2.0, 70), (0.0, 1.0, 150)]
)
def test_any_impact_keeps_both_momenta_and_gains_no_energy(restitution, friction, fastest):
    """Harder rebounds spin a car by over half a radian in a step, and its free flight is then inexact."""
    count, rng = 512, np.random.default_rng(0)
    sim = falling(
        count, body(900, restitution, friction), body(2200, restitution, friction, body__length=5.5)
    )
    angles = (
        rng.uniform(-np.pi, np.pi, (2 * count, 3))
        * np.where(np.arange(2 * count) < count, 1, [[0.02], [0.02], [1]]).T
    )
    turns = Rotation.from_euler("ZYX", angles[:, ::-1])
    speeds = np.outer(rng.uniform(25, fastest, count) * rng.choice([0.15, 1], count), [0.6, -0.4]).ravel()
    sim.place(
        distance=np.tile([100, 107], count),
        offset=rng.uniform(-0.9, 0.9, 2 * count),
        height=ALOFT,
        **dict(zip(("roll", "pitch", "heading"), angles.T, strict=True)),
        velocity=turns.inv().apply(speeds[:, None] * [1, 0, 0]),
        angular_velocity=rng.normal(0, 0.5, (2 * count, 3)),
    )
    momentum, angular, energy = last = totals(sim)
    size, touched = np.abs(speeds[::2]) / 0.6 * 900 * 2200 / 3100, np.zeros(2 * count, bool)
    for _ in range(150):
        touched |= touches(sim, 1)
        last, before = totals(sim), last
        assert (last[2] < before[2] + 1e-3 * energy).all()
    assert touched.mean() > 0.8
    assert (np.linalg.norm(last[0] - momentum, axis=1) < 1e-3 * size).all()
    assert (
        np.linalg.norm(last[1] - angular, axis=1)
        < 1e-3 * np.maximum(np.linalg.norm(angular, axis=1), 0.3 * size)
    ).all()


@pytest.mark.parametrize("model", ["roadster", "f1tenth", "motorcycle"])
@pytest.mark.parametrize("heading", [np.pi, np.pi / 2, 2.4])
def test_nothing_tunnels_at_150_metres_a_second(model, heading):
    count = 32
    sim = Simulation(model, num_cars=2 * count, grid=2, control_hz=120)
    gaps = np.outer(np.linspace(6, 7.25, count), [0, 1]).ravel()
    velocity = np.tile([[75, 0, 0], [-75 * np.cos(heading), 75 * np.sin(heading), 0]], (count, 1))
    sim.place(distance=100 + gaps, height=ALOFT, heading=np.tile([0, heading], count), velocity=velocity)
    assert touches(sim, 8).all()
    assert (np.diff(sim.telemetry()["distance"])[::2] > 0).all()


@pytest.mark.parametrize(("clear", "meets"), [(0.05, False), (-0.05, True)])
@pytest.mark.parametrize(("heading", "speeds"), [(np.pi, (75, 75)), (0, (50, 30)), (0, (12, 2))])
def test_cars_that_pass_five_centimetres_clear_do_not_touch(clear, meets, heading, speeds):
    count = 16
    sim = Simulation(num_cars=2 * count, grid=2)
    sim.place(
        distance=100 + np.outer(np.linspace(6, 7.25, count), [0, 1]).ravel(),
        offset=np.tile([0, WIDTH + clear], count),
        heading=np.tile([0, heading], count),
        speed=np.tile(speeds, count),
    )
    assert (touches(sim, 25) == meets).all()


def test_a_tap_on_the_rear_corner_spins_a_car():
    sim = Simulation(grid=2)
    sim.place(distance=[100, 103.2], offset=[-2.3, 0], heading=[0.2, 0], speed=30)
    assert touches(sim, 40, throttle=0.3).all()
    assert abs(sim.telemetry()["slip_angle"]).round().tolist() == [0, 1]


@pytest.mark.parametrize("heading", [0, 0.7, np.pi / 2])
def test_a_car_lands_on_another_and_rests_there(heading):
    sim = Simulation(grid=2)
    sim.place(distance=100, height=[0, 2], heading=[0, heading])
    sim.step(brake=1, steps=80)
    now = sim.telemetry()
    assert now["z"][1] - now["z"][0] == pytest.approx(HEIGHT, abs=0.03)
    assert now["wheel_load"].sum(axis=1) == pytest.approx([2 * 1058 * 9.81, 0], rel=0.05)
    assert now["speed"].max() < 0.02
    assert now["car_contact"].all()
    assert not now["airborne"].any()


def yard(width):
    """A straight whose walls are so far apart."""
    points = np.column_stack([np.arange(0, 400, 5.0), np.zeros(80)])
    return load_track(points, width=width, runoff=0, closed=False)


@pytest.mark.parametrize("throttle", [0.0, 1.0])
@pytest.mark.parametrize(("columns", "scatter"), [(1, 0.0), (4, 0.0), (4, 0.25)])
def test_sixteen_cars_piled_against_a_wall_settle(throttle, columns, scatter):
    sim, rng = Simulation(track=yard(200), grid=16), np.random.default_rng(0)
    row, column = np.divmod(np.arange(16), columns)
    sim.place(
        distance=100 + 2.8 * column + rng.uniform(-scatter, scatter, 16),
        offset=96 - 5.0 * row,
        heading=np.pi / 2 + rng.uniform(-scatter, scatter, 16) / 2,
        speed=15,
    )
    deepest = []
    for _ in range(50):
        sim.step(throttle=throttle)
        deepest.append(overlaps(sim).max())
    sim.step(throttle=throttle, steps=60)
    pushed = overlaps(sim).max()
    sim.step(brake=1, steps=60)
    assert max(pushed, overlaps(sim).max()) < 0.05
    assert max(deepest) < 0.15
    assert sim.telemetry()["speed"].max() < 0.02
    assert poses(sim)[0][:, 1].max() < 100 - WIDTH / 2 + 0.05


def test_cars_put_in_one_place_part_gently():
    sim = Simulation(grid=16)
    sim.place(distance=100)
    sim.step(brake=1, steps=200)
    now = sim.telemetry()
    assert not now["blown_up"].any()
    assert np.ptp(now["x"]) < 16 * LENGTH
    assert np.ptp(now["y"]) < 16 * LENGTH


@pytest.mark.parametrize("rise", [0.0, 6.0])
def test_cars_on_two_levels_of_a_crossing_do_not_meet(rise):
    angle = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    points = np.column_stack([200 * np.cos(angle), 80 * np.sin(2 * angle), rise / 2 * np.sin(angle)])
    sim = Simulation(track=(track := load_track(points, closed=True)), grid=2, control_hz=120)
    sim.place(distance=track.length * np.array([0.25, 0.75]) - 10, speed=15)
    nearest = np.inf
    for _ in range(150):
        assert not touches(sim, 1).any()
        nearest = min(nearest, np.linalg.norm(np.diff(poses(sim)[0][:, :2], axis=0)))
    assert nearest < 1.0


def test_cars_on_different_tracks_or_in_different_races_do_not_meet():
    sim = Simulation(track=[yard(20), yard(30)], num_cars=4, grid=2)
    sim.place(distance=100, track=[0, 1, 0, 1])
    assert not touches(sim, 5).any()
