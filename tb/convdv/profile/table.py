"""The table and the totals that a run prints."""

from collections.abc import Iterable, Sequence

from convdv_golden import Job

from ..io.names import printable
from ..io.tables import aligned, job_shape
from .arguments import type_name
from .metrics import Row, Totals, merged, once, stalls_of, totals

_TEXT_COLUMNS = ("problem", "op", "types", "shape")
_HEADER = (*_TEXT_COLUMNS, "times", "cycles", "util", "MAC/cycle", "bytes")


def table_lines(rows: Sequence[Row]) -> list[str]:
    whole, stalls = totals(rows), stalls_of(rows)
    header = (*_HEADER, *stalls.values())
    cells = [header, *map(_cells, merged(rows)), ("total", "", "", "", f"{whole.problems:,}", *_metrics(whole, stalls))]
    return aligned(cells, len(_TEXT_COLUMNS))


def summary(whole: Totals, clock_mhz: float) -> str:
    parts = [f"{whole.cycles:,.0f} cycles ({whole.cycles / clock_mhz / 1e3:,.3f} ms at {clock_mhz:g} MHz)"]
    if whole.macs_a_cycle is not None:
        parts += [f"{whole.macs:,} MACs", f"{_rate(whole.macs_a_cycle)} MACs a cycle"]
    if whole.utilisation is not None:
        parts.append(f"utilisation {whole.utilisation:.2%}")
    return ", ".join(parts)


def short_op(job: Job) -> str:
    return job.op.removeprefix("conv_")


def _cells(row: Row) -> tuple[str, ...]:
    problem, job = row.problem, row.problem.job
    metrics = _metrics(once(row), row.stalls) if row.passed else ("FAILED", *[""] * (3 + len(row.stalls)))
    types = f"{type_name(job.dtype)}>{type_name(job.out_dtype)}"
    return printable(problem.name), short_op(job), types, job_shape(job), f"{problem.repeats:,}", *metrics


def _metrics(of: Totals, names: Iterable[str]) -> tuple[str, ...]:
    stalls = (_shown(of.stalls.get(name), ".1%") for name in names)
    rates = _shown(of.utilisation, ".1%"), _rate(of.macs_a_cycle)
    return f"{of.cycles:,.0f}", *rates, f"{of.moved:,.0f}", *stalls


def _rate(value: float | None) -> str:
    return _shown(value, ".2g" if value and value < 1 else ",.1f")


def _shown(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)
