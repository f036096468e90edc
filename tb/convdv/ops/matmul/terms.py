"""Which elements meet in the sums of a matrix product. A row of x is a window, and a column of w a filter."""

from functools import partial

import numpy as np

from convdv.ops.shared.weighted.terms import Terms
from convdv.ops.shared.windows import Windows, some_outputs
from convdv_golden import MatmulJob


def matmul_terms(job: MatmulJob) -> Terms:
    """Return the terms of a product."""
    x, w = job.operands
    return Terms(
        x,
        w,
        filter_axis=w.channel_axis,
        separate_windows=partial(_separate_rows, job),
        channel_means=lambda weights: weights.mean(axis=(0, 1)),
    )


def _separate_rows(job: MatmulJob, rng: np.random.Generator) -> Windows:
    """Return a sample of the sums. Each matrix of w is a group, with the rows of x that it multiplies."""
    group_rows = job.batch * job.m // job.w_matrices
    rows, groups, columns = some_outputs(group_rows, job.w_matrices, job.n, job.k, rng)
    flat_rows = np.add.outer(rows, groups * group_rows)
    depth = np.arange(job.k)
    return Windows(
        source=np.add.outer(flat_rows * job.k, depth),
        filters=np.add.outer(np.add.outer(groups * job.k * job.n, columns), depth * job.n),
        outputs=np.add.outer(flat_rows * job.n, columns),
        divisor=job.k,
    )
