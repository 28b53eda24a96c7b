"""What one car's picture keeps from the earlier scenes of its episode."""

import collections
import math
from typing import cast

from slipangle.envs.render.scene import Scene
from slipangle.envs.render.world.camera import aim_at
from slipangle.envs.render.world.pose import towed
from slipangle.envs.render.world.sections import Drawn, DrawnTrack
from slipangle.envs.render.world.skids import Skids

TRAIL_POINTS, TRAIL_INTERVAL = 40, 0.045
"""The interval is in s."""
SKIDDING_CARS, MARKED_LENGTHS = 3, 30.0
"""A race keeps the marks of so many cars' worth, from those within so many lengths along the track."""


class History:
    def __init__(self, scene: Scene, ribbon: Drawn) -> None:
        self._ribbon, self._last = ribbon, scene
        self.aim = aim_at(scene, ribbon)
        self.skids = Skids(SKIDDING_CARS if scene.race else 1)
        self.trail: collections.deque[tuple[float, float, float]] = collections.deque(maxlen=TRAIL_POINTS)
        """The time, distance and z of the latest places."""
        self.landed_at = -math.inf
        """The time of the last stunt that was landed."""
        self.line = race_line(scene)

    def leads_to(self, scene: Scene) -> bool:
        if scene.track is not self._last.track or len(scene.rivals) != len(self._last.rivals):
            return False
        before, after = self._last.seen_from(scene.seat).signals, scene.signals
        if after["wheel_load"].shape != before["wheel_load"].shape:
            return False
        # Two resets in a row give the same time in different places.
        unmoved = all(after[name] == before[name] for name in ("time", "x", "y", "yaw"))
        return unmoved or bool(after["time"] > before["time"])

    def advance(self, scene: Scene) -> None:
        if scene.seat != self._last.seat:
            self._last = self._last.seen_from(scene.seat)
            self.aim = aim_at(self._last, self._ribbon)
            self.trail.clear()
        before, after, now = self._last.signals, scene.signals, float(scene.signals["time"])
        if seconds := now - float(before["time"]):
            self.aim = self.aim.towards(aim_at(scene, self._ribbon), seconds)
            self.skids.extend(self._last, scene)
            if (earlier := towed(self._last)) and (later := towed(scene)):
                self.skids.extend(earlier, later)
            self._mark_rivals(scene)
            if not self.trail or now - self.trail[-1][0] > TRAIL_INTERVAL:
                self.trail.append((now, float(after.get("distance", 0.0)), float(after["z"])))
            if "landed_turned" in after and after.get("stunts", 0) > before.get("stunts", 0):
                self.landed_at = now
            self._last = scene

    def _mark_rivals(self, scene: Scene) -> None:
        for before, after in zip(self._last.rivals, scene.rivals, strict=True):
            gap = cast(DrawnTrack, self._ribbon).apart(after.signals["distance"], scene.signals["distance"])
            if abs(gap) < MARKED_LENGTHS * scene.shape.body_size[0]:
                self.skids.extend(before, after)


def race_line(scene: Scene) -> float:
    """m along a circuit at which its laps end. Only a race has that anywhere but at zero."""
    if not (scene.race and scene.track.closed):
        return 0.0
    car = scene.race.cars[0].signals
    line = round(float(car["distance"] - car["progress"] + car["start_to_line"]), 2)
    return line % float(scene.track.length)
