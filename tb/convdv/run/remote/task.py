"""Packs a request with every file that it needs, for a worker that shares no disk with us."""

import os
import pickle
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.results import Result
from convdv.design.file_kinds import digest_of
from convdv.design.sources import data_folders, entries_of
from convdv.device.plugins import plugin_at
from convdv.files.job_files import FileCase
from convdv.run.adapter_files import absolute_names, adapter_data
from convdv.run.digests import (
    PACKAGE,
    bench_digest,
    design_digest,
    design_files,
    design_snapshot,
    imports_digest,
    modules_of,
    plugin_homes,
)

_COMPRESSION_LEVEL = 1  # the fastest

Files = Mapping[str, bytes]  # compressed, by relative path


class Plugin(NamedTuple):
    """Names a plug-in that the worker must have installed."""

    name: str
    digest: str


class RemoteTask(NamedTuple):
    """Holds a request and its files. *Home* is the machine that sends it."""

    sim_config: SimConfig
    request: bytes  # pickled, since it may name a test of the adapter, which has to be loaded first
    home_root: Path  # where `files` lie at home; the paths below start there
    files: Files
    adapter: Path | None
    rtl: Path
    current_folder: Path
    data_folders: list[Path]  # one that is searched must exist, even if nothing in it is sent
    home_logs: Path  # absolute
    plugin: Plugin | None  # in place of `adapter`
    code_digest: str
    absolute_data: Mapping[Path, str]  # the digest of each file that the adapter names by an absolute path


class Reply(NamedTuple):
    """Holds what a worker sends back."""

    results: list[Result]
    files: Files  # logs, waves and coverage


def pack_task(request: SimRequest, logs: Path) -> bytes:
    """Return a pickled `RemoteTask`, so that a worker can see that its convdv differs before it tries to read it."""
    sim_config = request.sim_config
    device = sim_config.load_device()
    entry_point = plugin_at(sim_config.device)
    plugin = Plugin(entry_point.name, plugin_digest(sim_config)) if entry_point else None
    adapter = _absolute(sim_config.device) if sim_config.device and not plugin else None

    modules = modules_of(sim_config) if adapter else []
    data = adapter_data(modules)
    adapter_files = [*adapter.parent.glob("*.py"), *modules, *data] if adapter else []
    rtl = _absolute(device.rtl)
    installed = [PACKAGE, *plugin_homes(sim_config.device)]
    paths = [
        path
        for path in map(_absolute, [*adapter_files, *_design_inputs(sim_config)])
        if (plugin and path.is_relative_to(rtl)) or not _is_below_any(path.resolve(), installed)
    ]
    folders = [_absolute(folder) for folder in data_folders(sim_config)]
    root = Path(os.path.commonpath([rtl, *paths, *folders]))

    cases = [case.load(device) if isinstance(case, FileCase) else case for case in request.cases]
    absolute = absolute_names(modules)
    task = RemoteTask(
        sim_config=sim_config,
        request=pickle.dumps(request._replace(cases=cases)),
        home_root=root,
        files=read_files(paths, root),
        adapter=adapter and adapter.relative_to(root),
        rtl=rtl.relative_to(root),
        current_folder=Path.cwd().relative_to(root),
        data_folders=[folder.relative_to(root) for folder in folders],
        home_logs=logs.resolve(),
        plugin=plugin,
        code_digest=code_digest(sim_config),
        absolute_data={file: digest_of([file]) for file in data if _is_below_any(file, absolute)},
    )
    return pickle.dumps(task)


def code_digest(sim_config: SimConfig) -> str:
    """Return a hash of the design, the adapter and the modules that it imports."""
    return design_digest(sim_config) + imports_digest(sim_config)


def plugin_digest(sim_config: SimConfig) -> str:
    """Return a hash of the plug-in's code and of the data that is installed with it."""
    homes = plugin_homes(sim_config.device)
    data = (file for file in adapter_data(modules_of(sim_config)) if _is_below_any(file, homes))
    return bench_digest(sim_config.device) + digest_of(data)


def read_files(paths: Iterable[Path], root: Path) -> Files:
    return {
        path.relative_to(root).as_posix(): zlib.compress(path.read_bytes(), _COMPRESSION_LEVEL)
        for path in paths
        if path.is_file()
    }


def write_files(files: Files, root: Path) -> None:
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(zlib.decompress(data))


def _design_inputs(sim_config: SimConfig) -> list[Path]:
    """Return every file that a build or a simulation of the design reads."""
    device = sim_config.load_device()
    file_lists = [Path(entry.text) for entry in entries_of(device) if entry.kind == "list"]
    return [*file_lists, *design_snapshot(sim_config).origins.values(), *design_files(sim_config)]


def _absolute(path: Path) -> Path:
    """Return the path without `..`. Links are not resolved, since a file list names a link by its own path."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _is_below_any(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)
