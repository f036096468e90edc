"""Nothing that a command starts outlives it."""

import os
import signal
from contextlib import suppress

import psutil
import pytest

from commands import CHECKOUT, started, wait_for

EXAMPLE = CHECKOUT / "tests/pin_driven"
STUCK = """
import pathlib, runpy, time

class Stuck(runpy.run_path({device!r})["LineBuffer"]):
    sources = ({source!r},)

    async def reset(self):
        pathlib.Path({ready!r}).touch()
        time.sleep(600)
"""


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGKILL], ids=lambda ending: ending.name)
@pytest.mark.parametrize("busy", ["simulator", "compiler"])
def test_nothing_outlives_a_command(tmp_path, busy, ending):
    ready = tmp_path / "ready"
    environment = dict(os.environ)
    paths = {"device": EXAMPLE / "device.py", "source": EXAMPLE / "line_buffer_conv.v", "ready": ready}
    (tmp_path / "stuck.py").write_text(STUCK.format(**{name: str(path) for name, path in paths.items()}))
    if busy == "compiler":
        script = f'#!/bin/sh\n[ "$1" = --version ] && echo 9.000 && exit\nsleep 600 &\ntouch "{ready}"\nwait\n'
        (tmp_path / "verilator").write_text(script)
        (tmp_path / "verilator").chmod(0o755)
        environment |= {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CONVDV_CACHE": str(tmp_path / "cache")}
    with started("sim", "conv_fprop", "--device", "stuck.py", "--count=1", cwd=tmp_path, env=environment) as process:
        wait_for(ready.exists, process)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(ending)
        try:
            process.wait(30)
            assert children
            wait_for(lambda: not any(map(is_alive, children)), seconds=10)
        finally:
            for straggler in filter(is_alive, children):
                straggler.kill()
