"""Expresses a layer as a job. Whatever no job can express raises JobError, with the reason."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import NodeProto

from convdv_golden.errors import JobError
from convdv_golden.jobs.job import Job
from convdv_golden.networks.model import Binding
from convdv_golden.networks.sizes import Keys, dense, elementwise, layer_job, reduction, whole_window, with_leading_ones
from convdv_golden.numbers.formats import Array
from convdv_golden.tensors.windows import Axis

from .fusing import TRANSPOSED
from .graph import Graph
from .groups import Group
from .nodes import CODE_TYPES, INTEGER_WEIGHTS, QLINEAR_WEIGHTS, WeightPlaces, attributes, input_at, operator_of
from .windows import forward_axes, transposed_axes, window_keys

_FLOAT_ONLY = ("Add", "Sum", "ReduceMean")

# Places among an operator's inputs
_FLOAT_WEIGHTS = 1
_FLOAT_BIAS = 2
_X_SCALE = 1  # its place among the inputs of a QLinear operator
_X_ZERO = 2  # its place among the inputs of ConvInteger and MatMulInteger too


class _ResultPlaces(NamedTuple):
    bias: int
    scale: int
    zero: int


_QGEMM_RESULT = _ResultPlaces(bias=6, scale=7, zero=8)
_QLINEAR_RESULT = _ResultPlaces(bias=8, scale=6, zero=7)


class _Draft(NamedTuple):
    """Holds a job in the making."""

    keys: Keys
    activations: Mapping[str, str]  # the model's names, by the job's
    constants: Mapping[str, Array] = {}

    def adding(self, keys: Mapping[str, object], **constants: Array) -> "_Draft":
        """Return the draft with more keys and constants."""
        return self._replace(keys={**self.keys, **keys}, constants={**self.constants, **constants})


def job_fields(graph: Graph, group: Group) -> tuple[Job, dict[str, Binding], dict[str, Array]]:
    """Return a layer's `job`, `bindings` and `constants`."""
    draft = _draft_of(graph, group)
    job = layer_job(draft.keys)
    result = group.writes[0]
    if math.prod(job.result.shape) != math.prod(graph.shape(result)):
        raise JobError(f"onnxruntime gives its result the shape {list(graph.shape(result))}, which a job does not")
    channels_last = draft.keys.get("layout") == "nhwc"
    specs = job.inputs
    bindings = {"out": Binding(result, channels_last)}
    for key, name in draft.activations.items():
        is_repeated = math.prod(graph.shape(name)) != math.prod(specs[key].shape)
        bindings[key] = Binding(name, channels_last, graph.shape(result) if is_repeated else None)
    constants = {key: np.ascontiguousarray(values).reshape(specs[key].shape) for key, values in draft.constants.items()}
    return job, bindings, constants


def _draft_of(graph: Graph, group: Group) -> _Draft:
    """Return the draft of the group's operator, with its type and its activation."""
    core = group.core
    if group.why_host or operator_of(core) not in _DRAFTS:
        raise JobError(group.why_host or f"there is no job for {operator_of(core)}")
    if len(group.writes) > 1:
        raise JobError("its indices are used")
    dtype = graph.dtype(core.input[0])
    is_float = dtype == np.float32
    if not is_float and (dtype not in CODE_TYPES or core.op_type in _FLOAT_ONLY):
        raise JobError(f"it computes in {dtype}")
    draft = _DRAFTS[core.op_type](graph, core)
    names = draft.activations.values()
    if not names or any(name in graph.constants or name not in graph.tensors for name in names):
        raise JobError("its input is a constant")
    keys: Keys = {"dtype": dtype.name}
    if group.relu:
        keys["relu"] = True
    if group.clamp:
        keys["clamp"] = group.clamp
    if is_float and draft.keys["op"] != "add" and draft.keys.get("pool") != "max":  # onnxruntime adds in another order
        keys["compare"] = "bound"
    return draft.adding(keys)


def _scalar(graph: Graph, node: NodeProto, place: int) -> Any:
    """Return a scale or a zero point as a NumPy scalar of its own type. One that is left out is 0."""
    name = input_at(node, place)
    if not name:
        return np.int8(0)
    values = np.unique(graph.value(name))
    if len(values) != 1:
        raise JobError(f"'{name}' differs between channels, and a job has one zero point for a tensor")
    return values[0]


def _image(graph: Graph, node: NodeProto, name: str) -> tuple[Keys, list[int]]:
    """Return the keys of a tensor's batch, channels and layout, and its spatial size."""
    n, *rest = graph.shape(name)
    if attributes(node).get("channels_last"):
        return {"n": n, "c": rest[-1], "layout": "nhwc"}, rest[:-1]
    return {"n": n, "c": rest[0]}, rest[1:]


# Convolutions and matrix products


