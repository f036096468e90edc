"""Makes the hashes that tell whether two processes would simulate the same thing."""

import hashlib
import re
from pathlib import Path

import numpy as np

import convdv_golden
from convdv.config.sim_config import SimConfig
from convdv.design.data_files import absolute_data_files, data_files
from convdv.design.file_kinds import digest_of
from convdv.design.parameters import literal, parameters_in, with_macros
from convdv.design.snapshot import Snapshot, take_snapshot
from convdv.design.sources import data_folders
from convdv.device.plugins import DEFAULT, plugin_at, plugin_home
from convdv.simulators.choice import build_spec
from convdv.software.c_driver.build import software_files

from .adapter_files import adapter_data, adapter_modules

PACKAGE = Path(__file__).resolve().parent.parent
_CODE = (".py", ".sv", ".svh", ".cpp", ".h", ".vlt")
_FOLDERS = re.compile(r"(?:^|(?<=-[IL]))/[^\s]*")  # in a flag; `design_files` has what the build reads there


def design_snapshot(sim_config: SimConfig) -> Snapshot:
    """Return a snapshot of the files that are compiled, and of the adapter."""
    spec = build_spec(sim_config)
    adapter = [sim_config.device] if sim_config.device else []
    return take_snapshot((*spec.sources, *adapter), spec.flags)


def design_files(sim_config: SimConfig) -> list[Path]:
    """Return the files that are read where they lie: outside includes, libraries, the design's data and its driver."""
    snapshot = design_snapshot(sim_config)
    # The parameters of every configuration, since one digest stands for all of a regression's.
    values: list[object] = []
    for config in sim_config.load_device().configs.values():
        values += [literal(name, value) for name, value in parameters_in(config).items()]
        values += with_macros([], config)
    relative = data_files(snapshot, values, data_folders(sim_config))
    software = software_files(sim_config.load_device())
    return [*snapshot.outside, *relative.values(), *absolute_data_files(snapshot, values), *software]


def modules_of(sim_config: SimConfig) -> list[Path]:
    """Return the Python files of the adapter, or of the plug-in that it stands for."""
    if not sim_config.device:
        return []
    if (entry := plugin_at(sim_config.device)) and (home := plugin_home(entry.name)):
        return sorted(home.rglob("*.py")) if home.is_dir() else [home]
    sim_config.load_device()  # it may add to the folders that Python searches
    return adapter_modules(sim_config.device)


def design_digest(sim_config: SimConfig) -> str:
    """Return a hash of the sources, their data and the adapter's file. It is the same wherever those files lie."""
    snapshot = design_snapshot(sim_config)
    arguments = tuple(_FOLDERS.sub("", word) for word in snapshot.arguments)
    contents = snapshot.contents | {"other files": digest_of(design_files(sim_config)).encode()}
    return Snapshot(contents, {}, arguments).digest


def imports_digest(sim_config: SimConfig) -> str:
    """Return a hash of the user's modules that the adapter imports."""
    adapter = sim_config.device and sim_config.device.absolute()
    return digest_of(module for module in modules_of(sim_config) if module != adapter)


def adapter_data_digest(sim_config: SimConfig) -> str:
    """Return a hash of the data that the adapter's code names. The adapter may write to such a file as it runs."""
    compiled = {file.resolve() for file in design_snapshot(sim_config).origins.values()}
    return digest_of(file for file in adapter_data(modules_of(sim_config)) if file.resolve() not in compiled)


def plugin_homes(adapter: Path | None) -> list[Path]:
    """Return where the default plug-in lies, which any adapter may build on, and the one that `adapter` stands for."""
    entry = plugin_at(adapter)
    return [home for name in dict.fromkeys([DEFAULT, entry.name if entry else DEFAULT]) if (home := plugin_home(name))]


def bench_digest(adapter: Path | None = None) -> str:
    """Return a hash of convdv's code, its plug-ins' and NumPy's version, with which a seed's values may change."""
    digest = hashlib.sha256(np.__version__.encode())
    for package in (PACKAGE, *plugin_homes(adapter), Path(convdv_golden.__file__).parent):
        files = [path for path in (package, *package.rglob("*")) if path.suffix in _CODE and path.is_file()]
        for path in sorted(files):
            digest.update(path.relative_to(package).as_posix().encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
