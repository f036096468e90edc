"""A layer as many jobs: makes each one's arrays, and puts their results together."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from convdv.core.cases import Arrays
from convdv.files.tables import by, job_shape
from convdv_golden import MatmulJob, edit_job

from .canonical import (
    Array,
    ProductJob,
    as_layer_result,
    by_filter,
    canonical_filter,
    canonical_input,
    shape_of,
    window_sums,
)
from .digits import Digits
from .finishing import Requantiser, finished_on_host
from .rewrites import Rewrite
from .tiling import Extents, Tiling

RunJob = Callable[[ProductJob, Arrays], Array]
"""Runs a job with its inputs on the device, and returns its result."""


@dataclass(frozen=True)
class Lowering:
    """Says how a layer runs on a device that does not take it whole.

    Attributes:
        layer_job: The layer as one job.
        x_digits: How its input is said in the device's type.
        w_digits: The same for its weights.
        rewrites: What gives it the device's window.
        tiling: How it is then cut.
        requantiser: How the device finishes the sums. Without one, the host does.
    """

    layer_job: ProductJob
    x_digits: Digits
    w_digits: Digits
    rewrites: Sequence[Rewrite]
    tiling: Tiling
    requantiser: Requantiser | None

    @property
    def job_count(self) -> int:
        return math.prod(self.tiling.counts) * len(self.x_digits.weights) * len(self.w_digits.weights)

    @property
    def is_exact(self) -> bool:
        """Whether its result must be the runtime's."""
        return not self.requantiser or self.requantiser.is_exact

    def __str__(self) -> str:
        return ", ".join(self._in_words())

    def run(self, job: ProductJob, inputs: Arrays, run_job: RunJob) -> Array:
        """Return the layer's result. `job` is `layer_job`, but for keys that the model computes."""
        x_name, w_name = (spec.name for spec in job.operands)
        x = canonical_input(job, inputs[x_name], job.x_zero)
        w = canonical_filter(job, inputs[w_name])
        if self.requantiser:
            bias = self._constant_terms(job, w) + (by_filter(job, inputs["bias"]) if job.bias else 0)
            arrays = {key: by_filter(job, values) for key, values in self.requantiser.arrays.items()}
            return as_layer_result(job, self._on_device(x, w, arrays | {"bias": bias}, run_job)).astype(
                job.out_dtype.holder
            )

        sums = self._on_device(x, w, {"bias": np.zeros(w.shape[:2])}, run_job)
        if not job.dtype.is_float:
            sums += self._constant_terms(job, w)[:, None, :, None, None]
            if w_zero := job.w_zero - self.w_digits.offset:
                sums -= w_zero * window_sums(x.astype(np.int64) - self.x_digits.offset, shape_of(job))
        return finished_on_host(job, inputs, as_layer_result(job, sums))

    def jobs(self) -> Iterator[tuple[ProductJob, Arrays]]:
        """Yield a job for each tile of filters, with the requantiser's arrays. The other tiles repeat these."""
        by_name = self.requantiser.arrays if self.requantiser else {}
        arrays = {key: by_filter(self.layer_job, values) for key, values in by_name.items()}
        shape, steps = self.tiling.shape, self.tiling.steps
        for group, first in product(range(0, shape.groups, steps.groups), range(0, shape.filters, steps.filters)):
            yield self._job_for(Extents(group, 0, first, 0, 0, 0), arrays)

    def _constant_terms(self, job: ProductJob, w: Array) -> Array:
        """Return for each filter what the zero points add to its sums, whatever the input is."""
        centred: Array = (w.astype(np.int64) - job.w_zero).sum(axis=(2, 3, 4))
        return (self.x_digits.offset - job.x_zero) * centred

    def _on_device(self, x: Array, w: Array, by_filters: Arrays, run_job: RunJob) -> Array:
        """Return the convolution of the operands less their offsets, as the device computes it."""
        x_digits, w_digits = self.x_digits.of(x), self.w_digits.of(w)
        for rewrite in self.rewrites:
            x_digits = list(map(rewrite.input, x_digits))
            w_digits = list(map(rewrite.weights, w_digits))
        tiling, shape = self.tiling, self.tiling.shape
        holder = np.float32 if self.layer_job.dtype.is_float else np.int64
        total: Array = np.zeros((shape.groups, shape.images, shape.filters, *shape.out), holder)
        for (x_weight, x_digit), (w_weight, w_digit), tile in product(
            zip(self.x_digits.weights, x_digits, strict=True),
            zip(self.w_digits.weights, w_digits, strict=True),
            tiling.tiles(),
        ):
            job, vectors = self._job_for(tile, by_filters)
            operands = {"x": tiling.input(x_digit, tile), "w": tiling.weights(w_digit, tile)}
            out = run_job(job, {key: np.ascontiguousarray(values) for key, values in (operands | vectors).items()})
            tiling.add_result(total, out.astype(holder) * (x_weight * w_weight), tile)
        for rewrite in reversed(self.rewrites):
            total = rewrite.undo(total)
        return total

    def _job_for(self, tile: Extents, by_filters: Arrays) -> tuple[ProductJob, dict[str, Array]]:
        """Return a tile's job, and those of its inputs that have an entry for each filter."""
        job = self.tiling.job
        if self.requantiser and (keys := self.requantiser.keys_by_channel):
            own = {
                key: by_filter(self.layer_job, values)[tile.groups, tile.filters].item() for key, values in keys.items()
            }
            job = edit_job(job, **own)
        wanted = {key: spec.dtype.holder for key, spec in job.inputs.items() if key in by_filters}
        return job, {key: self.tiling.vector(by_filters[key], tile).astype(holder) for key, holder in wanted.items()}

    def _in_words(self) -> Iterator[str]:
        job, shape = self.tiling.job, shape_of(self.layer_job)
        yield f"{self.job_count:,} {'job' if self.job_count == 1 else 'jobs'} of {job_shape(job)}"
        if isinstance(job, MatmulJob):
            if not isinstance(self.layer_job, MatmulJob):
                yield "as matrix products"
        elif isinstance(self.layer_job, MatmulJob):
            yield "as a convolution"
        elif (job.filter, job.stride, job.dilation) != (shape.filter, shape.stride, shape.dilation):
            yield f"as {by(job.filter)} filters of stride 1"
        for name, digits in (("x", self.x_digits), ("w", self.w_digits)):
            if len(digits.weights) > 1:
                yield f"{name} in {len(digits.weights)} digits"
        if not self.requantiser:
            yield "raw sums"
        elif not self.is_exact:
            yield "its own requantiser"
