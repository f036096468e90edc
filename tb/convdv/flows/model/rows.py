"""Each layer of a model's run as a row of a table, for the console and for the page."""

from collections.abc import Sequence
from typing import NamedTuple

from convdv.files.names import printable
from convdv.files.tables import by, job_shape

from .run import ModelRun

NOT_RUN = "not run"


class Row(NamedTuple):
    """Holds what is shown of a layer, or of all together."""

    layer: str
    operator: str
    shape: str
    cycles: str  # or a word that says why there are none
    util: str
    bytes: str
    how: str  # how it was lowered, or why it is on the host


def layer_row(run: ModelRun, position: int) -> Row:
    """Return the row of one layer."""
    placed = run.layers[position]
    layer = placed.layer
    if layer.job:
        shape = job_shape(layer.job)
    else:
        written = run.model.tensors.get(layer.writes[0]) if layer.writes else None
        shape = by(written.shape) if written else ""
    how = str(placed.lowering or placed.why_host)
    if position in run.distances:
        how += f", {run.distances[position]:,} off"
    return Row(printable(layer.name), printable(layer.operator), shape, *_layer_figures(run, position), printable(how))


def total_row(run: ModelRun) -> Row:
    """Return the row of all the layers that have passed on the device."""
    passed = [position for position in run.on_device if status_of(run, position) == "passed"]
    title = "total" if len(passed) == len(run.on_device) else "total of what passed"
    return Row(title, "", "", *_figures(run, passed), "")


def status_of(run: ModelRun, position: int) -> str:
    """Return what has become of a layer."""
    return run.results[position].status if position in run.results else NOT_RUN


def cycles_of(run: ModelRun, position: int) -> float:
    """Return the cycles that a layer has taken on the device, or 0."""
    return run.results[position].metrics.get("cycles", 0) if position in run.results else 0


def _layer_figures(run: ModelRun, position: int) -> tuple[str, str, str]:
    """Return a layer's figures, or a word that says why it has none."""
    status = status_of(run, position)
    if status == NOT_RUN:
        return status, "", ""
    if status != "passed":
        return status.upper(), "", ""
    if position not in run.on_device:
        return "host", "", ""
    return _figures(run, [position])


def _figures(run: ModelRun, positions: Sequence[int]) -> tuple[str, str, str]:
    """Return the cycles, the utilisation and the bytes of some layers together."""
    all_metrics = [run.results[position].metrics for position in positions]
    cycles = sum(metrics.get("cycles", 0) for metrics in all_metrics)
    byte_counts = [metrics[key] for metrics in all_metrics for key in ("bytes_read", "bytes_written") if key in metrics]
    utilisation = _utilisation(run, positions)
    return (
        f"{cycles:,.0f}" if cycles else "-",
        "-" if utilisation is None else f"{utilisation:.1%}",
        f"{sum(byte_counts):,.0f}" if byte_counts else "-",
    )


def _utilisation(run: ModelRun, positions: Sequence[int]) -> float | None:
    """Return the share of the device's peak, if that is known. Layers that multiply nothing are left out."""
    cycles = 0.0
    cycles_at_peak = 0.0
    for position in positions:
        job = run.on_device[position]
        if not (macs := run.layers[position].layer.macs):
            continue
        peak = run.device.peak_macs(job)
        if not peak:
            return None
        cycles += run.results[position].metrics.get("cycles", 0)
        cycles_at_peak += macs / peak
    return cycles_at_peak / cycles if cycles else None
