"""Builds and opens models for onnxruntime."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import onnxruntime
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper
from onnxruntime.capi import onnxruntime_pybind11_state as state

from convdv_golden.errors import JobError
from convdv_golden.networks.model import ModelTensor

from .nodes import CONTRIB

# Its exceptions have no base class of their own.
_OWN_ERRORS = [kind for kind in vars(state).values() if isinstance(kind, type) and issubclass(kind, Exception)]
_ERRORS: tuple[type[Exception], ...] = (*_OWN_ERRORS, RuntimeError, MemoryError, UnicodeDecodeError)
_FATAL_ONLY = 4
_FREE_INITIALIZERS = 4  # the first IR version in which an initializer need not be an input


@contextmanager
def refusals() -> Iterator[None]:
    """Turn onnxruntime's exceptions into a JobError."""
    try:
        yield
    except _ERRORS as error:
        # Its messages read "[ONNXRuntimeError] : number : name : cause".
        *_, message = str(error).split(" : ", 3)
        cause = " ".join(message.split())
        raise JobError(f"onnxruntime cannot run it: {cause}") from None


def assembled(
    like: ModelProto,
    nodes: Iterable[NodeProto],
    inputs: Mapping[str, ModelTensor],
    constants: Iterable[TensorProto],
    outputs: Iterable[str],
) -> ModelProto:
    """Return a model of these parts, with the operator sets and functions of `like`."""
    model = ModelProto(ir_version=max(like.ir_version, _FREE_INITIALIZERS))
    model.opset_import.extend(like.opset_import)
    if all(entry.domain != CONTRIB for entry in like.opset_import):
        model.opset_import.append(helper.make_opsetid(CONTRIB, 1))
    model.functions.extend(like.functions)
    model.graph.name = "convdv"
    model.graph.node.extend(nodes)
    model.graph.initializer.extend(constants)
    model.graph.sparse_initializer.extend(like.graph.sparse_initializer)
    model.graph.output.extend(ValueInfoProto(name=name) for name in outputs)
    for name, (shape, dtype) in inputs.items():
        model.graph.input.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape))
    return model


def open_session(model: ModelProto, *, fuses: bool) -> onnxruntime.InferenceSession:
    """Open a model. With `fuses`, a QDQ group becomes onnxruntime's integer operator for it, for int8 too."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    options.enable_cpu_mem_arena = False
    levels = onnxruntime.GraphOptimizationLevel
    options.graph_optimization_level = levels.ORT_ENABLE_EXTENDED if fuses else levels.ORT_DISABLE_ALL
    options.add_session_config_entry("session.qdqisint8allowed", "1")
    # These two would change the model's arithmetic: one drops a rounding, and the other quantises float weights.
    options.add_session_config_entry("session.disable_double_qdq_remover", "1")
    return onnxruntime.InferenceSession(
        model.SerializeToString(),
        options,
        providers=["CPUExecutionProvider"],
        disabled_optimizers=["WeightBiasQuantization"],
        enable_fallback=False,
    )
