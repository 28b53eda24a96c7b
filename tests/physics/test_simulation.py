import copy
import dataclasses
import pickle

import numpy as np
import pytest

from slipangle.physics import InputError, Simulation, load_car
from support import (
    LOSSLESS,
    MASS,
    RADIUS,
    ROADSTER,
    STARTS,
    G,
    car,
    now,
    run,
    seconds_to_hear_ctrl_c,
    simulate,
)


def wheels(*places, **settings):
    return {"wheels": [{"x": x, "y": y, **settings} for x, y in places]}


def drive_wildly(sim, seed, steps=100, rows=slice(None), count=None):
    rng = np.random.default_rng(seed)
    for _ in range(steps // 5):
        throttle, brake, steer, handbrake = rng.uniform(-1.5, 1.5, (4, count or sim.num_cars))[:, rows]
        sim.step(throttle, brake - 0.5, steer, handbrake=handbrake - 1, steps=5)
        yield sim.telemetry()


def assert_same_bits(first, second, rows=slice(None)):
    for name, values in first.items():
        assert values[rows].tobytes() == second[name].tobytes(), name


def test_a_car_is_the_same_alone_and_in_any_row_on_any_threads():
    def final(rows, threads):
        distance, height = np.linspace(0, 1200, 1024)[rows], (np.arange(1024) % 5)[rows]
        sim = Simulation("roadster", "circuit-1", len(distance), threads=threads)
        sim.place(distance=distance, speed=30, height=height, roll=height)
        return list(drive_wildly(sim, 2, rows=rows, count=1024))[-1]

    whole = final(slice(None), 1)
    assert whole["wall_contact"].any() and whole["ground_contact"].any()  # noqa: PT018
    assert_same_bits(whole, final(slice(None), 2))
    for rows in [0], [503], [1023], [900, 3, 77, 78, 16, 15, 640]:
        assert_same_bits(whole, final(rows, 1), rows)


def test_a_mixed_batch_matches_each_car_alone():
    other = car({"chassis.mass": 1500, "gearbox.ratios": [3, 1.5], "steering.max_angle": [[0, 10]]})
    mixed = list(drive_wildly(Simulation([ROADSTER, other], num_cars=4), 3))[-1]
    for row, model in enumerate([ROADSTER, other] * 2):
        assert_same_bits(mixed, list(drive_wildly(Simulation(model), 3, rows=[row], count=4))[-1], [row])


@pytest.mark.parametrize("start", ["sideways", "airborne"])
def test_snapshots_and_copies_replay_exactly(start):
    sim = Simulation("roadster", "circuit-1", 5)
    sim.place(**STARTS[start])
    sim.step(0.5, steps=3)
    snapshot, twins = sim.get_state(), [copy.deepcopy(sim), pickle.loads(pickle.dumps(sim))]
    expected = list(drive_wildly(sim, 4))[-1]
    for restored in sim, Simulation("roadster", "circuit-1", 5):
        restored.set_state(pickle.loads(pickle.dumps(snapshot)))
        twins.append(restored)
    for twin in twins:
        assert_same_bits(expected, list(drive_wildly(twin, 4))[-1])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"car": car({"chassis.mass": 900})}, "car"),
        ({"track": "oval"}, "track"),
        ({"control_hz": 10}, "control rate"),
    ],
)
def test_a_snapshot_from_another_setup_is_refused(arguments, cause):
    with pytest.raises(InputError, match=f"from another {cause}"):
        Simulation().set_state(Simulation(**arguments).get_state())


@pytest.mark.parametrize("revision", [0, 1000])
def test_a_snapshot_from_other_physics_loads_with_a_warning(revision):
    snapshot = dataclasses.replace(simulate(speed=7).get_state(), physics_revision=revision)
    sim = simulate()
    with pytest.warns(UserWarning, match="physics revision"):
        sim.set_state(snapshot)
    assert now(sim)["speed"] == pytest.approx(7)


def test_placing_some_cars_leaves_the_others_exactly_as_they_were():
    sim = Simulation("roadster", "oval", 20)
    before = list(drive_wildly(sim, 5))[-1]
    sim.place([3, 19], distance=[50, 70], speed=30)
    after, others = sim.telemetry(), np.setdiff1d(np.arange(20), [3, 19])
    assert_same_bits(before, {name: values[others] for name, values in after.items()}, others)
    assert after["distance"][[3, 19]] == pytest.approx([50, 70], abs=0.05)
    assert after["wheel_speed"][3] == pytest.approx([30 / RADIUS] * 4)
    assert after["engine_speed"][3] == pytest.approx(30 / RADIUS * 2.866 * 2.035)


