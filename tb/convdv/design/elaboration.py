"""Reads a top module's ports and parameters with slang."""

import itertools
import re
import tempfile
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from convdv.core.errors import SetupError, suggest
from convdv.core.modules import Module, ModulePort

from .description import Design
from .parameters import literal
from .snapshot import Snapshot, take_snapshot
from .units import is_hdl

# As lenient as Verilator, which is the judge of whether the design builds.
SLANG_OPTIONS = (
    "--single-unit --libraries-inherit-macros --compat vcs --timescale 1ns/1ps --relax-enum-conversions -Wnone"
)
_DIRECTIONS = {"In": "input", "Out": "output"}


def read_ports(design: Design) -> Module:
    """Return the design's top module with its ports, as wide as its parameters make them."""
    snapshot = take_snapshot([file for file in design.sources if is_hdl(file.name)], design.flags).with_own_keywords()
    values = [f"-G{name}={literal(name, value)}" for name, value in design.parameters.items()]
    words = (*SLANG_OPTIONS.split(), "-DVERILATOR", "--top", design.top, *values, *slang_arguments(snapshot))
    return _read(design.top, words, tuple(snapshot.contents.items()))


def slang_arguments(snapshot: Snapshot) -> Iterator[str]:
    """Yield a snapshot's files and flags for slang. Verilator seeks headers and modules in either kind of folder."""
    for before, word in itertools.pairwise(("", *snapshot.arguments)):
        if folder := re.fullmatch(r"(?:\+incdir\+|-I)(.+)", word) or (before == "-y" and re.fullmatch("(.+)", word)):
            if any(name.startswith(f"{folder[1]}/") for name in snapshot.contents):
                yield from ("-I", folder[1], "-y", folder[1])
        elif word.startswith(("+define+", "+libext+", "-D", "-U")) or word in snapshot.contents:
            yield word


@lru_cache(maxsize=8)
def _read(top: str, words: tuple[str, ...], contents: tuple[tuple[str, bytes], ...]) -> Module:
    from pyslang.driver import Driver  # it takes a while to import

    with tempfile.TemporaryDirectory(prefix="convdv-") as folder:
        Snapshot(dict(contents), {}, ()).write(Path(folder))
        command_file = Path(folder, "slang.f")
        command_file.write_text("".join('"' + re.sub(r'([\\"$])', r"\\\1", word) + '"\n' for word in words))
        driver = Driver()
        driver.addStandardArgs()
        if not (driver.parseCommandLine(f'slang -j 1 -F "{command_file}"') and driver.processOptions()):
            raise SetupError(f"slang does not take the flags or parameters of {top}")
        driver.parseAllSources()
        compilation = driver.createCompilation()
        instances = [instance for instance in compilation.getRoot().topInstances if instance.name == top]
        if not instances:
            modules = [definition.name for definition in compilation.getDefinitions()]
            raise SetupError(f"the sources have no module '{top}' that can be a top module{suggest(top, modules)}")
        return Module(top, [_port(top, port) for port in instances[0].body.portList], {})


def _port(top: str, port: Any) -> ModulePort:
    if not hasattr(port, "direction"):
        raise SetupError(f"{top} has the interface port {port.name}; put it into a module with plain ports")
    kind, unpacked = port.type.canonicalType, ""
    while kind.isUnpackedArray:
        unpacked += f"[{kind.fixedRange.left}:{kind.fixedRange.right}]"
        kind = kind.elementType.canonicalType
    if not kind.isIntegral:
        raise SetupError(f"the port {port.name} of {top} is no vector, or its type is not known")
    return ModulePort(port.name, _DIRECTIONS.get(port.direction.name, "inout"), kind.bitWidth, unpacked)
