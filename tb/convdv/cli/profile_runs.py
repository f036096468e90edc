"""How `profile` measures or estimates its problems at each point of the design space, and reports them."""

import argparse
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.core.results import Result
from convdv.device.base import Device
from convdv.files.names import printable
from convdv.files.output_folder import OutputFolder, replacing
from convdv.files.result_files import FORMAT_VERSION, result_entry
from convdv.flows.profile.baseline import Recorded
from convdv.flows.profile.measure import Run, batches, distinct_runs, predicted
from convdv.flows.profile.metrics import Row, Sheet, totals
from convdv.flows.profile.problem import Problem, Refused
from convdv.flows.profile.report_csv import write_csv
from convdv.flows.profile.table import summary, sweep_lines, table_lines
from convdv.run.executor import Batch
from convdv_golden import Job

from .options import make_folder
from .progress import print_problem, progress
from .session import Session, session

_PLOT = "profile.png"


class Study(NamedTuple):
    """The problems at one point. Their names are unique across the points."""

    sim_config: SimConfig
    entries: Mapping[str, Problem | Refused]
    prefix: str = ""  # of those names, if there are several points
    recorded: Recorded | None = None

    @property
    def problems(self) -> dict[str, Problem]:
        return {name: entry for name, entry in self.entries.items() if isinstance(entry, Problem)}


def measure(
    studies: Sequence[Study], out: OutputFolder, table: Path, notes: Sequence[str], args: argparse.Namespace
) -> int:
    positions = {name: position for position, name in enumerate(name for it in studies for name in it.entries)}
    results = _refusals(studies)
    _begin(out, table)
    with session(out, "profile", len(positions), args, **_facts(studies, args)) as running:
        running.caveats += notes
        try:
            for name, result in results.items():
                running.record(positions[name], result)
            for result in _measured(studies, positions, running):
                results[result.name] = result
        finally:  # an interrupted run keeps what it has measured
            sheets = _write_table(studies, results, table, args)
    if any(study.problems for study in studies):
        _report(studies, sheets, args)
        print(f"{running}; results in {args.out}")
    return running.tally.exit_status


def estimate(studies: Sequence[Study], out: OutputFolder, table: Path, args: argparse.Namespace) -> int:
    """Nothing is checked, so nothing passes and there is no results.xml."""
    results = _refusals(studies)
    for study in studies:
        results |= _predictions(study)
    _begin(out, table)
    ordered = [results[name] for study in studies for name in study.entries]
    for result in ordered:
        print_problem(result.name, result)
    jobs = [result_entry(result) | ({} if result.invalid else {"status": "estimated"}) for result in ordered]
    with replacing(out.path / "results.json") as draft:
        document = {"version": FORMAT_VERSION, "estimated": True, **_facts(studies, args), "jobs": jobs}
        draft.write_text(json.dumps(document, indent=1) + "\n")
    sheets, invalid = _write_table(studies, results, table, args), sum(bool(it.invalid) for it in ordered)
    if invalid < len(ordered):
        _report(studies, sheets, args)
        counts = f"{len(ordered) - invalid:,} estimated" + f", {invalid:,} invalid" * bool(invalid)
        print(f"{counts}; nothing was simulated or checked; results in {args.out}")
    return 2 if invalid else 0


def _predictions(study: Study) -> dict[str, Result]:
    device = study.sim_config.load_device()
    if type(device).predict_cycles is Device.predict_cycles:
        raise SetupError(f"--estimate: the adapter {type(device).__name__} has no `predict_cycles(self, job, memory)`")

    @cache
    def result(job: Job) -> Result:
        if (cycles := predicted(job, device, study.sim_config)) is None:
            return Result("", invalid="the adapter's predict_cycles has no estimate for this job")
        return Result("", metrics={"cycles": cycles})

    return {name: replace(result(problem.job), name=name) for name, problem in study.problems.items()}


