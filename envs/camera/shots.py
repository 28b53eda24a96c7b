"""What the camera reads from a car. A picture follows from these numbers alone, so a late one is as late."""

from typing import Any, NamedTuple

from slipangle.physics.simd import Block, Lanes, Vec3, slot_total

HIDDEN = -1.0
"""In place of a figure's model."""


class Frame(NamedTuple):
    """A place and three directions."""

    origin: Vec3
    x: Vec3
    y: Vec3
    z: Vec3


class Dials(NamedTuple):
    speed: Lanes
    """From 0 to 1."""
    steering: Lanes
    yaw_rate: Lanes
    """Those two are from -1 to 1, and positive to the right."""


class Shot(NamedTuple):
    """In a row of readings there follow a `Figure` for each car of the race and trailer, then `Poses`."""

    track: Lanes
    distance: Lanes
    lap: Lanes
    """m; huge on an open track."""
    camera: Frame
    """From the track's origin. Its axes point to the right, down and ahead."""
    focal: Lanes
    """In widths of the picture."""
    reach: Lanes
    luck: Lanes
    """A whole number, from which the episode's colours and light follow."""
    dials: Dials


class Figure(NamedTuple):
    """A car in the picture."""

    model: Lanes
    """Its first variant."""
    rider_off: Lanes
    length: Lanes
    body: Frame


class Poses(Block):
    """Of sixteen props."""

    place: Vec3
    """Of the centre of mass."""
    turn_w: Lanes
    turn: Vec3


def flat(values: Any) -> list[Any]:
    """The numbers of records, in the order in which they are stored."""
    values = values.axes if isinstance(values, Vec3) else values
    return [each for part in values for each in flat(part)] if isinstance(values, tuple | list) else [values]


def width_of(kind: Any) -> int:
    if kind is Vec3:
        return 3
    return sum(map(width_of, kind.__annotations__.values())) if issubclass(kind, tuple) else 1


SHOT_WIDTH, FIGURE_WIDTH, POSE_WIDTH = width_of(Shot), width_of(Figure), slot_total(Poses)
