"""Starts simulators in a few hundredths of a second, as forks of one that waits. Mutants need thousands of starts."""

import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, cast

from convdv.config.channel import DESCRIPTOR_VARIABLE
from convdv.config.sim_config import SimConfig
from convdv.design.sources import data_folders
from convdv.simulators.cocotb_env import cocotb_environment
from convdv.simulators.interface import BuildSpec, Simulator
from convdv.tools.tether import tethered

_CLIENT = Path(__file__).with_name("fork_client.py")
SERVER_LOG = "server.log"


class _Forked:
    """The simulator, but for its design, which is fixed, and its command."""

    def __init__(self, simulator: Simulator, spec: BuildSpec, address: Path) -> None:
        self._simulator, self._spec, self._address = simulator, spec, address

    def __getattr__(self, name: str) -> Any:
        return getattr(self._simulator, name)

    def build_spec(self, *_: object) -> BuildSpec:
        return self._spec

    def command(self, *_: object) -> list[str]:
        return [sys.executable, "-I", "-S", str(_CLIENT), str(self._address), DESCRIPTOR_VARIABLE]


@contextmanager
def forking(
    simulator: Simulator, spec: BuildSpec, built: Path, sim_config: SimConfig, folder: Path
) -> Iterator[Simulator]:
    """A backend for one run at a time. The folder's path must be short enough for a socket's."""
    ours, theirs = Pipe()
    environment = cocotb_environment(spec.top, f"{__package__}.fork_server") | {
        DESCRIPTOR_VARIABLE: str(theirs.fileno()),
        "COCOTB_RESULTS_FILE": "/dev/null",
        **simulator.environment(data_folders(sim_config)),
    }
    with socket.socket(socket.AF_UNIX) as listener, ours, theirs, (folder / SERVER_LOG).open("w") as log:
        listener.bind(str(folder / "socket"))
        listener.listen()
        ours.send(sim_config.resolved())
        ours.send(listener.fileno())
        command, inherited = simulator.command(built, sim_config.state_seed, None, None), (theirs, listener)
        with tethered(
            command, cwd=folder, env=environment, stdout=log, stderr=log, pass_fds=[it.fileno() for it in inherited]
        ):
            listener.close()  # so that a client is refused if the server has died
            yield cast(Simulator, _Forked(simulator, spec, folder / "socket"))
