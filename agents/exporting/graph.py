"""A trained network as an ONNX model."""

import json
from importlib.metadata import version
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from slipangle.envs.core.entries import BOUND
from slipangle.envs.policies.trained import NetworkPolicy

OPSET, IR_VERSION = 13, 7
"""Of 2020, so that the old runtimes on robots' computers load it."""
INPUT, OUTPUT = "observation", "action"
_OPERATORS = {"relu": "Relu", "tanh": "Tanh"}


class _Chain:
    """Nodes that each take the result of the last."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.result = INPUT

    def constant(self, value: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, np.float32), name))
        return name

    def add(self, operator: str, *inputs: str) -> str:
        self.result = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [self.result], self.result))
        return self.result

    def then(self, operator: str, *constants: Any) -> None:
        self.add(operator, self.result, *map(self.constant, constants))


def _chain(policy: NetworkPolicy) -> _Chain:
    chain, header = _Chain(), policy.header
    chain.add("Where", chain.add("IsNaN", INPUT), chain.constant(0.0), INPUT)
    chain.then("Clip", -BOUND, BOUND)
    functions = [header.activation] * (len(policy.layers) - 1) + [header.output]
    for layer, function in zip(policy.layers, functions, strict=True):
        chain.then("Gemm", *layer)
        if function in _OPERATORS:
            chain.then(_OPERATORS[function])
    chain.then("Clip", -1.0, 1.0)  # after tanh too, which a runtime may round to just over 1
    chain.nodes[-1].output[0] = OUTPUT
    return chain


def onnx_bytes(policy: NetworkPolicy, metadata: dict[str, Any]) -> bytes:
    """Each value of `metadata` is stored as JSON."""
    chain, header = _chain(policy), policy.header
    seen, done = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", len(entries)])
        for name, entries in ((INPUT, header.observation_names), (OUTPUT, header.action_names))
    )
    model = helper.make_model(
        helper.make_graph(chain.nodes, "policy", [seen], [done], chain.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="slipangle",
        producer_version=version("slipangle"),
        doc_string=metadata["usage"],
    )
    helper.set_model_props(model, {key: json.dumps(each, allow_nan=False) for key, each in metadata.items()})
    onnx.checker.check_model(model, full_check=True)
    return bytes(model.SerializeToString())
