"""Run job files, or every *.toml below a folder."""

import argparse
import glob
import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from convdv_golden import JobError, compute, load_job, read_job
from convdv_golden.errors import located

from ..cases import Case, Conditions
from ..errors import SetupError, note
from ..job_files import FileRecipe, find_job_files, stalled
from ..memory_need import TOO_LARGE, check_memory
from ..mismatch import against_expect
from ..output_folder import OutputFolder, output_folder, replacing, simulator_files
from ..replay import read_replay
from ..results import Result
from ..sim.bench import Bench, state_seed
from ..sim.channel import Order
from ..sim.executor import Batch, grouped_by_cycles
from .options import add_device_options, add_worker_options, bench_from, whole_number
from .progress import progress
from .session import Session, session


class _Run(NamedTuple):
    """A job file that can run, and the simulator that it needs."""

    position: int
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
    with output_folder(args.out or _default_out(args.jobs)) as out:
        files = find_job_files(args.jobs, out.path)
        _refuse_to_overwrite(files, out)
        bench_from(args).build_spec()  # a wrong flag is one error, and not one a job
        out.begin([*(f"{glob.escape(name)}.npz" for name in files), *simulator_files() * (args.on == "rtl")])
        with session(out, "run", len(files), args) as running:
            runs = list(_runnable(files, args, running))
            with progress("run", len(runs)) as advance:
                for run, result in _on_rtl(runs, running) if args.on == "rtl" else _on_golden(runs, running):
                    _save_arrays(run.recipe, result, out.path)
                    if result.status == "passed":
                        cycles = f": {result.figures['cycles']:,} cycles" if result.figures else ""
                        print(f"PASS {result.name}{cycles}")
                    advance()
    if runs:
        print(f"{running.tally}; results in {out.path}")
    return running.tally.exit_status


def _default_out(jobs: list[Path]) -> Path:
    """A replay must not clear the failure that it replays."""
    folders = (Path("out/run" if number == 1 else f"out/run-{number}") for number in count(1))
    return next(out for out in folders if not any(job.resolve().is_relative_to(out.resolve()) for job in jobs))


def _refuse_to_overwrite(files: Mapping[str, Path], out: OutputFolder) -> None:
    doomed = {path.resolve() for path in (*(out.path / f"{name}.npz" for name in files), *out.failures)}
    for path in files.values():
        try:
            tensors = read_job(path)[1]
        except JobError:  # reported later
            tensors = None
        for source in filter(None, (path, tensors)):
            if doomed.intersection([source.resolve(), *source.resolve().parents]):
                raise SetupError(
                    f"{source} is an input, and the run would overwrite it; choose another --out than {out.path}"
                )


def _runnable(files: Mapping[str, Path], args: argparse.Namespace, running: Session) -> Iterator[_Run]:
    for position, (name, path) in enumerate(files.items()):
        try:
            run = _prepared(position, name, path, args)
        except (JobError, SetupError) as error:
            running.record(position, Result(name, invalid=str(error)))
        except MemoryError:
            running.record(position, Result(name, invalid=f"{path}: {TOO_LARGE}"))
        else:
            yield run


def _prepared(position: int, name: str, path: Path, args: argparse.Namespace) -> _Run:
    """Everything that can be wrong with a job shows here, before a simulator starts."""
    job, tensors = read_job(path)
    with located(path):
        check_memory(job, simulated=args.on == "rtl")
    for notice in load_job(path).notices if tensors else ():
        print(f"note: {notice}", file=sys.stderr)
    bench, conditions, after, replay, given = Bench(), Conditions(), None, read_replay(path), bench_from(args)
    if replay:
        bench, conditions, after = replay.bench, replay.conditions, tuple(map(_earlier, replay.after))
    if args.stalls is not None:
        bench, conditions = replace(bench, state_seed=state_seed(args.stalls)), stalled(name, args.stalls)
    bench = replace(bench.with_sources_of(given), config=(given if args.config else bench).config, waves=args.waves)
    cycles = 0.0
    if args.on == "rtl":
        if replay and (doubt := replay.check_sources(given, path)):
            note(doubt)
        device = bench.load_device()
        if refusal := device.refusal(job):
            raise JobError(f"{path}: {refusal}")
        cycles = device.estimate(job).cycles
    return _Run(position, FileRecipe(name, path.resolve(), conditions), bench, after, cycles)


def _earlier(path: Path) -> FileRecipe:
    load_job(path)
    replay = read_replay(path)
    return FileRecipe(path.stem, path.resolve(), replay.conditions if replay else Conditions())


def _on_golden(runs: list[_Run], running: Session) -> Iterator[tuple[_Run, Result]]:
    for run in runs:
        try:
            result = _computed(run.recipe)
        except MemoryError:
            result = Result(run.recipe.name, invalid=f"{run.recipe.path}: {TOO_LARGE}")
        running.record(run.position, result)
        yield run, result


def _computed(recipe: FileRecipe) -> Result:
    start, loaded = time.perf_counter(), load_job(recipe.path)
    outputs = compute(loaded.job, loaded.inputs)
    failure = against_expect(Case(recipe.name, loaded.job, loaded.inputs, loaded.expect), outputs)
    return Result(recipe.name, failure, seconds=time.perf_counter() - start, outputs=outputs)


def _on_rtl(runs: list[_Run], running: Session) -> Iterator[tuple[_Run, Result]]:
    """Jobs share simulators, but for replays. With waves they all share one, so that there is one file."""
    shared = [run for run in runs if run.after is None]
    cycles = [0 if run.bench.waves else run.cycles for run in shared]
    groups = [[shared[place] for place in places] for places in grouped_by_cycles(cycles)]
    groups += [[run] for run in runs if run.after is not None]
    groups.sort(key=lambda group: -sum(run.cycles for run in group))
    by_folder = {"" if len(groups) == 1 else f"sim/{number}": group for number, group in enumerate(groups, start=1)}
    for batch, place, result in running.simulate([Batch(name, _order(group)) for name, group in by_folder.items()]):
        group = by_folder[batch.name]
        # A replay has one verdict: its own, or that of the job before it that failed.
        is_earlier = place < len(group[0].after or ())
        if is_earlier and result.status == "passed":
            continue
        run = group[0 if group[0].after else place]
        result = replace(result, name=run.recipe.name, outputs={} if is_earlier else result.outputs)
        running.record(run.position, result)
        running.keep(run.position, result, batch.order, place)
        yield run, result


def _order(group: list[_Run]) -> Order:
    earlier = group[0].after or ()
    recipes = [*earlier, *(run.recipe for run in group)]
    return Order(group[0].bench, recipes, keeps_outputs=True, most_failures=1 if earlier else None)


def _save_arrays(recipe: FileRecipe, result: Result, out: Path) -> None:
    if result.outputs:
        path = out / f"{recipe.name}.npz"
        arrays: dict[str, Any] = dict(result.outputs)
        if read_job(recipe.path)[1] is None:  # a seed's values may change between releases
            arrays = load_job(recipe.path).inputs | arrays
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, **arrays)
