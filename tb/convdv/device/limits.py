"""Which jobs a device takes. Limits list the operations and types, and a key that they leave out keeps its default."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from convdv.core.cases import Arrays
from convdv.core.errors import suggest
from convdv_golden import ImageJob, Job, JobError, Key, Op, job_keys, known_keys, located, same_padding

from .typed_values import read_values
from .values import Constraints, PerAxis, Values, allows, in_words, on_axis, spelt

Limit = Constraints
"""One dict of an adapter's `limits`, as `read_limits` gives it."""

SAME = "same"  # a value of `pad`
CHANNEL_KEYS = ("scale", "multiplier", "shift")  # numbers, or with `per_channel` arrays
BENCH_KEYS = ("seed", "compare")  # they never reach a device
NO_LIMITS = "limits: the adapter declares none, so the device takes no job; list its operations and types"
_ALWAYS_LISTED = {"op": "operations", "dtype": "types"}


def read_limits(declared: object) -> tuple[Limit, ...]:
    """Check an adapter's `limits`, and return its dicts in the one form that the bench reads, or raise JobError."""
    if declared is None:
        return ()
    if isinstance(declared, Mapping):
        with located("limits"):
            return (_read_limit(declared),)
    if not (isinstance(declared, list | tuple) and all(isinstance(entry, Mapping) for entry in declared)):
        raise JobError(f"limits: must be a dict or a list of dicts, or a property that gives those, not {declared!r}")
    limits = []
    for number, entry in enumerate(declared):
        with located(f"limits[{number}]"):
            limits.append(_read_limit(entry))
    return tuple(limits)


def _read_limit(declared: Mapping[str, Any]) -> Limit:
    """Check one dict of `limits`, and return it with each key's values in their one form."""
    names = [*(name for name in known_keys() if name not in BENCH_KEYS), "dims"]
    for name in declared:
        if name not in names:
            raise JobError(f"unknown key '{name}'{suggest(name, names)}")
    for name, plural in _ALWAYS_LISTED.items():
        if declared.get(name) is None:
            raise JobError(f"must list the device's {plural} under '{name}'")
    with located("op"):
        ops = read_ops(declared["op"])
    limit = {}
    for name, given in declared.items():
        with located(name):
            limit[name] = read_values(name, key_of(name, ops), given)
    _check_axes(limit)
    return limit


def read_ops(given: object) -> list[Op]:
    """Return the operations that a collection of names stands for."""
    ops = read_values("op", known_keys()["op"], given)
    if not (isinstance(ops, list) and all(isinstance(op, Op) for op in ops)):
        raise JobError(f"must list names, not {given!r}")
    return ops


def key_of(name: str, ops: Sequence[Op]) -> Key | None:
    """Return the definition of a key. A registered operation may have its own meaning for a built-in name."""
    own = (op.operation.keys[name] for op in ops if name in op.operation.keys and not op.is_built_in)
    return next(own, known_keys().get(name))


def _check_axes(limit: Limit) -> None:
    axes = 3 if allows(limit.get("dims", [2]), "dims", 3) else 2
    for name, values in limit.items():
        if isinstance(values, PerAxis) and len(values.axes) != axes:
            raise JobError(f"{name}: has limits for {len(values.axes)} axes, but by `dims` a job has up to {axes}")


def listed(limit: Limit, key: str) -> list[Any]:
    """Return the values that a limit lists for a key, and none if it gives no list."""
    values = limit.get(key)
    return values if isinstance(values, list) else []


def listed_in(limits: Sequence[Limit], key: str) -> list[Any]:
    """Return the values that any of the limits lists for a key, each once."""
    return list(dict.fromkeys(value for limit in limits for value in listed(limit, key)))


def unused_keys(job: Job) -> set[str]:
    """Return the keys that have no effect in a job. No limit holds for them."""
    unused = {*job.operation.idle_keys(job)}
    if not job.op.is_built_in:
        return unused
    if job.op is Op.CONV_WGRAD:
        unused |= {"bias", "out_layout"}
    if job.get("requant", None):
        unused |= {"alpha", "beta"}
    if job.get("rounding", None):
        unused.add("requant")
    if job.get("per_channel", False):
        unused |= {*CHANNEL_KEYS}
    if job.get("overflow", None) == "wrap":
        unused.add("clamp")
    return unused


