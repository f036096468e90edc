"""Builds short chains of standard nodes."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import NodeProto, helper


class Names(Protocol):
    """Gives out the names of a model's new tensors."""

    def fresh_name(self, *preferred: str) -> str:
        """Return a name that nothing has."""

    def constant(self, values: ArrayLike) -> str:
        """Add a constant, and return its name."""


class Program:
    """Collects nodes. It moves and limits codes as floats, which is exact and serves every operator set."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self.nodes: list[NodeProto] = []

    def add(self, operator: str, *inputs: str, output: str = "", **given: Any) -> str:
        """Add a node with the `given` attributes, and return the name of its output."""
        output = output or self.names.fresh_name()
        self.nodes.append(helper.make_node(operator, inputs, [output], **given))
        return output

    def cast(self, name: str, dtype: DTypeLike, output: str = "") -> str:
        return self.add("Cast", name, output=output, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def floats(self, name: str) -> str:
        return self.cast(name, np.float32)

    def number(self, value: float) -> str:
        return self.names.constant(np.float32(value))

    def limited(self, name: str, low: float, high: float) -> str:
        """Add the nodes that keep floats between two limits."""
        return self.add("Min", self.add("Max", name, self.number(low)), self.number(high))
