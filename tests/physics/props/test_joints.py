"""Joints against closed forms."""

import numpy as np
import pytest
from prop_support import CRATE, asleep, energy, period_of, points_of, prop, scenes, watch
from tiers import quick_on

from support import MASS, G

ROD = {"size": (0.05, 0.05, 1.0), "height": 3}
TOP = (0, 0, 0.5)
DOOR = {"size": (0.05, 2.0, 1.0), "height": 0.1, "mass": 30}
DOOR_INERTIA = 30 * (2.0**2 / 3 + 0.05**2 / 12)


def door(*changes, **joint):
    return prop(DOOR, *changes, joint={"at": (0, 1, 0)} | joint)


@pytest.mark.parametrize("kind", quick_on(["hinge"], ["hinge", "ball"]))
def test_a_pendulum_has_the_period_of_the_closed_form_and_keeps_its_swing(kind):
    swing = np.radians(20)
    sim = scenes([prop(ROD, roll=20, joint={"kind": kind, "at": TOP, "axis": (1, 0, 0)})], control_hz=60)
    angles = watch(sim, 10)["joint_angle"][:, 0, 0] + swing
    gyration = (1 + 0.05**2) / 12 + 0.5**2
    assert period_of(angles, sim.dt) == pytest.approx(
        2 * np.pi * np.sqrt(gyration / (G * 0.5)) * (1 + swing**2 / 16), rel=0.002
    )
    assert angles[-120:].max() == pytest.approx(swing, rel=0.01)


@pytest.mark.release
def test_a_sprung_hinge_swings_at_its_natural_period_and_a_damped_one_settles_on_its_angle():
    sim = scenes([door(stiffness=200, angle=30)], [door(stiffness=200, damping=150, angle=30)], control_hz=60)
    angles = watch(sim, 10)["joint_angle"][..., 0]
    assert period_of(angles[:, 0], sim.dt) == pytest.approx(2 * np.pi * np.sqrt(DOOR_INERTIA / 200), rel=0.01)
    assert np.degrees(angles[-1, 1]) == pytest.approx(30, abs=0.01)


def test_a_motor_speeds_up_by_its_torque_holds_its_speed_and_finds_an_angle():
    sim = scenes([door(torque=20, speed=-90)], [door(torque=2000, speed=45, angle=100)])
    seen = watch(sim, 5)
    spins = seen["angular_velocity"][:, :, 0, 2]
    assert spins[[19, -1], 0] == pytest.approx([-20 / DOOR_INERTIA, -np.pi / 2], rel=0.005)
    assert spins[19, 1] == pytest.approx(np.pi / 4, rel=0.005)
    assert np.degrees(seen["joint_angle"][-1, 1, 0]) == pytest.approx(100, abs=0.01)


def test_a_motor_stalls_where_the_weight_takes_its_torque():
    most, shares = 10 * G * 0.5, np.array([0.3, 0.6, 0.9, 1.05])
    arms = (
        [
            prop(
                ROD,
                linear_damping=2,
                joint={"at": TOP, "axis": (1, 0, 0), "torque": most * each, "speed": 20},
            )
        ]
        for each in shares
    )
    angles = watch(scenes(*arms), 12)["joint_angle"][..., 0]
    assert angles[-1, :3] == pytest.approx(np.arcsin(shares[:3]), rel=0.005)
    assert angles[:, 3].max() > 3


def test_stops_and_cones_hold():
    swinging = {"kind": "ball", "at": (0, 0, -0.5), "cone": 30, "min_angle": -10, "max_angle": 10}
    sim = scenes([door(torque=500, speed=200, max_angle=70)], [prop(ROD, roll=5, pitch=5, joint=swinging)])
    first = sim.props()
    seen = watch(sim, 4)
    assert np.degrees(seen["joint_angle"][:, 0, 0].max()) == pytest.approx(70, abs=0.2)
    start, axes = (points_of(each, 0, (0, 0, 1)) - each["position"][..., 0, :] for each in (first, seen))
    assert np.degrees(np.arccos(axes[:, 1] @ start[1])).max() == pytest.approx(30, abs=0.5)
    assert np.degrees(abs(seen["joint_angle"][:, 1])).max() < 10.5


def test_a_joint_reports_and_breaks_at_its_load():
    weight = 10 * G
    limits = [
        {"breaks_above": 1.02 * weight},
        {"breaks_above": 0.98 * weight},
        {"reports_above": 0.98 * weight},
    ]
    sim = scenes(*([prop(ROD, joint={"kind": "ball", "at": TOP} | each)] for each in limits))
    seen = watch(sim, 0.5)
    assert seen["broken"][-1, :, 0].tolist() == [False, True, False]
    assert seen["joint_overload"][0].tolist() == [False, True, True]
    assert seen["joint_force"][-1, :, 0] == pytest.approx([weight, 0, weight], rel=0.005)
    assert seen["velocity"][-1, :, 0, 2] == pytest.approx([0, -0.5 * G, 0], abs=0.01)
    assert sim.telemetry()["joints_broken"].tolist() == [0, 1, 0]


