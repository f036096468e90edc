"""Expresses a layer as a job. Whatever no job can express raises JobError, with the reason."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from onnx import NodeProto

from convdv_golden.errors import JobError
from convdv_golden.jobs.job import Job
from convdv_golden.jobs.making import edit_job
from convdv_golden.networks.model import Binding, Layer
from convdv_golden.networks.sizes import Keys, elementwise, layer_job, reduction, whole_window, with_leading_ones
from convdv_golden.numbers.formats import Arrays
from convdv_golden.tensors.windows import Axis

from .drafts import X_SCALE, Draft, image, scalar, with_input
from .fusing import SUMS, TRANSPOSED
from .graph import Graph
from .groups import Group
from .nodes import CODE_TYPES, FLOAT_TYPES, QLINEAR_RESULT, QLINEAR_WEIGHTS, attributes, input_at, operator_of
from .weighted import float_weighted, integer_weighted, packed_product, quantised_weighted
from .windows import forward_axes, window_keys

_FLOAT_ONLY = ("Add", "Sum", "ReduceMean", "Gemm", "MatMul")


def with_job(layer: Layer, graph: Graph, group: Group) -> Layer:
    """Return a group's layer with its job, and with all that ties the job to the model."""
    draft = _draft_of(graph, group)
    job = layer_job(draft.keys)
    result = group.writes[0]
    if math.prod(job.result.shape) != math.prod(graph.shape(result)):
        raise JobError(f"onnxruntime gives its result the shape {list(graph.shape(result))}, which a job does not")
    specs = job.inputs
    bindings = {"out": Binding(result, draft.keys.get("layout") == "nhwc")}
    constants = dict(draft.constants)
    for key, binding in draft.operands.items():
        if graph.has_value(binding.name):
            constants[key] = binding.for_job(graph.value(binding.name), specs[key].shape)
        else:
            bindings[key] = binding
    for key, values in constants.items():
        constants[key] = np.ascontiguousarray(values, specs[key].dtype.holder).reshape(specs[key].shape)
    settled_job = partial(_settled, job, draft.computed) if draft.computed else None
    return replace(layer, job=job, bindings=bindings, constants=constants, settled_job=settled_job)


def _settled(job: Job, computed: Mapping[str, str], tensors: Arrays) -> Job:
    return edit_job(job, **{key: tensors[name].item() for key, name in computed.items()})


def _draft_of(graph: Graph, group: Group) -> Draft:
    """Return the draft of the group's operator, with its type and its activation."""
    core = group.core
    if group.why_host or operator_of(core) not in _DRAFTS:
        raise JobError(group.why_host or f"there is no job for {operator_of(core)}")
    if len(group.writes) > 1:
        raise JobError("its indices are used")
    dtype = graph.dtype(core.input[0])
    is_float = dtype in FLOAT_TYPES
    if not is_float and (dtype not in CODE_TYPES or core.op_type in _FLOAT_ONLY):
        raise JobError(f"it computes in {dtype}")
    if not all(name in graph.tensors for name in core.input if name):
        raise JobError("an operand has a type that NumPy lacks")
    draft = _DRAFTS[core.op_type](graph, core)
    if all(binding.name in graph.constants for binding in draft.operands.values()):
        raise JobError("its input is a constant")
    keys: Keys = {"dtype": draft.keys.get("dtype", dtype.name)}
    if group.relu:
        keys["relu"] = True
    if group.clamp:
        keys["clamp"] = group.clamp
    if is_float and draft.keys["op"] != "add" and draft.keys.get("pool") != "max":  # onnxruntime adds in another order
        keys["compare"] = "bound"
    return draft.adding(keys)


# Pools and reductions


def _pool_axes(graph: Graph, node: NodeProto) -> list[Axis]:
    """Return a pool's windows. Without a `kernel_shape` it is global."""
    given = attributes(node)
    _, size = image(graph, node, node.input[0])
    axes = forward_axes(given, size, given.get("kernel_shape", size))
    if _is_global(axes):
        folded = whole_window(size)
        axes = forward_axes({}, folded, folded)
    if given.get("auto_pad", b"").startswith(b"SAME") and any(axis.span != axis.filter for axis in axes):
        raise JobError("onnxruntime leaves a pool's dilation out of auto_pad")
    return axes


def _is_global(axes: Sequence[Axis]) -> bool:
    return all(axis.filter == axis.size and axis.pad == axis.pad_end == 0 for axis in axes)


def _pool(graph: Graph, node: NodeProto) -> Draft:
    given = attributes(node)
    axes = _pool_axes(graph, node)
    keys, _ = image(graph, node, node.input[0])
    keys |= {"op": "pool_fwd", **window_keys(axes)}
    if given.get("ceil_mode") and any(axis.rounded_up().out != axis.out for axis in axes):
        keys["ceil_mode"] = True
    if "Max" in node.op_type:
        keys |= {"pool": "max", "mask": False}
    else:
        is_padded = any(axis.pad or axis.pad_end for axis in axes) or "ceil_mode" in keys
        keys |= {"pool": "avg", "count_pad": bool(given.get("count_include_pad")) or not is_padded}
    return with_input(keys, "x", node.input[0])


