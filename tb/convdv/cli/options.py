"""Flags that several commands share."""

import argparse
import math
import re
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import get_args

from convdv.config.sim_config import Sim, SimConfig
from convdv.core.errors import SetupError
from convdv.core.point import LARGEST_SETTING, MEMORY_KEYS, Point, Value, flag_of, parameter_value
from convdv.device.plugins import DEFAULT, default_name, plugin_file, plugins
from convdv.flows.session import RunOptions
from convdv.run.points import check_point

from .terminal import Terminal

_LARGEST_SEED = 2**63 - 1
_MOST_WORKERS = 100_000
_MOST_POINTS = 1000
_MEMORY_HELP = {
    "latency": ("CYCLES", "from a read's address to its first beat"),
    "bandwidth": ("BYTES", "that memory moves in a cycle, each way"),
    "in_flight": ("N", "bursts that memory takes, each way"),
}


def whole_number(text: str) -> int:
    if not text.isdecimal() or int(text) > _LARGEST_SEED:
        raise argparse.ArgumentTypeError(f"must be a whole number from 0 to 2^63 - 1, not '{text}'")
    return int(text)


def device_argument(text: str) -> Path | None:
    """A file wins over a plug-in of the same name."""
    if text not in plugins() or Path(text).is_file():
        return Path(text)
    try:
        return None if text in (DEFAULT, default_name()) else plugin_file(text)
    except SetupError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_source_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", type=device_argument, metavar="FILE", help="an adapter's file, or a plug-in's name")
    parser.add_argument("--rtl", type=Path, metavar="DIR", help="another copy of the device's sources")


def add_sim_option(parser: argparse.ArgumentParser) -> None:
    help = "the simulator; icarus has four states (default: verilator, or a replay's own)"
    parser.add_argument("--sim", type=str.lower, choices=get_args(Sim), help=help)


def add_point_options(parser: argparse.ArgumentParser) -> None:
    help = "a parameter of the top module, over the configuration's; it repeats"
    parser.add_argument("--param", type=_parameter, action="append", default=[], metavar="NAME=VALUE", help=help)
    for key, (metavar, help) in _MEMORY_HELP.items():
        parser.add_argument(flag_of(key), type=_setting, metavar=metavar, help=help)


def add_sweep_options(parser: argparse.ArgumentParser) -> None:
    """The same flags, with lists."""
    group = parser.add_argument_group("design space", "Each takes a comma list, and every combination is a point.")
    help = "a parameter of the top module, over the configuration's; it repeats"
    group.add_argument("--param", dest="params", type=_parameters, action="extend", metavar="NAME=LIST", help=help)
    for key, (metavar, help) in _MEMORY_HELP.items():
        group.add_argument(
            flag_of(key), dest=f"{key}_list", type=_settings, action="extend", metavar=metavar, help=help
        )


def _parameter(text: str) -> tuple[str, Value]:
    name, _, value = text.partition("=")
    try:
        if not value:
            raise ValueError(f"must be NAME=VALUE, not {text!r}")
        return Point(((name, parameter_value(value)),)).parameters[0]
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _parameters(text: str) -> list[tuple[str, Value]]:
    """A comma between double quotes is part of a string."""
    name, equals, values = text.partition("=")
    return [_parameter(name + equals + value) for value in re.split(r',(?=(?:[^"]*"[^"]*")*[^"]*$)', values)]


def _setting(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= LARGEST_SETTING):
        hint = "; only `convdv profile` takes a list" * ("," in text)
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 to {LARGEST_SETTING:,}, not {text!r}{hint}")
    return int(text)


def _settings(text: str) -> list[int]:
    return [_setting(it) for it in text.split(",")]