def _refusals(studies: Sequence[Study]) -> dict[str, Result]:
    entries = (item for study in studies for item in study.entries.items())
    return {name: Result(name, invalid=entry.message) for name, entry in entries if isinstance(entry, Refused)}


def _begin(out: OutputFolder, table: Path) -> None:
    out.begin([_PLOT])
    make_folder(table.parent)
    table.write_text("")  # a wrong path shows now, and not after a long run


def _facts(studies: Sequence[Study], args: argparse.Namespace) -> dict[str, Any]:
    first = studies[0].sim_config
    points = {"points": {study.prefix.rstrip("/"): study.sim_config.point.facts for study in studies}}
    return {"config": first.config, "clock_mhz": args.clock, **(points if len(studies) > 1 else first.point.facts)}


def _measured(studies: Sequence[Study], positions: Mapping[str, int], running: Session) -> Iterator[Result]:
    by_folder: dict[str, tuple[Batch, Sequence[Run], Study, Mapping[str, Problem]]] = {}
    for study in studies:
        runs = distinct_runs(problems := study.problems, study.sim_config.load_device())
        by_folder |= {
            name: (*it, study, problems) for name, it in batches(runs, study.sim_config, study.prefix).items()
        }
    if not (runs := [run for _, own, _, _ in by_folder.values() for run in own]):
        return
    cycles, distinct = (
        sum(run.cycles for run in runs),
        f"{len(runs):,} distinct of {sum(len(it.problems) for it in studies):,}",
    )
    print(f"profile on {_where(studies)}: {distinct}, an estimated {cycles:,.0f} cycles")
    with progress("profile", cycles, "cycles") as advance:
        for batch, index, result in running.simulate([batch for batch, *_ in by_folder.values()]):
            _, own, study, known = by_folder[batch.name]
            at = f" with {study.sim_config.point}" * bool(study.prefix)
            for name in own[index].names:
                alike = replace(result, name=name, outputs={})
                alike = study.recorded.judge(known[name], alike) if study.recorded else alike
                running.record(positions[name], alike, printable(known[name].name + at), quiet=name != result.name)
                yield alike
            running.keep(positions[result.name], result, batch.request, index)
            advance(own[index].cycles)


def _where(studies: Sequence[Study]) -> str:
    first = studies[0].sim_config
    return f"{first.config} at {len(studies):,} points" if len(studies) > 1 else first.label


def _write_table(
    studies: Sequence[Study], results: Mapping[str, Result], table: Path, args: argparse.Namespace
) -> list[Sheet]:
    sheets = []
    for study in studies:
        device = study.sim_config.load_device()
        rows = [_row(it, results[name], device, args.estimate) for name, it in study.entries.items() if name in results]
        sheets.append(Sheet(study.sim_config.point, rows, device.bus_bytes()))
    write_csv(table, sheets, device.config, args.clock, device.counters)
    return sheets


def _row(entry: Problem | Refused, result: Result, device: Device, is_estimate: bool) -> Row | Refused:
    if isinstance(entry, Problem) and not result.invalid:
        stalls = {name: heading for name, heading in device.counters.items() if heading and not is_estimate}
        return Row(entry, result, device.peak_macs(entry.job), stalls, is_estimate)
    return entry if isinstance(entry, Refused) else Refused(entry.name, entry.origin, str(result.invalid))


def _report(studies: Sequence[Study], sheets: Sequence[Sheet], args: argparse.Namespace) -> None:
    print("\n".join(sweep_lines(sheets) if len(sheets) > 1 else table_lines(sheets[0].rows)))
    if any(row.passed for sheet in sheets for row in sheet.rows):
        title = _where(studies) + ", estimated" * args.estimate
        if len(sheets) == 1:
            total = summary(totals(sheets[0].rows), args.clock)
            print(f"{'estimated total' if args.estimate else 'total of what passed'}: {total}")
            title += f": {total}"
        from convdv.flows.profile.plots import plot  # matplotlib is slow to import

        plot(args.out / _PLOT, sheets, title)