@np.errstate(all="ignore")
def _quantised_average(graph: Graph, node: NodeProto) -> Draft:
    draft = _pool(graph, node)
    axes = _pool_axes(graph, node)
    x_scale, x_zero, y_scale, y_zero = (scalar(graph, node, X_SCALE + offset) for offset in range(4))
    draft = draft.adding({"requant": "float", "x_zero": x_zero, "out_zero": y_zero})
    # onnxruntime hands a window that is the whole input to its global kernel.
    if _is_global(axes):
        count = np.float32(math.prod(axis.size for axis in axes))
        return draft.adding({"scale": x_scale / (y_scale * count)})
    if draft.keys["count_pad"] and draft.keys.get("ceil_mode"):  # this kernel counts the overhang as padding
        draft = draft.adding({**window_keys([axis.rounded_up() for axis in axes]), "ceil_mode": False})
    return draft.adding({"x_scale": x_scale, "out_scale": y_scale})


def _reduction(graph: Graph, node: NodeProto) -> Draft:
    shape = graph.shape(node.input[0])
    given = attributes(node)
    # From operator set 18 on, the axes are an input and not an attribute.
    axes = graph.value(name).ravel().tolist() if (name := input_at(node, 1)) else given.get("axes", ())
    if not axes and not given.get("noop_with_empty_axes"):
        axes = range(len(shape))
    keys = reduction(shape, axes)
    keys |= {"pool": "max", "mask": False} if node.op_type == "ReduceMax" else {"pool": "avg"}
    return with_input(keys, "x", node.input[0])


# Adds


def _sum(graph: Graph, node: NodeProto, operands: Sequence[str]) -> Draft:
    shape = graph.shape(node.output[0])
    bindings = {}
    for key, name in zip("ab", operands, strict=True):
        is_repeated = math.prod(graph.shape(name)) != math.prod(shape)
        bindings[key] = Binding(name, broadcast_to=shape if is_repeated else None)
    n, c, *spatial = with_leading_ones(shape, 2)
    *outer, height, width = with_leading_ones(spatial, 2)
    size = [math.prod(outer), height, width] if outer else [height, width]
    return Draft({"op": "add", **elementwise(n, c, size)}, bindings)


def _float_add(graph: Graph, node: NodeProto) -> Draft:
    if len(node.input) != 2:
        raise JobError(f"it has {len(node.input)} operands, and a job adds two")
    return _sum(graph, node, node.input)


@np.errstate(all="ignore")
def _quantised_add(graph: Graph, node: NodeProto) -> Draft:
    # Its inputs are laid out as QLinearMatMul's: each operand is followed by its scale and its zero point.
    places = [0, QLINEAR_WEIGHTS.values]
    if _is_swapped(graph.shape(node.input[0]), graph.shape(node.output[0])):
        places.reverse()
    keys = {"requant": "float", "out_zero": scalar(graph, node, QLINEAR_RESULT.zero)}
    for key, place in zip("ab", places, strict=True):
        keys[f"{key}_scale"] = scalar(graph, node, place + 1) / scalar(graph, node, QLINEAR_RESULT.scale)
        keys[f"{key}_zero"] = scalar(graph, node, place + 2)
    return _sum(graph, node, [node.input[place] for place in places]).adding(keys)


def _is_swapped(first: Sequence[int], result: Sequence[int]) -> bool:
    """Return whether onnxruntime swaps the operands of an add, which changes the rounding.

    It does where the first operand stays the same along the result's last axis that is longer than 1.
    """
    for own, size in zip(reversed(with_leading_ones(first, len(result))), reversed(result), strict=True):
        if size > 1:
            return own == 1
    return True


_DRAFTS: Mapping[str, Callable[[Graph, NodeProto], Draft]] = {
    **dict.fromkeys(("Conv", "ConvTranspose", "Gemm", "MatMul", "FusedMatMul"), float_weighted),
    "MatMulNBits": packed_product,
    **dict.fromkeys(("ConvInteger", "MatMulInteger", *SUMS.values()), integer_weighted),
    **dict.fromkeys(("QLinearConv", TRANSPOSED, "QGemm", "QLinearMatMul"), quantised_weighted),
    **dict.fromkeys(("MaxPool", "GlobalMaxPool", "AveragePool", "GlobalAveragePool"), _pool),
    **dict.fromkeys(("QLinearAveragePool", "QLinearGlobalAveragePool"), _quantised_average),
    **dict.fromkeys(("ReduceMean", "ReduceMax"), _reduction),
    **dict.fromkeys(("Add", "Sum"), _float_add),
    "QLinearAdd": _quantised_add,
}
