"""The files and flags that a device is built from."""

from collections.abc import Sequence
from pathlib import Path

from convdv.config.sim_config import SimConfig
from convdv.device.base import Device, ports_of
from convdv.harness import HARNESS_SOURCES, WAVES_SOURCES
from convdv.harness.wrapper import DEVICE_INSTANCE, simulated_top, wrapper_text
from convdv.ports.declared import Ports
from convdv.ports.stream import ENGINE_HDL
from convdv.tools.cache import generated_file

from .description import Design
from .elaboration import read_ports
from .file_lists import Entry, design_entries, files_of, search_folders
from .flags import usable_flags, waiver_flags
from .parameters import literal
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


def own_design(sim_config: SimConfig) -> Design:
    """Return the adapter's top module in one configuration, without a generated wrapper."""
    device, listed = sim_config.load_device(), entries(sim_config)
    ports = ports_of(device)
    parameters = {**device.configs[sim_config.config], **dict(sim_config.point.parameters)}
    flags = [entry.text for entry in listed if entry.kind == "flag"]
    design = Design(
        device.top,
        (*files_of(listed), *(() if ports.needs_wrapper else _bench_sources(ports))),
        _probe_sources(sim_config) if sim_config.probes else (),
        parameters,
        (*usable_flags(flags, parameters, type(device).__name__), *waiver_flags(device), *_bench_flags(ports)),
        ports.has_own_wrapper,
        has_streams=ports.uses_engine,
        instance=device.rtl_instance,
        data_folders=tuple(_data_folders(sim_config, device, listed)),
    )
    return with_netlists(design, names_in_adapter(device)) if any(map(is_vhdl, design.sources)) else design


def design_of(sim_config: SimConfig) -> Design:
    """Return what the simulator runs: the device, the bench's HDL, and the wrapper if its ports need one."""
    device, design = sim_config.load_device(), own_design(sim_config)
    ports = ports_of(device)
    if not ports.needs_wrapper:
        return design
    values = {name: literal(name, value) for name, value in design.parameters.items()}
    top = simulated_top(device)
    wrapper = generated_file(f"{top}.sv", wrapper_text(device, read_ports(design), values).encode())
    return design._replace(
        top=top,
        sources=(*design.sources, *_bench_sources(ports), wrapper),
        parameters={},
        has_harness=True,
        instance=f"{DEVICE_INSTANCE}.{design.instance}" if design.instance else DEVICE_INSTANCE,
    )


def _bench_sources(ports: Ports) -> tuple[Path, ...]:
    own = [file for kind in ports.kinds for file in kind.hdl] if ports.has_harness else []
    sources = [*(HARNESS_SOURCES if ports.has_harness else WAVES_SOURCES), *own]
    if ports.has_streams:
        sources.append(ENGINE_HDL)
    return tuple(dict.fromkeys(sources))


def _bench_flags(ports: Ports) -> tuple[str, ...]:
    return ("-DCONVDV_ENGINE_DRIVES_CLOCK",) if ports.has_harness and ports.uses_engine else ()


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
