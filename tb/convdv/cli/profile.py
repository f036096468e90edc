"""Run problems on the RTL, check each against the golden model, and report how the hardware did."""

import argparse
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from convdv.check.slowdown import MARGIN
from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.core.memory_need import check_memory
from convdv.core.point import Point
from convdv.core.results import Result
from convdv.device.base import Device, refusal_of
from convdv.files.job_files import emitted_paths
from convdv.files.names import printable
from convdv.files.output_folder import output_folder
from convdv.flows.profile.arguments import ACCUMULATORS, OPERATIONS, SETTINGS, SHAPE, SPELLINGS, real
from convdv.flows.profile.baseline import Baseline, read_baseline
from convdv.flows.profile.emit import emit
from convdv.flows.profile.problem import Problem, Refused, numbered
from convdv.flows.profile.readers.flags import Space, choices, flag_drafts, read_flags
from convdv.flows.profile.readers.models import read_layers
from convdv.flows.profile.readers.networks import NETWORKS
from convdv.flows.profile.readers.sources import read_source
from convdv.flows.profile.report_csv import is_profile_csv
from convdv.flows.profile.resolve import Overrides, usual_layout
from convdv.flows.profile.selection import Entry, limited, picked, resolved
from convdv.run.points import check_point
from convdv.simulators.choice import build_spec
from convdv_golden import JobError, is_model_file

from .options import (
    add_device_options,
    add_sweep_options,
    add_worker_options,
    make_folder,
    points_from,
    sim_config_from,
)
from .profile_runs import Study, estimate, measure
from .progress import print_problem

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
    parser.add_argument("--batch", type=_batch, metavar="N", help="replaces the batch of every problem")
    for flag, does in (("--only", "keep"), ("--skip", "leave out")):
        parser.add_argument(flag, action="append", default=[], metavar="PATTERN", help=f"{does} names such as '*_dw'")
    parser.add_argument("--out", type=Path, default=Path("out/profile"), metavar="DIR", help="default: out/profile")
    parser.add_argument("--output", type=Path, metavar="FILE", help="the CSV; default: profile.csv in --out")
    parser.add_argument("--emit", type=Path, metavar="DIR", help="write the problems as job files, and run nothing")
    parser.add_argument("--clock", type=_clock, default=1000.0, metavar="MHZ", help="for run times; default: 1000")
    parser.add_argument("--baseline", type=Path, metavar="CSV", help="fail what is slower than in this profile.csv")
    help = f"how much slower than the baseline a problem may be; default: {MARGIN:g}"
    parser.add_argument("--margin", type=_margin, default=MARGIN, metavar="PERCENT", help=help)
    parser.add_argument(
        "--estimate", action="store_true", help="take the cycles from the adapter, and simulate nothing"
    )
    add_device_options(parser)
    add_worker_options(parser)
    add_sweep_options(parser)
    settings = parser.add_argument_group("settings", "For any source. All but --operation take a comma list.")
    settings.add_argument("--operation", type=str.lower, choices=OPERATIONS)
    settings.add_argument("--accumulator-type", "--accum", choices=ACCUMULATORS, help=argparse.SUPPRESS)
    for name in SETTINGS:
        settings.add_argument(f"--{name}", action="append", metavar="LIST", help=_SETTINGS_HELP.get(name))
    shape = parser.add_argument_group(
        "shape flags",
        f"As for cutlass_profiler: --{', --'.join(SHAPE)}. "
        "Each is a comma list of a, a:b, a:b:step or rand:min:max:count[:multiple].",
    )
    for name in SHAPE:
        spellings = [f"--{it}" for it in (name, SPELLINGS.get(name)) if it]
        shape.add_argument(*spellings, action="append", help=argparse.SUPPRESS)


def main(args: argparse.Namespace) -> int:
    points = points_from(args)
    if args.estimate and (args.baseline or args.emit):
        other = "--baseline, which checks measured cycles" if args.baseline else "--emit, which only writes job files"
        raise SetupError(f"--estimate: cannot go with {other}")
    if args.emit:
        if len(points) > 1:
            raise SetupError(
                f"--emit: a job file holds no point of the design space, and the lists make {len(points):,}"
            )
        return _emit(_studies(points, None, args)[0].entries, args)
    with output_folder(args.out) as out:
        baseline = args.baseline and read_baseline(args.baseline, args.margin)
        if baseline and not args.config and len(baseline.configs) == 1:
            (args.config,) = baseline.configs
        studies = _studies(points if any(points) or not baseline else list(baseline.points), baseline, args)
        table = args.output or args.out / "profile.csv"
        _refuse_to_overwrite([table, *out.failures], (it for study in studies for it in study.problems.values()), args)
        if table.is_file() and table.stat().st_size and not is_profile_csv(table):
            raise SetupError(
                f"{table}: the run would overwrite it, and convdv did not write it; choose another --output"
            )
        if args.estimate:
            return estimate(studies, out, table, args)
        notes = list(_unrecorded(studies, args.baseline)) if baseline else []
        for study in studies:
            build_spec(study.sim_config)
        return measure(studies, out, table, notes, args)


