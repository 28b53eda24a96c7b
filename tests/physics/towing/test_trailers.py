"""A car with a trailer, against closed forms and the linear single-track model."""

import pickle

import numpy as np
import pytest

from slipangle.physics import InputError, Simulation, TuningWarning, load_car, proving_ground
from support import G, now, record, run

RIGS = [("hatchback", "caravan"), ("tractor", "semi")]
LONG_RIGS = [RIGS[0], pytest.param(*RIGS[1], marks=pytest.mark.release)]
MASS, YAW_INERTIA, AHEAD, BEHIND, HITCH = 1730, 3508, 1.289, 1.596, 2.7
TOWED, TOWED_INERTIA, DRAWBAR, CORNERING = 2000, 3000, 3.0, 80_000


def linear_modes(speed, lead):
    """The eigenvalues of the single-track model, with the trailer's mass `lead` m ahead of its axle.

    Its speeds are the car's sideways one and the two yaw rates, and its last state is the hitch angle.
    """
    towed = np.array([1, -HITCH, lead - DRAWBAR])
    mass = np.diag([MASS, YAW_INERTIA, TOWED_INERTIA]) + TOWED * np.outer(towed, towed)
    axles = np.array([[1, AHEAD, 0], [1, -BEHIND, 0], [1, -HITCH, -DRAWBAR]])
    forces = np.column_stack([-CORNERING / speed * axles.T @ axles, CORNERING * axles[2]])
    forces[:, 1] -= speed * (MASS * np.eye(3)[0] + TOWED * towed)
    return np.linalg.eigvals(np.vstack([np.linalg.solve(mass, forces), [0, -1, 1, 0]]))


def linear_onset(lead):
    """The least speed that is unstable, and the frequency there."""
    modes = ((speed, max(linear_modes(speed, lead), key=np.real)) for speed in np.arange(5, 60, 0.02))
    return next((speed, abs(mode.imag) / (2 * np.pi)) for speed, mode in modes if mode.real > 0)


def linear_rig(lead):
    """The same car and trailer. A tyre's stiffness goes with its load, so each is scaled to the axle's."""
    wheelbase, nose = AHEAD + BEHIND, TOWED * lead / DRAWBAR
    front = MASS * BEHIND / wheelbase - nose * (HITCH - BEHIND) / wheelbase

    def tyres(borne):
        sideways = {"stiffness": np.radians(CORNERING / (borne * G)), "peak_slip": 14, "peak_grip": 0.9}
        return {"radius": 0.33, "load_sensitivity": 0, "rolling_resistance": 0, "sideways": sideways}

    chassis = {"mass": MASS, "wheelbase": wheelbase, "front_weight": BEHIND / wheelbase, "drag_area": 0}
    towed = {"mass": TOWED, "wheelbase": DRAWBAR, "front_weight": lead / DRAWBAR, "drag_area": 0}
    return {
        "base": "hatchback",
        "chassis": chassis | {"inertia": (700, 3200, YAW_INERTIA)},
        "tyres": tyres(front) | {"rear_grip": front / (MASS + nose - front)},
        "hitch": {"behind": HITCH - BEHIND},
        "trailer": {
            "chassis": towed | {"track_width": 1.9, "com_height": 0.6, "inertia": (900, 2800, TOWED_INERTIA)},
            "tyres": tyres(TOWED - nose),
        },
    }


def sway(lead, speeds):
    """By speed, the rate at which a small sway grows, and its frequency."""
    sim, angles = Simulation(linear_rig(lead), num_cars=len(speeds)), []
    sim.place(speed=speeds, hitch_angle=0.002)
    sim.step(speed=speeds, steps=60)
    for _ in range(160):
        sim.step(speed=speeds)
        angles.append(sim.telemetry("hitch_angle")["hitch_angle"])
    fits = (np.linalg.lstsq(np.column_stack([a[5:-5], a[:-10]]), a[10:])[0] for a in np.transpose(angles))
    modes = np.log([np.roots([1, *-fit]).astype(complex)[0] for fit in fits]) / (5 * sim.dt)
    return modes.real, abs(modes.imag) / (2 * np.pi)


def test_the_linear_model_has_its_known_onsets():
    assert linear_onset(0.0)[0] == pytest.approx(16.0, abs=0.1)
    assert linear_onset(0.1) == pytest.approx((18.5, 0.47), rel=0.01)


@pytest.mark.parametrize("lead", [-0.1, 0.0, 0.1])
def test_sway_begins_at_the_speed_and_frequency_of_the_linear_model(lead):
    onset, frequency = linear_onset(lead)
    speeds = onset * np.linspace(0.85, 1.15, 16)
    growth, frequencies = sway(lead, speeds)
    assert growth[0] < 0 < growth[-1]
    assert np.interp(0, growth, speeds) == pytest.approx(onset, rel=0.1)
    assert np.interp(0, growth, frequencies) == pytest.approx(frequency, rel=0.1)


