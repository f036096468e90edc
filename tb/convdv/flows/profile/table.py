"""The table and the totals that a run prints."""

from collections import defaultdict
from collections.abc import Sequence

from convdv.files.names import printable
from convdv.files.tables import aligned, job_shape
from convdv_golden import Job

from .metrics import PointResults, Row, Totals, merged, stall_headings_of, totals, varying_settings
from .values import type_name

_PROBLEM_HEADINGS = ("problem", "op", "types", "shape")
_TOTAL_CELLS = ("total", "", "", "")


def table_lines(rows: Sequence[Row]) -> list[str]:
    """Return the table of one point: a line for each distinct problem, and the total."""
    headings = _figure_headings(rows)
    lines = [(*_PROBLEM_HEADINGS, *headings)]
    lines += [(*_problem_cells(row), *_figures_of_row(row)) for row in merged(rows)]
    lines.append((*_TOTAL_CELLS, *_figures_of_all(rows)))
    return aligned(lines, len(_PROBLEM_HEADINGS))


def sweep_lines(points: Sequence[PointResults]) -> list[str]:
    """Return the table of several points: each problem at each point, and then each point's total."""
    settings = varying_settings(points)
    point_cells = [[printable(value) for value in values.values()] for values in settings]
    headings = _figure_headings([row for results in points for row in results.rows])
    lines = [(*_PROBLEM_HEADINGS, *map(printable, settings[0]), *headings, "speed")]

    # Each build has its own copy of a problem, so equal ones are found by their text.
    by_problem = defaultdict(list)
    for results, cells in zip(points, point_cells, strict=True):
        for row in merged(results.rows):
            by_problem[repr(row.problem)].append((row, cells))
    for at_points in by_problem.values():
        first_row, _ = at_points[0]
        for row, cells in at_points:
            lines.append((*_problem_cells(row), *cells, *_figures_of_row(row), _speed([row], [first_row])))

    for results, cells in zip(points, point_cells, strict=True):
        figures = _figures_of_all(results.rows) if results.rows else ["0", *("-" for _ in headings[1:])]
        lines.append((*_TOTAL_CELLS, *cells, *figures, _speed(results.rows, points[0].rows)))
    return aligned(lines, len(_PROBLEM_HEADINGS))


def summary(total: Totals, clock_mhz: float) -> str:
    """Return the totals as a phrase."""
    milliseconds = total.cycles / clock_mhz / 1e3
    parts = [f"{total.cycles:,.0f} cycles ({milliseconds:,.3f} ms at {clock_mhz:g} MHz)"]
    if total.macs_per_cycle is not None:
        parts += [f"{total.macs:,} MACs", f"{_rate(total.macs_per_cycle)} MACs a cycle"]
    if total.utilisation is not None:
        parts.append(f"utilisation {total.utilisation:.2%}")
    return ", ".join(parts)


def short_op(job: Job) -> str:
    return job.op.removeprefix("conv_")


def _problem_cells(row: Row) -> list[str]:
    job = row.problem.job
    types = f"{type_name(job.dtype)}>{type_name(job.plain.result.dtype)}"
    return [printable(row.problem.name), short_op(job), types, job_shape(job)]


def _is_estimate(rows: Sequence[Row]) -> bool:
    return bool(rows) and rows[0].is_estimate


def _figure_headings(rows: Sequence[Row]) -> list[str]:
    if _is_estimate(rows):
        return ["times", "est. cycles", "est. util", "est. MAC/cycle"]
    return ["times", "cycles", "util", "MAC/cycle", "bytes", *stall_headings_of(rows).values()]


def _figures_of_all(rows: Sequence[Row]) -> list[str]:
    """Return the cells below `_figure_headings` for the rows together."""
    total = totals(rows)
    cells = [f"{total.problems:,}", f"{total.cycles:,.0f}", _percent(total.utilisation), _rate(total.macs_per_cycle)]
    if not _is_estimate(rows):
        cells.append(f"{total.bytes_moved:,.0f}")
        cells += [_percent(total.stall_shares.get(counter)) for counter in stall_headings_of(rows)]
    return cells


def _figures_of_row(row: Row) -> list[str]:
    """Return how often a problem repeats, and the figures of one run of it."""
    _, *figures = _figures_of_all([row.with_repeats(1)])
    if not row.passed:
        figures = ["FAILED", *("" for _ in figures[1:])]
    return [f"{row.problem.repeats:,}", *figures]


def _speed(rows: Sequence[Row], reference: Sequence[Row]) -> str:
    """Return how many times faster the rows are than the reference, if the same problems passed in both."""
    passed = [row.problem for row in rows if row.passed]
    if not passed or passed != [row.problem for row in reference if row.passed]:
        return "-"
    return f"{totals(reference).cycles / totals(rows).cycles:.2f}x"


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _rate(rate: float | None) -> str:
    if rate is None:
        return "-"
    return f"{rate:.2g}" if 0 < rate < 1 else f"{rate:,.1f}"
