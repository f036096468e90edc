"""The nodes that make onnxruntime compute a layer by its integer rule, whatever the CPU."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper

from convdv_golden.tensors.windows import Axis

from .fusing import TRANSPOSED
from .graph import Graph
from .groups import Group
from .nodes import INTEGER_WEIGHTS, QLINEAR_WEIGHTS, WeightPlaces, attributes, input_at, operator_of, rewired
from .windows import transposed_axes

_WEIGHTS = {
    **dict.fromkeys(("QLinearConv", "QLinearMatMul", "QGemm"), QLINEAR_WEIGHTS),
    **dict.fromkeys(("ConvInteger", "MatMulInteger"), INTEGER_WEIGHTS),
    "MatMulIntegerToFloat": WeightPlaces(values=1, zero=5),
}


class _Program:
    """Collects nodes. It moves and limits codes as floats, which is exact and serves every operator set."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.nodes: list[NodeProto] = []

    def add(self, operator: str, *inputs: str, output: str = "", **given: Any) -> str:
        """Add a node with the `given` attributes, and return the name of its output."""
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
    """Return the nodes that onnxruntime is to run for a layer."""
    if group.stays_float:  # with its constants dequantised already, onnxruntime finds no group to fuse
        inputs = [graph.constant(graph.value(name)) if graph.has_value(name) else name for name in group.main.input]
        return [rewired(group.main, inputs, group.main.output), *group.nodes[1:]]
    if not group.is_fused and operator_of(group.core) not in _WEIGHTS:
        return list(group.nodes)
    program = _Program(graph)
    core = group.core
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


def _of_one_sign(program: _Program, core: NodeProto, x_type: np.dtype[Any]) -> list[str]:
    """Return the node's inputs, with the weights and their zero point moved into the type of x.

    Without VNNI, the kernel for uint8 by int8 saturates pairs of products. Those for equal types are exact.
    """
    graph = program.graph
    weights = _WEIGHTS[core.op_type]
    w_type = graph.dtype(core.input[weights.values])
    if w_type == x_type:
        return list(core.input)
    inputs = [input_at(core, place) for place in range(max(len(core.input), weights.zero + 1))]
    if not inputs[weights.zero]:
        inputs[weights.zero] = graph.constant(np.zeros((), w_type))
    offset = np.iinfo(x_type).min - np.iinfo(w_type).min
    for place in weights:
        if graph.has_value(inputs[place]):
            inputs[place] = graph.constant((graph.value(inputs[place]).astype(np.int16) + offset).astype(x_type))
        else:
            moved = program.add("Add", program.floats(inputs[place]), program.number(offset))
            inputs[place] = program.codes(moved, x_type)
    return inputs


def _as_convolution(program: _Program, core: NodeProto) -> NodeProto:
    """Return a transposed convolution as an ordinary one, with a flipped filter, of x spread out among zero points."""
    graph = program.graph
    given = attributes(core)
    x, x_scale, x_zero, w_name, *other_inputs = core.input
    w = graph.value(w_name)
    axes = transposed_axes(given, graph.shape(x)[2:], w.shape[2:], graph.shape(core.output[0])[2:])
    spread = _spread_out(program, x, x_zero, axes)
    groups = given.get("group", 1)
    # [C, K/groups, ...] becomes [K, C/groups, ...].
    turned = w.reshape(groups, -1, *w.shape[1:]).swapaxes(1, 2).reshape(-1, w.shape[0] // groups, *w.shape[2:])
    flipped = graph.constant(np.flip(turned, tuple(range(2, w.ndim))))
    inputs = [spread, x_scale, x_zero, flipped, *other_inputs]
    dilations = [axis.dilation for axis in axes]
    return helper.make_node("QLinearConv", inputs, core.output, group=groups, dilations=dilations)


def _spread_out(program: _Program, x: str, x_zero: str, axes: Sequence[Axis]) -> str:
    """Add the nodes that put the elements of x a stride apart, with zero points between and around them."""
    graph = program.graph
    gathered = program.floats(x)
    holds_x = []
    for number, axis in enumerate(axes, start=2):
        length = graph.shape(x)[number]
        before = axis.span - 1 - axis.pad
        index, between = np.divmod(np.arange(axis.size + axis.span - 1) - before, axis.stride)
        holds_x.append((between == 0) & (index >= 0) & (index < length))
        gathered = program.add("Gather", gathered, graph.constant(index.clip(0, length - 1)), axis=number)
    mask = graph.constant(reduce(np.logical_and.outer, holds_x))
    return program.codes(program.add("Where", mask, gathered, program.floats(x_zero)), graph.dtype(x))
