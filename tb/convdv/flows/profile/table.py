"""The table and the totals that a run prints."""

from collections.abc import Iterable, Sequence

from convdv.files.names import printable
from convdv.files.tables import aligned, job_shape
from convdv_golden import Job

from .arguments import type_name
from .metrics import Row, Sheet, Totals, merged, stalls_of, totals, varied

_TEXT_COLUMNS = ("problem", "op", "types", "shape")
_HEADER = (*_TEXT_COLUMNS, "times", "cycles", "util", "MAC/cycle", "bytes")


def table_lines(rows: Sequence[Row]) -> list[str]:
    total = ("total", "", "", "", *_total(rows))
    return aligned([_header(rows), *map(_cells, merged(rows)), total], len(_TEXT_COLUMNS))


def sweep_lines(sheets: Sequence[Sheet]) -> list[str]:
    """Each problem at each point, and then each point's total. `speed` is against the first point."""
    settings, text = varied(sheets), len(_TEXT_COLUMNS)
    by_problem: dict[tuple[str, ...], list[tuple[Row, dict[str, str]]]] = {}
    for sheet, own in zip(sheets, settings, strict=True):
        for row in merged(sheet.rows):
            by_problem.setdefault((*_cells(row)[:text], repr(row.problem)), []).append((row, own))
    header = _header([row for sheet in sheets for row in sheet.rows])
    lines = [(*header[:text], *map(printable, settings[0]), *header[text:], "speed")]
    for found in by_problem.values():
        for row, own in found:
            cells = _cells(row)
            lines.append((*cells[:text], *map(printable, own.values()), *cells[text:], _speed([found[0][0]], [row])))
    for sheet, own in zip(sheets, settings, strict=True):
        figures = _total(sheet.rows) if sheet.rows else ("0", *["-"] * (len(header) - text - 1))
        lines.append(("total", "", "", "", *map(printable, own.values()), *figures, _speed(sheets[0].rows, sheet.rows)))
    return aligned(lines, text)


def _header(rows: Sequence[Row]) -> tuple[str, ...]:
    if rows and rows[0].is_estimate:
        return *_TEXT_COLUMNS, "times", "est. cycles", "est. util", "est. MAC/cycle"
    return *_HEADER, *stalls_of(rows).values()


def _total(rows: Sequence[Row]) -> tuple[str, ...]:
    whole = totals(rows)
    return f"{whole.problems:,}", *_metrics(whole, stalls_of(rows))[: len(_header(rows)) - len(_TEXT_COLUMNS) - 1]


def _speed(first: Sequence[Row], rows: Sequence[Row]) -> str:
    """Totals of different problems do not compare."""
    ours, theirs = ([row.problem for row in it if row.passed] for it in (rows, first))
    return f"{totals(first).cycles / totals(rows).cycles:.2f}x" if ours and ours == theirs else "-"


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
    metrics = (
        _total([row._replace(problem=problem._replace(repeats=1))])[1:]
        if row.passed
        else ("FAILED", *[""] * (3 + len(row.stalls)))
    )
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
