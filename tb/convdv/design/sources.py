"""Turns an adapter's declarations into the files and flags that are built."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.device.base import Device, ports_of
from convdv.harness import HARNESS_SOURCES, WAVES_SOURCES
from convdv.harness.wrapper import simulated_top, wrapper_text
from convdv.ports.declared import Ports
from convdv.ports.stream import ENGINE_HDL
from convdv.tools.cache import generated_file

from .adapter_names import names_in_adapter
from .cells import with_cells
from .description import Design, below_device
from .elaboration import read_top, verilog_parameters
from .file_kinds import is_vhdl
from .file_lists import Entry, files_of, flags_of, read_entries, search_folders
from .flag_rules import usable_flags, waiver_flags
from .flags import parameter_flags
from .parameters import parameters_in, with_macros
from .plain_ports import is_taken_apart, with_plain_ports
from .vhdl.proxies import is_vhdl_top, with_proxies


def design_of(sim_config: SimConfig) -> Design:
    """Return what the simulator runs: the device, the bench's HDL, and the wrapper if its ports need one."""
    device = sim_config.load_device()
    design = own_design(sim_config)
    ports = ports_of(device)
    if not ports.has_own_wrapper:
        design = with_plain_ports(design, partial(is_taken_apart, device))
    if not ports.needs_wrapper:
        return design

    top = read_top(design)
    if top.non_vectors:
        port = top.non_vectors[0]
        raise SetupError(f"the port {port} of {design.top} is no vector; put it into a module with plain ports")
    wrapper_name = simulated_top(device)
    if wrapper_name in top.module_names:
        raise SetupError(
            f"the sources have a module {wrapper_name}, which is the name of the wrapper that convdv generates around"
            f" {design.top}; rename that module, or leave it out of `sources`"
        )
    values = verilog_parameters(design)
    wrapper = generated_file(f"{wrapper_name}.sv", wrapper_text(device, top.module, values).encode())
    return design._replace(
        top=wrapper_name,
        sources=(*design.sources, *_bench_sources(ports), wrapper),
        parameters={},
        flags=tuple(parameter_flags(design.flags).other_flags),  # a -G is the device's, and not the wrapper's
        has_harness=True,
        own_top_path=below_device(design.own_top_path),
        instance=below_device(design.instance),
    )


def own_design(sim_config: SimConfig) -> Design:
    """Return the adapter's top module in one configuration, without a generated wrapper."""
    device = sim_config.load_device()
    ports = ports_of(device)
    listed = entries_of(device)
    sources = files_of(listed)
    if not ports.needs_wrapper:
        sources += _bench_sources(ports)
    flags = [*own_flags(device, listed), *waiver_flags(device)]
    if ports.has_harness and ports.uses_engine:
        flags.append("-DCONVDV_ENGINE_DRIVES_CLOCK")
    design = Design(
        top=device.top,
        sources=sources,
        probe_sources=_probe_sources(sim_config) if sim_config.probes else (),
        parameters=parameters_in(device.configs[device.config]),
        flags=tuple(flags),
        has_harness=ports.has_own_wrapper,
        has_streams=ports.uses_engine,
        instance=device.rtl_instance,
        data_folders=tuple(_data_folders(sim_config, listed)),
        vhdl_libraries={name: files_of(_entries(device, (), files)) for name, files in device.vhdl_libraries.items()},
    )
    if design.has_vhdl:
        design = with_proxies(design, names_in_adapter(device))
    cells = [device.cells] if isinstance(device.cells, str | Path) else device.cells
    return with_cells(design, cells, device.rtl) if cells else design


def language_of(sim_config: SimConfig) -> Literal["verilog", "vhdl", "mixed"]:
    """Return what the device is written in. `mixed` is VHDL below a top module in Verilog."""
    device = sim_config.load_device()
    sources = own_sources(device)
    if not any(map(is_vhdl, sources)):
        return "verilog"
    return "vhdl" if is_vhdl_top(device.top, sources) else "mixed"


def entries_of(device: Device) -> list[Entry]:
    """Return an adapter's flags and sources, with its lists read."""
    in_libraries = [name for files in device.vhdl_libraries.values() for name in files]
    return _entries(device, device.flags, [*device.sources, *in_libraries])


def _entries(device: Device, flags: Sequence[str], names: Sequence[str]) -> list[Entry]:
    sources = [device.rtl / name for name in names]
    return read_entries(flags, sources, device.rtl, f"{type(device).__name__}.flags", list_root(device))


def own_sources(device: Device) -> tuple[Path, ...]:
    """Return the files that an adapter's `sources` and lists name."""
    return files_of(entries_of(device))


def own_flags(device: Device, listed: Sequence[Entry]) -> list[str]:
    """Return the flags among a device's entries that are passed on, with the macros of its configuration."""
    config = device.configs[device.config]
    return with_macros(usable_flags(flags_of(listed), config.keys(), type(device).__name__), config)


def list_root(device: Device) -> Path | None:
    """Return the folder in which the adapter says that the paths of its lists start, or None."""
    if device.list_root is None:
        return None
    root = device.rtl / device.list_root
    if not root.is_dir():
        raise SetupError(f"{type(device).__name__}.list_root: there is no folder {root}")
    return root


def data_folders(sim_config: SimConfig) -> list[Path]:
    """Return where a file that the design reads by a relative path is looked for, in order."""
    return _data_folders(sim_config, entries_of(sim_config.load_device()))


def _data_folders(sim_config: SimConfig, listed: Sequence[Entry]) -> list[Path]:
    device = sim_config.load_device()
    folders = [device.rtl]
    if root := list_root(device):
        folders.append(root)
    folders += [Path(entry.text).parent for entry in listed if entry.kind != "flag"]
    folders += search_folders(listed)
    if sim_config.device:
        folders.append(sim_config.device.parent)
    folders.append(sim_config.started_in or Path.cwd())
    return list(dict.fromkeys(folder.absolute() for folder in folders))


def _bench_sources(ports: Ports) -> tuple[Path, ...]:
    if ports.has_harness:
        sources = [*HARNESS_SOURCES, *(file for kind in ports.kinds for file in kind.hdl)]
    else:
        sources = list(WAVES_SOURCES)
    if ports.has_streams:
        sources.append(ENGINE_HDL)
    return tuple(dict.fromkeys(sources))


def _probe_sources(sim_config: SimConfig) -> tuple[Path, ...]:
    folder = sim_config.device.absolute().parent if sim_config.device else Path()
    return tuple(folder / path for path in sim_config.load_device().debug_hooks().probe_sources)
