"""A motorcycle's rider, who comes off as a rag doll."""

import numpy as np
import pytest
from prop_support import CRATE, FLAT, asleep, energy, scenes
from scipy.spatial.transform import Rotation

from slipangle.physics import InputError, Simulation, Terrain, load_car
from slipangle.physics.props.dolls import doll_of
from support import G

BIKE = load_car("motorcycle").replace({"rider": {"mass": 70}, "chassis.drag_area": 0})
DOLL, MASS = doll_of(BIKE.rider), 270
MASSES = np.array([part.mass for part, _ in DOLL])
BARRIER, WALL = (asleep(size=(0.5, 30, height), fixed=True, distance=4) for height in (0.6, 5))


def bits(sim, rows=None):
    return {name: values.tobytes() for name, values in sim.get_state(rows).fields.items()}


def until_off(sim):
    """The signals before the step in which he comes off."""
    for _ in range(200):
        before = sim.telemetry()
        sim.step()
        if sim.telemetry()["rider_off"].any():
            return before
    raise AssertionError("he stayed on")


def strains(state):
    """The widest gap in m of any joint, and the most degrees by which one is past a limit."""
    names, turns = [part.name for part, _ in DOLL], state["orientation"][:, 1:]
    gaps, angles = [], []
    for number, (part, pose) in enumerate(DOLL[1:], 1):
        joint, parent = part.joint, names.index(part.joint.to)
        own, base = (Rotation.from_quat(turns[:, each]) for each in (number, parent))
        middle, axes = DOLL[parent][1]
        pivot = own.apply(joint.at) - base.apply((pose.middle + pose.axes @ joint.at - middle) @ axes)
        gaps.append(
            np.linalg.norm(
                pivot + state["position"][:, 1 + number] - state["position"][:, 1 + parent], axis=1
            )
        )
        cosine = (own.apply(joint.axis) * base.apply(pose.axes @ joint.axis @ axes)).sum(axis=1)
        twist = np.degrees(state["joint_angle"][:, 1 + number])
        angles += [np.degrees(np.arccos(cosine.clip(-1, 1))) - joint.cone * (joint.kind == "ball")]
        angles += [twist - joint.max_angle, joint.min_angle - twist]
    return np.nanmax(gaps), np.nanmax(angles)


def test_he_keeps_within_his_joints_and_gains_no_energy_over_a_barrier_into_a_wall_or_along_the_road():
    sim = scenes(*[[BARRIER], [WALL], [asleep(CRATE, distance=900)]] * 2, car=BIKE)
    sliding = np.arange(6) % 3 == 2
    sim.place(
        track=np.arange(6),
        speed=np.repeat([15, 40], 3),
        heading=0.2,
        roll=1.45 * sliding,
        height=0.05 * sliding,
    )
    sim.step(steps=5)
    assert sim.telemetry()["rider_off"].all()
    first = least = energy(sim)
    for _ in range(30):
        sim.step()
        gap, angle = strains(sim.props())
        assert gap < 0.011
        assert angle < 3
        assert (energy(sim) < least + 0.01 * first).all()
        least = np.minimum(least, energy(sim))
    assert sim.props()["position"][:, 1:, 2].min() > 0
    assert (sim.props()["position"][:, 1, 0] > 5).tolist() == [True, False, True] * 2


def test_he_flies_on_at_the_speed_that_the_machine_had_and_place_puts_him_back():
    sim, fresh = (scenes([BARRIER], car=BIKE, control_hz=120) for _ in range(2))
    for each in sim, fresh:
        each.place(speed=12)
    assert np.isnan(sim.props()["position"][0, 1:]).all()
    before = until_off(sim)
    assert MASSES.sum() == pytest.approx(70)
    assert MASSES @ sim.props()["velocity"][0, 1:] / 70 == pytest.approx([before["speed"][0], 0, 0], abs=0.05)
    assert sim.telemetry()["vx"] < 6
    sim.step(throttle=1, steps=20)
    sim.place(speed=12)
    assert bits(sim) == bits(fresh)


def test_momentum_is_kept_as_he_parts_from_the_machine_whose_wheels_then_carry_no_more_than_its_own_weight():
    sim = scenes([asleep(size=(1, 1, 1.2), mass=100, friction=0, distance=4)], car=BIKE, control_hz=120)
    sim.place(speed=10)
    before, after, props = until_off(sim), sim.telemetry(), sim.props()
    below = 70 / (MASS - 70) * MASSES @ [pose.middle[2] for _, pose in DOLL] / 70
    own_speed, others = after["vx"] - below * after["pitch_rate"], np.append(100, MASSES)
    assert (MASS - 70) * own_speed + others @ props["velocity"][0, :, 0] == pytest.approx(
        MASS * before["vx"], rel=0.003
    )
    heights = (MASS - 70) * (after["z"] - below) + MASSES @ props["position"][0, 1:, 2]
    assert heights == pytest.approx(MASS * before["z"], rel=0.003)
    sim.step(throttle=1, steps=90)
    assert sim.telemetry()["wheel_load"].sum() == pytest.approx((MASS - 70) * G, rel=0.01)
    assert sim.telemetry()["throttle"] == 0


def test_until_he_comes_off_the_machine_has_the_bits_of_one_without_the_setting():
    sims = [Simulation(each) for each in (BIKE, BIKE.replace({"rider": None}))]
    for sim in sims:
        sim.step(throttle=0.5, steer=0.3, steps=60)
    assert bits(sims[1]).items() - {("model", bits(sims[1])["model"])} <= bits(sims[0]).items()


@pytest.mark.release
def test_he_comes_off_on_a_terrain_and_goes_to_sleep_on_it():
    sim = Simulation(BIKE, Terrain(np.ones((101, 101)), 1.0))
    sim.place(speed=8, roll=1.45, height=0.1)
    sim.step(steps=120)
    assert (sim.telemetry()["rider_off"], sim.telemetry()["props_awake"]) == (True, 0)
    assert sim.props()["position"][0, :, 2] == pytest.approx(1.2, abs=0.2)


def test_a_rider_who_does_not_fit_is_refused():
    with pytest.raises(InputError, match=r"\[rider\] needs \[lean\]"):
        load_car("roadster").replace({"rider": {}})
    with pytest.raises(InputError, match=r"rider.mass = 200 must be at most half of chassis.mass"):
        BIKE.replace({"rider.mass": 200})
    with pytest.raises(InputError, match=r"the same \[rider\]"):
        Simulation([BIKE, "motorcycle"])
    with pytest.raises(InputError, match=r"cannot race with a trailer or \[rider\]"):
        Simulation(BIKE, FLAT, grid=2)
