"""Runs a graph, or one operator of it, on LiteRT's reference kernels."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from convdv_golden.errors import JobError, located
from convdv_golden.networks.model import Layer, changed_shape
from convdv_golden.networks.shapes import Sample
from convdv_golden.numbers.formats import Array, Arrays

from .flatbuffer import packed
from .graph import Graph, Operator, Tensor, forms

_workers: dict[int, "subprocess.Popen[bytes]"] = {}  # by our process id, since a fork must not share its parent's
_lock = threading.Lock()


@dataclass(frozen=True)
class LiteRT:
    """Is the `Runtime` of a TFLite model."""

    path: Path
    whole: Graph  # as in the file
    layers: Graph  # with an operator for each layer

    @property
    def name(self) -> str:
        return f"LiteRT {version('ai-edge-litert')}"

    def run(self, inputs: Arrays) -> dict[str, Array]:
        with located(self.path):
            own = {tensor.index for tensor in self.whole.written}
            wanted = [tensor for tensor in self.layers.written if tensor.index in own]
            tensors = _run(self.whole, inputs, (*wanted, *self.whole.outputs))
            for operator in self.layers.operators:
                if operator.outputs[0].index not in own:  # it is the part in front of a fused activation
                    tensors |= run_operator(self.layers, operator, {**inputs, **tensors})
            return tensors

    def run_layer(self, layer: Layer, tensors: Arrays) -> dict[str, Array]:
        operator = next(operator for operator in self.layers.operators if operator.name == layer.name)
        with located(self.path):
            return run_operator(self.layers, operator, tensors)


def run_operator(graph: Graph, operator: Operator, tensors: Arrays) -> dict[str, Array]:
    """Return what one operator of the graph writes, from the arrays that it reads."""
    with located(f"layer '{operator.name}'"):
        return _run(Graph(operator.reads, operator.outputs, (operator,), graph.stored), tensors, operator.outputs)


def settled_shapes(graph: Graph, sample: Sample) -> list[Tensor]:
    """Return what the operators write, in the shapes that follow from the inputs. The file's own may be stale."""
    content, places = _exposing(graph, graph.written)
    shapes = _ask("shapes", content, [places[tensor.index] for tensor in graph.written])
    if shapes is None:
        shapes = [values.shape for values in _results(graph, sample(forms(graph.inputs)), graph.written)]
    return [replace(tensor, shape=shape) for tensor, shape in zip(graph.written, shapes, strict=True)]


def _exposing(graph: Graph, wanted: Sequence[Tensor]) -> tuple[bytes, dict[int, int]]:
    """Pack the graph with the wanted tensors as its outputs. LiteRT drops the results of a loop that nothing reads."""
    return packed(replace(graph, outputs=tuple({tensor.index: tensor for tensor in wanted}.values())))


def _results(graph: Graph, arrays: Arrays, wanted: Sequence[Tensor]) -> list[Array]:
    for tensor in graph.inputs:
        _check_input(tensor, arrays)
    content, places = _exposing(graph, wanted)
    inputs = {places[tensor.index]: np.asarray(arrays[tensor.name], order="C") for tensor in graph.inputs}
    return list(_ask("run", content, inputs, [places[tensor.index] for tensor in wanted]))


def _run(graph: Graph, arrays: Arrays, wanted: Sequence[Tensor]) -> dict[str, Array]:
    results = _results(graph, arrays, wanted)
    for tensor, values in zip(wanted, results, strict=True):
        if values.shape != tensor.shape:
            raise changed_shape(tensor.name, values.shape, tensor.shape)
    return {tensor.name: values for tensor, values in zip(wanted, results, strict=True)}


def _check_input(tensor: Tensor, arrays: Arrays) -> None:
    if tensor.name not in arrays:
        raise JobError(f"input '{tensor.name}' is missing")
    values = arrays[tensor.name]
    if (values.dtype, values.shape) != (tensor.dtype, tensor.shape):
        raise JobError(
            f"input '{tensor.name}' must be {tensor.dtype} {list(tensor.shape)}, "
            f"not {values.dtype} {list(values.shape)}"
        )


def _ask(function: str, *arguments: Any) -> Any:
    """Call a function of worker.py in its process, and return the answer."""
    with _lock:
        worker = _worker()
        assert worker.stdin and worker.stdout
        try:
            pickle.dump((function, arguments), worker.stdin)
            worker.stdin.flush()
            error, answer = pickle.load(worker.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            _stop()
            raise JobError(
                f"LiteRT crashed on it (status {worker.returncode}): the model is damaged, or too large for the memory"
            ) from None
        except BaseException:  # the answer would go to the next question
            _stop()
            raise
    if error:
        raise JobError(f"LiteRT cannot run it: {error}")
    return answer


def _worker() -> "subprocess.Popen[bytes]":
    """Return this process's worker, which is started when it is first needed."""
    if os.getpid() not in _workers:
        _workers[os.getpid()] = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("worker.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
    return _workers[os.getpid()]


@atexit.register
def _stop() -> None:
    if worker := _workers.pop(os.getpid(), None):
        with suppress(OSError), worker:
            worker.kill()
