"""Run job files, or every *.toml below a folder."""

import argparse
import glob
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from convdv.check.mismatch import against_expect, mostly_unchecked, unchecked_expect
from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig, state_seed
from convdv.core.cases import Case, Conditions
from convdv.core.errors import SetupError, note
from convdv.core.memory_need import TOO_LARGE, check_memory
from convdv.core.results import Result
from convdv.device.base import Device, refusal_of
from convdv.device.reference import expected_results
from convdv.files.job_files import FileCase, ParsedJob, find_job_files, parse_job, stalled
from convdv.files.output_folder import OutputFolder, output_folder, replacing, simulator_files
from convdv.files.replay import read_replay
from convdv.run.executor import Batch, grouped_by_cycles
from convdv.run.points import check_point
from convdv.simulators.choice import build_spec
from convdv_golden import JobError, job_keys, located, make_job

from .options import add_run_options, check_run_options, sim_config_from
from .progress import progress
from .session import Session, session

_Files = Mapping[str, ParsedJob | JobError]  # by name


class _Run(NamedTuple):
    """A job file that can run, and the simulator that it needs."""

    position: int
    case_spec: FileCase
    sim_config: SimConfig
    after: tuple[FileCase, ...] | None  # for a replay, which gets a simulator of its own
    cycles: float  # estimated


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("jobs", nargs="+", type=Path, metavar="JOB", help="a job file, or a folder of them")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: out/run")
    add_run_options(parser)


def main(args: argparse.Namespace) -> int:
    with output_folder(args.out or _default_out(args.jobs)) as out:
        paths = find_job_files(args.jobs, out.path)
        if args.param and not args.config:
            args.config = _replayed_config(paths.values())
        check_run_options(args)
        # First, since the adapter may register formats. And a wrong flag is one error, not one a job.
        build_spec(sim_config_from(args))
        sim_config_from(args).load_device()
        files = {name: _parsed(path) for name, path in paths.items()}
        _refuse_to_overwrite(paths, files, out)
        out.begin([*(f"{glob.escape(name)}.npz" for name in files), *simulator_files() * (args.on == "rtl")])
        with session(out, "run", len(files), args) as running:
            device = sim_config_from(args).load_device()
            runs = list(_runnable(files, args, running))
            for run in runs if args.on == "rtl" else ():  # a replay chooses its own
                running.facts.update(run.sim_config.sim_facts)
            results = _on_rtl(runs, device, running) if args.on == "rtl" else _on_golden(runs, device, running)
            with progress("run", len(runs)) as advance:
                for run, result in results:
                    _save_arrays(run.case_spec, result, out.path)
                    if result.status == "passed":
                        cycles = f": {result.metrics['cycles']:,} cycles" if result.metrics else ""
                        print(f"PASS {result.name}{cycles}")
                    advance(1)
    if runs:
        print(f"{running}; results in {out.path}")
    return running.tally.exit_status


def _default_out(jobs: list[Path]) -> Path:
    """A replay must not clear the failure that it replays."""
    folders = (Path("out/run" if number == 1 else f"out/run-{number}") for number in count(1))
    return next(out for out in folders if not any(job.resolve().is_relative_to(out.resolve()) for job in jobs))


def _replayed_config(paths: Iterable[Path]) -> str | None:
    """The one that all the jobs are replays on, if any. Parameters must suit it, and need not suit the default."""
    configs = set()
    for path in paths:
        with suppress(SetupError):  # reported with the results
            configs.add(replay.sim_config.config if (replay := read_replay(path)) else None)
    return configs.pop() if len(configs) == 1 else None


def _parsed(path: Path) -> ParsedJob | JobError:
    try:
        return parse_job(path)
    except JobError as error:  # reported with the results, since the other jobs still run
        return error


def _refuse_to_overwrite(paths: Mapping[str, Path], files: _Files, out: OutputFolder) -> None:
    doomed = {path.resolve() for path in (*(out.path / f"{name}.npz" for name in files), *out.failures)}
    for name, path in paths.items():
        tensors = file.tensors if isinstance(file := files[name], ParsedJob) else None
        for source in filter(None, (path, tensors)):
            if doomed.intersection([source.resolve(), *source.resolve().parents]):
                raise SetupError(
                    f"{source} is an input, and the run would overwrite it; choose another --out than {out.path}"
                )


def _runnable(files: _Files, args: argparse.Namespace, running: Session) -> Iterator[_Run]:
    for position, (name, file) in enumerate(files.items()):
        if isinstance(file, JobError):
            running.record(position, Result(name, invalid=str(file)))
            continue
        try:
            run = _prepared(position, name, file, args)
        except (JobError, SetupError) as error:
            running.record(position, Result(name, invalid=str(error)))
        except MemoryError:
            running.record(position, Result(name, invalid=f"{file.path}: {TOO_LARGE}"))
        else:
            yield run


