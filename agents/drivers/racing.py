"""Lets a driver of the kernel drive an env's own cars from outside, as a policy."""

from typing import Any

import numpy as np

from slipangle.agents.drivers.base import Driver, Readings
from slipangle.envs.drivers.plans import Style
from slipangle.envs.drivers.racer import Racer
from slipangle.envs.drivers.speed_plan import Floats


class RaceDriver(Driver):
    def __init__(self, env: Any, style: Style) -> None:
        super().__init__(env)
        self._racer = Racer(self._batch.fleet, style)

    def _read(self) -> Readings:
        """Only the channels in physical units need any signal."""
        self._batch.require_reset("driving")
        return super()._read() if self._batch.settings.action_ranges else {}

    def _decide(self, state: Readings) -> dict[str, Floats]:
        wishes = {name: values.astype(np.float64) for name, values in self._racer.wishes().items()}
        return wishes | {"pedal": wishes["throttle"] - wishes["brake"]}
