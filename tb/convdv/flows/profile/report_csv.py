"""Writes profile.csv: cutlass_profiler's columns, and then what only a simulation knows."""

import csv
import math
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path

from convdv.core.point import MEMORY_KEYS
from convdv.files.names import printable
from convdv_golden import (
    AddJob,
    ConvJob,
    ErrorNorms,
    ImageJob,
    Job,
    MatmulJob,
    Op,
    PoolJob,
    TensorSpec,
    TransposeJob,
    WeightedJob,
)

from .arguments import GEMM_ONLY, GEMM_SWITCHES, POOLS, SETTINGS, SHAPE, axes_of, operation_name
from .metrics import PointResults, Row, figures_of_one_run
from .problem import ACTIVATION, FILTER, OUTPUT, Refused
from .values import type_name

_Cells = dict[str, object]

# A device's own counters get columns between these two.
BEFORE_COUNTERS = "bytes_written"
AFTER_COUNTERS = "stalled_ar"

_FIXED_COUNTERS = ("stepping", "waiting_rows", "waiting_cols", "waiting_store")  # columns of every device's file
_BUS_STALLS = (AFTER_COUNTERS, "stalled_r", "stalled_aw", "stalled_w", "stalled_b")
_ERROR_NORMS = tuple(field.name for field in fields(ErrorNorms))
_METRICS = ("bytes_read", BEFORE_COUNTERS, *_FIXED_COUNTERS, *_BUS_STALLS, *_ERROR_NORMS)
POINT_COLUMNS = ("parameters", *MEMORY_KEYS)  # empty where the run left them alone
_GEMM_COLUMNS = (*GEMM_ONLY, *GEMM_SWITCHES)
COLUMNS = (
    *("Problem", "Provider", "OperationKind", "Operation", "Disposition", "Status"),
    *(name for name in (*SHAPE, *SETTINGS) if name not in _GEMM_COLUMNS),
    *("Bytes", "Flops", "Flops/Byte", "Runtime", "GB/s", "GFLOPs"),
    *("name", "source", "repeats", "config", "clock_mhz", "cycles", "macs", "macs_per_cycle", "utilisation"),
    *_METRICS,
    "message",
    *POINT_COLUMNS,
    *_GEMM_COLUMNS,
)

_ROLES = {"x": ACTIVATION, "dx": ACTIVATION, "y": OUTPUT, "dy": OUTPUT, "w": FILTER, "dw": FILTER}
_DIRECTIONS = {Op.CONV_DGRAD: "dgrad", Op.POOL_BWD: "dgrad", Op.CONV_WGRAD: "wgrad"}  # the others are fprop
_FORMULA_STARTS = ("=", "+", "-", "@")
_LONGEST_HEADER = 1 << 16
_GIB = 1 << 30


def write_csv(
    path: Path, points: Sequence[PointResults], config: str, clock_mhz: float, counters: Iterable[str] = ()
) -> None:
    """Write a row for each problem at each point. `counters` are the names of the device's."""
    own_counters = [name for name in counters if name not in COLUMNS]
    split = COLUMNS.index(AFTER_COUNTERS)
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, [*COLUMNS[:split], *own_counters, *COLUMNS[split:]])
        writer.writeheader()
        for results in points:
            common: _Cells = {
                "Provider": "convdv",
                "config": config,
                "clock_mhz": clock_mhz,
                "parameters": shlex.join(f"{name}={value}" for name, value in results.point.parameters),
                **results.point.memory,
            }
            for number, entry in enumerate(results.entries, start=1):
                own = (
                    _refusal_cells(entry) if isinstance(entry, Refused) else _row_cells(entry, clock_mhz, own_counters)
                )
                cells = {"Problem": number, **common, **own}
                writer.writerow({column: _formatted(value) for column, value in cells.items()})


def is_profile_csv(path: Path) -> bool:
    """Return whether convdv wrote a table. cutlass_profiler's start with the same columns, and lack the later ones."""
    with path.open(errors="replace") as stream:
        headings = stream.readline(_LONGEST_HEADER).split(",")
    return {"Problem", "clock_mhz", "macs_per_cycle"}.issubset(headings)


def arguments(job: Job) -> _Cells:
    """Return the cells that read back as this job. Halos, quantisation and adds cannot, as they have no arguments."""
    if isinstance(job, ConvJob):
        cells = _conv_arguments(job)
    elif isinstance(job, PoolJob):
        cells = _pool_arguments(job)
    elif isinstance(job, TransposeJob):
        cells = _transpose_arguments(job)
    elif isinstance(job, MatmulJob):
        cells = _gemm_arguments(job)
    else:  # an add, or an operation of the user's own
        cells = {"OperationKind": str(job.op), ACTIVATION: _tensor(job.operands[0]), OUTPUT: _tensor(job.result)}
        if isinstance(job, AddJob):
            cells["relu"] = job.relu
    if isinstance(job, ImageJob):
        sizes = {axis.size: size for axis, size in zip(axes_of(len(job.size)), job.size, strict=True)}
        cells = {"n": job.n, "c": job.c, **sizes, **cells}
    return {"Operation": str(job.op), **cells}


def _gemm_arguments(job: MatmulJob) -> _Cells:
    return {
        "OperationKind": "gemm",
        "batch_count": job.batch,
        **{_ROLES[spec.name]: type_name(spec.dtype) for spec in (*job.operands, job.result)},
        **{key: getattr(job, key) for key in ("m", "n", "k", "alpha", "beta", "bias", "relu", *GEMM_SWITCHES)},
    }


