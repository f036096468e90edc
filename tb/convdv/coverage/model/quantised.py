"""The coverage of the quantised keys and types. A device gets only that of those which its limits list."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from convdv.core.coverpoints import Bin, Coverpoint, Cross, Sample
from convdv.device.limits import Limit, listed_in
from convdv_golden import DType, Job, Op, known_keys

from . import add
from .common import CONVOLUTION, WINDOWED, of_job

DGRAD_BIAS = "dgrad_bias"  # in place of a key


def _where(key: str, holds: Callable[[Job], Any], **aim: Any) -> Bin:
    """Among the jobs in which the key means something."""

    def of_plain(job: Job) -> bool:
        has_key = job.op.is_built_in and key in job.operation.keys
        return bool(has_key and holds(job) and key not in job.operation.idle_keys(job))

    return of_job(lambda job: of_plain(job.plain), **aim)


def _is(key: str, value: Any) -> Bin:
    return _where(key, lambda job: getattr(job, key) == value, **{key: value})


def _each(key: str) -> dict[str, Bin]:
    return {str(value).lower(): _is(key, value) for value in known_keys()[key].usual}


def _signs(key: str, *names: str) -> dict[str, Bin]:
    def of_sign(sign: int) -> Bin:
        def holds(job: Job) -> bool:
            is_array = job.per_channel and key in ("scale", "multiplier")
            return not is_array and (getattr(job, key) > 0) - (getattr(job, key) < 0) == sign

        return _where(key, holds, **{key: sign * (2**-6 if key.endswith("scale") else 3)})

    return {name: of_sign({"negative": -1, "zero": 0, "positive": 1}[name]) for name in names}


def _between(key: str, low: int, high: int) -> Bin:
    return _where(key, lambda job: low <= getattr(job, key) <= high and not (job.per_channel and key == "shift"))


def _shifts(key: str) -> dict[str, Bin]:
    return {"none": _between(key, 0, 0), "to_31": _between(key, 1, 31), "past_31": _between(key, 32, 62)}


def _clamps(holds: Callable[[bool, bool], bool]) -> Bin:
    """By whether each end lies inside the type's range."""

    def of_ends(job: Job) -> bool:
        form = job.out_dtype.number_format
        return bool(job.clamp and job.overflow != "wrap" and holds(job.clamp[0] > form.low, job.clamp[1] < form.high))

    return _where("clamp", of_ends)


def _results(holds: Callable[[Any, int, int], Any]) -> Bin:
    def clamps(sample: Sample) -> bool:
        return bool(
            (sample.job.is_conv or sample.job.is_add) and sample.job.requant and sample.job.overflow == "saturate"
        )

    def among_outputs(sample: Sample) -> bool:
        if not (clamps(sample) and (job := sample.job).clamp):
            return False
        low, high = job.clamp
        return bool(holds(sample.outputs["out"], min(max(low, job.out_zero), high) if job.relu else low, high).any())

    def is_sure(sample: Sample) -> bool:
        """Only a bias brings a convolution's result to either end, whatever the types and the scale."""
        return clamps(sample) and (sample.job.bias or sample.job.is_add)

    return Bin(among_outputs, {"data": "normal", "bias": True}, is_sure)


def _types(key: str, widest: int) -> dict[str, Bin]:
    def of_type(name: str) -> Bin:
        return of_job(
            lambda job: (
                getattr(job, key) == name and key in job.operation.keys and key not in job.operation.idle_keys(job)
            ),
            **{key: name},
        )

    names = [f"{sign}int{bits}" for bits in range(1, widest + 1) for sign in ("", "u")]
    return {name: of_type(name) for name in names if name != "int1"}