def value_of(job: Job, key: str) -> Any:
    """Return the value of a job key, or of one of the keys that only limits and tests have."""
    if key == "dims":
        return len(job.get("size", ()))
    if key == "channels_per_group" and isinstance(job, ImageJob):
        return job.c // job.get("groups", 1)
    if key == "filters_per_group" and isinstance(job, ImageJob):
        return job.get("k", job.c) // job.get("groups", 1)
    return getattr(job, key)


def meets(job: Job, constraints: Constraints) -> bool:
    """Return whether a job has one of the given values for each of the keys."""
    for key, values in constraints.items():  # noqa: SIM110, since a generator would cost more than the check
        if not allows(values, key, value_of(job, key)):
            return False
    return True


def limit_for(limits: Sequence[Limit], job: Job) -> Limit | None:
    """Return the first of the limits that takes the job."""
    job = job.plain
    chosen = _chosen_keys(job)
    for limit in limits:
        if job.op in listed(limit, "op") and not any(_faults(limit, job, chosen, {})):
            return limit
    return None


def refusal(limits: Sequence[Limit], job: Job, inputs: Arrays | None = None) -> str | None:
    """Say why none of the limits takes a job, by the one that comes nearest, or return None if one does."""
    if not limits:
        return NO_LIMITS
    job = job.plain
    for key in _ALWAYS_LISTED:
        value = getattr(job, key)
        offered = listed_in(limits, key)
        limits = [limit for limit in limits if value in listed(limit, key)]
        if not limits:
            return _not_among(key, offered, value)
    chosen = _chosen_keys(job)
    fewest = min((list(_faults(limit, job, chosen, inputs or {})) for limit in limits), key=len)
    return fewest[0] if fewest else None


def _chosen_keys(job: Job) -> dict[str, Any]:
    """Return the keys that a limit must list, since they could have a default and do not have it."""
    chosen = {key: value for key, value in job_keys(job).items() if not (key in BENCH_KEYS or job.operation.needs(key))}
    return chosen | {"dims": 3} if value_of(job, "dims") == 3 else chosen


def _faults(limit: Limit, job: Job, chosen: Mapping[str, Any], inputs: Arrays) -> Iterator[str]:
    """Yield each reason why one limit does not take a job."""
    settled = unused_keys(job)
    if _is_same_padded(limit, job):
        settled |= {"pad", "pad_end"}
    for key, value in chosen.items():
        if key not in limit and key not in settled:
            yield f"{key}: the device takes only the default, not {spelt(value)}, since `limits` leaves {key} out"
    if job.op is Op.CONV_DGRAD and min(value_of(job, "pad")) < 0 and limit.get("pad") is None:
        yield "pad: the device takes a negative one only if `limits` lists it"
    for key, values in limit.items():
        if values is None or key in settled or ("size" if key == "dims" else key) not in job.operation.keys:
            continue
        if not allows(values, key, value_of(job, key)):
            yield _not_among(key, values, value_of(job, key))
    if job.op.is_built_in and job.get("per_channel", False):
        yield from _channel_faults(limit, inputs)


def _channel_faults(limit: Limit, inputs: Arrays) -> Iterator[str]:
    """Hold each channel's `scale`, `multiplier` and `shift` to the limits of those keys."""
    for key in CHANNEL_KEYS:
        values = on_axis(limit.get(key), -1)
        if values is not None:
            refused = [value for value in np.unique(inputs.get(key, ())).tolist() if not allows(values, key, value)]
            if refused:
                yield f"array {_not_among(key, values, refused[0])}"


def _is_same_padded(limit: Limit, job: Job) -> bool:
    """Return whether the limit has `pad = "same"`, and the job has the numbers that it stands for."""
    if SAME not in listed(limit, "pad") or not isinstance(job, ImageJob) or job.get("ceil_mode", False):
        return False
    return all(
        (axis.pad, axis.pad_end) == same_padding(axis.size, axis.filter, axis.stride, axis.dilation)
        for axis in job.windows
    )


def _not_among(key: str, values: Values | PerAxis, value: object) -> str:
    shown = ", ".join(map(str, value)) if isinstance(value, tuple) and key != "clamp" else spelt(value)
    return f"{key}: the device takes {in_words(values)}, not {shown}"
