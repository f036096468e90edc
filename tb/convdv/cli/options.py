"""Flags that several commands share, and the values that flows take in their place."""

import argparse
import math
import re
from collections import defaultdict
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import get_args

from convdv.config.device_choice import adapter_file
from convdv.config.sim_config import Sim, SimConfig
from convdv.core.errors import SetupError
from convdv.core.point import LARGEST_SETTING, MEMORY_KEYS, Point, Value, flag_of, parameter_value
from convdv.flows.session import RunOptions

from .terminal import Terminal

_LARGEST_SEED = 2**63 - 1
_MOST_WORKERS = 100_000
_MOST_POINTS = 1000
_PARAM_HELP = "a parameter of the top module, over the configuration's; it repeats"
_MEMORY_HELP = {
    "latency": ("CYCLES", "from a read's address to its first beat"),
    "bandwidth": ("BYTES", "that memory moves in a cycle, each way"),
    "in_flight": ("N", "bursts that memory takes, each way"),
}
# A comma that an even number of quotation marks follows.
_COMMA_OUTSIDE_QUOTES = re.compile(r',(?=(?:[^"]*"[^"]*")*[^"]*$)')


class _DeviceAction(argparse.Action):
    """Stores the adapter. That is None for the default plug-in, so `names_device` says whether the flag was given."""

    def __call__(self, parser: object, args: argparse.Namespace, name: object, option: str | None = None) -> None:
        try:
            args.device = adapter_file(str(name))
        except SetupError as error:
            raise argparse.ArgumentError(self, str(error)) from None
        args.names_device = True


def add_device_option(parser: argparse.ArgumentParser, help: str) -> None:
    parser.add_argument("--device", action=_DeviceAction, metavar="FILE", help=help)
    parser.set_defaults(names_device=False)


def add_source_options(parser: argparse.ArgumentParser) -> None:
    add_device_option(parser, "an adapter's file, or a plug-in's name")
    parser.add_argument("--rtl", type=Path, metavar="DIR", help="another copy of the device's sources")


def add_sim_option(parser: argparse.ArgumentParser) -> None:
    help = "the simulator; icarus has four states (default: verilator, or a replay's own)"
    parser.add_argument("--sim", type=str.lower, choices=get_args(Sim), help=help)


def add_point_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags of one point of the design space."""
    parser.add_argument("--param", type=_parameter, action="append", default=[], metavar="NAME=VALUE", help=_PARAM_HELP)
    for key, (metavar, help) in _MEMORY_HELP.items():
        parser.add_argument(flag_of(key), type=_memory_setting, metavar=metavar, help=help)


def add_sweep_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags of a point in a form that takes lists. `points_from` reads them."""
    group = parser.add_argument_group("design space", "Each takes a comma list, and every combination is a point.")
    group.add_argument(
        "--param", dest="params", type=_parameter_list, action="extend", metavar="NAME=LIST", help=_PARAM_HELP
    )
    for key, (metavar, help) in _MEMORY_HELP.items():
        group.add_argument(
            flag_of(key), dest=f"{key}_list", type=_memory_setting_list, action="extend", metavar=metavar, help=help
        )


def add_search_options(parser: argparse.ArgumentParser) -> None:
    help = "minimise a failure for so long, and not by a fixed amount of work"
    parser.add_argument("--shrink-seconds", type=whole_number, metavar="S", help=help)
    help = "search for a repair of the RTL for so long, and not by a fixed amount of work"
    parser.add_argument("--repair-seconds", type=whole_number, metavar="S", help=help)


def add_debug_options(parser: argparse.ArgumentParser) -> None:
    help = "save failures, but do not minimise, localise or report them"
    parser.add_argument("--no-debug", action="store_true", help=help)
    add_search_options(parser)


def add_worker_options(parser: argparse.ArgumentParser) -> None:
    help = "the most simulators at a time (default: all, which is one a core or what the cluster takes)"
    parser.add_argument("--workers", type=worker_count, metavar="N", help=help)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="simulate on this Dask cluster, such as tcp://head:8786")


