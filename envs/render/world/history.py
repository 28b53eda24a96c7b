"""What one car's picture keeps from the earlier scenes of its episode."""

import collections
import math

from slipangle.envs.render.scene import Scene
from slipangle.envs.render.world.camera import aim_at
from slipangle.envs.render.world.sections import DrawnTrack
from slipangle.envs.render.world.skids import Skids

TRAIL_POINTS, TRAIL_INTERVAL = 40, 0.045
"""The interval is in s."""


class History:
    def __init__(self, scene: Scene, ribbon: DrawnTrack) -> None:
        self._ribbon, self._last = ribbon, scene
        self.aim = aim_at(scene, ribbon)
        self.skids = Skids()
        self.trail: collections.deque[tuple[float, float, float]] = collections.deque(maxlen=TRAIL_POINTS)
        """The time, distance and z of the latest places."""
        self.landed_at = -math.inf
        """The time of the last stunt that was landed."""

    def leads_to(self, scene: Scene) -> bool:
        before, after = self._last.signals, scene.signals
        if scene.track is not self._last.track or after["wheel_load"].shape != before["wheel_load"].shape:
            return False
        # Two resets in a row give the same time in different places.
        unmoved = all(after[name] == before[name] for name in ("time", "x", "y", "yaw"))
        return unmoved or bool(after["time"] > before["time"])

    def advance(self, scene: Scene) -> None:
        before, after, now = self._last.signals, scene.signals, float(scene.signals["time"])
        if seconds := now - float(before["time"]):
            self.aim = self.aim.towards(aim_at(scene, self._ribbon), seconds)
            self.skids.extend(self._last, scene)
            if not self.trail or now - self.trail[-1][0] > TRAIL_INTERVAL:
                self.trail.append((now, float(after["distance"]), float(after["z"])))
            if "landed_turned" in after and after.get("stunts", 0) > before.get("stunts", 0):
                self.landed_at = now
            self._last = scene
