"""Expresses a layer as a job. Whatever no job can express raises JobError, with the reason."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import NodeProto

from convdv_golden.errors import JobError
from convdv_golden.jobs.job import Job
from convdv_golden.networks.model import Binding
from convdv_golden.networks.sizes import dense, elementwise, layer_job, reduction, whole_window
from convdv_golden.numbers.formats import Array
from convdv_golden.tensors.windows import Axis

from .fusing import TRANSPOSED
from .graph import Graph
from .groups import Group
from .nodes import attributes, input_at, operator_of
from .windows import forward_axes, transposed_axes, window_keys

_FLOAT_ONLY = ("Add", "Sum", "ReduceMean")


class _Draft(NamedTuple):
    keys: dict[str, Any]
    activations: Mapping[str, str]  # the model's names, by the job's
    constants: Mapping[str, Array] = {}


def job_fields(graph: Graph, group: Group) -> tuple[Job, dict[str, Binding], dict[str, Array]]:
    """A layer's `job`, `bindings` and `constants`."""
    core, result = group.core, group.writes[0]
    if group.why_host or operator_of(core) not in _DRAFTS:
        raise JobError(group.why_host or f"there is no job for {operator_of(core)}")
    if len(group.writes) > 1:
        raise JobError("its indices are used")
    dtype = graph.dtype(core.input[0])
    if dtype not in (np.float32, np.int8, np.uint8) or (dtype != np.float32 and core.op_type in _FLOAT_ONLY):
        raise JobError(f"it computes in {dtype}")
    keys, activations, constants = _DRAFTS[core.op_type](graph, core)
    if not activations or not all(
        name in graph.tensors and name not in graph.constants for name in activations.values()
    ):
        raise JobError("its input is a constant")
    keys |= {"dtype": dtype.name}
    keys |= {"relu": True} if group.relu else {}
    keys |= {"clamp": group.clamp} if group.clamp else {}
    keys |= {"compare": "bound"} if dtype == np.float32 and keys["op"] != "add" and keys.get("pool") != "max" else {}
    job = layer_job(keys)
    if math.prod(job.result.shape) != math.prod(graph.shape(result)):
        raise JobError(f"onnxruntime gives its result the shape {list(graph.shape(result))}, which a job does not")
    channels_last, specs = keys.get("layout") == "nhwc", job.inputs
    bindings = {"out": Binding(result, channels_last)}
    for key, name in activations.items():
        is_repeated = math.prod(graph.shape(name)) != math.prod(specs[key].shape)
        bindings[key] = Binding(name, channels_last, graph.shape(result) if is_repeated else None)
    return job, bindings, {key: np.ascontiguousarray(it).reshape(specs[key].shape) for key, it in constants.items()}


def _scalar(graph: Graph, node: NodeProto, place: int) -> Any:
    """A scale or a zero point, which is 0 if it is left out."""
    if not (name := input_at(node, place)):
        return np.int8(0)
    if len(values := np.unique(graph.value(name))) != 1:
        raise JobError(f"'{name}' differs between channels, and a job has one zero point for a tensor")
    return values[0]


def _with(draft: _Draft, keys: Mapping[str, Any], **constants: Array) -> _Draft:
    return draft._replace(keys={**draft.keys, **keys}, constants={**draft.constants, **constants})


def _image(graph: Graph, node: NodeProto, name: str) -> tuple[dict[str, Any], list[int]]:
    """The keys of its batch, channels and layout, and its size."""
    n, *rest = graph.shape(name)
    if attributes(node).get("channels_last"):
        return {"n": n, "c": rest[-1], "layout": "nhwc"}, rest[:-1]
    return {"n": n, "c": rest[0]}, rest[1:]


def _convolution(graph: Graph, node: NodeProto, weights: int) -> _Draft:
    w, given = graph.value(node.input[weights]), attributes(node)
    (keys, size), (result, out_size) = (_image(graph, node, name) for name in (node.input[0], node.output[0]))
    keys["groups"] = given.get("group", 1)
    if node.op_type in ("ConvTranspose", TRANSPOSED):
        keys |= window_keys(transposed_axes(given, size, w.shape[2:], out_size))
        return _Draft(keys | {"op": "conv_dgrad", "c": result["c"], "k": keys["c"]}, {"dy": node.input[0]}, {"w": w})
    keys |= window_keys(forward_axes(given, size, w.shape[2:]))
    return _Draft(keys | {"op": "conv_fprop", "k": result["c"]}, {"x": node.input[0]}, {"w": w})


