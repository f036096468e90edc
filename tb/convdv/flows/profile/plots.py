"""Draws one picture of a run: the roofline, and where the cycles of each layer or point went."""

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from numpy.typing import NDArray

from convdv.files.names import printable

from .metrics import PointResults, Row, Totals, figures_of_one_run, merged, stall_headings_of, totals, varying_settings
from .table import short_op

_WIDTH_INCHES = 14
_LEAST_HEIGHT_INCHES = 5
_MARGINS_INCHES = 1.6
_INCHES_PER_BAR = 0.22
_DOTS_PER_INCH = 110
_SMALL_FONT = 8
_ROOF_SAMPLES = 400
_MOST_BARS = 60
_MOST_COLOURS = 10  # after which they repeat
_LONGEST_LABEL = 44
_PEAK_COLOUR = "#0072b2"
_OTHER_COLOUR = "#bbbbbb"
_STALL_COLOURS = ("#e69f00", "#d55e00", "#cc79a7", "#009e73", "#56b4e9", "#f0e442")


class ByteLimits(NamedTuple):
    """Holds the slopes of a roofline, in bytes a cycle."""

    bandwidth: float  # the bandwidth of the memory, each way
    reads_in_flight: float  # the most that they can bring at the memory's latency


class _Bar(NamedTuple):
    label: str
    total: Totals


def plot(path: Path, points: Sequence[PointResults], title: str) -> None:
    """Save the picture. At one point the bars are its layers. Across several, they are the points' totals."""
    rows = [row for results in points for row in results.rows]
    if len(points) > 1:
        subject = "points"
        labels = [" ".join(f"{name}={value}" for name, value in own.items()) for own in varying_settings(points)]
        bars = [_point_bar(label, results) for label, results in zip(labels, points, strict=True)]
    else:
        subject = "layers"
        labels = [""]
        bars = [_layer_bar(row) for row in merged(row for row in rows if row.passed)]
    longest = _longest(bars)

    height = max(_LEAST_HEIGHT_INCHES, _MARGINS_INCHES + _INCHES_PER_BAR * len(longest))
    figure = Figure(figsize=(_WIDTH_INCHES, height), layout="constrained")
    figure.suptitle(printable(title), parse_math=False, wrap=True)
    is_estimate = any(row.is_estimate for row in rows)
    if is_estimate:  # it knows no bytes, and so has no roofline
        bar_axes = figure.subplots()
    else:
        roof_axes, bar_axes = figure.subplots(1, 2)
        _draw_roofline(roof_axes, points, labels)
    _draw_bars(bar_axes, longest, list(stall_headings_of(rows)), "estimated cycles" if is_estimate else "cycles")
    is_complete = len(longest) == len(bars)
    bar_axes.set_title(subject.title() if is_complete else f"The {len(longest)} longest of {len(bars):,} {subject}")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name may have letters that the font lacks
        figure.savefig(path, dpi=_DOTS_PER_INCH)


def byte_limits(results: PointResults) -> ByteLimits:
    """Return the limits at one point, for bursts as long as the run's longest."""
    memory = results.point.memory_timing(results.bus_bytes)
    beats = max((row.result.metrics.get("longest_read", 0) for row in results.rows), default=0)
    if not (beats and results.bus_bytes):
        return ByteLimits(memory.bandwidth, math.inf)
    bytes_in_flight = memory.in_flight * beats * results.bus_bytes
    return ByteLimits(memory.bandwidth, bytes_in_flight / (memory.latency + beats))


def _draw_roofline(axes: Axes, points: Sequence[PointResults], labels: Sequence[str]) -> None:
    """Draw each problem's speed over its arithmetic intensity, under the device's peaks."""
    axes.set_title("Roofline")
    rows_by_point = [[row for row in merged(results.rows) if _has_intensity(row)] for results in points]
    if not any(rows_by_point):
        axes.text(0.5, 0.5, "no convolutions", ha="center")
        axes.set_axis_off()
        return
    limits_by_point = [byte_limits(results) for results in points]
    intensities = _intensities_to_show(rows_by_point, limits_by_point)
    for number, (rows, limits, label) in enumerate(zip(rows_by_point, limits_by_point, labels, strict=True)):
        colour = f"C{number}" if label else None  # at one point, the colours tell the operations apart
        for peak in sorted({row.peak for row in rows if row.peak}):
            _draw_roof(axes, intensities, peak, limits, colour or "black")
        _draw_dots(axes, rows, label, colour)
    axes.set(xscale="log", yscale="log", xlabel="MACs a byte read, or written if that is more", ylabel="MACs a cycle")
    axes.grid(which="both", alpha=0.2)
    if len(points) <= _MOST_COLOURS:
        axes.legend(loc="lower right", fontsize=_SMALL_FONT)


