"""Jobs in the making, and what all operators read of their nodes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from onnx import NodeProto

from convdv_golden.errors import JobError
from convdv_golden.networks.model import Binding
from convdv_golden.networks.sizes import Keys
from convdv_golden.numbers.formats import Array

from .graph import Graph
from .nodes import attributes, input_at

X_SCALE = 1  # its place among the inputs of a QLinear operator


class Draft(NamedTuple):
    """Holds a job in the making.

    Attributes:
        keys: Its keys.
        operands: The model's tensors among its inputs, by the job's names. They may be constants.
        constants: Its other inputs, in its own order.
        computed: The name of the tensor for each key that the model computes.
    """

    keys: Keys
    operands: Mapping[str, Binding]
    constants: Mapping[str, Array] = {}
    computed: Mapping[str, str] = {}

    def adding(self, keys: Mapping[str, object], **constants: Array) -> "Draft":
        """Return the draft with more keys and constants."""
        return self._replace(keys={**self.keys, **keys}, constants={**self.constants, **constants})


def with_input(keys: Keys, role: str, name: str, **constants: Array) -> Draft:
    """Return the draft of a job that reads one tensor of the model, in the layout that the keys give."""
    return Draft(keys, {role: Binding(name, keys.get("layout") == "nhwc")}, constants)


def scalar(graph: Graph, node: NodeProto, place: int) -> Any:
    """Return a scale or a zero point as a NumPy scalar of its own type. One that is left out is 0."""
    name = input_at(node, place)
    if not name:
        return np.int8(0)
    values = np.unique(graph.value(name))
    if len(values) != 1:
        raise JobError(f"'{name}' differs between channels, and a job has one zero point for a tensor")
    return values[0]


def image(graph: Graph, node: NodeProto, name: str) -> tuple[Keys, list[int]]:
    """Return the keys of a tensor's batch, channels and layout, and its spatial size."""
    n, *rest = graph.shape(name)
    if attributes(node).get("channels_last"):
        return {"n": n, "c": rest[-1], "layout": "nhwc"}, rest[:-1]
    return {"n": n, "c": rest[0]}, rest[1:]
