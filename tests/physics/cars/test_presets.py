"""What must hold for every preset and for any valid car file."""

import warnings

import numpy as np
import pytest
from energy import energy, unpowered
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from slipangle.physics import InputError, Simulation, TuningWarning, load_car, proving_ground
from slipangle.physics.cars.loading import PRESETS
from slipangle.physics.packing.cars import pack_car
from support import STARTS, G, car, record, run


@st.composite
def car_files(draw):
    """Spec sheets from a model car to a lorry, with settings well off the beaten track."""

    def between(low, high):
        return draw(st.floats(low, high))

    size = 10 ** between(-0.6, 0.7)
    mass, radius = between(30, 200) * size**3, size * between(0.08, 0.2)
    torque = mass * G * radius * between(0.1, 3)
    sheet = {
        "chassis": {"mass": max(mass, 0.5), "wheelbase": size, "front_weight": between(0.3, 0.7)},
        "body": {"restitution": between(0, 0.8), "friction": between(0, 1.5)},
        "suspension": {"travel": size * between(0.02, 0.15), "sag": between(0.1, 0.8)},
        "tyres": {
            "radius": radius,
            "load_sensitivity": between(0, 0.5),
            "probe": draw(st.sampled_from(["ray", "round"])),
        },
        "differential": {
            "drive": draw(st.sampled_from(["front", "rear", "all"])),
            "limited_slip": between(0, 1),
        },
        "steering": {"ackermann": between(-1, 1.5)},
        "assists": {"abs": draw(st.booleans()), "traction_control": draw(st.booleans())},
    }
    sheet["chassis"] |= {"com_height": size * between(0.1, 0.45), "track_width": size * between(0.4, 0.8)}
    sheet["suspension"]["damping_ratio"] = between(0.1, 1.5)
    sheet["tyres"]["sideways"] = {"stiffness": between(0.26, 1.2), "peak_grip": between(0.3, 2)}
    if draw(st.booleans()):
        return sheet | {"direct_drive": {"torque_curve": [[0, torque], [between(5, 60), torque / 4]]}}
    engine = {"torque_curve": [[1000, torque / 12]], "max_rpm": between(2000, 15_000)}
    return sheet | {"engine": engine, "gearbox": {"ratios": [4, 2, 1.2], "final_drive": 3}}


@st.composite
def handling_files(draw):
    """Those, with rear tyres, relaxation, soft steering, links and camber."""

    def between(low, high):
        return draw(st.floats(low, high))

    sheet = draw(car_files())
    size, ends = sheet["chassis"]["wheelbase"], ("front", "rear")
    sheet["tyres"] |= {"relaxation_length": size * between(0, 0.5)}
    sheet["tyres"]["rear"] = {"sideways": {"stiffness": between(0.26, 1.2)}}
    sheet["steering"] |= {"lag": between(0, 0.3), "compliance": between(0, 10)}
    sheet["suspension"] |= {f"roll_centre_{end}": size * between(-0.02, 0.06) for end in ends}
    sheet["suspension"] |= {"anti_dive": between(-0.2, 0.7)}
    gains = {f"gain_{end}": between(-200, 50) / size for end in ends}
    return sheet | {"camber": gains | {end: between(-5, 2) for end in ends}}


def simulation(source, *arguments, **options):
    try:
        return Simulation(source, *arguments, **options)
    except InputError:
        assume(False)


def drive_wildly(sim, seed, rounds, steps, power=1):
    rng = np.random.default_rng(seed)
    for _ in range(rounds):
        throttle, brake, steer, handbrake, jump, roll = rng.uniform(-1.5, 1.5, (6, sim.num_cars))
        sim.step(
            power * throttle, brake - 0.5, steer, handbrake=handbrake - 1, jump=jump, roll=roll, steps=steps
        )
        yield sim.telemetry()


def check_bounded(source, seed, start):
    sim = simulation(source, "circuit-1", 32)
    sim.place(distance=np.linspace(0, 1200, 32), **STARTS[start])
    fastest, track = sim.telemetry()["speed"].max(), sim.tracks[0]
    walls = max(*(track.width_left + track.runoff_left), *(track.width_right + track.runoff_right))
    for state in drive_wildly(sim, seed, 20, 5):
        assert all(np.isfinite(values).all() for values in state.values())
        assert (state["speed"] < fastest + 1 + 2 * G * state["time"]).all()
        assert state["height"].min() > 0
        assert np.abs(state["offset"]).max() < walls


