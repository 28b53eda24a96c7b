"""Keeps rebounds from adding energy, as they can where spinning bodies meet at several points."""

from typing import NamedTuple

from slipangle.physics.dynamics.body import Body, spin_from
from slipangle.physics.races.grid import Gridded
from slipangle.physics.simd import (
    Lanes,
    Mask,
    Vec3,
    any_car,
    dot,
    formula,
    maximum,
    pick,
    ramp,
    routine,
    sqrt,
    where,
)


class Motion(NamedTuple):
    velocity: Vec3
    momentum: Vec3


@formula
def motion_of(body: Body) -> Motion:
    return Motion(body.velocity, body.momentum)


def _change(start: Motion, end: Motion) -> Motion:
    return Motion(end.velocity - start.velocity, end.momentum - start.momentum)


def _product(body: Body, one: Motion, other: Motion) -> Lanes:
    """Of a motion with itself, twice its energy."""
    turning = dot(one.momentum, spin_from(body, other.momentum))
    return body.spec.mass * dot(one.velocity, other.velocity) + turning


@formula
def _gain(body: Body, free: Motion, arrived: Motion, chosen: Mask) -> Vec3:
    """The energy gained since the motion was `free` is x + y s + z s2, with a share s of the rebound."""
    closing, rebound = _change(free, arrived), _change(arrived, motion_of(body))
    so_far = _product(body, free, closing) + 0.5 * _product(body, closing, closing)
    terms = Vec3(so_far, _product(body, arrived, rebound), 0.5 * _product(body, rebound, rebound))
    return where(chosen, terms, Vec3(0.0, 0.0, 0.0))


@formula
def _cut_back(body: Body, arrived: Motion, gain: Vec3, chosen: Mask) -> None:
    """To the largest share that gains nothing, or else to that which gains least."""
    share = ramp((sqrt(maximum(gain.y**2 - 4.0 * gain.x * gain.z, 0.0)) - gain.y) / (2.0 * gain.z))
    rebound = _change(arrived, motion_of(body))
    body.velocity = where(chosen, arrived.velocity + rebound.velocity * share, body.velocity)
    body.momentum = where(chosen, arrived.momentum + rebound.momentum * share, body.momentum)
    body.omega = where(chosen, spin_from(body, body.momentum), body.omega)


@routine
def limit_rebounds(body: Body, world: Gridded, free: Motion, arrived: Motion, meets: Mask) -> None:
    """All that meet in a race keep the same share of their rebounds, so that their momentum is kept."""
    own = _gain(body, free, arrived, meets)
    gain = pick(own, world.grid.first)
    for seat in range(1, world.grid.size):
        gain += pick(own, world.grid.first + seat)
    too_lively = meets & (gain.x + gain.y + gain.z > 0.0) & (gain.z > 0.0)
    if any_car(too_lively):
        _cut_back(body, arrived, gain, too_lively)
