"""Run problems on the RTL, check each against the golden model, and report how the hardware did."""

import argparse
import re
from contextlib import suppress
from pathlib import Path

from convdv.check.slowdown import MARGIN
from convdv.core.errors import SetupError
from convdv.files.output_folder import output_folder
from convdv.flows.profile.arguments import ACCUMULATORS, FLAG_SETTINGS, OPERATIONS, SHAPE, SPELLINGS
from convdv.flows.profile.collect import ProblemList
from convdv.flows.profile.profiler import DEFAULT_CLOCK_MHZ, Profile, emit_profile, estimate_profile, run_profile
from convdv.flows.profile.readers.models import ModelInputs
from convdv.flows.profile.readers.networks import NETWORKS
from convdv.flows.profile.values import read_real
from convdv_golden import JobError

from .options import (
    add_device_options,
    add_sweep_options,
    add_worker_options,
    points_from,
    run_options_from,
    sim_config_from,
)

_LARGEST_BATCH = 65_535
_SLOWEST_CLOCK_MHZ = 0.001
_FASTEST_CLOCK_MHZ = 1_000_000
_SETTINGS_HELP = {
    "conv_kind": "fprop (default), dgrad or wgrad",
    "Activation": "type[:layout] of x or dx; default: s8:nchw_vect_c",
    "Output": "the same of y or dy",
    "Filter": "the same of w or dw",
    "conv_mode": "cross or conv",
    "alpha": "default: 1, or for an int8 result a power of two that keeps it in range",
    "split_k_mode": "serial or parallel",
    "bias": "0 or 1",
    "relu": "0 or 1",
    "pool": "max (default), avg, or avg_in, which counts padding",
    "vector": "c or n: the axis that a transpose packs",
    "A": "type[:row|column] of a gemm's x; default: s8:row",
    "B": "the same of its w",
    "C": "the same of its y",
    "D": "the same as --C",
    "shared_w": "0 or 1: whether one w serves a gemm's whole batch",
    "x_transposed": "0 or 1: the same as --A=:column",
    "w_transposed": "0 or 1: the same as --B=:column",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--network NAME | --from FILE... | shape flags] [options]"
    _add_source_arguments(parser)
    _add_report_arguments(parser)
    add_device_options(parser)
    add_worker_options(parser)
    add_sweep_options(parser)
    _add_cutlass_arguments(parser)


def main(args: argparse.Namespace) -> int:
    if args.estimate and args.baseline:
        raise SetupError("--estimate: cannot go with --baseline, which checks measured cycles")
    if args.estimate and args.emit:
        raise SetupError("--estimate: cannot go with --emit, which only writes job files")
    options = run_options_from(args)
    if args.emit:
        return emit_profile(_profile_from(args), args.emit, options.console)
    with output_folder(args.out) as out:
        if args.estimate:
            return estimate_profile(_profile_from(args), out, options.console)
        return run_profile(_profile_from(args), out, options)


def _profile_from(args: argparse.Namespace) -> Profile:
    """Return the profile that the command's arguments ask for."""
    flags = {name: ",".join(getattr(args, name)) for name in (*SHAPE, *FLAG_SETTINGS) if getattr(args, name)}
    problems = ProblemList(
        networks=args.network,
        files=args.files,
        flags=flags,
        operation=args.operation,
        model_inputs=ModelInputs(args.input, args.shape),
        batch=args.batch,
        only=args.only,
        skip=args.skip,
    )
    return Profile(
        problems=problems,
        points=points_from(args),
        sim_config=sim_config_from(args),
        out=args.out,
        csv_file=args.output,
        clock_mhz=args.clock,
        baseline=args.baseline,
        margin=args.margin,
        has_config=bool(args.config),
    )


