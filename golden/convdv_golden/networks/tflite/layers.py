"""Makes a layer of each operator: a job, a view, or work for the host."""

import math
from dataclasses import replace

from convdv_golden.errors import JobError
from convdv_golden.networks.model import ORDER_MATTERS, Binding, Layer, view_layer
from convdv_golden.networks.sizes import layer_job

from .add import add
from .convolutions import (
    batch_matmul,
    conv_2d,
    conv_3d,
    conv_3d_transpose,
    depthwise_conv_2d,
    fully_connected,
    transpose_conv,
)
from .graph import Graph, Operator
from .lowering import Lowered, constant
from .macs import macs_of
from .pools import mean, pool_2d, reduce_max

_LOWERINGS = {
    "ADD": add,
    "AVERAGE_POOL_2D": pool_2d,
    "BATCH_MATMUL": batch_matmul,
    "CONV_2D": conv_2d,
    "CONV_3D": conv_3d,
    "CONV_3D_TRANSPOSE": conv_3d_transpose,
    "DEPTHWISE_CONV_2D": depthwise_conv_2d,
    "FULLY_CONNECTED": fully_connected,
    "MAX_POOL_2D": pool_2d,
    "MEAN": mean,
    "REDUCE_MAX": reduce_max,
    "TRANSPOSE_CONV": transpose_conv,
}
_VIEWS = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
_TYPES = ("int8", "uint8", "int16", "float32")
# In float, the reference kernels of the other jobs take the same steps as the device.
_ROUND_OTHERWISE = ("TRANSPOSE_CONV", "CONV_3D_TRANSPOSE", "AVERAGE_POOL_2D", "MEAN", "BATCH_MATMUL")


def layers_of(graph: Graph) -> tuple[Layer, ...]:
    """Return a layer for each of the graph's operators."""
    layers = []
    quantised_later: set[str] = set()
    for operator in reversed(graph.operators):
        layer = layer_of(operator)
        is_quantised_later = not quantised_later.isdisjoint(layer.writes)
        if is_quantised_later and layer.job and layer.job.dtype.is_float and operator.kind in _ROUND_OTHERWISE:
            layer = Layer(layer.name, layer.operator, layer.reads, layer.writes, why_host=ORDER_MATTERS)
        if not layer.job:
            layer = replace(layer, host_macs=macs_of(graph, operator))
        if is_quantised_later or _quantises(operator):
            quantised_later.update(layer.reads)
        layers.append(layer)
    return tuple(reversed(layers))


def _quantises(operator: Operator) -> bool:
    """Return whether an operator quantises its input. One with integer weights does so as it runs."""
    constants = [tensor for tensor in operator.inputs if tensor and not tensor.is_activation]
    return operator.kind == "QUANTIZE" or any(tensor.scales for tensor in constants)


def layer_of(operator: Operator) -> Layer:
    """Return the layer of one operator, without regard to those that follow it."""
    reads = tuple(tensor.name for tensor in operator.reads)
    writes = tuple(tensor.name for tensor in operator.outputs)
    layer = Layer(operator.name, operator.kind, reads, writes)
    result = operator.outputs[0]
    if operator.kind in _VIEWS and operator.reads == operator.inputs[:1]:
        return view_layer(operator.name, operator.kind, reads, writes)
    if operator.kind not in _LOWERINGS:
        slack = 1 if operator.kind == "SOFTMAX" and result.dtype.kind in "iu" else 0
        return replace(layer, why_host=f"there is no job for {operator.kind}", slack=slack)
    try:
        if result.type_name not in _TYPES:
            raise JobError(f"its result is {result.type_name}")
        return _with_job(layer, operator, _LOWERINGS[operator.kind](operator))
    except JobError as error:
        return replace(layer, why_host=str(error))


def _with_job(layer: Layer, operator: Operator, lowered: Lowered) -> Layer:
    """Return the layer with its job, or raise JobError if the operator's tensors do not fit that."""
    result = operator.outputs[0]
    keys = lowered.keys | {"dtype": result.type_name}
    if keys["op"] != "matmul":
        keys.setdefault("layout", "nhwc")
    if result.is_float and keys["op"] != "add":
        keys["compare"] = "bound"
    job = layer_job(keys)
    specs = job.inputs | job.results
    bindings = {}
    constants = dict(lowered.constants)
    for name, tensor in {**lowered.operands, "out": result}.items():
        if name != "w" and tensor.type_name != result.type_name:
            raise JobError(f"its input is {tensor.type_name} and its result {result.type_name}")
        is_repeated = keys["op"] == "add" and math.prod(tensor.shape) != math.prod(specs[name].shape)
        usual = Binding(tensor.name, keys.get("layout") == "nhwc", result.shape if is_repeated else None)
        binding = lowered.bindings.get(name, usual)
        if math.prod(binding.broadcast_to or tensor.shape) != math.prod(specs[name].shape):
            raise JobError(f"the shape {list(tensor.shape)} of '{tensor.name}' does not fit its other operands")
        if tensor.is_activation:
            bindings[name] = binding
        else:
            constants[name] = binding.for_job(constant(tensor, "input"), specs[name].shape).copy()
    for name, values in constants.items():
        if values.shape != specs[name].shape:
            raise JobError(f"its {name} has the shape {list(values.shape)}, not {list(specs[name].shape)}")
        constants[name] = values.astype(specs[name].dtype.holder, copy=False)
    return replace(layer, job=job, bindings=bindings, constants=constants)
