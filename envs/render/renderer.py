"""Turns scenes into pictures, off-screen and with no display."""

from collections import OrderedDict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.render import palette
from slipangle.envs.render.camera import Camera, aim_at
from slipangle.envs.render.canvas import Canvas, check_size
from slipangle.envs.render.car import draw_car
from slipangle.envs.render.hud import draw_hud
from slipangle.envs.render.minimap import Minimap
from slipangle.envs.render.ribbon import Ribbon
from slipangle.envs.render.scene import Scene
from slipangle.envs.render.scenery import Trees, draw_grid, draw_specks
from slipangle.envs.render.skids import SkidMarks
from slipangle.envs.render.track_layer import draw_track
from slipangle.physics.tracks.track import Track

MAX_VIEWS = 256
MAX_TRACKS = 64


class Setting(NamedTuple):
    """What is worked out once for a track."""

    ribbon: Ribbon
    trees: Trees
    minimap: Minimap


class History:
    """What one car's picture keeps from the earlier scenes of its episode."""

    def __init__(self, scene: Scene) -> None:
        self.aim = aim_at(scene)
        self.skids = SkidMarks()
        self._last = _copy(scene)

    def leads_to(self, scene: Scene) -> bool:
        before, after = self._last.signals, scene.signals
        if scene.track is not self._last.track or after["wheel_load"].shape != before["wheel_load"].shape:
            return False
        # Two resets in a row give the same time in different places.
        unmoved = all(after[name] == before[name] for name in ("time", "x", "y", "yaw"))
        return unmoved or bool(after["time"] > before["time"])

    def advance(self, scene: Scene) -> None:
        if seconds := float(scene.signals["time"] - self._last.signals["time"]):
            self.aim = self.aim.towards(aim_at(scene), seconds)
            self.skids.extend(self._last, scene)
            self._last = _copy(scene)


def _copy(scene: Scene) -> Scene:
    """The caller may write the next scene into the same arrays."""
    return Scene(scene.track, scene.shape, {name: np.array(value) for name, value in scene.signals.items()})


class Renderer:
    """Draws a car from above, with a camera that follows it. `size` is width and height in pixels."""

    def __init__(self, size: tuple[int, int] = (600, 400)) -> None:
        self.size = check_size(size)
        self._canvas = Canvas(self.size)
        self._histories: OrderedDict[int, History] = OrderedDict()
        self._settings: OrderedDict[Track, Setting] = OrderedDict()

    def frame(self, scene: Scene, view: int = 0) -> NDArray[np.uint8]:
        """A new (height, width, 3) picture. Each `view`, a row of a batch, has its own camera and marks."""
        canvas, history, setting = self._canvas, self._history(scene, view), self._setting(scene.track)
        camera = Camera(scene, history.aim, self.size)
        canvas.clear(palette.FIELD)
        draw_track(canvas, camera, setting.ribbon, float(scene.signals["distance"]))
        draw_grid(canvas, camera, setting.ribbon)
        draw_specks(canvas, camera, scene.shape.body_size[0])
        setting.trees.draw(canvas, camera)
        history.skids.draw(canvas, camera)
        draw_car(canvas, camera, scene)
        setting.minimap.draw(canvas, scene)
        draw_hud(canvas, scene)
        return canvas.finish()

    def _history(self, scene: Scene, view: int) -> History:
        history = self._histories.pop(view, None)
        if history is None or not history.leads_to(scene):
            history = History(scene)
        history.advance(scene)
        self._histories[view] = history
        if len(self._histories) > MAX_VIEWS:
            self._histories.popitem(last=False)
        return history

    def _setting(self, track: Track) -> Setting:
        setting = self._settings.pop(track, None)
        if setting is None:
            ribbon = Ribbon(track)
            setting = Setting(ribbon, Trees(ribbon), Minimap(ribbon))
        self._settings[track] = setting
        if len(self._settings) > MAX_TRACKS:
            self._settings.popitem(last=False)
        return setting
