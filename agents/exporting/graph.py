"""A trained network as an ONNX model."""

import json
import math
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from slipangle.envs.core.entries import BOUND
from slipangle.envs.policies.sight import HALF_NEAR, LABEL_BITS, LEVELS, Sight
from slipangle.envs.policies.trained import NetworkPolicy

OPSET, IR_VERSION = 13, 7
"""Of 2020, so that the old runtimes on robots' computers load it."""
INPUT, IMAGE, OUTPUT = "observation", "image", "action"
_OPERATORS = {"relu": "Relu", "tanh": "Tanh"}


class _Chain:
    """Nodes that each take the result of the last."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.result = INPUT

    def constant(self, value: Any, dtype: type = np.float32) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self.result = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [self.result], self.result, **attributes))
        return self.result

    def then(self, operator: str, *constants: Any, **attributes: Any) -> None:
        self.add(operator, self.result, *map(self.constant, constants), **attributes)

    def then_finite(self) -> None:
        """NaN becomes 0."""
        given = self.result
        self.add("Where", self.add("IsNaN", given), self.constant(0.0), given)


def _add_levels(chain: _Chain, sight: Sight) -> None:
    """From the env's image to float32 with the channels first, as `Sight.fill` takes it."""
    count, chain.result = math.prod(sight.shape) // math.prod(sight.size), IMAGE
    if sight.kind == "labels":
        chain.add("Gather", chain.constant(LABEL_BITS), chain.add("Cast", IMAGE, to=TensorProto.INT64))
    else:
        chain.then("Cast", to=TensorProto.FLOAT)
    first = sight.channels_first and count > 1
    shape = (sight.channels, *sight.size) if first else (*sight.size, sight.channels)
    chain.add("Reshape", chain.result, chain.constant((-1, *shape), np.int64))
    if not first:
        chain.then("Transpose", perm=(0, 3, 1, 2))
    if sight.kind == "depth":
        chain.then_finite()
        chain.then("Relu")
        chain.then("Add", HALF_NEAR)
        chain.add("Div", chain.constant(HALF_NEAR), chain.result)


def _add_convolutions(chain: _Chain, policy: NetworkPolicy, sight: Sight) -> None:
    _add_levels(chain, sight)
    starts, ends, axes = ([value] for value in (sight.crop[0], sight.size[0] - sight.crop[1], 2))
    chain.add("Slice", chain.result, *(chain.constant(each, np.int64) for each in (starts, ends, axes)))
    chain.then("AveragePool", kernel_shape=[sight.shrink] * 2, strides=[sight.shrink] * 2)
    for operator, level in zip(("Mul", "Add"), LEVELS[sight.kind], strict=True):
        chain.then(operator, level)
    if any(padding := np.multiply(sight.cells, math.prod(sight.patches)) - sight.shrunk):
        chain.add("Pad", chain.result, chain.constant([0] * 6 + [*padding], np.int64), mode="edge")
    for side, (weights, biases) in zip(sight.patches, policy.layers, strict=False):
        filters = weights.reshape(side, side, -1, len(biases)).transpose(3, 2, 0, 1)
        chain.then("Conv", filters, biases, kernel_shape=[side] * 2, strides=[side] * 2)
        chain.then(_OPERATORS[policy.header.activation])
    chain.then("Transpose", perm=(0, 2, 3, 1))
    chain.then("Flatten")


def _chain(policy: NetworkPolicy) -> _Chain:
    chain, header = _Chain(), policy.header
    if header.observation_names:
        chain.then_finite()
        chain.then("Clip", -BOUND, BOUND)
    if header.sight:
        entries = chain.result
        _add_convolutions(chain, policy, header.sight)
        if header.observation_names:
            chain.add("Concat", chain.result, entries, axis=1)
    layers = policy.layers[header.convolutions :]
    for layer, function in zip(
        layers, [header.activation] * (len(layers) - 1) + [header.output], strict=True
    ):
        chain.then("Gemm", *layer)
        if function in _OPERATORS:
            chain.then(_OPERATORS[function])
    chain.then("Clip", -1.0, 1.0)  # after tanh too, which a runtime may round to just over 1
    if header.one_way:
        chain.then("Max", header.lows)
    chain.nodes[-1].output[0] = OUTPUT
    return chain


def _port(name: str, shape: Sequence[int], dtype: type = np.float32) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), ["batch", *shape]
    )


def onnx_bytes(policy: NetworkPolicy, metadata: dict[str, Any]) -> bytes:
    """Each value of `metadata` is stored as JSON."""
    chain, header = _chain(policy), policy.header
    seen = [_port(IMAGE, header.sight.shape, header.sight.dtype)] if header.sight else []
    seen += [_port(INPUT, [len(header.observation_names)])] if header.observation_names else []
    done = _port(OUTPUT, [len(header.action_names)])
    model = helper.make_model(
        helper.make_graph(chain.nodes, "policy", seen, [done], chain.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="slipangle",
        producer_version=version("slipangle"),
        doc_string=metadata["usage"],
    )
    helper.set_model_props(model, {key: json.dumps(each, allow_nan=False) for key, each in metadata.items()})
    onnx.checker.check_model(model, full_check=True)
    return bytes(model.SerializeToString())
