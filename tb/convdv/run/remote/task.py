"""A request with every file that it needs, for a worker that shares no disk with us, and what comes back."""

import math
import os
import pickle
import socket
import sys
import zlib
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import NamedTuple

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.core.results import Result
from convdv.design.outside_files import digest_of
from convdv.design.sources import data_folders, entries, own_sources
from convdv.design.vhdl import is_vhdl
from convdv.device.plugins import plugin_at, plugin_file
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
from convdv.run.launch import simulate
from convdv.run.runaways import WORKER_VARIABLE
from convdv.tools.tether import call

TASK_FILE, REPLY_FILE, _LOG_FILE = "task.pickle", "reply.pickle", "task.log"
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
    in_place: Mapping[Path, str]  # the digests of data that the adapter names by an absolute path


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
    compiled = (*snapshot.origins.values(), *design_files(request.sim_config))
    folders = [Path(os.path.abspath(folder)) for folder in data_folders(request.sim_config)]  # noqa: PTH100
    installed, entry = [PACKAGE, *plugin_homes(adapter)], plugin_at(adapter)
    plugin, adapter = ((entry.name, _plugin_digest(request.sim_config)), None) if entry else (None, adapter)
    modules = modules_of(request.sim_config) if adapter else []
    data, absolute = adapter_data(modules), absolute_names(modules)
    in_place = {file: digest_of([file]) for file in data if any(map(file.is_relative_to, absolute))}
    beside = [*adapter.parent.glob("*.py"), *modules, *data] if adapter else []
    # Not resolved: a file list names a link by the link's own path.
    rtl, *paths = (Path(os.path.abspath(path)) for path in (device.rtl, *lists, *beside, *compiled))  # noqa: PTH100
    paths = [
        path
        for path in paths
        if (plugin and path.is_relative_to(rtl)) or not any(map(path.resolve().is_relative_to, installed))
    ]
    root = Path(os.path.commonpath([rtl, *paths, *folders]))
    cases = [case_spec.load(device) if isinstance(case_spec, FileCase) else case_spec for case_spec in request.cases]
    request, design = request._replace(cases=cases), _code_digest(request.sim_config)
    adapter = adapter and Path(os.path.abspath(adapter)).relative_to(root)  # noqa: PTH100
    indices = (adapter, root, _read(paths, root), rtl.relative_to(root), Path.cwd().relative_to(root))
    below = [folder.relative_to(root) for folder in folders]
    return pickle.dumps(
        _RemoteTask(
            request.sim_config, pickle.dumps(request), *indices, below, design, folder.resolve(), plugin, in_place
        )
    )


def work(digest: str, command: str, payload: bytes) -> Reply:
    """Run a wrapped request on a worker. `digest` is of the sender's convdv, and `command` names the sender.

    Each task gets a process of its own, so that it meets no module of an earlier one.
    """
    with TemporaryDirectory(prefix="convdv-") as name:
        scratch = Path(name).resolve()
        (scratch / TASK_FILE).write_bytes(payload)
        with (scratch / _LOG_FILE).open("w") as log:
            # With -P, modules in the worker's current folder cannot stand in for those that were sent.
            program = [sys.executable, "-P", "-m", f"{__package__}.task_process", digest, str(scratch)]
            environment = os.environ | {WORKER_VARIABLE: str(os.getpid())}
            status = call(program, _stop(command), math.inf, env=environment, stdout=log, stderr=log)
        if status:
            last_lines = (scratch / _LOG_FILE).read_text(errors="replace").splitlines()[-1:]
            raise RuntimeError(" ".join([f"a task ended with status {status}", *last_lines]))
        reply: Reply | SetupError = pickle.loads((scratch / REPLY_FILE).read_bytes())
    if isinstance(reply, SetupError):
        raise reply
    return reply


def stop_work(command: str) -> None:
    """End a sender's tasks. Dask cannot interrupt one that has started."""
    _stop(command).set()


@cache
def _stop(command: str) -> Event:
    return Event()


def run_task(digest: str, payload: bytes, scratch: Path) -> Reply:
    """Unpack a request below `scratch` and simulate it. `digest` is of the sender's convdv."""
    worker = f"the worker on {socket.gethostname()}"
    if bench_digest() != digest:
        raise SetupError(f"{worker} has other convdv sources ({PACKAGE}) or another NumPy; install the same ones there")
    task: _RemoteTask = pickle.loads(payload)
    root, folder = scratch / "sources", scratch / "run"
    write_files(task.sources, root)
    for needed in (folder, *(root / below for below in task.folders)):
        needed.mkdir(parents=True, exist_ok=True)
    sim_config = replace(task.sim_config, rtl=root / task.rtl, device=task.adapter and root / task.adapter)
    sim_config = replace(sim_config, started_in=root / task.current)
    if task.plugin:
        sim_config = replace(sim_config, device=plugin_file(task.plugin[0]))
        if _plugin_digest(sim_config) != task.plugin[1]:
            raise SetupError(f"{worker} has other sources of the plug-in {task.plugin[0]}; install the same ones")
    for file, wanted in task.in_place.items():
        if not file.is_file() or digest_of([file]) != wanted:
            raise SetupError(f"{worker} has no {file}, or another; let the adapter name it by a path from its own file")
    if _code_digest(sim_config) != task.design:
        raise SetupError(
            f"{worker} would read files of its own, or lacks some; "
            "give relative paths in file lists, includes and the adapter, or share those files with it"
        )
    with closing(simulate(pickle.loads(task.request)._replace(sim_config=sim_config), folder)) as running:
        results = [_at_home(result, {root: task.root, folder: task.folder}) for result in running]
    return Reply(results, _read(folder.rglob("*"), folder))


def _code_digest(sim_config: SimConfig) -> str:
    return design_digest(sim_config) + imports_digest(sim_config)


def _plugin_digest(sim_config: SimConfig) -> str:
    """Return a hash of the plug-in's code and of the data that is installed with it."""
    homes = plugin_homes(sim_config.device)
    data = (file for file in adapter_data(modules_of(sim_config)) if any(map(file.is_relative_to, homes)))
    return bench_digest(sim_config.device) + digest_of(data)


def write_files(files: Files, folder: Path) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(zlib.decompress(data))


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
