"""Convex shapes: boxes, cylinders, cones, spheres and capsules, and where a round one touches any other.

Each is a core with a skin of even thickness: a sphere's core is a point, and a capsule's a line.
"""

from typing import Any, NamedTuple

from slipangle.physics.dynamics.boxes import Manifold, Solid, meeting_time
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Block,
    Lanes,
    Mask,
    Vec3,
    clamp,
    dot,
    lanes,
    maximum,
    minimum,
    norm,
    ramp,
    sqrt,
    unit,
    where,
    with_sign,
)

END_ON = 0.7
"""Cosine between an axis and a normal, above which a cylinder meets with its end."""
SHRINK = 0.1
"""Share of the smaller shape's size by which two may overlap, and still show the way between them."""
THIRD = -0.5, 0.75**0.5
"""The cosine and sine of a third of a turn."""


class Form(Block):
    """What a body's outline holds. All zeros is the box itself."""

    is_round: Mask
    """About its z axis."""
    taper: Lanes
    """Share of its radius that it loses toward the top."""
    rounding: Lanes
    """m, the thickness of the skin."""


class Shape(NamedTuple):
    core: Solid
    is_round: Mask
    taper: Lanes
    rounding: Lanes

    @property
    def bounds(self) -> Solid:
        return self.core._replace(half=self.core.half + _cube(self.rounding))

    @property
    def size(self) -> Lanes:
        half = self.bounds.half
        return minimum(minimum(half.x, half.y), half.z)

    def reach(self, direction: Vec3) -> Lanes:
        """From its centre, along a unit vector."""
        way, half = self.core.measure(direction), self.core.half
        out, up = half.x * _radial(way), half.z * way.z
        lathed = maximum(out - up, out * (1.0 - self.taper) + up)
        return where(self.is_round, lathed, self.core.reach(direction)) + self.rounding

    def nearest(self, point: Vec3) -> Vec3:
        """The point of the core."""
        seen, half = self.core.measure(point - self.core.centre), self.core.half
        boxed = Vec3(
            *(clamp(place, -limit, limit) for place, limit in zip(seen.axes, half.axes, strict=True))
        )
        return self._placed(where(self.is_round, self._nearest_lathed(seen, boxed.z), boxed))

    def corners(self, direction: Vec3) -> list[tuple[Vec3, Mask]]:
        """Four points of the core's side that faces a direction, the furthest among them; and which count."""
        way = self.core.measure(direction)
        points = (where(self.is_round, *pair) for pair in zip(self._rim(way), self._side(way), strict=True))
        is_flat = ~self.is_round | ((abs(way.z) > END_ON) & (self.core.half.x > 0.0))
        counts = Mask.of(True), self.core.half.z > 0.0, is_flat, is_flat
        return [*zip(map(self._placed, points), counts, strict=True)]

    def _placed(self, point: Vec3) -> Vec3:
        core = self.core
        return core.centre + core.x * point.x + core.y * point.y + core.z * point.z

    def _nearest_lathed(self, seen: Vec3, level: Lanes) -> Vec3:
        (radius, _, half), out = self.core.half.axes, _radial(seen)
        lean, height = -radius * self.taper, 2.0 * half + NEGLIGIBLE
        share = ramp(((out - radius) * lean + (seen.z + half) * height) / (lean * lean + height * height))
        is_beside = out > radius + lean * (level + half) / height
        scale = where(is_beside, minimum((radius + lean * share) / maximum(out, NEGLIGIBLE), 1.0), 1.0)
        return Vec3(seen.x * scale, seen.y * scale, where(is_beside, share * height - half, level))

    def _rim(self, way: Vec3) -> list[Vec3]:
        """The two ends of the line along its side, and two more points round the nearer end."""
        half, out = self.core.half, _radial(way)
        x, y = where(out > NEGLIGIBLE, way.x / out, 1.0), where(out > NEGLIGIBLE, way.y / out, 0.0)
        end, top, (cos, sin) = with_sign(half.z, way.z), half.x * (1.0 - self.taper), THIRD
        near, far = where(way.z < 0.0, half.x, top), where(way.z < 0.0, top, half.x)
        others = (Vec3((x * cos - y * s) * near, (y * cos + x * s) * near, end) for s in (sin, -sin))
        return [Vec3(x * near, y * near, end), Vec3(x * far, y * far, -end), *others]

    def _side(self, way: Vec3) -> list[Vec3]:
        x, y, z = map(abs, way.axes)
        is_x, is_z = (x > y) & (x > z), (z >= x) & (z >= y)
        one = where(is_x, Vec3(1.0, -1.0, 1.0), Vec3(-1.0, 1.0, 1.0))
        other = where(is_z, Vec3(1.0, -1.0, 1.0), Vec3(1.0, 1.0, -1.0))
        furthest = Vec3(*map(with_sign, self.core.half.axes, way.axes))
        return [furthest, furthest * one * other, furthest * one, furthest * other]


