"""One picture of a run: the roofline, and where each layer's cycles went."""

import warnings
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ..io.names import printable
from .metrics import Row, merged, once, stalls_of, totals
from .table import short_op

_MOST_BARS = 60
_LONGEST_LABEL = 44
_STALL_COLOURS = ("#e69f00", "#d55e00", "#cc79a7", "#009e73", "#56b4e9", "#f0e442")


def plot(path: Path, rows: Sequence[Row], bus_bytes: float | None, title: str) -> None:
    passed = merged(row for row in rows if row.passed)
    longest = sorted(range(len(passed)), key=lambda index: -totals([passed[index]]).cycles)[:_MOST_BARS]
    barred = [passed[index] for index in sorted(longest)]
    figure = Figure(figsize=(14, max(5, 1.6 + 0.22 * len(barred))), layout="constrained")
    figure.suptitle(title)
    left, right = figure.subplots(1, 2)
    _roofline(left, passed, bus_bytes)
    _layers(right, barred)
    right.set_title("Layers" if len(barred) == len(passed) else f"The {len(barred)} longest of {len(passed):,} layers")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name may have letters that the font lacks
        figure.savefig(path, dpi=110)


def _roofline(axes: Axes, rows: Sequence[Row], bus_bytes: float | None) -> None:
    """Reads and writes have a channel each, so only the busier one bounds the rate."""
    axes.set_title("Roofline")
    points = [(row, row.problem.job.macs / busier) for row in rows if row.problem.job.macs and (busier := _busier(row))]
    if not points:
        axes.text(0.5, 0.5, "no convolutions", ha="center")
        axes.set_axis_off()
        return
    peaks = sorted({row.peak for row, _ in points if row.peak})
    reach = [intensity for _, intensity in points] + [peak / bus_bytes for peak in peaks if bus_bytes]
    span = np.geomspace(min(reach) / 2, max(reach) * 2, 400)
    for peak in peaks:
        roof = np.minimum(peak, span * (bus_bytes or np.inf))
        axes.plot(span, roof, color="black", linewidth=1)
        axes.annotate(f"{peak:g}", (span[-1], peak), xytext=(0, 3), textcoords="offset points", ha="right")
    for op in dict.fromkeys(short_op(row.problem.job) for row, _ in points):
        own = [(x, once(row).macs_a_cycle or 0) for row, x in points if short_op(row.problem.job) == op]
        axes.scatter([x for x, _ in own], [y for _, y in own], label=op, alpha=0.7, zorder=3)
    axes.set(xscale="log", yscale="log", xlabel="MACs a byte read, or written if that is more", ylabel="MACs a cycle")
    axes.grid(which="both", alpha=0.2)
    axes.legend(loc="lower right")


def _busier(row: Row) -> float:
    return max(row.result.metrics.get(name, 0) for name in ("bytes_read", "bytes_written"))


def _layers(axes: Axes, rows: Sequence[Row]) -> None:
    parts, start = [_cycles(row) for row in rows], np.zeros(len(rows))
    colours = {"at peak": "#0072b2", "other": "#bbbbbb", **dict(zip(stalls_of(rows), cycle(_STALL_COLOURS)))}
    for name, colour in colours.items():
        widths = np.array([part.get(name, 0) for part in parts])
        bars = axes.barh(range(len(rows)), widths, left=start, color=colour, label=name)
        start += widths
    shares = [once(row).utilisation for row in rows]
    axes.bar_label(bars, ["" if share is None else f"{share:.0%}" for share in shares], padding=3, fontsize=8)
    axes.set_yticks(range(len(rows)), [_label(row) for row in rows], fontsize=8, parse_math=False)
    axes.set(xlabel="cycles of all repeats, and utilisation", xlim=(0, start.max() * 1.1), ylim=(len(rows) - 0.4, -0.6))
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.figure.legend(*axes.get_legend_handles_labels(), loc="outside lower right", ncols=len(colours))


def _cycles(row: Row) -> dict[str, float]:
    whole = totals([row])
    shares = {"at peak": whole.utilisation or 0, **whole.stalls}
    return {
        name: share * whole.cycles for name, share in (shares | {"other": max(0, 1 - sum(shares.values()))}).items()
    }


def _label(row: Row) -> str:
    name = printable(row.problem.name)
    name = name if len(name) <= _LONGEST_LABEL else f"...{name[3 - _LONGEST_LABEL :]}"
    return f"{name} {short_op(row.problem.job)}" + (f" x{row.problem.repeats}" if row.problem.repeats > 1 else "")
