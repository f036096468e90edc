"""Which elements meet in the sums of a convolution."""

from functools import partial

import numpy as np

from convdv.ops.shared.weighted.terms import Terms
from convdv.ops.shared.windows import Direction, Sweep, separate_windows
from convdv.stimulus.draws import Array
from convdv_golden import ConvJob, Op

_DIRECTIONS: dict[Op, Direction] = {
    Op.CONV_FPROP: "forward",
    Op.CONV_DGRAD: "input gradient",
    Op.CONV_WGRAD: "filter gradient",
}


def conv_terms(job: ConvJob) -> Terms:
    """Return a convolution of any direction as filters that slide over a source."""
    sweep = Sweep(job, _DIRECTIONS[job.op], job.groups, job.k, is_flipped=job.mode == "conv")
    return Terms(
        sweep.source,
        sweep.weights,
        filter_axis=0 if job.op is Op.CONV_FPROP else 1,
        separate_windows=partial(separate_windows, sweep),
        channel_means=partial(_channel_means, job),
    )


def _channel_means(job: ConvJob, weights: Array) -> Array:
    if job.op is Op.CONV_WGRAD:  # its channels are those of the source
        return np.zeros(job.result.channels)
    grouped = weights.reshape(job.groups, job.k // job.groups, job.c // job.groups, -1)
    return np.asarray(grouped.mean(axis=(1, 3) if job.op is Op.CONV_DGRAD else (2, 3)).ravel())
