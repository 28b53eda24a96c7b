"""How the parts' fields join into one car, and get their values."""

import collections

import pytest

from slipangle.physics.cars.derive import complete
from slipangle.physics.packing.cars import pack_car
from slipangle.physics.parts import state
from slipangle.physics.parts.specs import from_car, pack
from slipangle.physics.simd import Blocks, Lanes
from support import MASS, ROADSTER, G

SET_BY_THE_FLEET = {"first_variant", "first_gear_row", "creep_speed", "torque.first_row", "lock.first_row"}


@pytest.mark.parametrize("whole", [state.Spec, state.WheelSpec, state.CarState, state.WheelState])
def test_no_two_parts_use_one_name(whole):
    """They would share its memory."""
    names = collections.Counter(name for part in whole.__bases__ for name in part.__annotations__)
    assert names
    assert [name for name, count in names.items() if count > 1] == []


def test_every_constant_gets_a_value():
    packed = pack_car(ROADSTER)
    assert {*Blocks(state.Spec).paths()} - {*packed.spec} == SET_BY_THE_FLEET
    assert {*Blocks(state.WheelSpec).paths()} == {*packed.wheels}


def test_a_declaration_is_all_that_a_new_constant_needs():
    class Weighed(state.Spec):
        weight: Lanes = from_car(lambda s: s.car.chassis.mass * s.car.chassis.gravity)

    values = dict(pack(Weighed, complete(ROADSTER)))
    assert (values["weight"], values["mass"]) == (MASS * G, MASS)
    assert "weight" in Blocks(Weighed).paths()
    assert not hasattr(Weighed, "weight"), "it would hide the kernel's memory from a formula"
