"""What the operators that become jobs have in common. A JobError here says why one stays on the host."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from ai_edge_litert import schema_py_generated as schema

from convdv_golden.errors import JobError
from convdv_golden.networks.model import Binding
from convdv_golden.networks.sizes import Keys
from convdv_golden.numbers.formats import Array

from .graph import Operator, Tensor, names_of

Options: TypeAlias = Any
"""One of the schema's classes of an operator's options, which have no types and no common base."""

_ACTIVATIONS = names_of(schema.ActivationFunctionType)


class Lowered(NamedTuple):
    """Holds an operator as a job. Its type and result are left out, and so is the usual layout, `nhwc`."""

    keys: Keys
    operands: Mapping[str, Tensor]  # in the model's order, whether activations or constants
    constants: Mapping[str, Array]  # in the job's order
    bindings: Mapping[str, Binding] = {}  # those of its operands and its result that are not the layout's usual ones


def operand(operator: Operator, place: int) -> Tensor:
    """Return an input that must be there."""
    if (tensor := operator.operand(place)) is None:
        raise JobError(f"it lacks operand {place}")
    return tensor


def constant(tensor: Tensor, role: str) -> Array:
    """Return the values of a tensor that must be a constant. `role` is what a message calls it."""
    if tensor.data is None:
        raise JobError(f"its {role} is not a constant")
    if (values := tensor.values) is None:
        raise JobError(f"its {role} is {'sparse' if tensor.stored.sparsity else f'of {tensor.type_name}'}")
    return values


def options(operator: Operator, kind: type) -> Options:
    """Return the operator's options. LiteRT takes defaults for any that are absent, or are another operator's."""
    return operator.stored.builtinOptions if isinstance(operator.stored.builtinOptions, kind) else kind()


def activation(given: Options) -> str:
    """Return the name of the fused activation, such as "RELU6" or "NONE"."""
    code = getattr(given, "fusedActivationFunction", schema.ActivationFunctionType.NONE)  # not all options have one
    return _ACTIVATIONS.get(code, str(code))


def float_activation(given: Options) -> Keys:
    """Return the keys of a float job with the fused activation."""
    if activation(given) not in ("NONE", "RELU"):
        raise JobError(f"no float job has the activation {activation(given)}")
    return {"relu": activation(given) == "RELU"}


def image(tensor: Tensor, rank: int = 4) -> Keys:
    """Return the keys of a channels-last tensor's sizes."""
    if len(tensor.shape) != rank:
        raise JobError(f"'{tensor.name}' does not have {rank} axes")
    return {"n": tensor.shape[0], "size": tensor.shape[1:-1], "c": tensor.shape[-1]}


def window(given: Options, rank: int = 4) -> Keys:
    """Return the keys of a window's steps. Options that have no dilation, as a pool's, mean 1."""
    spatial_axes = rank - 2
    axes = "DHW"[-spatial_axes:]
    return {
        "stride": [getattr(given, f"stride{axis}") for axis in axes],
        "dilation": [getattr(given, f"dilation{axis}Factor", 1) for axis in axes],
        "pad": "same" if given.padding == schema.Padding.SAME else 0,
    }