def _intensities_to_show(
    rows_by_point: Sequence[Sequence[Row]], limits_by_point: Sequence[ByteLimits]
) -> NDArray[np.float64]:
    """Return values along the x axis that reach past every problem and every corner of a roof."""
    shown = []
    for rows, limits in zip(rows_by_point, limits_by_point, strict=True):
        for row in rows:
            shown.append(_intensity(row))
            shown += [row.peak / limit for limit in limits if row.peak and limit < math.inf]
    return np.geomspace(min(shown) / 2, max(shown) * 2, _ROOF_SAMPLES)


def _draw_roof(axes: Axes, intensities: NDArray[np.float64], peak: float, limits: ByteLimits, colour: str) -> None:
    axes.plot(intensities, np.minimum(peak, intensities * limits.bandwidth), color=colour, linewidth=1)
    axes.annotate(f"{peak:g}", (intensities[-1], peak), xytext=(0, 3), textcoords="offset points", ha="right")
    if limits.reads_in_flight < limits.bandwidth:
        rates = np.minimum(peak, intensities * limits.reads_in_flight)
        axes.plot(intensities, rates, color=colour, linewidth=1, linestyle="--")


def _draw_dots(axes: Axes, rows: Sequence[Row], label: str, colour: str | None) -> None:
    """Draw a dot for each problem. The legend names the point, or without a label each operation."""
    by_legend = defaultdict(list)
    for row in rows:
        by_legend[label or short_op(row.problem.job)].append(row)
    for legend, group in by_legend.items():
        intensities = [_intensity(row) for row in group]
        rates = [figures_of_one_run(row).macs_per_cycle or 0 for row in group]
        plain_text = printable(legend).replace("$", r"\$")
        axes.scatter(intensities, rates, color=colour, label=plain_text, alpha=0.7, zorder=3)


def _busier_bytes(row: Row) -> float:
    """Return the bytes read or those written. Each has its own channel, so only the larger bounds the rate."""
    return max(row.result.metrics.get("bytes_read", 0), row.result.metrics.get("bytes_written", 0))


def _has_intensity(row: Row) -> bool:
    return row.passed and row.problem.job.macs > 0 and _busier_bytes(row) > 0


def _intensity(row: Row) -> float:
    return row.problem.job.macs / _busier_bytes(row)


def _point_bar(label: str, results: PointResults) -> _Bar:
    # A bar holds only what passed, so without this note a point that fails would look fast.
    if missing := len(results.entries) - sum(row.passed for row in results.rows):
        label += f" (without {missing:,} that did not pass)"
    return _Bar(printable(label), totals(results.rows))


def _layer_bar(row: Row) -> _Bar:
    name = printable(row.problem.name)
    if len(name) > _LONGEST_LABEL:
        name = "..." + name[len("...") - _LONGEST_LABEL :]
    label = f"{name} {short_op(row.problem.job)}"
    if row.problem.repeats > 1:
        label += f" x{row.problem.repeats}"
    return _Bar(label, totals([row]))


def _longest(bars: Sequence[_Bar]) -> list[_Bar]:
    """Return as many of the longest bars as fit, in their own order."""
    by_length = sorted(range(len(bars)), key=lambda index: -bars[index].total.cycles)
    return [bars[index] for index in sorted(by_length[:_MOST_BARS])]


def _draw_bars(axes: Axes, bars: Sequence[_Bar], stall_counters: Sequence[str], unit: str) -> None:
    """Draw a bar for each problem, divided by what its cycles were spent on."""
    positions = range(len(bars))
    colours = {"at peak": _PEAK_COLOUR, "other": _OTHER_COLOUR, **dict(zip(stall_counters, cycle(_STALL_COLOURS)))}
    cycles_by_use = [_cycles_by_use(bar.total) for bar in bars]
    ends = np.zeros(len(bars))
    for use, colour in colours.items():
        widths = np.array([cycles.get(use, 0) for cycles in cycles_by_use])
        last_drawn = axes.barh(positions, widths, left=ends, color=colour, label=use)
        ends += widths

    utilisations = [bar.total.utilisation for bar in bars]
    end_labels = ["" if utilisation is None else f"{utilisation:.0%}" for utilisation in utilisations]
    axes.bar_label(last_drawn, end_labels, padding=3, fontsize=_SMALL_FONT)
    axes.set_yticks(positions, [bar.label for bar in bars], fontsize=_SMALL_FONT, parse_math=False)
    axes.set_xlabel(f"{unit} of all repeats, and utilisation" if any(utilisations) else f"{unit} of all repeats")
    axes.set_xlim(0, ends.max() * 1.1)  # with room for the labels
    axes.set_ylim(len(bars) - 0.4, -0.6)  # the first bar on top
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.figure.legend(*axes.get_legend_handles_labels(), loc="outside lower right", ncols=len(colours))


def _cycles_by_use(total: Totals) -> dict[str, float]:
    shares = {"at peak": total.utilisation or 0, **total.stall_shares}
    shares["other"] = max(0, 1 - sum(shares.values()))
    return {use: share * total.cycles for use, share in shares.items()}
