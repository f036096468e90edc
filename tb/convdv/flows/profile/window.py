"""The geometry of a sliding window along one axis. Lists often give the output's size in place of the end padding."""

from collections.abc import Sequence
from typing import NamedTuple

from .problem import JobKeys


class Window(NamedTuple):
    """Holds one axis of a convolution or a pooling. The fields are named as a job's keys, and are not checked yet."""

    size: int
    filter: int
    stride: int
    dilation: int
    pad: int
    pad_end: int

    @property
    def span(self) -> int:
        """How many inputs lie from the filter's first tap to its last."""
        return (self.filter - 1) * self.dilation + 1

    @property
    def out_size(self) -> int:
        return (self.size + self.pad + self.pad_end - self.span) // self.stride + 1

    @property
    def has_usual_end(self) -> bool:
        """Whether a real layer could end so: it drops no window that fits the input, and adds none of padding alone."""
        return -self.stride < self.pad_end <= max(self.pad, self.span - 1)

    def with_out_size(self, out_size: int) -> "Window":
        """Return the window with the end padding that gives so many outputs.

        That is `pad` where `pad` does, so that equal layers make equal jobs.
        """
        least = (out_size - 1) * self.stride + self.span - self.size - self.pad
        is_symmetric = least <= self.pad < least + self.stride
        return self._replace(pad_end=self.pad if is_symmetric else least)

    @property
    def transposed_size(self) -> int:
        """The output's size, if this is a transposed convolution without output padding."""
        return (self.size - 1) * self.stride + self.span - 2 * self.pad


def window_keys(windows: Sequence[Window]) -> dict[str, tuple[int, ...]]:
    """Return a job's keys for the windows of its axes."""
    return {key: tuple(getattr(window, key) for window in windows) for key in Window._fields}


def windows_in(shape: JobKeys) -> list[Window]:
    """Return the window of each axis, from the keys that `window_keys` gives."""
    return [Window(*values) for values in zip(*(shape[key] for key in Window._fields), strict=True)]
