"""What a model's run prints, and what its results.json says besides the jobs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from convdv.files.names import printable
from convdv.files.tables import aligned, by, job_shape

from .run import ModelRun

_HEADER = ("layer", "operator", "shape", "cycles", "util", "bytes")
_LONGEST_NAME = 48  # a converter joins the names of all that it has fused
_MOST_SAMPLES = 4


class _Figures(NamedTuple):
    cycles: float = 0
    moved: float | None = None  # bytes
    utilisation: float | None = None

    @property
    def cells(self) -> tuple[str, str, str]:
        return (
            f"{self.cycles:,.0f}" if self.cycles else "-",
            "-" if self.utilisation is None else f"{self.utilisation:.1%}",
            "-" if self.moved is None else f"{self.moved:,.0f}",
        )


def table_lines(run: ModelRun) -> list[str]:
    cells: list[tuple[str, ...]] = [_HEADER]
    for position, (layer, _, job, _) in enumerate(run.layers):
        shape = job_shape(job) if job else " ".join(by(run.model.tensors[name].shape) for name in layer.writes[:1])
        status = _status(run, position)
        word = ("" if job else "host") if status == "passed" else status if status == "not run" else status.upper()
        figures = (word, "", "") if word else _figures(run, [position]).cells
        cells.append((_shortened(layer.name), printable(layer.operator), shape, *figures))
    passed = [position for position in run.on_device if _status(run, position) == "passed"]
    title = "total" if len(passed) == len(run.on_device) else "total of what passed"
    return aligned([*cells, (title, "", "", *_figures(run, passed).cells)], 3)


def host_lines(run: ModelRun) -> Iterator[str]:
    for entry in host_entries(run):
        yield printable(f"HOST {entry['layer']} ({entry['operator']}): {entry['reason']}")


def top_lines(run: ModelRun, count: int) -> Iterator[str]:
    """The largest values of each output, with their places: for a classifier, its classes."""
    for name in run.model.outputs if count else ():
        if (values := run.written.get(name)) is None or values.dtype.kind not in "fiu" or not values.size:
            continue
        samples = values.reshape(len(values) if values.ndim > 1 else 1, -1)
        shape = tuple(size for size in values.shape[values.ndim > 1 :] if size > 1)
        for number, sample in enumerate(samples[:_MOST_SAMPLES]):
            best = np.argsort(-sample.astype(np.float64), kind="stable")[:count]
            places = [list(map(int, np.unravel_index(it, shape))) if len(shape) > 1 else it for it in best]
            shown = ", ".join(f"{place}: {sample[it]:.6g}" for place, it in zip(places, best, strict=True))
            yield printable(f"TOP {name}{f'[{number}]' * (len(samples) > 1)}: {shown}")


def host_entries(run: ModelRun) -> list[dict[str, str]]:
    return [
        {"layer": layer.name, "operator": layer.operator, "reason": reason, "status": _status(run, position)}
        for position, (layer, _, job, reason) in enumerate(run.layers)
        if not job
    ]


def facts(run: ModelRun) -> dict[str, Any]:
    """For results.json."""
    compared = [
        {
            "with": it.source,
            "equal": len(it.of_device(it.equal)),
            "within_tolerance": len(it.of_device(it.near)),
            "not_compared": sorted(it.of_device(it.excused)),
        }
        for it in run.agreements
    ]
    share = {"device_macs": run.share.device_macs, "macs": run.share.macs}
    return {**share, "host": host_entries(run), "compared": compared}


def caveats(run: ModelRun, simulated: bool) -> Iterator[str]:
    """What the run did not check. Each is the end of a line that starts with NOTE."""
    if not run.on_device:
        yield "no layer of the model can run on the device, so nothing of it was checked"
    elif not simulated:
        yield "no RTL ran: the reference computed the device's layers"
    if not run.runtime:
        yield f"the tensors were not compared with those of {run.model.runtime.name}"
    elif excused := run.runtime.of_device(name for name in run.written if name in run.runtime.excused):
        yield printable(
            f"a rounding has spread, so {len(excused):,} tensors from '{excused[0]}' on were not "
            f"compared with the whole model in {run.runtime.source}, but only layer by layer"
        )


def _status(run: ModelRun, position: int) -> str:
    return run.results[position].status if position in run.results else "not run"


def _figures(run: ModelRun, positions: list[int]) -> _Figures:
    """Utilisation leaves out the layers that multiply nothing."""
    cycles = busy = 0.0
    moved, ideal = list[float](), list[float | None]()
    for position in positions:
        job, metrics = run.on_device[position], run.results[position].metrics
        cycles += metrics.get("cycles", 0)
        moved += [metrics[key] for key in ("bytes_read", "bytes_written") if key in metrics]
        if job.macs:
            busy += metrics.get("cycles", 0)
            ideal.append(job.macs / peak if (peak := run.device.peak_macs(job)) else None)
    utilisation = sum(filter(None, ideal)) / busy if busy and None not in ideal else None
    return _Figures(cycles, sum(moved) if moved else None, utilisation)


def _shortened(name: str) -> str:
    half = (_LONGEST_NAME - 3) // 2
    return printable(name if len(name) <= _LONGEST_NAME else f"{name[:half]}...{name[-half:]}")
