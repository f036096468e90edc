"""Making a job from its keys, and the keys from a job."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .errors import JobError, located
from .formats import DType
from .job import CONV_OPS, POOL_OPS, Job, Op, spatial_axes
from .keys import KEYS, read_integer, read_number, shown, suggestion
from .layouts import Layout
from .windows import taps_inside

FORMAT_VERSION = 1
MAX_DEVICE_BYTES = 2 << 30


def make_job(**keys: Any) -> Job:
    """Make a job from the keys of a job file, or raise JobError. Arrays, and so `tensors`, are no part of a job."""
    _check_version(keys.pop("version", FORMAT_VERSION))
    given = _read_keys(keys)
    fields = _defaults(given) | given
    for name, key in KEYS.items():
        if key.per_axis:
            fields[name] = _for_each_axis(name, fields[name], len(fields["size"]))
    if fields["op"] is Op.CONV_WGRAD:  # it writes neither y nor dx
        fields["out_layout"] = fields["layout"]
    _check_types(fields["op"], fields["dtype"], fields["out_dtype"], fields["dy_dtype"])
    fields["alpha"] = _scale("alpha", fields["alpha"], fields["out_dtype"])
    fields["beta"] = _scale("beta", fields["beta"], fields["out_dtype"]) + 0  # a beta of -0 is a beta of 0
    job = Job(**fields)
    _check_operation(job)
    _check_windows(job)
    _check_memory(job)
    return job


def job_keys(job: Job) -> dict[str, Any]:
    """The keys that `make_job` needs to make this job again, as plain TOML values, without defaults."""
    fields = {name: getattr(job, name) for name in KEYS}
    defaults, required = _defaults(fields), _required(job.op)
    keys: dict[str, Any] = {}
    for name, value in fields.items():
        default = defaults.get(name)
        if KEYS[name].per_axis:
            default = _for_each_axis(name, defaults[name], len(job.size))
        if name in required or value != default:
            keys[name] = list(value) if isinstance(value, tuple) else str(value) if isinstance(value, str) else value
    return keys


def _check_version(value: Any) -> None:
    with located("version"):
        if read_number(value) != FORMAT_VERSION:
            raise JobError(f"this release reads version {FORMAT_VERSION} of the job format, not {shown(value)}")


def _required(op: Op) -> tuple[str, ...]:
    own = ("k", "filter") if op in CONV_OPS else ("pool", "filter", "stride") if op in POOL_OPS else ()
    return ("op", "n", "c", "size", "dtype", *own)


def _read_keys(keys: Mapping[str, Any]) -> dict[str, Any]:
    for name, value in keys.items():
        if name == "tensors":
            raise JobError("tensors: belongs to a job file, which load_job reads")
        if name not in KEYS:
            hint = suggestion(name, [*KEYS, "version", "tensors"])
            if isinstance(value, dict):
                hint = "; keys go at the top of the file, with no [table] above them"
            raise JobError(f"unknown key {shown(name)}{hint}")
    if "op" not in keys:
        raise JobError(f"missing key 'op', one of {', '.join(Op)}")
    with located("op"):
        op = KEYS["op"].read(keys["op"])
    given = {}
    for name, value in keys.items():
        if op not in KEYS[name].ops:
            names_a_pooling = name == "mode" and op in POOL_OPS and isinstance(value, str) and value in ("max", "avg")
            hint = "; did you mean 'pool'?" if names_a_pooling else ""
            raise JobError(f"key '{name}' is for {', '.join(KEYS[name].ops)}, not for {op}{hint}")
        with located(name):
            given[name] = KEYS[name].read(value)
    if missing := [f"'{name}'" for name in _required(op) if name not in given]:
        raise JobError(f"missing key{'s' * (len(missing) > 1)} {', '.join(missing)}, which {op} needs")
    return given


def _defaults(given: Mapping[str, Any]) -> dict[str, Any]:
    """The value of each key that is left out, be it optional or of another operation."""
    dtype, layout = given["dtype"], given.get("layout", Layout.NCHW)
    sum_dtype = DType.FLOAT32 if dtype.is_float else DType.INT32
    return {
        "k": given["c"],
        "filter": 1,
        "stride": 1,
        "dilation": 1,
        "pad": 0,
        "pad_end": given.get("pad", 0),
        "groups": 1,
        "mode": "cross",
        "out_dtype": sum_dtype if given["op"] in CONV_OPS else dtype,
        "dy_dtype": dtype,
        "layout": Layout.NCHW,
        "filter_layout": layout,
        "out_layout": layout,
        "alpha": 1,
        "beta": 0,
        "bias": False,
        "relu": False,
        "split_k": 1,
        "split_k_mode": "serial",
        "pool": "avg",
        "count_pad": True,
        "halo_in": 0,
        "halo_out": 0,
        "vector": "c",
        "direction": "forward",
        "seed": 0,
        "compare": "exact",
    }


def _for_each_axis(name: str, value: int | tuple[int, ...], axes: int) -> tuple[int, ...]:
    if isinstance(value, int):
        return (value,) * axes
    if len(value) != axes:
        raise JobError(f"{name}: must be one number or a list of {axes}, as size is, not {shown(list(value))}")
    return value


def _scale(name: str, value: float, out_dtype: DType) -> float:
    if out_dtype is DType.INT32:
        with located(f"{name} (an int32, since out_dtype is)"):
            return read_integer(-(2**31), 2**31 - 1, value)
    # From here up, a number rounds to float32's infinity.
    if abs(value) >= 2**128 - 2**103:
        raise JobError(f"{name}: must be finite in float32, and {shown(value)} is not")
    with np.errstate(all="ignore"):
        return float(np.float32(value))


def _check_types(op: Op, dtype: DType, out_dtype: DType, dy_dtype: DType) -> None:
    allowed = [t for t in DType if t.is_float] if dtype.is_float else [DType.INT32, DType.INT8, DType.FLOAT32]
    if out_dtype not in allowed:
        raise JobError(f"out_dtype: from {dtype} it must be one of {', '.join(allowed)}, not {out_dtype}")
    if dy_dtype is not dtype and (dtype, dy_dtype) != (DType.E4M3, DType.E5M2):
        raise JobError(f"dy_dtype: may differ from dtype only as e5m2 beside e4m3, not as {dy_dtype} beside {dtype}")
    if op is Op.POOL_BWD and not dtype.is_float:
        raise JobError(f"dtype: pool_bwd needs a float type, not {dtype}")
    if op is Op.TRANSPOSE and dtype is DType.FLOAT32:
        raise JobError("dtype: transpose needs a type of 8 or 16 bits, not float32")


def _check_operation(job: Job) -> None:
    if job.c % job.groups or job.k % job.groups:
        raise JobError(f"groups: {job.groups} must divide both c = {job.c} and k = {job.k}")
    if job.bias and job.op is not Op.CONV_FPROP:
        raise JobError(f"bias: only conv_fprop adds a bias, not {job.op}")
    if job.op is Op.TRANSPOSE and len(job.size) != 2:
        raise JobError(f"size: transpose is 2-D, so it must be [H, W], not {list(job.size)}")


def _check_windows(job: Job) -> None:
    for letter, axis in zip("DHW"[-len(job.size) :], spatial_axes(job), strict=True):
        if axis.out < 1:
            raise JobError(
                f"filter: along {letter} it spans {axis.span} inputs, but size + pad + pad_end is only "
                f"{axis.size + axis.pad + axis.pad_end}, so the output is empty"
            )
        if job.is_pool and not (counts := taps_inside(axis)[1]).all():
            raise JobError(
                f"pad: along {letter}, the window of output {counts.argmin()} holds only padding and no input; "
                "use less pad, pad_end or dilation"
            )


def _check_memory(job: Job) -> None:
    specs = [spec for spec in (*job.inputs.values(), *job.results.values()) if spec.name != "prior"]
    if (total := sum(spec.nbytes for spec in specs)) > MAX_DEVICE_BYTES:
        biggest = max(specs, key=lambda spec: spec.nbytes)
        raise JobError(
            f"the tensors need {total:,} bytes of device memory, over the limit of 2 GiB; "
            f"the largest is {biggest.name} {list(biggest.shape)}"
        )
