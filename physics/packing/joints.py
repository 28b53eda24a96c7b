"""The numbers of a `JointSpec`, from a joint in plain words."""

import math
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

NO_STOP = 1e30
"""rad."""


class Mounting(NamedTuple):
    """A `Mount`."""

    point: ArrayLike
    axis: ArrayLike
    across: ArrayLike


def joint_values(
    mounts: tuple[Mounting, Mounting], locks: int, cone: float, stops: tuple[float, float]
) -> dict[str, Any]:
    """By path, without a drive. Angles are in degrees, and a stop at half a turn is none."""
    least, most = (math.radians(stop) if abs(stop) < 180 else math.copysign(NO_STOP, stop) for stop in stops)
    values = {"locks": locks, "cone": math.radians(cone), "least_angle": least, "most_angle": most}
    sides = zip(("first", "second"), mounts, strict=True)
    return values | {f"{side}.{name}": way for side, mount in sides for name, way in mount._asdict().items()}
