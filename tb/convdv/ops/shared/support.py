"""The answers that operations share if their keys have the job format's meanings, and if they slide a window."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from convdv.device.limits import CHANNEL_KEYS, Limit, unused_keys
from convdv.device.values import Values
from convdv.stimulus.free_keys import JobT
from convdv.stimulus.kinds import INTEGERS
from convdv.stimulus.operation import Defaults, Keys, OperationSupport
from convdv.stimulus.space import AXIS_KEYS, HEIGHT_AXIS, SIZE_KEYS, WIDTH_AXIS, Slot
from convdv_golden import ConvJob, Op, PoolJob, WeightedJob, make_job

WindowJobT = TypeVar("WindowJobT", bound=ConvJob | PoolJob)
SummingJob = WeightedJob | PoolJob
"""A job whose sums may be requantised, with one scale or with one for each channel."""
SummingJobT = TypeVar("SummingJobT", bound=SummingJob)
REQUANT_KEYS = ("requant", "out_dtype", "per_channel", *CHANNEL_KEYS, "out_zero", "overflow", "clamp")


def without(keys: Keys, dropped: Sequence[str]) -> Keys:
    """Return a job's keys, but for some."""
    return {name: value for name, value in keys.items() if name not in dropped}


class StandardSupport(OperationSupport[JobT]):
    """Answers for an operation whose sizes, types and requantisation are those of the job format."""

    def size_ranges(self, op: Op) -> Mapping[str, range]:
        return SIZE_KEYS

    def rules(self, op: Op, limit: Limit) -> Iterator[Keys]:
        """Yield each way to round a sum of integers that a dict of the limits may allow."""
        if "requant" in op.operation.keys and "requant" in limit:
            yield from ({"requant": rule} for rule in op.operation.keys["requant"].usual)

    def arithmetics(self, op: Op, limit: Limit) -> Iterator[Keys]:
        for of_type in super().arithmetics(op, limit):
            yield of_type
            if not of_type["dtype"].is_float:
                yield from (of_type | rule for rule in self.rules(op, limit))

    def defaults(self, op: Op, arithmetic: Keys) -> Defaults:
        """Read the defaults off the smallest job, since the golden model has the last word on them."""
        sizes = [name for name in op.operation.required if name in self.size_ranges(op)]
        smallest = make_job(op=op, **{name: [1, 1] if name == "size" else 1 for name in sizes}, **arithmetic)
        values = {name: getattr(smallest, name) for name in op.operation.keys if name != "op"}
        of_one_axis = {name: value[0] if name in AXIS_KEYS else value for name, value in values.items()}
        return Defaults(of_one_axis, unused_keys(smallest))

    def legal_options(self, op: Op, arithmetic: Keys) -> Mapping[str, Values]:
        is_requantised = arithmetic.get("requant")
        out_dtypes = INTEGERS if is_requantised else list(op.operation.result_types(arithmetic["dtype"]))
        return {"requant": [None], "out_dtype": out_dtypes, **super().legal_options(op, arithmetic)}

    def has_exact_data(self, job: JobT) -> bool:
        return job.dtype.is_float and job.operation.adds_floats(job)


class WindowSupport(StandardSupport[WindowJobT]):
    """Answers for an operation that slides a window over its input."""

    def slots_of_long_sums(self, op: Op) -> Sequence[Slot]:
        return Slot("filter", WIDTH_AXIS), Slot("filter", HEIGHT_AXIS)

    def smaller_shapes(self, keys: Keys) -> Iterator[Keys]:
        """Shrink the window together with the input, since one that fills the input can shrink in no other way."""
        for axis, extents in enumerate(zip(keys["size"], keys["filter"], strict=True)):
            if cut := min(extents) // 2:
                smaller = {name: list(keys[name]) for name in ("size", "filter")}
                for values in smaller.values():
                    values[axis] -= cut
                yield keys | smaller

    def complexity(self, job: WindowJobT) -> int:
        return sum(job.stride) + sum(job.dilation) + sum(job.pad)
