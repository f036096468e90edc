"""The coverage of the quantised keys and types. A device gets only that of those which its limits list."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from convdv.core.coverpoints import Bin, Coverpoint, Cross, Sample
from convdv.coverage.common_bins import of_job
from convdv.device.limits import Limit, listed_in, unused_keys
from convdv.stimulus.draws import Array
from convdv_golden import DType, Job, known_keys

_AIMED_SCALE = 2**-6
_AIMED_INTEGER = 3
# Without `requant` in the same dict of the limits, these can only be a registered operation's.
_KEYS_OF_REQUANT = ("scale", "multiplier", "shift", "clamp", "x_scale")


def of_key(key: str, holds: Callable[[Any], object], /, **aim: object) -> Bin:
    """Return the bin of the jobs in which a key has an effect, and a single value for which `holds` is true."""

    def job_holds(job: Job) -> bool:
        if not (job.op.is_built_in and key in job.operation.keys and holds(getattr(job, key))):
            return False
        return key not in job.operation.idle_keys(job) and key not in job.inputs

    return of_job(Job, job_holds, **aim)


def _equal_to(key: str, wanted: object) -> Bin:
    return of_key(key, lambda value: value == wanted, **{key: wanted})


def each_value(key: str) -> Coverpoint:
    """Return a coverpoint with a bin for each name or flag that a key can be."""
    return Coverpoint(key, {str(value).lower(): _equal_to(key, value) for value in known_keys()[key].usual})


def zero_point(key: str) -> Coverpoint:
    """Return a coverpoint for a negative zero point, none, and a positive one."""
    signs = factor(key).bins
    return Coverpoint(key, {"negative": signs["negative"], "zero": _equal_to(key, 0), "positive": signs["positive"]})


def factor(key: str) -> Coverpoint:
    """Return a coverpoint for both signs of a scale or a multiplier."""
    aimed = _AIMED_SCALE if key.endswith("scale") else _AIMED_INTEGER
    negative = of_key(key, lambda value: value < 0, **{key: -aimed})
    positive = of_key(key, lambda value: value > 0, **{key: aimed})
    return Coverpoint(key, {"negative": negative, "positive": positive})


def between(key: str, low: int, high: int) -> Bin:
    """Return the bin of the values of a key from `low` to `high`."""
    return of_key(key, lambda value: low <= value <= high)


def shift(key: str) -> Coverpoint:
    """Return a coverpoint for no shift, one within a 32-bit word, and a longer one."""
    return Coverpoint(key, {"none": between(key, 0, 0), "to_31": between(key, 1, 31), "past_31": between(key, 32, 62)})


def _clamp_of(job: Job) -> tuple[int, int] | None:
    """Return the ends at which a requantised job saturates, or None."""
    clamp: tuple[int, int] | None = job.get("clamp", None)
    return clamp if clamp and job.op.is_built_in and "clamp" not in unused_keys(job) else None


def _clamps(holds: Callable[[bool, bool], bool]) -> Bin:
    """Return a bin that goes by whether each end of the clamp lies inside the type's range."""

    def of_ends(job: Job) -> bool:
        if not (clamp := _clamp_of(job)):
            return False
        form = job.plain.result.dtype.number_format
        return holds(clamp[0] > form.low, clamp[1] < form.high)

    return of_job(Job, of_ends)


def _results(holds: Callable[[Array, int, int], Array]) -> Bin:
    """Return the bin of the jobs in which `holds` is true for some output, beside the lowest and highest result."""

    def among_outputs(sample: Sample) -> bool:
        if not (clamp := _clamp_of(sample.job)):
            return False
        low, high = clamp
        if sample.job.get("relu", False):
            low = min(max(low, sample.job.get("out_zero", 0)), high)
        return bool(holds(sample.outputs["out"], low, high).any())

    def can_reach_both_ends(sample: Sample) -> bool:
        # Where a job can have a bias, only that brings it to either end whatever the types and the scale.
        return bool(_clamp_of(sample.job)) and sample.job.get("bias", True)

    return Bin(among_outputs, {"data": "normal", "bias": True}, can_reach_both_ends)


def _widths(key: str, widest: int) -> Coverpoint:
    """Return a coverpoint with a bin for each integer type of a key."""
    names = [f"{sign}int{bits}" for bits in range(1, widest + 1) for sign in ("", "u")]
    return Coverpoint(f"{key}_width", {name: _equal_to(key, name) for name in names if name != "int1"})


CLAMP = Coverpoint(
    "clamp",
    {
        "whole_type": _clamps(lambda is_raised, is_lowered: not (is_raised or is_lowered)),
        "raised_low": _clamps(lambda is_raised, is_lowered: is_raised),
        "lowered_high": _clamps(lambda is_raised, is_lowered: is_lowered),
    },
)
RESULT = Coverpoint(
    "requant_result",
    {
        "low_clamp": _results(lambda y, low, high: y == low),
        "high_clamp": _results(lambda y, low, high: y == high),
        "unsaturated": _results(lambda y, low, high: ((y > low) & (y < high)) | (high - low < 2)),
    },
)
WIDTHS = {key: _widths(key, widest) for key, widest in (("dtype", 16), ("w_dtype", 16), ("out_dtype", 64))}

# Each of these has the name of its key.
OF_ANY_REQUANT = (each_value("requant"), zero_point("out_zero"), factor("multiplier"), shift("shift"), CLAMP)
OF_REQUANTISED_SUMS = (
    *OF_ANY_REQUANT,
    each_value("per_channel"),
    each_value("overflow"),
    zero_point("x_zero"),
    factor("scale"),
)


def listed_keys(limits: Sequence[Limit]) -> set[str]:
    """Return the keys that a device's limits list, with the job format's meaning."""
    return {key for limit in limits for key in limit if "requant" in limit or key not in _KEYS_OF_REQUANT}


def listed_widths(limits: Sequence[Limit], key: str) -> list[DType]:
    """Return the integer types that the limits list for a key, but for those that the other crosses have."""
    integers = [dtype for dtype in listed_in(limits, key) if not dtype.is_float]
    return [dtype for dtype in integers if key == "w_dtype" or dtype not in DType.known()]


def crosses_by_key(
    kinds: Coverpoint,
    of_keys: Sequence[Coverpoint],
    limits: Sequence[Limit],
    keys_by_kind: Mapping[str, Collection[str]],
) -> Iterator[Cross]:
    """Yield a cross of an operation's kinds of job with each key and type that the limits list.

    `keys_by_kind` has the keys that can have an effect in each kind. The other bins are left out, since a search for
    one that no job has is the longest of all.
    """

    def cross(key: str, coverpoint: Coverpoint, names: Collection[str]) -> Cross:
        def ignore(kind: str, name: str) -> bool:
            return name not in names or key not in keys_by_kind[kind]

        return Cross(f"by_{key}", kinds, coverpoint, ignore=ignore)

    for coverpoint in of_keys:
        if coverpoint.name in listed_keys(limits):
            yield cross(coverpoint.name, coverpoint, coverpoint.bins)
    for key, coverpoint in WIDTHS.items():
        if dtypes := listed_widths(limits, key):
            yield cross(key, coverpoint, dtypes)
