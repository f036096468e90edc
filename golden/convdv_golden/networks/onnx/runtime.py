"""Runs a model, or one layer of it, in onnxruntime."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import NodeProto

from convdv_golden.errors import located
from convdv_golden.networks.model import Layer, ModelTensor
from convdv_golden.numbers.formats import Array, Arrays

from .graph import Graph
from .sessions import assembled, open_session, refusals


@dataclass(frozen=True)
class OnnxRuntime:
    """Is the `Runtime` of an ONNX model."""

    path: Path
    graph: Graph
    layers: Sequence[Layer]  # without the stopped ones
    programs: Mapping[str, Sequence[NodeProto]]  # the nodes to run for each layer, by its name
    inputs: tuple[str, ...]
    results: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"onnxruntime {onnxruntime.__version__}"

    def run(self, inputs: Arrays) -> dict[str, Array]:
        if any(self.graph.dtype(name) == np.float16 for name in self.results):
            return self._run_in_steps(inputs)
        # Layers can share a node, such as a DequantizeLinear.
        nodes = {tuple(node.output): node for program in self.programs.values() for node in program}
        with located(self.path):
            return self._run(list(nodes.values()), {name: inputs[name] for name in self.inputs}, self.results)

    def _run_in_steps(self, inputs: Arrays) -> dict[str, Array]:
        """Run one layer at a time. In a whole run, onnxruntime would keep float32 between nodes of float16."""
        tensors = dict(inputs)
        for layer in self.layers:
            tensors |= self.run_layer(layer, tensors)
        return {name: tensors[name] if name in tensors else self.graph.value(name) for name in self.results}

    def run_layer(self, layer: Layer, tensors: Arrays) -> dict[str, Array]:
        with located(f"{self.path}: layer '{layer.name}'"):
            return self._run(self.programs[layer.name], {name: tensors[name] for name in layer.reads}, layer.writes)

    def _run(self, nodes: Sequence[NodeProto], inputs: Arrays, outputs: Sequence[str]) -> dict[str, Array]:
        if not outputs:
            return {}
        arrays = {name: np.asarray(values, order="C") for name, values in inputs.items()}
        tensors = {name: ModelTensor(values.shape, values.dtype) for name, values in arrays.items()}
        model = assembled(self.graph.model, nodes, tensors, self.graph.initializers(nodes, outputs), outputs)
        with refusals():
            return dict(zip(outputs, open_session(model, fuses=True).run(list(outputs), arrays), strict=True))
