"""The nodes that make onnxruntime compute a layer by its integer rule, whatever the CPU."""

from functools import reduce
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper

from .fusing import TRANSPOSED
from .graph import Graph
from .groups import Group
from .nodes import attributes, input_at, operator_of, rewired
from .windows import transposed_axes

# The places of the weights and of their zero point among the inputs.
_WEIGHTS = {
    **dict.fromkeys(("QLinearConv", "QLinearMatMul", "QGemm"), (3, 5)),
    **dict.fromkeys(("ConvInteger", "MatMulInteger"), (1, 3)),
    **dict.fromkeys(("MatMulIntegerToFloat",), (1, 5)),
}


class _Program:
    """Nodes in the making. Codes are moved and limited as floats, which is exact and serves every operator set."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.nodes: list[NodeProto] = []

    def add(self, operator: str, *inputs: str, output: str = "", **given: Any) -> str:
        output = output or self.graph.fresh_name()
        self.nodes.append(helper.make_node(operator, inputs, [output], **given))
        return output

    def floats(self, name: str) -> str:
        return self.add("Cast", name, to=TensorProto.FLOAT)

    def codes(self, name: str, dtype: np.dtype[Any], output: str = "") -> str:
        return self.add("Cast", name, output=output, to=helper.np_dtype_to_tensor_dtype(dtype))

    def number(self, value: float) -> str:
        return self.graph.constant(np.float32(value))


def exact_nodes(graph: Graph, group: Group) -> list[NodeProto]:
    if group.stays_float:
        inputs = [graph.constant(graph.value(name)) if graph.has_value(name) else name for name in group.main.input]
        return [rewired(group.main, inputs, group.main.output), *group.nodes[1:]]
    if not group.is_fused and operator_of(group.core) not in _WEIGHTS:
        return list(group.nodes)
    program, core = _Program(graph), group.core
    dtype = graph.dtype(core.input[0])
    if core.op_type == TRANSPOSED:
        core = _as_convolution(program, core)
    inputs = _of_one_sign(program, core, dtype) if core.op_type in _WEIGHTS else core.input
    result = graph.fresh_name() if group.clamp else group.writes[0]
    program.nodes.append(rewired(core, inputs, [result]))
    if group.clamp:
        low, high = map(program.number, group.clamp)
        limited = program.add("Min", program.add("Max", program.floats(result), low), high)
        program.codes(limited, graph.dtype(group.writes[0]), group.writes[0])
    return program.nodes


def _of_one_sign(program: _Program, core: NodeProto, dtype: np.dtype[Any]) -> list[str]:
    """Its inputs, with the weights and their zero point moved into the type of x.

    Without VNNI, the kernel for uint8 by int8 saturates pairs of products. Those for equal types are exact.
    """
    graph, (weights, zero) = program.graph, _WEIGHTS[core.op_type]
    own = graph.dtype(core.input[weights])
    if own == dtype:
        return list(core.input)
    inputs = [input_at(core, place) for place in range(max(len(core.input), zero + 1))]
    inputs[zero] = inputs[zero] or graph.constant(np.zeros((), own))
    step = np.iinfo(dtype).min - np.iinfo(own).min
    for place in (weights, zero):
        if graph.has_value(inputs[place]):
            inputs[place] = graph.constant((graph.value(inputs[place]).astype(np.int16) + step).astype(dtype))
        else:
            inputs[place] = program.codes(
                program.add("Add", program.floats(inputs[place]), program.number(step)), dtype
            )
    return inputs


def _as_convolution(program: _Program, core: NodeProto) -> NodeProto:
    """A transposed convolution is a plain one, with a flipped filter, of x spread out among zero points."""
    graph, given = program.graph, attributes(core)
    x, w = core.input[0], graph.value(core.input[3])
    size = graph.shape(x)[2:]
    axes = transposed_axes(given, size, w.shape[2:], graph.shape(core.output[0])[2:])
    spread, holds_x = program.floats(x), []
    for place, (axis, length) in enumerate(zip(axes, size, strict=True), start=2):
        index, between = np.divmod(np.arange(axis.size + axis.span - 1) - (axis.span - 1 - axis.pad), axis.stride)
        holds_x.append((between == 0) & (index >= 0) & (index < length))
        spread = program.add("Gather", spread, graph.constant(index.clip(0, length - 1)), axis=place)
    mask = graph.constant(reduce(np.logical_and.outer, holds_x))
    spread = program.codes(program.add("Where", mask, spread, program.floats(core.input[2])), graph.dtype(x))
    groups = given.get("group", 1)
    turned = w.reshape(groups, -1, *w.shape[1:]).swapaxes(1, 2).reshape(-1, w.shape[0] // groups, *w.shape[2:])
    inputs = [spread, *core.input[1:3], graph.constant(np.flip(turned, tuple(range(2, w.ndim)))), *core.input[4:]]
    return helper.make_node("QLinearConv", inputs, core.output, group=groups, dilations=[it.dilation for it in axes])
