"""Makes a layer of each operator: a job, a view, or work for the host."""

import math
from dataclasses import replace

from ...errors import JobError
from ...network import Binding, Layer
from ...validate import make_job
from .add import add
from .convolutions import conv_2d, depthwise_conv_2d, fully_connected, transpose_conv
from .graph import Operator
from .lowering import Lowered, constant
from .pools import mean, pool_2d

_LOWERINGS = {
    "ADD": add,
    "AVERAGE_POOL_2D": pool_2d,
    "CONV_2D": conv_2d,
    "DEPTHWISE_CONV_2D": depthwise_conv_2d,
    "FULLY_CONNECTED": fully_connected,
    "MAX_POOL_2D": pool_2d,
    "MEAN": mean,
    "TRANSPOSE_CONV": transpose_conv,
}
_VIEWS = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
_TYPES = ("int8", "uint8", "float32")


def layer_of(operator: Operator) -> Layer:
    reads, writes = (tuple(tensor.name for tensor in side) for side in (operator.reads, operator.outputs))
    layer = Layer(operator.name, operator.kind, reads, writes)
    result = operator.outputs[0]
    if operator.kind in _VIEWS and operator.reads == operator.inputs[:1]:
        return replace(layer, is_view=True, why_host="it only changes the shape")
    if operator.kind not in _LOWERINGS:
        slack = int(operator.kind == "SOFTMAX" and result.dtype.kind in "iu")
        return replace(layer, why_host=f"no job computes {operator.kind}", slack=slack)
    try:
        if result.type_name not in _TYPES:
            raise JobError(f"its result is {result.type_name}")
        return _with_job(layer, operator, _LOWERINGS[operator.kind](operator))
    except JobError as error:
        return replace(layer, why_host=str(error))


def _with_job(layer: Layer, operator: Operator, lowered: Lowered) -> Layer:
    result = operator.outputs[0]
    keys = lowered.keys | {"dtype": result.type_name, "layout": "nhwc"}
    if result.type_name == "float32" and keys["op"] != "add":
        keys["compare"] = "bound"
    job = make_job(**keys)
    bindings, constants = {"out": Binding(result.name, channels_last=True)}, dict(lowered.constants)
    for tensor in lowered.operands.values():
        if tensor.type_name != result.type_name:
            raise JobError(f"its input is {tensor.type_name} and its result {result.type_name}")
    specs = {**job.inputs, **job.results}
    for name, tensor in {**lowered.operands, "out": result}.items():
        if math.prod(tensor.shape) != math.prod(specs[name].shape):
            raise JobError(f"the shape {list(tensor.shape)} of '{tensor.name}' does not fit its other operands")
        binding = Binding(tensor.name, channels_last=True)
        if tensor.is_activation:
            bindings[name] = binding
        else:
            constants[name] = binding.for_job(constant(tensor, "input"), specs[name].shape).copy()
    for name, values in constants.items():
        if values.shape != specs[name].shape:
            raise JobError(f"its {name} has the shape {list(values.shape)}, not {list(specs[name].shape)}")
    return replace(layer, job=job, bindings=bindings, constants=constants)
