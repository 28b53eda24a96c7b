"""One car of a host's races, behind Gymnasium's `Env` interface."""

import operator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from slipangle.envs.core.actions import COMMANDS, CONTROLS
from slipangle.envs.core.aids import AIDS, Aided
from slipangle.envs.core.observer import Observations, by_part
from slipangle.envs.core.settings import SENSORS
from slipangle.envs.interfaces.display import Display
from slipangle.envs.interfaces.shared import RENDER_MODES, check_names, check_options
from slipangle.envs.network.client import Client
from slipangle.envs.network.replica import Levels, as_levels, memory_of
from slipangle.envs.network.terms import batch_of, name_drivers
from slipangle.envs.tasks.grand_prix import GRAND_PRIX, GrandPrixSettings
from slipangle.physics.common.errors import InputError, shown

_OWN = (
    *("sensors", "actions", "action_ranges", "discrete", "control_hz", *AIDS, "observation_fn"),
    *(
        "action_delay",
        "observation_delay",
        "observation_noise",
        "render_mode",
        "render_size",
        "render_options",
    ),
)
_REMEMBERED = ("action.columns", "delay", *Aided.__annotations__)
"""The fields of an episode that follow from a seat's own settings."""


def is_for_a_seat(name: str) -> bool:
    """Whether a player sets this argument of the env, and not the host."""
    return name in _OWN or name in SENSORS


class RemoteSeat(gymnasium.Env[Observations, Any]):
    """What `join_race` gives. An episode is a race.

    It keeps a batch of its own with the player's sensors and channels, into which the race is copied.
    """

    metadata: dict[str, Any] = {"render_modes": RENDER_MODES[:2]}  # noqa: RUF012

    def __init__(self, address: str, code: str, name: str = "", **settings: Any) -> None:
        rate = _checked(settings).control_hz
        self._client = client = Client(address, code, name)
        try:
            self._hold, odd = divmod(client.replica.rate, rate)
            if odd or not self._hold:
                raise InputError(
                    f"control_hz = {rate} must divide the race's, which is {client.replica.rate}"
                )
            self.batch = batch_of(
                client.replica.terms, **settings | {"control_hz": rate, "seat": client.seat}
            )
            self.display, self.render_mode = Display(self.batch), self.batch.settings.render_mode
        except BaseException:
            client.close()
            raise
        self.observation_space, self.action_space = self.batch.observation_space, self.batch.action_space
        self.observation_names, self.action_names = self.batch.observation_names, self.batch.action_names
        self.metadata = self.metadata | {"render_fps": rate}
        self._is_running = self._is_used = False

    @property
    def seat(self) -> int:
        return self._client.seat

    @property
    def races_left(self) -> int:
        """That `reset` can still give."""
        return self._client.races_left + (not self._is_used)

    @property
    def result(self) -> dict[str, Any] | None:
        """The checksum and the standings, once the race is over."""
        return self._client.result

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        """Once the car has been driven, this gives up the race if need be, and waits for the next."""
        if check_options(options):
            raise InputError(f"options = {shown(options)} must be None: the host sets the start")
        super().reset(seed=seed)
        if self._is_used:
            self._client.next_race()
        self._is_running, self._is_used = True, False
        self.batch.reset([seed], None, {})
        self._client.poll()
        self._client.reward = 0.0
        return self._observed(), self._client.info

    def step(self, action: Any) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        if not self._is_running:
            raise ResetNeeded("call reset before step")
        client, levels, self._is_used = self._client, self._controls_for(action), True
        if client.result is None:
            client.drive(levels, self._hold)
            client.wait()
        reward, client.reward, self._is_running = client.reward, 0.0, client.result is None
        truncated = client.info["end_reason"] in ("time_limit", "diverged")
        return self._observed(), reward, not (self._is_running or truncated), truncated, client.info

    def telemetry(self, *names: str, all_cars: bool = False) -> dict[str, NDArray[Any]]:
        """As for any env."""
        return self.batch.telemetry(*names, all_cars=all_cars)

    def render(self) -> Any:
        return self.display.rendered([0])[0]

    def close(self) -> None:
        self._client.close()
        self.display.close()

    def _controls_for(self, action: Any) -> Levels:
        """A trial step of its own batch shows what the channels, the aids and any delay make of an action."""
        self.batch.engine.drive(self.batch.read_actions(action, ()))
        return as_levels([self.batch.fleet.cars.read(f"controls.{name}")[0] for name in CONTROLS])

    def _observed(self) -> Observations:
        batch, race = self.batch, self._client.replica
        self._client.predict()
        kept = {path: batch.engine.episodes.read(path) for path in _REMEMBERED}
        for own, given in zip(memory_of(batch), memory_of(race.batch), strict=True):
            own[:] = given
        for path, values in kept.items():
            batch.engine.episodes.write(path, values)
        batch.fleet.cars.write("steps", race.steps // self._hold)
        for path in ("terminated", "truncated"):  # A predicted end must not make the trial step a restart.
            batch.engine.episodes.write(path, False)
        name_drivers(batch, race.names)
        self.display.show()
        return by_part(operator.itemgetter(0), batch.observe())


def _checked(settings: dict[str, Any]) -> GrandPrixSettings:
    """Before a seat is taken."""
    check_names(GRAND_PRIX, settings)
    for name in settings:
        if not is_for_a_seat(name):
            raise InputError(
                f"{name} is the host's to set; a seat takes {', '.join(_OWN)} and sensors' settings"
            )
    checked = GrandPrixSettings(**settings)
    for name in np.intersect1d(checked.actions, COMMANDS):
        raise InputError(f"actions must leave out {str(name)!r}: only pedals and steering travel to the host")
    return checked
