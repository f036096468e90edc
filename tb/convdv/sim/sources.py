"""The files and flags that a device is built from."""

from pathlib import Path

from ..devices import Device, MemoryMappedDevice
from ..hdl import HARNESS_SOURCES, WAVES_SOURCES
from .build import read_file_list


def own_sources(device: Device) -> tuple[Path, ...]:
    paths = [device.rtl / name for name in device.sources]
    return tuple(file for path in paths for file in (read_file_list(path) if path.suffix == ".f" else (path,)))


def all_sources(device: Device) -> tuple[Path, ...]:
    return (*own_sources(device), *(HARNESS_SOURCES if isinstance(device, MemoryMappedDevice) else WAVES_SOURCES))


def all_flags(device: Device) -> tuple[str, ...]:
    """An adapter that drives ports itself may reach any signal. An include folder lies where the sources do."""
    flags = [f"+incdir+{device.rtl / flag[8:]}" if flag.startswith("+incdir+") else flag for flag in device.flags]
    if not isinstance(device, MemoryMappedDevice):
        flags += ["--public-flat-rw", f"-DCONVDV_TOP={device.top}"]
    return tuple(flags)
