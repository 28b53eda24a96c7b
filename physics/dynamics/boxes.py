"""Where two moving boxes touch within a step: four points on the face that parts them the longest.

The boxes are swept, and the face is chosen at the moment when they meet. So a box cannot jump through
another, nor catch on one that it only passes.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

from slipangle.physics.dynamics.body import Body, Box, to_world
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Lanes,
    Mask,
    Vec3,
    clamp,
    dot,
    lanes,
    maximum,
    minimum,
    where,
    with_sign,
)

T = TypeVar("T", "Solid", "Touch")
POINTS = 4
RIM = 1.001
"""Share of a face's size within which a point is on it."""


class Solid(NamedTuple):
    """A box in space."""

    centre: Vec3
    x: Vec3
    y: Vec3
    z: Vec3
    half: Vec3

    def reach(self, direction: Vec3) -> Lanes:
        return dot(self.half, Vec3(*map(abs, self.measure(direction).axes)))

    def measure(self, vector: Vec3) -> Vec3:
        return Vec3(dot(vector, self.x), dot(vector, self.y), dot(vector, self.z))

    def turns(self) -> Iterator["Solid"]:
        """The same box, with each of its axes as z."""
        centre, x, y, z, half = self
        yield Solid(centre, y, z, x, Vec3(half.y, half.z, half.x))
        yield Solid(centre, z, x, y, Vec3(half.z, half.x, half.y))
        yield self


class Touch(NamedTuple):
    point: Vec3
    """Over a face, whose middle is the origin: so z is the gap."""
    is_over: Mask


class Manifold(NamedTuple):
    normal: Vec3
    """Toward the first box."""
    points: list[Vec3]
    gaps: list[Lanes]
    found: list[Mask]


def _either(condition: Mask, yes: T, no: T) -> T:
    parts: tuple[Any, Any] = yes, no
    return type(yes)(*(where(condition, *pair) for pair in zip(*parts, strict=True)))


def meeting_time(first: Solid, second: Solid, velocity: Vec3, dt: Lanes) -> Lanes:
    """When the last of the faces stops parting them, or else the end of the step."""
    time = lanes(0.0)
    for axis in (first.x, first.y, first.z, second.x, second.y, second.z):
        apart = dot(second.centre - first.centre, axis)
        gap, closing = (
            abs(apart) - first.reach(axis) - second.reach(axis),
            with_sign(dot(velocity, axis), -apart),
        )
        time = maximum(time, where(gap > 0.0, where(closing * dt > gap, gap / closing, dt), 0.0))
    return time


def _parting_face(first: Solid, second: Solid, skin: Lanes) -> tuple[Solid, Mask]:
    """The box whose face it is, with z out of that face, and whether that is the first."""
    best, widest, is_first = first, lanes(-float("inf")), Mask.of(True)
    for own, other in (first, second), (second, first):
        for box in own.turns():
            apart = dot(other.centre - own.centre, box.z)
            gap = abs(apart) - box.half.z - other.reach(box.z)
            # Or else rounding would decide between two faces that are parallel.
            wider = gap > widest + skin
            best = _either(wider, box._replace(z=box.z * with_sign(1.0, apart)), best)
            widest, is_first = where(wider, gap, widest), where(wider, Mask.of(own is first), is_first)
    return best, is_first


def _facing_side(face: Solid, other: Solid) -> tuple[Vec3, Vec3, Vec3]:
    """The middle and the half edges of the side of `other` that looks most toward the face, over the face."""
    side, *rest = other.turns()
    for box in rest:
        side = _either(abs(dot(box.z, face.z)) > abs(dot(side.z, face.z)), box, side)
    middle = side.centre - side.z * with_sign(side.half.z, dot(side.z, face.z))
    over = face.measure(middle - face.centre) - Vec3(0.0, 0.0, face.half.z)
    return over, face.measure(side.x * side.half.x), face.measure(side.y * side.half.y)


def _clipped(start: Vec3, end: Vec3, half: Vec3) -> tuple[Touch, Touch]:
    """The two ends of the part of an edge that is over the face."""
    low, high, edge = lanes(0.0), lanes(1.0), end - start
    for place, run, limit in zip(start.axes[:2], edge.axes, half.axes, strict=False):
        per_run = 1.0 / with_sign(maximum(abs(run), NEGLIGIBLE), run)
        middle, width = -place * per_run, limit * abs(per_run)
        low, high = maximum(low, middle - width), minimum(high, middle + width)
    return Touch(start + edge * minimum(low, 1.0), low <= high), Touch(
        start + edge * maximum(high, 0.0), low <= high
    )


def _pulled_in(corner: Vec3, side: tuple[Vec3, Vec3, Vec3], half: Vec3) -> Touch:
    """The point of the side over that of the face which is nearest to one of its corners."""
    middle, one, other = side
    x, y = clamp(corner.x, -half.x, half.x) - middle.x, clamp(corner.y, -half.y, half.y) - middle.y
    per_area = 1.0 / (one.x * other.y - one.y * other.x)
    shares = (x * other.y - y * other.x) * per_area, (y * one.x - x * one.y) * per_area
    return Touch(
        middle + one * shares[0] + other * shares[1], (abs(shares[0]) < RIM) & (abs(shares[1]) < RIM)
    )


def _touches(face: Solid, other: Solid, skin: Lanes) -> Iterator[Touch]:
    """For each corner of the other box's side, the deepest point near it that is over the face."""
    middle, one, two = side = _facing_side(face, other)
    corners = [middle + one + two, middle - one + two, middle - one - two, middle + one - two]
    edges = [_clipped(corners[index - 1], corners[index], face.half) for index in range(POINTS)]
    for index, corner in enumerate(corners):
        best = _pulled_in(corner, side, face.half)
        for touch in edges[index][1], edges[(index + 1) % POINTS][0]:
            best = _either(
                touch.is_over & (~best.is_over | (touch.point.z < best.point.z - skin)), touch, best
            )
        yield best


def meet_boxes(first: Solid, second: Solid, velocity: Vec3, dt: Lanes, skin: Lanes) -> Manifold:
    """`velocity` is the second's from the first. Points and gaps are those of now, half way between them."""
    travel = velocity * meeting_time(first, second, velocity, dt)
    second = second._replace(centre=second.centre + travel)
    face, is_first = _parting_face(first, second, skin)
    normal, touches = (
        where(is_first, -face.z, face.z),
        [*_touches(face, _either(is_first, second, first), skin)],
    )
    origin = face.centre + face.z * face.half.z - travel * 0.5
    return Manifold(
        normal,
        [origin + face.x * point.x + face.y * point.y + face.z * (0.5 * point.z) for point, _ in touches],
        [point.z + dot(travel, normal) for point, _ in touches],
        [is_over for _, is_over in touches],
    )


def solid_of(body: Body, box: Box, place: Vec3) -> Solid:
    """With the centre of mass at `place`."""
    return Solid(place + to_world(body, box.centre), body.ahead, body.left, body.up, box.half)
