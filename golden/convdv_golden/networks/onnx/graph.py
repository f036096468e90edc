"""A model's graph, with the shape and type of every tensor and the value of every constant."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from convdv_golden.errors import JobError
from convdv_golden.networks.model import ModelTensor
from convdv_golden.numbers.formats import Array

from .nodes import (
    CONTRIB,
    DEQUANTISE,
    NUMPY_TYPES,
    QUANTISE,
    constant_names,
    free_names,
    in_order,
    input_at,
    operator_of,
    reads,
    stored_values,
    writes,
)
from .rewriting import Range, Rewriter
from .survey import Survey


class Quantisation(NamedTuple):
    """Holds what turns a tensor's codes into real values: scale * (code - zero)."""

    scale: Array
    zero: Array


class Graph:
    """Knows the shape and type of every tensor of a model, and the value of every constant.

    Attributes:
        nodes: The nodes that can run, each after those that it reads from.
        outputs: The model's outputs among their results, and the activations that stopped nodes read.
        tensors: The shape and type of each tensor, without sequences and the types that NumPy lacks.
        constants: The names of what does not depend on the model's inputs.
        producer: The node that writes each name.
        consumers: The nodes that read each name.
        operators: The model's own operator for each result whose node was replaced by several.
    """

    def __init__(self, rewriter: Rewriter, inputs: Mapping[str, ModelTensor], survey: Survey) -> None:
        self.model = rewriter.model
        self.operators = rewriter.operators
        self.nodes = survey.nodes
        self.constants = constant_names(self.model, self.nodes)
        self.tensors = {name: form for name, form in survey.tensors.items() if name not in rewriter.hidden}
        self.tensors |= inputs
        self._ranges = dict(rewriter.ranges)
        self._stored = {tensor.name: tensor for tensor in self.model.graph.initializer}
        self._values = {name: survey.values[name] for name in self.constants & self.tensors.keys() & {*survey.values}}
        self._numbers = count()
        self._link()
        own_outputs = [value.name for value in self.model.graph.output if not survey.is_missing(value.name)]
        read_in_vain = [name for node, _ in survey.stopped for name in reads(node)]
        for name, tensor in self._stored.items():
            is_used = name in self.consumers or name in own_outputs or name in read_in_vain
            if tensor.data_type in NUMPY_TYPES and is_used:
                self._keep(name, stored_values(tensor))
        for name in own_outputs:
            if name not in self.tensors:
                raise JobError(f"output '{name}' is not a tensor of numbers that NumPy can hold")
        last_results = [name for name in read_in_vain if name in self.tensors and name not in self.constants]
        self.outputs = tuple(dict.fromkeys((*own_outputs, *last_results)))
        self._merge_twin_quantisers()

    def _link(self) -> None:
        self.producer = {name: node for node in self.nodes for name in writes(node)}
        self.consumers: dict[str, list[NodeProto]] = defaultdict(list)
        for node in self.nodes:
            for name in reads(node):
                self.consumers[name].append(node)

    def _merge_twin_quantisers(self) -> None:
        """Where tools gave each reader of a tensor a QuantizeLinear of its own, make all but the first copies."""
        for name, readers in list(self.consumers.items()):
            twins = [node for node in readers if operator_of(node) == QUANTISE and node.input[0] == name]
            for twin in twins[1:]:
                if name not in self.constants and self.same_quantisation(twins[0], twin):
                    self.consumers[name] = [node for node in self.consumers[name] if node is not twin]
                    twin.CopyFrom(helper.make_node("Identity", twins[0].output, twin.output, twin.name))
                    self.consumers[twins[0].output[0]].append(twin)

    def round_result(self, node: NodeProto, like: NodeProto) -> None:
        """Put a QuantizeLinear and a DequantizeLinear after the node, with the quantisation of `like`."""
        result = node.output[0]
        scale, zero = self.quantisation(like)
        parameters = [self.constant(scale.reshape(())), self.constant(zero.reshape(()))]
        unrounded = self.fresh_name()
        codes = self.fresh_name(f"{result}_quantised")
        self.tensors |= {unrounded: self.tensors[result], codes: ModelTensor(self.shape(result), zero.dtype)}
        if like.op_type == DEQUANTISE:
            self._ranges[codes] = self.code_range(like.input[0])
        node.name = node.name or result  # a layer without a name goes by its result
        node.output[0] = unrounded
        after = next(place for place, other in enumerate(self.nodes, 1) if other is node)
        self.nodes[after:after] = [
            helper.make_node(QUANTISE, [unrounded, *parameters], [codes], domain=like.domain),
            helper.make_node(DEQUANTISE, [codes, *parameters], [result], f"{result}_dequantised", domain=like.domain),
        ]
        self._link()

    def dequantise_instead(self, node: NodeProto, codes: str, like: NodeProto, axis: int) -> None:
        """Turn a node into a DequantizeLinear of `codes` along `axis`, with the quantisation of `like`."""
        inputs = [codes, *like.input[1:]]
        node.CopyFrom(helper.make_node(DEQUANTISE, inputs, node.output, node.name, domain=CONTRIB, axis=axis))
        self._link()

    def _keep(self, name: str, values: Array) -> None:
        self._values[name] = values
        self.tensors[name] = ModelTensor(values.shape, values.dtype)

    def shape(self, name: str) -> tuple[int, ...]:
        return self.tensors[name].shape

    def dtype(self, name: str) -> np.dtype[Any]:
        """Return a tensor's type, or `object` for what is no tensor of numbers."""
        return self.tensors[name].dtype if name in self.tensors else np.dtype(object)

    def holds_integers(self, name: str) -> bool:
        return self.dtype(name).kind in "iu"

    def code_range(self, name: str) -> Range:
        """Return the lowest and the highest code that an integer tensor can have, by its type or by a Clip of it."""
        if name in self._ranges:
            return self._ranges[name]
        whole = np.iinfo(self.dtype(name))
        ends = [int(whole.min), int(whole.max)]
        source = self.producer.get(name)
        if source is not None and operator_of(source) == "Clip":
            for side in range(2):
                if self.has_value(limit := input_at(source, 1 + side)):
                    ends[side] = self.value(limit).item()
        return min(ends), ends[1]  # where the limits cross, all values become the upper one

    def has_value(self, name: str) -> bool:
        return name in self._values

    def value(self, name: str) -> Array:
        """Return a constant's values, or raise JobError."""
        if name not in self._values:
            raise JobError(f"'{name}' is not a constant, but changes with the model's input")
        return self._values[name]

    def fresh_name(self, *preferred: str) -> str:
        """Return a name that nothing has: the first such of `preferred`, or a numbered one."""
        names = chain(preferred, (f"convdv_{number}" for number in self._numbers))
        return next(name for name in names if name not in self.tensors and name not in self.producer)

    def constant(self, values: ArrayLike, codes: Range | None = None) -> str:
        """Add a constant, and return its name. `codes` is its range, if that is not its type's."""
        name = self.fresh_name()
        if codes:
            self._ranges[name] = codes
        self._keep(name, np.asarray(values))
        self.constants.add(name)
        return name

    def initializers(self, nodes: Sequence[NodeProto], outputs: Iterable[str]) -> list[TensorProto]:
        """Return the constants that a model of just these nodes and outputs must store."""
        names = dict.fromkeys((*free_names(nodes), *(name for name in outputs if name not in self.producer)))
        return [
            self._stored[name] if name in self._stored else numpy_helper.from_array(self._values[name], name)
            for name in names
            if name in self._stored or name in self._values
        ]

    def only_reader(self, name: str) -> NodeProto | None:
        """Return the one node that reads a tensor, as its first input, unless the tensor is an output too."""
        readers = self.consumers[name]
        return readers[0] if len(readers) == 1 and name not in self.outputs and readers[0].input[0] == name else None

    def dequantiser(self, name: str) -> NodeProto | None:
        """Return the DequantizeLinear that writes a tensor, if one does."""
        node = self.producer.get(name)
        return node if node is not None and operator_of(node) == DEQUANTISE else None

    def quantiser(self, name: str) -> NodeProto | None:
        """Return the QuantizeLinear that is a tensor's only reader, if there is one."""
        node = self.only_reader(name)
        return node if node is not None and operator_of(node) == QUANTISE else None

    def quantisation(self, node: NodeProto) -> Quantisation:
        """Return the scale and zero point of a QuantizeLinear or DequantizeLinear."""
        scale = self.value(node.input[1])
        if zero := input_at(node, 2):
            return Quantisation(scale, self.value(zero))
        codes = node.output[0] if node.op_type == QUANTISE else node.input[0]
        return Quantisation(scale, np.zeros(scale.shape, self.dtype(codes)))

    def same_quantisation(self, one: NodeProto, other: NodeProto) -> bool:
        """Return whether two nodes have one and the same positive scale, and the same zero point of the same type."""
        try:
            first = self.quantisation(one)
            second = self.quantisation(other)
        except JobError:
            return False
        if any(values.size != 1 for values in (*first, *second)) or first.zero.dtype != second.zero.dtype:
            return False
        return bool(0 < first.scale.item() == second.scale.item() and first.zero.item() == second.zero.item())

    def with_sources(self, nodes: Sequence[NodeProto], *, keeps_quantisation: bool) -> list[NodeProto]:
        """Add the nodes that make the inputs which cannot pass between layers and, if asked, the dequantising nodes."""

        def is_inside(name: str) -> bool:
            is_kept = keeps_quantisation and self.dequantiser(name) is not None
            return name in self.producer and (name not in self.tensors or is_kept)

        nodes = list(nodes)
        while missing := next(filter(is_inside, free_names(nodes)), ""):
            nodes.append(self.producer[missing])
        return in_order(nodes)

    def activations_read(self, nodes: Sequence[NodeProto]) -> tuple[str, ...]:
        """Return what some nodes read from outside, without constants."""
        return tuple(name for name in free_names(nodes) if name not in self.constants)
