"""A model's main subgraph, with its tensors and operators linked."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from convdv_golden.networks.model import ModelTensor
from convdv_golden.numbers.formats import Array


def names_of(enum: type) -> dict[int, str]:
    """Return the names of one of the schema's enumerations, by their codes."""
    return {code: name for name, code in vars(enum).items() if name.isupper()}


_TYPES = {code: name.lower() for code, name in names_of(schema.TensorType).items()}
KINDS = names_of(schema.BuiltinOperator)
PACKED_BITS = {"int4": 4, "int2": 2}  # the types that have several codes in a byte
NUMPY_TYPES = (
    *("bool", "float16", "float32", "float64", "complex64", "complex128"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)


@dataclass(frozen=True, eq=False)
class Tensor:
    """Holds a tensor of the main subgraph."""

    index: int
    name: str  # unique
    shape: tuple[int, ...]
    stored: schema.TensorT
    data: bytes | None  # the bytes of a constant

    @property
    def type_name(self) -> str:
        return _TYPES.get(self.stored.type, f"type {self.stored.type}")

    @property
    def is_float(self) -> bool:
        """Whether it is float32, the one float type that becomes a job."""
        return self.type_name == "float32"

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.type_name)

    @property
    def is_activation(self) -> bool:
        """Whether it is neither a constant, which may be empty, nor a recurrent layer's state."""
        return self.data is None and not self.stored.isVariable

    @property
    def values(self) -> Array | None:
        """The values of a constant, or None if it is none or is sparse. Packed codes come as int8."""
        if self.data is None or self.stored.sparsity:
            return None
        count = math.prod(self.shape)
        if bits := PACKED_BITS.get(self.type_name):
            # The first code of a byte is in its low bits. Moved to the top, it is extended by its sign on the way down.
            at_the_top = np.frombuffer(self.data, np.int8)[:, None] << np.arange(8 - bits, -1, -bits, dtype=np.int8)
            return np.asarray(at_the_top >> (8 - bits)).ravel()[:count].reshape(self.shape)
        return (
            np.frombuffer(self.data, self.dtype, count).reshape(self.shape) if self.type_name in NUMPY_TYPES else None
        )

    @property
    def declared(self) -> tuple[int | None, ...]:
        """The shape, with None for each dynamic size."""
        return tuple(None if size < 0 else size for size in listed(self.stored.shapeSignature) or self.shape)

    @property
    def scales(self) -> list[float]:
        return listed(self.stored.quantization and self.stored.quantization.scale)

    @property
    def zeros(self) -> list[int]:
        return listed(self.stored.quantization and self.stored.quantization.zeroPoint)


@dataclass(frozen=True, eq=False)
class Operator:
    """Holds an operator of the main subgraph, with its tensors."""

    name: str  # unique. Operators have none in the file, so it is that of the output, as tools show it.
    kind: str  # such as CONV_2D, or the name of a custom operator
    inputs: tuple[Tensor | None, ...]  # None for an optional one that is left out
    outputs: tuple[Tensor, ...]
    intermediates: tuple[Tensor, ...]
    stored: schema.OperatorT

    @property
    def reads(self) -> tuple[Tensor, ...]:
        """The activations among its inputs, each once."""
        return tuple({tensor.index: tensor for tensor in self.inputs if tensor and tensor.is_activation}.values())

    def operand(self, place: int) -> Tensor | None:
        """Return an input, or None if it is left out."""
        return self.inputs[place] if place < len(self.inputs) else None


@dataclass(frozen=True, eq=False)
class Graph:
    """Holds the operators of the main subgraph, in the order in which they run."""

    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    operators: tuple[Operator, ...]
    stored: schema.ModelT  # for the operator codes and the subgraphs that loops call

    @property
    def written(self) -> tuple[Tensor, ...]:
        return tuple(tensor for operator in self.operators for tensor in operator.outputs)

    @property
    def called_kinds(self) -> set[str]:
        """The kinds of operator in the other subgraphs, which loops and branches call."""
        codes = self.stored.operatorCodes
        operators = [operator for subgraph in self.stored.subgraphs[1:] for operator in subgraph.operators or ()]
        return {KINDS.get(number_of(codes[operator.opcodeIndex]), "") for operator in operators}

    def with_tensors(self, tensors: Iterable[Tensor]) -> "Graph":
        """Return the graph with each of these tensors in the place of the one that has its index."""
        by_index = {tensor.index: tensor for tensor in tensors}

        def renewed(old: tuple[Any, ...]) -> tuple[Any, ...]:
            return tuple(tensor and by_index.get(tensor.index, tensor) for tensor in old)

        operators = (replace(old, inputs=renewed(old.inputs), outputs=renewed(old.outputs)) for old in self.operators)
        return Graph(renewed(self.inputs), renewed(self.outputs), tuple(operators), self.stored)


def number_of(code: schema.OperatorCodeT) -> int:
    """Return the number of an operator's kind. Old files have it in another field, which holds only up to 127."""
    return int(max(code.builtinCode, code.deprecatedBuiltinCode))


def forms(tensors: Iterable[Tensor]) -> dict[str, ModelTensor]:
    """Return the shape and type of each tensor, by name."""
    return {tensor.name: ModelTensor(tensor.shape, tensor.dtype) for tensor in tensors}


def listed(vector: Any) -> list[Any]:
    """Return a vector of numbers as a list. The schema classes give an absent one as None."""
    return [] if vector is None else list(np.asarray(vector).tolist())
