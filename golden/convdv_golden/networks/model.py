"""A trained model as its readers give it: layers in order, each a job where one can express it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from convdv_golden.errors import JobError
from convdv_golden.jobs.job import Job
from convdv_golden.numbers.formats import Array, Arrays

ORDER_MATTERS = "its float result is quantised later, where a sum in another order could change a step"


class ModelTensor(NamedTuple):
    """The shape and type of a tensor, as the model has them."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Binding(NamedTuple):
    """Ties an array of a job to a tensor of the model. The job's layout has the bytes in the model's order."""

    name: str
    channels_last: bool = False
    broadcast_to: tuple[int, ...] | None = None  # a shape in the model's order, for an operand that is repeated

    def for_job(self, values: Array, shape: tuple[int, ...]) -> Array:
        """The model's array in the logical order and `shape` of the job."""
        if self.broadcast_to is not None:
            values = np.broadcast_to(values, self.broadcast_to).copy()
        if not self.channels_last:
            return values.reshape(shape)
        return np.moveaxis(values.reshape(shape[0], *shape[2:], shape[1]), -1, 1)

    def for_model(self, values: Array, shape: tuple[int, ...]) -> Array:
        """The job's array in the order and `shape` of the model."""
        return (np.moveaxis(values, 1, -1) if self.channels_last else values).reshape(shape)


@dataclass(frozen=True)
class Layer:
    """One operator of a model, with the activation and the quantisation nodes that are folded into it."""

    name: str  # as in the model, and unique
    operator: str
    reads: tuple[str, ...]  # activations, without constants
    writes: tuple[str, ...]
    job: Job | None = None
    bindings: Mapping[str, Binding] = field(default_factory=dict)  # by the keys of `job.inputs` and `job.results`
    constants: Arrays = field(default_factory=dict)  # the job's other inputs
    why_host: str = ""  # where there is no job
    is_view: bool = False  # it gives the bytes of its one input another shape
    slack: int = 0  # the steps by which a right integer result may be off, as a softmax's may
    host_macs: int | None = 0  # the multiply-adds of a layer without a job; None if they cannot be counted

    @property
    def macs(self) -> int | None:
        """The multiply-adds of its convolution or matrix products, or None if they cannot be counted."""
        return self.job.macs if self.job else self.host_macs


def view_layer(name: str, operator: str, reads: tuple[str, ...], writes: tuple[str, ...]) -> Layer:
    return Layer(name, operator, reads, writes, why_host="it only changes the shape", is_view=True)


def changed_shape(name: str, found: tuple[int, ...], known: tuple[int, ...]) -> JobError:
    return JobError(
        f"the shape of tensor '{name}' depends on the input's values: it is {list(found)} in this run, "
        f"and was {list(known)} when the model was read"
    )


class Runtime(Protocol):
    """The model's own runtime, set up to give the bits that the manual promises."""

    @property
    def name(self) -> str: ...

    def run(self, inputs: Arrays) -> dict[str, Array]:
        """The whole model, by itself: its outputs and every tensor that a layer writes."""

    def run_layer(self, layer: Layer, tensors: Arrays) -> dict[str, Array]:
        """What any one layer writes, from the arrays that it reads."""


@dataclass(frozen=True)
class Model:
    """Every shape is known, since a model is read for inputs of one shape."""

    path: Path
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    tensors: Mapping[str, ModelTensor]  # the inputs, and all that the layers write
    layers: tuple[Layer, ...]
    runtime: Runtime
    open_inputs: tuple[str, ...] = ()  # which store one shape, and take others too

    def job_inputs(self, layer: Layer, job: Job, read: Arrays) -> dict[str, Array]:
        """All inputs of `job`, which is the layer's in any layout, from the tensors that the layer reads."""
        inputs = dict(layer.constants)
        for key, binding in layer.bindings.items():
            if key in job.inputs:
                values, known = read[binding.name], self.tensors[binding.name].shape
                if values.shape != known:
                    raise changed_shape(binding.name, values.shape, known)
                inputs[key] = binding.for_job(values, job.inputs[key].shape)
        return inputs

    def written_by(self, layer: Layer, results: Arrays) -> dict[str, Array]:
        """The model's tensors among the results of the layer's job."""
        written = {}
        for key, binding in layer.bindings.items():
            if key in results:
                shape, dtype = self.tensors[binding.name]
                written[binding.name] = binding.for_model(results[key], shape).astype(dtype, order="C")
        return written
