"""What a model's run prints, and what its results.json says besides the jobs."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from convdv.files.names import printable
from convdv.files.tables import aligned, by, job_shape

from .run import ModelRun

_TEXT_HEADINGS = ("layer", "operator", "shape")
_FIGURE_HEADINGS = ("cycles", "util", "bytes")
_NOT_RUN = "not run"
_LONGEST_NAME = 48  # a converter joins the names of all that it has fused
_MOST_SAMPLES = 4  # the most samples of a batch, whose largest values are shown


def table_lines(run: ModelRun) -> list[str]:
    """Return a table with a line for each layer, and the total."""
    lines: list[tuple[str, ...]] = [(*_TEXT_HEADINGS, *_FIGURE_HEADINGS)]
    for position, placed in enumerate(run.layers):
        layer = placed.layer
        if placed.job:
            shape = job_shape(placed.job)
        else:
            shape = by(run.model.tensors[layer.writes[0]].shape) if layer.writes else ""
        lines.append((_shortened(layer.name), printable(layer.operator), shape, *_layer_figures(run, position)))
    passed = [position for position in run.on_device if _status(run, position) == "passed"]
    title = "total" if len(passed) == len(run.on_device) else "total of what passed"
    lines.append((title, "", "", *_figures(run, passed)))
    return aligned(lines, len(_TEXT_HEADINGS))


def host_lines(run: ModelRun) -> Iterator[str]:
    """Yield a line for each layer on the host, with the reason."""
    for placed in run.layers:
        if not placed.job:
            yield printable(f"HOST {placed.layer.name} ({placed.layer.operator}): {placed.why_host}")


def top_lines(run: ModelRun, count: int) -> Iterator[str]:
    """Yield the `count` largest values of each output, with their places. For a classifier those are its classes."""
    for name in run.model.outputs:
        values = run.written.get(name)
        if not count or values is None or not values.size or values.dtype.kind not in "fiu":
            continue
        batch = values if values.ndim > 1 else values[np.newaxis]
        for number, sample in enumerate(batch[:_MOST_SAMPLES]):
            label = f"{name}[{number}]" if len(batch) > 1 else name
            yield printable(f"TOP {label}: {_largest_values(np.squeeze(sample), count)}")


def facts(run: ModelRun) -> dict[str, object]:
    """Return what results.json says of the whole run."""
    on_host = [
        {
            "layer": placed.layer.name,
            "operator": placed.layer.operator,
            "reason": placed.why_host,
            "status": _status(run, position),
        }
        for position, placed in enumerate(run.layers)
        if not placed.job
    ]
    compared = [
        {
            "with": agreement.source,
            "equal": len(agreement.of_device(agreement.equal)),
            "within_tolerance": len(agreement.of_device(agreement.float_errors)),
            "not_compared": sorted(agreement.of_device(agreement.excused)),
        }
        for agreement in run.agreements()
    ]
    return {"device_macs": run.share.device_macs, "macs": run.share.macs, "host": on_host, "compared": compared}


def caveats(run: ModelRun, simulated: bool) -> Iterator[str]:
    """Yield what the run did not check. Each is the end of a line that starts with NOTE."""
    if not run.on_device:
        yield "no layer of the model can run on the device, so nothing of it was checked"
    elif not simulated:
        yield "no RTL ran: the reference computed the device's layers"
    runtime = run.runtime_agreement()
    if not runtime:
        yield f"the tensors were not compared with those of {run.model.runtime.name}"
    elif excused := runtime.of_device(name for name in run.written if name in runtime.excused):
        yield printable(
            f"a rounding has spread, so {len(excused):,} tensors from '{excused[0]}' on were not "
            f"compared with the whole model in {runtime.source}, but only layer by layer"
        )


def layer_counts(run: ModelRun, results_summary: str, simulated: bool) -> str:
    """Return the part of the last line that says what became of the layers."""
    where = "the device" if simulated else "the reference"
    parts = [f"{results_summary} on {where}" if run.on_device else f"{results_summary}, with no layer on {where}"]
    if on_host := len(run.results.keys() - run.on_device.keys()):
        parts.append(f"{on_host:,} on the host")
    not_run = len(run.layers) - len(run.results)
    if run.results and not_run:
        parts.append(f"{not_run:,} not run")
    return ", ".join(parts)


def _status(run: ModelRun, position: int) -> str:
    return run.results[position].status if position in run.results else _NOT_RUN


def _layer_figures(run: ModelRun, position: int) -> tuple[str, str, str]:
    """Return a layer's figures, or a word that says why it has none."""
    status = _status(run, position)
    if status == _NOT_RUN:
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
        if not job.macs:
            continue
        peak = run.device.peak_macs(job)
        if not peak:
            return None
        cycles += run.results[position].metrics.get("cycles", 0)
        cycles_at_peak += job.macs / peak
    return cycles_at_peak / cycles if cycles else None


def _largest_values(sample: NDArray[np.generic], count: int) -> str:
    values = sample.reshape(-1)
    parts = []
    for index in np.argsort(-values.astype(np.float64), kind="stable")[:count]:
        place = list(map(int, np.unravel_index(index, sample.shape))) if sample.ndim > 1 else index
        parts.append(f"{place}: {values[index]:.6g}")
    return ", ".join(parts)


def _shortened(name: str) -> str:
    if len(name) > _LONGEST_NAME:
        half = (_LONGEST_NAME - len("...")) // 2
        name = f"{name[:half]}...{name[-half:]}"
    return printable(name)