def _prepared(position: int, name: str, file: ParsedJob, args: argparse.Namespace) -> _Run:
    """Everything that can be wrong with a job shows here, before a simulator starts."""
    path, job, tensors = file
    with located(path):
        check_memory(job, simulated=args.on == "rtl")
    for notice in file.load().notices if tensors else ():
        print(f"note: {notice}", file=sys.stderr)
    replay, given = read_replay(path), sim_config_from(args)
    sim_config, conditions, after = SimConfig(), Conditions(), None
    if replay:
        sim_config, conditions, after = replay.sim_config, replay.conditions, tuple(map(_earlier, replay.after))
    if args.stalls is not None:
        sim_config, conditions = replace(sim_config, state_seed=state_seed(args.stalls)), stalled(name, args.stalls)
    if args.config and given.config != sim_config.config:  # a replay's parameters go with its own configuration
        sim_config = replace(sim_config, config=given.config, point=replace(sim_config.point, parameters=()))
    sim_config = replace(sim_config.with_sources_of(given), point=given.point.over(sim_config.point), waves=args.waves)
    sim_config = replace(sim_config, sim=args.sim or sim_config.sim)
    if job.own and args.on == "rtl":  # its tensors may depend on the configuration, which a replay chooses
        sim_config.load_device()
        file = file._replace(job=(job := make_job(**job_keys(job))))
    cycles = 0.0
    if args.on == "rtl":
        if replay and (doubt := replay.check_sources(given, path)):
            note(doubt)
        if replay:
            check_point(sim_config)
        if conditions.recorded_cycles and sim_config.departure:
            note(f"{path}: its recorded cycles do not apply with {sim_config.departure}, so its speed is not checked")
        device = sim_config.load_device()
        if refusal := refusal_of(device, job, file.load().inputs if job.per_channel else None):
            raise JobError(f"{path}: {refusal}")
        cycles = device.estimate(job).cycles
    return _Run(position, FileCase(name, file.absolute(), conditions), sim_config, after, cycles)


def _earlier(path: Path) -> FileCase:
    file = parse_job(path)
    file.load()  # wrong arrays show now, and not in the simulator
    replay = read_replay(path)
    return FileCase(path.stem, file.absolute(), replay.conditions if replay else Conditions())


def _on_golden(runs: list[_Run], device: Device, running: Session) -> Iterator[tuple[_Run, Result]]:
    for run in runs:
        try:
            result = _computed(run.case_spec, device)
        except MemoryError:
            result = Result(run.case_spec.name, invalid=f"{run.case_spec.file.path}: {TOO_LARGE}")
        running.record(run.position, result)
        yield run, result


def _computed(case_spec: FileCase, device: Device) -> Result:
    start, loaded = time.perf_counter(), case_spec.file.load()
    outputs = expected_results(device, loaded.job, loaded.inputs)
    case = Case(case_spec.name, loaded.job, loaded.inputs, loaded.expect)
    failure = against_expect(case, outputs) or unchecked_expect(device, case)
    return Result(case_spec.name, failure, seconds=time.perf_counter() - start, outputs=outputs)


def _on_rtl(runs: list[_Run], device: Device, running: Session) -> Iterator[tuple[_Run, Result]]:
    """Jobs share simulators, but for replays. With waves they all share one, so that there is one file."""
    shared = [run for run in runs if run.after is None]
    cycles = [0 if run.sim_config.waves else run.cycles for run in shared]
    groups = [[shared[index] for index in indices] for indices in grouped_by_cycles(cycles)]
    groups += [[run] for run in runs if run.after is not None]
    groups.sort(key=lambda group: -sum(run.cycles for run in group))
    by_folder = {"" if len(groups) == 1 else f"sim/{number}": group for number, group in enumerate(groups, start=1)}
    batches = [Batch(name, _request(group), sum(run.cycles for run in group)) for name, group in by_folder.items()]
    for batch, index, result in running.simulate(batches):
        group = by_folder[batch.name]
        # A replay has one verdict: its own, or that of the job before it that failed.
        is_earlier = index < len(group[0].after or ())
        if result.is_step or (is_earlier and result.status == "passed"):
            continue
        run = group[0 if group[0].after else index]
        result = replace(result, name=run.case_spec.name, outputs={} if is_earlier else result.outputs)
        verdict = _held_to_its_bounds(result, run.case_spec, device)
        running.record(run.position, verdict)
        running.keep(run.position, result, batch.request, index)  # a wide bound leaves nothing to debug
        yield run, verdict


def _held_to_its_bounds(result: Result, case_spec: FileCase, device: Device) -> Result:
    """Return the result as a failure if it passed with most of its outputs, or of its `expect`, unchecked."""
    if result.status != "passed":
        return result
    failure = mostly_unchecked(result.metrics)
    if not failure and case_spec.file.job.compare == "bound":
        failure = unchecked_expect(device, case_spec.load(device))
    return replace(result, failure=failure)


def _request(group: list[_Run]) -> SimRequest:
    earlier = group[0].after or ()
    cases = [*earlier, *(run.case_spec for run in group)]
    return SimRequest(group[0].sim_config, cases, keeps_outputs=True, most_failures=1 if earlier else None)


def _save_arrays(case_spec: FileCase, result: Result, out: Path) -> None:
    if result.outputs:
        path = out / f"{case_spec.name}.npz"
        arrays: dict[str, Any] = dict(result.outputs)
        if case_spec.file.tensors is None:  # a seed's values may change between releases
            arrays = case_spec.file.load().inputs | arrays
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, **arrays)