def radii(car, trailer, angle):
    """Of the paths of the car's rear axle and the trailer's at a crawl, and the second's closed form."""
    sim = Simulation(
        load_car(car).replace({"hitch.behind": (hitch := 1.0 if trailer == "caravan" else -0.35)}),
        trailer=trailer,
    )
    state, chassis, towed = (
        run(sim, 200, speed=1.0, steer_angle=angle),
        sim.cars[0].chassis,
        sim.cars[0].trailer.chassis,
    )
    rear, axle = (
        np.hypot(state[f"{of}vx"], state[f"{of}vy"] - state["yaw_rate"] * each.wheelbase * each.front_weight)
        / abs(state["yaw_rate"])
        for of, each in (("", chassis), ("trailer_", towed))
    )
    return rear, axle, np.sqrt(rear**2 + hitch**2 - towed.wheelbase**2)


@pytest.mark.parametrize("angle", [0.12, -0.25])
@pytest.mark.parametrize(("car", "trailer"), RIGS)
def test_at_a_crawl_the_trailer_tracks_inside_by_the_closed_form(car, trailer, angle):
    rear, axle, closed_form = radii(car, trailer, angle)
    assert axle == pytest.approx(closed_form, rel=0.02)
    assert axle < 0.99 * rear


@pytest.mark.parametrize(("car", "trailer"), LONG_RIGS)
def test_in_reverse_the_hitch_angle_grows_by_e_in_each_wheelbase_up_to_its_stop(car, trailer):
    sim = Simulation(car, trailer=trailer)
    settings = sim.cars[0].trailer
    sim.place(speed=-1, hitch_angle=0.02)
    angles = record(sim, 8 * settings.chassis.wheelbase, "hitch_angle", speed=-1)["hitch_angle"]
    assert angles[round(2 * settings.chassis.wheelbase / sim.dt)] == pytest.approx(0.02 * np.e**2, rel=0.1)
    assert np.degrees([angles.max(), angles[-1]]) == pytest.approx(settings.coupling.max_angle, abs=0.5)


def test_locked_drive_wheels_jack_knife_a_semi_that_abs_would_stop_straight():
    sim, peaks = Simulation("tractor", trailer="semi", num_cars=2), 0
    sim.place(speed=20)
    sim.step(speed=20, steer_angle=0.01, steps=40)
    for _ in range(160):
        sim.step(steer_angle=0.01, handbrake=[1, 0], brake=[0, 1])
        peaks = np.maximum(peaks, abs(sim.telemetry("hitch_angle")["hitch_angle"]))
    assert np.degrees(peaks[0]) > 80
    assert np.degrees(peaks[1]) < 5


@pytest.mark.parametrize(("car", "trailer"), RIGS)
def test_it_is_placed_at_rest_with_its_nose_weight_on_the_hitch_and_holds_on_a_slope(car, trailer):
    sim = Simulation(car, [proving_ground(), proving_ground(grade=0.2)], 2, trailer=trailer)
    sim.place(track=[0, 1], distance=5000, hitch_angle=[0.0, 0.5])
    placed, towed = now(sim), sim.cars[0].trailer.chassis
    state, settled = run(sim, 5, brake=1), sim.telemetry()["trailer_x"]
    assert state["trailer_z"] == pytest.approx(placed["trailer_z"], abs=0.003)
    assert state["hitch_force"][2] == pytest.approx(towed.front_weight * towed.mass * G, rel=0.02)
    borne = state["wheel_load"].sum() + state["trailer_wheel_load"].sum()
    assert borne == pytest.approx((sim.cars[0].chassis.mass + towed.mass) * G, rel=0.002)
    run(sim, 30, brake=1)
    assert sim.telemetry()["trailer_x"] == pytest.approx(settled, abs=0.01)


def test_the_hitch_pulls_with_the_trailers_mass_and_its_brakes_take_their_share():
    unbraked = {
        "base": "caravan",
        "chassis": {"drag_area": 0},
        "tyres": {"rolling_resistance": 0, "inertia": 0.01},
    }
    sim = Simulation([load_car("hatchback", unbraked | {"brakes": {"torque": each}}) for each in (0, 1600)])
    sim.place(speed=25)
    sim.step(brake=0.5, steps=40)
    state = sim.telemetry()
    pushes = state["hitch_force"][:, 0] - 1100 * state["trailer_ax"]
    assert pushes == pytest.approx([0, 0.5 * 1600 / 0.32], abs=100)


def test_a_fifth_wheel_passes_on_roll_and_a_ball_does_not():
    semi = {"base": "semi"}
    sim = Simulation(
        [load_car("tractor", semi | {"coupling": {"kind": kind}}) for kind in ("fifth_wheel", "ball")]
    )
    sim.place(speed=20)
    sim.step(speed=20, steer_angle=0.025, steps=200)
    state = sim.telemetry()
    twist = abs(state["trailer_roll"] / state["roll"] - 1)
    assert twist[0] < 0.15 < twist[1]


