"""Makes a job from its keys, and the keys from a job."""

from dataclasses import replace
from functools import cache
from typing import Any

from convdv_golden.errors import JobError, located, shown
from convdv_golden.tensors.layouts import VECTOR_BYTES, Layout
from convdv_golden.values import read_number, suggestion

from .additions import Additions, Own
from .job import Job, JobT, Op, Operation, ops_with_key
from .keys import KeyValues, for_each_axis, keys_of
from .registry import known_keys

FORMAT_VERSION = 1
MAX_DEVICE_BYTES = 2 << 30


def make_job(additions: Additions | None = None, /, **keys: Any) -> Job:
    """Make a job from the keys of a job file, or raise JobError.

    Args:
        additions: What a device adds to its jobs. Its options may then be among the keys.
        **keys: The job's keys. Arrays, and so `tensors`, are no part of a job.

    Returns:
        A frozen, hashable job of its operation's class, such as `ConvJob`.
    """
    _check_version(keys.pop("version", FORMAT_VERSION))
    _check_names(keys, additions)
    op = _read_op(keys)
    options = {}
    if additions:
        options = {name: keys.pop(name) for name in additions.options if name in keys and name not in op.operation.keys}
    job = _built(op.operation, _read_keys(op, keys))
    if additions:
        job = _extended(job, additions, options)
    _check_memory(job)
    return job


def edit_job(job: JobT, /, **changes: Any) -> JobT:
    """Return a job like this one with some keys changed, or raise JobError. It keeps its device's additions.

    Args:
        job: The job to start from. A key that has its default there follows the others, as `pad_end` follows `pad`.
        **changes: New values of keys or of the device's options. `op` may change among those of one job class.
    """
    edited = make_job(job.additions, **job_keys(job) | changes)
    if not isinstance(edited, type(job)):
        raise JobError(f"op: an edit cannot turn {job.op} into {edited.op}")
    return edited


def with_additions(job: JobT, additions: Additions | None) -> JobT:
    """Return a job as a device with these additions gets it, or raise JobError.

    Args:
        job: A job that was made without additions, or with the same device's, or a pickled copy of one.
        additions: The device's additions, or None if it has none.

    Returns:
        The job with the device's options, arrays and results. An option that `job` has not set has its default.
    """
    if job.own and not additions:
        raise JobError(f"the job has options or results of the device {job.own.device}, which this device lacks")
    if not additions or (job.own and job.own.additions is additions):
        return job
    chosen = _chosen_options(job)
    if unknown := [name for name in chosen if name not in additions.options]:
        raise JobError(f"the job sets the option '{unknown[0]}', which {additions.device} lacks")
    extended = _extended(job.plain, additions, chosen)
    _check_memory(extended)
    return extended


def job_keys(job: Job) -> dict[str, Any]:
    """Return the keys that `make_job` needs to make a job again, as TOML values, without those at their defaults."""
    operation = job.operation
    values = {name: getattr(job, name) for name in operation.keys}
    keys = {}
    for name, key in operation.keys.items():
        default = key.default_among(values)
        if key.per_axis and default is not None:
            default = for_each_axis(name, default, len(values["size"]))
        if values[name] != default or name in operation.required:
            keys[name] = _as_toml(values[name])
    return keys | _chosen_options(job)


def _as_toml(value: object) -> object:
    if isinstance(value, tuple):
        return list(value)
    return str(value) if isinstance(value, str) else value  # an enum's member is a str too


def _chosen_options(job: Job) -> dict[str, Any]:
    return {name: getattr(job, name) for name in job.own.chosen} if job.own else {}


def _check_version(value: object) -> None:
    with located("version"):
        if read_number(value) != FORMAT_VERSION:
            raise JobError(f"this release reads version {FORMAT_VERSION} of the job format, not {shown(value)}")


def _check_names(keys: KeyValues, additions: Additions | None) -> None:
    """Refuse a name that is no key of any operation, and no option of the device."""
    known = known_keys()
    options = additions.options if additions else {}
    for name, value in keys.items():
        if name == "tensors":
            raise JobError("tensors: belongs to a job file, which load_job reads")
        if name not in known and name not in options:
            hint = suggestion(name, [*known, *options, "version", "tensors"])
            if isinstance(value, dict):
                hint = "; keys go at the top of the file, with no [table] above them"
            raise JobError(f"unknown key {shown(name)}{hint}")


def _read_op(keys: KeyValues) -> Op:
    if "op" not in keys:
        raise JobError(f"missing key 'op', one of {', '.join(Op.known())}")
    with located("op"):
        op: Op = Operation.keys["op"].read(keys["op"])
    return op


