"""A request with every file that it needs, for a worker that shares no disk with us, and what comes back."""

import os
import pickle
import socket
import zlib
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import NamedTuple

from ...config.channel import SimRequest
from ...config.plugins import plugin_at, plugin_file
from ...config.sim_config import SimConfig
from ...core.errors import SetupError
from ...core.results import Result
from ...io.job_files import FileCase
from ..design.sources import data_folders, entries, own_sources
from ..design.vhdl import is_vhdl
from ..digests import PACKAGE, bench_digest, design_data, design_digest, design_snapshot, plugin_homes
from ..launch import simulate

Files = Mapping[str, bytes]  # compressed, by relative path


class _RemoteTask(NamedTuple):
    sim_config: SimConfig
    request: bytes  # pickled, since it may name a test of the adapter, which has to be loaded first
    adapter: Path | None  # below `root`
    root: Path  # where `sources` lie at home
    sources: Files
    rtl: Path  # below `root`
    current: Path  # the command's folder, below `root`
    folders: list[Path]  # below `root`; one that is searched must exist, even if nothing in it is sent
    design: str  # digest
    folder: Path  # at home, for the logs
    plugin: tuple[str, str] | None  # its name and digest, in place of `adapter`: the worker has it installed


class Reply(NamedTuple):
    results: list[Result]
    files: Files  # logs, waves and coverage


def wrapped(request: SimRequest, folder: Path) -> bytes:
    """Bytes, so that a worker can see that its convdv differs before it tries to read them."""
    device, snapshot, adapter = (
        request.sim_config.load_device(),
        design_snapshot(request.sim_config),
        request.sim_config.device,
    )
    lists = [Path(entry.text) for entry in entries(request.sim_config) if entry.kind == "list"]
    lists += filter(is_vhdl, own_sources(device))  # the worker makes its own netlists of them
    compiled = (*snapshot.origins.values(), *design_data(request.sim_config, snapshot).values())
    folders = [Path(os.path.abspath(folder)) for folder in data_folders(request.sim_config)]  # noqa: PTH100
    installed, entry = [PACKAGE, *plugin_homes(adapter)], plugin_at(adapter)
    plugin, adapter = ((entry.name, bench_digest(adapter)), None) if entry else (None, adapter)
    beside = adapter.parent.glob("*.py") if adapter else ()
    # Not resolved: a file list names a link by the link's own path.
    rtl, *paths = (Path(os.path.abspath(path)) for path in (device.rtl, *lists, *beside, *compiled))  # noqa: PTH100
    paths = [
        path
        for path in paths
        if (plugin and path.is_relative_to(rtl)) or not any(map(path.resolve().is_relative_to, installed))
    ]
    root = Path(os.path.commonpath([rtl, *paths, *folders]))
    cases = [case_spec.load(device) if isinstance(case_spec, FileCase) else case_spec for case_spec in request.cases]
    request, design = request._replace(cases=cases), design_digest(request.sim_config)
    adapter = adapter and Path(os.path.abspath(adapter)).relative_to(root)  # noqa: PTH100
    indices = (adapter, root, _read(paths, root), rtl.relative_to(root), Path.cwd().relative_to(root))
    below = [folder.relative_to(root) for folder in folders]
    return pickle.dumps(
        _RemoteTask(request.sim_config, pickle.dumps(request), *indices, below, design, folder.resolve(), plugin)
    )


def work(digest: str, command: str, payload: bytes) -> Reply:
    """Runs on a worker. `digest` is of the sender's convdv, and `command` names the sender."""
    worker = f"the worker on {socket.gethostname()}"
    if bench_digest() != digest:
        raise SetupError(f"{worker} has other convdv sources ({PACKAGE}) or another NumPy; install the same ones there")
    task: _RemoteTask = pickle.loads(payload)
    with TemporaryDirectory(prefix="convdv-") as name:
        root, folder = Path(name).resolve() / "sources", Path(name).resolve() / "run"
        write_files(task.sources, root)
        for needed in (folder, *(root / below for below in task.folders)):
            needed.mkdir(parents=True, exist_ok=True)
        sim_config = replace(task.sim_config, rtl=root / task.rtl, device=task.adapter and root / task.adapter)
        sim_config = replace(sim_config, started_in=root / task.current)
        if task.plugin:
            sim_config = replace(sim_config, device=plugin_file(task.plugin[0]))
            if bench_digest(sim_config.device) != task.plugin[1]:
                raise SetupError(f"{worker} has other sources of the plug-in {task.plugin[0]}; install the same ones")
        if design_digest(sim_config) != task.design:
            raise SetupError(f"{worker} would compile files of its own; give relative paths in the RTL's file list")
        with closing(
            simulate(pickle.loads(task.request)._replace(sim_config=sim_config), folder, _stop(command))
        ) as running:
            results = [_at_home(result, {root: task.root, folder: task.folder}) for result in running]
        return Reply(results, _read(folder.rglob("*"), folder))


def stop_work(command: str) -> None:
    """Runs on a worker. Dask cannot interrupt a task that has started."""
    _stop(command).set()


def write_files(files: Files, folder: Path) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(zlib.decompress(data))


@cache
def _stop(command: str) -> Event:
    return Event()


def _read(paths: Iterable[Path], root: Path) -> Files:
    return {path.relative_to(root).as_posix(): zlib.compress(path.read_bytes(), 1) for path in paths if path.is_file()}


def _at_home(result: Result, homes: Mapping[Path, Path]) -> Result:
    """A failure names its log and its source line by the paths that the user has."""
    if not result.failure:
        return result
    details = result.failure.details
    for here, home in homes.items():
        details = tuple((label, text.replace(str(here), str(home))) for label, text in details)
    return replace(result, failure=replace(result.failure, details=details))
