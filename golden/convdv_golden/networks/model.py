"""A trained model as its readers give it: layers in order, each a job where one can express it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from convdv_golden.errors import JobError
from convdv_golden.jobs.job import Job
from convdv_golden.numbers.formats import Array, Arrays

ORDER_MATTERS = "its float result is quantised later, where a sum in another order could change a step"


class ModelTensor(NamedTuple):
    """Holds the shape and type of a tensor, as the model has them."""

    shape: tuple[int, ...]
    dtype: np.dtype[np.generic]


class HostScaling(NamedTuple):
    """Turns a job's sums into codes in float64, with ties away from zero, which no rule of a job does."""

    factors: Array  # one, or one for each index of the model's last axis
    zero: int
    clamp: tuple[int, int]

    def codes(self, sums: Array) -> Array:
        scaled = sums * self.factors
        whole = np.trunc(scaled)
        away = np.sign(scaled) * (np.abs(scaled - whole) >= 0.5)
        return np.asarray(np.clip(whole + away + self.zero, *self.clamp))


class Binding(NamedTuple):
    """Ties an array of a job to a tensor of the model. The job's layout has the bytes in the model's order.

    Attributes:
        name: The model's name for the tensor.
        channels_last: Whether the job's axis 1 is the model's last. It holds an image's channels, or the rows of
            matrices that are stored transposed.
        broadcast_to: For an operand that is repeated, the shape that it gets, in the model's order.
        scaling: For a result, what the host still does to the job's. The tensor then has no form `for_job`.
    """

    name: str
    channels_last: bool = False
    broadcast_to: tuple[int, ...] | None = None
    scaling: HostScaling | None = None

    def for_job(self, values: Array, shape: tuple[int, ...]) -> Array:
        """Return the model's array in the logical order and `shape` of the job, which holds any float as float32."""
        if values.dtype == np.float16:
            values = values.astype(np.float32)
        if self.broadcast_to is not None:
            values = np.broadcast_to(values, self.broadcast_to).copy()
        if not self.channels_last:
            return values.reshape(shape)
        return np.moveaxis(values.reshape(shape[0], *shape[2:], shape[1]), -1, 1)

    def for_model(self, values: Array, shape: tuple[int, ...]) -> Array:
        """Return the job's array in the order and `shape` of the model."""
        values = (np.moveaxis(values, 1, -1) if self.channels_last else values).reshape(shape)
        return self.scaling.codes(values) if self.scaling else values


@dataclass(frozen=True)
class Layer:
    """Holds one operator of a model, with the activation and the quantisation nodes that are folded into it.

    Attributes:
        name: Its name in the model, made unique.
        operator: The model's name for what it does.
        reads: The activations that it reads, without constants.
        writes: The tensors that it writes.
        job: The job that computes it, if one can.
        bindings: The model's tensors among the job's arrays, by the keys of `job.inputs` and `job.results`.
        constants: The job's other inputs.
        why_host: Why there is no job, if there is none.
        is_view: Whether it only gives the bytes of its one input another shape.
        slack: The steps by which a right integer result may be off, as a softmax's may.
        host_macs: The multiply-adds of a layer without a job, or None if they cannot be counted.
        settled_job: If keys of the job are computed by the model, as a dynamic zero point is, this gives the job for
            the tensors that the layer has read. `job` then has the same shapes, and typical values for those keys.
        is_stopped: Whether nothing can run it, as with a custom operator and all that depends on one. `why_host` says
            why, and it writes nothing.
    """

    name: str
    operator: str
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    job: Job | None = None
    bindings: Mapping[str, Binding] = field(default_factory=dict)
    constants: Arrays = field(default_factory=dict)
    why_host: str = ""
    is_view: bool = False
    slack: int = 0
    host_macs: int | None = 0
    settled_job: Callable[[Arrays], Job] | None = None
    is_stopped: bool = False

    @property
    def macs(self) -> int | None:
        """The multiply-adds of its convolution or matrix products, or None if they cannot be counted."""
        return self.job.macs if self.job else self.host_macs


def view_layer(name: str, operator: str, reads: tuple[str, ...], writes: tuple[str, ...]) -> Layer:
    """Return a layer that only changes a tensor's shape."""
    return Layer(name, operator, reads, writes, why_host="it only changes the shape", is_view=True)


def stopped_layer(name: str, operator: str, reads: tuple[str, ...], why: str, macs: int | None) -> Layer:
    """Return a layer that nothing can run."""
    return Layer(name, operator, reads, (), why_host=why, host_macs=macs, is_stopped=True)


def changed_shape(name: str, found: tuple[int, ...], known: tuple[int, ...]) -> JobError:
    """Return the error for a tensor whose shape is not the one that it had when the model was read."""
    return JobError(
        f"the shape of tensor '{name}' depends on the input's values: it is {list(found)} in this run, "
        f"and was {list(known)} when the model was read"
    )


class Runtime(Protocol):
    """Runs a model in its own format's runtime, set up to give the bits that the manual promises."""

    @property
    def name(self) -> str:
        """The runtime's name and version, for messages."""

    def run(self, inputs: Arrays) -> dict[str, Array]:
        """Run the whole model, and return its outputs and every tensor that a layer writes."""

    def run_layer(self, layer: Layer, tensors: Arrays) -> dict[str, Array]:
        """Return what one layer writes, from the arrays that it reads."""


@dataclass(frozen=True)
class NoRuntime:
    """Is the `Runtime` of a model that was read without one."""

    cause: str
    name: str = "no runtime"

    def run(self, inputs: Arrays) -> dict[str, Array]:
        raise JobError(self.cause)

    def run_layer(self, layer: Layer, tensors: Arrays) -> dict[str, Array]:
        raise JobError(self.cause)


@dataclass(frozen=True)
class Model:
    """Holds a model that was read for inputs of one shape, so that every shape is known.

    Attributes:
        path: Its file.
        inputs: The names of its inputs.
        outputs: The names of its outputs, without those of stopped layers.
        tensors: The inputs, and all that the layers write.
        layers: Its layers, in an order in which they can run.
        runtime: What runs the layers that have no job, and the whole for comparison.
        open_inputs: The inputs that store one shape, and take others too.
    """

    path: Path
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    tensors: Mapping[str, ModelTensor]
    layers: tuple[Layer, ...]
    runtime: Runtime
    open_inputs: tuple[str, ...] = ()

    def job_inputs(self, layer: Layer, job: Job, read: Arrays) -> dict[str, Array]:
        """Return all inputs of `job`, which is the layer's in any layout, from the tensors that it has `read`."""
        inputs = dict(layer.constants)
        for key, binding in layer.bindings.items():
            if key in job.inputs:
                values = read[binding.name]
                known = self.tensors[binding.name].shape
                if values.shape != known:
                    raise changed_shape(binding.name, values.shape, known)
                inputs[key] = binding.for_job(values, job.inputs[key].shape)
        return inputs

    def written_by(self, layer: Layer, results: Arrays) -> dict[str, Array]:
        """Return the model's tensors among the results of the layer's job."""
        written = {}
        for key, binding in layer.bindings.items():
            if key in results:
                shape, dtype = self.tensors[binding.name]
                written[binding.name] = binding.for_model(results[key], shape).astype(dtype, order="C")
        return written
