"""Runs the jobs of a lowered layer, and gives one result for them all."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from convdv.config.channel import RunCase
from convdv.core.cases import Arrays, Case, Conditions
from convdv.core.results import Result
from convdv_golden import Job

from .lowering.canonical import Array, ProductJob
from .lowering.plan import Lowering

_SUMS = ("cycles", "bytes_read", "bytes_written", "checked", "unchecked", "outputs", "saturated", "host_bytes")
_PEAKS = ("sum_bits", "acc_bits", "host_results")


class _Stopped(Exception):
    """One of the layer's jobs has not passed."""


def run_lowered(
    lowering: Lowering, job: ProductJob, inputs: Arrays, conditions: Callable[[int], Conditions], run_case: RunCase
) -> Result:
    """Return the layer's result, or that of the first of its jobs that does not pass.

    Args:
        lowering: How the layer runs.
        job: The layer as one job.
        inputs: That job's arrays.
        conditions: Gives the conditions of a job, by its number from 1.
        run_case: Runs one job on the device.
    """
    results: list[Result] = []

    def run_job(part: Job, arrays: Arrays) -> Array:
        number = len(results) + 1
        result = run_case(Case(f"job {number}", part, arrays, conditions=conditions(number)))
        results.append(replace(result, outputs={}))
        if result.status != "passed":
            raise _Stopped
        return result.outputs["out"]

    try:
        out = lowering.run(job, inputs, run_job)
    except _Stopped:
        last = results[-1]
        return (
            last.with_details(("part", f"job {len(results):,} among the layer's {lowering}")) if last.failure else last
        )
    return replace(_together(results), outputs={"out": np.ascontiguousarray(out)})


def _together(results: Sequence[Result]) -> Result:
    metrics = {}
    for names, join in ((_SUMS, sum), (_PEAKS, max)):
        for name in names:
            if values := [result.metrics[name] for result in results if name in result.metrics]:
                metrics[name] = join(values)
    return replace(
        results[-1],
        metrics=metrics,
        seconds=sum(result.seconds for result in results),
        device_seconds=sum(result.device_seconds for result in results),
        bins=frozenset().union(*(result.bins for result in results)),
        exercised=tuple(dict.fromkeys(name for result in results for name in result.exercised)),
    )
