"""How time and peak memory grow with a job's size and with the number of jobs."""

from functools import partial
from pathlib import Path

from .measure import Cost, convdv, convdv_run, int8_layer, medians
from .report import at_most, heading, metric, row

_FEW_JOBS = 20


def job_size(folder: Path, rounds: int) -> None:
    heading("convdv run: c = 64, k = 256, 56 x 56, 1 x 1, int8")
    runs = {f"batch {n}": partial(convdv_run, folder, int8_layer(n, 64, 256, 56, 1)) for n in (1, 10)}
    _compare(medians(runs, rounds))


def job_count(folder: Path, rounds: int) -> None:
    heading("convdv sim conv_fprop")
    counts = (_FEW_JOBS, 10 * _FEW_JOBS)
    costs = medians({f"{n} jobs": partial(convdv, folder, "sim", "conv_fprop", f"--count={n}") for n in counts}, rounds)
    _compare(costs)
    metric("small random jobs a CPU second", counts[1] / costs[f"{counts[1]} jobs"].cpu)


def _compare(costs: dict[str, Cost]) -> None:
    for name, cost in costs.items():
        row(name, cost)
    small, large = costs.values()
    at_most("growth of CPU time", large.cpu / small.cpu, 10)
    at_most("growth of peak memory", large.peak_mib / small.peak_mib, 10)
