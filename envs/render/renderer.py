"""Turns scenes into pictures, off-screen and with no display."""

import collections
import ctypes
import functools
import sys
import weakref
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.render.hud.debug import draw_debug, draw_picture
from slipangle.envs.render.hud.instruments import draw_hud
from slipangle.envs.render.hud.minimap import Minimap, draw_markers
from slipangle.envs.render.hud.side_view import SideView
from slipangle.envs.render.hud.terrain_map import TerrainMap
from slipangle.envs.render.raster.canvas import Canvas, check_size
from slipangle.envs.render.scene import RenderOptions, Scene
from slipangle.envs.render.world.bodies import Part
from slipangle.envs.render.world.camera import CAMERAS
from slipangle.envs.render.world.car import add_cars, brake_glow
from slipangle.envs.render.world.car_model import own_model
from slipangle.envs.render.world.cones import cone_mesh
from slipangle.envs.render.world.hall import Floor, Hall, is_bare_floor, is_indoors
from slipangle.envs.render.world.history import History
from slipangle.envs.render.world.props import Props
from slipangle.envs.render.world.relief import DrawnTerrain, Outskirts, unit_for
from slipangle.envs.render.world.scenery import Scenery
from slipangle.envs.render.world.sections import DrawnTrack
from slipangle.envs.render.world.stage import ON_GROUND, Stage
from slipangle.envs.render.world.terrain_mesh import TerrainMesh
from slipangle.envs.render.world.track_mesh import TrackMesh, start_lines
from slipangle.physics.terrains.terrain import Terrain
from slipangle.physics.tracks.track import has_painted_cones

MAX_VIEWS = 256
SPARE_TRACKS, SPARE_STEPS = 4, 3000
"""Kept ready besides those that a view is on, and the most steps of road in them, at about 3 kB each."""
_TRIM_HEAP = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
"""Making a setting takes over twice the memory that it keeps, and glibc would hold on to the gaps."""


class Setting:
    """What is worked out once for a track."""

    def __init__(self, ribbon: DrawnTrack) -> None:
        self.ribbon, track = ribbon, ribbon.track
        self.scenery = Hall(self.ribbon) if is_indoors(track) else Scenery(self.ribbon)
        self.ground = Floor(self.ribbon) if is_bare_floor(track) else TrackMesh(self.ribbon)
        self.lines = functools.lru_cache(MAX_VIEWS)(functools.partial(start_lines, self.ribbon))
        self.cones = cone_mesh(self.ribbon) if has_painted_cones(track) else None
        self.props = Props(track) if track.props else None
        self.minimap, self.side_view = Minimap(self.ribbon), SideView(self.ribbon)
        self.has_obstacles = any(each.depth or each.start_height or each.end_height for each in track.patches)
        self.steps = len(ribbon.distances)

    def add_to(self, stage: Stage, scene: Scene, history: History) -> None:
        self.scenery.add_to(stage)
        self.ground.add_to(stage, scene, self.lines(history.line))
        if self.cones:
            stage.add_mesh(self.cones)

    def draw_side_view(self, canvas: Canvas, inset: float, scene: Scene, history: History, car: Part) -> None:
        if self.has_obstacles or scene.signals["air_time"]:
            self.side_view.draw(canvas, inset, scene, history, car)


class OpenSetting:
    """The same for a terrain."""

    steps = SPARE_STEPS // SPARE_TRACKS

    def __init__(self, drawn: DrawnTerrain) -> None:
        self.ribbon, self.scenery, self.ground = drawn, Outskirts(drawn), TerrainMesh(drawn)
        self.props = Props(drawn.track) if drawn.track.props else None
        self.minimap = TerrainMap(drawn)

    def add_to(self, stage: Stage, scene: Scene, history: History) -> None:
        self.scenery.add_to(stage)
        self.ground.add_to(stage, scene)

    def draw_side_view(self, *_: object) -> None:
        """There is no road to cut along."""


AnySetting = Setting | OpenSetting


