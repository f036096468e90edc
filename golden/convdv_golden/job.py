"""A job, and the interface of the operation that gives it its meaning."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, TypeVar

import numpy as np

from .errors import JobError
from .formats import Array, DType
from .keys import DTYPE, MAX_EXTENT, SEED, SIZE, Key
from .layouts import Layout, TensorSpec
from .names import OpenEnum
from .windows import Axis

Arrays = Mapping[str, Array]
Mode = Literal["cross", "conv"]
Pool = Literal["max", "avg"]
SplitKMode = Literal["serial", "parallel"]
Vector = Literal["c", "n"]
Direction = Literal["forward", "backward"]
Compare = Literal["exact", "bound"]
Rounding = Literal["floor", "toward_zero", "half_up", "half_away", "half_even"]
Requant = Literal["float", Rounding, "double"]
Overflow = Literal["saturate", "wrap"]

_PART_MULTIPLE = 4

YIELDING_KEYS = (
    *("x_scale", "out_scale", "a_zero", "b_zero", "a_scale", "b_scale"),
    *("left_shift", "a_multiplier", "a_shift", "b_multiplier", "b_shift"),
)
"""Built-in keys whose names a device may have for options or arrays of its own. Its meaning then holds."""


class Op(OpenEnum):
    """What a job computes. Iterating leaves out `ADD`, since an adapter whose limits say `list(Op)` may not know it."""

    CONV_FPROP = "conv_fprop"
    CONV_DGRAD = "conv_dgrad"
    CONV_WGRAD = "conv_wgrad"
    POOL_FWD = "pool_fwd"
    POOL_BWD = "pool_bwd"
    TRANSPOSE = "transpose"
    ADD: ClassVar["Op"]

    @property
    def operation(self) -> "Operation":
        definition: Operation = self._definition
        return definition

    @property
    def is_built_in(self) -> bool:
        """False for a registered operation, which may also have taken the name `add`."""
        return type(self.operation).__module__.startswith(f"{__package__}.ops.")


Op.ADD = Op._unlisted("add")
CONV_OPS = (Op.CONV_FPROP, Op.CONV_DGRAD, Op.CONV_WGRAD)
POOL_OPS = (Op.POOL_FWD, Op.POOL_BWD)


class Own(NamedTuple):
    """What a device's own declarations add to one job."""

    device: str
    options: tuple[tuple[str, Any], ...]  # each with its value
    chosen: tuple[str, ...]  # the options that differ from their defaults
    inputs: tuple[TensorSpec, ...] = ()
    results: tuple[tuple[str, TensorSpec], ...] = ()  # by key, where they differ from the operation's


