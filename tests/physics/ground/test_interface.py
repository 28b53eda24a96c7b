"""The car's step knows the ground only as a `Ground`, so it drives on a kind that is not a ribbon."""

import numpy as np
import pytest

from slipangle.physics import Simulation
from slipangle.physics.dynamics.body import Load
from slipangle.physics.dynamics.contact import Contact
from slipangle.physics.ground.interface import Ground, Spot
from slipangle.physics.parts.state import CarState, Work, World
from slipangle.physics.simd import (
    Blocks,
    Code,
    Row,
    Vec3,
    everyone,
    formula,
    ints,
    kernel,
    only,
    scratch,
)
from slipangle.physics.step import advance, move_alone

WALL = 60.0


def static(function):
    return staticmethod(formula(function))


def floor_under(body, land, point):
    return Spot(body.anchor.z + point.z, Vec3(0.0, 0.0, 1.0), everyone(), ints(0))


class Yard(Ground):
    """The plane z = 0, with a wall at x = WALL."""

    new_memo = staticmethod(scratch(Load))
    follow = look_at = notice = static(lambda *_: None)
    under = static(floor_under)
    solid = static(lambda body, land, memo, point, *_: floor_under(body, land, point))
    near = static(lambda *_: (everyone(), everyone()))
    wall = static(lambda body, land, memo, point: (WALL - body.anchor.x - point.x, Vec3(-1.0, 0.0, 0.0)))
    among_corners = beside_road = static(lambda *_: ~everyone())


class YardCar(CarState):
    ground: Yard


@kernel
def drive(cars, worlds, steps):
    for _ in range(steps):
        advance(cars[0], worlds[0], only(cars[0]))


def test_a_car_drives_on_a_plane_as_on_a_flat_ribbon_until_it_meets_a_wall():
    sim = Simulation()
    sim.step(throttle=1.0)
    fleet, cars = sim._fleet, Blocks(YardCar, 1, 4)
    for path in cars.paths():
        cars.write(path, fleet.cars.read(path))
    cars.write("anchor", cars.read("anchor") * [0, 0, 1])

    sim.step(throttle=1.0, steps=60)
    fleet.world.link("move", Code(move_alone, (YardCar, World, Work, Load, Row[Contact])))
    drive(cars, fleet.world, 60)
    assert cars.read("velocity")[0, 0] == pytest.approx(sim.telemetry()["speed"][0], rel=1e-3)

    drive(cars, fleet.world, 200)
    nose = (
        cars.read("anchor")
        + cars.read("position")
        + cars.read("spec.body.centre")
        + cars.read("spec.body.half")
    )
    assert nose[0, 0] == pytest.approx(WALL, abs=0.05)
    assert np.abs(cars.read("velocity")).max() < 0.1
