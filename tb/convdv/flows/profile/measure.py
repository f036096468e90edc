"""Runs problems on the RTL, each distinct one once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from convdv.config.channel import SimRequest
from convdv.core.cases import Case, CaseSpec, Conditions
from convdv.device.base import Device
from convdv.device.job_options import job_for
from convdv.files.job_files import FileCase
from convdv.files.names import printable
from convdv.flows.session import Origin, Session
from convdv.run.batch import Batch, grouped_by_cycles
from convdv.stimulus.data import inputs_for
from convdv_golden import Job

from .baseline import Baseline, RecordedCycles
from .study import Study, designs_label


class _RandomCase(NamedTuple):
    """Makes a case with the inputs that the job's file would have."""

    name: str
    job: Job

    def load(self, device: Device) -> Case:
        job = job_for(device, self.job)
        return Case(self.name, job, inputs_for(job, np.random.default_rng(job.seed), device))


class _Run(NamedTuple):
    """Holds the one case that stands for some identical problems."""

    case_spec: CaseSpec
    names: Sequence[str]  # the names of those problems; the case has the first
    cycles: float  # estimated


class _PlannedBatch(NamedTuple):
    batch: Batch
    runs: Sequence[_Run]  # one for each of its cases
    study: Study
    recorded: RecordedCycles | None


def measure(studies: Sequence[Study], baseline: Baseline | None, session: Session) -> None:
    """Record a result for each entry of the studies. A problem that is slower than the baseline fails."""
    names = [name for study in studies for name in study.entries]
    positions = {name: position for position, name in enumerate(names)}
    for study in studies:
        for refusal in study.refusals:
            session.record(positions[refusal.name], refusal)

    by_folder = {planned.batch.name: planned for study in studies for planned in _plan_batches(study, baseline)}
    runs = [run for planned in by_folder.values() for run in planned.runs]
    if not runs:
        return
    cycles = sum(run.cycles for run in runs)
    counts = f"{len(runs):,} distinct of {sum(len(study.problems) for study in studies):,}"
    session.console.say(f"profile on {designs_label(studies)}: {counts}, an estimated {cycles:,.0f} cycles")

    with session.console.progress("profile", cycles, "cycles") as advance:
        for batch, place, result in session.simulate([planned.batch for planned in by_folder.values()]):
            planned = by_folder[batch.name]
            run = planned.runs[place]
            for name in run.names:
                problem = planned.study.problems[name]
                verdict = replace(result, name=name, outputs={})
                if planned.recorded:
                    verdict = planned.recorded.judge(problem, verdict)
                # Identical problems are shown and saved once. A slowdown is not saved, as its replay would pass.
                is_first = name == result.name
                origin = Origin(batch.request, place) if is_first and result.failure else None
                title = printable(problem.name + planned.study.at_point)
                session.record(positions[name], verdict, title, origin, quiet=not is_first)
            advance(run.cycles)


def _plan_batches(study: Study, baseline: Baseline | None) -> Iterator[_PlannedBatch]:
    recorded = baseline.at(study.sim_config) if baseline else None
    runs = _distinct_runs(study)
    for number, indices in enumerate(grouped_by_cycles([run.cycles for run in runs]), start=1):
        group = [runs[index] for index in indices]
        request = SimRequest(study.sim_config, [run.case_spec for run in group], measures_errors=True)
        batch = Batch(f"sim/{study.prefix}{number}", request, sum(run.cycles for run in group))
        yield _PlannedBatch(batch, group, study, recorded)


def _distinct_runs(study: Study) -> list[_Run]:
    """Return the runs with the longest first, so that no core starts a long one while the others run dry."""
    names_by_identity = defaultdict(list)
    for name, problem in study.problems.items():
        names_by_identity[problem.identity].append(name)

    device = study.sim_config.load_device()
    runs = []
    for (job, file), names in names_by_identity.items():
        case_spec = FileCase(names[0], file.absolute(), Conditions()) if file else _RandomCase(names[0], job)
        runs.append(_Run(case_spec, names, device.estimate(job).cycles))
    return sorted(runs, key=lambda run: -run.cycles)