def add_device_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags of a command that checks a device."""
    parser.add_argument("--config", help="one of the device's configurations")
    add_source_options(parser)
    add_sim_option(parser)
    add_debug_options(parser)


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags of a command that runs the user's own data."""
    parser.add_argument("--on", type=str.lower, choices=("rtl", "golden"), default="rtl", help="what computes")
    add_device_options(parser)
    add_point_options(parser)
    parser.add_argument("--stalls", type=whole_number, metavar="SEED", help="random bus timing and addresses")
    parser.add_argument("--waves", action="store_true", help="write waves.fst")
    add_worker_options(parser)


def sim_config_from(args: argparse.Namespace) -> SimConfig:
    """Return the design and the simulator that the flags name. Only those of `add_source_options` must be there."""
    sim: Sim = getattr(args, "sim", None) or "verilator"
    sim_config = SimConfig(rtl=args.rtl, device=args.device, point=_point_from(args), sim=sim)
    return sim_config.with_config(getattr(args, "config", None) or sim_config.config)


def run_options_from(args: argparse.Namespace) -> RunOptions:
    """Return the options that the flags give, with a console that prints. A command may lack any of the flags."""
    return RunOptions(
        workers=getattr(args, "workers", None),
        cluster=getattr(args, "scheduler", None),
        debug=not getattr(args, "no_debug", False),
        shrink_seconds=getattr(args, "shrink_seconds", None),
        repair_seconds=getattr(args, "repair_seconds", None),
        console=Terminal(),
    )


def points_from(args: argparse.Namespace) -> list[Point]:
    """Return every combination of the lists. The memory varies fastest, so the points of one build lie together."""
    parameter_axes = defaultdict[str, list[tuple[str, Value]]](list)
    for name, value in dict.fromkeys(args.params or ()):
        parameter_axes[name].append((name, value))
    memory_axes = [list(dict.fromkeys(getattr(args, f"{key}_list") or [None])) for key in MEMORY_KEYS]
    count = math.prod(len(axis) for axis in (*parameter_axes.values(), *memory_axes))
    if count > _MOST_POINTS:
        raise SetupError(f"the lists make {count:,} points, and a run takes at most {_MOST_POINTS:,}")
    return [
        Point(parameters, *memory)
        for parameters in product(*parameter_axes.values())
        for memory in product(*memory_axes)
    ]


def _point_from(args: argparse.Namespace) -> Point:
    parameters: dict[str, Value] = {}
    for name, value in getattr(args, "param", ()):
        if parameters.setdefault(name, value) != value:
            raise SetupError(f"--param: {name} is both {parameters[name]} and {value}; give it once")
    return Point(tuple(parameters.items()), *(getattr(args, key, None) for key in MEMORY_KEYS))


# The functions below each read one flag's text, as argparse's `type`.


def whole_number(text: str) -> int:
    if not text.isdecimal() or int(text) > _LARGEST_SEED:
        raise argparse.ArgumentTypeError(f"must be a whole number from 0 to 2^63 - 1, not '{text}'")
    return int(text)


def number_within(least: int, most: int) -> Callable[[str], int]:
    """Return a reader of whole numbers from `least` to `most`."""

    def number(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be a whole number from {least} to {most:,}, not {text!r}")
        return int(text)

    return number


def worker_count(text: str) -> int | None:
    if text.lower() == "all":
        return None
    if not text.isdecimal() or not 1 <= int(text) <= _MOST_WORKERS:
        raise argparse.ArgumentTypeError(f"must be all or a whole number from 1 to {_MOST_WORKERS:,}, not '{text}'")
    return int(text)


def _parameter(text: str) -> tuple[str, Value]:
    name, _, value = text.partition("=")
    if not value:
        raise argparse.ArgumentTypeError(f"must be NAME=VALUE, not {text!r}")
    parameter = (name, parameter_value(value))
    try:
        Point((parameter,))  # checks the name and the value
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return parameter


def _parameter_list(text: str) -> list[tuple[str, Value]]:
    name, equals, values = text.partition("=")
    return [_parameter(name + equals + value) for value in _COMMA_OUTSIDE_QUOTES.split(values)]


def _memory_setting(text: str) -> int:
    try:
        return number_within(1, LARGEST_SETTING)(text)
    except argparse.ArgumentTypeError as error:
        if "," not in text:
            raise
        raise argparse.ArgumentTypeError(f"{error}; only `convdv profile` takes a list") from None


def _memory_setting_list(text: str) -> list[int]:
    return [_memory_setting(setting) for setting in text.split(",")]
