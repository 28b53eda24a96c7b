"""The life of an episode, for a block of cars. The kernels of `step` and `rollout` are made of these."""

from typing import Annotated

from slipangle.envs.core.actions import Action, clip_action, set_controls
from slipangle.envs.core.aids import aid_jump, aid_pedals
from slipangle.envs.core.disturbances import (
    History,
    Lookup,
    action_delay,
    add_noise,
    delay,
    hold_back,
    observation_delay,
)
from slipangle.envs.core.entries import BOUND
from slipangle.envs.core.episode import Episode
from slipangle.envs.core.rules import EnvBlock, Mount, Rules, StartRequest, run
from slipangle.envs.core.sensor import MAX_OBSERVATIONS, MAX_READING
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import (
    Block,
    Lanes,
    Mask,
    Row,
    Upcoming,
    any_car,
    call,
    clamp,
    formula,
    inlined,
    is_finite,
    routine,
    scratch,
    where,
)


class Observation(Block):
    columns: Annotated[Row[Lanes], MAX_OBSERVATIONS]


class _Array(Block):
    values: Annotated[Row[Lanes], MAX_READING]


new_observation, new_array = scratch(Observation), scratch(_Array)
_new_action, _new_lookup = scratch(Action), scratch(Lookup)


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


@inlined
def obey(car: CarState, world: World, rules: Rules, action: Action) -> None:
    set_controls(car, action, rules.wiring)
    if rules.has_commands:
        call(rules.command, car, world, action)


@routine
def drive(env: EnvBlock, upcoming: Upcoming) -> None:
    """One step under `episode.action`. A car whose episode had ended drives too, and then restarts."""
    car, world, episode, rules, queue, _ = env
    episode.restart, action = has_ended(episode), _new_action()
    clip_action(episode.action, action)
    delay(queue, action.columns, rules.action_count, rules.most_delay, action_delay(episode.delay), car.steps)
    steer_before = car.controls.steer
    if rules.has_marshals:
        run(rules.marshal, env, rules, action)
    else:
        obey(car, world, rules, action)
    episode.steer_change = car.controls.steer - steer_before
    if rules.pedal_aid:
        aid_pedals(car, episode, world.period)
    if rules.jump_aid:
        aid_jump(car, episode)
    if rules.pushed:
        call(rules.push, car, episode.stream)
    call(world.advance, car, world, upcoming)
    run(rules.judge, env, rules)
    start_marked(env, rules.no_request)


@formula
def count(episode: Episode) -> None:
    """Add the step's reward to the return, once the user's own functions have had their say."""
    episode.episode_return += episode.reward


@formula
def _read(env: EnvBlock, mount: Mount, columns: Row[Lanes]) -> None:
    run(mount.read, env, mount.numbers[0], columns.rest(mount.first))


@formula
def _lookup(env: EnvBlock, kept: Mask) -> Lookup:
    lookup = _new_lookup()
    lookup.steps, lookup.late, lookup.kept = env.car.steps, observation_delay(env.episode.delay), kept
    return lookup


@formula
def _hold_back(env: EnvBlock, mount: Mount, columns: Row[Lanes], kept: Mask) -> None:
    history = mount.histories[env.block]
    call(env.rules.hold_back, mount.lag, history, _lookup(env, kept), columns.rest(mount.first))


@routine
def read_sensors(env: EnvBlock, first: int, stop: int, columns: Row[Lanes], kept: Mask) -> None:
    """Late sensors must be read after every step. They remember it for the `kept` cars alone."""
    for index in range(first, stop):
        mount = env.rules.sensors[index]
        _read(env, mount, columns)
        if env.rules.most_lag and mount.lag.ages:
            _hold_back(env, mount, columns, kept)


@routine
def note_array(
    car: CarState, world: World, episode: Episode, mount: Mount, history: History, lookup: Lookup
) -> None:
    """A stage, so that only an env with such a sensor compiles it and makes room for it."""
    values = new_array().values
    call(mount.read, car, world, episode, mount.numbers[0], values)
    hold_back(mount.lag, history, lookup, values)


@routine
def note_arrays(env: EnvBlock, kept: Mask) -> None:
    """Keep up the histories of late sensors with a shape, in a step whose observation nobody sees."""
    for index in range(env.rules.sensor_count, env.rules.mount_count):
        mount = env.rules.sensors[index]
        run(env.rules.note_array, env, mount, mount.histories[env.block], _lookup(env, kept))


@formula
def _bounded(value: Lanes) -> Lanes:
    return where(is_finite(value), clamp(value, -BOUND, BOUND), 0.0)


@routine
def observe(env: EnvBlock, columns: Row[Lanes], kept: Mask) -> None:
    rules = env.rules
    read_sensors(env, 0, rules.sensor_count, columns, kept)
    if rules.noisy:
        add_noise(columns, rules.observation_count, rules.noise, env.episode.stream, env.car.steps)
    for index in range(rules.observation_count):
        columns[index] = _bounded(columns[index])