def _conv_arguments(job: ConvJob) -> _Cells:
    return {
        "OperationKind": operation_name("conv", len(job.size)),
        **_window_arguments(job),
        "k": job.k,
        "g": job.groups,
        "conv_mode": job.mode,
        "alpha": job.alpha,
        "beta": job.beta,
        "bias": job.bias,
        "relu": job.relu,
        "split_k_mode": job.split_k_mode,
        "split_k_slices": job.split_k,
    }


def _pool_arguments(job: PoolJob) -> _Cells:
    kind = next(name for name, keys in POOLS.items() if all(getattr(job, key) == keys[key] for key in keys))
    return {"OperationKind": "pool", **_window_arguments(job), "pool": kind}


def _transpose_arguments(job: TransposeJob) -> _Cells:
    return {
        "OperationKind": "transpose",
        "conv_kind": "dgrad" if job.direction == "backward" else "fprop",
        ACTIVATION: type_name(job.dtype),
        "alpha": job.alpha,
        "beta": job.beta,
        "vector": job.vector,
    }


def _window_arguments(job: ConvJob | PoolJob) -> _Cells:
    """Return what convolutions and poolings have in common: a direction, tensors by role, and a window."""
    cells: _Cells = {"conv_kind": _DIRECTIONS.get(job.op, "fprop")}
    for spec in (*job.operands, job.result):
        cells[_ROLES[spec.name]] = _tensor(spec)
    for index, axis in enumerate(axes_of(len(job.size))):
        cells[axis.filter] = job.filter[index]
        cells[axis.out] = job.out_size[index]
        cells[axis.pad] = job.pad[index]
        cells[axis.pad_end] = job.pad_end[index]
        cells[axis.stride] = job.stride[index]
        cells[axis.dilation] = job.dilation[index]
    return cells


def _tensor(spec: TensorSpec) -> str:
    return f"{type_name(spec.dtype)}:{spec.layout}"


def _formatted(value: object) -> object:
    if isinstance(value, str):
        text = printable(value)
        looks_like_a_formula = text.lstrip().startswith(_FORMULA_STARTS)  # which a spreadsheet would run
        return f"'{text}" if looks_like_a_formula else text
    if isinstance(value, float) and not value.is_integer():
        return f"{value:.9g}"
    return int(value) if isinstance(value, float | bool) else value


def _refusal_cells(refused: Refused) -> _Cells:
    return {
        "Disposition": "invalid_problem",
        "Status": "invalid_problem",
        "name": refused.name,
        "source": refused.origin,
        "message": refused.cause,
    }


def _row_cells(row: Row, clock_mhz: float, own_counters: Sequence[str]) -> _Cells:
    """Return the cells of one row of profile.csv, by column."""
    problem = row.problem
    gemm_bytes, gemm_flops = _gemm_work(problem.job)
    cells: _Cells = {
        **arguments(problem.job),
        **_verdict_cells(row),
        **{name: row.result.metrics.get(name) for name in ("cycles", *_METRICS, *own_counters)},
        "name": problem.name,
        "source": problem.origin,
        "repeats": problem.repeats,
        "macs": problem.job.macs,
        "Bytes": gemm_bytes,
        "Flops": gemm_flops,
        "Flops/Byte": gemm_flops / gemm_bytes,
    }
    if row.result.failure:
        return cells
    figures = figures_of_one_run(row)
    seconds = figures.cycles / clock_mhz / 1e6
    return cells | {
        "Runtime": seconds * 1e3,  # in ms
        "GB/s": gemm_bytes / _GIB / seconds,
        "GFLOPs": gemm_flops / 1e9 / seconds,
        "macs_per_cycle": figures.macs_per_cycle,
        "utilisation": figures.utilisation,
    }


def _verdict_cells(row: Row) -> _Cells:
    """Return the verdict in cutlass_profiler's words."""
    failure = row.result.failure
    if failure and failure.kind in ("mismatch", "slowdown"):
        return {"Disposition": "incorrect", "Status": "success", "message": failure.summary}
    if failure:
        return {"Disposition": "failed", "Status": "internal", "message": failure.summary}
    if row.is_estimate:
        return {"Disposition": "estimated", "Status": "not_run", "message": "estimated, and not simulated"}
    return {"Disposition": "passed", "Status": "success"}


def _gemm_work(job: Job) -> tuple[int, int]:
    """Return Bytes and Flops as CUTLASS counts them: those of the equivalent GEMM, and not what is really moved."""
    if not isinstance(job, ConvJob):
        tensors = (*job.inputs.values(), job.result)
        flops = 2 * (job.macs + math.prod(job.result.shape)) if isinstance(job, WeightedJob) else 0
        return sum(math.prod(spec.shape) * spec.dtype.size for spec in tensors), flops
    in_positions = job.n * math.prod(job.size)
    out_positions = job.n * math.prod(job.out_size)
    taps = math.prod(job.filter)
    m, n, k = {
        Op.CONV_FPROP: (out_positions, job.k, taps * job.c // job.groups),
        Op.CONV_DGRAD: (in_positions, job.c, taps * job.k),
        Op.CONV_WGRAD: (job.k, taps * job.c, out_positions),
    }[job.op]

    a_bytes, b_bytes = (spec.dtype.size for spec in job.operands)
    result_passes = 2 if job.beta else 1  # it is then read as well as written
    gemm_bytes = a_bytes * m * k + b_bytes * n * k + result_passes * job.out_dtype.size * m * n
    product_flops = 2 * m * n * k
    if job.op is Op.CONV_DGRAD:  # a stride leaves out the other products
        product_flops //= math.prod(job.stride)
    epilogue_flops = 2 * m * n
    return gemm_bytes, product_flops + epilogue_flops
