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
        self._lent: dict[int, weakref.ref[NDArray[np.uint8]]] = {}

    def whole(self) -> NDArray[np.uint8]:
        memory = self._spares.pop() if self._spares else np.empty(self._size, np.uint8)
        # So that its views keep the sheet alive, and not `memory` alone.
        sheet, lent, spares = np.frombuffer(memory.data, np.uint8), self._lent, self._spares

        def take_back(_: object) -> None:
            del lent[id(memory)]
            spares.append(memory)

        lent[id(memory)] = weakref.ref(sheet, take_back)
        return sheet

    def sparse(self) -> NDArray[np.uint8]:
        """Only the pages that are written to take memory."""
        return np.frombuffer(mmap.mmap(-1, self._size, access=mmap.ACCESS_COPY), np.uint8)

    def __reduce__(self) -> tuple[Any, ...]:
        return Paper, (self._size,)
