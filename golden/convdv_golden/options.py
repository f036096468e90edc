"""What one device adds to the built-in operations: options, input arrays, and results of its own shape or type."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np

from .errors import JobError, located
from .formats import Array, DType, as_input
from .job import YIELDING_KEYS, Job, Own
from .keys import RESULT_DTYPE
from .layouts import TensorSpec
from .schema import shown


class Option:
    """A job key of a device's own, with the values that it takes. The default is the first, unless one is given."""

    def __init__(self, values: Collection[Any], default: Any = None) -> None:
        if isinstance(values, str) or not isinstance(values, Sequence | np.ndarray) or not len(values):
            raise JobError(f"an Option needs a list or range of one or more values, not {values!r}")
        self.values: Sequence[Any] = values if isinstance(values, range) else list(map(_scalar, values))
        self.default = self.values[0] if default is None else self.read(_scalar(default))

    def read(self, value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(self.values, range):
            if type(value) is int and value in self.values:
                return value
            steps = f" in steps of {abs(self.values.step)}" * (abs(self.values.step) > 1)
            low, high = sorted((self.values[0], self.values[-1]))
            raise JobError(f"must be a whole number from {low} to {high}{steps}, not {shown(value)}")
        for known in self.values:
            if known == value and isinstance(known, bool) == isinstance(value, bool):
                return known
        raise JobError(f"must be one of {', '.join(map(shown, self.values))}, not {shown(value)}")


def _scalar(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, int | float | str) or value != value:
        raise JobError(f"an Option's values are numbers, booleans or names, not {value!r}")
    return value


@dataclass(frozen=True)
class Tensor:
    """An input or result of a device's own. `shape` and `dtype` may be functions of the job.

    A function that gives None for the shape leaves the tensor out of that job, or leaves `out` as it is.
    """

    shape: Sequence[int] | Callable[[Job], Sequence[int] | None] | None = None
    dtype: str | Callable[[Job], str] | None = None
    random: Callable[[Job, np.random.Generator], Array] | None = None  # for an input that cannot hold just anything
    check: Callable[[Job, Array], Any] | None = None  # whether an input's values are allowed

    def spec(self, name: str, job: Job, usual: TensorSpec | None = None) -> TensorSpec | None:
        """`usual` is the result that this one replaces."""
        shape = self.shape(job) if callable(self.shape) else self.shape
        if shape is None and (callable(self.shape) or usual is None):
            return usual
        with located(f"the type of {name}"):
            named = self.dtype(job) if callable(self.dtype) else self.dtype
            dtype = DType(RESULT_DTYPE.read(named)) if named else usual.dtype if usual else job.dtype
        if usual and shape is None:
            return replace(usual, dtype=dtype)
        if not (isinstance(shape, Sequence) and shape and all(isinstance(it, Integral) and it > 0 for it in shape)):
            raise JobError(f"{name} would have the shape {shape!r}; it needs one or more whole numbers above 0")
        shape = tuple(map(int, shape))
        if usual and len(shape) == len(usual.shape):
            return replace(usual, shape=shape, dtype=dtype)
        axes = tuple(f"i{axis}" for axis in range(len(shape)))
        return TensorSpec(usual.name if usual else name, shape, axes, dtype, halo=(0,) * len(shape[2:]))


@dataclass(frozen=True)
class Additions:
    """All that one device adds to the jobs of `ops`, or of every operation."""

    device: str
    options: Mapping[str, Option] = field(default_factory=dict)
    inputs: Mapping[str, Tensor] = field(default_factory=dict)
    results: Mapping[str, Tensor] = field(default_factory=dict)
    ops: Collection[str] | None = None

    def applied(self, plain: Job, given: Mapping[str, Any]) -> Job:
        if self.ops is not None and plain.op not in self.ops:
            if given:
                raise JobError(f"key '{next(iter(given))}' is for {', '.join(self.ops)}, not for {plain.op}")
            return plain
        values = {}
        for name, option in self.options.items():
            with located(name):
                values[name] = option.read(given.get(name, option.default))
        chosen = tuple(name for name, value in values.items() if value != self.options[name].default)
        own = Own(self.device, tuple(values.items()), chosen)
        job = replace(plain, own=own, **{name: value for name, value in values.items() if name in YIELDING_KEYS})
        if taken := [name for name in self.inputs if name in plain.inputs]:
            raise JobError(f"{self.device} declares an array '{taken[0]}', which this job has already")
        with without_additions():  # these functions may make jobs themselves
            inputs = tuple(spec for name, it in self.inputs.items() if (spec := it.spec(name, job)))
            found = {key: it.spec(key, job, plain.results.get(key)) for key, it in self.results.items()}
        results = tuple((key, spec) for key, spec in found.items() if spec and spec != plain.results.get(key))
        job = replace(job, own=own._replace(inputs=inputs, results=results))
        if job.result != plain.result and (job.beta or job.compare == "bound"):
            raise JobError(f"{'beta' if job.beta else 'compare'}: must keep its default beside a device's own result")
        return job


_in_use: Additions | None = None


def use_additions(additions: Additions | None) -> None:
    """From now on, `make_job` and `read_job` make jobs for this device. A process serves one device at a time."""
    global _in_use
    _in_use = additions


def additions_in_use() -> Additions | None:
    return _in_use


@contextmanager
def without_additions() -> Iterator[None]:
    before = _in_use
    use_additions(None)
    try:
        yield
    finally:
        use_additions(before)


def own_inputs(job: Job) -> dict[str, Tensor]:
    """The declarations of the device's own arrays that this job reads."""
    names = [spec.name for spec in job.own.inputs] if job.own else []
    declared = _in_use.inputs if _in_use else {}
    if job.own and (missing := [name for name in names if name not in declared]):
        raise JobError(f"the array '{missing[0]}' belongs to the device {job.own.device}, which is not loaded")
    return {name: declared[name] for name in names}


def check_own_input(job: Job, name: str, values: Array) -> None:
    if job.own and (tensor := own_inputs(job).get(name)) and tensor.check and not np.all(tensor.check(job, values)):
        raise JobError(f"holds values that the `check` of {job.own.device} refuses")


def random_own_input(job: Job, spec: TensorSpec, tensor: Tensor, rng: np.random.Generator) -> Array:
    """Unless the device says how: any value of an integer type and often its ends, or normal floats."""
    if tensor.random:
        return np.asarray(tensor.random(job, rng))
    if spec.dtype.is_float:
        return as_input(rng.standard_normal(spec.shape, np.float32), spec.dtype)
    low, high = int(spec.dtype.number_format.low), int(spec.dtype.number_format.high)
    values = rng.integers(low, high, spec.shape, spec.dtype.holder, endpoint=True)
    return np.where(
        rng.random(spec.shape) < 0.2, rng.choice(np.array([low, 0, high], values.dtype), spec.shape), values
    )
