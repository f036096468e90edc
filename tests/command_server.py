"""Runs the `convdv` command in forks of one process that has done the slow imports. commands.py starts it.

It reads a request as a line of JSON, and answers with two lines: the fork's process id, and its exit status.
"""

import atexit
import json
import os
import signal
import sys
import traceback
from contextlib import suppress
from importlib import import_module

_PRELOADED = (
    *(f"convdv.cli.{command}" for command in ("sim", "run", "regress", "model", "profile", "debug", "init")),
    "convdv.testlib.discovery",
    "convdv.testlib.suitability",
    "convdv.flows.regress.campaign",
    "convdv.flows.debug.investigate",
)


def _run_command(request):
    """Become the command, with its own folder, environment and output files."""
    os.setsid()  # so that a time-out can end all that it starts
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(request["out"], os.O_WRONLY), 1)
    os.dup2(os.open(request["err"], os.O_WRONLY), 2)
    sys.argv = ["convdv", *request["arguments"]]
    try:
        status = import_module("convdv.cli").main()
    except SystemExit as refusal:  # from argparse
        status = refusal.code
    except BaseException:
        traceback.print_exc()
        status = 1
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def _serve():
    for module in _PRELOADED:
        with suppress(ImportError):  # a command that needs it says so
            import_module(module)
    for line in sys.stdin:
        child = os.fork()
        if child == 0:
            try:
                _run_command(json.loads(line))
            finally:
                os._exit(1)
        print(child, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()
