"""The life of an episode, for a block of cars. The kernels of `step` and `rollout` are made of these."""

from typing import Annotated

from slipangle.envs.core.actions import Action, clip_action, set_controls
from slipangle.envs.core.aids import aid_jump, aid_pedals
from slipangle.envs.core.disturbances import add_noise, delay
from slipangle.envs.core.episode import Episode
from slipangle.envs.core.rules import EnvBlock, StartRequest, run
from slipangle.envs.core.sensor import MAX_OBSERVATIONS
from slipangle.envs.core.settings import BOUND
from slipangle.physics.parts.state import CarState
from slipangle.physics.simd import (
    Block,
    Lanes,
    Mask,
    Row,
    any_car,
    call,
    clamp,
    formula,
    is_finite,
    routine,
    scratch,
    where,
)


class Observation(Block):
    columns: Annotated[Row[Lanes], MAX_OBSERVATIONS]


new_observation, _new_action = scratch(Observation), scratch(Action)


@formula
def has_ended(episode: Episode) -> Mask:
    return episode.terminated | episode.truncated


@routine
def start_marked(env: EnvBlock, request: StartRequest) -> None:
    """Begin a new episode for each car that is marked in `episode.restart`."""
    if any_car(env.episode.restart):
        run(env.rules.go_to_start, env, env.rules, request)
        run(env.rules.begin, env)


@routine
def renew(env: EnvBlock) -> None:
    """Begin a new episode for each car whose last one has ended."""
    env.episode.restart = has_ended(env.episode)
    start_marked(env, env.rules.no_request)


@formula
def _act(env: EnvBlock, action: Action) -> None:
    before = env.car.controls.steer
    set_controls(env.car, action, env.rules.wiring)
    env.episode.steer_change = env.car.controls.steer - before


@routine
def drive(env: EnvBlock, upcoming: CarState) -> None:
    """One step under `episode.action`. A car whose episode had ended drives too, and then restarts."""
    car, world, episode, rules, queue = env
    episode.restart, action = has_ended(episode), _new_action()
    clip_action(episode.action, action)
    delay(queue, action.columns, rules.action_count, rules.most_delay, episode.delay, car.steps)
    _act(env, action)
    if rules.pedal_aid:
        aid_pedals(car, episode, world.period)
    if rules.jump_aid:
        aid_jump(car, episode)
    call(world.advance, car, world, upcoming)
    run(rules.judge, env, rules)
    start_marked(env, rules.no_request)


@formula
def count(episode: Episode) -> None:
    """Add the step's reward to the return, once the user's own functions have had their say."""
    episode.episode_return += episode.reward


@formula
def _read_sensor(env: EnvBlock, index: int, columns: Row[Lanes]) -> None:
    mount = env.rules.sensors[index]
    run(mount.read, env, mount.numbers[0], columns.rest(mount.first))


@formula
def _bounded(value: Lanes) -> Lanes:
    return where(is_finite(value), clamp(value, -BOUND, BOUND), 0.0)


@routine
def observe(env: EnvBlock, columns: Row[Lanes]) -> None:
    rules = env.rules
    for index in range(rules.sensor_count):
        _read_sensor(env, index, columns)
    if rules.noisy:
        add_noise(columns, rules.observation_count, rules.noise, env.episode.stream, env.car.steps)
    for index in range(rules.observation_count):
        columns[index] = _bounded(columns[index])
