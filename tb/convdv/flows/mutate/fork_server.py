"""cocotb's test module in a simulator that never leaves time 0. Each run is a fork of it, with all imports done."""

import atexit
import ctypes
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from convdv.config.channel import DESCRIPTOR_VARIABLE
from convdv.config.sim_config import SimConfig
from convdv.testlib.discovery import all_tests
from convdv.testlib.entry import cases

__all__ = ["cases"]


def _serve() -> None:
    """Returns only in a fork."""
    with Connection(int(os.environ[DESCRIPTOR_VARIABLE])) as channel:
        sim_config: SimConfig = channel.recv()
        listener = socket.socket(fileno=channel.recv())
    all_tests(sim_config.device)
    list(sim_config.load_device().scenarios)  # an adapter may import them on first use
    while True:
        client, _ = listener.accept()
        log, descriptor, folder = socket.recv_fds(client, 16, 3)[1]
        ended, running = os.pipe()
        sys.stdout.flush()
        if not (child := os.fork()):
            listener.close()
            client.close()
            os.dup2(log, 1)
            os.dup2(log, 2)
            os.fchdir(folder)
            os.environ[DESCRIPTOR_VARIABLE] = str(descriptor)
            atexit.register(_leave)
            return
        for inherited in (log, descriptor, folder, running):
            os.close(inherited)
        with client, suppress(OSError):  # a client that is killed takes its fork along
            if client.fileno() in select.select([client.fileno(), ended], [], [])[0]:
                os.kill(child, signal.SIGKILL)
            client.send(str(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])).encode())
        os.close(ended)


def _leave() -> None:
    """After the design's `final` blocks. Verilator's destructors would wait for idle threads that a fork lacks."""
    sys.stdout.flush()
    ctypes.CDLL(None).fflush(None)
    os._exit(0)


_serve()
