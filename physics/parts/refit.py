"""Turns cars into other variants of their model, by copying just the values in which variants differ."""

from slipangle.physics.parts.state import Car, Slots, World
from slipangle.physics.simd import Ints, Mask, Quad, formula, routine, slots, where


@formula
def _copy_quad(car: Car, places: Slots, values: Quad, chosen: Mask) -> None:
    fields = slots(car)
    for place, value in zip(places, values, strict=True):
        fields[place] = where(chosen, value, fields[place])


@routine
def refit(car: Car, world: World, variant: Ints, chosen: Mask) -> None:
    first = (car.spec.first_variant + variant) * world.varying_quads
    for quad in range(world.varying_quads):
        _copy_quad(car, world.varying_slots[quad], world.variants[first + quad], chosen)