def _read_keys(op: Op, keys: KeyValues) -> dict[str, Any]:
    """Return the given keys in their usual forms, or raise JobError if one is wrong or missing."""
    operation = op.operation
    given = {}
    for name, value in keys.items():
        if name not in operation.keys:
            raise _key_of_another(op, name, value)
        try:  # `located` would do, but this is the inner loop of every search for a job
            given[name] = operation.keys[name].read(value)
        except JobError as error:
            raise JobError(f"{name}: {error}") from None
    missing = [f"'{name}'" for name in _needed_keys(operation) if name not in given]
    if missing:
        noun = "key" if len(missing) == 1 else "keys"
        raise JobError(f"missing {noun} {', '.join(missing)}, which {op} needs")
    return given


@cache
def _needed_keys(operation: Operation[Any]) -> tuple[str, ...]:
    without_default = [name for name, key in operation.keys.items() if key.default is None]
    return tuple(dict.fromkeys([*operation.required, *without_default]))


def _key_of_another(op: Op, name: str, value: object) -> JobError:
    meant = None
    # Other tools call the kind of pooling its mode, and the number of images the batch.
    if name == "mode" and "pool" in op.operation.keys and isinstance(value, str) and value in ("max", "avg"):
        meant = "pool"
    elif name == "batch" and "n" in op.operation.keys:
        meant = "n"
    hint = f"; did you mean '{meant}'?" if meant else ""
    return JobError(f"key '{name}' is for {', '.join(ops_with_key(name))}, not for {op}{hint}")


def _built(operation: Operation[Any], given: dict[str, Any]) -> Job:
    """Fill in the defaults, and return the job if it keeps its operation's rules."""
    operation.check_given(given)
    values = {**given, **operation.shorthands(given)}
    for name, key in operation.keys.items():
        if name not in values:
            values[name] = key.default_among(values)
        if key.per_axis:
            values[name] = for_each_axis(name, values[name], len(values["size"]))
    values = operation.resolve(values)
    job = operation.job_class(**_fields(operation.job_class, values))
    for name, purpose in operation.idle_keys(job).items():
        if values[name] != operation.keys[name].default_among(values):
            raise JobError(f"{name}: is only for {purpose}")
    operation.check(job)
    return job


def _fields(job_class: type[Job], values: KeyValues) -> dict[str, Any]:
    """Return the arguments of a job class. Keys that it has no field for go into `extra`."""
    class_keys = keys_of(job_class)
    fields = dict(values)
    for name, key in class_keys.items():
        if name not in fields:
            fields[name] = key.default_among(fields)
    if extra := sorted(fields.keys() - class_keys.keys()):
        fields["extra"] = tuple((name, fields.pop(name)) for name in extra)
    return fields


def _extended(plain: JobT, additions: Additions, given: KeyValues) -> JobT:
    """Return a job with a device's options, which have the given values or their defaults, and its tensors."""
    if not additions.is_for(plain.op):
        if given:
            raise JobError(f"key '{next(iter(given))}' is for {', '.join(additions.ops or ())}, not for {plain.op}")
        return plain
    if taken := [name for name in additions.inputs if name in plain.inputs]:
        raise JobError(f"{additions.device} declares an array '{taken[0]}', which this job has already")
    own = _own_options(plain.op, additions, given)
    job = plain._with_own(own)  # the device's functions may read its options

    inputs = [tensor.spec(name, job) for name, tensor in additions.inputs.items()]
    usual = plain.results
    results = {key: tensor.spec(key, job, usual.get(key)) for key, tensor in additions.results.items()}
    own = replace(
        own,
        inputs=tuple(spec for spec in inputs if spec),
        results=tuple((key, spec) for key, spec in results.items() if spec and spec != usual.get(key)),
    )
    job = plain._with_own(own)
    if job.result != plain.result:
        for key, default in (("beta", 0), ("compare", "exact")):
            if job.get(key, default) != default:
                raise JobError(f"{key}: must keep its default beside a device's own result")
    return job


def _own_options(op: Op, additions: Additions, given: KeyValues) -> Own:
    values = {}
    for name, option in additions.options.items():
        if op.operation.has_name(name):
            raise JobError(f"{additions.device} declares an option '{name}', which jobs of {op} have already")
        with located(name):
            values[name] = option.read(given.get(name, option.default))
    chosen = tuple(name for name, option in additions.options.items() if values[name] != option.default)
    return Own(additions.device, tuple(values.items()), chosen, additions=additions)


def _check_memory(job: Job) -> None:
    specs = [spec for spec in (*job.inputs.values(), *job.results.values()) if spec.name != "prior"]
    for spec in specs:
        if spec.layout is Layout.NCHW_VECT_C and spec.dtype.size > VECTOR_BYTES:
            raise JobError(f"layout: nchw_vect_c has no room for the 8-byte elements of {spec.name}, a {spec.dtype}")
    total = sum(spec.nbytes for spec in specs)
    if total > MAX_DEVICE_BYTES:
        biggest = max(specs, key=lambda spec: spec.nbytes)
        raise JobError(
            f"the tensors need {total:,} bytes of device memory, over the limit of 2 GiB; "
            f"the largest is {biggest.name} {list(biggest.shape)}"
        )
