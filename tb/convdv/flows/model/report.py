"""What a model's run prints, and what its results.json says besides the jobs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from convdv.files.names import printable
from convdv.files.tables import aligned

from .placement import PlacedLayer
from .rows import NOT_RUN, Row, cycles_of, layer_row, status_of, total_row
from .run import ModelRun

_TEXT_COLUMNS = 3
_LONGEST_NAME = 48  # a converter joins the names of all that it has fused
# These keep the output to a screen. The page has it all.
_MOST_ROWS = 12
_MOST_REASONS = 8
_MOST_OPERATORS = 4
_MOST_OUTPUTS = 3
_MOST_SAMPLES = 4  # the most samples of a batch, whose largest values are shown
_PARTICULARS = re.compile(r"\d+|'[^']*'")  # in which two layers with one reason may differ


def table_lines(run: ModelRun) -> list[str]:
    """Return a table of the device's slowest layers and any wrong one, in their order, with the total of all."""

    def rank(position: int) -> tuple[bool, float, int]:
        is_wrong = status_of(run, position) not in ("passed", NOT_RUN)
        return is_wrong, cycles_of(run, position), run.layers[position].layer.macs or 0

    reached = [position for position in run.results if position in run.on_device or rank(position)[0]]
    shown = sorted(sorted(reached, key=rank, reverse=True)[:_MOST_ROWS])
    rows = [Row(*Row._fields), *(layer_row(run, position) for position in shown)]
    if len(reached) > len(shown):
        rows.append(Row(f"{len(reached) - len(shown):,} smaller layers", *[""] * (len(Row._fields) - 1)))
    rows.append(total_row(run))
    lines = aligned([(_shortened(row.layer), *row[1:-1]) for row in rows], _TEXT_COLUMNS)
    if not any(row.how for row in rows[1:]):
        return lines
    return [f"{line:{len(lines[0])}}  {row.how}".rstrip() for line, row in zip(lines, rows, strict=True)]


def host_lines(run: ModelRun) -> Iterator[str]:
    """Yield a line for each reason that keeps layers on the host. Those with the most work come first."""
    by_reason = defaultdict[str, list[PlacedLayer]](list)
    for placed in run.layers:
        if not placed.job:
            is_by_operator = placed.why_host.endswith(f" {placed.layer.operator}")
            reason = placed.why_host.removesuffix(placed.layer.operator) if is_by_operator else placed.why_host
            by_reason[_PARTICULARS.sub("", reason)].append(placed)
    groups = sorted(by_reason.values(), key=lambda group: (-sum(it.layer.macs or 0 for it in group), -len(group)))
    for group in groups[:_MOST_REASONS]:
        first = group[0]
        operators = [operator for operator, _ in Counter(placed.layer.operator for placed in group).most_common()]
        listed = ", ".join(operators[:_MOST_OPERATORS]) + (", ..." if len(operators) > _MOST_OPERATORS else "")
        others = f" and {len(group) - 1:,} more" if len(group) > 1 else ""
        reason = first.why_host
        if len(operators) > 1 and reason.endswith(f" {first.layer.operator}"):
            reason = f"{reason.removesuffix(first.layer.operator)}these"
        yield printable(f"HOST {_shortened(first.layer.name)}{others} ({listed}): {reason}")
    if rest := groups[_MOST_REASONS:]:
        yield f"HOST {sum(map(len, rest)):,} more layers, for {len(rest):,} other reasons"


def distance_lines(run: ModelRun) -> Iterator[str]:
    """Yield how far the device's own requantiser has led from the runtime, if a layer has used it."""
    if not run.distances:
        return
    steps = max(run.distances.values())
    yield f"DISTANCE {len(run.distances):,} layers with the device's requantiser are at most {steps:,} off"
    for name, agrees in list(top_agreement(run).items())[:_MOST_OUTPUTS]:
        verdict = "the same as in" if agrees else "NOT the same as in"
        yield printable(f"DISTANCE the top result of {name} is {verdict} {run.model.runtime.name}")


def top_agreement(run: ModelRun) -> dict[str, bool]:
    """Return for each output whether each sample's largest value lies where it does in the runtime's whole run."""
    runtime = run.runtime_agreement()
    agreement = {}
    for name in run.model.outputs:
        if runtime and name in run.written and run.written[name].size:
            ours, theirs = (_as_batch(tensors[name]) for tensors in (run.written, runtime.expected))
            agreement[name] = all(one.argmax() == other.argmax() for one, other in zip(ours, theirs, strict=False))
    return agreement


def top_lines(run: ModelRun, count: int) -> Iterator[str]:
    """Yield the `count` largest values of each output, with their places. For a classifier those are its classes."""
    for name in run.model.outputs[:_MOST_OUTPUTS]:
        values = run.written.get(name)
        if not count or values is None or not values.size or values.dtype.kind not in "fiu":
            continue
        batch = _as_batch(values)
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
            "status": status_of(run, position),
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
    found = {"device_macs": run.share.device_macs, "macs": run.share.macs, "host": on_host, "compared": compared}
    return found | {"top_agrees": top_agreement(run)} if run.distances else found


def caveats(run: ModelRun, simulated: bool) -> Iterator[str]:
    """Yield what the run did not check. Each is the end of a line that starts with NOTE."""
    if not run.on_device:
        yield "no layer of the model can run on the device, so nothing of it was checked"
    elif not simulated:
        yield "no RTL ran: the reference computed the device's layers"
    if stopped := [placed for placed in run.layers if placed.layer.is_stopped]:
        yield printable(
            f"{len(stopped):,} layers from '{stopped[0].layer.name}' on were not run: {stopped[0].why_host}"
        )
    if raw := sum(bool(placed.lowering and not placed.lowering.requantiser) for placed in run.layers):
        yield f"for {raw:,} layers the device gave raw sums, and the host applied zero points, biases and scales"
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


def _as_batch(values: NDArray[np.generic]) -> NDArray[np.generic]:
    return values if values.ndim > 1 else values[np.newaxis]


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
