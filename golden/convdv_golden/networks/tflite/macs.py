"""Counts the multiply-adds of an operator that no job expresses."""

import math

from .graph import Graph, Operator

_FORWARD = ("CONV_2D", "DEPTHWISE_CONV_2D", "CONV_3D", "FULLY_CONNECTED")
_TRANSPOSED = ("TRANSPOSE_CONV", "CONV_3D_TRANSPOSE")
# An operator with one of these in its name multiplies matrices, even if there is no rule for it here.
_MULTIPLYING = ("CONV_", "_CONV", "FULLY_CONNECTED", "MATMUL", "DOT_GENERAL", "LSTM", "RNN", "SVDF")
_CALLING = ("WHILE", "IF", "CALL", "CALL_ONCE", "STABLEHLO_WHILE", "STABLEHLO_COMPOSITE", "STABLEHLO_CASE")


def macs_of(graph: Graph, operator: Operator) -> int | None:
    """Return the operator's multiply-adds, or None if it has some that cannot be counted, as in a loop."""
    if operator.kind in _CALLING:
        return None if any(map(_multiplies, graph.called_kinds)) else 0
    if not _multiplies(operator.kind):
        return 0
    shapes = [tensor.shape if tensor else () for tensor in operator.inputs]
    try:
        return _counted(operator, shapes, operator.outputs[0].shape)
    except (IndexError, ZeroDivisionError):  # an unusual form
        return None


def _multiplies(kind: str) -> bool:
    return kind != "STABLEHLO_CONVERT" and any(word in kind for word in _MULTIPLYING)


def _counted(operator: Operator, shapes: list[tuple[int, ...]], result: tuple[int, ...]) -> int | None:
    if operator.kind in _FORWARD:  # each position of the result meets every weight once
        return math.prod(result[:-1]) * math.prod(shapes[1])
    if operator.kind in _TRANSPOSED:  # and here each position of the input
        return math.prod(shapes[2][:-1]) * math.prod(shapes[1])
    if operator.kind == "BATCH_MATMUL":  # the input's matrix has the result's rows, whether it is transposed or not
        return math.prod(result) * math.prod(shapes[0][-2:]) // result[-2]
    if "LSTM" in operator.kind or "RNN" in operator.kind or operator.kind == "SVDF":
        # Each step of each sequence meets every constant matrix once.
        matrices = [tensor.shape for tensor in operator.inputs[1:] if tensor and tensor.data and len(tensor.shape) == 2]
        macs = math.prod(shapes[0][:-1]) * sum(map(math.prod, matrices))
        return macs or None
    return None
