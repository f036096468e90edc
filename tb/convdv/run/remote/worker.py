"""Runs a packed task on a cluster's worker.

Each task gets a process of its own, so that it meets no module of an earlier one. That process runs this module, with
the sender's digest and the task's folder as its arguments.
"""

import math
import os
import pickle
import socket
import sys
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.core.results import Result
from convdv.design.file_kinds import digest_of
from convdv.device.plugins import plugin_file
from convdv.run.digests import PACKAGE, bench_digest
from convdv.run.launch import simulate
from convdv.run.runaways import WORKER_VARIABLE
from convdv.tools.runner import Limits, run_tool

from .task import RemoteTask, Reply, code_digest, plugin_digest, read_files, write_files

_TASK_FILE = "task.pickle"
_REPLY_FILE = "reply.pickle"


def run_on_worker(digest: str, sender: str, task: bytes) -> Reply:
    """Run a task that `pack_task` has made. `digest` is of the sender's convdv, and `sender` names its command."""
    with TemporaryDirectory(prefix="convdv-") as name:
        scratch = Path(name).resolve()
        (scratch / _TASK_FILE).write_bytes(task)
        # With -P, modules in the worker's current folder cannot stand in for those that were sent.
        command = [sys.executable, "-P", "-m", __name__, digest, str(scratch)]
        environment = os.environ | {WORKER_VARIABLE: str(os.getpid())}
        ended = run_tool(command, environment=environment, limits=Limits(math.inf), stop=_stop_event(sender))
        if ended.status:
            last_lines = ended.output.splitlines()[-1:]
            raise RuntimeError(" ".join([f"a task ended with status {ended.status}", *last_lines]))
        reply: Reply | SetupError = pickle.loads((scratch / _REPLY_FILE).read_bytes())
    if isinstance(reply, SetupError):
        raise reply
    return reply


def stop_tasks_of(sender: str) -> None:
    """End a sender's tasks. Dask cannot interrupt one that has started."""
    _stop_event(sender).set()


@cache
def _stop_event(sender: str) -> Event:
    return Event()


def _run_task(digest: str, scratch: Path) -> Reply:
    """Unpack the task in `scratch`, check that it means the same here as at home, and simulate it."""
    if bench_digest() != digest:
        raise _difference(f"has other convdv sources ({PACKAGE}) or another NumPy; install the same ones there")
    task: RemoteTask = pickle.loads((scratch / _TASK_FILE).read_bytes())
    root = scratch / "sources"
    logs = scratch / "run"
    logs.mkdir()
    sim_config = _unpack(task, root)
    _check_sources(task, sim_config)

    request: SimRequest = pickle.loads(task.request)
    homes = {root: task.home_root, logs: task.home_logs}
    with closing(simulate(request._replace(sim_config=sim_config), logs)) as found:
        results = [_with_home_paths(result, homes) for result in found]
    return Reply(results, read_files(logs.rglob("*"), logs))


def _unpack(task: RemoteTask, root: Path) -> SimConfig:
    """Write the task's files below `root`, and return its configuration with the paths that they have there."""
    write_files(task.files, root)
    for folder in task.data_folders:
        (root / folder).mkdir(parents=True, exist_ok=True)
    adapter = plugin_file(task.plugin.name) if task.plugin else task.adapter and root / task.adapter
    return replace(task.sim_config, rtl=root / task.rtl, device=adapter, started_in=root / task.current_folder)


def _check_sources(task: RemoteTask, sim_config: SimConfig) -> None:
    if task.plugin and plugin_digest(sim_config) != task.plugin.digest:
        raise _difference(f"has other sources of the plug-in {task.plugin.name}; install the same ones")
    for file, digest in task.absolute_data.items():
        if not file.is_file() or digest_of([file]) != digest:
            raise _difference(f"has no {file}, or another; let the adapter name it by a path from its own file")
    if code_digest(sim_config) != task.code_digest:
        raise _difference(
            "would read files of its own, or lacks some; "
            "give relative paths in file lists, includes and the adapter, or share those files with it"
        )


def _difference(text: str) -> SetupError:
    return SetupError(f"the worker on {socket.gethostname()} {text}")


def _with_home_paths(result: Result, homes: Mapping[Path, Path]) -> Result:
    """Return the result with its log and its source line named by the paths that the user has."""
    if not result.failure:
        return result
    details = result.failure.details
    for here, home in homes.items():
        details = tuple((label, text.replace(str(here), str(home))) for label, text in details)
    return replace(result, failure=replace(result.failure, details=details))


def _main(digest: str, scratch: Path) -> None:
    reply: Reply | SetupError
    try:
        reply = _run_task(digest, scratch)
    except SetupError as error:
        reply = error
    (scratch / _REPLY_FILE).write_bytes(pickle.dumps(reply))


if __name__ == "__main__":
    _main(sys.argv[1], Path(sys.argv[2]))
