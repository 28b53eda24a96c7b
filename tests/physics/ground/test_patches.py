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


def gap(depth=2.0, start=50.0, length=12.0, **others):
    return Patch(start=start, length=length, depth=depth, **others)


@pytest.mark.parametrize("probe", ["round", "ray"])
def test_a_car_over_a_gap_falls_freely_and_rests_on_its_floor(probe):
    track = FLAT.with_patches(gap(surface="gravel"))
    states = record(simulate(HIGH, {"tyres.probe": probe}, track=track, distance=56), 5)
    assert states["z"][59] == pytest.approx(COM_HEIGHT - 0.5 * G * 0.5**2, abs=0.03)
    assert states["z"][-1] == pytest.approx(COM_HEIGHT - 2, abs=0.003)
    assert {SURFACE_NAMES[code] for code in states["wheel_surface"][-1]} == {"gravel"}


@pytest.mark.parametrize("probe", ["round", "ray"])
@pytest.mark.parametrize(("speed", "length"), [(6, 12), (20, 12), (60, 35)])
@pytest.mark.parametrize("way", [1, -1])
def test_a_car_that_falls_short_hits_the_far_wall_and_stays_in_the_gap(probe, speed, length, way):
    track, middle = FLAT.with_patches(gap(3, length=length)), 50 + length / 2
    place = {"distance": middle - way * (length / 2 + 4), "heading": np.arccos(way), "speed": speed}
    sim = simulate(HIGH, LOSSLESS, {"tyres.probe": probe}, track=track, **place)
    states = record(sim, 5, "x", "z", "impact_speed", throttle=0.2)
    assert ((states["x"] - middle) * way).max() < length / 2
    assert states["z"][-1] < -0.5
    assert states["impact_speed"].max() > 0.5 * speed
    assert states["z"].max() < COM_HEIGHT + 0.5


def test_a_gap_has_side_walls_and_a_car_beside_it_drives_on():
    sim = Simulation("roadster", FLAT.with_patches(gap(length=30, right=-5, left=5)), 2)
    sim.place(distance=[65, 40], offset=[0, 6.2], heading=[np.pi / 2, 0], speed=[1, 10])
    sim.step(0.3, steps=80)
    inside, beside = np.column_stack([sim.telemetry()[name] for name in "xyz"])
    assert 2 < inside[1] < 5
    assert inside[2] < -1
    assert beside[0] > 80
    assert beside[2] == pytest.approx(COM_HEIGHT, abs=0.02)


def test_a_ramp_carries_a_fast_car_over_the_gap_that_takes_a_slow_one():
    sim = Simulation("buggy", FLAT.with_patches(Patch(start=40, length=10, end_height=1.5), gap(3)), 2)
    sim.place(distance=35, speed=[8, 22])
    sim.step(steps=80)
    assert sim.telemetry()["z"][0] < -1
    assert sim.telemetry()["x"][1] > 90


def test_ground_height_is_where_the_kernel_finds_the_ground():
    circuit = load_track("circuit-3")
    patches = [
        step(0.8, 100, 30, right=0),
        gap(1.5, 200, 40),
        step(0.5, 210, 20),
        gap(1, circuit.length - 9, 30),
    ]
    track = circuit.with_patches(*patches, Patch(start=300, length=40, start_height=0.1, end_height=1))
    rng = np.random.default_rng(0)
    distance = np.concatenate([rng.uniform(-20, 350, 400), rng.uniform(0, track.length, 400)])
    offset = rng.uniform(-7, 7, 800)
    sim = Simulation(car({"tyres.probe": "ray"}), track, 800)
    sim.place(distance=distance, offset=offset, height=3)
    state = sim.get_state().fields
    # A ray's compression is minus its length to the ground, so it ends on the kernel's ground.
    spec = sim._fleet.cars.read("wheels.spec.droop")[:, 0]
    arm = sum(state[axis] * spec[:, [place]] for place, axis in enumerate(("ahead", "left", "up")))
    centre = np.column_stack([sim.telemetry()[name] for name in "xyz"])
    foot = centre + arm + state["up"] * state["wheels.compression"][:, :1]
    for _ in range(8):
        x, y, heading = (
            np.interp(distance % track.length, track.distance, v) for v in (track.x, track.y, track.heading)
        )
        local = (foot[:, 0] - x + 1j * (foot[:, 1] - y)) * np.exp(-1j * heading)
        distance, offset = distance + local.real, local.imag
    error = np.abs(track.ground_height(distance, offset) - foot[:, 2])
    assert np.quantile(error, 0.98) < 0.01  # The rest are rays that slant past an edge.


