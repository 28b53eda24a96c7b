"""The host's connections. Each has its own reader and writer, so that none can hold up the race."""

import asyncio
import contextlib
import functools
import logging
import socket
import time
from typing import Any

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed

from slipangle.envs.network.door import Door, Watched
from slipangle.envs.network.messages import (
    MOST_FROM_PLAYER,
    Hello,
    Message,
    Refusal,
    Welcome,
    from_player,
)
from slipangle.envs.network.players import Player
from slipangle.envs.network.referee import Log, Referee
from slipangle.physics.common.errors import NetworkError

GREETING_TIME, PING_INTERVAL, PING_TIMEOUT, CLOSE_TIME = 10.0, 2.0, 15.0, 1.0
BURST, PER_SECOND, PER_STEP = 400, 20, 2
"""Messages that a player may send: at once, and then for each second and each step that passes."""

_LOGGER = logging.getLogger("slipangle.network")
_LOGGER.addFilter(lambda record: "handshake" not in str(record.msg))  # Any port scan would fill the screen.


class _Allowance:
    def __init__(self, referee: Referee) -> None:
        self._referee, self._left, self._time, self._steps = referee, float(BURST), time.monotonic(), 0

    def spend(self) -> None:
        now, steps = time.monotonic(), self._referee.logs[-1].steps
        new_steps = steps - self._steps if steps >= self._steps else steps + 1
        # What a stalled connection has held back comes all at once, so the steps' share has no cap.
        self._left = min(self._left + PER_SECOND * (now - self._time), max(self._left, BURST))
        self._left, self._time, self._steps = self._left + PER_STEP * new_steps - 1, now, steps
        if self._left < 0:
            raise NetworkError("too many messages")


class Server:
    def __init__(self, referee: Referee, listening: socket.socket) -> None:
        self._referee, self._socket, self._door = referee, listening, Door()
        self._connections: dict[Player, ServerConnection] = {}

    async def run(self) -> None:
        limits: dict[str, Any] = {
            "max_size": MOST_FROM_PLAYER,
            "compression": None,
            "open_timeout": GREETING_TIME,
            "create_connection": functools.partial(Watched, self._door),
        }
        limits |= {"ping_interval": PING_INTERVAL, "ping_timeout": PING_TIMEOUT, "close_timeout": CLOSE_TIME}
        # Web pages send an origin, and are refused.
        async with serve(self._attend, sock=self._socket, origins=[None], logger=_LOGGER, **limits):
            try:
                await self._referee.run()
            finally:
                self._door.shut(CLOSE_TIME)

    async def _attend(self, connection: ServerConnection) -> None:
        with contextlib.suppress(ConnectionClosed, TimeoutError):
            try:
                hello = await _greeting(connection)
                log, player = self._log_for(hello), self._referee.roster.admit(hello)
                self._door.know(connection)
                await self._keep(connection, player, log)
            except NetworkError as error:
                async with asyncio.timeout(CLOSE_TIME):
                    await _send(connection, Refusal(reason=str(error)))

    def _log_for(self, hello: Hello) -> Log | None:
        race, step = hello.resume or (self._referee.logs[-1].number, 0)
        return next((log for log in self._referee.logs if log.number == race and step <= log.steps), None)

    async def _keep(self, connection: ServerConnection, player: Player, log: Log | None) -> None:
        """For as long as the connection lasts. It takes the place of any that the player had."""
        referee, earlier = self._referee, self._connections.get(player)
        self._connections[player] = connection
        if earlier:
            earlier.transport.abort()
        referee.say(f"{player.name} has {'come back' if player.has_driven else 'joined'}.")
        referee.notify()
        writer = asyncio.create_task(self._write(connection, player, log))
        try:
            if log is None:
                raise NetworkError("the race to resume is long over; join again")
            await self._read(connection, player)
        except NetworkError as error:
            referee.say(f"{player.name} is turned away: {error}.")
            raise
        finally:
            writer.cancel()
            if self._connections[player] is connection:
                player.left_at = time.monotonic()
                referee.say(f"{player.name} has left.")
                referee.notify()

    async def _read(self, connection: ServerConnection, player: Player) -> None:
        allowance = _Allowance(self._referee)
        async for data in connection:
            allowance.spend()
            if isinstance(message := from_player(data), Hello):
                raise NetworkError("a second hello")
            self._referee.hear(player, message)

    async def _write(self, connection: ServerConnection, player: Player, log: Log | None) -> None:
        referee, resume = self._referee, player.hello.resume
        with contextlib.suppress(ConnectionClosed):
            await _send(
                connection, Welcome(seat=player.seat, terms=None if resume else referee.replica.terms)
            )
            step = resume[1] if resume else 0
            while log:
                await self._follow(connection, log, step)
                log, step = log.following, 0

    async def _follow(self, connection: ServerConnection, log: Log, step: int) -> None:
        """Until the next race has been called."""
        referee, told = self._referee, None
        while True:
            if told != (told := (referee.names, log.starts_at)):
                await _send(connection, referee.grid_of(log))
            elif step < log.steps:
                await _send(connection, steps := referee.steps_of(log, step))
                step += len(steps.controls)
                await asyncio.sleep(0)  # A long catching up must not hold up the race.
            elif log.following:
                return
            else:
                await referee.news()


async def _greeting(connection: ServerConnection) -> Hello:
    hello = from_player(await asyncio.wait_for(connection.recv(), GREETING_TIME))
    if not isinstance(hello, Hello):
        raise NetworkError("the first message must be a hello")
    return hello


async def _send(connection: ServerConnection, message: Message) -> None:
    await connection.send(message.model_dump_json())