def points_from(args: argparse.Namespace) -> list[Point]:
    """Of `add_sweep_options`. The memory varies fastest, so that the points of one build lie together."""
    values = defaultdict[str, list[tuple[str, Value]]](list)
    for name, value in dict.fromkeys(args.params or ()):
        values[name].append((name, value))
    memory = [list(dict.fromkeys(getattr(args, f"{key}_list") or [None])) for key in MEMORY_KEYS]
    if (count := math.prod(len(axis) for axis in (*values.values(), *memory))) > _MOST_POINTS:
        raise SetupError(f"the lists make {count:,} points, and a run takes at most {_MOST_POINTS:,}")
    return [Point(parameters, *timing) for parameters in product(*values.values()) for timing in product(*memory)]


def _point_from(args: argparse.Namespace) -> Point:
    parameters: dict[str, Value] = {}
    for name, value in getattr(args, "param", ()):
        if parameters.setdefault(name, value) != value:
            raise SetupError(f"--param: {name} is both {parameters[name]} and {value}; give it once")
    return Point(tuple(parameters.items()), *(getattr(args, key, None) for key in MEMORY_KEYS))


def check_run_options(args: argparse.Namespace) -> None:
    """Of `add_run_options`."""
    sim_config = sim_config_from(args)
    if args.on == "golden" and sim_config.point.memory:
        flags = " and ".join(map(flag_of, sim_config.point.memory))
        raise SetupError(f"{flags}: --on golden simulates nothing, so it has no memory to time")
    if args.on == "golden" and sim_config.has_four_states:
        raise SetupError(f"--sim {sim_config.sim}: --on golden simulates nothing")
    check_point(sim_config)


def add_shrink_option(parser: argparse.ArgumentParser) -> None:
    help = "minimise a failure for so long, and not by a fixed amount of work"
    parser.add_argument("--shrink-seconds", type=whole_number, metavar="S", help=help)


def add_device_options(parser: argparse.ArgumentParser) -> None:
    """For a command that checks a device."""
    parser.add_argument("--config", help="one of the device's configurations")
    add_source_options(parser)
    add_sim_option(parser)
    add_debug_options(parser)


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """For a command that runs the user's own data."""
    parser.add_argument("--on", type=str.lower, choices=("rtl", "golden"), default="rtl", help="what computes")
    add_device_options(parser)
    add_point_options(parser)
    parser.add_argument("--stalls", type=whole_number, metavar="SEED", help="random bus timing and addresses")
    parser.add_argument("--waves", action="store_true", help="write waves.fst")
    add_worker_options(parser)


def add_debug_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-debug", action="store_true", help="save failures, but do not minimise, localise or report them"
    )
    add_shrink_option(parser)


def add_worker_options(parser: argparse.ArgumentParser) -> None:
    """For a command that uses `run_batches`."""
    help = "the most simulators at a time (default: all, which is one a core or what the cluster takes)"
    parser.add_argument("--workers", type=worker_count, metavar="N", help=help)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="simulate on this Dask cluster, such as tcp://head:8786")


def worker_count(text: str) -> int | None:
    if text.lower() == "all":
        return None
    if not text.isdecimal() or not 1 <= int(text) <= _MOST_WORKERS:
        raise argparse.ArgumentTypeError(f"must be all or a whole number from 1 to {_MOST_WORKERS:,}, not '{text}'")
    return int(text)


def sim_config_from(args: argparse.Namespace) -> SimConfig:
    sim_config = SimConfig(
        getattr(args, "config", None) or "default", args.rtl, device=args.device, point=_point_from(args)
    )
    sim_config = replace(sim_config, sim=getattr(args, "sim", None) or sim_config.sim)
    in_any_case = [name for name in sim_config.config_names if name.lower() == sim_config.config.lower()]
    return replace(sim_config, config=in_any_case[0]) if len(in_any_case) == 1 else sim_config


def run_options_from(args: argparse.Namespace) -> RunOptions:
    """Return the options that the flags give, with a console that prints. A command may lack any of the flags."""
    return RunOptions(
        workers=getattr(args, "workers", None),
        cluster=getattr(args, "scheduler", None),
        debug=not getattr(args, "no_debug", False),
        shrink_seconds=getattr(args, "shrink_seconds", None),
        console=Terminal(),
    )


def make_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(f"{out}: cannot make the output folder: {error.strerror}") from None