def _studies(points: Sequence[Point], baseline: Baseline | None, args: argparse.Namespace) -> list[Study]:
    """What the device takes may depend on its parameters, so the problems are made once for each build."""
    designs = [replace(sim_config_from(args), point=point) for point in points]
    for sim_config in designs:
        check_point(sim_config)

    @cache
    def entries(build: SimConfig) -> dict[str, Problem | Refused]:
        device = build.load_device()
        return numbered([_runnable(it, device, not (args.emit or args.estimate)) for it in _problems(args, device)])

    studies = []
    for number, sim_config in enumerate(designs, start=1):
        prefix = f"point-{number}/" * (len(designs) > 1)
        recorded = (
            baseline.at(sim_config.point, sim_config.device_class.configs[sim_config.config]) if baseline else None
        )
        own = {prefix + name: entry for name, entry in entries(sim_config.build_key).items()}
        studies.append(Study(sim_config, own, prefix, recorded))
    return studies


def _unrecorded(studies: Sequence[Study], path: Path) -> Iterator[str]:
    """What the baseline does not hold to a speed. Raises if that is everything."""
    if not any(study.recorded for study in studies):
        labels = "; ".join(study.sim_config.label for study in studies)
        raise SetupError(f"{path}: is of other points of the design space, so its cycles do not apply to {labels}")
    checked = 0
    for study in studies:
        if not (recorded := study.recorded):
            yield f"the baseline does not apply to {study.sim_config.label}, so no speed is checked there"
            continue
        names = [printable(problem.name) for problem in study.problems.values() if recorded.recorded(problem) is None]
        checked += len(study.problems) - len(names)
        if names:
            at = f" with {study.sim_config.point}" * bool(study.prefix)
            yield f"not in the baseline{at}, so their speed is not checked: {', '.join(names)}"
    if not checked and any(study.problems for study in studies):
        raise SetupError(f"{path}: has none of these problems, so no speed would be checked")


def _problems(args: argparse.Namespace, device: Device) -> list[Problem | Refused]:
    space = read_flags({name: ",".join(given) for name in (*SHAPE, *SETTINGS) if (given := getattr(args, name))})
    entries = picked(limited(_entries(args, space, device)), args.only, args.skip)
    return list(resolved(entries, Overrides(choices(space), args.operation, args.batch, usual_layout(device))))


def _entries(args: argparse.Namespace, space: Space, device: Device) -> Iterator[Entry]:
    if args.baseline and not (args.network or args.files or space or args.operation):
        yield from read_source(args.baseline, None, args.out)
    elif not (args.network or args.files):
        if not (space or args.operation):
            raise SetupError("give --network NAME, --from FILE, or flags such as --operation=conv2d --h=8:32:8")
        yield from flag_drafts(space, args.operation)
    elif shape := [name for name in SHAPE if name in space]:
        hint = "; --batch replaces their batch" if shape[0] == "n" else ""
        raise SetupError(f"--{shape[0]}: --network and --from bring their own shapes{hint}")
    for name in args.network:
        yield from NETWORKS[name]()
    for path in args.files:
        is_model = is_model_file(path) and not path.is_dir()
        yield from read_layers(path, device) if is_model else read_source(path, args.operation, args.out)


def _runnable(entry: Problem | Refused, device: Device, simulated: bool) -> Problem | Refused:
    if isinstance(entry, Refused):
        return entry
    cause = refusal_of(device, entry.job)
    try:
        if simulated:
            check_memory(entry.job, simulated)
    except JobError as error:
        cause = cause or str(error)
    return Refused(entry.name, entry.origin, cause) if cause else entry


def _emit(entries: Mapping[str, Problem | Refused], args: argparse.Namespace) -> int:
    problems = {name: entry for name, entry in entries.items() if isinstance(entry, Problem)}
    for name, entry in entries.items():
        if isinstance(entry, Refused):
            print_problem(name, Result(name, invalid=entry.message))
    if problems:
        _refuse_to_overwrite(emitted_paths(problems, args.emit), problems.values(), args)
        make_folder(args.emit)
        emit(problems, args.emit)
        print(f"job files written to {args.emit}: {len(problems):,}")
    return 2 if len(problems) < len(entries) else 0


def _refuse_to_overwrite(written: Sequence[Path], problems: Iterable[Problem], args: argparse.Namespace) -> None:
    targets = {path.resolve() for path in written}
    tensors = [problem.file.tensors for problem in problems if problem.file]
    below = [Path(problem.origin) for problem in problems if problem.origin.lower().endswith(".toml")]
    for source in filter(None, (args.baseline, *args.files, *tensors, *below)):
        if targets.intersection([source.resolve(), *source.resolve().parents]):
            raise SetupError(f"{source} is an input, and the run would overwrite it; write elsewhere")


def _batch(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= _LARGEST_BATCH):
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 to {_LARGEST_BATCH:,}, not {text!r}")
    return int(text)


def _margin(text: str) -> float:
    with suppress(JobError):
        if (percent := real(text.removesuffix("%"))) >= 0:
            return percent
    raise argparse.ArgumentTypeError(f"must be a percentage of 0 or more, not {text!r}")


def _clock(text: str) -> float:
    try:
        if 1e-3 <= real(text) <= 1e6:
            return real(text)
    except JobError:
        pass
    raise argparse.ArgumentTypeError(f"must be a number of MHz from 0.001 to 1000000, not {text!r}")
