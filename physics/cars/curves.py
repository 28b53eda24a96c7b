"""A setting that is a list of points."""

import itertools

from pydantic import AfterValidator

MAX_CURVE_POINTS = 1000
Points = tuple[tuple[float, float], ...]


def curve(first: str, second: str, most: float) -> AfterValidator:
    def check(points: Points) -> Points:
        if not 1 <= len(points) <= MAX_CURVE_POINTS:
            raise ValueError(f"must have 1 to {MAX_CURVE_POINTS:,} points")
        if points[0][0] < 0 or any(a[0] >= b[0] for a, b in itertools.pairwise(points)):
            raise ValueError(f"must have {first} that starts at 0 or more and rises from point to point")
        if not all(0 <= value <= most for _, value in points):
            raise ValueError(f"must have every {second} from 0 to {most:,g}")
        return points

    return AfterValidator(check)
