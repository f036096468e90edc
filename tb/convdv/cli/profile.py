"""Run problems on the RTL, check each against the golden model, and report how the hardware did."""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from convdv_golden import JobError

from ..debug.keep import clear_failures
from ..devices import Device
from ..errors import SetupError
from ..profile.arguments import OPERATIONS, SETTINGS, SHAPE, real
from ..profile.figures import Row, totals
from ..profile.flags import Space, choices, flag_drafts, read_flags
from ..profile.measure import distinct_runs, measure
from ..profile.networks import NETWORKS
from ..profile.problem import Problem, Refused, numbered, printable
from ..profile.selection import Entry, limited, picked, settled
from ..profile.settle import Overrides
from ..profile.table import summary, table_lines
from ..result_files import write_results
from ..results import Result, exit_status
from ..sim.bench import Bench
from .options import add_device_options, make_folder
from .progress import print_problem, progress, tally

_LARGEST_BATCH = 65_535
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
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--network NAME | --from FILE... | shape flags] [options]"
    parser.add_argument("--network", type=str.lower, choices=NETWORKS, action="append", default=[])
    parser.add_argument("--batch", type=_batch, metavar="N", help="replaces the batch of every problem")
    for flag, does in (("--only", "keep"), ("--skip", "leave out")):
        parser.add_argument(flag, action="append", default=[], metavar="PATTERN", help=f"{does} names such as '*_dw'")
    parser.add_argument("--out", type=Path, default=Path("out/profile"), metavar="DIR", help="default: out/profile")
    parser.add_argument("--clock", type=_clock, default=1000.0, metavar="MHZ", help="for run times; default: 1000")
    add_device_options(parser)
    settings = parser.add_argument_group("settings", "For any source. All but --operation take a comma list.")
    settings.add_argument("--operation", type=str.lower, choices=OPERATIONS)
    for name in SETTINGS:
        settings.add_argument(f"--{name}", action="append", metavar="LIST", help=_SETTINGS_HELP.get(name))
    shape = parser.add_argument_group(
        "shape flags",
        f"As for cutlass_profiler: --{', --'.join(SHAPE)}. "
        "Each is a comma list of a, a:b, a:b:step or rand:min:max:count[:multiple].",
    )
    for name in SHAPE:
        spellings = ["--g", "--groups"] if name == "g" else [f"--{name}"]
        shape.add_argument(*spellings, action="append", help=argparse.SUPPRESS)


def main(args: argparse.Namespace) -> int:
    bench = Bench(args.config or "default", args.rtl)
    device = bench.load_device()
    entries = numbered([_runnable(entry, device) for entry in _problems(args)])
    problems = {name: entry for name, entry in entries.items() if isinstance(entry, Problem)}
    results = {name: Result(name, invalid=it.message) for name, it in entries.items() if isinstance(it, Refused)}
    for name, result in results.items():
        print_problem(name, result)

    bench.build_spec()  # a wrong --rtl shows before anything is written
    make_folder(args.out)
    clear_failures(args.out)
    try:
        for result in _measured(problems, bench, args.out):
            results[result.name] = result
    finally:
        ordered = [results[name] for name in entries if name in results]
        write_results(args.out, "profile", ordered, config=bench.config, clock_mhz=args.clock)
    _report([Row(it, results[name], device.peak_macs(it.job)) for name, it in problems.items()], args)
    if problems:
        print(f"{tally(ordered)}; results in {args.out}")
    return exit_status(ordered)


def _problems(args: argparse.Namespace) -> list[Problem | Refused]:
    space = read_flags({name: ",".join(given) for name in (*SHAPE, *SETTINGS) if (given := getattr(args, name))})
    entries = picked(limited(_entries(args, space)), args.only, args.skip)
    return list(settled(entries, Overrides(choices(space), args.operation, args.batch)))


def _entries(args: argparse.Namespace, space: Space) -> Iterator[Entry]:
    if not args.network:
        if not (space or args.operation):
            raise SetupError("give --network NAME, --from FILE, or flags such as --operation=conv2d --h=8:32:8")
        yield from flag_drafts(space, args.operation)
    elif shape := [name for name in SHAPE if name in space]:
        hint = "; --batch replaces their batch" if shape[0] == "n" else ""
        raise SetupError(f"--{shape[0]}: --network and --from bring their own shapes{hint}")
    for name in args.network:
        yield from NETWORKS[name]()


def _runnable(entry: Problem | Refused, device: Device) -> Problem | Refused:
    cause = device.refusal(entry.job) if isinstance(entry, Problem) else None
    return Refused(entry.name, entry.origin, cause) if cause else entry


def _measured(problems: Mapping[str, Problem], bench: Bench, out: Path) -> Iterator[Result]:
    if not (runs := distinct_runs(problems, bench.load_device())):
        return
    cycles = sum(run.cycles for run in runs)
    print(f"profile on {bench.config}: {len(runs):,} distinct of {len(problems):,}, an estimated {cycles:,.0f} cycles")
    with progress("profile", cycles, "cycles") as advance, closing(measure(runs, bench, out)) as ended:
        for run, result in ended:
            print_problem(printable(problems[run.names[0]].name), result)
            advance(run.cycles)
            yield from (replace(result, name=name) for name in run.names)


def _report(rows: Sequence[Row], args: argparse.Namespace) -> None:
    if rows:
        print("\n".join(table_lines(rows)))
    if any(row.passed for row in rows):
        print(f"total of what passed: {summary(totals(rows), args.clock)}")


def _batch(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= _LARGEST_BATCH):
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 to {_LARGEST_BATCH:,}, not {text!r}")
    return int(text)


def _clock(text: str) -> float:
    try:
        if 1e-3 <= real(text) <= 1e6:
            return real(text)
    except JobError:
        pass
    raise argparse.ArgumentTypeError(f"must be a number of MHz from 0.001 to 1000000, not {text!r}")
