"""Memory for pictures. The system must clear what is new, which takes half as long as painting it."""

import collections
import mmap
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Paper:
    """Gives arrays of one size. One is used again only after it, and every view of it, has been let go."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._spares: collections.deque[NDArray[np.uint8]] = collections.deque(maxlen=1)

    def whole(self) -> NDArray[np.uint8]:
        memory = self._spares.pop() if self._spares else np.empty(self._size, np.uint8)
        sheet = np.frombuffer(
            memory.data, np.uint8
        )  # So that its views keep it alive, and not `memory` alone.
        weakref.finalize(sheet, self._spares.append, memory).atexit = False
        return sheet

    def sparse(self) -> NDArray[np.uint8]:
        """Only the pages that are written to take memory."""
        return np.frombuffer(mmap.mmap(-1, self._size, access=mmap.ACCESS_COPY), np.uint8)

    def __reduce__(self) -> tuple[Any, ...]:
        return Paper, (self._size,)
