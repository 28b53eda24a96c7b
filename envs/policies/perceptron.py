"""Runs a multilayer perceptron for a block of cars, with the same bits for a car in any batch on any CPU."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.lifecycle import new_observation
from slipangle.physics.simd import (
    WIDTH,
    Block,
    Blocks,
    Lanes,
    Matrix,
    Quad,
    Row,
    Table,
    clamp,
    formula,
    kernel,
    load_rows,
    maximum,
    pack_quads,
    pack_table,
    routine,
    scratch,
    store_rows,
)

MAX_WIDTH = 2048
FUNCTIONS = ("relu", "tanh", "clip")
_RELU, _TANH = FUNCTIONS.index("relu"), FUNCTIONS.index("tanh")
TANH_SATURATES = 9.0
"""From here on, tanh rounds to 1 in float32."""

Layer = tuple[NDArray[np.float32], NDArray[np.float32]]
"""Weights of shape (inputs, outputs), and biases."""


class Shape(NamedTuple):
    inputs: int
    quads: int
    """Outputs are worked out four at a time."""
    function: int


class Network(Block):
    depth: int
    shapes: Table[Shape]
    weights: Table[Quad]
    """For each four outputs: their biases, then their weights by input."""


class _Units(Block):
    values: Annotated[Row[Lanes], MAX_WIDTH]


_new_units = scratch(_Units)


def pack_network(layers: Sequence[Layer], activation: str, output: str) -> Blocks[Network]:
    tables = [
        np.pad(np.vstack([biases, weights]), [(0, 0), (0, -len(biases) % 4)]) for weights, biases in layers
    ]
    shapes = pack_table(
        Shape,
        inputs=[len(table) - 1 for table in tables],
        quads=[table.shape[1] // 4 for table in tables],
        function=[FUNCTIONS.index(name) for name in [activation] * (len(layers) - 1) + [output]],
    )
    rows = [table.reshape(len(table), -1, 4).swapaxes(0, 1).reshape(-1, 4) for table in tables]
    network = Blocks(Network)
    network.write("depth", len(layers))
    network.link("shapes", shapes)
    network.link("weights", pack_quads(Quad, np.concatenate(rows)))
    return network


@formula
def _tanh(value: Lanes) -> Lanes:
    """Lambert's continued fraction for a quarter of the value, then the doubling formula twice."""
    quarter = 0.25 * clamp(value, -TANH_SATURATES, TANH_SATURATES)
    square = quarter * quarter
    above = ((square + 378.0) * square + 17325.0) * square + 135135.0
    result = quarter * above / (((28.0 * square + 3150.0) * square + 62370.0) * square + 135135.0)
    for _ in range(2):
        result = 2.0 * result / (1.0 + result * result)
    return clamp(result, -1.0, 1.0)


@formula
def _add_input(sums: Quad, weights: Quad, value: Lanes) -> Quad:
    return Quad(*(total + weight * value for total, weight in zip(sums, weights, strict=True)))


@formula
def _put(values: Row[Lanes], first: int, sums: Quad) -> None:
    values.put(first, sums)


@routine
def _apply_layer(weights: Table[Quad], row: int, shape: Any, inputs: Row[Lanes], outputs: Row[Lanes]) -> int:
    """Returns the row at which the next layer's weights begin."""
    for quad in range(shape.quads):
        sums = weights[row]
        for index in range(shape.inputs):
            sums = _add_input(sums, weights[row + 1 + index], inputs[index])
        _put(outputs, 4 * quad, sums)
        row += 1 + shape.inputs
    for index in range(4 * shape.quads):
        if shape.function == _RELU:
            outputs[index] = maximum(outputs[index], 0.0)
        else:
            outputs[index] = (
                _tanh(outputs[index]) if shape.function == _TANH else clamp(outputs[index], -1.0, 1.0)
            )
    return row


@routine
def run_network(network: Network, inputs: Row[Lanes], actions: Row[Lanes], action_count: int) -> None:
    free, other, row = _new_units().values, _new_units().values, 0
    for layer in range(network.depth):
        row = _apply_layer(network.weights, row, network.shapes[layer], inputs, free)
        inputs, free, other = free, other, free
    for index in range(action_count):
        actions[index] = inputs[index]


@kernel
def act(networks: Blocks[Network], observations: Matrix, actions: Matrix, start: int, stop: int) -> None:
    columns = new_observation().columns
    for block in range(start, stop):
        load_rows(observations, block, columns)
        run_network(networks[0], columns, columns, actions.shape[1])
        store_rows(actions, block, columns)


def run_rows(network: Blocks[Network], rows: Matrix, width: int) -> Matrix:
    """The first `width` outputs for each row."""
    outputs = np.empty((len(rows), width), np.float32)
    act(network, np.require(rows, requirements=["C", "W"]), outputs, 0, -(-len(rows) // WIDTH))
    return outputs
