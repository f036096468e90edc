"""Puts equal standard nodes in place of those that onnxruntime cannot run, or whose integers it would keep hidden."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count

import numpy as np
from numpy.typing import ArrayLike
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from convdv_golden.numbers.formats import Array

from .nodes import DEQUANTISE, QUANTISE, attributes, input_at, operator_of, reads, stored_values

Range = tuple[int, int]  # the lowest and the highest code

# The types that take less than a byte, each with the type that holds it and its range.
_NIBBLES = {TensorProto.INT4: (np.int8, (-8, 7)), TensorProto.UINT4: (np.uint8, (0, 15))}
_INTEGER_CLIP = 12  # the first operator set whose Clip takes integers


class Rewriter:
    """Changes a model in place, and remembers what the new nodes no longer show.

    Attributes:
        hidden: The tensors inside what replaces one node, which no layer writes.
        operators: The operator that a result came from, where the node that now writes it is only its last step.
        ranges: The codes that a tensor can have, where they are fewer than its type holds.
    """

    def __init__(self, model: ModelProto) -> None:
        self.model = model
        self.hidden: set[str] = set()
        self.operators: dict[str, str] = {}
        self.ranges: dict[str, Range] = {}
        graph = model.graph
        self._stored = {tensor.name: tensor for tensor in graph.initializer}
        for node in graph.node:
            if operator_of(node) == "Constant" and isinstance(value := attributes(node).get("value"), TensorProto):
                self._stored |= dict.fromkeys(node.output, value)
        self._taken = {*self._stored, *(value.name for value in graph.input)}
        self._taken.update(name for node in graph.node for name in node.output)
        self._numbers = count()

    def fresh_name(self, *preferred: str) -> str:
        """Return a name that nothing has. Without a `preferred` one, the tensor is hidden."""
        name = self._free_name(preferred)
        if not preferred:
            self.hidden.add(name)
        return name

    def _free_name(self, preferred: Iterable[str]) -> str:
        names = chain(preferred, (f"convdv_step_{number}" for number in self._numbers))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name

    def constant(self, values: ArrayLike) -> str:
        """Add a constant, and return its name."""
        name = self._free_name(())
        self.model.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def stored(self, name: str) -> Array | None:
        """Return a tensor's values, if the file has them."""
        return stored_values(self._stored[name]) if name in self._stored else None

    def replace_nodes(self, replacement: Callable[["Rewriter", NodeProto], Sequence[NodeProto] | None]) -> None:
        """Put in place of each node those that `replacement` gives for it, if it gives any."""
        nodes = [new for node in self.model.graph.node for new in replacement(self, node) or [node]]
        del self.model.graph.node[:]
        self.model.graph.node.extend(nodes)

    def widen_nibbles(self) -> None:
        """Hold 4-bit tensors in bytes, unless anything but quantisers reads them. A Clip keeps results in range."""
        graph = self.model.graph
        opset = max(entry.version for entry in self.model.opset_import)
        stored = {tensor.name: tensor for tensor in graph.initializer if tensor.data_type in _NIBBLES}
        quantisers = [node for node in graph.node if operator_of(node) == QUANTISE and input_at(node, 2) in stored]
        narrow = {*stored, *(name for node in quantisers for name in node.output)}
        readers = {operator_of(node) for node in graph.node if narrow.intersection(reads(node))}
        if not readers <= {QUANTISE, DEQUANTISE} or narrow.intersection(value.name for value in graph.output):
            return
        if quantisers and opset < _INTEGER_CLIP:
            return
        for node in quantisers:
            holder, ends = _NIBBLES[stored[node.input[2]].data_type]
            codes = node.output[0]
            node.output[0] = self.fresh_name(f"{codes}_unclipped")
            kept = [attribute for attribute in node.attribute if attribute.name != "output_dtype"]
            del node.attribute[:]
            node.attribute.extend(kept)
            limits = [self.constant(holder(end)) for end in ends]
            graph.node.append(helper.make_node("Clip", [node.output[0], *limits], [codes]))
        for name, tensor in stored.items():
            holder, self.ranges[name] = _NIBBLES[tensor.data_type]
            tensor.CopyFrom(numpy_helper.from_array(stored_values(tensor).astype(holder), name))
