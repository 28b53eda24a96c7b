"""What the kernels know of an env: its settings as numbers, its task and sensors as stages, its stores."""

from typing import Annotated, NamedTuple

from slipangle.envs.core.actions import Wiring
from slipangle.envs.core.disturbances import History, Lag, Noise, Queue
from slipangle.envs.core.episode import MAX_TERMS, Episode
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import Block, Ints, Lanes, Linked, Mask, Row, Stage, Table, Vec3, call, formula

MAX_SENSORS = 32


class Rank(NamedTuple):
    track: Ints


class StartRequest(Block):
    """What the options of `reset` ask for, as in `Placement`. NaN leaves a value to the usual start."""

    track: Lanes
    distance: Lanes
    offset: Lanes
    x: Lanes
    y: Lanes
    height: Lanes
    roll: Lanes
    pitch: Lanes
    heading: Lanes
    velocity: Vec3
    angular_velocity: Vec3
    hitch_angle: Lanes
    stay: Lanes
    """1 begins the episode with the car as it is."""


class Mount(Block):
    """A sensor in use."""

    read: Stage
    numbers: Linked[Block]
    """Its own, for `read`."""
    first: int
    """Its first column in the observation."""
    lag: Lag
    histories: Linked[History]


class Rules(Block):
    go_to_start: Stage
    begin: Stage
    judge: Stage
    report: Stage

    wiring: Wiring
    has_commands: int
    command: Stage
    """For the channels that go to the servo."""
    action_count: int
    pedal_aid: int
    jump_aid: int
    least_delay: int
    most_delay: int
    least_lag: int
    most_lag: int
    """Those two are the delay of observations."""
    hold_back: Stage
    note_array: Stage
    pushed: int
    push: Stage
    has_marshals: int
    marshal: Stage
    """Sets the controls, and may take any car out of the action's hands."""
    marshals: Linked[Block]

    same_step: int
    copy_cars: Stage
    max_steps: Ints
    crash_speed: Lanes
    stall_time: Lanes
    end_on_hit: Mask
    weights: Annotated[Row[Lanes], MAX_TERMS]

    start_anywhere: int
    start_rolling: int
    ranks: Table[Rank]
    """The pool, easiest first."""
    track_count: Ints
    """How many of them an episode draws from."""
    variant_count: Ints
    no_request: StartRequest
    avoids_props: int
    avoid_props: Stage
    scatters: int
    scatter_obstacles: Stage
    scatter: Linked[Block]
    """What those two stages read."""
    places: Linked[Block]
    """What a task's own `go_to_start` knows of the pool."""

    sensor_count: int
    """Of the row. Those with a shape follow them in `sensors`."""
    mount_count: int
    observation_count: int
    noisy: int
    noise: Table[Noise]
    """By column."""
    sensors: Annotated[Row[Mount], MAX_SENSORS]


class Stores(Block):
    """All the memory of a batch. A kernel sees only the fields of an episode that every task has."""

    cars: Linked[CarState]
    world: Linked[World]
    episodes: Linked[Episode]
    rules: Linked[Rules]
    queues: Linked[Queue]


class EnvBlock(NamedTuple):
    """One block of a batch."""

    car: CarState
    world: World
    episode: Episode
    rules: Rules
    queue: Queue
    block: int


@formula
def env_at(stores: Stores, block: int) -> EnvBlock:
    car, episode, queue = stores.cars[block], stores.episodes[block], stores.queues[block]
    return EnvBlock(car, stores.world[0], episode, stores.rules[0], queue, block)


@formula
def run(stage: Stage, env: EnvBlock, *others: Block | Row[Lanes]) -> None:
    """Every stage of a task or a sensor takes the car, the world and the episode first."""
    call(stage, env.car, env.world, env.episode, *others)
