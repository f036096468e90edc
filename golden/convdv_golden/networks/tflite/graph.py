"""A model's main subgraph, with its tensors and operators linked."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from convdv_golden.networks.model import ModelTensor
from convdv_golden.numbers.formats import Array


def names_of(enum: type) -> dict[int, str]:
    return {code: name for name, code in vars(enum).items() if name.isupper()}


_TYPES = {code: name.lower() for code, name in names_of(schema.TensorType).items()}
_KINDS = names_of(schema.BuiltinOperator)
NUMPY_TYPES = (
    *("bool", "float16", "float32", "float64", "complex64", "complex128"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)


@dataclass(frozen=True, eq=False)
class Tensor:
    index: int
    name: str  # unique
    shape: tuple[int, ...]
    stored: Any  # the schema's TensorT
    data: bytes | None  # of a constant

    @property
    def type_name(self) -> str:
        return _TYPES.get(self.stored.type, f"type {self.stored.type}")

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.type_name)

    @property
    def is_activation(self) -> bool:
        """Neither a constant, which may be empty, nor a recurrent layer's state."""
        return self.data is None and not self.stored.isVariable

    @property
    def values(self) -> Array | None:
        """A constant, unless it is sparse or packed."""
        if self.data is None or self.stored.sparsity or self.type_name not in NUMPY_TYPES:
            return None
        return np.frombuffer(self.data, self.dtype, int(np.prod(self.shape))).reshape(self.shape)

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
    name: str  # unique. Operators have none in the file, so it is that of the output, as tools show it.
    kind: str  # such as CONV_2D
    inputs: tuple[Tensor | None, ...]  # None for an optional one that is left out
    outputs: tuple[Tensor, ...]
    intermediates: tuple[Tensor, ...]
    stored: Any  # the schema's OperatorT

    @property
    def reads(self) -> tuple[Tensor, ...]:
        return tuple({tensor.index: tensor for tensor in self.inputs if tensor and tensor.is_activation}.values())

    def operand(self, place: int) -> Tensor | None:
        return self.inputs[place] if place < len(self.inputs) else None


@dataclass(frozen=True, eq=False)
class Graph:
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    operators: tuple[Operator, ...]
    stored: Any  # the schema's ModelT, for the operator codes and the subgraphs that loops call

    @property
    def written(self) -> tuple[Tensor, ...]:
        return tuple(tensor for operator in self.operators for tensor in operator.outputs)

    @property
    def called_kinds(self) -> set[str]:
        """The kinds of operator in the other subgraphs, which loops and branches call."""
        codes = self.stored.operatorCodes
        called = (codes[one.opcodeIndex] for graph in self.stored.subgraphs[1:] for one in graph.operators or ())
        return {_KINDS.get(max(code.builtinCode, code.deprecatedBuiltinCode), "") for code in called}

    def with_tensors(self, tensors: Iterable[Tensor]) -> "Graph":
        """With each of them in the place of the tensor that has its index."""
        by_index = {tensor.index: tensor for tensor in tensors}

        def renewed(old: tuple[Any, ...]) -> tuple[Any, ...]:
            return tuple(tensor and by_index.get(tensor.index, tensor) for tensor in old)

        operators = (replace(one, inputs=renewed(one.inputs), outputs=renewed(one.outputs)) for one in self.operators)
        return Graph(renewed(self.inputs), renewed(self.outputs), tuple(operators), self.stored)


def forms(tensors: Iterable[Tensor]) -> dict[str, ModelTensor]:
    return {tensor.name: ModelTensor(tensor.shape, tensor.dtype) for tensor in tensors}


def listed(vector: Any) -> list[Any]:
    """A vector of numbers, which the schema classes give as None where it is absent."""
    return [] if vector is None else list(np.asarray(vector).tolist())
