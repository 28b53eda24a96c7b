"""A person at the wheel of one car in a host's races."""

import dataclasses
import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing

import pygame

from slipangle.agents.recipes.base import Info
from slipangle.envs.interfaces.display import Display
from slipangle.envs.network.client import Client
from slipangle.envs.network.messages import MAX_HOLD
from slipangle.envs.network.replica import as_levels
from slipangle.envs.render.scene import Scene
from slipangle.viewer.controls import Controls, Gamepad, wishes
from slipangle.viewer.playing import GO_SECONDS, HELP
from slipangle.viewer.screen import Screen
from slipangle.viewer.sound import EngineSound
from slipangle.viewer.viewing import RESULT_SECONDS, Viewing, scene_at

OWN_HELP = {keys: text for keys, text in HELP.items() if keys not in ("R, N", "G, M")} | {"M": "Sound"}
NEEDS_DISPLAY = "driving by hand needs one, but `slipangle join --policy P` does not"


class Cockpit:
    """Each frame takes in the host's word, and drives on to the present. So the car answers at once."""

    _now: float | None
    """In steps."""

    def __init__(self, client: Client, screen: Screen) -> None:
        self._client, self._screen, self._display = client, screen, Display(client.replica.batch)
        self._begin()

    def advance(self, keys: set[int], axes: dict[str, float]) -> Info | None:
        """Returns the result of a race, in the frame in which it ends."""
        client = self._client
        client.poll()
        self._now = client.now()
        if client.result:
            return self._conclude(client.result)
        if not client.is_ready and (any((*wishes(keys).values(), *axes.values())) or client.confirmed):
            self._screen.helping = False
            self._drive(1, set(), {})
        elif client.is_ready and self._now is not None and self._now > client.step:
            self._drive(min(math.ceil(self._now) - client.step, MAX_HOLD), keys, axes)
        return None

    def scene(self) -> Scene:
        """With the names of now, since players join while no step is taken."""
        replica = self._client.replica
        scene = scene_at(self._before, self._after, (self._now or 0.0) / replica.rate)
        assert scene.race is not None
        cars = tuple(car._replace(driver=replica.names[car.seat]) for car in scene.race.cars)
        return dataclasses.replace(scene, race=scene.race._replace(cars=cars))

    def banner(self) -> str:
        if self._client.result:
            return "The next race follows" if self._client.races_left else "The race is over. Esc quits"
        if not self._client.is_ready:
            return "Drive when you are ready"
        if self._now is None:
            return "Waiting for the others"
        return "Waiting for the host" if self._client.is_stalled else ""

    def count(self) -> str:
        seconds = math.inf if self._now is None else self._now / self._client.replica.rate
        return "" if seconds > GO_SECONDS else str(math.ceil(-seconds)) if seconds < 0 else "Go"

    def _begin(self) -> None:
        self._controls, self._ended_at = Controls(), math.inf
        self._now = None
        self._before = self._after = self._present()

    def _present(self) -> Scene:
        self._client.predict()
        return next(self._display.scenes([self._client.seat], self._screen.renderer.options))

    def _drive(self, steps: int, keys: set[int], axes: dict[str, float]) -> None:
        action = self._controls.action(keys, axes, self._after.signals, steps / self._client.replica.rate)
        self._client.drive(as_levels(action), steps)
        self._before, self._after = self._after, self._present()

    def _conclude(self, result: Info) -> Info | None:
        if self._ended_at == math.inf:
            self._ended_at = time.monotonic()
            self._before = self._after = next(
                self._display.scenes([self._client.seat], self._screen.renderer.options)
            )
            return result
        if self._client.races_left and time.monotonic() > self._ended_at + 2 * RESULT_SECONDS:
            self._client.next_race()
            self._begin()
        return None


def join(address: str, code: str, name: str, viewing: Viewing) -> Iterator[Info]:
    """Drive until the window is closed. Yields the result of each race as it ends."""
    with ExitStack() as stack:
        screen = stack.enter_context(
            Screen(viewing.frame_size, viewing.options, OWN_HELP, NEEDS_DISPLAY, can_pause=False)
        )
        client = stack.enter_context(closing(Client(address, code, name, is_person=True)))
        cockpit, pad, sound = Cockpit(client, screen), Gamepad(), stack.enter_context(closing(EngineSound()))
        screen.helping, screen.commands[pygame.K_m] = True, sound.toggle
        for _ in screen.frames():
            screen.window.presses.extend(pad.poll())
            if result := cockpit.advance(screen.window.held | pad.held, pad.axes):
                yield result
            scene = cockpit.scene()
            sound.play(
                float(scene.signals["engine_speed"]), float(scene.signals["throttle"]), not cockpit.banner()
            )
            screen.show(scene, cockpit.banner(), count=cockpit.count())
