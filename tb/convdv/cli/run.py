"""Run job files, or every *.toml below a folder."""

import argparse
import sys
import time
from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from convdv_golden import JobError, compute, load_job, read_job

from ..cases import Case, Conditions
from ..debug.keep import clear_failures, keep
from ..errors import SetupError
from ..job_files import FileRecipe, find_job_files, stalled
from ..mismatch import against_expect
from ..replay import read_replay
from ..result_files import write_results
from ..results import Result, exit_status
from ..sim.bench import Bench, state_seed
from ..sim.channel import Order
from ..sim.executor import Batch, grouped_by_cycles, run_batches
from .debug import debug_failures
from .options import add_device_options, add_worker_options, bench_from, make_folder, whole_number
from .progress import print_problem, progress, tally


class _Run(NamedTuple):
    """A job file that can run, and the simulator that it needs."""

    recipe: FileRecipe
    bench: Bench
    after: tuple[FileRecipe, ...] | None  # for a replay, which gets a simulator of its own
    cycles: float  # estimated


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("jobs", nargs="+", type=Path, metavar="JOB", help="a job file, or a folder of them")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: out/run")
    parser.add_argument("--on", type=str.lower, choices=("rtl", "golden"), default="rtl", help="what computes")
    add_device_options(parser)
    parser.add_argument("--stalls", type=whole_number, metavar="SEED", help="random bus timing and addresses")
    parser.add_argument("--waves", action="store_true", help="write waves.fst")
    add_worker_options(parser)


def main(args: argparse.Namespace) -> int:
    args.out = args.out or _default_out(args.jobs)
    files = find_job_files(args.jobs, args.out)
    _refuse_to_overwrite(files, args.out)
    bench_from(args).build_spec()  # a wrong flag is one error, and not one a job
    results: dict[str, Result] = {}
    runs = []
    for name, path in files.items():
        try:
            runs.append(_prepared(name, path, args))
        except (JobError, SetupError) as error:
            results[name] = Result(name, invalid=str(error))
            print_problem(name, results[name])
    make_folder(args.out)
    clear_failures(args.out)
    write_results(args.out, "run", [], len(files))

    try:
        ended = _on_rtl(runs, args) if args.on == "rtl" else _on_golden(runs)
        with progress("run", len(runs)) as advance, closing(ended):
            for run, result in ended:
                _save_arrays(run.recipe, result, args.out)
                print_problem(result.name, result)
                if not result.failure:
                    print(f"PASS {result.name}" + (f": {result.figures['cycles']:,} cycles" if result.figures else ""))
                results[result.name] = replace(result, outputs={})
                advance()
    finally:
        ordered = [results[name] for name in files if name in results]
        write_results(args.out, "run", ordered, len(files))
    debug_failures(ordered, args)
    if runs:
        print(f"{tally(ordered)}; results in {args.out}")
    return exit_status(ordered)


def _default_out(jobs: list[Path]) -> Path:
    """A replay must not clear the failure that it replays."""
    folders = (Path("out/run" if number == 1 else f"out/run-{number}") for number in count(1))
    return next(out for out in folders if not any(job.resolve().is_relative_to(out.resolve()) for job in jobs))


def _refuse_to_overwrite(files: Mapping[str, Path], out: Path) -> None:
    written = {(out / f"{name}.npz").resolve() for name in files} | {(out / "results.json").resolve()}
    for path in files.values():
        try:
            tensors = read_job(path)[1]
        except JobError:  # reported later; its tensors most likely have its own name
            tensors = path.with_suffix(".npz") if path.with_suffix(".npz").exists() else None
        for source in filter(None, (path, tensors)):
            if source.resolve() in written or source.resolve().is_relative_to((out / "failures").resolve()):
                raise SetupError(
                    f"{source} is an input, and the run would overwrite it; choose another --out than {out}"
                )


def _prepared(name: str, path: Path, args: argparse.Namespace) -> _Run:
    """Everything that can be wrong with a job shows here, before a simulator starts."""
    loaded, replay = load_job(path), read_replay(path)
    for notice in loaded.notices:
        print(f"note: {notice}", file=sys.stderr)
    bench, conditions, after = Bench(), Conditions(), None
    if replay:
        bench, conditions, after = replay.bench, replay.conditions, tuple(map(_earlier, replay.after))
    if args.stalls is not None:
        bench, conditions = replace(bench, state_seed=state_seed(args.stalls)), stalled(name, args.stalls)
    given = bench_from(args)
    bench = replace(bench.with_sources_of(given), config=(given if args.config else bench).config, waves=args.waves)
    cycles = 0.0
    if args.on == "rtl":
        device = bench.load_device()
        if refusal := device.refusal(loaded.job):
            raise JobError(f"{path}: {refusal}")
        cycles = device.estimate(loaded.job).cycles
    return _Run(FileRecipe(name, path.resolve(), conditions), bench, after, cycles)


def _earlier(path: Path) -> FileRecipe:
    load_job(path)
    replay = read_replay(path)
    return FileRecipe(path.stem, path.resolve(), replay.conditions if replay else Conditions())


def _on_golden(runs: list[_Run]) -> Generator[tuple[_Run, Result], None, None]:
    for run in runs:
        start, loaded = time.perf_counter(), load_job(run.recipe.path)
        outputs = compute(loaded.job, loaded.inputs)
        failure = against_expect(Case(run.recipe.name, loaded.job, loaded.inputs, loaded.expect), outputs)
        yield run, Result(run.recipe.name, failure, seconds=time.perf_counter() - start, outputs=outputs)


def _on_rtl(runs: list[_Run], args: argparse.Namespace) -> Generator[tuple[_Run, Result], None, None]:
    """Jobs share simulators, but for replays. With waves they all share one, so that there is one file."""
    shared = [run for run in runs if run.after is None]
    cycles = [0 if run.bench.waves else run.cycles for run in shared]
    groups = [[shared[place] for place in places] for places in grouped_by_cycles(cycles)]
    groups += [[run] for run in runs if run.after is not None]
    groups.sort(key=lambda group: -sum(run.cycles for run in group))
    by_folder = {"" if len(groups) == 1 else f"sim/{number}": group for number, group in enumerate(groups, start=1)}
    batches = [Batch(folder, _order(group)) for folder, group in by_folder.items()]
    with closing(run_batches(batches, args.out, args.workers, args.scheduler)) as ended:
        for batch, results in ended:
            group = by_folder[batch.name]
            # A replay has one verdict: its own, or that of the job before it that failed.
            for run, place in zip(group, range(len(results))[-len(group) :], strict=True):
                result = replace(results[place], name=run.recipe.name)
                if result.failure:
                    result = keep(result, batch.order, place, args.out)
                yield run, result if batch.order.recipes[place] == run.recipe else replace(result, outputs={})


def _order(group: list[_Run]) -> Order:
    earlier = group[0].after or ()
    recipes = [*earlier, *(run.recipe for run in group)]
    return Order(group[0].bench, recipes, keeps_outputs=True, most_failures=1 if earlier else None)


def _save_arrays(recipe: FileRecipe, result: Result, out: Path) -> None:
    path = out / f"{recipe.name}.npz"
    path.unlink(missing_ok=True)
    if result.outputs:
        arrays: dict[str, Any] = dict(result.outputs)
        if read_job(recipe.path)[1] is None:  # a seed's values may change between releases
            arrays = load_job(recipe.path).inputs | arrays
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, **arrays)
