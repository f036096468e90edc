"""The keys and rules that operations with a sliding window share."""

from dataclasses import replace
from operator import itemgetter
from typing import Any

from convdv_golden.errors import JobError
from convdv_golden.job import Job, spatial_axes
from convdv_golden.keys import MAX_WINDOW, SAME, Key
from convdv_golden.layouts import Layout
from convdv_golden.schema import shown
from convdv_golden.windows import taps_inside

_PAD = Key.for_each_axis(0, default=0)


def _read_pad(value: Any) -> Any:
    if isinstance(value, str) and value.lower() == SAME:
        return SAME
    if isinstance(value, str) and value.isalpha():
        raise JobError(f'must be a number, a list or "same", not {shown(value)}')
    return _PAD.read(value)


WINDOW_KEYS = {
    "filter": Key.for_each_axis(1, default=1),
    "stride": Key.for_each_axis(1, default=1),
    "dilation": Key.for_each_axis(1, default=1),
    "pad": replace(_PAD, read=_read_pad),
    "pad_end": Key.for_each_axis(-MAX_WINDOW, default=itemgetter("pad")),
}
LAYOUT = Key.choice(Layout, default=Layout.NCHW)
OTHER_LAYOUT = Key.choice(Layout, default=itemgetter("layout"))
COMPARE = Key.choice(("exact", "bound"), default="exact")


def check_windows(job: Job, may_be_empty: bool) -> None:
    for letter, axis in zip("DHW"[-len(job.size) :], spatial_axes(job), strict=True):
        if axis.out < 1:
            raise JobError(
                f"filter: along {letter} it spans {axis.span} inputs, but size + pad + pad_end is only "
                f"{axis.size + axis.pad + axis.pad_end}, so the output is empty"
            )
        if not may_be_empty and not (counts := taps_inside(axis)[1]).all():
            raise JobError(
                f"pad: along {letter}, the window of output {counts.argmin()} holds only padding and no input; "
                "use less pad, pad_end or dilation"
            )