def shape_in(bounds: Solid, form: Form) -> Shape:
    return Shape(
        bounds._replace(half=bounds.half - _cube(form.rounding)), form.is_round, form.taper, form.rounding
    )


def _cube(half: Lanes) -> Vec3:
    return Vec3(half, half, half)


def _radial(vector: Vec3) -> Lanes:
    return sqrt(vector.x * vector.x + vector.y * vector.y)


def _either(condition: Mask, yes: Any, no: Any) -> Any:
    if not isinstance(yes, tuple):
        return where(condition, yes, no)
    return type(yes)(*(_either(condition, *pair) for pair in zip(yes, no, strict=True)))


def _shrunk(shape: Shape, by: Lanes) -> Shape:
    half = Vec3(*(maximum(each - by, 0.0) for each in shape.core.half.axes))
    return shape._replace(core=shape.core._replace(half=half))


def _way_between(own: Shape, other: Shape) -> Vec3:
    """From the other's nearest point to its own, by projecting on each in turn."""
    shrink = maximum(SHRINK * minimum(own.size, other.size) - own.rounding - other.rounding, 0.0)
    own, other, point = _shrunk(own, shrink), _shrunk(other, shrink), own.core.centre
    for _ in range(3):
        point = own.nearest(far := other.nearest(point))
    return where(norm(point - far) > 0.01 * SHRINK * own.size, unit(point - far), own.core.z)


def _parting_way(own: Shape, other: Shape, skin: Lanes) -> tuple[Vec3, Lanes]:
    """The direction toward `own` in which the two are furthest apart, and that gap."""
    apart, best = own.core.centre - other.core.centre, None
    for axis in other.core.z, other.core.x, other.core.y, own.core.z, _way_between(own, other):
        way = axis * with_sign(1.0, dot(apart, axis))
        gap = dot(apart, way) - own.reach(-way) - other.reach(way)
        wider = Mask.of(True) if best is None else gap > best[1] + 0.1 * skin
        best = (way, gap) if best is None else (where(wider, way, best[0]), where(wider, gap, best[1]))
    return best  # type: ignore[return-value]


def meet_shapes(first: Shape, second: Shape, velocity: Vec3, dt: Lanes, skin: Lanes) -> Manifold:
    """As `meet_boxes`, where either is round. The corners of the more slender one slide onto the other."""
    travel = velocity * meeting_time(first.bounds, second.bounds, velocity, dt)
    second = second._replace(core=second.core._replace(centre=second.core.centre + travel))
    girths = (dot(each.core.half, Vec3(1.0, 0.0, 0.01)) for each in (first, second))
    is_first = first.is_round & (~second.is_round | (next(girths) <= next(girths)))
    own, other = _either(is_first, first, second), _either(is_first, second, first)
    way, least = _parting_way(own, other, skin)
    lift, normal = way * maximum(0.5 * own.size - least, 0.0), where(is_first, way, -way)
    manifold = Manifold(normal, [], [], [])
    for corner, counts in own.corners(-way):
        point = corner
        for _ in range(2):
            point = own.nearest((far := other.nearest(point + lift)) - lift)
        gap = dot(point - far, way) - own.rounding - other.rounding
        manifold.points.append(point - way * (own.rounding + 0.5 * gap) - travel * lanes(~is_first))
        manifold.gaps.append(gap + dot(travel, normal))
        manifold.found.append(counts)
    return manifold
