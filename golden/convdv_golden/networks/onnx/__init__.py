"""Reads an ONNX model in QDQ, QOperator, QONNX or float form. onnxruntime is imported only once it is needed."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from onnx import ModelProto, NodeProto

from convdv_golden.errors import JobError, located
from convdv_golden.networks.model import Layer, Model, ModelTensor, NoRuntime, Runtime, stopped_layer, view_layer
from convdv_golden.networks.shapes import Sample, Shapes

from . import qonnx
from .graph import Graph
from .groups import Group, find_groups
from .jobs import with_job
from .kernels import exact_nodes
from .loading import declared_inputs, load
from .macs import macs_of
from .nodes import operator_of, reads, writes
from .rewriting import Rewriter
from .spreading import spread_quantisation
from .survey import Survey

_SOFTMAXES = ("Softmax", "QLinearSoftmax")


def read(path: Path, shapes: Shapes, sample: Sample, needs_runtime: bool) -> Model:
    """Read a model. The arguments are those of `read_model`."""
    with located(path):
        proto = load(path)
        with suppress(ImportError):
            from .trial import in_a_known_opset

            proto = in_a_known_opset(proto)
        inputs = declared_inputs(proto, shapes, open_batch=None if needs_runtime else 1)
        rewriter = Rewriter(proto)
        rewriter.widen_nibbles()
        rewriter.replace_nodes(qonnx.spelt_out)
        survey, no_runtime = _survey(proto, inputs, sample, needs_runtime)
        graph = Graph(rewriter, inputs, survey)
        spread_quantisation(graph)

        layers: dict[str, Layer] = {}
        programs: dict[str, list[NodeProto]] = {}
        for group in find_groups(graph):
            name = _unique(group.main, layers)
            programs[name] = graph.with_sources(exact_nodes(graph, group), keeps_quantisation=group.is_quantised)
            layers[name] = _layer(graph, group, name, graph.activations_read(programs[name]))
        written = [name for layer in layers.values() for name in layer.writes]
        tensors = {name: graph.tensors[name] for name in (*inputs, *written, *graph.outputs)}
        outputs = tuple(dict.fromkeys(value.name for value in proto.graph.output if value.name in tensors))

        runtime: Runtime = NoRuntime(no_runtime)
        if not no_runtime:
            from .runtime import OnnxRuntime

            results = tuple(dict.fromkeys((*written, *outputs)))
            runtime = OnnxRuntime(path, graph, tuple(layers.values()), programs, tuple(inputs), results)
        for node, why in _stopped(rewriter, survey):
            name = _unique(node, layers)
            known = tuple(name for name in reads(node) if name in tensors)
            operator = graph.operators.get(writes(node)[0], node.op_type)
            layers[name] = stopped_layer(name, operator, known, why, macs_of(graph, node))
        return Model(path, tuple(inputs), outputs, tensors, tuple(layers.values()), runtime)


def _survey(
    proto: ModelProto, inputs: Mapping[str, ModelTensor], sample: Sample, needs_runtime: bool
) -> tuple[Survey, str]:
    """Return what is known of the tensors, and why onnxruntime cannot run the model, or ""."""
    values = sample(inputs)
    try:
        from .trial import survey_by_running

        return survey_by_running(proto, inputs, values), ""
    except ImportError as error:
        cause = f"running it needs the `models` extra: pip install 'convdv[models]' ({error})"
    except JobError as error:
        cause = str(error)
    if needs_runtime:
        raise JobError(cause)
    from .inference import survey_by_inference

    return survey_by_inference(proto, inputs), cause


def _stopped(rewriter: Rewriter, survey: Survey) -> Iterator[tuple[NodeProto, str]]:
    """Yield the stopped nodes that an output needs, each with the reason."""
    wanted = {value.name for value in rewriter.model.graph.output}
    for node, _ in reversed(survey.stopped):
        if wanted.intersection(writes(node)):
            wanted.update(reads(node))
    wanted -= rewriter.hidden
    for node, why in survey.stopped:
        if wanted.intersection(writes(node)):
            yield node, why


def _unique(node: NodeProto, taken: dict[str, Layer]) -> str:
    name = node.name or writes(node)[0]
    numbered = (f"{name} ({number})" for number in count(2))
    return next(candidate for candidate in chain([name], numbered) if candidate not in taken)


def _layer(graph: Graph, group: Group, name: str, activations: tuple[str, ...]) -> Layer:
    operator = graph.operators.get(group.writes[0], group.main.op_type)
    if group.is_view:
        return view_layer(name, operator, activations, group.writes)
    layer = Layer(name, operator, activations, group.writes)
    try:
        return with_job(layer, graph, group)
    except JobError as refusal:
        is_integer_softmax = operator_of(group.main) in _SOFTMAXES and graph.holds_integers(group.writes[0])
        slack = 1 if is_integer_softmax else 0
        return replace(layer, why_host=str(refusal), slack=slack, host_macs=macs_of(graph, group.main))
