"""The `convdv` command. Exit status: 0 all passed, 1 a check failed, 2 the input or the set-up is wrong."""

import argparse
import io
import logging
import signal
import sys
from collections.abc import Sequence

from convdv.core.errors import SetupError
from convdv.core.memory_need import TOO_LARGE
from convdv_golden import JobError

from . import cache, debug, init, listing, model, mutate, profile, prove, regress, run, setup, sim, vectors, waves

_COMMANDS = {
    "init": init,
    "sim": sim,
    "run": run,
    "model": model,
    "regress": regress,
    "prove": prove,
    "mutate": mutate,
    "profile": profile,
    "debug": debug,
    "waves": waves,
    "vectors": vectors,
    "list": listing,
    "setup": setup,
    "cache": cache,
}
_INTERRUPTED = 128 + signal.SIGINT


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="convdv", description=__doc__, allow_abbrev=False)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        summary = (module.__doc__ or "").splitlines()[0]
        module.add_arguments(commands.add_parser(name, help=summary, description=module.__doc__, allow_abbrev=False))
    args = parser.parse_args(arguments)

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("convdv").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a CI time-out also stops the simulators
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        return int(_COMMANDS[args.command].main(args))
    except (SetupError, JobError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print(f"error: {TOO_LARGE}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return _INTERRUPTED
