"""A contact between two free bodies, against the closed forms of impact."""

from typing import Annotated

import numpy as np
import pytest

from slipangle.physics.dynamics.body import Body, move
from slipangle.physics.dynamics.contact import Contact, aim_to_rebound, aim_to_touch, may_touch, solve
from slipangle.physics.simd import Block, Blocks, Lanes, Row, everyone, formula, kernel

COUNT, DT = 16, 1e-6


class Pair(Block):
    dt: Lanes
    first: Body
    second: Body
    contacts: Annotated[Row[Contact], 1]


opens = formula(lambda pair: may_touch((pair.first, pair.second), pair.contacts[0], everyone(), pair.dt))


@kernel
def collide(pairs):
    pair = pairs[0]
    bodies, contact = (pair.first, pair.second), pair.contacts[0]
    opens(pair)
    aim_to_touch(contact, pair.dt)
    solve(bodies, pair.contacts, 1)
    move(pair.first, pair.dt)
    move(pair.second, pair.dt)
    aim_to_rebound(bodies, contact, pair.dt)
    solve(bodies, pair.contacts, 1)


def pairs_of(arms, velocities, masses, **contact):
    """Level bodies that touch at the origin, where the normal is the x axis."""
    pairs = Blocks(Pair, COUNT)
    level = {"turn_w": 1, "ahead": (1, 0, 0), "left": (0, 1, 0), "up": (0, 0, 1), "spec.scale": 1}
    for name, arm, velocity, mass in zip(("first", "second"), arms, velocities, masses, strict=True):
        own = {"velocity": velocity, "spec.mass": mass, "spec.inertia": np.outer(mass, [0.3, 1.0, 1.2])}
        for path, value in (level | own | {"position": -arm}).items():
            pairs.write(f"{name}.{path}", value)
    pairs.write("contacts.levers.arm", np.stack(arms, axis=1)[:, None])
    for path, value in {"normal": (1, 0, 0), **contact}.items():
        pairs.write(f"contacts.{path}", value)
    pairs.write("dt", DT)
    return pairs


def totals(pairs):
    """Momentum, angular momentum about the origin, and kinetic energy."""
    momentum = angular = energy = 0
    for name in ("first", "second"):
        mass, anchor, position, velocity, spin, omega = (
            pairs.read(f"{name}.{path}").astype(float)
            for path in ("spec.mass", "anchor", "position", "velocity", "momentum", "omega")
        )
        momentum += mass[:, None] * velocity
        angular += spin + np.cross(anchor + position, mass[:, None] * velocity)
        energy += 0.5 * (mass * (velocity**2).sum(axis=1) + (spin * omega).sum(axis=1))
    return momentum, angular, energy


@pytest.mark.parametrize("restitution", [0.0, 0.5, 1.0])
def test_a_central_impact_leaves_the_speeds_of_the_closed_form(restitution):
    light, heavy, along = np.full(COUNT, 100.0), np.geomspace(100, 10_000, COUNT), np.eye(3)[[0] * COUNT]
    pairs = pairs_of((-along, along), (-8 * along, 2 * along), (light, heavy), restitution=restitution)
    collide(pairs)
    shared, parting = (-8 * light + 2 * heavy) / (light + heavy), 10 * restitution / (light + heavy)
    assert pairs.read("first.velocity")[:, 0] == pytest.approx(shared + heavy * parting, abs=1e-4)
    assert pairs.read("second.velocity")[:, 0] == pytest.approx(shared - light * parting, abs=1e-4)


def test_a_glancing_impact_with_friction_keeps_momentum_and_gains_no_energy():
    random = np.random.default_rng(0)
    arms, masses = random.uniform(-1, 1, (2, COUNT, 3)), random.uniform(500, 3000, (2, COUNT))
    velocities = random.uniform(-3, 3, (2, COUNT, 3)) + np.array([[[-10, 0, 0]], [[10, 0, 0]]])
    pairs = pairs_of(arms, velocities, masses, restitution=0.3, friction=0.6)
    before = totals(pairs)
    collide(pairs)
    after = totals(pairs)
    for index in range(2):
        np.testing.assert_allclose(after[index], before[index], atol=1e-4 * np.abs(before[index]).max())
    assert (after[2] < before[2]).all()
    assert (np.linalg.norm(pairs.read("second.omega"), axis=1) > 0.1).all()
