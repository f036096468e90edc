"""Holds a simulator at time 0, as its cocotb test module. Each run is a fork of it, with all imports done."""

import atexit
import ctypes
import inspect
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from convdv.config.channel import DESCRIPTOR_VARIABLE
from convdv.config.sim_config import SimConfig
from convdv.coverage.functional import group_names
from convdv.stimulus.size_tour import declared_steps
from convdv.testlib.discovery import all_tests
from convdv.testlib.entry import cases

__all__ = ["cases"]  # the test that cocotb runs in each fork, once this module's import has ended there

_LONGEST_REQUEST = 16  # bytes
_DESCRIPTORS = 3  # the descriptors that a client sends: its log, its channel and its folder
_STANDARD_OUTPUTS = (1, 2)


def _serve() -> None:
    """Fork for each client. This returns only in a fork."""
    with Connection(int(os.environ[DESCRIPTOR_VARIABLE])) as channel:
        sim_config: SimConfig = channel.recv()
        listener = socket.socket(fileno=channel.recv())
    _warm_up(sim_config)

    while True:
        client, _ = listener.accept()
        _, descriptors, _, _ = socket.recv_fds(client, _LONGEST_REQUEST, _DESCRIPTORS)
        # Only the fork keeps the pipe's second end, so the first becomes readable when the fork ends.
        ended, held_by_fork = os.pipe()
        sys.stdout.flush()
        child = os.fork()
        if child == 0:
            listener.close()
            client.close()
            _take_over_from_client(*descriptors)
            return
        for descriptor in (*descriptors, held_by_fork):
            os.close(descriptor)
        _report_end(child, ended, client)
        os.close(ended)


def _warm_up(sim_config: SimConfig) -> None:
    """Fill the caches that every fork would otherwise fill for itself. That is most of a short run's time."""
    device = sim_config.load_device()
    all_tests(sim_config.device)
    list(device.scenarios)  # an adapter may import them on first use
    group_names(device)
    declared_steps(device)
    inspect.stack()  # pyuvm calls it for an objection, and the first call looks up every module's file


def _take_over_from_client(log: int, channel: int, folder: int) -> None:
    for output in _STANDARD_OUTPUTS:
        os.dup2(log, output)
    os.fchdir(folder)
    os.environ[DESCRIPTOR_VARIABLE] = str(channel)
    atexit.register(_leave)


def _report_end(child: int, ended: int, client: socket.socket) -> None:
    """Wait for the fork, and send its exit status. A client that is killed takes its fork along."""
    with client, suppress(OSError):
        readable, _, _ = select.select([client.fileno(), ended], [], [])
        if client.fileno() in readable:
            os.kill(child, signal.SIGKILL)
        _, status = os.waitpid(child, 0)
        client.send(str(os.waitstatus_to_exitcode(status)).encode())


def _leave() -> None:
    """Exit at once, after the design's `final` blocks. Verilator would wait for threads that a fork lacks."""
    sys.stdout.flush()
    ctypes.CDLL(None).fflush(None)
    os._exit(0)


_serve()
