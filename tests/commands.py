"""Runs the convdv command as a user would."""

import atexit
import json
import os
import re
import select
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parent.parent
CONVDV = Path(sys.executable).with_name("convdv")
TIME_LIMIT = 840  # seconds: enough for a build on a busy machine, and within pytest's own limit

_SERVER_LOCK = threading.Lock()
# Python and its libraries read these as they start, so a fork cannot take new values.
_READ_AT_START = ("PYTHON", "LC_", "LANG", "LD_", "OPENBLAS_", "OMP_", "TMPDIR")
_FIRST_ENVIRONMENT = dict(os.environ)


class Outcome(NamedTuple):
    """Holds a command's exit status, standard output and standard error."""

    status: int
    out: str
    err: str

    def line(self, label):
        """Return the text after a label of the first failure."""
        return re.search(rf"^  {label} +(.*)$", self.out, re.MULTILINE)[1]

    @property
    def replay_arguments(self):
        return shlex.split(self.line("replay"))[1:]


def convdv(*arguments, cwd=None, env=None, fresh=False):
    """Run the command in a process of its own, and return its outcome.

    The process is a fork of one that has convdv imported already. With `fresh`, it starts from nothing.
    """
    arguments = [str(argument) for argument in arguments]
    env = {name: str(value) for name, value in (os.environ if env is None else env).items()}
    if fresh or _start_settings(env) != _start_settings(_FIRST_ENVIRONMENT) or _SERVER_LOCK.locked():
        done = subprocess.run(
            [CONVDV, *arguments], capture_output=True, text=True, cwd=cwd, env=env, check=False, timeout=TIME_LIMIT
        )
        outcome = Outcome(done.returncode, done.stdout, done.stderr)
    else:
        with _SERVER_LOCK:
            outcome = _run_in_fork(arguments, Path(cwd or "").absolute(), env)
    assert "Traceback" not in outcome.err, outcome.err
    return outcome


@contextmanager
def started(*arguments, **options):
    """Start the command, for a test that watches or signals it. `options` are Popen's.

    It is killed when the block ends, or at the time limit, which also ends any wait for its output.
    """
    with subprocess.Popen([CONVDV, *map(str, arguments)], preexec_fn=_heed_signals, **options) as process:
        timer = threading.Timer(TIME_LIMIT, process.kill)
        timer.start()
        try:
            yield process
        finally:
            timer.cancel()
            process.kill()


def wait_for(condition, process=None, seconds=TIME_LIMIT):
    """Return the first true value of `condition()`. Fail if the process ends or the time passes before that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert process is None or process.poll() is None, "the process ended first"
        assert time.monotonic() < deadline, f"nothing happened within {seconds} s"
        time.sleep(0.02)
    return value


def entries(folder):
    """Return the jobs of a folder's results.json."""
    return json.loads((folder / "results.json").read_text())["jobs"]


def statuses(folder):
    """Return the status of each job of a folder's results.json."""
    return [entry["status"] for entry in entries(folder)]


def contents(folder):
    """Return the bytes of every file below a folder, by path."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _heed_signals():
    """Undo what nohup, or a shell's `&`, has done: a process inherits the signals that its parent ignores."""
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)


def _start_settings(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}


@cache
def _server():
    # With -P, the tests' own modules stay out of the command's reach.
    command = [sys.executable, "-P", Path(__file__).with_name("command_server.py")]
    server = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, cwd=CHECKOUT, env=_FIRST_ENVIRONMENT
    )
    atexit.register(server.communicate, timeout=TIME_LIMIT)  # it ends when its input does
    return server


def _answer():
    ready, _, _ = select.select([_server().stdout], [], [], TIME_LIMIT)
    assert ready, f"the command did not end within {TIME_LIMIT} s"
    return int(_server().stdout.readline())


def _run_in_fork(arguments, cwd, env):
    with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
        request = {"arguments": arguments, "cwd": str(cwd), "env": env, "out": out.name, "err": err.name}
        _server().stdin.write(json.dumps(request).encode() + b"\n")
        child = None
        try:
            child = _answer()
            status = _answer()
        except BaseException:  # a time-out or Ctrl-C, after which the server's answers would be out of step
            if child:
                with suppress(ProcessLookupError):
                    os.killpg(child, signal.SIGKILL)
            _server().kill()
            _server.cache_clear()
            raise
        return Outcome(status, out.read(), err.read())
