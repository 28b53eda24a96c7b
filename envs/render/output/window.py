"""Shows frames on the screen.

SDL's video system and its event queue belong to the whole process. So each `Window` is a window of its
own, events are handed to the one that they name, and closing one shuts nothing else down.
"""

import collections
import os
import sys
import time
import weakref

import numpy as np
import pygame
from numpy.typing import NDArray

from slipangle.envs.render.output.video import check_fps, check_frame
from slipangle.envs.render.raster.canvas import check_size
from slipangle.physics.common.errors import InputError

TITLE = "slipangle"
INVISIBLE_DRIVERS = ("dummy", "evdev", "offscreen")
"""What SDL falls back to, without a word, when it finds no display."""
WITHOUT_DISPLAY = 'use render_mode="rgb_array"'
DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
MAX_PRESSES = 64

_open_windows: "weakref.WeakSet[Window]" = weakref.WeakSet()


class NoDisplayError(InputError):
    pass


class Window:
    """A window that opens with its first frame, and shows at most `fps` frames a second.

    `advice` ends the message that there is no display.
    """

    def __init__(self, size: tuple[int, int], fps: float, advice: str = WITHOUT_DISPLAY) -> None:
        self.size, self.fps, self._advice = check_size(size), check_fps(fps), advice
        self.closed = False
        """Set by `close`, by the window's close button and by Escape."""
        self.held: set[int] = set()
        """The keys that are down."""
        self.presses: collections.deque[int] = collections.deque(maxlen=MAX_PRESSES)
        """The keys that went down, oldest first, for a reader to take."""
        self.title = TITLE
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
        if window.title != self.title:
            window.title = self.title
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
            start_display(self._advice)
            try:
                self._window = pygame.Window(TITLE, self.size)
            except pygame.error as error:
                raise InputError(f"cannot open a window ({error}); {self._advice}") from error
            _open_windows.add(self)
        return self._window

    def _is_alive(self) -> bool:
        try:
            return self._window is not None and bool(self._window.get_surface())
        except pygame.error:
            return False

    def _take(self, event: pygame.Event) -> None:
        if event.type == pygame.WINDOWCLOSE or (
            event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
        ):
            self.close()
        elif event.type == pygame.KEYDOWN:
            self.held.add(event.key)
            self.presses.append(event.key)
        elif event.type == pygame.KEYUP:
            self.held.discard(event.key)

    def _wait(self) -> None:
        # A late frame moves the schedule on, so that the next ones do not rush to catch up.
        now = time.perf_counter()
        time.sleep(max(self._due - now, 0.0))
        self._due = max(self._due, now) + 1 / self.fps


def start_display(advice: str) -> None:
    """Connect to the display, or say that there is none."""
    # Otherwise SDL turns SIGTERM into an event, and a training run can no longer be stopped by it.
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
    missing = NoDisplayError(f"there is no display to open a window on; {advice}")
    if sys.platform == "linux" and not any(map(os.environ.get, DISPLAY_VARIABLES)):
        raise missing  # SDL's own search would print errors of its own
    try:
        pygame.display.init()
    except pygame.error as error:
        raise NoDisplayError(f"there is no display to open a window on ({error}); {advice}") from error
    driver = pygame.display.get_driver()
    if driver in INVISIBLE_DRIVERS and driver not in os.environ.get("SDL_VIDEODRIVER", "").lower():
        raise missing


def _hand_out_events() -> None:
    for event in pygame.event.get():
        for window in list(_open_windows):
            if event.type == pygame.QUIT:
                window.close()
            elif window._window is getattr(event, "window", None):
                window._take(event)
