"""The table and the totals that a run prints."""

from collections.abc import Iterable, Sequence

from convdv_golden import Job

from .arguments import TYPE_NAMES
from .metrics import Row, Totals, merged, once, stalls_of, totals
from .problem import printable

_TEXT_COLUMNS = ("problem", "op", "types", "shape")
_HEADER = (*_TEXT_COLUMNS, "times", "cycles", "util", "MAC/cycle", "bytes")


def table_lines(rows: Sequence[Row]) -> list[str]:
    """Plain text that never wraps or cuts a cell, so that a log holds what a terminal does."""
    whole, stalls = totals(rows), stalls_of(rows)
    header = (*_HEADER, *stalls.values())
    cells = [header, *map(_cells, merged(rows)), ("total", "", "", "", f"{whole.problems:,}", *_metrics(whole, stalls))]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligns = "<" * len(_TEXT_COLUMNS) + ">" * (len(header) - len(_TEXT_COLUMNS))
    return [
        "  ".join(f"{cell:{align}{width}}" for cell, align, width in zip(line, aligns, widths, strict=True)).rstrip()
        for line in cells
    ]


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
    types = f"{TYPE_NAMES[job.dtype]}>{TYPE_NAMES[job.out_dtype]}"
    return printable(problem.name), short_op(job), types, _shape(job), f"{problem.repeats:,}", *metrics


def _metrics(of: Totals, names: Iterable[str]) -> tuple[str, ...]:
    stalls = (_shown(of.stalls.get(name), ".1%") for name in names)
    rates = _shown(of.utilisation, ".1%"), _rate(of.macs_a_cycle)
    return f"{of.cycles:,.0f}", *rates, f"{of.moved:,.0f}", *stalls


def _rate(value: float | None) -> str:
    return _shown(value, ".2g" if value and value < 1 else ",.1f")


def _shown(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def _shape(job: Job) -> str:
    parts = [_by((job.n, job.c, *job.size))]
    if job.is_conv:
        parts.append(f"k{job.k}" + (f" g{job.groups}" if job.groups > 1 else ""))
    if job.is_conv or job.is_pool:
        parts.append(_by(job.filter) + (f"/{_by(job.stride)}" if max(job.stride) > 1 else ""))
    return " ".join(parts)


def _by(sizes: Sequence[int]) -> str:
    return "x".join(map(str, sizes))
