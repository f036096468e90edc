"""What one device adds to the operations: options, input arrays, and results of its own shape or type."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Self, TypeAlias

import numpy as np

from convdv_golden.errors import JobError, located, shown
from convdv_golden.numbers.formats import Array, DType, read_type
from convdv_golden.tensors.layouts import TensorSpec

OptionValue = int | float | str

DeviceJob: TypeAlias = Any
"""A job as a device's own functions get it. Only the device knows its class and its options."""


class Option:
    """Declares a job key of a device's own.

    Args:
        values: A list or range of the numbers, booleans or names that it takes.
        default: Its value in a job that leaves it out. Without one, that is the first of `values`.
    """

    def __init__(self, values: Collection[OptionValue], default: OptionValue | None = None) -> None:
        if isinstance(values, str) or not isinstance(values, Sequence | np.ndarray) or not len(values):
            raise JobError(f"an Option needs a list or range of one or more values, not {values!r}")
        self.values: Sequence[OptionValue] = values if isinstance(values, range) else list(map(_scalar, values))
        self.default = self.values[0] if default is None else self.read(_scalar(default))

    def read(self, value: object) -> OptionValue:
        """Return the one of `values` that `value` stands for, or raise JobError."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(self.values, range):
            return _read_in_range(self.values, value)
        for known in self.values:
            if known == value and isinstance(known, bool) == isinstance(value, bool):
                return known
        raise JobError(f"must be one of {', '.join(map(shown, self.values))}, not {shown(value)}")


def _read_in_range(numbers: range, value: object) -> int:
    if type(value) is int and value in numbers:
        return value
    steps = f" in steps of {abs(numbers.step)}" if abs(numbers.step) > 1 else ""
    low, high = sorted((numbers[0], numbers[-1]))
    raise JobError(f"must be a whole number from {low} to {high}{steps}, not {shown(value)}")


def _scalar(value: object) -> OptionValue:
    if isinstance(value, np.generic):
        value = value.item()
    is_nan = isinstance(value, float) and np.isnan(value)
    if is_nan or not isinstance(value, OptionValue):
        raise JobError(f"an Option's values are numbers, booleans or names, not {value!r}")
    return value


@dataclass(frozen=True)
class Tensor:
    """Declares an input or a result of a device's own.

    Attributes:
        shape: Its shape, or a function of the job that returns one. A function that returns None leaves the tensor
            out of that job, or leaves `out` as it is.
        dtype: The name of its type, or a function of the job that returns one. By default it is the job's `dtype`.
        random: For an input that cannot hold just anything, a function of the job and a generator that draws it.
        check: A function of the job and an input's values that says whether they are allowed.
    """

    shape: Sequence[int] | Callable[[DeviceJob], Sequence[int] | None] | None = None
    dtype: str | Callable[[DeviceJob], str] | None = None
    random: Callable[[DeviceJob, np.random.Generator], Array] | None = None
    check: Callable[[DeviceJob, Array], bool | np.bool_ | Array] | None = None

    def spec(self, name: str, job: DeviceJob, replaced: TensorSpec | None = None) -> TensorSpec | None:
        """Return this tensor in one job, or None if the job lacks it. `replaced` is any result that it stands for."""
        shape = self.shape(job) if callable(self.shape) else self.shape
        if shape is None and (callable(self.shape) or replaced is None):
            return replaced  # this job has no such tensor of the device's own
        with located(f"the type of {name}"):
            dtype = self._dtype_in(job) or (replaced.dtype if replaced else job.dtype)
        if replaced and shape is None:
            return replace(replaced, dtype=dtype)  # only the type differs
        shape = _read_shape(name, shape)
        if replaced and len(shape) == len(replaced.shape):
            return replace(replaced, shape=shape, dtype=dtype)  # it keeps the layout and the halo
        axes = tuple(f"i{axis}" for axis in range(len(shape)))
        return TensorSpec(replaced.name if replaced else name, shape, axes, dtype, halo=(0,) * len(shape[2:]))

    def _dtype_in(self, job: DeviceJob) -> DType | None:
        named = self.dtype(job) if callable(self.dtype) else self.dtype
        return read_type(named) if named else None


def _read_shape(name: str, shape: object) -> tuple[int, ...]:
    if isinstance(shape, Sequence) and shape and all(isinstance(size, Integral) and int(size) > 0 for size in shape):
        return tuple(map(int, shape))
    raise JobError(f"{name} would have the shape {shape!r}; it needs one or more whole numbers above 0")


@dataclass(frozen=True, eq=False)
class Additions:
    """Holds all that one device adds to jobs. Pass it to `make_job`, `read_job` or `load_job`.

    Attributes:
        device: The device's name, which saved jobs and messages give.
        options: Its own job keys, by name.
        inputs: Its own input arrays, by name.
        results: Its own results, by their keys in `job.results`.
        ops: The operations whose jobs get these additions, or None for every operation.
    """

    device: str
    options: Mapping[str, Option] = field(default_factory=dict)
    inputs: Mapping[str, Tensor] = field(default_factory=dict)
    results: Mapping[str, Tensor] = field(default_factory=dict)
    ops: Collection[str] | None = None

    def is_for(self, op: str) -> bool:
        """Return whether the jobs of an operation get these additions."""
        return self.ops is None or op in self.ops


@dataclass(frozen=True)
class Own:
    """Holds what a device's additions come to in one job.

    Attributes:
        device: The device's name.
        options: Each option with its value.
        chosen: The names of the options that differ from their defaults.
        inputs: The device's own arrays that this job reads.
        results: Each result that differs from the operation's, with its key.
        additions: The declarations that they come from. Their functions cannot be pickled, so a pickled copy has None.
    """

    device: str
    options: tuple[tuple[str, OptionValue], ...]
    chosen: tuple[str, ...]
    inputs: tuple[TensorSpec, ...] = ()
    results: tuple[tuple[str, TensorSpec], ...] = ()
    additions: Additions | None = field(default=None, compare=False, repr=False)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"additions": None}

    def __deepcopy__(self, memo: object) -> Self:
        return self
