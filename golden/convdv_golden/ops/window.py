"""The keys and rules that operations with a sliding window share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from operator import itemgetter
from typing import Annotated, Any, NamedTuple

from convdv_golden.errors import JobError, shown
from convdv_golden.jobs.job import ImageJob, Op
from convdv_golden.jobs.keys import MAX_WINDOW, Key, KeyValues, for_each_axis
from convdv_golden.tensors.windows import Axis, TapSlices, same_padding, tap_slices, taps_inside

SAME = "same"  # a value of `pad`
_NUMERIC_PAD = Key.for_each_axis(-MAX_WINDOW, default=0)


def _read_pad(value: object) -> Any:
    if isinstance(value, str) and value.lower() == SAME:
        return SAME
    if isinstance(value, str) and value.isalpha():
        raise JobError(f'must be a number, a list or "same", not {shown(value)}')
    return _NUMERIC_PAD.read(value)


PerAxisKey = Annotated[tuple[int, ...], Key.for_each_axis(1, default=1)]
PadKey = Annotated[tuple[int, ...], replace(_NUMERIC_PAD, read=_read_pad)]
PadEndKey = Annotated[tuple[int, ...], Key.for_each_axis(-MAX_WINDOW, default=itemgetter("pad"))]


def padding_for_same(given: KeyValues) -> dict[str, tuple[int, ...]]:
    """Return the `pad` and `pad_end` that `pad = "same"` stands for, or no keys if the padding is numbers."""
    if given.get("pad") != SAME:
        return {}
    if "pad_end" in given or given.get("ceil_mode"):
        raise JobError(f'pad: "same" cannot stand beside {"pad_end" if "pad_end" in given else "ceil_mode"}')
    axes = len(given["size"])
    window = [for_each_axis(name, given.get(name, 1), axes) for name in ("filter", "stride", "dilation")]
    pad, pad_end = zip(*map(same_padding, given["size"], *window), strict=True)
    if max(pad_end) > MAX_WINDOW:
        raise JobError(f'pad: "same" needs a padding of {max(pad_end):,}, over the limit of {MAX_WINDOW}')
    return {"pad": pad, "pad_end": pad_end}


def check_windows(job: ImageJob, may_be_empty: bool) -> None:
    """Refuse a job without outputs and, unless windows `may_be_empty`, one with a window that holds only padding."""
    least_pad = min(axis.pad for axis in job.windows)
    if least_pad < 0 and job.op is not Op.CONV_DGRAD:
        raise JobError(f"pad: must be from 0 to {MAX_WINDOW}, not {least_pad}; only conv_dgrad takes less")
    for letter, axis in zip("DHW"[-len(job.size) :], job.windows, strict=True):
        if axis.out < 1:
            raise JobError(
                f"filter: along {letter} it spans {axis.span} inputs, but size + pad + pad_end is only "
                f"{axis.size + axis.pad + axis.pad_end}, so the output is empty"
            )
        if may_be_empty or axis.pad == axis.pad_end == axis.cropped == 0:
            continue
        _, counts = taps_inside(axis)
        if not counts.all():
            raise JobError(
                f"pad: along {letter}, the window of output {counts.argmin()} holds only padding and no input; "
                "use less pad, pad_end or dilation"
            )


class Tap(NamedTuple):
    """Holds one index of a filter, and the inputs and outputs that it joins. Each has an entry for each axis."""

    in_filter: tuple[int, ...]
    inputs: tuple[slice, ...]
    outputs: tuple[slice, ...]


def taps(windows: Sequence[Axis], flipped: bool = False) -> Iterator[Tap]:
    """Yield each tap that meets the input, by rising index in the filter, which may be `flipped`."""
    for along_axes in product(*map(_flipped_slices if flipped else tap_slices, windows)):
        yield Tap(*zip(*along_axes, strict=True))


def _flipped_slices(axis: Axis) -> list[TapSlices]:
    return [slices._replace(tap=axis.filter - 1 - slices.tap) for slices in reversed(tap_slices(axis))]
