"""What the operators that become jobs have in common. A JobError here says why one stays on the host."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ai_edge_litert import schema_py_generated as schema

from convdv_golden.errors import JobError
from convdv_golden.networks.sizes import Keys
from convdv_golden.numbers.formats import Array

from .graph import Operator, Tensor, names_of

_ACTIVATIONS = names_of(schema.ActivationFunctionType)


class Lowered(NamedTuple):
    """An operator as a job. Its type and result are left out, and so is the usual layout, `nhwc`."""

    keys: Keys
    operands: Mapping[str, Tensor]  # in the model's order, whether activations or constants
    constants: Mapping[str, Array]  # in the job's order


def operand(operator: Operator, place: int) -> Tensor:
    if (tensor := operator.operand(place)) is None:
        raise JobError(f"it lacks operand {place}")
    return tensor


def constant(tensor: Tensor, role: str) -> Array:
    if tensor.data is None:
        raise JobError(f"its {role} is not a constant")
    if (values := tensor.values) is None:
        raise JobError(f"its {role} is {'sparse' if tensor.stored.sparsity else f'of {tensor.type_name}'}")
    return values


def options(operator: Operator, kind: type) -> Any:
    """LiteRT takes defaults for options that are absent, and for those of another operator."""
    return operator.stored.builtinOptions if isinstance(operator.stored.builtinOptions, kind) else kind()


def activation(given: Any) -> str:
    code = getattr(given, "fusedActivationFunction", schema.ActivationFunctionType.NONE)  # not all options have one
    return _ACTIVATIONS.get(code, str(code))


def float_activation(given: Any) -> Keys:
    if activation(given) not in ("NONE", "RELU"):
        raise JobError(f"no float job has the activation {activation(given)}")
    return {"relu": activation(given) == "RELU"}


def image(tensor: Tensor, rank: int = 4) -> Keys:
    if len(tensor.shape) != rank:
        raise JobError(f"'{tensor.name}' does not have {rank} axes")
    return {"n": tensor.shape[0], "size": tensor.shape[1:-1], "c": tensor.shape[-1]}


def window(given: Any, rank: int = 4) -> Keys:
    """Options that have no dilation, as a pool's, mean 1."""
    axes = "DHW"[2 - rank :]
    return {
        "stride": [getattr(given, f"stride{axis}") for axis in axes],
        "dilation": [getattr(given, f"dilation{axis}Factor", 1) for axis in axes],
        "pad": "same" if given.padding == schema.Padding.SAME else 0,
    }
