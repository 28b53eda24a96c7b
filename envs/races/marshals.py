"""Between the actions and the physics of a race, wrecks return and opponents take their cars."""

from typing import Annotated

from slipangle.envs.core.actions import UNUSED, set_controls
from slipangle.envs.core.lifecycle import new_observation, observe
from slipangle.envs.core.rules import EnvBlock, Rules, Stores
from slipangle.envs.policies.perceptron import Network, run_network
from slipangle.envs.races.episode import RaceEpisode
from slipangle.envs.races.wrecks import return_to_road
from slipangle.physics.parts.servo import Command, servo_of
from slipangle.physics.parts.state import Controls, ServoCar, World
from slipangle.physics.races.grid import MAX_GRID
from slipangle.physics.simd import (
    Block,
    Lanes,
    Linked,
    Mask,
    Row,
    Stage,
    any_car,
    call,
    clear,
    copy,
    everyone,
    floor,
    formula,
    lanes,
    routine,
    scratch,
    where,
)


class Opponent(Block):
    """One driver, of the cars in some `lanes`."""

    lanes: Mask
    drive: Stage
    numbers: Linked[Block]
    is_trained: int
    """Then `drive` is `drive_by_network`. Otherwise it is the code of a `Racer`."""
    stores: Linked[Stores]
    """Its rules hold its own sensors and channels."""
    steps_held: Lanes


class Marshals(Block):
    is_scattered: int
    first_slot: int
    """That of each race's first car; below zero, all are drawn."""
    opponent_count: int
    opponents: Annotated[Row[Opponent], MAX_GRID - 1]


class RaceRules(Rules):
    marshals: Linked[Marshals]  # type: ignore[assignment]


class TrainedOpponent(Opponent):
    numbers: Linked[Network]  # type: ignore[assignment]


class _Orders(Block):
    controls: Controls
    command: Command


_new_orders = scratch(_Orders)


@formula
def _take_orders(orders: _Orders, car: ServoCar, world: World, chosen: Mask) -> None:
    copy(orders.controls, car.controls, chosen)
    copy(orders.command, servo_of(car, world).command, chosen)


@formula
def _give_orders(orders: _Orders, car: ServoCar, world: World, is_held: Mask) -> None:
    clear(orders.controls, is_held)
    clear(orders.command, is_held)
    orders.controls.brake = where(is_held, 1.0, orders.controls.brake)
    copy(car.controls, orders.controls, everyone())
    copy(servo_of(car, world).command, orders.command, everyone())


@routine
def marshal(car: ServoCar, world: World, episode: RaceEpisode, rules: RaceRules) -> None:
    marshals, orders = rules.marshals[0], _new_orders()
    _take_orders(orders, car, world, everyone())
    _forget(episode, car.steps == 0)
    if any_car(episode.is_due):
        return_to_road(car, world, episode)
    for number in range(marshals.opponent_count):
        opponent = marshals.opponents[number]
        if opponent.is_trained:
            call(opponent.drive, car, world, episode, opponent)
        else:
            call(opponent.drive, car, world, opponent.numbers[0], car.controls)
        _take_orders(orders, car, world, opponent.lanes)
        _recall(episode, opponent.lanes)
    _give_orders(orders, car, world, episode.is_wrecked)


@formula
def _recall(episode: RaceEpisode, chosen: Mask) -> None:
    """The env's action has reached every lane. An opponent's last action is its own."""
    episode.steer_change = where(chosen, 0.0, episode.steer_change)
    for column in range(UNUSED):
        episode.action.columns[column] = where(
            chosen, episode.held.columns[column], episode.action.columns[column]
        )


@formula
def _forget(episode: RaceEpisode, chosen: Mask) -> None:
    for column in range(UNUSED):
        episode.held.columns[column] = where(chosen, 0.0, episode.held.columns[column])


@formula
def _decides(car: ServoCar, opponent: Opponent) -> Mask:
    steps = lanes(car.steps)
    return opponent.lanes & (steps == floor((steps + 0.5) / opponent.steps_held) * opponent.steps_held)


@formula
def _own_env(car: ServoCar, world: World, episode: RaceEpisode, stores: Stores) -> EnvBlock:
    """Nothing in it is late, so its queue and its number are never read."""
    return EnvBlock(car, world, episode, stores.rules[0], stores.queues[0], world.substeps)


@routine
def drive_by_network(car: ServoCar, world: World, episode: RaceEpisode, opponent: TrainedOpponent) -> None:
    env, held = _own_env(car, world, episode, opponent.stores[0]), episode.held.columns
    _recall(episode, opponent.lanes)
    decides, columns = _decides(car, opponent), new_observation().columns
    if any_car(decides):
        observe(env, columns, everyone())
        run_network(opponent.numbers[0], columns, columns, env.rules.action_count)
        for column in range(env.rules.action_count):
            held[column] = where(decides, columns[column], held[column])
    set_controls(car, episode.held, env.rules.wiring)
    if env.rules.has_commands:
        call(env.rules.command, car, world, episode.held)