_OF_KEYS = {
    key: Coverpoint(key, bins)
    for key, bins in {
        **{key: _each(key) for key in ("requant", "rounding", "per_channel", "overflow", "ceil_mode", "mask")},
        **{key: _signs(key, "negative", "zero", "positive") for key in ("x_zero", "w_zero", "out_zero")},
        **{key: _signs(key, "negative", "positive") for key in ("scale", "multiplier")},
        "shift": _shifts("shift"),
        "x_scale": {
            "finer": _where("x_scale", lambda job: (job.x_scale or 0) < (job.out_scale or 0)),
            "equal": _where("x_scale", lambda job: job.x_scale and job.x_scale == job.out_scale),
            "coarser": _where("x_scale", lambda job: (job.x_scale or 0) > (job.out_scale or 0)),
        },
        "acc_bits": {
            "under_32": _between("acc_bits", 2, 31),
            "32": _between("acc_bits", 32, 32),
            "over_32": _between("acc_bits", 33, 64),
        },
        "clamp": {
            "whole_type": _clamps(lambda low, high: not (low or high)),
            "raised_low": _clamps(lambda low, high: low),
            "lowered_high": _clamps(lambda low, high: high),
        },
        DGRAD_BIAS: {"bias": of_job(lambda job: job.op is Op.CONV_DGRAD and job.bias, bias=True)},
    }.items()
}
_OF_ADD_KEYS = {
    key: Coverpoint(key, bins)
    for key, bins in {
        **{key: _signs(key, "negative", "zero", "positive") for key in ("a_zero", "b_zero")},
        **{key: _signs(key, "negative", "positive") for key in ("a_scale", "b_scale", "a_multiplier", "b_multiplier")},
        **{key: _shifts(key) for key in ("a_shift", "b_shift")},
        "left_shift": {
            "none": _between("left_shift", 0, 0),
            "to_19": _between("left_shift", 1, 19),
            "20": _between("left_shift", 20, 20),
        },
    }.items()
}
_OF_TYPES = {
    key: Coverpoint(f"{key}_width", _types(key, widest))
    for key, widest in (("dtype", 16), ("w_dtype", 16), ("out_dtype", 64))
}
RESULT = Coverpoint(
    "requant_result",
    {
        "low_clamp": _results(lambda y, low, high: y == low),
        "high_clamp": _results(lambda y, low, high: y == high),
        "unsaturated": _results(lambda y, low, high: (y > low) & (y < high) | (high - low < 2)),
    },
)
COVERPOINTS = (*_OF_KEYS.values(), *_OF_ADD_KEYS.values(), *_OF_TYPES.values(), RESULT)


def crosses(limits: Sequence[Limit]) -> Iterator[Cross]:
    # A registered operation's keys may have the same names; without `requant`, these have no meaning of ours.
    of_requant = ("scale", "multiplier", "shift", "clamp", "x_scale")
    named = {key for limit in limits for key in limit if "requant" in limit or key not in of_requant}
    if any("bias" in limit and Op.CONV_DGRAD in listed_in([limit], "op") for limit in limits):
        named.add(DGRAD_BIAS)
    yield from (_by(key, it, it.bins) for key, it in _OF_KEYS.items() if key in named)
    for key, coverpoint in _OF_TYPES.items():
        listed = [it for it in _integers(limits, key) if key == "w_dtype" or it not in DType.known()]
        if listed:
            yield _by(key, coverpoint, listed)
    if "requant" in named:
        yield Cross("requant_results", CONVOLUTION, RESULT, ignore=lambda kind, _: not _bears_on("requant", kind))
    if Op.ADD.is_built_in and Op.ADD in listed_in(limits, "op"):
        yield from _add_crosses(limits, named)


def _integers(limits: Sequence[Limit], key: str) -> list[DType]:
    return [dtype for dtype in listed_in(limits, key) if not dtype.is_float]


def _add_crosses(limits: Sequence[Limit], named: Collection[str]) -> Iterator[Cross]:
    yield from add.CROSSES
    for key, coverpoint in (_OF_KEYS | _OF_ADD_KEYS).items():
        if key in named and key in Op.ADD.operation.keys:
            yield Cross(f"add_{key}", add.ADD, coverpoint)
    if listed := [it for it in _integers(limits, "dtype") if it not in DType.known()]:
        yield Cross("add_types", add.ADD, _OF_TYPES["dtype"], add.RELU, ignore=lambda _, name, __: name not in listed)
    if "requant" in named:
        yield Cross("add_results", add.ADD, RESULT)


def _by(key: str, coverpoint: Coverpoint, names: Collection[str]) -> Cross:
    return Cross(f"by_{key}", WINDOWED, coverpoint, ignore=lambda kind, it: not (it in names and _bears_on(key, kind)))


def _bears_on(key: str, kind: str) -> bool:
    """Whether a key can mean something in a kind of job. A search for a bin that no job has is the longest of all."""
    op, pool = WINDOWED.bins[kind].aim["op"], WINDOWED.bins[kind].aim.get("pool")
    if key == DGRAD_BIAS:
        return bool(op is Op.CONV_DGRAD)
    if key.endswith("dtype") and "requant" not in op.operation.keys:  # the other widths come with that key
        return False
    of_pool = {"max": key in ("dtype", "ceil_mode", "mask"), "avg": key != "mask", None: True}
    return key in op.operation.keys and of_pool[pool]
