"""Checks what an adapter's class declares, and puts it into the one form that the bench reads."""

import os
from collections.abc import Collection, Mapping
from functools import cached_property
from inspect import iscoroutinefunction
from numbers import Integral
from pathlib import Path
from typing import Any

from convdv_golden import DType, JobError, known_keys

from ..core.coverpoints import Coverpoint, Cross
from ..core.device import Device, MemoryMappedDevice, limits_of
from ..core.errors import SetupError, note
from ..core.pins import ResetPin, declared, has_pins, pins_fault
from ..core.streaming import StreamingDevice
from ..core.windows import holds_a_window

_TEXT = (str, os.PathLike)
_COMPUTED = (property, cached_property)


def declaration_fault(device: type[Device]) -> str | None:
    """The end of a sentence that starts with the class's name."""
    for name in ("top", "sources"):
        if not hasattr(device, name):
            return f" must set `{name}`"
    base = StreamingDevice if issubclass(device, StreamingDevice) else MemoryMappedDevice
    if has_pins(device) and not issubclass(device, StreamingDevice):
        return " declares streams, resets or clocks, which only a StreamingDevice can"
    if issubclass(device, StreamingDevice) and (fault := pins_fault(device, StreamingDevice, device.clock)):
        return fault
    for name in ("launch",) if base is not StreamingDevice else ("run",) if has_pins(device) else ("reset", "run"):
        if getattr(device, name) is getattr(base, name):
            return f" must define `async def {name}`"
    if iscoroutinefunction(device.connect):
        return ".connect: must be a plain def, since nothing would await it"
    if not isinstance(device.configs, Mapping):
        return (
            ".configs: must be a dict of dicts of parameters on the class, since it is read before an instance exists"
        )
    if "default" not in device.configs:
        return ".configs: must have one named 'default'"
    needs = {
        "sources": (_holds(device.sources, _TEXT), "a list of files"),
        "flags": (_holds(device.flags, _TEXT), "a list of flags"),
        "edges": (_holds(device.edges, Integral) and len(device.edges) > 0, "a list of one or more widths"),
        "configs": (_are_configs(device.configs), "a dict of dicts of parameters"),
        "waivers": (not device.waivers or isinstance(device.waivers, _TEXT), "the path of one file"),
        "coverpoints": (_holds(device.coverpoints, (Coverpoint, Cross)), "a list of Coverpoint and Cross"),
        "counters": (_are_counters(device.counters), "a dict from each name to a heading or None"),
        "accumulator": (device.accumulator is None or _float_type(device.accumulator), "a float type"),
    }
    for name, (is_right, need) in needs.items():
        if not is_right and not isinstance(getattr(device, name), _COMPUTED):
            return f".{name}: must be {need}, not {getattr(device, name)!r}"
    return None


def let_properties_give_way(device: type[Device]) -> None:
    """A plain property would hide what `in_usual_form` puts in its place."""
    for name in ("flags", "limits", "accumulator", "waivers"):
        if isinstance(given := getattr(device, name), property) and given.fget and not given.fset:
            cached = cached_property(given.fget)
            cached.__set_name__(device, name)
            setattr(device, name, cached)


def in_usual_form(device: Device, adapter: Path) -> dict[str, Any]:
    """Attributes to put in place of an instance's own."""
    try:
        limits_of(device)
    except SetupError as error:
        raise SetupError(f"{adapter}: {error}") from None
    usual: dict[str, Any] = {"flags": [os.fspath(flag) for flag in device.flags]}
    if device.accumulator:
        usual["accumulator"] = _float_type(device.accumulator) or device.accumulator
    if device.waivers:
        given = Path(device.waivers)
        usual["waivers"] = given if given.exists() else adapter.parent / given
    if isinstance(device, MemoryMappedDevice) and (windows := _address_windows(device, adapter)):
        usual["address_windows"] = windows
    if _can_be_reset_mid_job(device):
        own = device.scenarios
        usual["scenarios"] = {"reset_mid_job": None, **own} if isinstance(own, Mapping) else {"reset_mid_job": None}
    return usual


def _address_windows(device: MemoryMappedDevice, adapter: Path) -> object:
    """An older adapter may use the name for something else, even for a property that works only in the simulator."""
    if not (hasattr(type(device), "address_windows") or "address_windows" in vars(device)):
        return None
    try:
        if holds_a_window(windows := device.address_windows):
            return windows
        cause = "holds no Window"
    except Exception as error:
        cause = f"raises {type(error).__name__}: {error}"
    note(f"{adapter}: tensors may lie anywhere, since address_windows {cause}")
    return None


def _can_be_reset_mid_job(device: Device) -> bool:
    if not (isinstance(device, StreamingDevice) and has_pins(device)):
        return False
    resets = declared(device, ResetPin).values()
    return all(it.mid_job for it in resets) if resets else type(device).reset is not StreamingDevice.reset


def _holds(values: object, kind: type | tuple[type, ...]) -> bool:
    if isinstance(values, str) or not isinstance(values, Collection):
        return False
    return all(isinstance(value, kind) for value in (values[:1] if isinstance(values, range) else values))


def _are_configs(configs: object) -> bool:
    return isinstance(configs, Mapping) and _holds(configs.values(), Mapping)


def _are_counters(counters: object) -> bool:
    if isinstance(counters, Mapping):
        return _holds(counters, str) and _holds(counters.values(), (str, type(None)))
    return callable(counters)  # a method of an older adapter


def _float_type(name: object) -> DType | None:
    try:
        dtype = DType(known_keys()["dtype"].read(name))
    except JobError:
        return None
    return dtype if dtype.is_float else None
