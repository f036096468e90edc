"""Learns a model's shapes from one run without optimisation. That knows contrib operators and values too."""

import math
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

import numpy as np
from onnx import ModelProto, NodeProto, defs, helper, shape_inference, version_converter
from onnxruntime import OrtValue
from onnxruntime.capi import onnxruntime_pybind11_state as state

from convdv_golden.errors import JobError
from convdv_golden.networks.model import ModelTensor
from convdv_golden.numbers.formats import Arrays

from .nodes import (
    INTEGER_WEIGHTS,
    NUMPY_TYPES,
    constant_names,
    in_order,
    inner_nodes,
    input_at,
    operator_of,
    rewired,
    writes,
)
from .sessions import assembled, open_session, refusals
from .survey import Survey


def survey_by_running(model: ModelProto, inputs: Mapping[str, ModelTensor], sample: Arrays) -> Survey:
    """Run all of the model that depends on no custom operator, or raise JobError."""
    survey = Survey()
    for node in in_order(model.graph.node):
        if survey.stop_if_dependent(node):
            continue
        if custom := next((part for part in (node, *inner_nodes(model, node)) if _is_custom(model, part)), None):
            survey.stop(node, f"onnxruntime has no kernel for the custom operator {custom.op_type}")
        else:
            survey.nodes.append(node)

    outputs = [value.name for value in model.graph.output if not survey.is_missing(value.name)]
    names = list(dict.fromkeys((*(name for node in survey.nodes for name in writes(node)), *outputs)))
    if not names:
        return survey
    given = {name: OrtValue.ortvalue_from_numpy(values) for name, values in sample.items()}
    nodes = [_with_a_kernel(model, node) for node in survey.nodes]
    with refusals():
        session = open_session(assembled(model, nodes, inputs, model.graph.initializer, names), fuses=False)
        results = session.run_with_ort_values(names, given)
    constants = constant_names(model, survey.nodes)
    for name, result in zip(names, results, strict=True):
        if result.has_value() and result.is_tensor() and result.element_type() in NUMPY_TYPES:
            dtype = np.dtype(helper.tensor_dtype_to_np_dtype(result.element_type()))
            survey.tensors[name] = ModelTensor(tuple(result.shape()), dtype)
            if name in constants:
                survey.values[name] = result.numpy().copy()
    return survey


def in_a_known_opset(model: ModelProto) -> ModelProto:
    """Return the model, converted down if onnxruntime does not know its operator set yet and ONNX can convert it."""
    own = next((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), 0)
    known = next((version for version in range(min(own, defs.onnx_opset_version()), 0, -1) if _takes(version)), own)
    if known != own:
        with suppress(RuntimeError, version_converter.ConvertError, shape_inference.InferenceError):
            return version_converter.convert_version(model, known)
    return model


@cache
def _takes(opset: int) -> bool:
    """Return whether onnxruntime opens a model of this operator set."""
    empty = ModelProto(opset_import=[helper.make_opsetid("", opset)])
    scalar = ModelTensor((), np.dtype(np.float32))
    with suppress(JobError), refusals():
        open_session(
            assembled(empty, [helper.make_node("Identity", ["x"], ["y"])], {"x": scalar}, (), ["y"]), fuses=False
        )
        return True
    return False


def _with_a_kernel(model: ModelProto, node: NodeProto) -> NodeProto:
    """Return a node with the same shapes. onnxruntime has no ConvInteger with a zero point for each filter."""
    if operator_of(node) == "ConvInteger":
        zero = input_at(node, INTEGER_WEIGHTS.zero)
        if any(tensor.name == zero and math.prod(tensor.dims) > 1 for tensor in model.graph.initializer):
            return rewired(node, node.input[: INTEGER_WEIGHTS.zero], node.output)
    return node


def _is_custom(model: ModelProto, node: NodeProto) -> bool:
    domain = "" if node.domain == "ai.onnx" else node.domain
    is_function = any((body.domain, body.name) == (node.domain, node.op_type) for body in model.functions)
    return not (is_function or defs.has(node.op_type, domain) or (domain, node.op_type) in _kernels())


@cache
def _kernels() -> set[tuple[str, str]]:
    """Return the domain and the name of each operator that onnxruntime can run."""
    return {(kernel.domain, kernel.op_name) for kernel in state.get_all_opkernel_def()}
