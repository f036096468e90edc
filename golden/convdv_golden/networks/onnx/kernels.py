"""The nodes that make onnxruntime compute a layer by its integer rule, whatever the CPU."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import product
from typing import Any

import numpy as np
from onnx import NodeProto, helper

from convdv_golden.numbers.formats import Array
from convdv_golden.tensors.windows import Axis

from .fusing import SUMS, TRANSPOSED
from .graph import Graph
from .groups import Group
from .nodes import (
    BYTE_TYPES,
    CONTRIB,
    INTEGER_WEIGHTS,
    QGEMM_RESULT,
    QLINEAR_RESULT,
    QLINEAR_WEIGHTS,
    QUANTISE,
    X_ZERO,
    WeightPlaces,
    attributes,
    input_at,
    operator_of,
    rewired,
)
from .program import Program
from .windows import transposed_axes

_WEIGHTS = {
    **dict.fromkeys(("QLinearConv", TRANSPOSED, "QLinearMatMul", "QGemm"), QLINEAR_WEIGHTS),
    **dict.fromkeys(("ConvInteger", "MatMulInteger", *SUMS.values()), INTEGER_WEIGHTS),
    "MatMulIntegerToFloat": WeightPlaces(values=1, zero=5),
}
_AS_CONVOLUTION = {TRANSPOSED: "QLinearConv", SUMS["ConvTranspose"]: SUMS["Conv"]}
_BYTE_VALUES = 256


def exact_nodes(graph: Graph, group: Group) -> list[NodeProto]:
    """Return the nodes that onnxruntime is to run for a layer."""
    if group.stays_float:  # with its constants dequantised already, onnxruntime finds no group to fuse
        inputs = [graph.constant(graph.value(name)) if graph.has_value(name) else name for name in group.main.input]
        return [rewired(group.main, inputs, group.main.output), *group.nodes[1:]]
    if not group.is_fused and operator_of(group.core) not in _WEIGHTS:
        return list(group.nodes)
    program = Program(graph)
    core = group.core
    x_type = graph.dtype(core.input[0])
    out_type = graph.dtype(group.writes[0])
    result = graph.fresh_name() if group.clamp else group.writes[0]
    has_kernel = _has_kernel(graph, group)
    if core.op_type in _AS_CONVOLUTION:
        core = _as_convolution(graph, program, core)
    if has_kernel:
        inputs = _of_one_sign(graph, program, core, x_type) if core.op_type in _WEIGHTS else core.input
        program.nodes.append(rewired(core, inputs, [result]))
    elif core.op_type in SUMS.values():
        program.cast(_wide_sums(graph, program, core, x_type), out_type, result)
    else:
        _requantise(graph, program, core, _wide_sums(graph, program, core, x_type), result)
    if group.clamp:
        program.cast(program.limited(program.floats(result), *group.clamp), out_type, group.writes[0])
    return program.nodes


def _has_kernel(graph: Graph, group: Group) -> bool:
    """Return whether onnxruntime has the group's operator for its types."""
    core = group.core
    if core.op_type in SUMS.values():
        return False
    if core.op_type not in _WEIGHTS or group.main is core:
        return True
    x_type = graph.dtype(core.input[0])
    w_type = graph.dtype(core.input[_WEIGHTS[core.op_type].values])
    return x_type in BYTE_TYPES and w_type in BYTE_TYPES and x_type == graph.dtype(group.writes[0])


def _wide_sums(graph: Graph, program: Program, core: NodeProto, x_type: np.dtype[Any]) -> str:
    """Add the nodes that give an operator's sums in int64, from the products of its operands' bytes."""
    given = attributes(core)
    weights = _WEIGHTS[core.op_type]
    x = core.input[0]
    w = core.input[weights.values]
    w_type = graph.dtype(w)
    operator = "ConvInteger"
    if "Conv" not in core.op_type:
        x = program.add("Transpose", x) if given.get("transA") else x
        w = program.add("Transpose", w) if given.get("transB") else w
        operator = "MatMulInteger"
        given = {}
    x_bytes = zip(_bytes(program, x, x_type), _bytes(program, core.input[X_ZERO], x_type), strict=True)
    w_bytes = zip(_bytes(program, w, w_type), _bytes(program, core.input[weights.zero], w_type), strict=True)
    terms = []
    for (x_place, (x_byte, x_zero)), (w_place, (w_byte, w_zero)) in product(enumerate(x_bytes), enumerate(w_bytes)):
        sums = program.cast(program.add(operator, x_byte, w_byte, x_zero, w_zero, **given), np.int64)
        terms.append(program.add("Mul", sums, graph.constant(np.int64(_BYTE_VALUES ** (x_place + w_place)))))
    return reduce(partial(program.add, "Add"), terms)


