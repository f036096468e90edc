"""A job, and the interface of the operation that gives it its meaning."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from convdv_golden.caching import uncached_state
from convdv_golden.errors import JobError
from convdv_golden.names import OpenEnum
from convdv_golden.numbers.floats import Floats
from convdv_golden.numbers.formats import Array, Arrays, DType
from convdv_golden.tensors.layouts import Layout, TensorSpec
from convdv_golden.tensors.windows import Axis

from .additions import Additions, Own
from .keys import MAX_SEED, ExtentKey, Key, KeyValues, KnownOperandTypeKey, SizeKey, keys_of

T = TypeVar("T")

_BUILT_IN_MODULES = f"{__name__.partition('.')[0]}.ops."
_NAMES_IN_FILES_AND_LIMITS = ("version", "tensors", "device", "dims")


class Op(OpenEnum):
    """Names what a job computes. Iterating gives the built-in operations, and `known()` the registered ones too."""

    CONV_FPROP = "conv_fprop"
    CONV_DGRAD = "conv_dgrad"
    CONV_WGRAD = "conv_wgrad"
    POOL_FWD = "pool_fwd"
    POOL_BWD = "pool_bwd"
    TRANSPOSE = "transpose"
    ADD = "add"
    MATMUL = "matmul"

    @cached_property
    def operation(self) -> "Operation[Any]":
        """The operation that this name stands for."""
        definition: Operation[Any] = self._definition
        return definition

    @cached_property
    def is_built_in(self) -> bool:
        """Whether the golden model defines the operation, and not a user."""
        return type(self.operation).__module__.startswith(_BUILT_IN_MODULES)


@dataclass(frozen=True, kw_only=True, repr=False)
class Job:
    """Holds a valid job, with every default filled in. Make one with `make_job`, and change one with `edit_job`.

    This class has the keys of every job. Each operation's subclass, such as `ConvJob`, adds its own, and a
    device's options are attributes too. Reading a key of another operation raises AttributeError.

    Attributes:
        op: What the job computes.
        dtype: The type of the operands.
        seed: The seed of the random inputs of a job file that names no arrays.
        own: What a device's additions come to in this job, or None.
    """

    op: Annotated[Op, Key.choice(Op.known)]
    dtype: KnownOperandTypeKey
    seed: Annotated[int, Key.integer(0, MAX_SEED, default=0)]
    own: Own | None = None

    if not TYPE_CHECKING:  # or a misspelt attribute would pass the type checker

        def __getattr__(self, name):
            # While it is being unpickled a job has no fields yet, so they are read from its dict.
            fields = vars(self)
            own = fields.get("own")
            for key, value in (*fields.get("extra", ()), *(own.options if own else ())):
                if key == name:
                    return value
            raise AttributeError(_why_missing(self, name), name=name, obj=self)

    def __repr__(self) -> str:
        values = {name: getattr(self, name) for name in self.operation.keys}
        if self.own:
            values.update(self.own.options)
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in values.items())})"

    def __getstate__(self) -> dict[str, Any]:
        return uncached_state(self)

    @classmethod
    def has_name(cls, name: str) -> bool:
        """Return whether a name means something in these jobs or their files, so that nothing new can take it."""
        return name in cls.__dataclass_fields__ or name in _NAMES_IN_FILES_AND_LIMITS or hasattr(cls, name)

    def get(self, key: str, default: T) -> T:
        """Return the value of a key, or `default` if the job's operation has no such key."""
        return getattr(self, key) if key in self.op.operation.keys else default

    @property
    def operation(self) -> "Operation[Any]":
        """The operation that gives this job its meaning."""
        return self.op.operation

    @property
    def plain(self) -> Self:
        """The job without a device's own options, arrays and results: what the golden model computes."""
        return self._without_own if self.own else self

    @cached_property
    def _without_own(self) -> Self:
        return replace(self, own=None)

    def _with_own(self, own: Own) -> Self:
        """Return this plain job with a device's additions. Its `plain` is this one, with all that it has cached."""
        job = object.__new__(type(self))
        vars(job).update(uncached_state(self), own=own, _without_own=self)
        return job

    @property
    def additions(self) -> Additions | None:
        """The additions of the device that this job was made for, or None."""
        if self.own and not self.own.additions:
            raise JobError(f"this copy of a job lacks the additions of {self.own.device}; see `with_additions`")
        return self.own.additions if self.own else None

    @cached_property
    def operands(self) -> tuple[TensorSpec, ...]:
        """The tensors that are multiplied, pooled, added or moved."""
        return self.operation.operands(self)

    @property
    def inputs(self) -> dict[str, TensorSpec]:
        """Every array that the job reads, by name. `prior` shares the result's memory."""
        return dict(self._inputs)

    @cached_property
    def _inputs(self) -> dict[str, TensorSpec]:
        specs = [*self.operands, *self.operation.parameters(self)]
        if self.get("beta", 0.0) != 0:
            specs.append(replace(self.result, name="prior"))
        if self.own:
            specs += self.own.inputs
        return {spec.name: spec for spec in specs}

    @cached_property
    def result(self) -> TensorSpec:
        """The main tensor that the job writes."""
        own_result = dict(self.own.results).get("out") if self.own else None
        return own_result or self.operation.result(self)

    @property
    def results(self) -> dict[str, TensorSpec]:
        """Every array that the job writes, by name: `out`, and `mask` for forward max pooling."""
        return dict(self._results)

    @cached_property
    def _results(self) -> dict[str, TensorSpec]:
        specs = {"out": self.result} | {spec.name: spec for spec in self.operation.other_results(self)}
        if self.own:
            specs.update(self.own.results)
        return specs

    @property
    def macs(self) -> int:
        """The multiply-adds of a convolution or a matrix product, those on padding included; 0 for the others."""
        return self.operation.macs(self)

    @property
    def sum_length(self) -> int:
        """An upper limit to the number of terms in one output."""
        return self.operation.sum_length(self)


