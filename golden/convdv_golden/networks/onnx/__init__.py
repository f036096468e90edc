"""Reads an ONNX model in QDQ, QOperator or float32 form."""

from itertools import chain, count
from pathlib import Path

from onnx import NodeProto

from convdv_golden.errors import JobError, located
from convdv_golden.networks.model import Layer, Model, view_layer
from convdv_golden.networks.shapes import Sample, Shapes

from .graph import Graph
from .groups import Group, find_groups
from .jobs import job_fields
from .kernels import exact_nodes
from .loading import declared_inputs, load
from .macs import macs_of
from .nodes import operator_of
from .runtime import OnnxRuntime
from .spreading import spread_quantisation

_SOFTMAXES = ("Softmax", "QLinearSoftmax")


def read(path: Path, shapes: Shapes, sample: Sample) -> Model:
    """Read a model. The arguments are those of `read_model`."""
    with located(path):
        proto = load(path)
        inputs = declared_inputs(proto, shapes)
        graph = Graph(proto, inputs, sample(inputs))
        spread_quantisation(graph)
        layers: dict[str, Layer] = {}
        programs: dict[str, list[NodeProto]] = {}
        for group in find_groups(graph):
            name = _unique(group.main.name or group.main.output[0], layers)
            programs[name] = graph.with_sources(exact_nodes(graph, group), keeps_quantisation=group.is_quantised)
            layers[name] = _layer(graph, group, name, graph.activations_read(programs[name]))
        written = [name for layer in layers.values() for name in layer.writes]
        tensors = {name: graph.tensors[name] for name in (*inputs, *written, *graph.outputs)}
        results = tuple(dict.fromkeys((*written, *graph.outputs)))
        runtime = OnnxRuntime(path, graph, programs, tuple(inputs), results)
        return Model(path, tuple(inputs), graph.outputs, tensors, tuple(layers.values()), runtime)


def _unique(name: str, taken: dict[str, Layer]) -> str:
    numbered = (f"{name} ({number})" for number in count(2))
    return next(candidate for candidate in chain([name], numbered) if candidate not in taken)


def _layer(graph: Graph, group: Group, name: str, reads: tuple[str, ...]) -> Layer:
    operator = group.main.op_type
    if group.is_view:
        return view_layer(name, operator, reads, group.writes)
    try:
        job, bindings, constants = job_fields(graph, group)
    except JobError as refusal:
        is_integer_softmax = operator_of(group.main) in _SOFTMAXES and graph.holds_integers(group.writes[0])
        slack = 1 if is_integer_softmax else 0
        macs = macs_of(graph, group.main)
        return Layer(name, operator, reads, group.writes, why_host=str(refusal), slack=slack, host_macs=macs)
    return Layer(name, operator, reads, group.writes, job, bindings, constants)
