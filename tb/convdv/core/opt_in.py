"""What reaches an adapter only where its `limits` names it, since an older one would run it as some other job."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from convdv_golden import YIELDING_KEYS, DType, Job, Op, Operation, known_keys, same_padding

Limits = Mapping[str, Collection[Any] | None]  # None allows any value
DGRAD_BIAS = "dgrad_bias"  # `bias` alone has always meant fprop's
PLAIN_JOBS = "plain_jobs"  # the device takes all that one without limits does, and its other limits add to that
PARAMETERS = ("scale", "multiplier", "shift")  # numbers, or with `per_channel` arrays
ADD_PARAMETERS = tuple(side + name for side in ("a_", "b_") for name in PARAMETERS)
OPT_IN_KEYS = (
    *("requant", "w_dtype", "x_zero", "w_zero", "acc_bits", "per_channel", *PARAMETERS),
    *("out_zero", "overflow", "clamp", "rounding", "ceil_mode", "mask", *YIELDING_KEYS),
)


def opt_in_keys(op: Op) -> tuple[str, ...]:
    """A registered operation's keys are its own, whatever their names."""
    return _opt_in_keys(op.operation)


@cache
def _opt_in_keys(operation: Operation) -> tuple[str, ...]:
    return tuple(key for key in OPT_IN_KEYS if key in operation.keys) if Op(operation.name).is_built_in else ()


def is_plain(job: Job) -> bool:
    """Whether a device without limits would be handed the job."""
    return opt_in_refusal(None, job) is None


def takes_plain_jobs(limits: Limits | None) -> bool:
    return limits is not None and PLAIN_JOBS in limits and allows(limits, PLAIN_JOBS, True)


def plain_limits(limits: Limits | None) -> Limits | None:
    """The limits of jobs that have no opt-in key or type."""
    return None if takes_plain_jobs(limits) else limits


def full_limits(limits: Limits | None) -> Limits | None:
    """With what `plain_jobs` stands for spelt out. `out_dtype` is then a limit only beside `requant`."""
    if limits is None or not takes_plain_jobs(limits):
        return limits
    free = [key for key in (*known_keys(), "dims") if key not in (*OPT_IN_KEYS, "out_dtype")]
    ops = [op for op in Op.known() if op is not Op.ADD or not op.is_built_in or takes_add(limits)]
    types = dict.fromkeys([*(it for it in DType if it.is_operand), *(limits.get("dtype") or ())])
    return {**dict.fromkeys(free), **limits, "op": ops, "dtype": list(types)}


def opt_in_refusal(limits: Limits | None, job: Job) -> str | None:
    if not (keys := opt_in_keys(job.op)) or (takes_plain_jobs(limits) and is_plain(job)):
        return None
    if job.is_add and not takes_add(limits):
        return _unnamed("op", "add", "that op")
    job = job.plain
    limits, idle = limits or {}, {*job.operation.idle_keys(job), *(PARAMETERS if job.per_channel else ())}
    if job.dtype not in DType.known() and job.dtype not in (limits.get("dtype") or ()):
        listed = (full_limits(limits) or {}).get("dtype")
        return _not_among("dtype", listed, job.dtype) if listed else _unnamed("dtype", job.dtype, "that type")
    if job.op is Op.CONV_DGRAD and job.bias and not takes_dgrad_bias(limits):
        return _unnamed("bias", "a bias in conv_dgrad", DGRAD_BIAS)
    if job.rounding:
        idle.add("requant")  # which may be there for the device's convolutions
    if job.overflow == "wrap":
        idle.add("clamp")
    for key in (*keys, *(["out_dtype"] if job.requant and not job.is_add else ())):
        value = getattr(job, key)
        if key in idle:
            continue
        if key not in limits and value != job.operation.keys[key].default_among(vars(job)):
            return _unnamed(key, f"{key} = {_spelt(value)}", key)
        if not allows(limits, key, value):
            return _not_among(key, limits[key] or (), value)
    return None


def vector_refusal(limits: Limits | None, job: Job, inputs: Mapping[str, Any]) -> str | None:
    """The limits of `scale`, `multiplier` and `shift` hold for each channel's too."""
    if not (limits and opt_in_keys(job.op) and job.per_channel):
        return None
    for key in PARAMETERS:
        for value in np.unique(inputs.get(key, ())).tolist():
            if not allows(limits, key, value):
                return f"array {_not_among(key, limits[key] or (), value)}"
    return None


def allows(limits: Limits, key: str, value: Any) -> bool:
    """True for a key that is left out."""
    if (allowed := limits.get(key)) is None:
        return True
    if key == "clamp" and isinstance(value, tuple):  # pairs, or the values that either end may have
        pairs = [] if isinstance(allowed, range) else [tuple(it) for it in allowed if np.ndim(it)]
        return value in pairs if pairs else all(end in allowed for end in value)
    if isinstance(allowed, range):  # which would search itself for anything but an int
        return isinstance(value, int | float | np.integer | np.floating) and value % 1 == 0 and int(value) in allowed
    if key.endswith("scale") and isinstance(value, float):
        return any(np.float32(it) == np.float32(value) for it in allowed if not isinstance(it, str | None))
    return value in allowed or (value is None and "none" in allowed)


def listed_integers(limits: Limits | None, key: str) -> list[DType]:
    """The integer types that the limit of `key` lists."""
    types = []
    for name in (limits or {}).get(key) or ():
        with suppress(ValueError):  # a name that no job can have
            types.append(DType(name))
    return [dtype for dtype in types if not dtype.is_float]


def takes_dgrad_bias(limits: Limits | None) -> bool:
    return limits is not None and DGRAD_BIAS in limits and allows(limits, DGRAD_BIAS, True)


def takes_add(limits: Limits | None) -> bool:
    """The built-in add. A limit of None for `op`, which allows the other operations, does not name it."""
    return Op.ADD.is_built_in and Op.ADD in ((limits or {}).get("op") or ())


def takes_same(limits: Limits | None) -> bool:
    allowed = (limits or {}).get("pad") or ()
    return not isinstance(allowed, range) and "same" in allowed


def is_same_padded(limits: Limits, job: Job) -> bool:
    """Whether the limits have `pad = "same"`, and the job has the numbers that it stands for."""
    if not takes_same(limits) or job.ceil_mode:
        return False
    wanted = map(same_padding, job.size, job.filter, job.stride, job.dilation)
    return list(wanted) == list(zip(job.pad, job.pad_end, strict=True))


def shown_limit(allowed: Collection[Any]) -> str:
    if isinstance(allowed, range) and allowed.step == 1:
        return f"{allowed.start} to {allowed.stop - 1}"
    return ", ".join("none" if value is None else str(value) for value in allowed)


def _spelt(value: Any) -> str:
    return str(list(value) if isinstance(value, tuple) else value).lower()


def _not_among(key: str, allowed: Collection[Any], value: Any) -> str:
    return f"{key}: the device takes {shown_limit(allowed)}, not {_spelt(value)}"


def _unnamed(key: str, what: str, name: str) -> str:
    return f"{key}: the device does not take {what}, since its `limits` does not name {name}"