def _bytes(program: Program, name: str, dtype: np.dtype[Any]) -> list[str]:
    """Add the nodes that give the bytes of each code's distance from the lowest of its type, the low byte first."""
    distance = program.add("Sub", program.floats(name), program.number(np.iinfo(dtype).min))
    if dtype.itemsize == 1:
        return [program.cast(distance, np.uint8)]
    base = program.number(_BYTE_VALUES)
    high = program.add("Floor", program.add("Div", distance, base))
    low = program.add("Sub", distance, program.add("Mul", high, base))
    return [program.cast(low, np.uint8), program.cast(high, np.uint8)]


def _requantise(graph: Graph, program: Program, core: NodeProto, sums: str, result: str) -> None:
    """Add the nodes that take sums through the last steps of a QLinear operator."""
    places = QGEMM_RESULT if core.op_type == "QGemm" else QLINEAR_RESULT
    spatial = (1,) * (len(graph.shape(core.output[0])) - 2) if "Conv" in core.op_type else ()

    def by_channel(values: Array) -> str:
        return graph.constant(values.reshape(-1, *spatial) if values.size > 1 else values.reshape(()))

    if bias := input_at(core, places.bias):
        sums = program.add("Add", sums, by_channel(graph.value(bias).astype(np.int64)))
    x_scale = program.add("Mul", program.number(attributes(core).get("alpha", 1)), core.input[1])
    w_scale = by_channel(graph.value(core.input[QLINEAR_WEIGHTS.values + 1]))
    scale = program.add("Div", program.add("Mul", x_scale, w_scale), core.input[places.scale])
    scaled = program.add("Mul", program.floats(sums), scale)
    program.add(QUANTISE, scaled, program.number(1), core.input[places.zero], output=result, domain=CONTRIB)


def _of_one_sign(graph: Graph, program: Program, core: NodeProto, x_type: np.dtype[Any]) -> list[str]:
    """Return the node's inputs, with the weights and their zero point moved into the type of x.

    Without VNNI, the kernel for uint8 by int8 saturates pairs of products. Those for equal types are exact.
    """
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
            inputs[place] = program.cast(moved, x_type)
    return inputs


def _as_convolution(graph: Graph, program: Program, core: NodeProto) -> NodeProto:
    """Return a transposed convolution as an ordinary one, with a flipped filter, of x spread out among zero points."""
    given = attributes(core)
    inputs = list(core.input)
    x = inputs[0]
    weights_place = _WEIGHTS[core.op_type].values
    w = graph.value(inputs[weights_place])
    axes = transposed_axes(given, graph.shape(x)[2:], w.shape[2:], graph.shape(core.output[0])[2:])
    inputs[0] = _spread_out(graph, program, x, inputs[X_ZERO], axes)
    groups = given.get("group", 1)
    # [C, K/groups, ...] becomes [K, C/groups, ...].
    turned = w.reshape(groups, -1, *w.shape[1:]).swapaxes(1, 2).reshape(-1, w.shape[0] // groups, *w.shape[2:])
    inputs[weights_place] = graph.constant(np.flip(turned, tuple(range(2, w.ndim))))
    dilations = [axis.dilation for axis in axes]
    return helper.make_node(_AS_CONVOLUTION[core.op_type], inputs, core.output, group=groups, dilations=dilations)


def _spread_out(graph: Graph, program: Program, x: str, x_zero: str, axes: Sequence[Axis]) -> str:
    """Add the nodes that put the elements of x a stride apart, with zero points between and around them."""
    gathered = program.floats(x)
    holds_x = []
    for number, axis in enumerate(axes, start=2):
        length = graph.shape(x)[number]
        before = axis.span - 1 - axis.pad
        index, between = np.divmod(np.arange(axis.size + axis.span - 1) - before, axis.stride)
        holds_x.append((between == 0) & (index >= 0) & (index < length))
        gathered = program.add("Gather", gathered, graph.constant(index.clip(0, length - 1)), axis=number)
    mask = graph.constant(reduce(np.logical_and.outer, holds_x))
    return program.cast(program.add("Where", mask, gathered, program.floats(x_zero)), graph.dtype(x))
