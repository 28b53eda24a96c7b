"""Between the actions and the physics of a race, wrecks return and opponents take their cars."""

from typing import Annotated

from slipangle.envs.core.actions import UNUSED, Action
from slipangle.envs.core.lifecycle import new_observation, obey, observe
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
def _give_orders(orders: _Orders, car: ServoCar, world: World) -> None:
    copy(car.controls, orders.controls, everyone())
    copy(servo_of(car, world).command, orders.command, everyone())


@formula
def _hold(orders: _Orders, chosen: Mask) -> None:
    clear(orders.controls, chosen)
    clear(orders.command, chosen)
    orders.controls.brake = where(chosen, 1.0, orders.controls.brake)


@routine
def marshal(car: ServoCar, world: World, episode: RaceEpisode, rules: RaceRules, action: Action) -> None:
    """Each driver sees the controls as the last step left them, and so none knows what another does now."""
    marshals, last, orders = rules.marshals[0], _new_orders(), _new_orders()
    _forget(episode, car.steps == 0)
    if any_car(episode.is_due):
        return_to_road(car, world, episode)
    _take_orders(last, car, world, everyone())
    obey(car, world, rules, action)
    _take_orders(orders, car, world, everyone())
    for number in range(marshals.opponent_count):
        opponent = marshals.opponents[number]
        _give_orders(last, car, world)
        if opponent.is_trained:
            call(opponent.drive, car, world, episode, opponent)
        else:
            call(opponent.drive, car, world, opponent.numbers[0], car.controls)
        _take_orders(orders, car, world, opponent.lanes)
        _recall(episode, opponent.lanes)
    _hold(orders, episode.is_wrecked)
    _give_orders(orders, car, world)


@formula
def _recall(episode: RaceEpisode, chosen: Mask) -> None:
    """The env's action has reached every lane. An opponent's last action is its own."""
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
    obey(car, world, env.rules, episode.held)
