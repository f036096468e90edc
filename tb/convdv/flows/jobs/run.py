"""Runs job files on the RTL or on the reference, and saves what they give: `convdv run`."""

import glob
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from convdv.check.mismatch import against_expect, mostly_unchecked, unchecked_expect
from convdv.config.channel import SimRequest
from convdv.core.errors import SetupError
from convdv.core.memory_need import TOO_LARGE
from convdv.core.results import Result
from convdv.device.base import Device
from convdv.device.reference import expected_results
from convdv.files.job_files import FileCase, ParsedJob, parse_job
from convdv.files.output_folder import OutputFolder, refuse_to_overwrite, replacing, simulator_files
from convdv.flows.session import Origin, RunOptions, Session, check_sim_config, open_session
from convdv.run.batch import Batch, grouped_by_cycles
from convdv.simulators.choice import build_spec
from convdv_golden import JobError

from .preparation import JobSettings, PreparedJob, on_replayed_config, prepare_job

_Files = Mapping[str, ParsedJob | JobError]  # by name
_Verdicts = Iterator[tuple[PreparedJob, Result]]


def run_job_files(paths: Mapping[str, Path], settings: JobSettings, out: OutputFolder, options: RunOptions) -> Session:
    """Run job files, given by name, and return the ended session. A bad job is a result, and the others still run."""
    settings = on_replayed_config(settings, paths.values())
    sim_config = settings.sim_config
    check_sim_config(sim_config, settings.simulates)
    build_spec(sim_config)  # a wrong flag is one error, and not one for each job
    device = sim_config.load_device()
    files = {name: _parsed(path, device) for name, path in paths.items()}
    _begin(paths, files, out, settings.simulates)

    console = options.console
    with open_session(out, "run", len(files), sim_config, options) as session:
        jobs = list(_prepared(files, settings, session))
        verdicts = _on_rtl(jobs, device, session) if settings.simulates else _on_reference(jobs, device, session)
        with console.progress("run", len(jobs)) as advance:
            for job, result in verdicts:
                _save_arrays(job.case, result, out.path)
                if result.status == "passed":
                    cycles = f": {result.metrics['cycles']:,} cycles" if result.metrics else ""
                    console.say(f"PASS {result.name}{cycles}")
                advance(1)
    if jobs:
        console.say(f"{session.summary}; results in {out.path}")
    return session


def _parsed(path: Path, device: Device) -> ParsedJob | JobError:
    try:
        return parse_job(path, device)
    except JobError as error:
        return error


def _begin(paths: Mapping[str, Path], files: _Files, out: OutputFolder, simulates: bool) -> None:
    """Claim the files that the run writes, unless one of them is an input."""
    written = [f"{name}.npz" for name in paths]
    tensors = [file.tensors for file in files.values() if isinstance(file, ParsedJob)]
    doomed = [*(out.path / name for name in written), *out.failures]
    refuse_to_overwrite([*paths.values(), *tensors], doomed, f"choose another --out than {out.path}")
    claims = [glob.escape(name) for name in written]
    if simulates:
        claims += simulator_files()
    out.begin(claims)


def _prepared(files: _Files, settings: JobSettings, session: Session) -> Iterator[PreparedJob]:
    """Yield the jobs that can run, and record the others as invalid."""
    for position, (name, file) in enumerate(files.items()):
        if isinstance(file, JobError):
            session.record(position, Result(name, invalid=str(file)))
            continue
        try:
            job = prepare_job(position, name, file, settings, session.console)
        except (JobError, SetupError) as error:
            session.record(position, Result(name, invalid=str(error)))
        except MemoryError:
            session.record(position, Result(name, invalid=f"{file.path}: {TOO_LARGE}"))
        else:
            yield job


def _on_reference(jobs: Sequence[PreparedJob], device: Device, session: Session) -> _Verdicts:
    for job in jobs:
        try:
            result = _computed(job.case, device)
        except MemoryError:
            result = Result(job.case.name, invalid=f"{job.case.file.path}: {TOO_LARGE}")
        session.record(job.position, result)
        yield job, result


def _computed(file_case: FileCase, device: Device) -> Result:
    start = time.perf_counter()
    case = file_case.load(device)
    outputs = expected_results(device, case.job, case.inputs)
    failure = against_expect(case, outputs) or unchecked_expect(device, case)
    return Result(case.name, failure, seconds=time.perf_counter() - start, outputs=outputs)


def _on_rtl(jobs: Sequence[PreparedJob], device: Device, session: Session) -> _Verdicts:
    """Simulate the jobs, and yield each with its verdict."""
    for job in jobs:  # a replay chooses its own simulator
        session.facts.update(job.sim_config.sim_facts)
    groups = _groups_by_folder(jobs)
    batches = [Batch(folder, _request(group), _cycles(group)) for folder, group in groups.items()]
    for batch, place, result in session.simulate(batches):
        group = groups[batch.name]
        job = group[0] if group[0].is_replay else group[place]
        # A replay has one verdict: its own, or that of the job before it that failed.
        is_of_earlier_job = place < len(job.earlier)
        if result.is_step or (is_of_earlier_job and result.status == "passed"):
            continue
        is_of_another_job = is_of_earlier_job or result.is_of_a_partner
        result = replace(result, name=job.case.name, outputs={} if is_of_another_job else result.outputs)
        origin = Origin(batch.request, place) if result.failure else None  # a wide bound leaves nothing to debug
        verdict = _held_to_its_bounds(result, job.case, device)
        session.record(job.position, verdict, origin=origin)
        yield job, verdict


def _groups_by_folder(jobs: Sequence[PreparedJob]) -> dict[str, list[PreparedJob]]:
    """Return the jobs of each simulator by its folder, the longest first.

    Jobs share simulators, but for replays. With waves they all share one, so that there is one file.
    """
    sharing = [job for job in jobs if not job.is_replay]
    cycles = [0 if job.sim_config.waves else job.cycles for job in sharing]
    groups = [[sharing[index] for index in indices] for indices in grouped_by_cycles(cycles)]
    groups += [[job] for job in jobs if job.is_replay]
    if len(groups) == 1:
        return {"": groups[0]}
    groups.sort(key=_cycles, reverse=True)
    return {f"sim/{number}": group for number, group in enumerate(groups, start=1)}


def _cycles(group: Sequence[PreparedJob]) -> float:
    return sum(job.cycles for job in group)


def _request(group: Sequence[PreparedJob]) -> SimRequest:
    earlier = group[0].earlier
    cases = [*earlier, *(job.case for job in group)]
    return SimRequest(group[0].sim_config, cases, keeps_outputs=True, most_failures=1 if earlier else None)


def _held_to_its_bounds(result: Result, case: FileCase, device: Device) -> Result:
    """Return the result as a failure if it passed with most of its outputs, or of its `expect`, unchecked."""
    if result.status != "passed":
        return result
    failure = mostly_unchecked(result.metrics)
    if not failure and case.file.job.get("compare", "exact") == "bound":
        failure = unchecked_expect(device, case.load(device))
    return replace(result, failure=failure)


def _save_arrays(case: FileCase, result: Result, out: Path) -> None:
    if not result.outputs:
        return
    arrays: dict[str, Any] = dict(result.outputs)
    if case.file.tensors is None:  # the inputs are random, and a seed's values may change between releases
        arrays = case.file.load().inputs | arrays
    path = out / f"{case.name}.npz"
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)