@dataclass(frozen=True, kw_only=True, repr=False)
class ImageJob(Job):
    """Holds a job on a batch of images [N, C, *size]. Only a matrix product is not one.

    Attributes:
        n: The images in the batch.
        c: The channels of the forward input.
        size: The spatial size of the forward input: (H, W) or (D, H, W).
    """

    n: ExtentKey
    c: ExtentKey
    size: SizeKey

    @cached_property
    def windows(self) -> tuple[Axis, ...]:
        """How a window moves along each spatial axis. Without keys for one, it holds one element."""
        ones = (1,) * len(self.size)
        zeros = (0,) * len(self.size)
        steps = (self.get(key, ones) for key in ("filter", "stride", "dilation"))
        pads = (self.get(key, zeros) for key in ("pad", "pad_end"))
        return tuple(map(Axis, self.size, *steps, *pads))

    @cached_property
    def out_size(self) -> tuple[int, ...]:
        """The spatial size of the forward output y."""
        return tuple(axis.out for axis in self.windows)


@dataclass(frozen=True, kw_only=True, repr=False)
class RegisteredJob(ImageJob):
    """Holds a job of an operation that a user has registered. Each of its keys reads as an attribute.

    All such operations share this class, so that a process can unpickle a job before it loads the adapter.
    """

    extra: tuple[tuple[str, Any], ...] = ()  # the keys that `ImageJob` lacks, with their values


def ops_with_key(name: str) -> list[Op]:
    """Return the operations that have a key of this name."""
    return [op for op in Op.known() if name in op.operation.keys]


def _why_missing(job: Job, name: str) -> str:
    if "op" in vars(job) and (owners := ops_with_key(name)):
        return f"'{name}' is a key of {', '.join(owners)}, and this job's op is {job.op}"
    return f"'{type(job).__name__}' object has no attribute '{name}'"


JobT = TypeVar("JobT", bound=Job)


