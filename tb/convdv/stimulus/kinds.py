"""Kinds of random job, as tests declare them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from convdv.device.limits import key_of, read_ops
from convdv.device.typed_values import is_collection, read_values
from convdv.device.values import Constraints, PerAxis, Values, Where
from convdv_golden import DType, Op, located

CONVOLUTIONS = [Op.CONV_FPROP, Op.CONV_DGRAD, Op.CONV_WGRAD]
POOLINGS = [Op.POOL_FWD, Op.POOL_BWD]
DERIVED_KEYS = ("dims", "channels_per_group", "filters_per_group")  # tests have these besides the job keys

EXTENT_END = 65_536  # every count of a job lies below this
SEVERAL = range(2, EXTENT_END)
ANY = Where(lambda _: True, "any value")
INTEGERS = Where(lambda dtype: not DType(dtype).is_float, "integers")
FLOATS = Where(lambda dtype: DType(dtype).is_float, "floats")
_CONV_DEFAULTS = {"dtype": INTEGERS, "dims": 2, "groups": 1, "split_k": 1}


@dataclass(frozen=True, eq=False)
class Jobs:
    """Describes a kind of random job. Each key has one value, or a list or range to choose from.

    Attributes:
        required: The keys that every job must meet, as the test wrote them.
        preferred: Further keys, each of which gives way if the device has no such job.
    """

    required: Mapping[str, Any]
    preferred: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def ops(self) -> list[Op]:
        """Return the operations, each as often as the test lists it."""
        with located("op"):
            return read_ops(_as_collection("op", self.required["op"]))

    @cached_property
    def constraints(self) -> Constraints:
        """Return what every job of this kind meets."""
        return self._read(self.required)

    @cached_property
    def preferences(self) -> Constraints:
        """Return what the jobs meet as far as a device allows, the most important first."""
        return self._read({key: value for key, value in self.preferred.items() if key not in self.required})

    def requiring(self, **constraints: object) -> "Jobs":
        """Return this kind with more constraints, which replace any on the same keys."""
        return replace(self, required={**self.required, **constraints})

    def preferring(self, **preferences: object) -> "Jobs":
        """Return this kind with more preferences, which replace any on the same keys."""
        return replace(self, preferred={**self.preferred, **preferences})

    def _read(self, typed: Mapping[str, Any]) -> Constraints:
        constraints: dict[str, Values | PerAxis] = {}
        for name, given in typed.items():
            if isinstance(given, Where):
                constraints[name] = None if given is ANY else given
            else:
                with located(name):
                    constraints[name] = read_values(name, key_of(name, self.ops), _as_collection(name, given))
        return constraints


def _as_collection(name: str, given: object) -> object:
    """Wrap a single value in a list. A pair of numbers is a single value of `clamp`."""
    is_one_clamp = name == "clamp" and isinstance(given, list | tuple) and not any(map(is_collection, given))
    return given if is_collection(given) and not is_one_clamp else [given]


def around(*widths: int) -> list[int]:
    """Return each of `widths` with the positive numbers on either side of it: `around(8)` is `[7, 8, 9]`."""
    return [width + offset for width in widths for offset in (-1, 0, 1) if width + offset > 0]


def op_jobs(op: str | list[Op], **constraints: object) -> Jobs:
    """Describe random jobs of any operation, a registered one too.

    Args:
        op: The operation's name, or a list of operations to choose from.
        constraints: For any job key, a value, or a list or range of choices. The choices of a per-axis key hold for
            each axis, and a tuple of lists or ranges gives each axis its own. There are also `dims`,
            `channels_per_group` and `filters_per_group`.

    Returns:
        A value for the `jobs` of a `RandomJobsTest`.
    """
    return Jobs({"op": op} | constraints)


def conv_jobs(**constraints: object) -> Jobs:
    """Return the kind of random convolutions that meet `constraints`, which are as for `op_jobs`.

    Unless told otherwise, they are forward, 2-D, of integers, with one group and without split-K.
    """
    return Jobs({"op": Op.CONV_FPROP} | constraints, _CONV_DEFAULTS)


def matmul_jobs(**constraints: object) -> Jobs:
    """Return the kind of random matrix products that meet `constraints`, which are as for `op_jobs`."""
    return Jobs({"op": Op.MATMUL} | constraints)


def pool_jobs(**constraints: object) -> Jobs:
    """Return the kind of random poolings that meet `constraints` (see `op_jobs`). They are forward, unless told."""
    return Jobs({"op": Op.POOL_FWD} | constraints)


def add_jobs(**constraints: object) -> Jobs:
    """Return the kind of random adds that meet `constraints`, which are as for `op_jobs`."""
    return Jobs({"op": Op.ADD} | constraints)


def transpose_jobs(**constraints: object) -> Jobs:
    """Return the kind of random transpositions that meet `constraints`, which are as for `op_jobs`."""
    return Jobs({"op": Op.TRANSPOSE} | constraints)


def every_kind() -> tuple[Jobs, ...]:
    """Return kinds that cover every built-in operation and type. Over half of their jobs multiply."""
    others = (pool_jobs(), pool_jobs(op=Op.POOL_BWD), transpose_jobs(), add_jobs())
    convolutions = (op_jobs(CONVOLUTIONS),) * len(others)
    return (*convolutions, *others, matmul_jobs())
