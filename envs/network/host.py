"""A host of races, which runs beside the program that made it."""

import asyncio
import contextlib
import os
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Self

from slipangle.envs.network.referee import Hosting, Referee
from slipangle.envs.network.replica import Replica
from slipangle.envs.network.server import Server
from slipangle.envs.network.terms import terms_of
from slipangle.envs.recording.recorder import Recorder
from slipangle.envs.tasks.grand_prix import GrandPrixSettings
from slipangle.physics.common.errors import NetworkError, check_integer
from slipangle.physics.simd.threads import LISTEN_SECONDS


class Host:
    """What `host_race` gives.

    Attributes:
        address: For `join_race`, with `code`.
    """

    def __init__(
        self,
        record: str | os.PathLike[str] | None = None,
        overwrite: bool = False,
        on_news: Callable[[str], object] | None = None,
        **settings: Any,
    ) -> None:
        options = Hosting(**{name: settings.pop(name) for name in settings.keys() & Hosting.model_fields})
        settings.setdefault("grid", max(GrandPrixSettings.model_fields["grid"].default, options.players))
        with contextlib.ExitStack() as stack:
            listening = stack.enter_context(_listen(options.listen, options.port))
            replica = Replica(terms_of(settings, options.seed, options.races))
            check_integer(f"with grid = {replica.grid}, players", options.players, 1, replica.grid)
            if record is not None:
                stack.enter_context(Recorder(replica, record, overwrite=overwrite))
            self._referee = Referee(replica, options, self._say)
            self._resources = stack.pop_all()
        self.address, self.code, self._on_news = _address_of(listening), options.code, on_news
        self._ended: Future[None] = Future()
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._task = self._loop.create_task(Server(self._referee, listening).run())
        self._thread = threading.Thread(target=self._run, name="slipangle host", daemon=True)
        self._thread.start()

    @property
    def finished(self) -> list[dict[str, Any]]:
        """The results so far, even if the host has failed since."""
        return [*self._referee.results()]

    def results(self) -> list[dict[str, Any]]:
        """Wait until all races are over, or the host is closed. Returns one for each that was finished."""
        while self._thread.is_alive():
            self._thread.join(LISTEN_SECONDS)
        self._ended.result()
        return self.finished

    def close(self) -> None:
        """Stop at once."""
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _say(self, line: str) -> None:
        """The loop logs what `on_news` raises, as `print` does for a name that it cannot encode."""
        if self._on_news:
            self._loop.call_soon(self._on_news, line)

    def _run(self) -> None:
        try:
            with self._resources, self._runner, contextlib.suppress(asyncio.CancelledError):
                self._loop.run_until_complete(self._task)
        except Exception as error:
            self._ended.set_exception(error)
        else:
            self._ended.set_result(None)


def _listen(address: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET
        )
    except (OSError, TypeError, ValueError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "no such address"
        raise NetworkError(f"cannot listen on {address!r}, port {port}: {cause}") from None


def _address_of(listening: socket.socket) -> str:
    name, port = listening.getsockname()[:2]
    name = socket.gethostname() if name in ("0.0.0.0", "::") else f"[{name}]" if ":" in name else name
    return f"{name}:{port}"
