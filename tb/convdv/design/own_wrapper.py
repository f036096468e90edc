"""Finds the memory ports in a wrapper that the user has written."""

from functools import lru_cache

from convdv.core.errors import SetupError
from convdv.device.base import Device
from convdv.ports.builtin import MEMORY_PORTS_OF_HAND_WRAPPERS
from convdv.ports.memory import MemoryPort

from .file_lists import files_of
from .outline import Instantiation, read_outline
from .slang import VERILATOR_MACROS
from .snapshot import take_snapshot
from .sources import entries_of, own_flags


@lru_cache(maxsize=16)
def memory_ports_in_wrapper(device: Device) -> tuple[MemoryPort, ...]:
    """Return a declaration for each memory port in the wrapper, or for every kind if it holds no bare harness."""
    instantiations = _instantiations(device)
    modules = {instantiation.module for instantiation in instantiations}
    if "convdv_bare_harness" not in modules or "convdv_harness" in modules:
        return tuple(kind() for kind in MEMORY_PORTS_OF_HAND_WRAPPERS)
    return tuple(
        kind.of_instance({name: _number(text) for name, text in instantiation.parameters.items()})
        for kind in MEMORY_PORTS_OF_HAND_WRAPPERS
        for instantiation in instantiations
        if instantiation.module == kind.module
    )


def _instantiations(device: Device) -> list[Instantiation]:
    try:
        entries = entries_of(device)
        snapshot = take_snapshot(files_of(entries), own_flags(device, entries))
        outline = read_outline(snapshot.for_slang(VERILATOR_MACROS))
    except SetupError:  # a build says what is wrong with the sources
        return []
    return [instantiation for item in outline.items for instantiation in item.instantiations]


def _number(text: str) -> int:
    """Return a parameter's value. An expression counts as 1, since some configuration may switch it on."""
    digits = text.rpartition("'")[2].lstrip("bd")
    return int(digits) if digits.isdecimal() else 1
