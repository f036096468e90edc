"""Divides a graph into layers: each operator with the quantisation nodes and the activation around it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from onnx import NodeProto, helper

from convdv_golden.errors import JobError
from convdv_golden.networks.model import ORDER_MATTERS

from .fusing import FUSIBLE, SUMS, fused, integer_sums, with_one_zero_point
from .graph import Graph
from .nodes import (
    ACTIVATIONS,
    DEQUANTISE,
    FLOAT_TYPES,
    QUANTISE,
    attributes,
    input_at,
    operator_of,
    reads,
    rewired,
    writes,
)
from .program import Program

_VIEWS = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Cast", "Dropout")
_MAXIMA = ("MaxPool", "GlobalMaxPool", "ReduceMax")
_TAKE_RELU = ("Conv", "ConvTranspose", "Gemm", "MatMul", "Add", "Sum")
_SUMS = (*SUMS, "MatMulNBits", "FusedMatMul", "AveragePool", "GlobalAveragePool", "ReduceMean")
_TAKE_CLAMP = ("QLinearConv", "QLinearMatMul", "QGemm", "QLinearAdd", "QLinearAveragePool", "QLinearGlobalAveragePool")


@dataclass(frozen=True)
class Group:
    """Holds the nodes that make one layer.

    Attributes:
        main: The operator that the layer is named after.
        nodes: The model's own nodes, without those that dequantise the inputs.
        core: The one operator that they amount to, before `relu` and `clamp`.
        writes: The layer's results.
        is_quantised: Whether it reads the tensors in front of DequantizeLinear.
        is_fused: Whether `core` and `clamp` run in place of `nodes`.
        stays_float: Whether onnxruntime must not fuse it, for its kernel would fail or depend on the CPU.
        is_view: Whether it only changes a tensor's shape.
        relu: Whether a float result goes through a ReLU.
        clamp: The limits of an integer result, if an activation sets any.
        why_host: Why no job can express it, if that is known already.
    """

    main: NodeProto
    nodes: tuple[NodeProto, ...]
    core: NodeProto
    writes: tuple[str, ...]
    is_quantised: bool = False
    is_fused: bool = False
    stays_float: bool = False
    is_view: bool = False
    relu: bool = False
    clamp: tuple[int, int] | None = None
    why_host: str = ""


def find_groups(graph: Graph) -> list[Group]:
    """Return the groups in an order in which they can run, without those that no output needs."""
    groups: list[Group] = []
    taken: set[str] = set()
    quantised_later = _quantised_later(graph)
    for node in graph.nodes:
        results = [name for name in writes(node) if name in graph.tensors]
        if results and not taken.intersection(results) and _is_computed(graph, results):
            found = _groups_of(graph, node, tuple(results), is_quantised_later=results[0] in quantised_later)
            groups += found
            taken.update(name for group in found for member in group.nodes for name in writes(member))
    return list(_needed(graph, groups))[::-1]


def _groups_of(graph: Graph, node: NodeProto, results: tuple[str, ...], is_quantised_later: bool) -> list[Group]:
    """Return the one or two groups that start at a node."""
    group = _quantised_group(graph, node)
    if group and not group.stays_float:
        return [group]
    if operator_of(node) in SUMS and all(map(graph.dequantiser, node.input[:2])):
        with suppress(JobError):
            return _sums_and_scaling(graph, node)
    group = group or _unquantised_group(graph, node, results)
    if operator_of(group.core) in _SUMS and not group.is_quantised and is_quantised_later:
        return [replace(group, why_host=ORDER_MATTERS)]
    return [group]


def _sums_and_scaling(graph: Graph, node: NodeProto) -> list[Group]:
    """Split an operator with dequantised operands and a float result into its integer sums, and their scaling."""
    result = node.output[0]
    spatial = (1,) * (len(graph.shape(result)) - 2) if "Conv" in node.op_type else ()
    bias = graph.value(name) * np.float32(attributes(node).get("beta", 1)) if (name := input_at(node, 2)) else None
    core, scale = integer_sums(graph, node)
    program = Program(graph)
    factor = graph.constant(scale.reshape(-1, *spatial) if scale.ndim else scale)
    scaled = program.add("Mul", program.floats(core.output[0]), factor, output=result if bias is None else "")
    if bias is not None:
        program.add("Add", scaled, graph.constant(bias.reshape(*bias.shape, *spatial)), output=result)
    scaling = helper.make_node(DEQUANTISE, core.output, [result], f"{node.name or result} scaled")
    return [
        Group(main=node, nodes=(core,), core=core, writes=tuple(core.output), is_fused=True),
        Group(main=scaling, nodes=tuple(program.nodes), core=scaling, writes=(result,)),
    ]


def _is_computed(graph: Graph, results: Sequence[str]) -> bool:
    return any(name in graph.outputs or name not in graph.constants for name in results)


def _needed(graph: Graph, groups: Sequence[Group]) -> Iterator[Group]:
    """Yield the groups that the model's outputs depend on, last one first."""
    wanted = set(graph.outputs)
    for group in reversed(groups):
        if wanted.intersection(group.writes):
            wanted.update(
                graph.activations_read(graph.with_sources(group.nodes, keeps_quantisation=group.is_quantised))
            )
            yield group


