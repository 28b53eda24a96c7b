"""Shows frames on the screen.

SDL's video system and its event queue belong to the whole process. So each `Window` is a window of its
own, events are handed to the one that they name, and closing one shuts nothing else down.
"""

import os
import time
import weakref

import numpy as np
import pygame
from numpy.typing import NDArray

from slipangle.envs.render.canvas import check_size
from slipangle.envs.render.frames import check_fps, check_frame
from slipangle.physics.errors import InputError

TITLE = "slipangle"
INVISIBLE_DRIVERS = ("dummy", "evdev", "offscreen")
"""What SDL falls back to, without a word, when it finds no display."""
WITHOUT_DISPLAY = 'use render_mode="rgb_array", or --video FILE on the command line'

_open_windows: "weakref.WeakSet[Window]" = weakref.WeakSet()


class Window:
    """A window that opens with its first frame, and shows at most `fps` frames a second."""

    def __init__(self, size: tuple[int, int], fps: float) -> None:
        self.size, self.fps = check_size(size), check_fps(fps)
        self.closed = False
        """Set by `close`, by the window's close button and by Escape."""
        self._window: pygame.Window | None = None
        self._due = 0.0

    def show(self, frame: NDArray[np.uint8]) -> None:
        """Wait until the frame is due and show it, scaled to the window. Does nothing once closed."""
        if self.closed:
            return
        frame = check_frame(frame)
        picture = pygame.image.frombuffer(frame.data, (frame.shape[1], frame.shape[0]), "RGB")
        window = self._open()
        screen = window.get_surface()
        if picture.get_size() != screen.get_size():
            picture = pygame.transform.smoothscale(picture, screen.get_size())
        screen.blit(picture, (0, 0))
        self._wait()
        window.flip()
        _hand_out_events()

    def close(self) -> None:
        self.closed = True
        self._release()

    def _release(self) -> None:
        if self._window is not None:
            self._window.destroy()
            self._window = None
        _open_windows.discard(self)

    def _open(self) -> pygame.Window:
        # Gymnasium's own environments shut the display down when they close, and our windows with it.
        for window in list(_open_windows):
            if not window._is_alive():
                window._release()
        if self._window is None:
            try:
                _start_display()
                self._window = pygame.Window(TITLE, self.size)
            except pygame.error as error:
                raise InputError(f"cannot open a window ({error}); {WITHOUT_DISPLAY}") from error
            _open_windows.add(self)
        return self._window

    def _is_alive(self) -> bool:
        try:
            return self._window is not None and bool(self._window.get_surface())
        except pygame.error:
            return False

    def _wait(self) -> None:
        # A late frame moves the schedule on, so that the next ones do not rush to catch up.
        now = time.perf_counter()
        time.sleep(max(self._due - now, 0.0))
        self._due = max(self._due, now) + 1 / self.fps


def _start_display() -> None:
    # Otherwise SDL turns SIGTERM into an event, and a training run can no longer be stopped by it.
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
    pygame.display.init()
    driver = pygame.display.get_driver()
    if driver in INVISIBLE_DRIVERS and driver not in os.environ.get("SDL_VIDEODRIVER", "").lower():
        raise InputError(f"there is no display to open a window on; {WITHOUT_DISPLAY}")


def _hand_out_events() -> None:
    for event in pygame.event.get():
        escape = event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
        dismissed = getattr(event, "window", None) if escape or event.type == pygame.WINDOWCLOSE else None
        for window in list(_open_windows):
            if event.type == pygame.QUIT or window._window is dismissed:
                window.close()
