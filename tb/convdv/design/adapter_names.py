"""Finds the names by which an adapter refers to its design's ports."""

import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from convdv.device.base import Device, ports_of

from .file_kinds import read_source

_NOT_PORTS = ("memory", "pins")  # options of a declaration


def declared_names(device: Device) -> set[str]:
    """Return the prefixes and the ports that the adapter's declarations name."""

    def names_in(value: object) -> Iterator[str]:
        if isinstance(value, str):
            yield value.removeprefix("!")
        elif isinstance(value, Mapping):
            yield from (name for key, item in value.items() if key not in _NOT_PORTS for name in names_in(item))

    return {device.clock, *(name for port in ports_of(device).declared.values() for name in names_in(vars(port)))}


def names_after_dut(device: Device) -> set[str]:
    """Return the signals that the adapter's code takes from `dut`."""
    return _words(rb"""\bdut(?:\.|\[["'])(\w+)""", device)


def names_in_adapter(device: Device) -> set[str]:
    """Return all that may be a port's name in an adapter, which includes any quoted word."""
    return declared_names(device) | names_after_dut(device) | _words(rb"""["'](\w+)["']""", device)


def _words(pattern: bytes, device: Device) -> set[str]:
    adapter_classes = [base for base in type(device).__mro__ if not base.__module__.startswith("convdv.")]
    files = {getattr(sys.modules.get(base.__module__), "__file__", None) for base in adapter_classes}
    return {word.decode() for file in files if file for word in re.findall(pattern, read_source(Path(file)))}
