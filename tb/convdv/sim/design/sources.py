"""The files and flags that a device is built from."""

from collections.abc import Sequence
from pathlib import Path

from ...config.sim_config import SimConfig
from ...core.device import Device, MemoryMappedDevice
from ...hdl import HARNESS_SOURCES, WAVES_SOURCES
from .file_lists import Entry, design_entries, files_of, search_folders

_WIRING_WARNINGS = ("-Wwarn-WIDTHEXPAND", "-Wwarn-WIDTHTRUNC", "-Wwarn-PINMISSING")


def entries(sim_config: SimConfig) -> list[Entry]:
    return entries_of(sim_config.load_device(), sim_config.started_in or Path.cwd())


def data_folders(sim_config: SimConfig) -> list[Path]:
    """Where a file that the design reads by a relative path is looked for, in order."""
    adapter = [sim_config.device.parent] if sim_config.device else []
    current = sim_config.started_in or Path.cwd()
    folders = (sim_config.load_device().rtl, *source_folders(entries(sim_config)), *adapter, current)
    return list(dict.fromkeys(folder.absolute() for folder in folders))


def own_sources(device: Device) -> tuple[Path, ...]:
    return files_of(entries_of(device, Path.cwd()))


def all_sources(device: Device, entries: Sequence[Entry]) -> tuple[Path, ...]:
    return (*files_of(entries), *(HARNESS_SOURCES if isinstance(device, MemoryMappedDevice) else WAVES_SOURCES))


def all_flags(device: Device, entries: Sequence[Entry]) -> tuple[str, ...]:
    """An adapter that drives ports itself may reach any signal."""
    flags = [entry.text for entry in entries if entry.kind == "flag"]
    if not isinstance(device, MemoryMappedDevice):
        flags += ["--public-flat-rw", f"-DCONVDV_TOP={device.top}"]
    elif any(flag.lstrip("-").startswith("Wno-") for flag in flags):
        flags += _WIRING_WARNINGS  # the harness's ports are checked through them
    return tuple(flags)


def source_folders(entries: Sequence[Entry]) -> list[Path]:
    return [*(Path(entry.text).parent for entry in entries if entry.kind != "flag"), *search_folders(entries)]


def entries_of(device: Device, current: Path) -> list[Entry]:
    """Paths start where the sources lie. As for a compiler, `-I` tries the `current` folder first."""
    flags = [f"-I{current / it[2:]}" if it[:2] == "-I" and (current / it[2:]).is_dir() else it for it in device.flags]
    sources = (device.rtl / name for name in device.sources)
    return design_entries(flags, sources, device.rtl, current, f"{type(device).__name__}.flags")
