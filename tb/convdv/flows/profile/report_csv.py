"""The results as CSV: cutlass_profiler's columns, and then what only a simulation knows."""

import csv
import math
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from convdv.core.point import MEMORY_KEYS
from convdv.files.names import printable
from convdv_golden import ErrorNorms, Job, Op, TensorSpec

from .arguments import AXES, POOLS, SETTINGS, SHAPE, type_name
from .metrics import Row, Sheet, once
from .problem import ACTIVATION, FILTER, OUTPUT, Refused
from .resolve import operation_name

_BUS_STALLS = tuple(f"stalled_{channel}" for channel in ("ar", "r", "aw", "w", "b"))
_NORMS = tuple(field.name for field in fields(ErrorNorms))
_FIRST_COUNTERS = (
    "stepping",
    "waiting_rows",
    "waiting_cols",
    "waiting_store",
)  # the format has had them from the start
_METRICS = ("bytes_read", "bytes_written", *_FIRST_COUNTERS, *_BUS_STALLS, *_NORMS)
AROUND_COUNTERS = ("bytes_written", _BUS_STALLS[0])  # the device's own columns lie before the second
POINT_COLUMNS = ("parameters", *MEMORY_KEYS)  # empty where the run left them alone
COLUMNS = (
    *("Problem", "Provider", "OperationKind", "Operation", "Disposition", "Status"),
    *SHAPE,
    *SETTINGS,
    *("Bytes", "Flops", "Flops/Byte", "Runtime", "GB/s", "GFLOPs"),
    *("name", "source", "repeats", "config", "clock_mhz", "cycles", "macs", "macs_per_cycle", "utilisation"),
    *_METRICS,
    "message",
    *POINT_COLUMNS,
)
_ROLE = {"x": ACTIVATION, "dx": ACTIVATION, "y": OUTPUT, "dy": OUTPUT, "w": FILTER, "dw": FILTER}
_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: Path, sheets: Sequence[Sheet], config: str, clock_mhz: float, counters: Iterable[str] = ()) -> None:
    own, at = [name for name in counters if name not in COLUMNS], COLUMNS.index(AROUND_COUNTERS[1])
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, [*COLUMNS[:at], *own, *COLUMNS[at:]])
        writer.writeheader()
        for point, entries, _ in sheets:
            parameters = shlex.join(f"{name}={value}" for name, value in point.parameters)
            for number, row in enumerate(entries, start=1):
                cells = {"Problem": number, "Provider": "convdv", "config": config, "clock_mhz": clock_mhz}
                cells |= {"parameters": parameters, **point.memory}
                cells |= _refused(row) if isinstance(row, Refused) else _ran(row, clock_mhz, own)
                writer.writerow({column: _cell(value) for column, value in cells.items()})


def is_profile_csv(path: Path) -> bool:
    """cutlass_profiler's own files start with the same columns, and lack the later ones."""
    with path.open(errors="replace") as stream:
        return {"Problem", "clock_mhz", "macs_per_cycle"} <= {*stream.readline(1 << 16).split(",")}


def _cell(value: object) -> object:
    """A spreadsheet would run text that looks like a formula."""
    if isinstance(value, str):
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
    return f"{value:.9g}" if isinstance(value, float) and not value.is_integer() else _whole(value)


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float | bool) else value


def _refused(entry: Refused) -> dict[str, Any]:
    verdict = {"Disposition": "invalid_problem", "Status": "invalid_problem"}
    return verdict | {"name": entry.name, "source": entry.origin, "message": entry.cause}