def _product(graph: Graph, node: NodeProto, weights: int) -> _Draft:
    w, given = graph.value(node.input[weights]), attributes(node)
    if given.get("transA"):
        raise JobError("its input is transposed")
    if math.prod(w.shape[:-2]) != 1:
        raise JobError("it has a batch of weight matrices")
    w = w.reshape(-1, w.shape[-1] if w.ndim > 1 else 1)
    keys, w = dense(math.prod(graph.shape(node.input[0])[:-1]), w if given.get("transB") else w.T)
    return _Draft(keys, {"x": node.input[0]}, {"w": w})


def _weighted(graph: Graph, node: NodeProto, weights: int) -> _Draft:
    return (_convolution if "Conv" in node.op_type else _product)(graph, node, weights)


def _channels(draft: _Draft) -> int:
    channels: int = draft.keys["c" if draft.keys["op"] == "conv_dgrad" else "k"]
    return channels


def _with_bias(graph: Graph, draft: _Draft, name: str, factor: float = 1) -> _Draft:
    if not name:
        return draft
    bias = graph.value(name)
    if math.prod(bias.shape[:-1]) != 1:
        raise JobError("its bias is not one number for each channel")
    bias = np.broadcast_to(bias.ravel() * bias.dtype.type(factor), _channels(draft))
    return _with(draft, {"bias": True}, bias=bias)


def _float_weighted(graph: Graph, node: NodeProto) -> _Draft:
    given = attributes(node)
    draft = _with(_weighted(graph, node, 1), {"alpha": given.get("alpha", 1)})
    return _with_bias(graph, draft, input_at(node, 2), given.get("beta", 1))


def _integer_weighted(graph: Graph, node: NodeProto, weights: int = 1, w_zero: int = 3) -> _Draft:
    draft = _weighted(graph, node, weights)
    zeros = {"x_zero": _scalar(graph, node, 2), "w_zero": _scalar(graph, node, w_zero)}
    return _with(draft, {"w_dtype": draft.constants["w"].dtype.name, **zeros})


@np.errstate(all="ignore")
def _quantised_weighted(graph: Graph, node: NodeProto) -> _Draft:
    bias, y_scale, y_zero = (6, 7, 8) if node.op_type == "QGemm" else (8, 6, 7)
    if not input_at(node, y_scale):
        raise JobError("it scales an integer sum to a float result")
    draft = _with_bias(graph, _integer_weighted(graph, node, 3, 5), input_at(node, bias))
    x_scale = np.float32(attributes(node).get("alpha", 1)) * _scalar(graph, node, 1)
    scale = x_scale * graph.value(node.input[4]).ravel() / _scalar(graph, node, y_scale)
    if scale.dtype != np.float32 or not np.isfinite(scale).all():
        raise JobError("its scale is not a finite float32")
    keys = {"requant": "float", "out_zero": _scalar(graph, node, y_zero), "out_dtype": graph.dtype(node.output[0]).name}
    if scale.size == 1:
        return _with(draft, {**keys, "scale": scale.item()})
    return _with(draft, {**keys, "per_channel": True}, scale=scale)


def _pool(graph: Graph, node: NodeProto) -> tuple[_Draft, list[Axis]]:
    """Without a `kernel_shape` it is global."""
    given, (keys, size) = attributes(node), _image(graph, node, node.input[0])
    axes = forward_axes(given, size, given.get("kernel_shape", size))
    if _is_global(axes):
        size = list(whole_window(size))
        axes = forward_axes({}, size, size)
    if given.get("auto_pad", b"").startswith(b"SAME") and any(axis.span != axis.filter for axis in axes):
        raise JobError("onnxruntime leaves a pool's dilation out of auto_pad")
    keys |= {"op": "pool_fwd", **window_keys(axes)}
    if given.get("ceil_mode") and any(axis.rounded_up().out != axis.out for axis in axes):
        keys["ceil_mode"] = True
    if "Max" in node.op_type:
        keys |= {"pool": "max", "mask": False}
    else:
        is_padded = any(axis.pad or axis.pad_end for axis in axes) or "ceil_mode" in keys
        keys |= {"pool": "avg", "count_pad": bool(given.get("count_include_pad")) or not is_padded}
    return _Draft(keys, {"x": node.input[0]}), axes


