"""What the bench asks of an operation, and where it finds each operation's answers.

The generator, the coverage model and the minimiser know job keys, but no operation. Each module or folder of
`convdv.ops` registers one subclass of `OperationSupport`. An operation that has none gets the defaults here.
"""

import importlib
import pkgutil
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from random import Random
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from convdv.core.coverpoints import Coverpoint, Cross
from convdv.device.limits import Limit, listed
from convdv.device.values import Constraints, Values
from convdv_golden import DType, JobError, Op, random_inputs

from .corner_values import corner_inputs
from .draws import Inputs
from .free_keys import FreeKeys, JobT
from .kinds import EXTENT_END
from .shapes import Shape, rough_cycles
from .space import SIZE_KEYS, Slot, Space
from .wishes import Form, image_wishes

PACKAGE = "convdv.ops"
FULL_SCALE = "full_scale"  # the style of data in which all terms of a sum have one sign and the largest size

Keys = dict[str, Any]
"""Job keys with their values, as `make_job` takes them."""

Layers = Mapping[str, Sequence[Constraints]]
"""The layers that real networks have, by name, each with the ways in which a job can be that layer."""


class Defaults(NamedTuple):
    """Says what becomes of the keys that a job leaves out."""

    values: Keys  # a per-axis key has the value of one axis
    unused: set[str]  # the keys that have no effect


class OperationSupport(Generic[JobT]):
    """Tells the bench how to draw, fill, cover and minimise the jobs of one operation, or of its directions.

    The defaults suit any operation on a tensor [N, C, *size]. They take no key's meaning from its name.
    """

    ops: ClassVar[Sequence[Op]] = ()

    # Its jobs.

    dims: ClassVar[Sequence[int]] = (2, 3)  # how many spatial axes a job may have
    windows_hold_input: ClassVar[bool] = False  # no window may lie wholly in the padding
    layers: ClassVar[Layers] = {"feature_map": [{"dims": [2], "c": range(8, EXTENT_END, 8)}]}

    def size_ranges(self, op: Op) -> Mapping[str, range]:
        """Return the keys that say how large a job is, with the values to draw from. The other keys are options."""
        ranges = {}
        for key in filter(op.operation.needs, ("n", "c", "k", "size")):
            usual = op.operation.keys[key].usual
            ranges[key] = range(min(usual), max(usual) + 1) if usual else SIZE_KEYS[key]
        return ranges

    def arithmetics(self, op: Op, limit: Limit) -> Iterator[Keys]:
        """Yield each way to set the keys that decide which other keys have a meaning, such as `dtype`."""
        for dtype in dict.fromkeys(listed(limit, "dtype")):
            yield {"dtype": dtype}

    def defaults(self, op: Op, arithmetic: Keys) -> Defaults:
        """Return the defaults of the jobs with one of `arithmetics`. Raise JobError if there is no such job."""
        operation = op.operation
        if not operation.takes(operation.keys["dtype"].read(arithmetic["dtype"])):
            raise JobError(f"dtype: {op} does not take {arithmetic['dtype']}")
        optional = {name: key for name, key in operation.keys.items() if not operation.needs(name)}
        return Defaults({name: key.default for name, key in optional.items() if not callable(key.default)}, set())

    def legal_options(self, op: Op, arithmetic: Keys) -> Mapping[str, Values]:
        """Return the values that the job format leaves to the options, where one of `arithmetics` narrows them."""
        return {key: [value] for key, value in arithmetic.items()}

    def wishes(self, space: Space, form: Form, rng: Random) -> Shape:
        """Return random sizes for a job. They need not fit together, since the nearest legal ones are taken."""
        return image_wishes(space, form, rng)

    def rough_cycles(self, op: Op, shape: Shape, pixel_bytes: int) -> float:
        """Return a quick guess at a job's cycles. One position takes at least `pixel_bytes` of device memory."""
        return rough_cycles(shape, pixel_bytes)

    def slots_of_long_sums(self, op: Op) -> Sequence[Slot]:
        """Return the sizes that make a job's sums long when they are large."""
        return ()

    def short_sums(self, op: Op, rng: Random) -> Sequence[Constraints]:
        """Return constraints for many results with few terms each. Those that a device rules out are passed over."""
        return short_window_sums(rng)

    def key_of_split(self, op: Op) -> str:
        """Return the key whose count `split_k` divides. Only an operation with `split_k` is asked."""
        raise NotImplementedError

    # Their data.

    def data(self, job: JobT, style: str, free: FreeKeys, rng: np.random.Generator) -> tuple[JobT, Inputs]:
        """Return the job with scales that suit its data, and inputs in `FULL_SCALE` or a golden model's style."""
        return job, random_inputs(job, rng, "normal" if style == FULL_SCALE else style)

    def edge_data(self, job: JobT, free: FreeKeys, rng: np.random.Generator) -> tuple[JobT, Inputs]:
        """Return the job with scales that make its edges reachable, and inputs that reach them.

        An edge is a saturation, a rounding tie, or one unit beside either. Inputs that are left out are made random.
        """
        return job, corner_inputs(job.plain, rng)

    def has_exact_data(self, job: JobT) -> bool:
        """Return whether the job's result depends on the order of a float sum, and `exact_data` can avoid that."""
        return False

    def exact_data(
        self, job: JobT, accumulator: DType, free: FreeKeys, rng: np.random.Generator
    ) -> tuple[JobT, Inputs]:
        """Return the job with scales, and inputs, whose sums `accumulator` holds exactly in any order."""
        raise NotImplementedError

    # Their coverage.

    def coverpoints(self) -> Sequence[Coverpoint]:
        """Return further coverpoints that a user's cross may name. Those of one name, from several ops, are joined."""
        return ()

    def crosses(self, limits: Sequence[Limit]) -> Sequence[Cross]:
        """Return the crosses for a device with these limits. Those of one name count together."""
        return ()

    # Their minimising. Each step must lower `complexity`, or the number of keys or of elements.

    counts: ClassVar[Sequence[str]] = ("n", "c", "k")  # the keys of its sizes, besides those that go by axis

    def essential_keys(self, job: JobT) -> Sequence[str]:
        """Return the keys that the plainest job of this kind still has."""
        return [key for key in job.operation.keys if job.operation.needs(key)]

    def size_step(self, job: JobT, key: str) -> int:
        """Return the number of which a size must stay a multiple."""
        return 1

    def fewer_options(self, keys: Keys) -> Iterator[Keys]:
        """Yield plainer versions of a job, beyond those that drop a single key. Invalid ones are passed over."""
        return iter(())

    def smaller_shapes(self, keys: Keys) -> Iterator[Keys]:
        """Yield smaller versions of a job, beyond those that lower a single size. Invalid ones are passed over."""
        return iter(())

    def complexity(self, job: JobT) -> int:
        """Return how intricate a job is beside others of its size, in the unit of one more key."""
        return 2 * len(job.get("size", ()))


