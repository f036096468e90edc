"""Hashes that tell whether two processes would simulate the same thing."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np

import convdv_golden

from ..config.plugins import DEFAULT, plugin_at, plugin_home
from ..config.sim_config import SimConfig
from .design.data_files import data_files
from .design.snapshot import Snapshot, read_source, take_snapshot
from .design.sources import data_folders
from .simulators import build_spec, simulator_for

PACKAGE = Path(__file__).resolve().parent.parent
_CODE = (".py", ".sv", ".svh", ".cpp", ".h", ".vlt")


def design_snapshot(sim_config: SimConfig) -> Snapshot:
    """The files that are compiled, and the adapter."""
    spec = build_spec(sim_config)
    return take_snapshot((*spec.sources, *filter(None, [sim_config.device])), spec.flags)


def design_data(sim_config: SimConfig, snapshot: Snapshot) -> dict[str, Path]:
    """The files that the design may read as it runs, in any configuration."""
    literal = simulator_for(sim_config).literal
    values = [literal(*item) for config in sim_config.load_device().configs.values() for item in config.items()]
    return data_files(snapshot, values, data_folders(sim_config))


def design_digest(sim_config: SimConfig) -> str:
    """Of the sources and their data. The same wherever those files lie."""
    snapshot = design_snapshot(sim_config)
    data = {f"data/{name}": read_source(path) for name, path in design_data(sim_config, snapshot).items()}
    return replace(snapshot, contents=snapshot.contents | data).digest


def plugin_homes(adapter: Path | None) -> list[Path]:
    """Of the default plug-in, which any adapter may build on, and of the one that `adapter` stands for."""
    entry = plugin_at(adapter)
    return [home for name in dict.fromkeys([DEFAULT, entry.name if entry else DEFAULT]) if (home := plugin_home(name))]


def bench_digest(adapter: Path | None = None) -> str:
    """Of convdv's code and its plug-ins'. NumPy's version counts too, since a seed's values may change with it."""
    digest = hashlib.sha256(np.__version__.encode())
    for package in (PACKAGE, *plugin_homes(adapter), Path(convdv_golden.__file__).parent):
        for path in sorted(path for path in (package, *package.rglob("*")) if path.suffix in _CODE and path.is_file()):
            digest.update(path.relative_to(package).as_posix().encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
