"""The `convdv` command. Exit status: 0 all passed, 1 a check failed, 2 the input or the set-up is wrong."""

import argparse
import gc
import io
import logging
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from types import ModuleType

from convdv.core.errors import SetupError
from convdv.core.memory_need import TOO_LARGE, YOUNG_OBJECTS
from convdv.core.results import EXIT_INVALID
from convdv_golden import JobError

_COMMANDS = (
    "init",
    "sim",
    "run",
    "model",
    "regress",
    "prove",
    "mutate",
    "profile",
    "debug",
    "waves",
    "vectors",
    "list",
    "setup",
    "cache",
)
_EXIT_INTERRUPTED = 128 + signal.SIGINT


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command that the arguments name, and return its exit status."""
    if arguments is None:  # the process is the command's own
        gc.set_threshold(YOUNG_OBJECTS)
        arguments = sys.argv[1:]
    # Importing every command's module takes as long as a few jobs do.
    commands = arguments[:1] if arguments and arguments[0] in _COMMANDS else _COMMANDS
    args = _parser(commands).parse_args(arguments)
    _set_up_output()
    _set_up_signals()
    try:
        return int(_module(args.command).main(args))
    except (SetupError, JobError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return EXIT_INVALID
    except MemoryError:
        print(f"error: {TOO_LARGE}", file=sys.stderr)
        return EXIT_INVALID
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return _EXIT_INTERRUPTED


def _module(command: str) -> ModuleType:
    name = "listing" if command == "list" else command
    return import_module(f".{name}", __name__)


def _parser(names: Sequence[str]) -> argparse.ArgumentParser:
    """Return the parser of these commands. Each module's docstring is its command's help."""
    parser = argparse.ArgumentParser(prog="convdv", description=__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"convdv {version('convdv')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in names:
        module = _module(name)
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