def test_ground_height_broadcasts_and_goes_on_past_the_ends_of_an_open_track():
    track = proving_ground(grade=0.1).with_patches(Patch(start=10, length=10, end_height=2, right=0), gap())
    heights = track.ground_height([[-10], [15], [55]], [-1, 1])
    assert heights == pytest.approx(np.array([[-1, -1], [1.5, 2.5], [3.5, 3.5]]))
    assert track.ground_height(55) == pytest.approx(3.5)


@pytest.mark.parametrize("name", ["buggy", "truck"])
def test_among_patches_a_car_moves_the_same_alone_as_in_a_block(name):
    track = FLAT.with_patches(Patch(start=40, length=10, end_height=1.5), gap(), step(1, 62, 10, right=0))

    def final(rows):
        sim = Simulation(name, track, len(rows))
        sim.place(distance=20.0 + 2 * rows, speed=5.0 + rows, heading=0.02 * rows)
        sim.step(0.5, steps=60)
        return sim.telemetry()["z"]

    assert [final(np.array([row]))[0] for row in range(0, 16, 3)] == list(final(np.arange(16))[::3])


def test_cars_rest_on_the_highest_of_many_steps_and_in_their_own_of_many_gaps():
    levels, places = np.array([0.3, 0.1, 0.4, 0.2, 0.6, 0.5]), 10.0 * np.arange(6)
    steps = [step(level, 50, 70 - place) for level, place in zip(levels, places, strict=True)]
    gaps = [gap(level, 200, right=at - 3, left=at + 3) for level, at in zip(levels, places, strict=True)]
    sim = Simulation(car(), FLAT.with_patches(*steps, *gaps), 12)
    sim.place(distance=[*(115 - places), *[206] * 6], offset=[*[0] * 6, *places])
    sim.step(brake=1, steps=60)
    expected = [*np.maximum.accumulate(levels), *-levels]
    assert sim.telemetry()["z"] - COM_HEIGHT == pytest.approx(expected, abs=0.005)


def test_only_a_pool_with_patches_pays_for_looking_them_up():
    pools = [FLAT], [FLAT, FLAT.with_patches(gap())]
    assert [bool(Simulation(track=pool)._fleet.world.read("land.has_obstacles")[0]) for pool in pools] == [
        False,
        True,
    ]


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
        (lambda: gap(end_height=1), "makes a gap"),
        (lambda: FLAT.with_patches(gap(), gap(start=62)), "start at 50 m and 62 m touch"),
        (lambda: load_track("oval").with_patches(gap(start=995), gap(start=5)), "touch or overlap"),
        (lambda: FLAT.ground_height([1, 2], [1, 2, 3]), "do not broadcast"),
        (lambda: FLAT.with_patches("ice"), "must be a Patch"),
    ],
)
def test_a_wrong_patch_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize(("patch", "floor"), [(step(0.8), 0.8), (Patch(start=50, length=100, depth=3), -3)])
def test_height_is_measured_from_the_top_of_a_step_or_the_floor_of_a_gap(patch, floor):
    sim = Simulation(car(), FLAT.with_patches(patch))
    sim.place(distance=100)
    state = run(sim, 5, brake=1)
    assert state["height"] == pytest.approx(state["z"] - floor, abs=1e-3)
    assert state["height"] == pytest.approx(COM_HEIGHT, abs=0.02)