class Operation(Generic[JobT]):
    """Says what the jobs of one `op` mean. A subclass needs `name` and `compute`; see `register_operation`.

    Unless it says otherwise, it reads one tensor `x` [N, C, *size], and writes one of the same shape and type. One
    whose jobs are not of `ImageJob` must define `operands` and `result`.

    Attributes:
        name: The value of `op` in its jobs.
        job_class: The class of its jobs. A field that is not among `keys` holds its default.
        keys: The keys that its jobs may give, by name.
        required: Those that they must give, besides any key that has no default.
        multiplies: Whether its sums are of the products of two operands.
        constrained: The inputs that cannot hold just any value of their type.
    """

    name: ClassVar[str]
    job_class: ClassVar[type[Job]] = RegisteredJob
    keys: ClassVar[Mapping[str, Key]] = keys_of(ImageJob)
    required: ClassVar[tuple[str, ...]] = ("op", "n", "c", "size", "dtype")
    multiplies: ClassVar[bool] = False
    constrained: ClassVar[tuple[str, ...]] = ()

    # Keys, in the order in which `make_job` asks

    def needs(self, key: str) -> bool:
        """Return whether a job must give this key."""
        return key in self.required or (key in self.keys and self.keys[key].default is None)

    def has_name(self, name: str) -> bool:
        """Return whether a name means something in this operation's jobs, so that no device's option can take it."""
        return name in self.keys or self.job_class.has_name(name)

    def check_given(self, given: KeyValues) -> None:
        """Raise JobError if keys stand together that may not. No default is filled in yet."""

    def shorthands(self, given: KeyValues) -> KeyValues:
        """Return the keys that given values stand for, as `pad = "same"` does for two lists of numbers."""
        return {}

    def takes(self, dtype: DType) -> bool:
        """Return whether `dtype` may be this type."""
        return True

    def result_types(self, dtype: DType) -> tuple[DType, ...]:
        """Return the types that a result may have, the default first for integers."""
        return (dtype,)

    def resolve(self, keys: dict[str, Any]) -> dict[str, Any]:
        """Return the keys, which have their defaults, as the job will hold them. Raise JobError if they disagree."""
        if not self.takes(keys["dtype"]):
            raise JobError(f"dtype: {self.name} does not take {keys['dtype']}")
        return keys

    def idle_keys(self, job: JobT) -> Mapping[str, str]:
        """Return the keys that mean nothing in this job and must keep their defaults, each with what it is for."""
        return {}

    def check(self, job: JobT) -> None:
        """Raise JobError if the job breaks a rule."""

    # Tensors

    def operands(self, job: JobT) -> tuple[TensorSpec, ...]:
        """Return the inputs that are multiplied, pooled, added or moved."""
        assert isinstance(job, ImageJob)
        return (self.input_side(job, "x"),)

    def parameters(self, job: JobT) -> tuple[TensorSpec, ...]:
        """Return the other inputs, such as a bias."""
        return ()

    def result(self, job: JobT) -> TensorSpec:
        """Return the main result, whose key is `out`."""
        assert isinstance(job, ImageJob)
        return self.output_side(job, "y", job.get("out_dtype", None), job.get("out_layout", None))

    def other_results(self, job: JobT) -> tuple[TensorSpec, ...]:
        """Return the other results, such as a mask."""
        return ()

    def input_side(self, job: ImageJob, name: str) -> TensorSpec:
        """Return a tensor like the forward input x. It follows the keys `layout` and `halo_in`, if there are any."""
        axes = ("n", "c", *"dhw"[-len(job.size) :])
        halo = job.get("halo_in", (0,) * len(job.size))
        return TensorSpec(name, (job.n, job.c, *job.size), axes, job.dtype, job.get("layout", Layout.NCHW), halo)

    def output_side(
        self, job: ImageJob, name: str, dtype: DType | None = None, layout: Layout | None = None
    ) -> TensorSpec:
        """Return a tensor like the forward output y. It follows `k`, `layout`, `halo_out` and a window's keys."""
        shape = (job.n, job.get("k", job.c), *job.out_size)
        axes = ("n", "k" if "k" in self.keys else "c", *"zpq"[-len(job.size) :])
        halo = job.get("halo_out", (0,) * len(job.size))
        return TensorSpec(name, shape, axes, dtype or job.dtype, layout or job.get("layout", Layout.NCHW), halo)

    def check_input(self, job: JobT, name: str, values: Array) -> None:
        """Raise JobError if one of the `constrained` inputs holds a value that it may not."""

    def random_input(self, job: JobT, spec: TensorSpec, rng: np.random.Generator) -> Array:
        """Draw one of the `constrained` inputs."""
        raise NotImplementedError

    def random_parameters(self, job: JobT, operands: Arrays, rng: np.random.Generator) -> Arrays | None:
        """Draw all the inputs besides the operands, to suit those. With None, each is drawn by itself."""
        return None

    # Arithmetic

    def compute(self, job: JobT, inputs: Arrays) -> Arrays:
        """Return arrays keyed like `job.results`, from inputs that have been checked."""
        raise NotImplementedError

    def measure(self, job: JobT, inputs: Arrays) -> tuple[Arrays, dict[str, int]]:
        """Return what `compute` does, and figures of the arithmetic on the way."""
        return self.compute(job, inputs), {}

    def macs(self, job: JobT) -> int:
        """Return the job's multiply-adds."""
        return 0

    def sum_length(self, job: JobT) -> int:
        """Return an upper limit to the number of terms in one output."""
        return 1

    # Floats that a device adds in another order, flushes or truncates

    def adds_floats(self, job: JobT) -> bool:
        """Return whether the order of a sum can change the result. If so, `bound` says by how much."""
        return False

    def bound(self, job: JobT, inputs: Arrays, accumulator: DType) -> Array:
        """Return, for each element of `out`, the most that a sum in another order can differ."""
        raise NotImplementedError

    def exact_sums(self, job: JobT, inputs: Arrays, accumulator: DType) -> Array:
        """Return, for each element of `out`, whether it is known that no order of adding can round."""
        return np.zeros(job.result.shape, bool)

    def only_moves_bits(self, job: JobT) -> bool:
        """Return whether the job does no arithmetic, so that a device does not even flush its inputs."""
        return False

    def float_results(self, job: JobT, inputs: Arrays, floats: Floats) -> Arrays:
        """Return what `compute` does, in a device's own arithmetic. The inputs are flushed already."""
        return self.compute(job, inputs)

    def float_bound(self, job: JobT, inputs: Arrays, floats: Floats, accumulator: DType) -> Array:
        """Return what `bound` does, around `float_results`."""
        return self.bound(job, inputs, accumulator)
