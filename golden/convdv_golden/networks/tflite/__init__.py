"""Reads a TFLite model, with LiteRT's schema classes and its reference kernels."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from convdv_golden.errors import JobError
from convdv_golden.networks.model import Model, NoRuntime, Runtime
from convdv_golden.networks.shapes import Sample, Shapes, input_shapes

from .activations import with_activations_apart
from .flatbuffer import read_graph
from .graph import Graph, Tensor, forms
from .layers import layers_of
from .runtime import LiteRT, run_operator, settled_shapes
from .stopping import without_stopped

# Converters put these behind weights that are stored in float16 or sparsely.
_FOLDED = ("DEQUANTIZE", "DENSIFY", "QUANTIZE", "CAST", "RESHAPE", "TRANSPOSE")
_SHAPE_OPERAND = {"RESHAPE": 1, "TRANSPOSE_CONV": 0, "CONV_3D_TRANSPOSE": 0}


def read(path: Path, shapes: Shapes, sample: Sample, needs_runtime: bool) -> Model:
    """Read a model. The arguments are those of `read_model`."""
    graph, stopped = without_stopped(read_graph(path.read_bytes()))
    declared = {tensor.name: tensor.declared for tensor in graph.inputs}
    stored = {tensor.name: tensor.shape for tensor in graph.inputs}  # at which LiteRT runs, until it is resized
    given = input_shapes(declared, stored if shapes is None else shapes, open_batch=None if needs_runtime else 1)
    graph = graph.with_tensors(replace(tensor, shape=given[tensor.name]) for tensor in graph.inputs)
    runtime: Runtime
    try:
        graph = graph.with_tensors(settled_shapes(graph, sample))
    except JobError as refusal:
        if needs_runtime or given != stored:  # the file has the other tensors' shapes only for its own inputs
            raise
        folded = with_activations_apart(_with_constant_shapes(graph))
        runtime = NoRuntime(str(refusal))
    else:
        folded = with_activations_apart(_with_constant_shapes(_without_constant_operators(graph)))
        runtime = LiteRT(path, graph, folded)
    return Model(
        path=path,
        inputs=tuple(tensor.name for tensor in graph.inputs),
        outputs=tuple(tensor.name for tensor in graph.outputs),
        tensors=forms((*folded.inputs, *folded.written)),
        layers=(*layers_of(folded), *stopped),
        runtime=runtime,
        open_inputs=tuple(name for name, sizes in declared.items() if None in sizes),
    )


def _without_constant_operators(graph: Graph) -> Graph:
    """Work out the operators that read only constants, and make constants of their results."""
    outputs = {tensor.index for tensor in graph.outputs}
    place = 0
    while place < len(graph.operators):
        operator = graph.operators[place]
        if operator.kind not in _FOLDED or operator.reads or operator.outputs[0].index in outputs:
            place += 1
            continue
        results = run_operator(graph, operator, {})
        graph = replace(graph, operators=graph.operators[:place] + graph.operators[place + 1 :])
        graph = graph.with_tensors(replace(tensor, data=results[tensor.name].tobytes()) for tensor in operator.outputs)
    if not graph.operators:
        raise JobError("the model has no operator")
    return graph


def _with_constant_shapes(graph: Graph) -> Graph:
    """Make constants of the result shapes that a model with a dynamic batch computes, since they are known by now."""
    operators = []
    for operator in graph.operators:
        inputs = list(operator.inputs)
        place = _SHAPE_OPERAND.get(operator.kind)
        if place is not None and (operand := operator.operand(place)) and operand.is_activation:
            inputs[place] = _holding(operand, operator.outputs[0].shape)
        operators.append(replace(operator, inputs=tuple(inputs)))
    return replace(graph, operators=tuple(operators))


def _holding(tensor: Tensor, sizes: tuple[int, ...]) -> Tensor:
    """Return a tensor as the constant vector `sizes`."""
    return replace(tensor, shape=(len(sizes),), data=np.array(sizes, tensor.dtype).tobytes())