@dataclass(frozen=True, kw_only=True, repr=False)
class Job:
    """A valid job with every default filled in. Make one with `make_job`.

    Each key of its operation is an attribute. The built-in keys of other operations also read, for adapters that
    program every register for every job, but they are no part of the job: see `operation.keys`.
    """

    op: Op
    n: int
    c: int
    k: int
    size: tuple[int, ...]
    dtype: DType
    out_dtype: DType
    dy_dtype: DType
    filter: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]
    pad: tuple[int, ...]
    pad_end: tuple[int, ...]
    groups: int = 1
    mode: Mode = "cross"
    layout: Layout
    filter_layout: Layout
    out_layout: Layout
    alpha: float = 1.0
    beta: float = 0.0
    bias: bool = False
    relu: bool = False
    split_k: int = 1
    split_k_mode: SplitKMode = "serial"
    pool: Pool = "avg"
    count_pad: bool = True
    halo_in: tuple[int, ...]
    halo_out: tuple[int, ...]
    vector: Vector = "c"
    direction: Direction = "forward"
    w_dtype: DType
    x_zero: int = 0
    w_zero: int = 0
    acc_bits: int = 32
    requant: Requant | None = None
    scale: float = 1.0
    multiplier: int = 1
    shift: int = 0
    per_channel: bool = False
    out_zero: int = 0
    overflow: Overflow = "saturate"
    clamp: tuple[int, int] | None = None  # with `requant`, never None
    rounding: Rounding | None = None
    ceil_mode: bool = False
    mask: bool = True
    x_scale: float | None = None
    out_scale: float | None = None
    a_zero: int = 0
    b_zero: int = 0
    a_scale: float = 1.0
    b_scale: float = 1.0
    left_shift: int = 0
    a_multiplier: int = 1
    a_shift: int = 0
    b_multiplier: int = 1
    b_shift: int = 0
    seed: int = 0
    compare: Compare = "exact"
    extra: tuple[tuple[str, Any], ...] = ()  # the keys that have no field, with their values
    own: Own | None = None

    if not TYPE_CHECKING:  # or a misspelt attribute would pass the type checker

        def __getattr__(self, name):
            own = vars(self).get("own")
            for key, value in (*vars(self).get("extra", ()), *(own.options if own else ())):
                if key == name:
                    return value
            raise AttributeError(f"'Job' object has no attribute '{name}'", name=name, obj=self)

    def __repr__(self) -> str:
        names = [*self.operation.keys, *dict(self.own.options if self.own else ())]
        return f"Job({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    @property
    def plain(self) -> "Job":
        """The job without a device's own options, arrays and results: what the golden model computes."""
        if not self.own:
            return self
        hidden = {name: getattr(Job, name) for name, _ in self.own.options if name in YIELDING_KEYS}
        return replace(self, own=None, **hidden)

    @property
    def operation(self) -> "Operation":
        return self.op.operation

    @property
    def is_conv(self) -> bool:
        return self.op in CONV_OPS

    @property
    def is_pool(self) -> bool:
        return self.op in POOL_OPS

    @property
    def is_add(self) -> bool:
        return self.op is Op.ADD and self.op.is_built_in

    @property
    def out_size(self) -> tuple[int, ...]:
        """The spatial size of the forward output y."""
        return tuple(axis.out for axis in spatial_axes(self))

    @property
    def operands(self) -> tuple[TensorSpec, ...]:
        """The tensors that are multiplied, pooled, added or moved."""
        return self.operation.operands(self)

    @property
    def inputs(self) -> dict[str, TensorSpec]:
        """Every array that the job reads, by name. `prior` shares the result's memory."""
        prior = [replace(self.result, name="prior")] if self.beta != 0 else []
        own = self.own.inputs if self.own else ()
        return {spec.name: spec for spec in (*self.operands, *self.operation.parameters(self), *prior, *own)}

    @property
    def result(self) -> TensorSpec:
        """The main tensor that the job writes."""
        return (dict(self.own.results).get("out") if self.own else None) or self.operation.result(self)

    @property
    def results(self) -> dict[str, TensorSpec]:
        """Every array that the job writes: `out`, and `mask` for forward max pooling."""
        own = dict(self.own.results) if self.own else {}
        return {"out": self.result} | {spec.name: spec for spec in self.operation.other_results(self)} | own

    @property
    def macs(self) -> int:
        """The multiply-adds of a convolution, those on padding included; 0 for other operations."""
        return self.operation.macs(self)

    @property
    def sum_length(self) -> int:
        """An upper limit to the number of terms in one output."""
        return self.operation.sum_length(self)

    @property
    def parts(self) -> tuple[range, ...]:
        """The split-K parts: ranges of a group's channels or, for wgrad, of the flattened output positions."""
        length = self.operation.split_length(self)
        step = -(-length // (self.split_k * _PART_MULTIPLE)) * _PART_MULTIPLE
        return tuple(range(start, min(start + step, length)) for start in range(0, length, step))


def spatial_axes(job: Job) -> tuple[Axis, ...]:
    """How the window moves along each spatial axis."""
    axes = map(Axis, job.size, job.filter, job.stride, job.dilation, job.pad, job.pad_end)
    return tuple(map(Axis.rounded_up, axes) if job.is_pool and job.ceil_mode else axes)


FIELDS = frozenset(field.name for field in fields(Job)) - {"extra", "own"}


class Operation:
    """What the jobs of one `op` mean. A subclass needs `name` and `compute`.

    Unless it says otherwise, it reads one tensor `x` [N, C, *size], and writes one of the same shape and type.
    """

    name: ClassVar[str]
    keys: ClassVar[Mapping[str, Key]] = {
        "op": Key.choice(Op.known),
        "n": Key.integer(1, MAX_EXTENT),
        "c": Key.integer(1, MAX_EXTENT),
        "size": SIZE,
        "dtype": DTYPE,
        "seed": SEED,
    }
    required: ClassVar[tuple[str, ...]] = ("op", "n", "c", "size", "dtype")  # so is any key without a default
    multiplies: ClassVar[bool] = False  # its sums are of products of two operands
    constrained: ClassVar[tuple[str, ...]] = ()  # inputs that cannot hold just any value of their type

    def needs(self, key: str) -> bool:
        """Whether a job must give this key."""
        return key in self.required or (key in self.keys and self.keys[key].default is None)

    def takes(self, dtype: DType) -> bool:
        """Whether `dtype` may be this type."""
        return True

    def result_types(self, dtype: DType) -> tuple[DType, ...]:
        """The types that a result may have, the default first for integers."""
        return (dtype,)

    def check_given(self, given: Mapping[str, Any]) -> None:
        """Raise JobError if keys stand together that may not, whatever their values. No default is filled in yet."""

    def idle_keys(self, job: Job) -> Mapping[str, str]:
        """Keys that mean nothing in this job and must keep their defaults, each with the jobs that it is for."""
        return {}

    def resolve(self, keys: dict[str, Any]) -> dict[str, Any]:
        """The keys, with their defaults, as the job will hold them. Raises JobError where they do not agree."""
        if not self.takes(keys["dtype"]):
            raise JobError(f"dtype: {self.name} does not take {keys['dtype']}")
        return keys

    def check(self, job: Job) -> None:
        """Raise JobError if the job breaks a rule."""

    def operands(self, job: Job) -> tuple[TensorSpec, ...]:
        return (self.input_side(job, "x"),)

    def parameters(self, job: Job) -> tuple[TensorSpec, ...]:
        """Other inputs, such as a bias."""
        return ()

    def result(self, job: Job) -> TensorSpec:
        return self.output_side(job, "y", job.out_dtype, job.out_layout)

    def other_results(self, job: Job) -> tuple[TensorSpec, ...]:
        return ()

    def compute(self, job: Job, inputs: Arrays) -> Arrays:
        """Arrays keyed like `job.results`, from inputs that have been checked."""
        raise NotImplementedError

    def measure(self, job: Job, inputs: Arrays) -> tuple[Arrays, dict[str, int]]:
        """What `compute` gives, and figures of the arithmetic on the way."""
        return self.compute(job, inputs), {}

    def macs(self, job: Job) -> int:
        return 0

    def sum_length(self, job: Job) -> int:
        return 1

    def split_length(self, job: Job) -> int:
        """The length of the axis that split-K divides."""
        return job.c

    def adds_floats(self, job: Job) -> bool:
        """Whether the order of a sum can change the result. If so, `bound` says by how much."""
        return False

    def bound(self, job: Job, inputs: Arrays, accumulator: DType) -> Array:
        raise NotImplementedError

    def check_input(self, job: Job, name: str, values: Array) -> None:
        """Raise JobError if one of the `constrained` inputs holds a value that it may not."""

    def random_input(self, job: Job, spec: TensorSpec, rng: np.random.Generator) -> Array:
        """Values for one of the `constrained` inputs."""
        raise NotImplementedError

    def input_side(self, job: Job, name: str) -> TensorSpec:
        """A tensor like the forward input x."""
        axes = ("n", "c", *"dhw"[-len(job.size) :])
        return TensorSpec(name, (job.n, job.c, *job.size), axes, job.dtype, job.layout, job.halo_in)

    def output_side(self, job: Job, name: str, dtype: DType | None = None, layout: Layout | None = None) -> TensorSpec:
        """A tensor with the shape of the forward output y."""
        axes = ("n", "k" if "k" in self.keys else "c", *"zpq"[-len(job.size) :])
        return TensorSpec(
            name, (job.n, job.k, *job.out_size), axes, dtype or job.dtype, layout or job.layout, job.halo_out
        )


_O = TypeVar("_O", bound=type[Operation])


def register_operation(operation: _O) -> _O:
    """A class decorator. It makes the operation's `name` an `op` that jobs, job files and limits take."""
    if not (isinstance(operation, type) and issubclass(operation, Operation) and hasattr(operation, "name")):
        raise JobError(f"register_operation takes a subclass of Operation that has a name, not {operation!r}")
    if operation.compute is Operation.compute:
        raise JobError(f"operation {operation.name}: must define compute")
    if missing := [name for name in Operation.keys if name not in operation.keys]:
        raise JobError(f"operation {operation.name}: its keys lack {', '.join(missing)}; start from Operation.keys")
    for name, key in operation.keys.items():
        if not isinstance(key, Key):
            raise JobError(f"operation {operation.name}: key '{name}' must be a Key, not {key!r}")
        if name not in FIELDS and (hasattr(Job, name) or name in ("version", "tensors", "dims")):
            raise JobError(f"operation {operation.name}: the name '{name}' is taken, and cannot be a key")
    Op._define(operation.name, operation())
    return operation
