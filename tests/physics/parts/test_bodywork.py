import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from slipangle.physics import Simulation, make_track, proving_ground
from support import COM_HEIGHT, LOSSLESS, ROADSTER, G, car, record, run, simulate

BODY = {"body": {"length": 4.0, "width": 1.8, "height": 1.2, "clearance": 0.15}}
ROOF = 1.2 - COM_HEIGHT
WALL = 8.0
LANE = make_track([(0, 0), (500, 0), (1000, 0)], closed=False, width=2 * WALL, runoff=0.0)
CORNERS = np.array([(x, y, z - COM_HEIGHT) for x in (-2, 2) for y in (-0.9, 0.9) for z in (0.15, 1.2)])


def corners(state):
    """(cars, 8, 3) corners of the body."""
    turns = Rotation.from_euler("ZYX", np.column_stack([state["yaw"], state["pitch"], state["roll"]]))
    return (
        np.einsum("nij,cj->nci", turns.as_matrix(), CORNERS)
        + np.column_stack([state[axis] for axis in "xyz"])[:, None]
    )


def test_no_corner_passes_a_wall_at_any_speed_or_angle():
    speed, degrees = (
        grid.ravel() for grid in np.meshgrid([3, 20, 60, 120], [-90, -45, -10, 3, 10, 30, 60, 90])
    )
    sim = Simulation(car(BODY, LOSSLESS), LANE, len(speed), control_hz=120)
    sim.place(distance=100, offset=5.5 * np.sign(degrees), heading=np.radians(degrees), speed=speed)
    furthest, touched = np.zeros(len(speed)), np.zeros(len(speed), bool)
    for _ in range(1500):
        sim.step()
        state = sim.telemetry("x", "y", "z", "roll", "pitch", "yaw", "wall_contact")
        furthest = np.maximum(furthest, np.abs(corners(state)[..., 1]).max(axis=1))
        touched |= state["wall_contact"]
    assert touched.all()
    assert furthest == pytest.approx(np.full(len(speed), WALL), abs=0.05)


@pytest.mark.parametrize("speed", [1, 30, 120])
@pytest.mark.parametrize("side", [1, -1])
def test_passing_a_wall_5_cm_clear_is_no_contact(speed, side):
    states = record(
        simulate(BODY, track=LANE, offset=side * (WALL - 0.9 - 0.05), speed=speed), 2, "wall_contact", "y"
    )
    assert not states["wall_contact"].any()
    assert np.ptp(states["y"]) < 1e-4


@pytest.mark.parametrize(("clear", "touches"), [(0.05, False), (-0.05, True)])
@pytest.mark.parametrize("side", [1, -1])
def test_curved_walls_stand_where_geometry_puts_them(clear, touches, side):
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    ring = make_track(20 * np.column_stack([np.cos(angles), np.sin(angles)]), width=16, runoff=0.0)
    # The sill meets the inner wall, and the corners meet the outer one.
    radius = 12 + 0.9 + clear if side > 0 else np.sqrt((28 - clear) ** 2 - 2.0**2) - 0.9
    sim = Simulation(car(BODY), ring, 16)
    sim.place(distance=np.linspace(0, 9, 16), offset=20 - radius)
    sim.step()
    assert list(sim.telemetry()["wall_contact"]) == [touches] * 16


@pytest.mark.parametrize("restitution", [0.0, 0.5])
def test_a_car_rebounds_from_a_wall_and_reports_the_impact(restitution):
    sim = simulate(
        BODY,
        LOSSLESS,
        {"body.restitution": restitution, "body.friction": 0},
        track=LANE,
        height=50,
        heading=np.pi / 2,
        speed=15,
    )
    states = record(sim, 1, "y", "impact_speed")
    assert np.diff(states["y"])[-1] * 120 == pytest.approx(-15 * restitution, abs=0.3)
    assert states["impact_speed"].max() == pytest.approx(15, rel=1e-3)


def test_a_nudge_under_the_threshold_touches_but_is_no_impact():
    sim = simulate(
        BODY, LOSSLESS, {"body.impact_threshold": 3}, track=LANE, offset=5, heading=np.pi / 2, speed=2
    )
    states = record(sim, 1, "wall_contact", "impact_speed")
    assert states["wall_contact"].any()
    assert not states["impact_speed"].any()


def test_wheels_that_stick_out_meet_the_wall_first():
    sim = simulate({"body.width": 1.0}, track=LANE, height=50, velocity=(0, 10, 0))
    assert record(sim, 1, "y")["y"].max() == pytest.approx(WALL - 0.75 - 0.205 / 2, abs=0.005)


def test_a_car_on_its_side_lies_on_its_wheels_where_they_stick_out():
    state = run(simulate({"body.width": 1.0, "chassis.com_height": 0.3}, roll=np.pi / 2), 0.05)
    assert state["ground_contact"]
    assert state["z"] == pytest.approx(0.75 + 0.205 / 2, abs=0.005)


def test_a_car_dropped_on_its_roof_bounces_by_its_restitution():
    heights = (
        record(simulate(BODY, LOSSLESS, {"body.restitution": 0.5}, roll=np.pi, height=4), 2, "z")["z"] - ROOF
    )
    assert heights[120:].max() == pytest.approx(4 * 0.5**2, rel=0.05)
    assert heights.min() == pytest.approx(0, abs=0.005)


@pytest.mark.parametrize("friction", [0.2, 0.6])
def test_a_car_slides_on_its_roof_for_the_coulomb_distance(friction):
    state = run(simulate(BODY, LOSSLESS, {"body.friction": friction}, roll=np.pi, speed=15), 10)
    assert state["x"] == pytest.approx(15**2 / (2 * friction * G), rel=0.01)
    assert [state["z"], state["speed"]] == pytest.approx([ROOF, 0], abs=0.002)


def test_a_car_on_its_roof_holds_on_a_slope():
    sim = simulate(BODY, track=proving_ground(grade=0.2), roll=np.pi)
    assert run(sim, 1)["x"] == pytest.approx(run(sim, 30)["x"], abs=0.01)


def test_a_tall_car_rolls_over_in_a_swerve_and_a_low_one_does_not():
    tall, low = (
        record(simulate({"chassis.com_height": height}, speed=25), 4, steer=1) for height in (1.1, 0.46)
    )
    assert np.abs(tall["roll"]).max() > 1.4
    assert tall["ground_contact"].any()
    assert np.abs(low["roll"]).max() < 0.1
    assert not low["ground_contact"].any()


def test_a_10_m_drop_in_any_attitude_ends_at_rest_on_the_ground():
    heading, pitch, roll = Rotation.random(64, rng=0).as_euler("ZYX").T
    sim = Simulation(car(BODY), num_cars=64, control_hz=120)
    sim.place(height=10, roll=roll, pitch=pitch, heading=heading)
    for _ in range(1200):
        sim.step(brake=1)
        assert corners(sim.telemetry("x", "y", "z", "roll", "pitch", "yaw"))[..., 2].min() > -0.05
    assert sim.telemetry()["speed"].max() < 0.05


def test_driving_hard_on_a_circuit_never_grounds_the_body():
    sim = Simulation(ROADSTER, "circuit-2", 64)
    sim.place(distance=np.linspace(0, sim.tracks[0].length, 64), speed=15)
    for _ in range(10):
        sim.step(brake=0.8, steer=0.3)
        assert not sim.telemetry()["ground_contact"].any()
