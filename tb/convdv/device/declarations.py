"""Checks what an adapter's class declares, and puts it into the one form that the bench reads."""

import os
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from inspect import iscoroutinefunction
from numbers import Integral
from pathlib import Path
from typing import Any

from convdv.core.coverpoints import Coverpoint, Cross
from convdv.core.errors import SetupError
from convdv.ports.pins import ResetPin
from convdv_golden import DType, Floats, JobError, known_keys

from .base import Device, MemoryMappedDevice, floats_of, limits_of, ports_of
from .misspellings import misspelt_member
from .streaming import StreamingDevice
from .windows import holds_a_window

NORMALISED = ("flags", "limits", "accumulator", "waivers", "address_windows", "scenarios")
"""The declarations that are read once for each instance, also where they are properties."""

_TEXT = (str, os.PathLike)
_COMPUTED = (property, cached_property)
# Names that are too far from the right one to look like it.
_HINTS = {
    "bus_checks": "every check is on unless `skip_checks` waives it",
    **dict.fromkeys(("expected", "golden", "model", "predict", "ref"), "did you mean 'reference'?"),
    **dict.fromkeys(("refuse", "refuses", "accepts", "supports"), "did you mean 'refusal'?"),
    "inspector": "did you mean 'debug_hooks'?",
    "play": "each scenario is a subclass of Scenario, named in `scenarios`",
    "params": "parameters go in `configs`",
    "defines": "macros go in `flags`, or in `configs` after a backtick",
    **dict.fromkeys(("includes", "include_dirs"), "those go in `flags`"),
    "options": "did you mean 'job_options'?",
    "results": "did you mean 'job_results'?",
    "windows": "did you mean 'address_windows'?",
}


def declaration_fault(device: type[Device]) -> str | None:
    """Return what is wrong with an adapter's declarations, or None. The text goes on from the class's name."""
    for name in ("top", "sources"):
        if not hasattr(device, name):
            return f" must set `{name}`"
    if fault := _port_fault(device):
        return fault
    base = StreamingDevice if issubclass(device, StreamingDevice) else MemoryMappedDevice
    needed = ["run"] if base is StreamingDevice else ["launch"]
    if ports_of(device).is_driven_by_python:
        needed.insert(0, "reset")
    for name in needed:
        if getattr(device, name) is getattr(base, name):
            return f" must define `async def {name}`"
    if not iscoroutinefunction(device.reset):
        return ".reset: must be an `async def`, since convdv awaits it after each reset"
    if iscoroutinefunction(device.connect):
        return ".connect: must be a plain def, since nothing would await it"
    if not isinstance(device.configs, Mapping):
        return (
            ".configs: must be a dict of dicts of parameters on the class, since it is read before an instance exists"
        )
    if "default" not in device.configs:
        return ".configs: must have one named 'default'"
    return _value_fault(device)


def _port_fault(device: type[Device]) -> str | None:
    """Return what is wrong with the ports that an adapter declares, or None."""
    ports = ports_of(device)
    taken = _members_of(StreamingDevice) | _members_of(MemoryMappedDevice) | {"config", "rtl", "device"}
    for name in ports.declared.keys() - {"memory"}:
        if name in taken:
            return f".{name}: that name has another meaning, so declare it under any other"
    if issubclass(device, MemoryMappedDevice) and not ports.has_memory:
        return " declares no memory port, and a MemoryMappedDevice reads its tensors from memory"
    if ports.needs_wrapper and device.reset is not Device.reset and not ports.of(ResetPin):
        return ".reset: the buses are checked from the end of the bench's reset on, so declare the reset as a ResetPin"
    fault = ports.fault(device.clock)
    return fault and f".{fault}"


