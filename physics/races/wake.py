"""The slow air behind a moving body, in which another has less drag and less downforce."""

from slipangle.physics.ground.road import OnRibbon
from slipangle.physics.races.grid import Gridded, Race, gap_along, rival
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Ints,
    Lanes,
    Mask,
    any_car,
    dot,
    formula,
    lanes,
    maximum,
    minimum,
    norm,
    pick,
    ramp,
    routine,
    unit,
    where,
)

DRAG_LOST, DOWNFORCE_LOST = 0.4, 0.7
"""On another car's tail."""
HALF_LENGTH, FADING, LENGTH = 10.0, 20.0, 40.0
"""Widths of the car behind its tail: there the wake has half of its strength, starts to fade, and ends."""
SPREAD = 0.04
"""m that each of its edges moves out per m."""


@formula
def _follows(body: OnRibbon, others: Ints) -> Mask:
    """Whether they are near enough along the track, in whichever direction they drive."""
    half = body.spec.outline.half
    return abs(gap_along(body, others)) < half.x + pick(half.x + 2.0 * LENGTH * half.y, others)


@formula
def _strength(body: OnRibbon, race: Race, others: Ints, follows: Mask) -> Lanes:
    own, place = body.spec.outline.half, body.anchor + body.position
    half, velocity, way = pick(own, others), pick(body.velocity, others), pick(place, others) - place
    direction, width = pick(unit(body.velocity), others), 2.0 * half.y
    behind = dot(way, direction)
    gap = maximum(behind - half.x - own.x, 0.0)
    aside = norm(way - direction * behind) / (half.y + own.y + SPREAD * gap)
    across = ramp(1.0 - aside * aside) ** 2 * minimum(half.y * half.z / (own.y * own.z), 1.0)
    along = ramp(behind / (half.x + own.x)) / (1.0 + gap / (HALF_LENGTH * width))
    fading = ramp((LENGTH - gap / width) / (LENGTH - FADING))
    # A car drags the air along at a share of its own speed, so a parked one gives no tow.
    carried = ramp(dot(velocity, body.velocity) / (dot(body.velocity, body.velocity) + NEGLIGIBLE))
    strength = across * along * fading * carried
    return where(follows & ~pick(race.passes_through, others) & (strength > 0.0), strength, 0.0)


@routine
def find_wakes(body: OnRibbon, world: Gridded, race: Race) -> None:
    """Each body feels the strongest."""
    race.slipstream = lanes(0.0)
    for number in range(1, world.grid.size):
        others = rival(world, number)
        follows = _follows(body, others)
        if any_car(follows):
            race.slipstream = maximum(race.slipstream, _strength(body, race, others, follows))