class Renderer:
    """Draws cars on their track. `size` is width and height in pixels, and `options` may change at any time.

    Each `view`, such as a row of a batch, has a camera, skid marks and smoke of its own.
    """

    def __init__(self, size: tuple[int, int] = (600, 400), options: RenderOptions | None = None) -> None:
        self.size, self.options = check_size(size), options or RenderOptions()
        self._canvas = Canvas(self.size)
        self._stage = Stage(self._canvas.pixels)
        self._views: collections.OrderedDict[int, tuple[History, AnySetting]] = collections.OrderedDict()
        self._settings: weakref.WeakValueDictionary[object, AnySetting] = weakref.WeakValueDictionary()
        self._spares: collections.deque[AnySetting] = collections.deque(maxlen=SPARE_TRACKS)

    def frame(
        self, scene: Scene, view: int = 0, on_top: Callable[[Canvas], None] | None = None
    ) -> NDArray[np.uint8]:
        """A new (height, width, 3) picture. `on_top` may draw on it last."""
        scene = scene.seen_from(self.options.seat)
        with np.errstate(all="ignore"):  # A diverged car can be anywhere.
            self._draw(scene, *self.follow(scene, view))
        if on_top:
            on_top(self._canvas)
        return self._canvas.finish()

    def follow(self, scene: Scene, view: int = 0) -> tuple[History, AnySetting]:
        """Move the camera and lay the marks of a scene, without drawing it."""
        scene, kept = scene.seen_from(self.options.seat), self._views.pop(view, None)
        if kept and kept[1].ribbon.track is not scene.track:
            kept = None  # So that the next track can have its memory.
        if kept is None or not kept[0].leads_to(scene):
            setting = self._setting(scene)
            kept = History(scene, setting.ribbon), setting
        kept[0].advance(scene)
        self._views[view] = kept
        if len(self._views) > MAX_VIEWS:
            self._views.popitem(last=False)
        return kept

    def forget(self, view: int = 0) -> None:
        """Let the next scene of a view begin afresh."""
        self._views.pop(view, None)

    def _draw(self, scene: Scene, history: History, setting: AnySetting) -> None:
        canvas, stage, options = self._canvas, self._stage, self.options
        camera = CAMERAS[options.camera](scene, history.aim, setting.ribbon, self.size)
        car = own_model(scene).posed(scene, scene.seat)
        stage.begin(camera)
        setting.add_to(stage, scene, history)
        stage.add(history.skids.marks, ON_GROUND)
        if setting.props:
            setting.props.add_to(stage, setting.ground, scene)
        add_cars(stage, setting.ground, scene, car)
        stage.paint(setting.scenery.backdrop)
        for puffs in (history.skids.puffs, brake_glow(camera, scene, car)):
            stage.spray(puffs, float(scene.signals["time"]))
        if options.camera == "track":
            draw_markers(canvas, camera, scene)
        if options.debug:
            draw_debug(canvas, camera, scene)
        if options.hud:
            draw_hud(canvas, scene, history)
        has_map = options.hud and options.camera != "track"
        below = setting.minimap.draw(canvas, scene, history.line) if has_map else 0.0
        if options.debug and scene.picture is not None:
            below = draw_picture(canvas, scene.picture, below)
        if options.hud:
            setting.draw_side_view(canvas, below, scene, history, car)

    def _setting(self, scene: Scene) -> AnySetting:
        track = scene.track
        unit = unit_for(scene.shape.body_size[0]) if isinstance(track, Terrain) else 0.0
        setting = self._settings.get((track, unit))
        if setting is None:
            if isinstance(track, Terrain):
                self._make_room(OpenSetting.steps)
                setting = OpenSetting(DrawnTerrain(track, unit))
            else:
                self._make_room(len((ribbon := DrawnTrack(track)).distances))
                setting = Setting(ribbon)
            self._settings[track, unit] = setting
            self._spares.append(setting)
            if _TRIM_HEAP:
                _TRIM_HEAP(0)
        return setting

    def _make_room(self, steps: int) -> None:
        spares = self._spares
        while spares and steps + sum(each.steps for each in spares) > SPARE_STEPS:
            spares.popleft()
