"""Reads an adapter's `job_options` and `job_results`, and makes them a part of every job."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from convdv.core.errors import SetupError
from convdv_golden import YIELDING_KEYS, Additions, Job, JobError, Option, Tensor, known_keys, use_additions

from .base import Device, limits_of
from .limits import listed_in
from .reference import has_own_reference

_RESERVED = ("version", "tensors", "device", "dims", "data", "stall", "scenario", "workspace", "out", "x", "w", "dy")
_KEPT = "_convdv_additions"


def use_options_of(device: Device) -> Additions | None:
    """Jobs that are made from now on are for this device."""
    if _KEPT not in vars(device):
        vars(device)[_KEPT] = _additions(device)
    additions: Additions | None = vars(device)[_KEPT]
    use_additions(additions)
    return additions


def _additions(device: Device) -> Additions | None:
    declared, results = _declared(device, "job_options", (Option, Tensor)), _declared(device, "job_results", (Tensor,))
    if not (declared or results):
        return None
    name = type(device).__name__
    for fault in _faults(device, declared, results):
        raise SetupError(f"{name}.{fault}")
    return Additions(
        name,
        {key: it for key, it in declared.items() if isinstance(it, Option)},
        {key: _reporting(it, key) for key, it in declared.items() if isinstance(it, Tensor)},
        {key: _reporting(it, key) for key, it in results.items()},
        listed_in(limits_of(device), "op") or None,
    )


def _declared(device: Device, member: str, kinds: tuple[type, ...]) -> Mapping[str, Any]:
    declared = getattr(device, member)
    if not (isinstance(declared, Mapping) and all(isinstance(value, kinds) for value in declared.values())):
        wanted = " and ".join(kind.__name__ for kind in kinds)
        raise SetupError(f"{type(device).__name__}.{member}: must be a dict of {wanted} by name")
    return declared


def _faults(device: Device, options: Mapping[str, Any], results: Mapping[str, Tensor]) -> Iterator[str]:
    for member, declared in (("job_options", options), ("job_results", results)):
        for name, it in declared.items():
            if member == "job_results" and name in ("out", "mask"):
                continue
            if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
                yield f"{member}: {name!r} cannot be a name; use letters, digits and underscores"
            taken = name in (*_RESERVED, "prior", "bias", *known_keys()) or name.startswith("expect")
            taken = (taken or hasattr(Job, name)) and (
                name not in YIELDING_KEYS or any(name in limit for limit in limits_of(device))
            )
            if taken or (member == "job_results" and name in options):
                yield f"{member}: the name '{name}' is taken; choose another"
            if isinstance(it, Tensor) and it.shape is None:
                yield f"{member}: '{name}' needs a shape"
            if isinstance(it, Tensor) and it.check and not it.random:
                yield f"{member}: '{name}' has a `check`, so it needs a `random` that passes it"
    if results and not has_own_reference(device):
        yield "job_results: needs a `reference(self, job, inputs)` that computes them"
    if "out" in results and device.accumulator:
        yield "accumulator: the error bound is for the usual result, and cannot follow it into job_results"


def _reporting(tensor: Tensor, name: str) -> Tensor:
    """A fault in one of the adapter's functions gets a message in place of a traceback."""

    def guarded(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            try:
                return function(*arguments)
            except (JobError, MemoryError):
                raise
            except Exception as error:
                frame = traceback.extract_tb(error.__traceback__)[:2][-1]
                raise SetupError(f"{frame.filename}:{frame.lineno}: {name}: {type(error).__name__}: {error}") from None

        return call

    functions: dict[str, Any] = {key: guarded(it) for key, it in vars(tensor).items() if callable(it)}
    return replace(tensor, **functions)
