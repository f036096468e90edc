"""Compiles a driver into a shared library, which the cache keeps until one of its files changes."""

import json
import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from convdv.core.errors import SetupError
from convdv.design.file_kinds import digest_of
from convdv.device.base import Device, ports_of
from convdv.software.registers import RegisterMap
from convdv.tools.cache import entry_for, fill_once
from convdv.tools.runner import excerpt, run_tool
from convdv.tools.toolchain import Tool, build_tool

from . import CDriver

_HEADER = Path(__file__).with_name("convdv.h")
_RUNTIME = Path(__file__).with_name("convdv_runtime.cpp")
_MOVES = Path(__file__).with_name("convdv_move.h")
_LIBRARY = "driver.so"
_RECORD = "read.json"
# These follow the user's flags. Without optimisation a poll stays a load, and each line keeps its own code.
_DRIVER_FLAGS = (
    "-c -O0 -g -fno-omit-frame-pointer -fPIC -fno-builtin -fno-lto -fno-gnu-unique -fvisibility=default"
    " -fasynchronous-unwind-tables -U_FORTIFY_SOURCE -fsanitize-coverage=trace-pc -fsanitize=kernel-address"
    " --param=asan-instrumentation-with-call-threshold=0 --param=asan-stack=0 --param=asan-globals=0 -MMD"
    " -fstrict-volatile-bitfields"
)
_LINK_FLAGS = (
    "-std=c++17 -O2 -shared -fPIC -fvisibility=hidden -fno-gnu-unique -Wl,-Bsymbolic,--no-undefined"
    " -Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset,--wrap=exit,--wrap=__assert_fail"
)
_LINKING = re.compile(r"-[lL]|-Wl,|.*\.(a|so|o)$")
_ERROR = re.compile(r"error|undefined reference|multiple definition|cannot find")


class BuiltDriver(NamedTuple):
    """Holds a driver's library, and the user's files that went into it."""

    library: Path
    files: list[Path]


def built_driver(driver: CDriver, device: Device) -> BuiltDriver:
    """Return the driver, compiled unless the cache has it as its files are now. Raise SetupError if it is wrong."""
    compiler = build_tool("g++")
    sources = [driver.folder / source for source in driver.sources]
    headers = _register_headers(device)
    own_files = digest_of([_HEADER, _RUNTIME, _MOVES, Path(__file__)])
    flags = driver.flags_for(device)
    folder = entry_for("drivers", repr((compiler.path, own_files, driver.folder, sources, flags, headers)))

    def recorded() -> tuple[list[Path], str]:
        names, digest = json.loads((folder / _RECORD).read_bytes())
        return list(map(Path, names)), digest

    def is_stale() -> bool:
        files, digest = recorded()
        return digest != _ordered_digest(files)

    def fill() -> None:
        for name, text in headers.items():
            (folder / name).write_text(text)
        files = _compile(driver, sources, flags, compiler, folder)
        (folder / _RECORD).write_text(json.dumps([list(map(str, files)), _ordered_digest(files)]))

    fill_once(folder, fill, is_stale=is_stale)
    files, _ = recorded()
    return BuiltDriver(folder / _LIBRARY, files)


def software_files(device: Device) -> list[Path]:
    """Return the files of a device's drivers and register maps. This compiles them, so a fault in one shows."""
    ports = ports_of(device)
    files = [file for registers in ports.of(RegisterMap).values() for file in registers.description.files]
    return files + [file for driver in ports.of(CDriver).values() for file in built_driver(driver, device).files]


def _register_headers(device: Device) -> dict[str, str]:
    """Return the text of each register map's header, by its name. That is its last file's, with `.h`."""
    maps = ports_of(device).of(RegisterMap).values()
    if not maps:
        return {}
    from convdv.software.registers.header import header_text  # slow to import

    return {f"{Path(registers.files[-1]).stem}.h": header_text(registers.description) for registers in maps}


def _compile(driver: CDriver, sources: list[Path], flags: list[str], compiler: Tool, folder: Path) -> list[Path]:
    """Make the library in `folder`, and return the user's files that were read."""

    def run(*arguments: str | Path) -> None:
        finished = run_tool([compiler.path, *arguments], driver.folder, environment=compiler.environment)
        if finished.status:
            lines = finished.output.splitlines()
            raise SetupError(f"cannot compile the driver:\n{excerpt([*filter(_ERROR.search, lines)] or lines)}")

    for_linking = [flag for flag in flags if _LINKING.match(flag)]
    for_compiling = [flag for flag in flags if flag not in for_linking]
    objects = [folder / f"{number}.o" for number in range(len(sources))]
    read = [flag for flag in for_linking if not flag.startswith("-")]
    for source, compiled in zip(sources, objects, strict=True):
        if not source.is_file():
            raise SetupError(f"{source}: the driver's source is missing")
        language = "c" if source.suffix == ".c" else "c++"
        includes = [f"-I{_HEADER.parent}", f"-I{folder}"]
        run("-x", language, *includes, *for_compiling, *_DRIVER_FLAGS.split(), source, "-o", compiled)
        read += _prerequisites(compiled.with_suffix(".d"))
    run(*_LINK_FLAGS.split(), _RUNTIME, *objects, *for_linking, "-o", folder / _LIBRARY)
    files = dict.fromkeys(Path(os.path.normpath(driver.folder / name)) for name in read)
    return [file for file in files if file.parent not in (folder, _HEADER.parent)]


def _prerequisites(rule: Path) -> list[str]:
    """Return the files that a rule for make depends on."""
    _, _, names = rule.read_text().replace("\\\n", " ").partition(": ")
    return shlex.split(names.replace("'", "\\'").replace("$$", "$"))


def _ordered_digest(files: list[Path]) -> str:
    return " ".join(digest_of([file]) if file.is_file() else "missing" for file in files)
