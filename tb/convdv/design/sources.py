"""The files and flags that a device is built from."""

from collections.abc import Sequence
from pathlib import Path

from convdv.config.sim_config import SimConfig
from convdv.core.pins import has_pins
from convdv.device.base import Device, MemoryMappedDevice
from convdv.harness import HARNESS_SOURCES, STREAM_SOURCES, WAVES_SOURCES

from .description import Design
from .file_lists import Entry, design_entries, files_of, search_folders
from .flags import usable_flags, waiver_flags
from .vhdl import is_vhdl, names_in_adapter, with_netlists


def entries(sim_config: SimConfig) -> list[Entry]:
    return entries_of(sim_config.load_device(), sim_config.started_in or Path.cwd())


def data_folders(sim_config: SimConfig) -> list[Path]:
    """Where a file that the design reads by a relative path is looked for, in order."""
    return _data_folders(sim_config, sim_config.load_device(), entries(sim_config))


def _data_folders(sim_config: SimConfig, device: Device, listed: Sequence[Entry]) -> list[Path]:
    adapter = [sim_config.device.parent] if sim_config.device else []
    current = sim_config.started_in or Path.cwd()
    folders = (device.rtl, *source_folders(listed), *adapter, current)
    return list(dict.fromkeys(folder.absolute() for folder in folders))


def own_sources(device: Device) -> tuple[Path, ...]:
    return files_of(entries_of(device, Path.cwd()))


def design_of(sim_config: SimConfig) -> Design:
    device, listed = sim_config.load_device(), entries(sim_config)
    has_harness = isinstance(device, MemoryMappedDevice)
    streams = STREAM_SOURCES if has_pins(device) else ()
    parameters = {**device.configs[sim_config.config], **dict(sim_config.point.parameters)}
    flags = [entry.text for entry in listed if entry.kind == "flag"]
    design = Design(
        device.top,
        (*files_of(listed), *(HARNESS_SOURCES if has_harness else WAVES_SOURCES), *streams),
        _probe_sources(sim_config) if sim_config.probes else (),
        parameters,
        (*usable_flags(flags, parameters, type(device).__name__), *waiver_flags(device)),
        has_harness,
        has_streams=bool(streams),
        instance=device.rtl_instance,
        data_folders=tuple(_data_folders(sim_config, device, listed)),
    )
    return with_netlists(design, names_in_adapter(device)) if any(map(is_vhdl, design.sources)) else design


def _probe_sources(sim_config: SimConfig) -> tuple[Path, ...]:
    folder = sim_config.device.absolute().parent if sim_config.device else Path()
    return tuple(folder / path for path in sim_config.load_device().debug_hooks().probe_sources)


def source_folders(entries: Sequence[Entry]) -> list[Path]:
    return [*(Path(entry.text).parent for entry in entries if entry.kind != "flag"), *search_folders(entries)]


def entries_of(device: Device, current: Path) -> list[Entry]:
    """Paths start where the sources lie. As for a compiler, `-I` tries the `current` folder first."""
    flags = [f"-I{current / it[2:]}" if it[:2] == "-I" and (current / it[2:]).is_dir() else it for it in device.flags]
    sources = (device.rtl / name for name in device.sources)
    return design_entries(flags, sources, device.rtl, current, f"{type(device).__name__}.flags")