def _quantised_later(graph: Graph) -> set[str]:
    """Return the tensors whose values go into a quantiser, however far on."""
    names: set[str] = set()
    for node in reversed(graph.nodes):
        is_of_qonnx = not graph.operators.keys().isdisjoint(node.output)
        quantises = is_of_qonnx or operator_of(node).startswith((QUANTISE, "DynamicQuantize"))
        if quantises or names.intersection(node.output):
            names.update(reads(node))
    return names


def _unquantised_group(graph: Graph, node: NodeProto, results: tuple[str, ...]) -> Group:
    """Return the group of an operator that has no QDQ nodes around it."""
    operator = operator_of(node)
    result = results[0]
    group = Group(main=node, nodes=(node,), core=node, writes=results)
    if result in graph.operators:
        return replace(group, why_host=f"there is no job for {graph.operators[result]}")
    if operator in _VIEWS:
        return replace(group, is_view=_only_reshapes(graph, node) and graph.dtype(node.input[0]) == graph.dtype(result))
    if operator == "ConvInteger" and (core := with_one_zero_point(graph, node)):
        return replace(group, core=core, is_fused=True)
    if operator in _TAKE_CLAMP and graph.holds_integers(result):
        return _with_activations(graph, replace(group, is_fused=True))
    reader = graph.only_reader(result)
    if operator in _TAKE_RELU and graph.dtype(result) in FLOAT_TYPES and reader and _is_relu(graph, reader):
        return replace(group, nodes=(node, reader), writes=(reader.output[0],), relu=True)
    return group


def _only_reshapes(graph: Graph, node: NodeProto) -> bool:
    may_train = node.op_type == "Dropout" and input_at(node, 2)  # that input is `training_mode`
    if len(writes(node)) > 1 or may_train:
        return False
    activations = [name for name in reads(node) if name not in graph.constants]
    return node.input[0] in graph.tensors and activations == [node.input[0]]


def _quantised_group(graph: Graph, node: NodeProto) -> Group | None:
    """Return the QDQ group around a node, if there is one."""
    operator = operator_of(node)
    results = writes(node)
    dequantisers = [graph.dequantiser(name) for name in node.input if name not in graph.constants]
    if operator in (QUANTISE, DEQUANTISE) or not any(dequantisers):
        return None
    activations = []
    reader = graph.only_reader(results[0])
    if operator in FUSIBLE and reader and _limits(graph, reader):
        activations = [reader]
        results = writes(reader)
    quantisers = [quantiser for name in results if (quantiser := graph.quantiser(name))]
    # Its results are all quantised, by parameters that need no other layer to run first.
    parameters = [name for quantiser in quantisers for name in reads(quantiser)[1:]]
    if len(quantisers) < len(results) or not graph.constants.issuperset(parameters):
        return None
    codes = tuple(quantiser.output[0] for quantiser in quantisers)
    if not all(name in graph.tensors for name in codes):
        return None
    group = Group(main=node, nodes=(node, *activations, *quantisers), core=node, writes=codes, is_quantised=True)
    if operator in FUSIBLE:
        return _fused_group(graph, group, activations, quantisers[0])
    return _unfused_group(graph, group, quantisers)