def check_energy(source, seed, start):
    sim = simulation(unpowered(load_car(source)).replace({"air_control": None}), num_cars=16, control_hz=120)
    fit = pack_car(sim.cars[0])
    sim.place(**STARTS[start])
    first = energy(fit, sim.telemetry())
    for state in drive_wildly(sim, seed, 100, 4):
        assert (energy(fit, state) < 1.01 * first).all()


@pytest.mark.parametrize("check", [check_bounded, check_energy])
@pytest.mark.parametrize("preset", PRESETS)
def test_presets_stay_bounded_and_gain_no_energy_from_any_start(check, preset):
    for seed, start in enumerate(STARTS):
        check(preset, seed, start)


@pytest.mark.parametrize("check", [check_bounded, check_energy])
@pytest.mark.parametrize("count", [20, pytest.param(60, marks=pytest.mark.release)])
@pytest.mark.parametrize("files", [car_files, handling_files])
def test_random_cars_stay_bounded_and_gain_no_energy(check, count, files):
    @settings(max_examples=count, suppress_health_check=[HealthCheck.too_slow])
    @given(source=files(), seed=st.integers(0, 99), start=st.sampled_from(list(STARTS)))
    def check_one(source, seed, start):
        try:
            load_car(source)
        except InputError:
            assume(False)
        check(source, seed, start)

    check_one()


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_survives_a_10_m_drop_in_any_attitude(preset):
    heading, pitch, roll = Rotation.random(48, rng=1).as_euler("ZYX").T
    sim = Simulation(preset, num_cars=48)
    sim.place(height=10, roll=roll, pitch=pitch, heading=heading)
    for _ in range(300):
        sim.step(brake=1)
        assert 0 < sim.telemetry("z")["z"].min() < 16
    assert sim.telemetry()["speed"].max() < 0.1


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_holds_on_a_30_percent_slope_and_loads_without_a_warning(preset):
    with warnings.catch_warnings(action="error"):
        sim = Simulation(preset, proving_ground(grade=0.3))
    sim.place(distance=15_000)
    assert run(sim, 1, brake=1)["x"] == pytest.approx(run(sim, 60, brake=1)["x"], abs=0.01)


def test_under_power_a_rear_drive_car_oversteers_and_a_front_drive_car_understeers():
    def balance(preset, throttle):
        """Rear slip angle less front: above zero is oversteer."""
        sim = Simulation(preset)
        sim.place(speed=7)
        run(sim, 1.5, throttle=0.15, steer=0.6)
        slips = np.abs(record(sim, 1.0, "wheel_slip_angle", throttle=throttle, steer=0.6)["wheel_slip_angle"])
        return (slips[:, 2:] - slips[:, :2]).mean()

    for preset in "roadster", "drifter":
        assert balance(preset, 1) > 0 > balance(preset, 0.15)
    assert balance("hatchback", 1) < 2 * balance("hatchback", 0.15) < 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gearbox.shift_down_rpm": 5000}, "would hunt between gears.* set it to 3338 or less"),
        ({"chassis.com_height": 1.0}, "tips at 0.75 g.* lower chassis.com_height to 0.74 m"),
        (
            {"wheels": [{"x": x, "y": y} for x in (3, -3) for y in (0.75, -0.75)]},
            "wheelbase = 2.31, but .* 6",
        ),
        ({"suspension.sag": 0.7}, "sags by 70% .* stiffen the springs"),
        ({"suspension.spring": 200_000, "suspension.travel": 0.2}, "sags by 6% .* soften the springs"),
        ({"tyres.sideways.stiffness": 2}, "too stiff for 120 Hz.* physics_hz = 300"),
        ({"engine.braking": 300}, "engine.braking = 300 can lock the driven wheels; keep it under 142"),
    ],
)
def test_a_tuning_mistake_is_warned_of_with_its_remedy(changes, message):
    with pytest.warns(TuningWarning, match=message) as caught:
        load_car(car(changes))
    assert len(caught) == 1