def _is_global(axes: Sequence[Axis]) -> bool:
    return all(axis.filter == axis.size and axis.pad == axis.pad_end == 0 for axis in axes)


def _plain_pool(graph: Graph, node: NodeProto) -> _Draft:
    return _pool(graph, node)[0]


def _reduction(graph: Graph, node: NodeProto) -> _Draft:
    shape, given = graph.shape(node.input[0]), attributes(node)
    axes = graph.value(name).ravel().tolist() if (name := input_at(node, 1)) else given.get("axes", ())
    keys = reduction(shape, axes if axes or given.get("noop_with_empty_axes") else range(len(shape)))
    keys |= {"pool": "max", "mask": False} if node.op_type == "ReduceMax" else {"pool": "avg"}
    return _Draft(keys, {"x": node.input[0]})


@np.errstate(all="ignore")
def _quantised_average(graph: Graph, node: NodeProto) -> _Draft:
    draft, axes = _pool(graph, node)
    x_scale, x_zero, y_scale, y_zero = (_scalar(graph, node, place) for place in range(1, 5))
    draft = _with(draft, {"requant": "float", "x_zero": x_zero, "out_zero": y_zero})
    # onnxruntime hands a window that is the whole input to its global kernel.
    if _is_global(axes):
        return _with(draft, {"scale": x_scale / (y_scale * np.float32(math.prod(axis.size for axis in axes)))})
    if draft.keys["count_pad"] and draft.keys.get("ceil_mode"):  # this kernel counts the overhang as padding
        draft = _with(draft, {**window_keys([axis.rounded_up() for axis in axes]), "ceil_mode": False})
    return _with(draft, {"x_scale": x_scale, "out_scale": y_scale})


def _sum(graph: Graph, node: NodeProto, operands: Sequence[str]) -> _Draft:
    shape = graph.shape(node.output[0])
    activations, constants = {}, {}
    for key, name in zip("ab", operands, strict=True):
        if graph.has_value(name):
            constants[key] = np.broadcast_to(graph.value(name), shape)
        else:
            activations[key] = name
    n, c, *size = (1, 1, *shape)[min(len(shape), 2) :]
    size = [math.prod(size[:-2]), *size[-2:]] if len(size) > 2 else [1, 1, *size][-2:]
    return _Draft({"op": "add", **elementwise(n, c, size)}, activations, constants)


def _float_add(graph: Graph, node: NodeProto) -> _Draft:
    if len(node.input) != 2:
        raise JobError(f"it has {len(node.input)} operands, and a job adds two")
    return _sum(graph, node, node.input)


@np.errstate(all="ignore")
def _quantised_add(graph: Graph, node: NodeProto) -> _Draft:
    places = (3, 0) if _is_swapped(graph.shape(node.input[0]), graph.shape(node.output[0])) else (0, 3)
    keys = {"requant": "float", "out_zero": _scalar(graph, node, 7)}
    for key, place in zip("ab", places, strict=True):
        keys[f"{key}_scale"] = _scalar(graph, node, place + 1) / _scalar(graph, node, 6)
        keys[f"{key}_zero"] = _scalar(graph, node, place + 2)
    return _with(_sum(graph, node, [node.input[place] for place in places]), keys)


def _is_swapped(first: Sequence[int], result: Sequence[int]) -> bool:
    """onnxruntime swaps the operands where the first stays the same along a row, and that changes the rounding."""
    padded = (*[1] * (len(result) - len(first)), *first)
    return next((own == 1 for own, size in zip(padded[::-1], result[::-1], strict=True) if size > 1), True)


_DRAFTS: Mapping[str, Callable[[Graph, NodeProto], _Draft]] = {
    **dict.fromkeys(("Conv", "ConvTranspose", "Gemm", "MatMul"), _float_weighted),
    **dict.fromkeys(("ConvInteger", "MatMulInteger"), _integer_weighted),
    **dict.fromkeys(("QLinearConv", TRANSPOSED, "QGemm", "QLinearMatMul"), _quantised_weighted),
    **dict.fromkeys(("MaxPool", "GlobalMaxPool", "AveragePool", "GlobalAveragePool"), _plain_pool),
    **dict.fromkeys(("QLinearAveragePool", "QLinearGlobalAveragePool"), _quantised_average),
    **dict.fromkeys(("ReduceMean", "ReduceMax"), _reduction),
    **dict.fromkeys(("Add", "Sum"), _float_add),
    "QLinearAdd": _quantised_add,
}
