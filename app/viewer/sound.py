"""An engine note, made from sine waves as it plays."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pygame
from numpy.typing import NDArray

SAMPLE_RATE, CHUNK = 44_100, 2048
STDERR = 2
FIRINGS = 2
"""Per turn of the crank, as in a four-cylinder engine."""
ORDERS = np.array([0.5, 1, 1.5, 2, 3, 4, 6])[:, None]
COASTING, PULLING = (
    np.array([0.25, 1, 0.1, 0.3, 0.1, 0.04, 0]),
    np.array([0.4, 1, 0.3, 0.65, 0.45, 0.3, 0.15]),
)
"""The loudness of each multiple of the firing rate, with the throttle shut and wide open."""
VOLUME = 0.08 * np.iinfo(np.int16).max


class Note:
    """Each chunk glides on from where the last ended, so that there are no clicks."""

    def __init__(self) -> None:
        self._phase, self._pitch, self._mix = 0.0, 0.0, 0 * COASTING

    def chunk(self, engine_speed: float, throttle: float, volume: float) -> NDArray[np.int16]:
        """`CHUNK` samples that end at this speed, in rad/s."""
        pitch, mix = FIRINGS * abs(engine_speed), volume * (COASTING + (PULLING - COASTING) * throttle)
        phases = self._phase + np.cumsum(np.linspace(self._pitch, pitch, CHUNK)) / SAMPLE_RATE
        wave = (np.linspace(self._mix, mix, CHUNK).T * np.sin((ORDERS * phases).astype(np.float32))).sum(
            axis=0
        )
        self._phase, self._pitch, self._mix = phases[-1] % (2 * math.tau), pitch, mix
        return np.asarray(wave * VOLUME).astype(np.int16)


@contextmanager
def _hushed() -> Iterator[None]:
    """ALSA writes a page of complaints to standard error when it finds no sound card."""
    kept, nowhere = os.dup(STDERR), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(nowhere, STDERR)
        yield
    finally:
        os.dup2(kept, STDERR)
        os.close(kept)
        os.close(nowhere)


class EngineSound:
    """Stays silent where there is no sound device."""

    def __init__(self) -> None:
        self._note, self.muted = Note(), False
        try:
            with _hushed():
                pygame.mixer.init(SAMPLE_RATE, -16, 1, 512, allowedchanges=0)
            self._channel: pygame.mixer.Channel | None = pygame.mixer.Channel(0)
        except (pygame.error, NotImplementedError):
            self._channel = None

    def play(self, engine_speed: float, throttle: float, running: bool) -> None:
        """Call this on every frame. It keeps one chunk waiting behind the one that is heard."""
        while self._channel is not None and self._channel.get_queue() is None:
            samples = self._note.chunk(engine_speed, throttle, float(running and not self.muted))
            was_busy = self._channel.get_busy()
            self._channel.queue(pygame.mixer.Sound(buffer=samples.tobytes()))
            if was_busy or not self._channel.get_busy():
                return

    def toggle(self) -> None:
        self.muted = not self.muted

    def close(self) -> None:
        if self._channel is not None:
            pygame.mixer.quit()
