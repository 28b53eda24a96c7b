"""All that a robot must know of a policy besides its network, as JSON values."""

import math
from typing import Any

from slipangle.envs.core.aids import PULL_AWAY_TIME
from slipangle.envs.core.commands import UNITS
from slipangle.envs.core.entries import Entry, Nominal, described
from slipangle.envs.core.sensor import row_scales
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.policies.sight import Sight
from slipangle.envs.policies.trained import PolicyHeader
from slipangle.envs.registry import find_task
from slipangle.physics.cars.car import Car
from slipangle.physics.common.errors import InputError
from slipangle.physics.packing.checks import load_cars

FORMAT_VERSION = 1
USAGE = (
    "Each metadata value is JSON. control_hz times a second, build the input by observation_scales: "
    "(clip(reading, low, high) - offset) / scale. A last_action entry is the last output, at first 0. "
    "By action_scales, a command is offset + scale * output. Then apply any aids."
)
IMAGE_USAGE = " Give the input image as the camera does, unscaled, with the shape and dtype under image."
_CHANNELS = {
    "throttle": "share of full throttle; below 0, in reverse",
    "brake": "share of full braking; below 0, none",
    "steer": "share of car.steering_lock at the present speed, positive left",
    "steer_right": "share of car.steering_lock at the present speed, positive right",
    "pedal": "above 0, share of full throttle; below 0, of full braking",
    "speed": "to hold, over the ground; below 0, in reverse",
    "steer_angle": "of the road wheels, positive left",
    "jump": "above 0, charges the jump at that share of its rate; otherwise fires it",
    "handbrake": "share of the full handbrake; below 0, none",
    "roll": "in the air, share of the full rolling torque, positive to lift the left side",
    "shift": "passing 0.5 shifts up, and passing -0.5 down",
}


def metadata_of(header: PolicyHeader, car: Any = None, trailer: Any = None) -> dict[str, Any]:
    """For `car` and `trailer`, or else for the first that the policy learned on."""
    task = find_task(header.env_id, "the policy's task")
    settings = task.settings(**header.env)
    model = load_cars(settings.car if car is None else car, settings.trailer if trailer is None else trailer)[
        0
    ]
    nominal, seen = Nominal(model), row_scales(task, settings, model)
    seen = [each for each in seen if not header.sight or each["name"] in header.observation_names]
    if tuple(each["name"] for each in seen) != header.observation_names:
        counts = (
            f"{len(seen)} entries, which are not the {len(header.observation_names)} that the policy takes"
        )
        raise InputError(f"on car {model.name!r}, sensors = {settings.sensors} give {counts}")
    return {
        "format_version": FORMAT_VERSION,
        "usage": USAGE + IMAGE_USAGE * bool(header.sight),
        "env_id": header.env_id,
        "control_hz": header.control_hz,
        "observation_names": list(header.observation_names),
        "observation_scales": seen,
        "image": header.sight and _image(header.sight),
        "action_names": list(header.action_names),
        "action_scales": [described(_channel(name, settings), nominal) for name in header.action_names],
        "sensors": {name: settings.sensor(name).model_dump(mode="json") for name in settings.mounted},
        "aids": _aids(settings, model, nominal),
        "conditions": header.conditions,
        "car": _car(model, nominal),
    }


def _image(sight: Sight) -> dict[str, Any]:
    return {"shape": list(sight.shape), "dtype": sight.dtype.__name__, "kind": sight.kind}


def _channel(name: str, settings: EnvSettings) -> Entry:
    low, high = (settings.action_ranges or {}).get(name, (-1.0, 1.0))
    return Entry(name, _CHANNELS[name], UNITS.get(name, ""), (high - low) / 2, (high + low) / 2, (-1, 1))


def _aids(settings: EnvSettings, car: Car, nominal: Nominal) -> dict[str, Any]:
    """Those that are on, and that have something to act upon."""
    aids: dict[str, Any] = {}
    if settings.pedal_aid and {"throttle", "pedal"} & {*settings.actions}:
        rule = (
            "Take throttle below 0 as 0. On the ground and under `speed` m/s, keep the brake off while "
            "throttle is above 0, and in steps that begin less than `time` s after the last such one began."
        )
        aids["pedal_aid"] = {"rule": rule, "speed": nominal.pace, "time": PULL_AWAY_TIME}
    if settings.jump_aid and car.jump:
        rule = (
            "Take jump as at least 0.5, so that it charges by itself. Take it as 0 only in a step where it "
            "falls to 0 or less, while the charge is full and the car is on the ground."
        )
        aids["jump_aid"] = {"rule": rule}
    return aids


def _car(car: Car, nominal: Nominal) -> dict[str, Any]:
    lock = [[speed, math.radians(degrees)] for speed, degrees in nominal.fit.sheet.max_angle]
    stated = car.model_dump(mode="json", exclude_unset=True)
    return {"name": car.name, "wheelbase": nominal.wheelbase, "steering_lock": lock, "settings": stated}