def _fused_group(graph: Graph, group: Group, activations: Sequence[NodeProto], quantiser: NodeProto) -> Group | None:
    """Return the group as its QLinear operator, or None if it is best left as a float layer."""
    try:
        group = replace(group, core=fused(graph, group.main, quantiser), is_fused=True)
    except JobError as refusal:
        # A float job gives the very bits of a float Add, and onnxruntime would fuse an average that it cannot run.
        if group.main.op_type in ("Add", "AveragePool"):
            return None
        return replace(group, why_host=str(refusal), stays_float=True)
    for activation in activations:
        group = _clamped(graph, group, activation, quantiser)
    return _with_activations(graph, group)


def _unfused_group(graph: Graph, group: Group, quantisers: Sequence[NodeProto]) -> Group | None:
    """Return the group of an operator without a QLinear form, or None if a float job gives the same bits."""
    node = group.main
    operator = operator_of(node)
    source = graph.dequantiser(node.input[0])
    keeps_codes = source is not None and len(quantisers) == 1 and graph.same_quantisation(source, quantisers[0])
    if operator in _VIEWS:
        return replace(group, is_view=keeps_codes and operator != "Cast" and _only_reshapes(graph, node))
    if operator in _MAXIMA and source and keeps_codes:
        return replace(group, core=rewired(node, [source.input[0], *node.input[1:]], group.writes))
    if operator in (*_MAXIMA, "Sum"):
        return None
    return replace(group, why_host=ORDER_MATTERS if operator in _SUMS else f"there is no job for {operator}")


def _with_activations(graph: Graph, group: Group) -> Group:
    """Fold in what only limits the integer result: a Clip of it, or a Relu or Clip between equal quantisations."""
    reader = graph.only_reader(group.writes[0])
    if reader and _limits(graph, reader):
        group = _clamped(graph, group, reader, None)
        return _with_activations(graph, replace(group, nodes=(*group.nodes, reader), writes=(reader.output[0],)))
    if not (reader and operator_of(reader) == DEQUANTISE):
        return group
    activation = graph.only_reader(reader.output[0])
    quantiser = graph.quantiser(activation.output[0]) if activation and _limits(graph, activation) else None
    if not (activation and quantiser and graph.same_quantisation(reader, quantiser)):
        return group
    group = _clamped(graph, group, activation, quantiser)
    nodes = (*group.nodes, reader, activation, quantiser)
    return _with_activations(graph, replace(group, nodes=nodes, writes=(quantiser.output[0],)))


def _limits(graph: Graph, node: NodeProto) -> tuple[float, float] | None:
    """Return the limits of a Relu, or of a Clip with constant bounds, and None for any other node."""
    if operator_of(node) not in ACTIVATIONS or not all(map(graph.has_value, reads(node)[1:])):
        return None
    if node.op_type == "Relu":
        return 0, np.inf
    given = attributes(node)
    # From operator set 11 on, the bounds are inputs and not attributes.
    low = graph.value(name).item() if (name := input_at(node, 1)) else given.get("min", -np.inf)
    high = graph.value(name).item() if (name := input_at(node, 2)) else given.get("max", np.inf)
    return (low, high) if low <= high else None


def _is_relu(graph: Graph, node: NodeProto) -> bool:
    return _limits(graph, node) == (0, np.inf)


@np.errstate(over="ignore")
def _clamped(graph: Graph, group: Group, activation: NodeProto, quantiser: NodeProto | None) -> Group:
    """Narrow the group's clamp by an activation. Quantising keeps the order of values, so limits stay limits."""
    limits = np.array(_limits(graph, activation), np.float32)
    if quantiser:
        scale, zero = graph.quantisation(quantiser)
        limits = np.rint(limits / scale.ravel()) + zero.ravel()
    whole = np.iinfo(graph.dtype(group.writes[0]))
    lowest, highest = np.clip(limits, whole.min, whole.max)
    low, high = np.clip(group.clamp or (whole.min, whole.max), lowest, highest)
    return replace(group, clamp=(int(low), int(high)))