def _convolution(graph: Graph, node: NodeProto, w: Array) -> _Draft:
    given = attributes(node)
    keys, size = _image(graph, node, node.input[0])
    result_keys, out_size = _image(graph, node, node.output[0])
    keys["groups"] = given.get("group", 1)
    if node.op_type in ("ConvTranspose", TRANSPOSED):
        keys |= window_keys(transposed_axes(given, size, w.shape[2:], out_size))
        keys |= {"op": "conv_dgrad", "c": result_keys["c"], "k": keys["c"]}
        return _Draft(keys, {"dy": node.input[0]}, {"w": w})
    keys |= window_keys(forward_axes(given, size, w.shape[2:]))
    keys |= {"op": "conv_fprop", "k": result_keys["c"]}
    return _Draft(keys, {"x": node.input[0]}, {"w": w})


def _product(graph: Graph, node: NodeProto, w: Array) -> _Draft:
    given = attributes(node)
    if given.get("transA"):
        raise JobError("its input is transposed")
    if math.prod(w.shape[:-2]) != 1:
        raise JobError("it has a batch of weight matrices")
    matrix = w.reshape(-1, w.shape[-1] if w.ndim > 1 else 1)
    rows = math.prod(graph.shape(node.input[0])[:-1])
    keys, w = dense(rows, matrix if given.get("transB") else matrix.T)
    return _Draft(keys, {"x": node.input[0]}, {"w": w})


def _weighted(graph: Graph, node: NodeProto, weights_place: int) -> _Draft:
    w = graph.value(node.input[weights_place])
    return _convolution(graph, node, w) if "Conv" in node.op_type else _product(graph, node, w)


def _with_bias(graph: Graph, draft: _Draft, name: str, factor: float = 1) -> _Draft:
    if not name:
        return draft
    bias = graph.value(name)
    if math.prod(bias.shape[:-1]) != 1:
        raise JobError("its bias is not one number for each channel")
    channels = draft.keys["c" if draft.keys["op"] == "conv_dgrad" else "k"]
    return draft.adding({"bias": True}, bias=np.broadcast_to(bias.ravel() * bias.dtype.type(factor), channels))


def _float_weighted(graph: Graph, node: NodeProto) -> _Draft:
    given = attributes(node)
    draft = _weighted(graph, node, _FLOAT_WEIGHTS).adding({"alpha": given.get("alpha", 1)})
    return _with_bias(graph, draft, input_at(node, _FLOAT_BIAS), given.get("beta", 1))


def _integer_weighted(graph: Graph, node: NodeProto, weights: WeightPlaces = INTEGER_WEIGHTS) -> _Draft:
    draft = _weighted(graph, node, weights.values)
    zeros = {"x_zero": _scalar(graph, node, _X_ZERO), "w_zero": _scalar(graph, node, weights.zero)}
    return draft.adding({"w_dtype": draft.constants["w"].dtype.name, **zeros})


@np.errstate(all="ignore")
def _quantised_weighted(graph: Graph, node: NodeProto) -> _Draft:
    """Return the draft of a job for a quantised convolution or matrix product."""
    result = _QGEMM_RESULT if node.op_type == "QGemm" else _QLINEAR_RESULT
    if not input_at(node, result.scale):
        raise JobError("it scales an integer sum to a float result")
    draft = _with_bias(graph, _integer_weighted(graph, node, QLINEAR_WEIGHTS), input_at(node, result.bias))
    x_scale = np.float32(attributes(node).get("alpha", 1)) * _scalar(graph, node, _X_SCALE)
    w_scales = graph.value(node.input[QLINEAR_WEIGHTS.values + 1]).ravel()
    scale = x_scale * w_scales / _scalar(graph, node, result.scale)
    if scale.dtype != np.float32 or not np.isfinite(scale).all():
        raise JobError("its scale is not a finite float32")
    out_zero = _scalar(graph, node, result.zero)
    draft = draft.adding({"requant": "float", "out_zero": out_zero, "out_dtype": graph.dtype(node.output[0]).name})
    if scale.size == 1:
        return draft.adding({"scale": scale.item()})
    return draft.adding({"per_channel": True}, scale=scale)


# Pools and reductions


def _pool_axes(graph: Graph, node: NodeProto) -> list[Axis]:
    """Return a pool's windows. Without a `kernel_shape` it is global."""
    given = attributes(node)
    _, size = _image(graph, node, node.input[0])
    axes = forward_axes(given, size, given.get("kernel_shape", size))
    if _is_global(axes):
        folded = whole_window(size)
        axes = forward_axes({}, folded, folded)
    if given.get("auto_pad", b"").startswith(b"SAME") and any(axis.span != axis.filter for axis in axes):
        raise JobError("onnxruntime leaves a pool's dilation out of auto_pad")
    return axes


def _is_global(axes: Sequence[Axis]) -> bool:
    return all(axis.filter == axis.size and axis.pad == axis.pad_end == 0 for axis in axes)