def _value_fault(device: Device | type[Device]) -> str | None:
    """Return what is wrong with the value of a declaration, or None. On a class, properties are passed over."""
    rules: dict[str, tuple[Callable[[Any], Any], str]] = {
        "sources": (lambda value: _holds(value, _TEXT), "a list of files"),
        "flags": (lambda value: _holds(value, _TEXT), "a list of flags"),
        "vhdl_libraries": (_are_libraries, "a dict from each library's name to a list of files"),
        "cells": (lambda value: isinstance(value, _TEXT) or _holds(value, _TEXT), "a vendor's name or a folder"),
        "max_in_flight": (lambda value: isinstance(value, Integral) and int(value) >= 1, "a whole number from 1"),
        "max_distance": (lambda value: isinstance(value, Integral) and int(value) >= 0, "a whole number from 0"),
        "edges": (lambda value: _holds(value, Integral) and len(value), "a list of one or more widths"),
        "configs": (_are_configs, "a dict of dicts of parameters"),
        "waivers": (lambda value: not value or isinstance(value, _TEXT), "the path of one file"),
        "coverpoints": (lambda value: _holds(value, (Coverpoint, Cross)), "a list of Coverpoint and Cross"),
        "counters": (_are_counters, "a dict from each name to a heading or None"),
        "accumulator": (lambda value: value is None or _float_type(value), "a float type"),
        "floats": (lambda value: isinstance(value, Floats | None), "a Floats"),
        "list_root": (lambda value: value is None or isinstance(value, _TEXT), "the path of a folder"),
        "rtl_instance": (lambda value: isinstance(value, str | None), "the path of an instance"),
        "test_modules": (lambda value: _holds(value, str), "a list of the names of modules"),
        "address_windows": (
            lambda value: value is None or holds_a_window(value),
            "one or more of Window",
        ),
        "scenarios": (lambda value: isinstance(value, Mapping), "a dict from each name to a subclass of Scenario"),
        "reference": (callable, "a method of a job and its inputs"),
    }
    for name, (is_right, need) in rules.items():
        value = getattr(device, name, None)
        if not (isinstance(value, _COMPUTED) or is_right(value)):
            return f".{name}: must be {need}, not {value!r}"
    return None


def _member_fault(device: Device) -> str | None:
    """Return what is wrong with a member that was meant for convdv and has another name, or None."""
    is_streaming = isinstance(device, StreamingDevice)
    base, other = (StreamingDevice, MemoryMappedDevice) if is_streaming else (MemoryMappedDevice, StreamingDevice)
    known = _members_of(base) | {"config", "rtl", *ports_of(device).declared}
    hints = dict.fromkeys(_members_of(other) - known, f"only a {other.__name__} has it") | _HINTS
    return misspelt_member(type(device), known, hints, vars(device))


def _members_of(base: type[Device]) -> set[str]:
    annotated = (name for owner in base.__mro__ for name in vars(owner).get("__annotations__", ()))
    return {name for name in (*dir(base), *annotated) if not name.startswith("_")}


def in_usual_form(device: Device, adapter: Path) -> dict[str, Any]:
    """Return the declarations that the bench reads in another form than they may be written in, by name."""
    if fault := _value_fault(device) or _member_fault(device):
        raise SetupError(f"{adapter}: {type(device).__name__}{fault}")
    try:
        limits_of(device)
    except SetupError as error:
        raise SetupError(f"{adapter}: {error}") from None
    ending = [name for name, port in ports_of(device).declared.items() if port.ends_launches]
    if ending and device.max_in_flight > 1:
        raise SetupError(
            f"{adapter}: {type(device).__name__}.{ending[0]} says that the device has nothing left to do, which does"
            " not go with max_in_flight; declare the pin as an InterruptPin"
        )
    usual: dict[str, Any] = {"flags": [os.fspath(flag) for flag in device.flags]}
    if device.accumulator:
        usual["accumulator"] = _float_type(device.accumulator) or device.accumulator
        if (floats := floats_of(device)) and floats.sum_type != "float32":
            raise SetupError(f"{adapter}: floats has a sum_type, which is for sums in order; drop it or accumulator")
    if device.waivers:
        usual["waivers"] = adapter.parent / device.waivers
    built_in = [name for kind in ports_of(device).kinds for name in kind.scenarios]
    if _can_be_reset_mid_job(device):
        built_in.insert(0, "reset_mid_job")
    if built_in:
        usual["scenarios"] = {**dict.fromkeys(built_in), **device.scenarios}  # None stands for the built-in one
    return usual


def _can_be_reset_mid_job(device: Device) -> bool:
    ports = ports_of(device)
    if resets := ports.of(ResetPin).values():
        return all(reset.mid_job for reset in resets)
    return bool(ports.declared) and not ports.has_own_wrapper and type(device).reset is not Device.reset


def _holds(values: object, kind: type | tuple[type, ...]) -> bool:
    """Return whether `values` is a collection, and not a string, all of whose members are of that kind."""
    if isinstance(values, str) or not isinstance(values, Collection):
        return False
    return all(isinstance(value, kind) for value in (values[:1] if isinstance(values, range) else values))


def _are_configs(configs: object) -> bool:
    return isinstance(configs, Mapping) and _holds(configs.values(), Mapping)


def _are_libraries(libraries: object) -> bool:
    if not (isinstance(libraries, Mapping) and _holds(libraries, str)):
        return False
    return all(name.isidentifier() and _holds(files, _TEXT) for name, files in libraries.items())


def _are_counters(counters: object) -> bool:
    return isinstance(counters, Mapping) and _holds(counters, str) and _holds(counters.values(), (str, type(None)))


def _float_type(name: object) -> DType | None:
    try:
        dtype = DType(known_keys()["dtype"].read(name))
    except JobError:
        return None
    return dtype if dtype.is_float else None