def _add_source_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--network", type=str.lower, choices=NETWORKS, action="append", default=[])
    parser.add_argument(
        "--from",
        dest="files",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="FILE",
        help="MIOpenDriver or cutlass_profiler commands, a oneDNN log, benchdnn shapes, a CSV, job files, or a model",
    )
    parser.add_argument("--input", type=Path, metavar="FILE", help="an .npy or .npz that settles a model's sizes")
    parser.add_argument(
        "--shape",
        type=_shape,
        action="append",
        default=[],
        metavar="[NAME=]SIZES",
        help="the shape of a model's input, such as 1x3x224x224, or one of its dynamic sizes, such as length=16",
    )
    parser.add_argument("--batch", type=_batch, metavar="N", help="replaces the batch of every problem")
    parser.add_argument("--only", action="append", default=[], metavar="PATTERN", help="keep names such as '*_dw'")
    parser.add_argument("--skip", action="append", default=[], metavar="PATTERN", help="leave out names such as '*_dw'")


def _add_report_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("out/profile"), metavar="DIR", help="default: out/profile")
    parser.add_argument("--output", type=Path, metavar="FILE", help="the CSV; default: profile.csv in --out")
    parser.add_argument("--emit", type=Path, metavar="DIR", help="write the problems as job files, and run nothing")
    parser.add_argument(
        "--clock",
        type=_clock,
        default=DEFAULT_CLOCK_MHZ,
        metavar="MHZ",
        help=f"for run times; default: {DEFAULT_CLOCK_MHZ:g}",
    )
    parser.add_argument("--baseline", type=Path, metavar="CSV", help="fail what is slower than in this profile.csv")
    parser.add_argument(
        "--margin",
        type=_margin,
        default=MARGIN,
        metavar="PERCENT",
        help=f"how much slower than the baseline a problem may be; default: {MARGIN:g}",
    )
    parser.add_argument(
        "--estimate", action="store_true", help="take the cycles from the adapter, and simulate nothing"
    )


def _add_cutlass_arguments(parser: argparse.ArgumentParser) -> None:
    settings = parser.add_argument_group("settings", "For any source. All but --operation take a comma list.")
    settings.add_argument("--operation", type=str.lower, choices=OPERATIONS)
    settings.add_argument("--accumulator-type", "--accum", choices=ACCUMULATORS, help=argparse.SUPPRESS)
    for name in FLAG_SETTINGS:
        settings.add_argument(f"--{name}", action="append", metavar="LIST", help=_SETTINGS_HELP.get(name))

    shape = parser.add_argument_group(
        "shape flags",
        f"As for cutlass_profiler: --{', --'.join(SHAPE)}. "
        "Each is a comma list of a, a:b, a:b:step or rand:min:max:count[:multiple].",
    )
    for name in SHAPE:
        flags = [f"--{name}"]
        if name in SPELLINGS:
            flags.append(f"--{SPELLINGS[name]}")
        shape.add_argument(*flags, action="append", help=argparse.SUPPRESS)


def _shape(text: str) -> tuple[str, tuple[int, ...]]:
    """Return the name, which may be empty, and the sizes of a --shape."""
    name, _, sizes = text.rpartition("=")
    if not re.fullmatch(r"[1-9][0-9]{0,9}([x,][1-9][0-9]{0,9})*", sizes):
        raise argparse.ArgumentTypeError(f"must be sizes such as 1x3x224x224, with or without NAME=, not {text!r}")
    return name, tuple(map(int, re.split("[x,]", sizes)))


def _batch(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= _LARGEST_BATCH):
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 to {_LARGEST_BATCH:,}, not {text!r}")
    return int(text)


def _margin(text: str) -> float:
    with suppress(JobError):
        percent = read_real(text.removesuffix("%"))
        if percent >= 0:
            return percent
    raise argparse.ArgumentTypeError(f"must be a percentage of 0 or more, not {text!r}")


def _clock(text: str) -> float:
    with suppress(JobError):
        megahertz = read_real(text)
        if _SLOWEST_CLOCK_MHZ <= megahertz <= _FASTEST_CLOCK_MHZ:
            return megahertz
    limits = f"from {_SLOWEST_CLOCK_MHZ} to {_FASTEST_CLOCK_MHZ}"
    raise argparse.ArgumentTypeError(f"must be a number of MHz {limits}, not {text!r}")
