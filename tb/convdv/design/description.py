"""Holds the values that describe a design: its files, its modules and their ports."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from convdv.core.modules import ModulePort


class Design(NamedTuple):
    """Describes a device in one configuration, with the bench's HDL, as its adapter describes it."""

    top: str
    sources: tuple[Path, ...]
    probe_sources: tuple[Path, ...]
    parameters: Mapping[str, object]  # the parameters of the top module
    flags: tuple[str, ...]  # Verilator's, with the configuration's macros
    has_harness: bool  # without it, the adapter drives the ports itself
    has_streams: bool = False  # the stream engine drives its clocks, and any streams
    instance: str | None = None  # the adapter's `rtl_instance`
    data_folders: tuple[Path, ...] = ()  # where the files that it reads are looked for


class Instance(NamedTuple):
    """Describes the device itself, without any wrapper."""

    path: str  # below the top module; empty for the top itself
    module: str
    ports: list[ModulePort]
    signed: frozenset[str]  # the names of the signed ports
    parameters: dict[str, str | None]  # as Verilog; None for a type, which keeps its default