def _ran(row: Row, clock_mhz: float, counters: Sequence[str]) -> dict[str, Any]:
    problem, job, failure = row.problem, row.problem.job, row.result.failure
    moved, flops = _gemm_work(job)
    cells = arguments(job) | {name: row.result.metrics.get(name) for name in ("cycles", *_METRICS, *counters)}
    cells |= {"name": problem.name, "source": problem.origin, "repeats": problem.repeats, "macs": job.macs}
    cells |= {"Bytes": moved, "Flops": flops, "Flops/Byte": flops / moved}
    if failure:
        finished = failure.kind in ("mismatch", "slowdown")
        verdict = {
            "Disposition": "incorrect" if finished else "failed",
            "Status": "success" if finished else "internal",
        }
        return cells | verdict | {"message": failure.summary}
    metrics = once(row)
    seconds = metrics.cycles / clock_mhz / 1e6
    cells |= {"Runtime": seconds * 1e3, "GB/s": moved / 2**30 / seconds, "GFLOPs": flops / 1e9 / seconds}
    cells |= {"macs_per_cycle": metrics.macs_a_cycle, "utilisation": metrics.utilisation}
    if row.is_estimate:
        return cells | {"Disposition": "estimated", "Status": "not_run", "message": "estimated, and not simulated"}
    return cells | {"Disposition": "passed", "Status": "success"}


def arguments(job: Job) -> dict[str, Any]:
    """Those that read back as this job, but for halos, quantisation and adds, which have no arguments."""
    if job.is_add:
        sizes = {names[0]: size for names, size in zip(AXES[-len(job.size) :], job.size, strict=True)}
        tensors = {ACTIVATION: _tensor(job.operands[0]), OUTPUT: _tensor(job.result)}
        return {"OperationKind": "add", "Operation": "add", "n": job.n, "c": job.c, "relu": job.relu} | sizes | tensors
    family = "conv" if job.is_conv else "pool" if job.is_pool else "transpose"
    backward = job.op in (Op.CONV_DGRAD, Op.POOL_BWD) or job.direction == "backward"
    cells: dict[str, Any] = {"OperationKind": operation_name(family, len(job.size)), "Operation": str(job.op)}
    cells |= {"conv_kind": "wgrad" if job.op is Op.CONV_WGRAD else "dgrad" if backward else "fprop"}
    cells |= {"n": job.n, "c": job.c}
    scales = {"alpha": job.alpha, "beta": job.beta}
    if family == "transpose":
        return cells | scales | dict(zip("hw", job.size, strict=True)) | _transposer_arguments(job)
    per_axis = zip(job.size, job.filter, job.out_size, job.pad, job.pad_end, job.stride, job.dilation, strict=True)
    for names, values in zip(AXES[-len(job.size) :], per_axis, strict=True):
        cells |= dict(zip(names, values, strict=True))
    cells |= {_ROLE[spec.name]: _tensor(spec) for spec in (*job.operands, job.result)}
    if family == "pool":
        return cells | {"pool": next(name for name, keys in POOLS.items() if keys.items() <= vars(job).items())}
    cells |= {"k": job.k, "g": job.groups, "conv_mode": job.mode, "bias": job.bias, "relu": job.relu}
    return cells | scales | {"split_k_mode": job.split_k_mode, "split_k_slices": job.split_k}


def _transposer_arguments(job: Job) -> dict[str, str]:
    return {ACTIVATION: type_name(job.dtype), "vector": job.vector}


def _tensor(spec: TensorSpec) -> str:
    return f"{type_name(spec.dtype)}:{spec.layout}"


def _gemm_work(job: Job) -> tuple[int, int]:
    """Bytes and Flops as CUTLASS counts them: those of the equivalent GEMM, and not what is really moved."""
    if not job.is_conv:
        return sum(math.prod(spec.shape) * spec.dtype.size for spec in (*job.inputs.values(), job.result)), 0
    outputs, taps = job.n * math.prod(job.out_size), math.prod(job.filter)
    m, n, k = {
        Op.CONV_FPROP: (outputs, job.k, taps * job.c // job.groups),
        Op.CONV_DGRAD: (job.n * math.prod(job.size), job.c, taps * job.k),
        Op.CONV_WGRAD: (job.k, taps * job.c, outputs),
    }[job.op]
    a, b = (spec.dtype.size for spec in job.operands)
    moved = a * m * k + b * n * k + job.out_dtype.size * m * n * (2 if job.beta else 1)
    return moved, 2 * m * n * k // (math.prod(job.stride) if job.op is Op.CONV_DGRAD else 1) + 2 * m * n
