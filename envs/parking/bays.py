"""What it is to be parked in a bay. The kernel and `compute_reward` judge by the same arithmetic."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from slipangle.envs.core.goals import Goal
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.parking.lots import BAY_LENGTH, BAY_WIDTH, Sizes
from slipangle.physics.simd import Blocks

ALIGNED = math.cos(math.radians(5.0))
AT_REST = 0.02
"""In units of sqrt(wheelbase * gravity): 0.1 m/s for a road car."""
HALF_COST = 0.5
"""Overall lengths from the bay, at which the term `distance` is half its most."""
PARKED = "parked"


class Stance(NamedTuple):
    """A goal, in lanes or in arrays. It is that of the trailer, if there is one."""

    x: Any
    y: Any
    """Of the middle of the body, from that of the lot, in overall lengths."""
    cos: Any
    sin: Any
    speed: Any
    failed: Any
    """1 in a step that ends the episode in a failure."""


def seen_from(bay: Stance, body: Stance) -> Stance:
    x, y = body.x - bay.x, body.y - bay.y
    turned = body.cos * bay.cos + body.sin * bay.sin, body.sin * bay.cos - body.cos * bay.sin
    place = x * bay.cos + y * bay.sin, y * bay.cos - x * bay.sin
    return Stance(*place, *turned, body.speed - bay.speed, body.failed)


def judged(body: Stance, half: tuple[Any, Any], root: Callable[[Any], Any]) -> tuple[Any, Any]:
    """For a body as it is `seen_from` its bay: whether it is parked, and how far from that, from 0 to 1."""
    (length, width), cos, sin = half, abs(body.cos), abs(body.sin)
    inside = abs(body.x) + length * cos + width * sin <= length * BAY_LENGTH
    inside &= abs(body.y) + length * sin + width * cos <= width * BAY_WIDTH
    parked = inside & (body.cos >= ALIGNED) & (abs(body.speed) < AT_REST) & (body.failed < 0.5)
    swing = (body.cos - 1.0) * (body.cos - 1.0) + body.sin * body.sin
    error = root(body.x * body.x + body.y * body.y + length * length * swing)
    return parked, error / (error + HALF_COST)


def half_of(sizes: Sizes) -> tuple[np.float32, np.float32]:
    """Half the length and width of the body, in the unit of the goals."""
    return np.float32(0.5 * sizes.length / sizes.overall), np.float32(0.5 * sizes.width / sizes.overall)


class BayGoals:
    names: tuple[str, ...] = Stance._fields

    def __init__(self, sizes: Sizes) -> None:
        self._half = half_of(sizes)

    def read(self, episodes: Blocks[Any]) -> tuple[Goal, Goal]:
        achieved, desired = (
            np.hstack([episodes.read(f"{name}_{part}") for part in ("first", "last")])
            for name in ("achieved", "desired")
        )
        return achieved, desired

    def terms(self, settings: EnvSettings, achieved: Goal, desired: Goal) -> dict[str, Any]:
        body = seen_from(*(Stance(*np.moveaxis(each, -1, 0)) for each in (desired, achieved)))
        parked, distance = judged(body, self._half, np.sqrt)
        period = np.float32(1 / settings.control_hz)
        return {"crash": body.failed >= 0.5, PARKED: parked, "distance": distance * period}

    def terminated(self, settings: EnvSettings, achieved: Goal, desired: Goal) -> Any:
        terms = self.terms(settings, achieved, desired)
        return terms["crash"] | (terms[PARKED] & (PARKED not in settings.disabled_ends))
