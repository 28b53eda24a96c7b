import numpy as np
import pytest

from slipangle.physics import SURFACE_NAMES, InputError, Patch, Simulation, load_track, proving_ground
from support import COM_HEIGHT, LOSSLESS, RADIUS, G, car, record, run, simulate

FLAT = proving_ground()
HIGH = {"body.clearance": 0.4, "suspension.travel": 0.3}


def step(height, start=50.0, length=100.0, **others):
    return Patch(start=start, length=length, start_height=height, end_height=height, **others)


def front_lift(probe, height=0.1):
    """How far the front tyres are lifted, over the distance from the hub to the step."""
    distances = np.arange(49.5, 50.2, 0.01) - 1.155
    sim = Simulation(
        car(HIGH, {"tyres.probe": probe}), FLAT.with_patches(step(height)), len(distances), control_hz=120
    )
    sim.place(distance=distances - 20)
    state = sim.get_state()
    state.fields["anchor"][:, 0] += 20  # onto the step without being lifted clear of it
    state.fields["along"][:] += 20
    sim.set_state(state)
    sim.step()
    return 50 - distances - 1.155, sim.telemetry()["wheel_compression"][:, 0] - 0.3 * 0.3


def test_a_round_wheel_rises_over_a_step_along_its_own_circle():
    gap, lift = front_lift("round")
    circle = 0.1 - RADIUS + np.sqrt(RADIUS**2 - np.clip(gap, 0, RADIUS) ** 2)
    assert lift == pytest.approx(np.maximum(circle, 0), abs=0.012)


def test_a_ray_meets_a_step_all_at_once():
    gap, lift = front_lift("ray")
    clear = np.abs(gap) > 0.005
    assert lift[clear] == pytest.approx(np.where(gap < 0, 0.1, 0)[clear], abs=1e-4)


@pytest.mark.parametrize("probe", ["round", "ray"])
def test_a_car_climbs_a_low_step_and_drops_off_its_far_end(probe):
    sim = simulate(
        HIGH,
        LOSSLESS,
        {"tyres.probe": probe},
        track=FLAT.with_patches(step(0.12, length=30)),
        distance=45,
        speed=8,
    )
    states = record(sim, 8)
    assert np.interp([70, 95], states["x"], states["z"]) == pytest.approx(
        [COM_HEIGHT + 0.12, COM_HEIGHT], abs=0.003
    )
    assert states["speed"].max() < 8.05
    assert not states["ground_contact"].any()


def test_a_step_holds_back_a_round_wheel_that_is_too_slow_to_climb_it():
    sim = simulate(HIGH, LOSSLESS, track=FLAT.with_patches(step(0.12)), distance=48, speed=0.5)
    assert record(sim, 5, "x")["x"].max() < 50 - 1.155


@pytest.mark.parametrize("speed", [2, 15, 60])
@pytest.mark.parametrize("heading", [0, np.pi])
def test_a_tall_step_stops_the_car_at_any_speed(speed, heading):
    track = FLAT.with_patches(step(1.5, length=2))
    states = record(
        simulate(track=track, distance=51 - 5 * np.cos(heading), heading=heading, speed=speed),
        3,
        throttle=0.3,
    )
    assert ((51 - states["x"]) * np.cos(heading)).min() > 1.5
    assert states["impact_speed"].max() > 0.9 * speed


def test_a_ramp_launches_the_car_at_its_angle():
    ramp = Patch(start=50, length=30, end_height=3)
    states = record(simulate(LOSSLESS, track=FLAT.with_patches(ramp), distance=45, speed=25), 2.2)
    speed = np.sqrt(25**2 - 2 * G * 3)
    assert states["z"].max() - COM_HEIGHT == pytest.approx(
        3 + (speed * np.sin(np.arctan(0.1))) ** 2 / (2 * G), abs=0.1
    )
    assert states["airborne"].any()


def test_cars_are_placed_on_top_of_a_step_and_clear_beside_it():
    sim = Simulation("roadster", FLAT.with_patches(step(2, right=-3, left=3)), 2)
    sim.place(distance=70, offset=[0, 3 + 0.75 + 0.15])
    sim.step(steps=20)
    assert sim.telemetry()["z"] == pytest.approx([2 + COM_HEIGHT, COM_HEIGHT], abs=1e-3)


def test_with_one_wheel_on_ice_a_limited_slip_car_pulls_away_faster_than_an_open_one():
    track = FLAT.with_patches(Patch(start=0, length=500, right=0, surface="ice"))
    open_, limited = (
        run(simulate({"differential.limited_slip": lock}, track=track, distance=9), 2, throttle=0.6)
        for lock in (0, 0.5)
    )
    assert [SURFACE_NAMES[code] for code in open_["wheel_surface"]] == ["ice", "asphalt"] * 2
    assert limited["speed"] > 1.5 * open_["speed"]


def test_a_patch_reaches_over_the_start_line_and_the_later_of_two_counts():
    oval = load_track("oval")
    track = oval.with_patches(
        Patch(start=oval.length - 10, length=40, surface="ice"), Patch(start=12, length=6, surface="gravel")
    )
    sim = Simulation("roadster", [oval, track], 6)
    sim.place(track=[1, 1, 1, 1, 1, 0], distance=[-15, -5, 5, 15, 35, 5])
    found = [SURFACE_NAMES[code] for code in sim.telemetry()["wheel_surface"][:, 0]]
    assert found == ["asphalt", "ice", "ice", "gravel", "asphalt", "asphalt"]


def test_patches_on_one_track_leave_cars_on_another_unchanged():
    def final(tracks):
        sim = Simulation("roadster", tracks, 2)
        sim.place(track=[0, len(tracks) - 1], distance=40, speed=20, roll=2, height=1)
        sim.step(1, steps=60)
        return {name: values[0].tobytes() for name, values in sim.telemetry().items()}

    assert final([FLAT]) == final([FLAT, FLAT.with_patches(step(0.3))])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Patch(start=0, length=5, surface="snow"), "surface = 'snow' is unknown"),
        (lambda: Patch(start=0, length=5, right=2, left=1), "left = 1 must be above right"),
        (lambda: FLAT.with_patches(Patch(start=3e4, length=5)), r"patches\[0\] has start = 30000"),
        (lambda: FLAT.with_patches("ice"), "must be a Patch"),
    ],
)
def test_a_wrong_patch_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
