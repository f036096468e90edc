"""The coverage of a sliding window, which convolutions and poolings both have."""

from collections.abc import Callable

from convdv.core.coverpoints import Bin, Coverpoint
from convdv.coverage.common_bins import OPERATION
from convdv_golden import ConvJob, PoolJob


def _of_window(holds: Callable[[ConvJob | PoolJob], object], **aim: object) -> Bin:
    return Bin(lambda sample: isinstance(sample.job, ConvJob | PoolJob) and holds(sample.job), aim)


def _spans(job: ConvJob | PoolJob) -> tuple[int, ...]:
    return tuple((taps - 1) * dilation + 1 for taps, dilation in zip(job.filter, job.dilation, strict=True))


def _exceeds_span(values: tuple[int, ...], job: ConvJob | PoolJob) -> bool:
    return any(value > span for value, span in zip(values, _spans(job), strict=True))


def _is_strided_without_gaps(job: ConvJob | PoolJob) -> bool:
    return max(job.stride) > 1 and not _exceeds_span(job.stride, job)


STRIDE = Coverpoint(
    "stride",
    {
        "stride_1": _of_window(lambda job: max(job.stride) == 1, stride=1),
        "strided": _of_window(_is_strided_without_gaps, stride=2, filter=3),
        "stride_past_filter": _of_window(
            lambda job: _exceeds_span(job.stride, job), stride=[3, 5], filter=2, dilation=1
        ),
    },
)
DILATION = Coverpoint(
    "dilation",
    {
        "dense": _of_window(lambda job: _spans(job) == job.filter, dilation=1),
        "dilated": _of_window(lambda job: _spans(job) != job.filter, dilation=2),
    },
)
PADDING = Coverpoint(
    "padding",
    {
        "no_padding": _of_window(lambda job: not any(job.pad + job.pad_end), pad=0, pad_end=0),
        "even_padding": _of_window(lambda job: any(job.pad) and job.pad == job.pad_end, pad=1, pad_end=1),
        "uneven_padding": _of_window(lambda job: job.pad != job.pad_end and min(job.pad_end) >= 0, pad=1, pad_end=0),
        "cropped": _of_window(lambda job: min(job.pad_end) < 0, pad_end=-1),
        "padding_past_filter": _of_window(lambda job: _exceeds_span(job.pad, job), pad=[4, 5]),
    },
)


def window_coverpoints(kinds: Coverpoint) -> list[Coverpoint]:
    """Return what a user's cross may name of an operation with a window, whose kinds of job are `kinds`."""
    return [kinds, Coverpoint("windowed", kinds.bins), Coverpoint(OPERATION, kinds.bins), STRIDE, DILATION, PADDING]
