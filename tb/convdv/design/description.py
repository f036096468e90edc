"""Holds the values that describe a design: its files, its modules and their ports."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from convdv.core.modules import ModulePort
from convdv.harness.wrapper import DEVICE_INSTANCE

from .file_kinds import is_vhdl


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
    own_top_path: str = ""  # the instance of the adapter's `top`, if convdv has put modules around that
    vhdl_libraries: Mapping[str, Sequence[Path]] = {}  # those of `sources` that the adapter puts into libraries

    @property
    def has_vhdl(self) -> bool:
        """Whether any of its sources is VHDL."""
        return any(map(is_vhdl, self.sources))


def below_device(path: str | None) -> str:
    """Return the path that an instance has once convdv has put a module around the top."""
    return f"{DEVICE_INSTANCE}.{path}" if path else DEVICE_INSTANCE


class Instance(NamedTuple):
    """Describes the device itself, without any wrapper."""

    path: str  # below the top module; empty for the top itself
    module: str
    ports: list[ModulePort]
    signed: frozenset[str]  # the names of the signed ports
    parameters: dict[str, str | None]  # as Verilog; None for a type, which keeps its default
