"""The `convdv` command. Exit status: 0 all passed, 1 a check failed, 2 the input or the set-up is wrong."""

import argparse
import io
import logging
import signal
import sys
from collections.abc import Sequence

from convdv.core.errors import SetupError
from convdv.core.memory_need import TOO_LARGE
from convdv.core.results import EXIT_INVALID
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
_EXIT_INTERRUPTED = 128 + signal.SIGINT


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command that the arguments name, and return its exit status."""
    args = _parser().parse_args(arguments)
    _set_up_output()
    _set_up_signals()
    try:
        return int(_COMMANDS[args.command].main(args))
    except (SetupError, JobError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return EXIT_INVALID
    except MemoryError:
        print(f"error: {TOO_LARGE}", file=sys.stderr)
        return EXIT_INVALID
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return _EXIT_INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    """Return the parser of all commands. Each module's docstring is its command's help."""
    parser = argparse.ArgumentParser(prog="convdv", description=__doc__, allow_abbrev=False)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        summary = (module.__doc__ or "").splitlines()[0]
        module.add_arguments(commands.add_parser(name, help=summary, description=module.__doc__, allow_abbrev=False))
    return parser


def _set_up_output() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("convdv").setLevel(logging.INFO)


def _set_up_signals() -> None:
    """Treat a CI's time-out and a closed terminal as Ctrl-C, so that they too stop the simulators."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores it
        signal.signal(signal.SIGHUP, signal.default_int_handler)