def test_the_trailer_meets_walls_and_the_car_reports_it():
    sim = Simulation("hatchback", "skid-pad", trailer="caravan")
    sim.place(offset=-8, heading=np.pi / 2, speed=-4)
    signals = record(sim, 4, "wall_contact", "trailer_wall_contact", "impact_speed", "trailer_offset")
    assert signals["trailer_wall_contact"].any()
    assert (signals["wall_contact"] >= signals["trailer_wall_contact"]).all()
    assert 2.5 < signals["impact_speed"].max() < 4
    assert signals["trailer_offset"].min() > -22 + 1.1


def energy(sim):
    """Kinetic and potential, without springs and wheels."""
    read, total = sim._fleet.cars.read, 0
    for of, z in ("", "z"), ("trailer.", "trailer_z"):
        moving = 0.5 * (read(f"{of}velocity") ** 2).sum(axis=1) + G * sim.telemetry(z)[z]
        total += read(f"{of}spec.mass") * moving + 0.5 * (read(f"{of}momentum") * read(f"{of}omega")).sum(1)
    return total


def pivot_gaps(sim):
    read = sim._fleet.cars.read
    pivots = (
        read(f"{of}anchor").astype(float)
        + read(f"{of}position")
        + sum(
            read(f"{of}{axis}") * read(f"hitch.spec.{side}.point")[:, [at]]
            for at, axis in enumerate(("ahead", "left", "up"))
        )
        for of, side in (("trailer.", "first"), ("", "second"))
    )
    return np.linalg.norm(np.subtract(*pivots), axis=1)


def thrown(car, trailer, rows, count=48):
    """Simulates some `rows` of one set of crashes."""
    random, sim = np.random.default_rng(0), Simulation(car, "skid-pad", len(rows), trailer=trailer)
    angles = {name: random.uniform(-1, 1, count)[rows] for name in ("heading", "roll", "hitch_angle")}
    sim.place(height=6, speed=20, angular_velocity=random.uniform(-1, 1, (count, 3))[rows], **angles)
    return sim


@pytest.mark.parametrize(("car", "trailer"), LONG_RIGS)
def test_in_a_crash_the_hitch_holds_and_no_energy_is_gained(car, trailer):
    sim = thrown(car, trailer, np.arange(48))
    first = energy(sim)
    for _ in range(200):
        sim.step(brake=1)
        assert (energy(sim) < 1.01 * first).all()
        assert pivot_gaps(sim).max() < 0.01
    assert not sim.telemetry()["blown_up"].any()


@pytest.mark.release
def test_a_rig_has_the_same_bits_in_any_row_and_after_a_snapshot_or_a_pickle():
    whole, few = (thrown("hatchback", "caravan", rows) for rows in (np.arange(48), np.array([40, 3, 21])))
    for sim in whole, few:
        sim.step(steer=0.3, steps=50)
    copied = pickle.loads(pickle.dumps(few))
    few.place([1], hitch_angle=0.3)
    few.set_state(whole.get_state([3]), [1])
    for sim in whole, few, copied:
        sim.step(throttle=0.5, steps=50)
    for name, values in whole.get_state([40, 3, 21]).fields.items():
        assert values.tobytes() == few.get_state().fields[name].tobytes(), name
        assert values.tobytes() == copied.get_state().fields[name].tobytes(), name


def test_a_car_file_names_a_trailer_file_beside_it(tmp_path):
    (tmp_path / "heavy.toml").write_text('base = "caravan"\nchassis.mass = 1400')
    (tmp_path / "car.toml").write_text('base = "hatchback"\ntrailer = "heavy.toml"')
    car = load_car(tmp_path / "car.toml")
    assert (car.trailer.name, car.trailer.chassis.mass, car.trailer.body.length) == ("heavy", 1400, 5)
    assert load_car("hatchback", car.trailer).trailer == car.trailer
    assert load_car(car, "caravan").trailer.chassis.mass == 1100


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"trailer": "caravn"}, "trailer = 'caravn' is neither a file nor a preset; .*caravan"),
        ({"trailer": 3}, "trailer = 3 must be a preset name"),
        ({"trailer": {"base": "caravan", "chassis": {"mass": -1}}}, "trailer.chassis.mass = -1 must be"),
        (
            {"trailer": {"base": "caravan", "body": {"overhang": 9}}},
            "trailer: body.overhang = 9 must be below",
        ),
        ({"trailer": "semi"}, "10,080 kg on the hitch would lift wheels"),
        ({"trailer": "caravan", "car": "motorcycle"}, "cannot tow"),
        ({"trailer": "caravan", "grid": 2}, "cannot race with a trailer"),
        ({"car": ["roadster", {"base": "roadster", "trailer": "caravan"}]}, "same count of trailer wheels"),
    ],
)
def test_what_cannot_be_towed_is_refused_with_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        Simulation(**arguments)


def test_a_heavy_nose_is_warned_of_and_a_hitch_angle_needs_a_trailer():
    with pytest.warns(TuningWarning, match="presses it onto its hard stops"):
        load_car("roadster", {"base": "caravan", "chassis": {"mass": 2000, "front_weight": 0.5}})
    with pytest.raises(InputError, match="hitch_angle needs a trailer"):
        Simulation().place(hitch_angle=0.1)