@pytest.mark.parametrize(
    "places",
    [
        [(1.155, 0.0), (-1.155, 0.0)],
        [(1.155, 0.0), (-1.155, 0.75), (-1.155, -0.75)],
        [(x, y) for x in (1.155, 0, -1.155) for y in (0.75, -0.75)],
        [(x, y) for x in (1.155, 0.4, -0.4, -1.155) for y in (0.75, -0.75)],
    ],
    ids=len,
)
def test_two_to_eight_wheels_carry_and_drive_the_car(places):
    sim = simulate(wheels(*places))
    assert run(sim, 1)["wheel_load"].sum() == pytest.approx(MASS * G, rel=1e-4)
    state = run(sim, 4, throttle=0.7)
    assert state["wheel_speed"].shape == (len(places),)
    assert state["speed"] > 10
    assert abs(state["y"]) < 1e-3


def test_each_wheel_takes_its_own_share_of_drive_and_brakes():
    layout = wheels(*[(x, y) for x in (1.155, -1.155) for y in (0.75, -0.75)], inertia=0.01)
    for wheel, drive, brake, handbrake in zip(
        layout["wheels"], (3, 3, 1, 1), (0, 0, 1, 1), (2, 2, 1, 1), strict=True
    ):
        wheel |= {"drive": drive, "brake": brake, "handbrake": handbrake}
    changes = {"differential.limited_slip": 0, "engine.inertia": 1e-3}
    for control, front in ("throttle", 3 / 4), ("brake", 0), ("handbrake", 2 / 3):
        forces = run(simulate(LOSSLESS, layout, changes, speed=25), 1, **{control: 0.2})["wheel_force_x"]
        assert forces[:2].sum() / forces.sum() == pytest.approx(front, abs=0.01)


def test_a_stiff_model_car_gets_the_substeps_that_keep_it_stable():
    model = {
        "chassis": {"mass": 3, "wheelbase": 0.32},
        "suspension": {"travel": 0.006},
        "tyres": {"radius": 0.05},
        "engine": {"torque_curve": [[1000, 0.1]], "max_rpm": 20_000},
        "gearbox": {"ratios": [10], "final_drive": 1},
    }
    sim = Simulation(model)
    sim.place(height=0.2)
    assert run(sim, 3)["wheel_load"] == pytest.approx([3 * G / 4] * 4, rel=1e-3)
    assert 1 < run(sim, 3, throttle=0.5, steer=0.2)["speed"] < 11
    with pytest.raises(InputError, match="same substeps"):
        Simulation([model, "roadster"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda sim: sim.step(throttle=[0, np.nan]), r"throttle\[1\] = nan must be a finite number"),
        (lambda sim: sim.step(1, steer=[0, 0, 0]), r"steer has shape \(3,\); expected shape \(2,\)"),
        (lambda sim: sim.step("fast"), "throttle = 'fast' must hold numbers"),
        (lambda sim: sim.step(steps=0), "steps = 0 must be a whole number from 1"),
        (lambda sim: sim.place([2]), r"rows\[0\] = 2.0 must be a finite number from 0 to 1"),
        (lambda sim: sim.place(track=1), "track = 1 must be"),
        (lambda sim: sim.place(height=-1), "height = -1 must be a finite number from 0"),
        (lambda sim: sim.place(offset=500), "offset = 500 must be between the walls"),
        (lambda sim: sim.apply_impulse((1e9, 0, 0)), "impulse = 1e.09 must change speed by at most 300"),
        (lambda sim: sim.telemetry("sped"), "signal = 'sped' is unknown; did you mean 'speed'"),
        (lambda sim: sim.set_state({}), "must be a Snapshot"),
        (lambda sim: Simulation(num_cars=0), "num_cars = 0 must be a whole number from 1 to 4,194,304"),
        (
            lambda sim: Simulation(control_hz=50, physics_hz=120),
            "physics_hz = 120 must be a multiple of control_hz = 50",
        ),
        (lambda sim: Simulation(["roadster", load_car(car(wheels((1, 0), (-1, 0))))]), "same wheel count"),
        (lambda sim: Simulation(car({"suspension.spring": 1e8, "chassis.inertia": [9, 9, 9]})), "substeps"),
    ],
)
def test_wrong_input_names_its_cause_and_changes_nothing(call, message):
    sim = Simulation("roadster", "oval", 2)
    before = sim.telemetry()
    with pytest.raises(InputError, match=message):
        call(sim)
    assert_same_bits(before, sim.telemetry())


@pytest.mark.parametrize(("control_hz", "substeps"), [(20, 6), (50, 3), (100, 2), (1000, 1)])
def test_the_physics_rate_suits_a_control_rate_that_is_given_alone(control_hz, substeps):
    stated = Simulation(control_hz=control_hz, physics_hz=control_hz * substeps)
    assert_same_bits(run(Simulation(control_hz=control_hz), 1, throttle=1), run(stated, 1, throttle=1), ())


@pytest.mark.parametrize(("num_cars", "threads"), [(1, 1), (600, 2)])
def test_ctrl_c_stops_a_long_step_and_finds_the_cars_at_one_time(num_cars, threads):
    sim = Simulation(num_cars=num_cars, threads=threads)
    sim.step()
    assert seconds_to_hear_ctrl_c(lambda: sim.step(steps=2**30)) < 1
    assert np.ptp(sim.telemetry("time")["time"]) == 0
