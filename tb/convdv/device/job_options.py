"""Reads an adapter's `job_options` and `job_results`, which are what its device adds to jobs."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from convdv.core.cases import Case
from convdv.core.errors import SetupError
from convdv_golden import Additions, Job, JobError, Op, Option, Tensor, with_additions

from .base import Device, limits_of
from .limits import listed_in
from .reference import fault_in_adapter, has_own_reference

JobT = TypeVar("JobT", bound=Job)

# These mean something beside a job's keys: in a test's constraints, among its addresses, or in its arrays.
_NAMES_OF_THE_BENCH = ("data", "stall", "scenario", "workspace", "out", "x", "w", "dy", "prior", "bias")
_USUAL_RESULTS = ("out", "mask")
_KEPT_AS = "_convdv_additions"


def additions_of(device: Device) -> Additions | None:
    """Return what a device adds to its jobs, or None. Raises SetupError for a mistake in the declarations."""
    if _KEPT_AS not in vars(device):
        vars(device)[_KEPT_AS] = _read_additions(device)
    additions: Additions | None = vars(device)[_KEPT_AS]
    return additions


def job_for(device: Device, job: JobT) -> JobT:
    """Return a job as the device gets it: with its options, arrays and results. Raises JobError if it cannot be.

    A job needs this if it was made without the device's additions, or was pickled. Any other comes back as it is.
    """
    return with_additions(job, additions_of(device))


def case_for(device: Device, case: Case) -> Case:
    """Return a case in which `job_for` has made its own job, and those of its partners."""
    if case.conditions.partners:
        ahead = tuple(case_for(device, partner) for partner in case.conditions.ahead)
        behind = tuple(case_for(device, partner) for partner in case.conditions.behind)
        case = case.under(ahead=ahead, behind=behind)
    return replace(case, job=job_for(device, case.job))


def _read_additions(device: Device) -> Additions | None:
    """Check a device's `job_options` and `job_results`, and return them as additions, or None."""
    options = _declared(device, "job_options", (Option, Tensor))
    results = _declared(device, "job_results", (Tensor,))
    if not (options or results):
        return None
    device_name = type(device).__name__
    ops = listed_in(limits_of(device), "op")
    if fault := next(_faults(device, ops or list(Op.known()), options, results), None):
        raise SetupError(f"{device_name}.{fault}")
    return Additions(
        device_name,
        options={name: option for name, option in options.items() if isinstance(option, Option)},
        inputs={name: _reporting(tensor, name) for name, tensor in options.items() if isinstance(tensor, Tensor)},
        results={name: _reporting(tensor, name) for name, tensor in results.items()},
        ops=ops or None,
    )


def _declared(device: Device, member: str, kinds: tuple[type, ...]) -> Mapping[str, Any]:
    declared = getattr(device, member)
    if not (isinstance(declared, Mapping) and all(isinstance(value, kinds) for value in declared.values())):
        wanted = " and ".join(kind.__name__ for kind in kinds)
        raise SetupError(f"{type(device).__name__}.{member}: must be a dict of {wanted} by name")
    return declared


def _faults(
    device: Device, ops: list[Op], options: Mapping[str, Option | Tensor], results: Mapping[str, Tensor]
) -> Iterator[str]:
    """Yield each mistake in the declarations, starting with the member that holds it."""
    for name, declared in options.items():
        for fault in _faults_of_entry(name, declared, ops):
            yield f"job_options: {fault}"
    for name, declared in results.items():
        if name in _USUAL_RESULTS:
            continue
        if name in options:
            yield f"job_results: the name '{name}' is taken; choose another"
        for fault in _faults_of_entry(name, declared, ops):
            yield f"job_results: {fault}"
    if results and not has_own_reference(device):
        yield "job_results: needs a `reference(self, job, inputs)` that computes them"
    if "out" in results and device.accumulator:
        yield "accumulator: the error bound is for the usual result, and cannot follow it into job_results"


def _faults_of_entry(name: object, declared: Option | Tensor, ops: list[Op]) -> Iterator[str]:
    if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
        yield f"{name!r} cannot be a name; use letters, digits and underscores"
    elif name in _NAMES_OF_THE_BENCH or name.startswith("expect") or any(op.operation.has_name(name) for op in ops):
        yield f"the name '{name}' is taken; choose another"
    if isinstance(declared, Tensor) and declared.shape is None:
        yield f"'{name}' needs a shape"
    if isinstance(declared, Tensor) and declared.check and not declared.random:
        yield f"'{name}' has a `check`, so it needs a `random` that passes it"


def _reporting(tensor: Tensor, name: str) -> Tensor:
    """Return the tensor with functions that give a message, in place of a traceback, for a fault in the adapter."""

    def guarded(function: Callable[..., object]) -> Callable[..., object]:
        def call(*arguments: object) -> object:
            try:
                return function(*arguments)
            except (JobError, MemoryError):
                raise
            except Exception as error:
                raise fault_in_adapter(error, name) from None

        return call

    functions: dict[str, Any] = {field: guarded(value) for field, value in vars(tensor).items() if callable(value)}
    return replace(tensor, **functions)
