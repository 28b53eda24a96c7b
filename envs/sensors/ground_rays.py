"""Level rays over a terrain, to its edge or to ground that rises as high as they are."""

from typing import Any, NamedTuple

from slipangle.envs.sensors.bodies import Ray, Rays
from slipangle.envs.sensors.outlines import left_of
from slipangle.physics.ground.fields.cells import facet_under
from slipangle.physics.parts.state import FieldCar, FieldWorld
from slipangle.physics.simd import (
    NEGLIGIBLE,
    Lanes,
    Mask,
    Row,
    Vec3,
    any_car,
    formula,
    inlined,
    lanes,
    maximum,
    minimum,
    routine,
    where,
)

LEAST_STRIDE, MOST_STRIDES = 0.5, 2**15
"""The first is in cells. A ray may miss the very tip of a crest between two strides."""
HALVINGS = 3
"""Of the last stride, before the crossing is interpolated."""


class _Stride(NamedTuple):
    """m along a ray to its two ends, and from the ground up to each."""

    near: Lanes
    far: Lanes
    near_gap: Lanes
    far_gap: Lanes


@formula
def _to_edge(car: Any, start: Vec3, way: Vec3, reach: Lanes) -> Lanes:
    plot, place = car.ground.course, car.anchor + start
    for at, run, cells in (place.x, way.x, plot.columns), (place.y, way.y, plot.rows):
        room = where(run > 0.0, cells * plot.spacing - at, at)
        reach = minimum(reach, room / maximum(abs(run), NEGLIGIBLE))
    return where(reach > 0.0, reach, 0.0)


@formula
def _gap(car: Any, world: FieldWorld, start: Vec3, way: Vec3, distance: Lanes) -> Lanes:
    return start.z - facet_under(car, world.land, start + way * distance).z


@formula
def _first(car: Any, world: FieldWorld, start: Vec3, way: Vec3) -> _Stride:
    gap = _gap(car, world, start, way, lanes(0.0))
    return _Stride(lanes(0.0), lanes(0.0), gap, gap)


@formula
def _is_clear(stride: _Stride, end: Lanes) -> Mask:
    return (stride.far_gap > 0.0) & (stride.far < end)


def _either(chosen: Mask, one: _Stride, other: _Stride) -> _Stride:
    return _Stride(*(where(chosen, *pair) for pair in zip(one, other, strict=True)))


@formula
def _next(car: Any, world: FieldWorld, start: Vec3, way: Vec3, last: _Stride, end: Lanes) -> _Stride:
    """As far as the steepest ground could not rise to the ray."""
    plot = car.ground.course
    safe = last.far_gap / (plot.steepest * (abs(way.x) + abs(way.y)) + NEGLIGIBLE)
    far = minimum(last.far + maximum(safe, LEAST_STRIDE * plot.spacing), end)
    stride = _Stride(last.far, far, last.far_gap, _gap(car, world, start, way, far))
    return _either(_is_clear(last, end), stride, last)


@formula
def _has_met(stride: _Stride) -> Mask:
    return stride.far_gap <= 0.0


@formula
def _crossing(car: Any, world: FieldWorld, start: Vec3, way: Vec3, stride: _Stride, end: Lanes) -> Lanes:
    for _ in range(HALVINGS):
        near, far, near_gap, far_gap = stride
        gap = _gap(car, world, start, way, middle := 0.5 * (near + far))
        halves = _Stride(middle, far, gap, far_gap), _Stride(near, middle, near_gap, gap)
        stride = _either(_has_met(stride), _either(gap > 0.0, *halves), stride)
    share = stride.near_gap / maximum(stride.near_gap - stride.far_gap, NEGLIGIBLE)
    return where(_has_met(stride), stride.near + (stride.far - stride.near) * share, end)


@inlined
def _range(car: FieldCar, world: FieldWorld, start: Vec3, way: Vec3, reach: Lanes) -> Lanes:
    end, stride = _to_edge(car, start, way, reach), _first(car, world, start, way)
    for _ in range(MOST_STRIDES):
        if not any_car(_is_clear(stride, end)):
            break
        stride = _next(car, world, start, way, stride, end)
    return _crossing(car, world, start, way, stride, end) if any_car(_has_met(stride)) else end


@formula
def _turned(heading: Vec3, ray: Ray) -> Vec3:
    return heading * ray.cos + left_of(heading) * ray.sin


@routine
def meet_ground(
    car: FieldCar, world: FieldWorld, rays: Rays, eye: tuple[Vec3, Vec3], columns: Row[Lanes]
) -> None:
    """Set each range, over the reach. The `eye` is a point from the anchor, and a level heading."""
    for index in range(rays.count):
        columns[index] = (
            _range(car, world, eye[0], _turned(eye[1], rays.each[index]), rays.reach) / rays.reach
        )