def _pool(graph: Graph, node: NodeProto) -> _Draft:
    given = attributes(node)
    axes = _pool_axes(graph, node)
    keys, _ = _image(graph, node, node.input[0])
    keys |= {"op": "pool_fwd", **window_keys(axes)}
    if given.get("ceil_mode") and any(axis.rounded_up().out != axis.out for axis in axes):
        keys["ceil_mode"] = True
    if "Max" in node.op_type:
        keys |= {"pool": "max", "mask": False}
    else:
        is_padded = any(axis.pad or axis.pad_end for axis in axes) or "ceil_mode" in keys
        keys |= {"pool": "avg", "count_pad": bool(given.get("count_include_pad")) or not is_padded}
    return _Draft(keys, {"x": node.input[0]})


@np.errstate(all="ignore")
def _quantised_average(graph: Graph, node: NodeProto) -> _Draft:
    draft = _pool(graph, node)
    axes = _pool_axes(graph, node)
    x_scale, x_zero, y_scale, y_zero = (_scalar(graph, node, _X_SCALE + offset) for offset in range(4))
    draft = draft.adding({"requant": "float", "x_zero": x_zero, "out_zero": y_zero})
    # onnxruntime hands a window that is the whole input to its global kernel.
    if _is_global(axes):
        count = np.float32(math.prod(axis.size for axis in axes))
        return draft.adding({"scale": x_scale / (y_scale * count)})
    if draft.keys["count_pad"] and draft.keys.get("ceil_mode"):  # this kernel counts the overhang as padding
        draft = draft.adding({**window_keys([axis.rounded_up() for axis in axes]), "ceil_mode": False})
    return draft.adding({"x_scale": x_scale, "out_scale": y_scale})


def _reduction(graph: Graph, node: NodeProto) -> _Draft:
    shape = graph.shape(node.input[0])
    given = attributes(node)
    # From operator set 18 on, the axes are an input and not an attribute.
    axes = graph.value(name).ravel().tolist() if (name := input_at(node, 1)) else given.get("axes", ())
    if not axes and not given.get("noop_with_empty_axes"):
        axes = range(len(shape))
    keys = reduction(shape, axes)
    keys |= {"pool": "max", "mask": False} if node.op_type == "ReduceMax" else {"pool": "avg"}
    return _Draft(keys, {"x": node.input[0]})


# Adds


def _sum(graph: Graph, node: NodeProto, operands: Sequence[str]) -> _Draft:
    shape = graph.shape(node.output[0])
    activations = {}
    constants = {}
    for key, name in zip("ab", operands, strict=True):
        if graph.has_value(name):
            constants[key] = np.broadcast_to(graph.value(name), shape)
        else:
            activations[key] = name
    n, c, *spatial = with_leading_ones(shape, 2)
    *outer, height, width = with_leading_ones(spatial, 2)
    size = [math.prod(outer), height, width] if outer else [height, width]
    return _Draft({"op": "add", **elementwise(n, c, size)}, activations, constants)


def _float_add(graph: Graph, node: NodeProto) -> _Draft:
    if len(node.input) != 2:
        raise JobError(f"it has {len(node.input)} operands, and a job adds two")
    return _sum(graph, node, node.input)


@np.errstate(all="ignore")
def _quantised_add(graph: Graph, node: NodeProto) -> _Draft:
    # Its inputs are laid out as QLinearMatMul's: each operand is followed by its scale and its zero point.
    places = [0, QLINEAR_WEIGHTS.values]
    if _is_swapped(graph.shape(node.input[0]), graph.shape(node.output[0])):
        places.reverse()
    keys = {"requant": "float", "out_zero": _scalar(graph, node, _QLINEAR_RESULT.zero)}
    for key, place in zip("ab", places, strict=True):
        keys[f"{key}_scale"] = _scalar(graph, node, place + 1) / _scalar(graph, node, _QLINEAR_RESULT.scale)
        keys[f"{key}_zero"] = _scalar(graph, node, place + 2)
    return _sum(graph, node, [node.input[place] for place in places]).adding(keys)


def _is_swapped(first: Sequence[int], result: Sequence[int]) -> bool:
    """Return whether onnxruntime swaps the operands of an add, which changes the rounding.

    It does where the first operand stays the same along the result's last axis that is longer than 1.
    """
    for own, size in zip(reversed(with_leading_ones(first, len(result))), reversed(result), strict=True):
        if size > 1:
            return own == 1
    return True


_DRAFTS: Mapping[str, Callable[[Graph, NodeProto], _Draft]] = {
    **dict.fromkeys(("Conv", "ConvTranspose", "Gemm", "MatMul"), _float_weighted),
    **dict.fromkeys(("ConvInteger", "MatMulInteger"), _integer_weighted),
    **dict.fromkeys(("QLinearConv", TRANSPOSED, "QGemm", "QLinearMatMul"), _quantised_weighted),
    **dict.fromkeys(("MaxPool", "GlobalMaxPool", "AveragePool", "GlobalAveragePool"), _pool),
    **dict.fromkeys(("QLinearAveragePool", "QLinearGlobalAveragePool"), _quantised_average),
    **dict.fromkeys(("ReduceMean", "ReduceMax"), _reduction),
    **dict.fromkeys(("Add", "Sum"), _float_add),
    "QLinearAdd": _quantised_add,
}
