"""Nothing that a command starts outlives it."""

import os
import signal
import subprocess
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from threading import Event

import psutil
import pytest

from commands import CHECKOUT, CONVDV
from convdv.tools.tether import call, tethered

EXAMPLE = CHECKOUT / "tests/pin_driven"
STUCK = """
import pathlib, runpy, time

class Stuck(runpy.run_path({device!r})["LineBuffer"]):
    sources = ({source!r},)

    async def reset(self):
        pathlib.Path({ready!r}).touch()
        time.sleep(600)
"""


def soon(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGKILL], ids=lambda ending: ending.name)
@pytest.mark.parametrize("busy", ["simulator", "compiler"])
def test_nothing_outlives_a_command(tmp_path, busy, ending):
    ready, environment = tmp_path / "ready", dict(os.environ)
    paths = {"device": EXAMPLE / "device.py", "source": EXAMPLE / "line_buffer_conv.v", "ready": ready}
    (tmp_path / "stuck.py").write_text(STUCK.format(**{name: str(path) for name, path in paths.items()}))
    if busy == "compiler":
        script = f'#!/bin/sh\n[ "$1" = --version ] && echo 9.000 && exit\nsleep 600 &\ntouch "{ready}"\nwait\n'
        (tmp_path / "verilator").write_text(script)
        (tmp_path / "verilator").chmod(0o755)
        environment |= {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CONVDV_CACHE": str(tmp_path / "cache")}
    command = [CONVDV, "sim", "conv_fprop", "--device", "stuck.py", "--count=1"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as process:
        soon(lambda: ready.exists() or process.poll() is not None, 600)
        started = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(ending)
    soon(lambda: not any(map(is_alive, started)), 10)
    left = list(filter(is_alive, started))
    for straggler in left:
        straggler.kill()
    assert (ready.exists(), bool(started), left) == (True, True, [])


def test_a_program_outlives_the_thread_that_started_it():
    with ExitStack() as stack:
        with ThreadPoolExecutor(1) as pool:
            process = pool.submit(stack.enter_context, tethered(["sleep", "0.3"])).result()
        assert process.wait() == 0


def test_a_call_can_be_stopped_from_another_thread():
    stop = Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(call, ["sleep", "30"], stop)
        stop.set()
        assert isinstance(future.exception(10), CancelledError)
