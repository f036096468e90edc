"""Finds Verilator, Icarus and Yosys on PATH, or installs them from conda-forge into the user's cache, without root."""

import hashlib
import logging
import os
import re
import shutil
import tempfile
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from convdv.core.errors import SetupError

from .cache import cache_folder, fill_once
from .runner import LimitError, Limits, run_tool

log = logging.getLogger("convdv")

_VERSION_SECONDS = 60


@dataclass(frozen=True)
class Tool:
    """Holds a program, and the whole environment to run it in."""

    path: Path
    version: str
    environment: dict[str, str] = field(repr=False)


@dataclass(frozen=True)
class _Package:
    """Names a package of conda-forge. `version` is both the one installed and the oldest accepted from PATH."""

    name: str
    version: str
    companions: tuple[str, ...] = ()
    version_flag: str = "--version"

    @property
    def specs(self) -> list[str]:
        return [f"{self.name}=={self.version}", *self.companions]


# Verilator's package brings a compiler and make. FST waves need zlib and lz4.
_VERILATOR = _Package("verilator", "5.052", ("zlib", "lz4-c", "ccache"))
_ICARUS = _Package("iverilog", "13.0", version_flag="-V")
_YOSYS = _Package("yosys", "0.69")


def cores() -> int:
    """Return how many processors this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def pgo_mode() -> str:
    """Return when profile-guided builds are made and used: auto, on or off."""
    mode = os.environ.get("CONVDV_PGO") or "auto"
    if mode not in ("auto", "on", "off"):
        raise SetupError(f"CONVDV_PGO is {mode!r}, but must be one of auto, on, off")
    return mode


def verilator() -> Tool:
    """Return Verilator, installed on first use unless PATH has one that is new enough."""
    return _on_path(_VERILATOR) or _in_cache(_VERILATOR)


def build_tool(name: str) -> Tool:
    """Return `c++` or another of the programs with which Verilator compiles. They come with it, or are on PATH."""
    tool = verilator()
    path = next(tool.path.parent.glob(f"*-conda-*-{name}"), None) or shutil.which(name)
    if not path:
        raise SetupError(f"convdv needs the program {name}, and PATH has none")
    return Tool(Path(path), tool.version, tool.environment)


def icarus() -> Tool:
    """Return Icarus's compiler, with `vvp` beside it, installed on first use unless PATH has one new enough."""
    return _on_path(_ICARUS) or _in_cache(_ICARUS)


def yosys() -> Tool:
    """Return Yosys with `read_slang`, installed on first use unless PATH has one that is new enough."""
    return _on_path(_YOSYS) or _in_cache(_YOSYS)


def _on_path(package: _Package) -> Tool | None:
    path = shutil.which(package.name)
    if path is None:
        return None
    try:
        banner = _banner(path, Path(path).stat().st_mtime_ns, package.version_flag)
    except (OSError, LimitError):
        return None
    version = re.search(r"\d+\.\d+", banner)
    if version is None or _numbers(version[0]) < _numbers(package.version):
        return None
    return Tool(Path(path).absolute(), version[0], dict(os.environ))


@cache
def _banner(program: str, modified_ns: int, version_flag: str) -> str:
    """Return what a program says of its version. It is asked again only if it has been replaced."""
    with tempfile.NamedTemporaryFile() as printed:  # warnings on standard error may hold numbers too
        run_tool([program, version_flag], stdout=Path(printed.name), limits=Limits(_VERSION_SECONDS))
        return printed.read().decode(errors="replace")


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _in_cache(package: _Package) -> Tool:
    """Return a tool from the cache, which is installed there first if need be."""
    digest = hashlib.sha256(" ".join(package.specs).encode()).hexdigest()[:8]
    prefix = cache_folder() / "tools" / f"{package.name}-{package.version}-{digest}"
    source = _without_secrets(_channel())

    def install() -> None:
        log.info("Installing %s %s from %s into %s", package.name, package.version, source, prefix)
        _install(package, prefix)

    try:
        fill_once(prefix, install)
    except Exception as error:  # rattler's exceptions share no base class
        cause = _without_secrets(" ".join(str(error).split()))
        raise SetupError(
            f"cannot install {package.name} {package.version} from {source}: {cause}\n"
            "Any one of these gets past it:\n"
            f"  put {package.name} {package.version} or newer on PATH\n"
            "  set CONVDV_CONDA_CHANNEL to the URL or folder of a mirror of conda-forge\n"
            "  set HTTPS_PROXY, if this machine needs a proxy\n"
            "  set CONVDV_CACHE to a folder that you can write, or one that another machine has filled"
        ) from error
    # The system's own Verilator may have left these set, and they would point this one at the wrong files.
    environment = {name: value for name, value in os.environ.items() if name not in ("VERILATOR_ROOT", "VERILATOR_BIN")}
    environment["PATH"] = os.pathsep.join([str(prefix / "bin"), *os.get_exec_path()])
    return Tool(prefix / "bin" / package.name, package.version, environment)


def _channel() -> str:
    return os.environ.get("CONVDV_CONDA_CHANNEL") or "conda-forge"


def _without_secrets(text: str) -> str:
    """Hide the password and the conda token that a mirror's URL may hold, since messages end up in CI logs."""
    text = re.sub(r"://[^/\s]+@", "://***@", text)
    return re.sub(r"(://[^/\s]+)/t/[^/\s]+", r"\1/t/***", text)


def _install(package: _Package, prefix: Path) -> None:
    """Install a tool's packages into a folder."""
    # Imported here to keep them out of a warm start.
    import asyncio

    import rattler

    async def solve_and_install(downloads: Path) -> None:
        records = await rattler.solve(
            [_channel()],
            package.specs,
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)

    # The prefix holds hard links or copies, so the downloads can go, along with what an interruption left there.
    downloads = Path(f"{prefix}.downloads")
    shutil.rmtree(downloads, ignore_errors=True)
    asyncio.run(solve_and_install(downloads))
    shutil.rmtree(downloads)
