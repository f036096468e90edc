"""One picture of a run: the roofline, and where the cycles of each layer or point went."""

import warnings
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from convdv.files.names import printable

from .metrics import Row, Sheet, Totals, merged, once, stalls_of, totals, varied
from .table import short_op

_MOST_BARS = 60
_MOST_COLOURS = 10  # after which they repeat
_LONGEST_LABEL = 44
_STALL_COLOURS = ("#e69f00", "#d55e00", "#cc79a7", "#009e73", "#56b4e9", "#f0e442")


def plot(path: Path, sheets: Sequence[Sheet], title: str) -> None:
    """At one point the bars are layers. Across several, they are the points' totals."""
    if len(sheets) > 1:
        labels = [" ".join(f"{name}={value}" for name, value in own.items()) for own in varied(sheets)]
        bars = [(printable(label) + _missing(sheet), sheet.rows) for label, sheet in zip(labels, sheets, strict=True)]
        kind = "points"
    else:
        labels, kind = [""], "layers"
        bars = [(_label(row), [row]) for row in merged(row for row in sheets[0].rows if row.passed)]
    longest = sorted(range(len(bars)), key=lambda index: -totals(bars[index][1]).cycles)[:_MOST_BARS]
    figure = Figure(figsize=(14, max(5, 1.6 + 0.22 * len(longest))), layout="constrained")
    figure.suptitle(printable(title), parse_math=False, wrap=True)
    if is_estimate := any(row.is_estimate for sheet in sheets for row in sheet.rows):  # it knows no bytes
        right = figure.subplots()
    else:
        left, right = figure.subplots(1, 2)
        _roofline(left, sheets, labels)
    _bars(right, [bars[index] for index in sorted(longest)], "estimated cycles" if is_estimate else "cycles")
    right.set_title(
        kind.title() if len(longest) == len(bars) else f"The {len(longest)} longest of {len(bars):,} {kind}"
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name may have letters that the font lacks
        figure.savefig(path, dpi=110)


def _roofline(axes: Axes, sheets: Sequence[Sheet], labels: Sequence[str]) -> None:
    """Reads and writes have a channel each, so only the busier one bounds the rate."""
    axes.set_title("Roofline")
    plotted = [
        [row for row in merged(it.rows) if row.passed and row.problem.job.macs and _busier(row)] for it in sheets
    ]
    if not any(plotted):
        axes.text(0.5, 0.5, "no convolutions", ha="center")
        axes.set_axis_off()
        return
    limits = [byte_limits(sheet) for sheet in sheets]
    reach = [_intensity(row) for rows in plotted for row in rows]
    for rows, rates in zip(plotted, limits, strict=True):
        reach += [row.peak / rate for row in rows for rate in rates if row.peak and rate < np.inf]
    span = np.geomspace(min(reach) / 2, max(reach) * 2, 400)
    for number, (rows, label, (bandwidth, reads)) in enumerate(zip(plotted, labels, limits, strict=True)):
        colour = f"C{number}" if label else None
        for peak in sorted({row.peak for row in rows if row.peak}):
            axes.plot(span, np.minimum(peak, span * bandwidth), color=colour or "black", linewidth=1)
            axes.annotate(f"{peak:g}", (span[-1], peak), xytext=(0, 3), textcoords="offset points", ha="right")
            if reads < bandwidth:
                axes.plot(span, np.minimum(peak, span * reads), color=colour or "black", linewidth=1, linestyle="--")
        for name in dict.fromkeys(label or short_op(row.problem.job) for row in rows):
            own = [row for row in rows if label or short_op(row.problem.job) == name]
            rates_reached = [once(row).macs_a_cycle or 0 for row in own]
            shown = printable(name).replace("$", r"\$")
            axes.scatter(
                [_intensity(row) for row in own], rates_reached, color=colour, label=shown, alpha=0.7, zorder=3
            )
    axes.set(xscale="log", yscale="log", xlabel="MACs a byte read, or written if that is more", ylabel="MACs a cycle")
    axes.grid(which="both", alpha=0.2)
    if len(sheets) <= _MOST_COLOURS:
        axes.legend(loc="lower right", fontsize=8)


def byte_limits(sheet: Sheet) -> tuple[float, float]:
    """The most bytes a cycle each way, and the most that the reads in flight can bring at the memory's latency."""
    memory = sheet.point.memory_timing(sheet.bus_bytes)
    beats = max((row.result.metrics.get("longest_read", 0) for row in sheet.rows), default=0)
    if not (beats and sheet.bus_bytes):
        return memory.bandwidth, np.inf
    return memory.bandwidth, memory.in_flight * beats * sheet.bus_bytes / (memory.latency + beats)


def _busier(row: Row) -> float:
    return max(row.result.metrics.get(name, 0) for name in ("bytes_read", "bytes_written"))


def _intensity(row: Row) -> float:
    return row.problem.job.macs / _busier(row)


def _bars(axes: Axes, bars: Sequence[tuple[str, Sequence[Row]]], unit: str) -> None:
    wholes, start = [totals(rows) for _, rows in bars], np.zeros(len(bars))
    parts, stalls = [_cycles(whole) for whole in wholes], stalls_of([row for _, rows in bars for row in rows])
    colours = {"at peak": "#0072b2", "other": "#bbbbbb", **dict(zip(stalls, cycle(_STALL_COLOURS)))}
    for name, colour in colours.items():
        widths = np.array([part.get(name, 0) for part in parts])
        drawn = axes.barh(range(len(bars)), widths, left=start, color=colour, label=name)
        start += widths
    shares = [whole.utilisation for whole in wholes]
    axes.bar_label(drawn, ["" if share is None else f"{share:.0%}" for share in shares], padding=3, fontsize=8)
    axes.set_yticks(range(len(bars)), [label for label, _ in bars], fontsize=8, parse_math=False)
    axes.set(
        xlabel=f"{unit} of all repeats{', and utilisation' * any(shares)}",
        xlim=(0, start.max() * 1.1),
        ylim=(len(bars) - 0.4, -0.6),
    )
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.figure.legend(*axes.get_legend_handles_labels(), loc="outside lower right", ncols=len(colours))


def _cycles(whole: Totals) -> dict[str, float]:
    shares = {"at peak": whole.utilisation or 0, **whole.stalls}
    return {
        name: share * whole.cycles for name, share in (shares | {"other": max(0, 1 - sum(shares.values()))}).items()
    }


def _missing(sheet: Sheet) -> str:
    """A bar holds only what passed, so without this a point that fails would look fast."""
    count = len(sheet.entries) - sum(row.passed for row in sheet.rows)
    return f" (without {count:,} that did not pass)" * bool(count)


def _label(row: Row) -> str:
    name = printable(row.problem.name)
    name = name if len(name) <= _LONGEST_LABEL else f"...{name[3 - _LONGEST_LABEL :]}"
    return f"{name} {short_op(row.problem.job)}" + (f" x{row.problem.repeats}" if row.problem.repeats > 1 else "")
