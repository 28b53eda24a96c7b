"""Who a pupil imitates: a scripted driver, or a trained policy that reads the state."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.agents.drivers.base import Driver, Readings
from slipangle.agents.learners.protocol import Setup
from slipangle.agents.learners.settings import PPOSettings
from slipangle.agents.policies.loading import load_policy
from slipangle.agents.recipes import recipe_for
from slipangle.envs.core.observer import OWN_ACTION
from slipangle.envs.drivers.speed_plan import Floats
from slipangle.envs.interfaces.shared import DrivingInterface
from slipangle.envs.policies.finding import DRIVERS, PRETRAINED, policy_file
from slipangle.envs.policies.trained import NetworkPolicy, read_policy
from slipangle.physics.common.errors import InputError, blaming, shown

Teacher = Callable[[NDArray[Any]], NDArray[Any]]
"""From the env's row to its actions."""


def teachers_sensors(setup: Setup) -> dict[str, Any]:
    """Those that the env must carry for it, each with its settings."""
    if (policy := _stored(setup)) is None:
        return {}
    return {name: policy.header.env.get(name) for name in policy.header.env["sensors"] if name != OWN_ACTION}


def load_teacher(setup: Setup, env: DrivingInterface) -> Teacher:
    assert isinstance(setup.settings, PPOSettings)
    with blaming(f"teacher = {shown(setup.settings.teacher, 200)}"):
        if (policy := _stored(setup)) is None:
            return load_policy(setup.settings.teacher, env)
        tutor = _Tutor(policy, env)
        same = policy.header.action_names == env.action_names and policy.ranges == env.settings.action_ranges
        return tutor if same else _Translator(tutor, env)


def _stored(setup: Setup) -> NetworkPolicy | None:
    settings = setup.settings
    if not (isinstance(settings, PPOSettings) and settings.teacher_share) or settings.teacher in DRIVERS:
        return None
    policy = read_policy(policy_file(settings.teacher, setup.env_id, "teacher"))
    if policy.header.sight and settings.teacher == PRETRAINED and (guests := recipe_for(setup.env_id).guests):
        policy = read_policy(policy_file(PRETRAINED, guests[0]))
    if policy.header.sight:
        raise InputError(
            f"teacher = {shown(settings.teacher, 200)} sees images; give one that reads the state"
        )
    return policy


class _Tutor:
    """Its last action is the one that it asked for, since the pupil's may have other channels."""

    def __init__(self, policy: NetworkPolicy, env: DrivingInterface) -> None:
        policy.check_sensors(env.settings)
        self.header, self._policy = policy.header, policy
        own = [f"{OWN_ACTION}.{name}" for name in policy.header.action_names]
        self._columns = policy.columns_among((*own, *env.observation_names))
        self._last = np.zeros((env.batch.num_envs, len(own)), np.float32)

    def __call__(self, state: NDArray[Any]) -> NDArray[np.float32]:
        self._last = self._policy(np.hstack([self._last, state])[:, self._columns])
        return self._last


class _Translator(Driver):
    """Lays a tutor's pedals and steering out as the pupil's channels."""

    def __init__(self, tutor: _Tutor, env: DrivingInterface) -> None:
        if tutor.header.env.get("action_ranges"):
            raise InputError(
                f"commands {shown(tutor.header.env['action_ranges'])}, so the env needs the same actions "
                f"and action_ranges; it has {env.action_names}"
            )
        super().__init__(env)
        self._tutor = tutor

    def __call__(self, observations: Any) -> NDArray[np.float32]:
        self._actions = self._tutor(observations)
        return super().__call__(observations)

    def _decide(self, state: Readings) -> dict[str, Floats]:
        given = dict(zip(self._tutor.header.action_names, self._actions.T.astype(float), strict=True))
        pedal, none = given.get("pedal"), np.zeros(len(self._actions))
        throttle, brake = (
            (given.get("throttle", none), given.get("brake", none)) if pedal is None else (pedal, -pedal)
        )
        throttle, brake = np.maximum(throttle, 0), np.maximum(brake, 0)
        return (
            {"steer": -given.get("steer_right", none)}
            | given
            | {"throttle": throttle, "brake": brake, "pedal": throttle - brake}
        )