def short_window_sums(rng: Random, summed: str = "n", kept: str = "c", size: range = range(6, 17)) -> list[Constraints]:
    """Return constraints for small dense windows, with the key `summed` small and the key `kept` large."""
    return [
        {"filter": range(1, rng.choice([2, 3, 4]))},
        {"stride": [1]},
        {"dilation": [1]},
        {"pad": [0, 0, 1]},
        {"pad_end": [0, 1]},
        {summed: range(1, 4)},
        {kept: range(8, 33)},
        {"size": size},
    ]


_DEFAULT_SUPPORT = OperationSupport[Any]()
_REGISTERED: dict[Op, OperationSupport[Any]] = {}
_SupportClass = TypeVar("_SupportClass", bound=type[OperationSupport[Any]])


def register_support(support: _SupportClass) -> _SupportClass:
    """Make a subclass of `OperationSupport` the one that answers for its `ops`. This is a class decorator."""
    _REGISTERED.update(dict.fromkeys(support.ops, support()))
    return support


@cache
def _registered() -> Mapping[Op, OperationSupport[Any]]:
    """Return the supports, after importing their modules by name: those are built on this package, and lie above it."""
    for module in pkgutil.iter_modules(importlib.import_module(PACKAGE).__path__):
        importlib.import_module(f"{PACKAGE}.{module.name}")
    return _REGISTERED


def support_of(op: Op) -> OperationSupport[Any]:
    """Return what answers for an operation."""
    return _registered().get(op, _DEFAULT_SUPPORT)


def all_supports() -> list[OperationSupport[Any]]:
    """Return each registered support once, in the order of the operations."""
    return list(dict.fromkeys(_registered()[op] for op in Op.known() if op in _registered()))
