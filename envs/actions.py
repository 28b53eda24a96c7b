"""From an action to the car's controls."""

from typing import Annotated

from slipangle.physics.parts.state import Car
from slipangle.physics.simd import Block, Lanes, Row, clamp, formula, lanes, maximum


class Wiring(Block):
    """The column of each channel in the action. A channel that is not in use reads a column of zeros."""

    throttle: int
    brake: int
    steer: int
    jump: int
    pedal: int
    handbrake: int
    roll: int
    shift: int


CHANNELS = tuple(Wiring.__annotations__)
UNUSED = len(CHANNELS)


class Action(Block):
    columns: Annotated[Row[Lanes], UNUSED + 1]


@formula
def set_controls(car: Car, action: Action, wiring: Wiring) -> None:
    columns, controls = action.columns, car.controls
    for column in range(UNUSED):
        columns[column] = clamp(columns[column], -1.0, 1.0)
    columns[UNUSED] = lanes(0.0)
    controls.throttle = columns[wiring.throttle] + maximum(columns[wiring.pedal], 0.0)
    controls.brake = maximum(columns[wiring.brake] - columns[wiring.pedal], 0.0)
    controls.steer = columns[wiring.steer]
    controls.roll, controls.shift = columns[wiring.roll], columns[wiring.shift]
    controls.jump = maximum(columns[wiring.jump], 0.0)
    controls.handbrake = maximum(columns[wiring.handbrake], 0.0)
