"""Puts a rider's parts back within their joints, after a blow that a step could not follow."""

import math
from types import SimpleNamespace
from typing import Any

from slipangle.physics.dynamics.body import Turn, compose, orient, to_body, to_world
from slipangle.physics.dynamics.joints import HINGE, JointSpec, Stance, angle_of, apart, arms_of, stance_of
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.props.lanes import assign
from slipangle.physics.props.scene import cast_of, fetch, prop_of
from slipangle.physics.props.state import Shaped
from slipangle.physics.simd import (
    Mask,
    Vec3,
    any_car,
    atan2,
    clamp,
    cross,
    dot,
    formula,
    maximum,
    norm,
    number_in,
    routine,
    unit,
    where,
)

PLAY, GAP = math.radians(2), 0.04
"""By which a joint may pass its limits, and the share of a part's scale by which it may part."""


def _excess(spec: JointSpec, stance: Stance) -> Vec3:
    """rad of the rotation that undoes it."""
    back, angle = cross(stance.axis, stance.base_axis), angle_of(stance)
    swing = atan2(norm(back), dot(stance.axis, stance.base_axis)) - where(spec.locks == HINGE, 0.0, spec.cone)
    twist = angle - clamp(angle, spec.least_angle - PLAY, spec.most_angle + PLAY)
    return unit(back) * maximum(swing - PLAY, 0.0) - stance.axis * twist


@formula
def _turn_back(bodies: tuple[Shaped, Shaped], spec: JointSpec, chosen: Mask) -> None:
    """Its spin turns with it, and so keeps its energy."""
    part, excess = bodies[0], _excess(spec, stance_of(bodies, spec))
    turned: Any = SimpleNamespace()
    orient(turned, compose(Turn(1.0 - dot(excess, excess) / 12, excess * 0.5), Turn(part.turn_w, part.turn)))
    spin = {name: to_world(turned, to_body(part, getattr(part, name))) for name in ("momentum", "omega")}
    assign(part, chosen & (dot(excess, excess) > 0.0), **vars(turned), **spin)


@formula
def _close_gap(bodies: tuple[Shaped, Shaped], spec: JointSpec, chosen: Mask) -> None:
    part, (own, other) = bodies[0], arms_of(bodies, spec)
    gap = apart(bodies) + (own - other)
    excess = norm(gap) - GAP * part.spec.scale
    assign(part, chosen & (excess > 0.0), position=part.position - unit(gap) * excess)


@routine
def mend_joints(car: CarState, world: World) -> None:
    """Once the props have moved. A part follows the one that it hangs on."""
    cast = cast_of(car, world)
    for number in range(number_in(cast.scene.joint_count, 0)):
        link = cast.scene.links[number]
        part = prop_of(cast, link)
        chosen = link.paired & part.traits.is_rider
        if any_car(chosen):
            bodies = fetch(cast, link, chosen)
            _turn_back(bodies, part.traits.joint, chosen)
            _close_gap(bodies, part.traits.joint, chosen)
