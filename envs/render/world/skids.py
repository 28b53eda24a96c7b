"""What sliding tyres leave behind: marks and smoke, or ruts and dust on soft ground."""

import math
from typing import NamedTuple

import numpy as np

from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.faces import Faces, colour_code
from slipangle.envs.render.raster.puffs import PUFF
from slipangle.envs.render.world.pose import Posed, contact_points
from slipangle.physics.tracks.surfaces import GRASS, GRAVEL, ICE

MAX_MARKS, MAX_PUFFS = 1600, 120
"""Kept for one car, or each of a few in a race. A new one takes the place of the oldest."""
FULL_SLIP = 2.5
"""Combined slip that leaves the darkest mark. Marks begin at 1, the tyre's peak."""
RUT_STRENGTH, MARK_OPACITY = 0.55, 0.55
LONGEST_GAP = 0.3
"""s. The path between scenes further apart than this is unknown, and stays unmarked."""
SPEED_MARGIN = 10.0
"""m/s over the car's speed. A wheel that seems to move faster was placed there, and leaves no mark."""
SHORTEST_MARK = 1e-3
"""m."""

PEAK_SLIDING, SOFT_SLIDING = 0.1, 0.25
"""About the share of its speed at which a tread slides at the tyre's peak, and churns soft ground."""
SMOKE_FROM, SMOKE_FULL = 1.5, 5.0
"""m/s of sliding, for a car 1 m long. They grow as the length's root."""
PUFF_RATE, PUFF_OPACITY = 26.0, 0.58
PUFF_RADIUS, PUFF_GROWTH, PUFF_RISE, PUFF_SCATTER = 0.08, 0.24, 0.14, 0.12
"""In car lengths."""
PUFF_CARRY = 0.25
"""s of the wheel's travel by which the car's wake draws a puff along."""


class Stroke(NamedTuple):
    """The way of one tyre between two scenes."""

    wheel: int
    start: list[float]
    end: list[float]
    seconds: float
    is_soft: bool


class Skids:
    def __init__(self, cars: int = 1) -> None:
        self._marks = Faces(np.empty((cars * MAX_MARKS, 4, 3)), np.empty(cars * MAX_MARKS, np.int64))
        self._puffs = np.empty(cars * MAX_PUFFS, PUFF)
        self._mark_count = self._puff_count = 0
        self._contacts: tuple[Posed | None, list[list[float]]] = None, []
        """The last scene that left a mark, and where its tyres were."""

    @property
    def marks(self) -> Faces:
        return Faces(self._marks.corners[: self._mark_count], self._marks.colours[: self._mark_count])

    @property
    def puffs(self) -> np.ndarray:
        return self._puffs[: self._puff_count]

    def extend(self, before: Posed, after: Posed) -> None:
        """Mark the way that each wheel took between two scenes."""
        signals, seconds = after.signals, float(after.signals["time"] - before.signals["time"])
        loads = np.minimum(before.signals["wheel_load"], signals["wheel_load"]).tolist()
        slips, surfaces = signals["wheel_slip"].tolist(), signals["wheel_surface"].tolist()
        soft = [surface in (GRASS, GRAVEL) for surface in surfaces]
        wheels = [wheel for wheel, load in enumerate(loads) if load > 0 and (slips[wheel] > 1 or soft[wheel])]
        if seconds > LONGEST_GAP or not wheels:
            return
        starts = self._contacts[1] if self._contacts[0] is before else contact_points(before).tolist()
        self._contacts = after, (ends := contact_points(after).tolist())
        for wheel in wheels:
            if math.dist(starts[wheel], ends[wheel]) < (abs(signals["speed"]) + SPEED_MARGIN) * seconds:
                stroke = Stroke(wheel, starts[wheel], ends[wheel], seconds, soft[wheel])
                self._mark(stroke, float(after.shape.wheel_widths[wheel]), slips[wheel])
                if surfaces[wheel] != ICE and (thickness := _thickness(after, stroke, slips[wheel])) > 0:
                    self._smoke(after, stroke, min(thickness, 1.0))

    def _mark(self, stroke: Stroke, width: float, slip: float) -> None:
        (x0, y0, z0), (x1, y1, z1) = stroke.start, stroke.end
        if (length := math.hypot(x1 - x0, y1 - y0)) > SHORTEST_MARK:
            x, y = (y0 - y1) * width / (2 * length), (x1 - x0) * width / (2 * length)
            strength = max(min((slip - 1) / (FULL_SLIP - 1), 1.0), stroke.is_soft * RUT_STRENGTH)
            alpha, slot = (
                math.ceil(255 * MARK_OPACITY * strength),
                self._mark_count % len(self._marks.colours),
            )
            corners = (x0 - x, y0 - y, z0), (x1 - x, y1 - y, z1), (x1 + x, y1 + y, z1), (x0 + x, y0 + y, z0)
            self._marks.corners[slot] = corners
            self._marks.colours[slot] = (
                colour_code(palette.RUT if stroke.is_soft else palette.RUBBER) | alpha << 24
            )
            self._mark_count += 1

    def _smoke(self, scene: Posed, stroke: Stroke, thickness: float) -> None:
        """Puffs come at a fixed rate, however often scenes do."""
        now, length = float(scene.signals["time"]), scene.shape.body_size[0]
        velocity = [
            (end - start) / stroke.seconds for start, end in zip(stroke.start, stroke.end, strict=True)
        ]
        looks = colour_code(palette.DUST if stroke.is_soft else palette.SMOKE)
        for tick in range(
            math.floor((now - stroke.seconds) * PUFF_RATE) + 1, math.floor(now * PUFF_RATE) + 1
        ):
            born, whirl = min(tick / PUFF_RATE, now), 2.4 * tick + stroke.wheel
            x, y, z = (end + speed * (born - now) for end, speed in zip(stroke.end, velocity, strict=True))
            scatter = PUFF_SCATTER * math.cos(whirl), PUFF_SCATTER * math.sin(whirl), PUFF_RISE
            drift = [
                speed * PUFF_CARRY + each * length for speed, each in zip(velocity, scatter, strict=True)
            ]
            sizes = PUFF_RADIUS * length, PUFF_GROWTH * length
            puff = (x, y, z + sizes[0] / 2), drift, looks, born, PUFF_OPACITY * thickness, *sizes
            self._puffs[self._puff_count % len(self._puffs)] = puff
            self._puff_count += 1


def _thickness(scene: Posed, stroke: Stroke, slip: float) -> float:
    """Of a tyre's smoke, by how fast its tread slides over the ground: none up to 0, and full from 1."""
    tread = scene.signals["wheel_speed"][stroke.wheel] * scene.shape.wheel_radii[stroke.wheel]
    share = max(min(slip * PEAK_SLIDING, 1.0), SOFT_SLIDING * stroke.is_soft)
    sliding = max(abs(scene.signals["speed"]), abs(tread)) * share / math.sqrt(scene.shape.body_size[0])
    return float(sliding - SMOKE_FROM) / (SMOKE_FULL - SMOKE_FROM)
