"""The files and flags that a device is built from."""

from pathlib import Path

from ..devices import Device, MemoryMappedDevice
from ..hdl import HARNESS_SOURCES, WAVES_SOURCES
from .file_lists import Entry, files_of, flag_entries, list_entries


def own_sources(device: Device) -> tuple[Path, ...]:
    return files_of(_entries(device))


def file_lists(device: Device) -> list[Path]:
    return [Path(entry.text) for entry in _entries(device) if entry.kind == "list"]


def all_sources(device: Device) -> tuple[Path, ...]:
    return (*own_sources(device), *(HARNESS_SOURCES if isinstance(device, MemoryMappedDevice) else WAVES_SOURCES))


def all_flags(device: Device) -> tuple[str, ...]:
    """An adapter that drives ports itself may reach any signal."""
    flags = [entry.text for entry in _entries(device) if entry.kind == "flag"]
    if not isinstance(device, MemoryMappedDevice):
        flags += ["--public-flat-rw", f"-DCONVDV_TOP={device.top}"]
    return tuple(flags)


def _entries(device: Device) -> list[Entry]:
    """Paths start where the sources lie. As for a compiler, `-I` tries the current folder first."""
    flags = [f"-I{Path(it[2:]).absolute()}" if it[:2] == "-I" and Path(it[2:]).is_dir() else it for it in device.flags]
    entries = list(flag_entries(flags, device.rtl, f"{type(device).__name__}.flags"))
    for path in (device.rtl / name for name in device.sources):
        entries += list_entries(path) if path.suffix == ".f" else [Entry("source", str(path))]
    return entries
