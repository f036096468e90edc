"""Takes the custom operators that LiteRT lacks out of a graph, with all that depends on them."""

from collections.abc import Iterator
from dataclasses import replace

from ai_edge_litert import schema_py_generated as schema

from convdv_golden.errors import JobError
from convdv_golden.networks.model import Layer, stopped_layer

from .graph import KINDS, NUMPY_TYPES, Graph, number_of
from .macs import macs_of

_KNOWN_CUSTOM = (b"TFLite_Detection_PostProcess", b"AudioSpectrogram", b"Mfcc")  # LiteRT comes with these


def without_stopped(graph: Graph) -> tuple[Graph, list[Layer]]:
    """Return the part of a graph that can run, and a stopped layer for each of its other operators."""
    operators = []
    stopped = []
    stopped_by: dict[int, str] = {}  # for the index of each missing tensor, the operator at the root
    for operator in graph.operators:
        if root := next((stopped_by[tensor.index] for tensor in operator.reads if tensor.index in stopped_by), ""):
            why = f"it depends on {root}, which cannot run"
        elif root := next(_custom_names(graph.stored, operator.stored), ""):
            why = f"LiteRT has no kernel for the custom operator {root}"
        else:
            operators.append(operator)
            continue
        stopped_by |= {tensor.index: root for tensor in operator.outputs}
        reads = tuple(tensor.name for tensor in operator.reads if tensor.index not in stopped_by)
        stopped.append(stopped_layer(operator.name, operator.kind, reads, why, macs_of(graph, operator)))
    if stopped and not operators:
        raise JobError(f"no operator of it can run: {stopped[0].why_host}")
    outputs = tuple(tensor for tensor in graph.outputs if tensor.index not in stopped_by)
    graph = replace(graph, operators=tuple(operators), outputs=outputs)
    for tensor in (*graph.inputs, *graph.written):
        if tensor.type_name not in NUMPY_TYPES:
            raise JobError(f"tensor '{tensor.name}' is of {tensor.type_name}, which no activation may be")
    return graph, stopped


def _custom_names(model: schema.ModelT, operator: schema.OperatorT) -> Iterator[str]:
    """Yield the operators without a kernel among this one, and those of the subgraphs that it calls at any depth."""
    uncalled = dict(enumerate(model.subgraphs))
    pending = [operator]
    while pending:
        stored = pending.pop()
        code = model.operatorCodes[stored.opcodeIndex]
        if KINDS[number_of(code)] == "CUSTOM" and code.customCode not in _KNOWN_CUSTOM:
            yield (code.customCode or b"without a name").decode(errors="replace")
        for options in filter(None, (stored.builtinOptions, stored.builtinOptions2)):
            for field, index in vars(options).items():
                if field.endswith("SubgraphIndex") and index in uncalled:
                    pending += uncalled.pop(index).operators or ()
