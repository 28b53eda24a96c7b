"""A player's connection. A thread reads it, and makes it anew where it breaks."""

import contextlib
import logging
import queue
import secrets
import socket
import threading
import time
import urllib.parse
from typing import NamedTuple

from pydantic import ValidationError
from websockets.exceptions import ConnectionClosed, ConnectionClosedOK, WebSocketException
from websockets.sync.client import ClientConnection, connect

from slipangle.envs.network.messages import (
    MOST_IN_WELCOME,
    PROTOCOL,
    RELEASE,
    FromHost,
    Grid,
    Hello,
    Message,
    Refusal,
    Steps,
    from_host,
)
from slipangle.envs.network.referee import REJOIN_TIME, Hosting
from slipangle.envs.network.server import CLOSE_TIME, GREETING_TIME, PING_TIMEOUT
from slipangle.physics.common.errors import InputError, NetworkError, shown

PING_INTERVAL, RETRY_TIME, WELCOME_TIME = 0.5, 0.25, 120.0
MAX_WAITING = 1024
"""Messages that have not been read. Past it, the host holds on to them."""
_LOGGER = logging.getLogger("slipangle.network.link")
_LOGGER.disabled = True  # A broken connection is made anew, or else raises.


class Arrival(NamedTuple):
    message: FromHost
    time: float
    round_trip: float


class Link:
    def __init__(self, address: str, code: str, name: str, is_person: bool) -> None:
        self._address, self._place = address, _place_of(address)
        self._hello = _hello(code=code, name=name, is_person=is_person)
        self._arrivals: queue.Queue[Arrival | NetworkError] = queue.Queue(MAX_WAITING)
        self._connection: ClientConnection | None = None
        self._resume: tuple[int, int] | None = None
        self._closed, self._failure = threading.Event(), NetworkError("the seat is closed")
        threading.Thread(target=self._run, name="slipangle link", daemon=True).start()

    def receive(self, seconds: float) -> Arrival | None:
        if self._closed.is_set():
            raise self._failure
        with contextlib.suppress(queue.Empty):
            if isinstance(arrival := self._arrivals.get(timeout=seconds), Arrival):
                return arrival
            self._failure = arrival
            self.close()
            raise arrival
        return None

    def send(self, message: Message) -> None:
        """During a break it is lost. A `Welcome` then tells that it is time to say it again."""
        with contextlib.suppress(ConnectionClosed):
            if connection := self._connection:
                connection.send(message.model_dump_json())

    def close(self) -> None:
        self._closed.set()
        if connection := self._connection:
            connection.close()

    def _run(self) -> None:
        lost_at = -float("inf")
        while not self._closed.is_set():
            try:
                self._listen()
            except NetworkError as error:
                return self._hand_on(error)
            except ConnectionClosedOK:
                return self._hand_on(NetworkError(f"the host at {self._address} has closed"))
            except (OSError, WebSocketException) as error:
                lost_at, self._connection = time.monotonic() if self._connection else lost_at, None
                if time.monotonic() - lost_at > REJOIN_TIME:
                    cause = getattr(error, "strerror", None) or "it does not answer as one"
                    return self._hand_on(NetworkError(f"cannot reach a host at {self._address}: {cause}"))
            self._closed.wait(RETRY_TIME)
        return None

    def _listen(self) -> None:
        """On a socket of our own, so that neither a proxy nor a redirect leads anywhere else."""
        with socket.create_connection(self._place, GREETING_TIME) as plain:
            plain.settimeout(None)
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            with connect(
                "ws://slipangle/",
                sock=plain,
                compression=None,
                open_timeout=GREETING_TIME,
                ping_interval=PING_INTERVAL,
                ping_timeout=PING_TIMEOUT,
                close_timeout=CLOSE_TIME,
                max_size=2 * MOST_IN_WELCOME,
                max_queue=4,
                logger=_LOGGER,
            ) as connection:
                connection.send(self._hello.model_copy(update={"resume": self._resume}).model_dump_json())
                message = from_host(connection.recv(WELCOME_TIME), 2 * MOST_IN_WELCOME)
                self._connection = connection
                while not self._closed.is_set():
                    self._take(message, connection.latency)
                    message = from_host(connection.recv())

    def _take(self, message: FromHost, round_trip: float) -> None:
        if isinstance(message, Refusal):
            raise NetworkError(f"the host refuses: {message.reason}")
        if isinstance(message, Steps):
            self._resume = message.race, message.first + len(message.controls)
        elif isinstance(message, Grid) and (self._resume is None or message.race != self._resume[0]):
            self._resume = message.race, 0
        self._hand_on(Arrival(message, time.monotonic(), round_trip))

    def _hand_on(self, arrival: Arrival | NetworkError) -> None:
        while not self._closed.is_set():
            with contextlib.suppress(queue.Full):
                return self._arrivals.put(arrival, timeout=RETRY_TIME)
        return None


def _place_of(address: str) -> tuple[str, int]:
    with contextlib.suppress(ValueError):
        parts = urllib.parse.urlsplit(f"//{address}")
        if (
            parts.netloc == address
            and parts.username is None
            and parts.hostname
            and parts.hostname.encode("idna")
        ):
            return parts.hostname, parts.port or Hosting.model_fields["port"].default
    raise InputError(f"address = {shown(address)} must be a host and a port, such as 127.0.0.1:7370")


def _hello(**given: object) -> Hello:
    try:
        return Hello.model_validate(
            {"protocol": PROTOCOL, "version": RELEASE, "key": secrets.token_hex()} | given
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]} = {shown(first['input'])}: {first['msg']}") from None
