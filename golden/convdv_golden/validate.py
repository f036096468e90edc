"""Making a job from its keys, and the keys from a job."""

from collections.abc import Mapping
from typing import Any

from .errors import JobError, located
from .job import FIELDS, Job, Op, Operation
from .keys import MAX_WINDOW, SAME, Key, suggestion
from .layouts import VECTOR_BYTES, Layout
from .options import additions_in_use
from .schema import read_number, shown
from .windows import same_padding

FORMAT_VERSION = 1
MAX_DEVICE_BYTES = 2 << 30


def make_job(**keys: Any) -> Job:
    """Make a job from the keys of a job file, or raise JobError. Arrays, and so `tensors`, are no part of a job."""
    _check_version(keys.pop("version", FORMAT_VERSION))
    additions = additions_in_use()
    options = {name: keys.pop(name) for name in (additions.options if additions else ()) if name in keys}
    given = _read_keys(keys)
    operation: Operation = given["op"].operation
    operation.check_given(given)
    if given.get("pad") == SAME:
        given |= _same_padding(given)
    for name, key in operation.keys.items():
        if name not in given:
            given[name] = key.default_among(given)
        if key.per_axis:
            given[name] = _for_each_axis(name, given[name], len(given["size"]))
    own = operation.resolve(given)
    extra = tuple((name, own.pop(name)) for name in sorted(own.keys() - FIELDS))
    job = Job(**_neutral(own) | own, extra=extra)
    _check_idle_keys(job)
    operation.check(job)
    job = additions.applied(job, options) if additions else job
    _check_memory(job)
    return job


def job_keys(job: Job) -> dict[str, Any]:
    """The keys that `make_job` needs to make this job again, as plain TOML values, without defaults."""
    operation = job.operation
    own = {name: getattr(job, name) for name in operation.keys}
    keys: dict[str, Any] = {}
    for name, key in operation.keys.items():
        value, default = own[name], key.default_among(own)
        if key.per_axis and default is not None:
            default = _for_each_axis(name, default, len(job.size))
        if value != default or name in operation.required:
            keys[name] = list(value) if isinstance(value, tuple) else str(value) if isinstance(value, str) else value
    return keys | {name: getattr(job, name) for name in (job.own.chosen if job.own else ())}


def known_keys() -> dict[str, Key]:
    """The keys of every operation, those that users registered included."""
    keys: dict[str, Key] = {}
    for op in Op.known():
        keys |= {name: key for name, key in op.operation.keys.items() if name not in keys}
    return keys


def _check_version(value: Any) -> None:
    with located("version"):
        if read_number(value) != FORMAT_VERSION:
            raise JobError(f"this release reads version {FORMAT_VERSION} of the job format, not {shown(value)}")


def _read_keys(keys: Mapping[str, Any]) -> dict[str, Any]:
    for name, value in keys.items():
        if name == "tensors":
            raise JobError("tensors: belongs to a job file, which load_job reads")
        if name not in FIELDS and name not in known_keys():
            options = additions.options if (additions := additions_in_use()) else ()
            hint = suggestion(name, [*known_keys(), *options, "version", "tensors"])
            if isinstance(value, dict):
                hint = "; keys go at the top of the file, with no [table] above them"
            raise JobError(f"unknown key {shown(name)}{hint}")
    if "op" not in keys:
        raise JobError(f"missing key 'op', one of {', '.join(Op.known())}")
    with located("op"):
        op: Op = Operation.keys["op"].read(keys["op"])
    operation, given = op.operation, {}
    for name, value in keys.items():
        if name not in operation.keys:
            owners = [other for other in Op.known() if name in other.operation.keys]
            is_pool = name == "mode" and "pool" in operation.keys and isinstance(value, str) and value in ("max", "avg")
            hint = "; did you mean 'pool'?" if is_pool else ""
            raise JobError(f"key '{name}' is for {', '.join(owners)}, not for {op}{hint}")
        try:  # `located` would do, but this is the inner loop of every search for a job
            given[name] = operation.keys[name].read(value)
        except JobError as error:
            raise JobError(f"{name}: {error}") from None
    needed = [*operation.required, *(name for name, key in operation.keys.items() if key.default is None)]
    if missing := [f"'{name}'" for name in dict.fromkeys(needed) if name not in given]:
        raise JobError(f"missing key{'s' * (len(missing) > 1)} {', '.join(missing)}, which {op} needs")
    return given


def _neutral(own: Mapping[str, Any]) -> dict[str, Any]:
    """For an operation that lacks these keys, values that leave its tensors as they are."""
    axes = len(own["size"])
    return {
        "k": own["c"],
        **dict.fromkeys(("out_dtype", "dy_dtype", "w_dtype"), own["dtype"]),
        **dict.fromkeys(("layout", "filter_layout", "out_layout"), own.get("layout", Layout.NCHW)),
        **dict.fromkeys(("filter", "stride", "dilation"), (1,) * axes),
        **dict.fromkeys(("pad", "pad_end", "halo_in", "halo_out"), (0,) * axes),
    }


def _for_each_axis(name: str, value: int | tuple[int, ...], axes: int) -> tuple[int, ...]:
    if isinstance(value, int):
        return (value,) * axes
    if len(value) != axes:
        raise JobError(f"{name}: must be one number or a list of {axes}, as size is, not {shown(list(value))}")
    return value


def _same_padding(given: Mapping[str, Any]) -> dict[str, Any]:
    """A job holds the numbers that "same" stands for."""
    if "pad_end" in given or given.get("ceil_mode"):
        raise JobError(f'pad: "same" cannot stand beside {"pad_end" if "pad_end" in given else "ceil_mode"}')
    window = (_for_each_axis(name, given.get(name, 1), len(given["size"])) for name in ("filter", "stride", "dilation"))
    pad, pad_end = zip(*map(same_padding, given["size"], *window), strict=True)
    if max(pad_end) > MAX_WINDOW:
        raise JobError(f'pad: "same" needs a padding of {max(pad_end):,}, over the limit of {MAX_WINDOW}')
    return {"pad": pad, "pad_end": pad_end}


def _check_idle_keys(job: Job) -> None:
    for name, owner in job.operation.idle_keys(job).items():
        if getattr(job, name) != job.operation.keys[name].default_among(vars(job)):
            raise JobError(f"{name}: is only for {owner}")


def _check_memory(job: Job) -> None:
    specs = [spec for spec in (*job.inputs.values(), *job.results.values()) if spec.name != "prior"]
    for spec in specs:
        if spec.layout is Layout.NCHW_VECT_C and spec.dtype.size > VECTOR_BYTES:
            raise JobError(f"layout: nchw_vect_c has no room for the 8-byte elements of {spec.name}, a {spec.dtype}")
    if (total := sum(spec.nbytes for spec in specs)) > MAX_DEVICE_BYTES:
        biggest = max(specs, key=lambda spec: spec.nbytes)
        raise JobError(
            f"the tensors need {total:,} bytes of device memory, over the limit of 2 GiB; "
            f"the largest is {biggest.name} {list(biggest.shape)}"
        )
