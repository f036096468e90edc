"""Learns a model's shapes without a runtime: from ONNX's rules, the values of constants, and what the file states."""

import math
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
from onnx import ModelProto, NodeProto, TypeProto, ValueInfoProto, defs, helper, numpy_helper, shape_inference
from onnx.reference import ReferenceEvaluator

from convdv_golden.networks.model import ModelTensor

from .loading import sizes_of
from .nodes import (
    CONTRIB,
    DEQUANTISE,
    NUMPY_TYPES,
    QUANTISE,
    attributes,
    in_order,
    input_at,
    reads,
    stored_values,
    writes,
)
from .survey import Survey

_LONGEST_SHAPE_OPERAND = 64  # elements; larger constants are weights, on which no shape depends
_CONTRIB_OPSET = 21  # the operator set whose quantisers take the types that onnxruntime's own do
# onnxruntime's operators whose result has the shape of a standard one's, with the places of that one's operands.
_STAND_INS = {
    "QGemm": ("Gemm", slice(0, 4, 3)),
    "QLinearAdd": ("Add", slice(0, 4, 3)),
    "QLinearMul": ("Mul", slice(0, 4, 3)),
    "QLinearConcat": ("Concat", slice(2, None, 3)),
    "QLinearAveragePool": ("AveragePool", slice(1)),
    "QLinearGlobalAveragePool": ("GlobalAveragePool", slice(1)),
    **dict.fromkeys(("QLinearSigmoid", "QLinearLeakyRelu", "QLinearSoftmax"), ("Identity", slice(1))),
    **dict.fromkeys(("Gelu", "FastGelu", "BiasGelu", "QuickGelu"), ("Identity", slice(1))),
}


def survey_by_inference(model: ModelProto, inputs: Mapping[str, ModelTensor]) -> Survey:
    """Work out each node's results in turn. One whose shape stays unknown is stopped."""
    survey = Survey(tensors=dict(inputs))
    for tensor in model.graph.initializer:
        values = stored_values(tensor)
        survey.values[tensor.name] = values
        survey.tensors[tensor.name] = ModelTensor(values.shape, values.dtype)
    opsets = {"" if entry.domain == "ai.onnx" else entry.domain: entry.version for entry in model.opset_import}
    stated = {value.name: value.type for value in (*model.graph.value_info, *model.graph.output)}

    for node in in_order(model.graph.node):
        if survey.stop_if_dependent(node):
            continue
        # ONNX raises many unrelated types for an operator that it lacks, or whose operands it does not take.
        with suppress(Exception):
            _learn(survey, node, opsets)
        for name in writes(node):
            if name not in survey.tensors and name in stated and (form := _known_form(stated[name])):
                survey.tensors[name] = form
        if all(name in survey.tensors for name in writes(node)):
            survey.nodes.append(node)
        else:
            survey.stop(node, f"only a run could tell the shape of the result of {node.op_type}")
    survey.tensors = {name: form for name, form in survey.tensors.items() if _has_numpy_type(form)}
    survey.values = {name: values for name, values in survey.values.items() if name in survey.tensors}
    return survey


def _learn(survey: Survey, node: NodeProto, opsets: Mapping[str, int]) -> None:
    """Note the values of a node's results where they are known, and otherwise their shapes."""
    if node.domain == CONTRIB and node.op_type in (QUANTISE, DEQUANTISE):
        node = helper.make_node(node.op_type, node.input, node.output, **attributes(node))
        opsets = {"": _CONTRIB_OPSET}
    if node.domain == CONTRIB:
        _learn_from_stand_in(survey, node)
        return
    if node.op_type == DEQUANTISE:  # ONNX's evaluator has only the later versions, which include the earlier ones
        opsets = {"": max(opsets[""], _CONTRIB_OPSET)}
    known = {name: survey.values[name] for name in reads(node) if name in survey.values}
    if node.op_type in ("Shape", "Size"):
        known = {node.input[0]: np.broadcast_to(np.int8(0), survey.tensors[node.input[0]].shape)}
    if len(known) < len(reads(node)):
        survey.tensors |= _inferred(survey, node, opsets[node.domain.replace("ai.onnx", "")])
        return
    # Given a bare node, the evaluator would take the newest operator set.
    inputs, outputs = ([ValueInfoProto(name=name) for name in names] for names in (known, writes(node)))
    results = ReferenceEvaluator(helper.make_graph([node], "one", inputs, outputs), dict(opsets)).run(None, known)
    for name, values in zip(writes(node), results, strict=True):
        survey.values[name] = np.asarray(values)
        survey.tensors[name] = ModelTensor(np.shape(values), np.asarray(values).dtype)


def _learn_from_stand_in(survey: Survey, node: NodeProto) -> None:
    operator, places = _STAND_INS[node.op_type]
    given = attributes(node)
    if given.get("channels_last"):
        return
    operands = node.input[places]
    shared = {name: given[name] for name in defs.get_schema(operator).attributes if name in given}
    as_floats = Survey(tensors={name: survey.tensors[name]._replace(dtype=np.dtype("float32")) for name in operands})
    is_scaled_to_float = node.op_type == "QGemm" and not input_at(node, 7)  # that input is the result's scale
    dtype = np.dtype("float32") if is_scaled_to_float else survey.tensors[operands[0]].dtype
    stand_in = helper.make_node(operator, operands, node.output, **shared)
    for name, form in _inferred(as_floats, stand_in, defs.onnx_opset_version()).items():
        survey.tensors[name] = form._replace(dtype=dtype)


def _inferred(survey: Survey, node: NodeProto, opset: int) -> dict[str, ModelTensor]:
    """Return those of a standard node's results whose sizes all follow from its inputs."""
    types = {}
    data = {}
    for name in reads(node):
        shape, dtype = survey.tensors[name]
        types[name] = helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(dtype), shape)
        if name in survey.values and math.prod(shape) <= _LONGEST_SHAPE_OPERAND:
            data[name] = numpy_helper.from_array(survey.values[name], name)
    schema = defs.get_schema(node.op_type, opset)
    imports = [helper.make_opsetid("", opset)]
    found = shape_inference.infer_node_outputs(schema, node, types, data, opset_imports=imports)
    return {name: form for name, value_type in found.items() if (form := _known_form(value_type))}


def _known_form(value_type: TypeProto) -> ModelTensor | None:
    """Return a tensor's shape and type, if it states both in full."""
    sizes = sizes_of(value_type)
    shape = tuple(size for size in sizes or () if isinstance(size, int))
    if sizes is None or len(shape) < len(sizes) or not value_type.tensor_type.elem_type:
        return None
    return ModelTensor(shape, np.dtype(helper.tensor_dtype_to_np_dtype(value_type.tensor_type.elem_type)))


def _has_numpy_type(form: ModelTensor) -> bool:
    return helper.np_dtype_to_tensor_dtype(form.dtype) in NUMPY_TYPES
