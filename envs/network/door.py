"""Watches every connection to a host, from its first byte.

websockets times nothing out while it waits to write, so a peer that has stopped reading would stay for good.
"""

import asyncio
from typing import Any

from websockets.asyncio.server import ServerConnection
from websockets.frames import Opcode

SILENT_TICKS, TICK = 15, 1.0
"""A connection is cut that has sent nothing for so many ticks, of so many s."""
MAX_STRANGERS = 64
"""Connections that have not been given a seat. The oldest makes way."""
MAX_ASIDES = 200
"""Frames in a tick that start no message, and so escape the limit on those."""


class Door:
    def __init__(self) -> None:
        self.open: set[ServerConnection] = set()
        self._strangers: list[ServerConnection] = []

    def enter(self, connection: ServerConnection) -> None:
        if len(self._strangers) >= MAX_STRANGERS:
            self._strangers.pop(0).transport.abort()
        self._strangers.append(connection)
        self.open.add(connection)

    def know(self, connection: ServerConnection) -> None:
        self._strangers = [each for each in self._strangers if each is not connection]

    def leave(self, connection: ServerConnection) -> None:
        self.know(connection)
        self.open.discard(connection)

    def shut(self, seconds: float) -> None:
        """Players have so long to close in good order."""
        for each in self.open:
            each.loop.call_later(0 if each in self._strangers else seconds, each.transport.abort)


class Watched(ServerConnection):
    def __init__(self, door: Door, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._door, self._silent_ticks, self._asides = door, 0, 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._door.enter(self)
        self._tick()

    def connection_lost(self, exc: Exception | None) -> None:
        self._door.leave(self)
        self._timer.cancel()
        super().connection_lost(exc)

    def process_event(self, event: Any) -> None:
        super().process_event(event)
        self._silent_ticks = 0
        self._asides += getattr(event, "opcode", None) not in (Opcode.TEXT, Opcode.BINARY)
        if self._asides > MAX_ASIDES:
            self.transport.abort()

    def _tick(self) -> None:
        """Time is counted in ticks, so that a host that was held up itself blames nobody."""
        if self._silent_ticks >= SILENT_TICKS:
            self.transport.abort()
        self._silent_ticks, self._asides = self._silent_ticks + 1, 0
        self._timer: asyncio.TimerHandle = self.loop.call_later(TICK, self._tick)
