"""Gives a simulator that starts in a few hundredths of a second, as a fork of one that waits."""

import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import Pipe
from pathlib import Path
from typing import cast

from convdv.config.channel import DESCRIPTOR_VARIABLE
from convdv.config.sim_config import SimConfig
from convdv.run.process import Build
from convdv.simulators.interface import BuildSpec, Simulator
from convdv.tools.tether import tethered

SERVER_LOG = "server.log"
_CLIENT = Path(__file__).with_name("client.py")
_SERVER_MODULE = f"{__package__}.server"


class _ForkingSimulator:
    """Acts as the build's simulator, but its design is fixed, and its command asks the server for a fork."""

    def __init__(self, build: Build, address: Path) -> None:
        self._build = build
        self._address = address

    def __getattr__(self, name: str) -> object:
        return getattr(self._build.simulator, name)

    def build_spec(self, *_: object) -> BuildSpec:
        return self._build.spec

    def command(self, *_: object) -> list[str]:
        return [sys.executable, "-I", "-S", str(_CLIENT), str(self._address), DESCRIPTOR_VARIABLE]


@contextmanager
def forking(build: Build, sim_config: SimConfig, folder: Path) -> Iterator[Simulator]:
    """Give a simulator that serves one run at a time. The folder's path must be short enough for a socket's."""
    address = folder / "socket"
    command = build.simulator.command(build.executable, sim_config.state_seed, None, None)
    ours, theirs = Pipe()
    environment = build.environment(sim_config, _SERVER_MODULE, theirs.fileno())
    with socket.socket(socket.AF_UNIX) as listener, ours, theirs, (folder / SERVER_LOG).open("w") as log:
        listener.bind(str(address))
        listener.listen()
        ours.send(sim_config.resolved())
        ours.send(listener.fileno())
        inherited = [theirs.fileno(), listener.fileno()]
        with tethered(command, cwd=folder, env=environment, stdout=log, stderr=log, pass_fds=inherited):
            listener.close()  # so that a client is refused if the server has died
            yield cast(Simulator, _ForkingSimulator(build, address))
