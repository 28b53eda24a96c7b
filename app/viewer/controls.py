"""From keys and a gamepad to an action."""

import math
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray
from pygame._sdl2 import controller

from slipangle.envs.core.actions import CONTROLS
from slipangle.envs.render.scene import CarSignals

KEYS = {
    "throttle": ((pygame.K_UP, pygame.K_w), ()),
    "brake": ((pygame.K_DOWN, pygame.K_s), ()),
    "steer": ((pygame.K_LEFT, pygame.K_a), (pygame.K_RIGHT, pygame.K_d)),
    "jump": ((pygame.K_SPACE,), ()),
    "handbrake": ((pygame.K_b,), ()),
    "roll": ((pygame.K_e,), (pygame.K_q,)),
    "shift": ((pygame.K_x,), (pygame.K_z,)),
}
"""Those that raise each channel, and those that lower it."""
PEDAL_RATES = {"throttle": 4.0, "brake": 6.0}
STEER_RATE, STEER_SLOWING = 4.0, 25.0
"""Full travels per second. At the second, a speed in m/s, the steering winds on at half its rate."""
RELEASE_RATE = 8.0
CREEP_SHARE, CREEP_RATE, WINDING_RATE = 0.7, 1.2, 1.5
"""Of the range of `speed`; and full travels per second of that, and of the steering."""
STOPPED = 0.5
"""m/s."""

FULL_AXIS, DEAD_ZONE, STICK_CURVE = 32767, 0.08, 1.5
PAD_KEYS = {
    pygame.CONTROLLER_BUTTON_A: pygame.K_SPACE,
    pygame.CONTROLLER_BUTTON_B: pygame.K_b,
    pygame.CONTROLLER_BUTTON_LEFTSHOULDER: pygame.K_q,
    pygame.CONTROLLER_BUTTON_RIGHTSHOULDER: pygame.K_e,
    pygame.CONTROLLER_BUTTON_DPAD_UP: pygame.K_x,
    pygame.CONTROLLER_BUTTON_DPAD_DOWN: pygame.K_z,
    pygame.CONTROLLER_BUTTON_DPAD_RIGHT: pygame.K_n,
    pygame.CONTROLLER_BUTTON_X: pygame.K_h,
    pygame.CONTROLLER_BUTTON_Y: pygame.K_c,
    pygame.CONTROLLER_BUTTON_START: pygame.K_p,
    pygame.CONTROLLER_BUTTON_BACK: pygame.K_r,
}
"""The key that each button stands for."""


class Gamepad:
    """The first gamepad that SDL knows, which may be plugged in or out at any time."""

    def __init__(self) -> None:
        controller.init()
        self._pad: Any = None
        self.held: set[int] = set()
        self.axes: dict[str, float] = {}

    def poll(self) -> Iterator[int]:
        """Read the pad. Yields the keys of the buttons that have just gone down."""
        if self._pad is None or not self._pad.attached():
            known = (index for index in range(controller.get_count()) if controller.is_controller(index))
            self._pad = next(map(controller.Controller, known), None)
        before, self.held, self.axes = self.held, set(), {}
        if self._pad is not None:
            self.held = {key for button, key in PAD_KEYS.items() if self._pad.get_button(button)}
            stick = -self._axis(pygame.CONTROLLER_AXIS_LEFTX)
            self.axes = {
                "throttle": self._axis(pygame.CONTROLLER_AXIS_TRIGGERRIGHT),
                "brake": self._axis(pygame.CONTROLLER_AXIS_TRIGGERLEFT),
                "steer": math.copysign(abs(stick) ** STICK_CURVE, stick),
            }
        yield from self.held - before

    def _axis(self, axis: int) -> float:
        share = self._pad.get_axis(axis) / FULL_AXIS
        return math.copysign(min(max(abs(share) - DEAD_ZONE, 0.0) / (1 - DEAD_ZONE), 1.0), share)


class Controls:
    """Keys are on or off, so pedals and steering follow them at a limited rate. A pad acts at once."""

    channels: tuple[str, ...] = CONTROLS

    def __init__(self) -> None:
        self._eased = dict.fromkeys(("throttle", "brake", "steer"), 0.0)
        self._throttle_carried = False

    def action(
        self, keys: Collection[int], axes: dict[str, float], car: CarSignals, seconds: float
    ) -> NDArray[np.float32]:
        """The values of `CONTROLS` for the next step."""
        values = wishes(keys)
        for name, now in self._eased.items():
            self._eased[name] = _eased(now, values[name], _rate(name, car), seconds)
            values[name] = axes.get(name) or self._eased[name]
        # In the air the throttle lifts the nose, so one held down over a ramp would flip the car.
        self._throttle_carried = values["throttle"] > 0 and (self._throttle_carried or not car["airborne"])
        if car["airborne"]:
            values["throttle"] *= not self._throttle_carried
        elif car["vx"] < STOPPED and values["brake"] > values["throttle"] == 0:
            values["throttle"], values["brake"] = -values["brake"], 0.0
        elif car["vx"] < -STOPPED and car["gear"] < 0:
            values["throttle"], values["brake"] = 0.0, values["throttle"]
        return np.array([values[name] for name in CONTROLS], np.float32)


class CreepControls(Controls):
    """The pedals ask for a speed, so to let go is to stop. The keys leave the wheel where it is."""

    channels = ("speed", "steer")

    def action(
        self, keys: Collection[int], axes: dict[str, float], car: CarSignals, seconds: float
    ) -> NDArray[np.float32]:
        asked, eased = wishes(keys), self._eased
        eased["throttle"] = _eased(eased["throttle"], asked["throttle"] - asked["brake"], CREEP_RATE, seconds)
        eased["steer"] = min(max(eased["steer"] + asked["steer"] * WINDING_RATE * seconds, -1.0), 1.0)
        eased["steer"] *= not (axes.get("steer") or asked["jump"])
        speed = axes.get("throttle", 0.0) - axes.get("brake", 0.0) or eased["throttle"]
        return np.array([CREEP_SHARE * speed, axes.get("steer") or eased["steer"]], np.float32)


def wishes(keys: Collection[int]) -> dict[str, float]:
    """-1, 0 or 1 for each channel."""
    return {
        name: float(any(key in keys for key in raising) - any(key in keys for key in lowering))
        for name, (raising, lowering) in KEYS.items()
    }


def _rate(name: str, car: CarSignals) -> float:
    return PEDAL_RATES.get(name) or STEER_RATE / (1 + float(car["speed"]) / STEER_SLOWING)


def _eased(now: float, goal: float, rate: float, seconds: float) -> float:
    """Letting go, and so also catching a slide, is quicker than pressing on."""
    reach = (rate if (goal - now) * now >= 0 else RELEASE_RATE) * seconds
    return now + min(max(goal - now, -reach), reach)