def test_a_car_swings_a_gate_open_breaks_through_a_weak_one_and_is_stopped_by_a_strong_one():
    shut, near = {"min_angle": 0, "max_angle": 0}, {"distance": 6, "awake_within": 0}
    gates = door(near, {"offset": 0.5}), door(near, **shut, breaks_above=3000), door(near, **shut)
    sim = scenes(*([each] for each in gates))
    sim.place(track=[0, 1, 2], speed=6)
    seen = watch(sim, 2)
    assert seen["broken"][-1, :, 0].tolist() == [False, True, False]
    assert abs(seen["joint_angle"][:, 0, 0]).max() > np.radians(70)
    assert seen["vx"][20, :2].min() > 4
    assert seen["x"][:, 2].max() < 6 - 1.8


def chain(links, ratio, kind, roll):
    """Rods of 1 kg, each 0.5 m long, and then a crate."""
    down = np.array([np.sin(np.radians(roll)), -np.cos(np.radians(roll))])
    sizes, props = [(0.05, 0.05, 0.5)] * links + [CRATE["size"]], []
    for number, size in enumerate(sizes):
        offset, height = (0, 5) + down * 0.5 * (number + 0.5)
        joint = {
            "kind": kind,
            "at": (0, 0, 0.25),
            "axis": (1, 0, 0),
            "to": str(number - 1) if number else None,
        }
        place = {"offset": offset, "height": height - abs(down) @ size[1:] / 2, "roll": roll}
        props.append(
            prop(place, size=size, name=str(number), mass=ratio if number == links else 1, joint=joint)
        )
    return props


@pytest.mark.parametrize("links", quick_on([1], [1, 3]))
def test_joints_stay_within_1_cm_and_gain_no_energy_at_a_mass_ratio_of_100(links):
    sim = scenes(*(chain(links, 100, kind, roll) for kind in ("hinge", "ball") for roll in (0, 30, 90)))
    sim.step()
    first, drop = energy(sim), 100 * G * 0.5 * links
    for _ in range(200):
        sim.step()
        state = sim.props()
        tops = [points_of(state, number, (0, 0, 0.25)) for number in range(links + 1)]
        holds = [(50, 0, 5), *(points_of(state, number, (0, 0, -0.25)) for number in range(links))]
        assert (
            max(np.linalg.norm(top - hold, axis=1).max() for top, hold in zip(tops, holds, strict=True))
            < 0.01
        )
        assert (energy(sim) < first + 0.02 * drop).all()


def see_saw(mass=80, **joint):
    """8 m long, with its near end on the ground."""
    return prop(
        size=(8, 3, 0.06),
        mass=mass,
        pitch=-5,
        surface="asphalt",
        distance=10,
        joint={"axis": (0, 1, 0)} | joint,
        awake_within=0,
    )


@pytest.mark.parametrize("mass", quick_on([20], [20, 300]))
def test_a_see_saw_tips_once_the_cars_weight_outdoes_its_own(mass):
    lever, sim = 0.5, scenes(*[[see_saw(mass, at=(0.5, 0, 0))]] * 2)
    pivot = points_of(sim.props(), 0, (lever, 0, 0))[0, 0]
    goals = pivot + mass / MASS * lever * np.cos(np.radians(5)) + np.array([-0.02, 0.02])
    for _ in range(70):
        sim.step(speed=np.clip(0.6 * (goals - sim.telemetry("x")["x"]), 0, 2), steps=4)
    state = sim.props()
    assert np.degrees(state["joint_angle"][0, 0]) == pytest.approx(0, abs=0.05)
    assert np.degrees(state["joint_angle"][1, 0]) > 10
    assert state["joint_force"][0, 0] == pytest.approx((MASS + mass) * G, rel=0.02)
    sim.step(speed=2, steps=100)
    assert sim.telemetry()["x"].min() > 18


def test_a_turntable_carries_a_braked_car_round():
    table = prop(
        size=(8, 8, 0.05),
        mass=50,
        height=0.01,
        distance=0,
        surface="asphalt",
        joint={"torque": 5000, "speed": 20},
    )
    sim = scenes([table])
    sim.place(height=0.1)
    sim.step(brake=1, steps=60)
    state = sim.telemetry()
    assert np.degrees(state["yaw_rate"][0]) == pytest.approx(20, rel=0.01)
    assert state["z"][0] == pytest.approx(0.46 + 0.06, abs=0.005)


def test_a_motor_runs_only_while_the_car_is_in_range_and_joined_props_wake_together():
    post = asleep(CRATE, fixed=True, name="post", offset=11.25)
    sim = scenes([post, door({"offset": 10, "awake_within": 30}, to="post", torque=500, speed=90)])
    seen = watch(sim, 12, speed=12)
    away, awake = np.hypot(seen["x"][:, 0] - 50, 10), seen["awake"][:, 0]
    assert awake[away < 27].all()
    assert not awake[away > 40].any()
    assert (awake[:, 0] == awake[:, 1]).all()
    assert seen["joint_angle"][-1, 0, 1] == seen["joint_angle"][-20, 0, 1] != 0
