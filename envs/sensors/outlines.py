"""The other cars of a race, as level rays meet them: each is an upright box around its outline."""

from typing import NamedTuple

from slipangle.physics.dynamics.body import Body
from slipangle.physics.races.lookout import outline_of
from slipangle.physics.simd import Lanes, Vec3, formula, norm, unit, where

LEVEL = 1e-3


class Footprint(NamedTuple):
    """In plan, from the track's origin."""

    centre: Vec3
    ahead: Vec3
    half_length: Lanes
    half_width: Lanes
    bottom: Lanes
    top: Lanes
    """These two are m above the smooth ground."""


def left_of(ahead: Vec3) -> Vec3:
    return Vec3(-ahead.y, ahead.x, 0.0)


@formula
def footprint(body: Body, height: Lanes) -> Footprint:
    """`height` is that of the centre of mass."""
    place = body.anchor + body.position
    box, nose = outline_of(body, Vec3(place.x, place.y, height)), Vec3(body.ahead.x, body.ahead.y, 0.0)
    ahead = where(norm(nose) > LEVEL, unit(nose), Vec3(1.0, 0.0, 0.0))
    (x, y, z), rise = box.centre.axes, box.reach(Vec3(0.0, 0.0, 1.0))
    return Footprint(Vec3(x, y, 0.0), ahead, box.reach(ahead), box.reach(left_of(ahead)), z - rise, z + rise)
