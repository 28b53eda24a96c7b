"""The window of `watch`, `play` and `replay`: its clock, its help, and the keys that all three share."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Self, get_args

import pygame

from slipangle.envs.render.hud.panel import draw_banner, draw_count, draw_help, draw_timeline
from slipangle.envs.render.output.window import TITLE, Window, start_display
from slipangle.envs.render.raster.canvas import Canvas
from slipangle.envs.render.renderer import Renderer
from slipangle.envs.render.scene import RenderOptions, Scene

FPS = 60
LONGEST_FRAME = 0.1
"""s. On a machine that needs longer for a frame, the world slows down."""
CAMERAS = get_args(RenderOptions.model_fields["camera"].annotation)
COMMON_HELP = {"P": "Pause", "C": "Camera", "I, O": "Instruments, debug overlay", "H": "Help", "Esc": "Quit"}
RACE_HELP = {"Tab, Backspace": "The car ahead, your own"}
HINT, HINT_SECONDS = "H for help", 3.0


class Screen:
    """Reports a missing display when it is made, and opens with its first frame.

    Args:
        size: In pixels.
        options: What to show at first.
        keys: What the command's own keys do, for the help.
        advice: Ends the message that there is no display.
        can_pause: Whether the world waits for the key P, and while the help shows.
    """

    def __init__(
        self,
        size: tuple[int, int],
        options: RenderOptions,
        keys: Mapping[str, str],
        advice: str,
        can_pause: bool = True,
    ) -> None:
        self.window, self.renderer = Window(size, FPS, advice), Renderer(size, options)
        start_display(advice)
        self.paused = self.helping = False
        self._keys, self._age, self._can_pause = keys, 0.0, can_pause
        self._common = {keys: text for keys, text in COMMON_HELP.items() if can_pause or keys != "P"}
        self._scene: Scene | None = None
        self.commands: dict[int, Callable[[], object]] = {
            pygame.K_p: self.toggle_pause,
            pygame.K_c: self._next_camera,
            pygame.K_i: lambda: self._change(hud=not self.renderer.options.hud),
            pygame.K_o: lambda: self._change(debug=not self.renderer.options.debug),
            pygame.K_h: self._toggle_help,
            pygame.K_TAB: self._next_car,
            pygame.K_BACKSPACE: lambda: self._change(seat=None),
        }
        """What to do when each key is pressed."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.window.close()

    def frames(self) -> Iterator[float]:
        """For each frame until the window closes, the seconds by which to move the world on."""
        before = time.perf_counter()
        while not self.window.closed:
            while self.window.presses:
                self.commands.get(self.window.presses.popleft(), lambda: None)()
            now = time.perf_counter()
            seconds, before = min(now - before, LONGEST_FRAME), now
            self._age += seconds
            yield 0.0 if self.paused or self.helping else seconds

    def show(self, scene: Scene, banner: str = "", progress: float | None = None, count: str = "") -> None:
        """Draw a frame once it is due, with a line of text, a bar and a countdown if they are given."""
        self._scene = scene

        def on_top(canvas: Canvas) -> None:
            if progress is not None:
                draw_timeline(canvas, progress)
            if self.helping:
                draw_help(canvas, {**self._keys, **(RACE_HELP if scene.race else {}), **self._common})
            if count and not self.paused and not self.helping:
                draw_count(canvas, count)
            elif text := banner or self._notice():
                draw_banner(canvas, text)

        self.window.title = f"{TITLE}: {scene.track.name}, {int(scene.signals['time'])} s"
        self.window.show(self.renderer.frame(scene, on_top=on_top))

    def toggle_pause(self) -> None:
        self.paused = self._can_pause and not self.paused

    def _notice(self) -> str:
        if self._can_pause and (self.paused or self.helping):
            return "Paused"
        return HINT if self._age < HINT_SECONDS else ""

    def _toggle_help(self) -> None:
        self.helping = not self.helping

    def _next_camera(self) -> None:
        self._change(camera=CAMERAS[(CAMERAS.index(self.renderer.options.camera) + 1) % len(CAMERAS)])

    def _next_car(self) -> None:
        """From the leader, it goes on to the last."""
        if self._scene and self._scene.race:
            seats = [car.seat for car in self._scene.race.standings]
            self._change(seat=seats[seats.index(self._scene.seen_from(self.renderer.options.seat).seat) - 1])

    def _change(self, **options: object) -> None:
        self.renderer.options = self.renderer.options.replace(options)
