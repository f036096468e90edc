"""Takes a fused activation out of its operator, where a job can do the rest."""

from copy import copy
from dataclasses import replace

from ai_edge_litert import schema_py_generated as schema

from .graph import Graph, Operator
from .layers import layer_of
from .lowering import activation

_OPERATORS = ("RELU", "RELU6", "RELU_N1_TO_1")  # a fused activation and its operator have one name


def with_activations_apart(graph: Graph) -> Graph:
    """Split each operator that only its activation keeps from being a job.

    The first part keeps the operator's name, and writes a tensor that the model does not have.
    """
    stored = copy(graph.stored)
    stored.operatorCodes = [*stored.operatorCodes, *map(_code, _OPERATORS)]
    codes = {kind: place for place, kind in enumerate(_OPERATORS, len(graph.stored.operatorCodes))}
    taken = {tensor.name for tensor in (*graph.inputs, *graph.written)}
    operators: list[Operator] = []
    for operator in graph.operators:
        kind = activation(operator.stored.builtinOptions)
        if kind in codes and not layer_of(operator).job:
            bare, activating = _split(operator, kind, codes[kind], taken)
            if layer_of(bare).job:
                operators += [bare, activating]
                continue
        operators.append(operator)
    return replace(graph, operators=tuple(operators), stored=stored)


def _code(kind: str) -> schema.OperatorCodeT:
    number = getattr(schema.BuiltinOperator, kind)
    return schema.OperatorCodeT(number, builtinCode=number)


def _split(operator: Operator, kind: str, code: int, taken: set[str]) -> tuple[Operator, Operator]:
    """Return the operator without its activation, and the activation as an operator with that code."""
    result = operator.outputs[0]
    stored = copy(operator.stored)
    stored.builtinOptions = copy(stored.builtinOptions)
    stored.builtinOptions.fusedActivationFunction = schema.ActivationFunctionType.NONE
    # No tensor of the file has a negative index.
    between = replace(result, index=-1 - result.index, name=_free(f"{result.name} before {kind}", taken))
    activating = Operator(
        name=_free(f"{result.name} {kind}", taken),
        kind=kind,
        inputs=(between,),
        outputs=(result,),
        intermediates=(),
        stored=schema.OperatorT(code),
    )
    return replace(operator, outputs=(between,), stored=stored), activating


def _free(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name
