"""Measures how time and peak memory grow with a job's size and with the number of jobs."""

from functools import partial
from pathlib import Path

from .measure import Cost, convdv, convdv_run, int8_layer, medians
from .report import at_most, heading, metric, rows

_FEW_JOBS = 20
_GROWTH = 10  # the growth of the work; the costs must not grow by more


def job_size(folder: Path, rounds: int) -> None:
    """Print the costs of one layer, and of ten times its batch."""
    heading("convdv run: c = 64, k = 256, 56 x 56, 1 x 1, int8")
    runs = {
        f"batch {n}": partial(convdv_run, folder, int8_layer(n, c=64, k=256, size=56, window=1)) for n in (1, _GROWTH)
    }
    _compare(medians(runs, rounds))


def job_count(folder: Path, rounds: int) -> None:
    """Print the costs of a few random jobs, and of ten times as many."""
    heading("convdv sim conv_fprop")
    many = _GROWTH * _FEW_JOBS
    runs = {
        f"{count} jobs": partial(convdv, folder, "sim", "conv_fprop", f"--count={count}") for count in (_FEW_JOBS, many)
    }
    costs = medians(runs, rounds)
    _compare(costs)
    metric("small random jobs a CPU second", many / costs[f"{many} jobs"].cpu)


def _compare(costs: dict[str, Cost]) -> None:
    rows(costs)
    small, large = costs.values()
    at_most("growth of CPU time", large.cpu / small.cpu, _GROWTH)
    at_most("growth of peak memory", large.peak_mib / small.peak_mib, _GROWTH)
