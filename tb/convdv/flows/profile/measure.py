"""Runs problems on the RTL, each distinct one once."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case, CaseSpec, Conditions
from convdv.core.errors import SetupError
from convdv.device.adapter import adapter_faults
from convdv.device.base import Device
from convdv.files.job_files import FileCase, ParsedJob
from convdv.run.executor import Batch, grouped_by_cycles
from convdv.stimulus.data import inputs_for
from convdv_golden import Job

from .problem import Problem


class _RandomCase(NamedTuple):
    """Has the inputs that the job's file would have."""

    name: str
    job: Job

    def load(self, device: Device) -> Case:
        return Case(self.name, self.job, inputs_for(self.job, np.random.default_rng(self.job.seed), device))


class Run(NamedTuple):
    case_spec: CaseSpec
    names: Sequence[str]  # of the identical problems that it stands for
    cycles: float  # estimated


def distinct_runs(problems: Mapping[str, Problem], device: Device) -> list[Run]:
    """Longest first, so that no core starts a long one while the others run dry."""
    alike: dict[tuple[Job, ParsedJob | None], list[str]] = {}
    for name, problem in problems.items():
        alike.setdefault((problem.job, problem.file), []).append(name)
    runs = []
    for (job, file), names in alike.items():
        case_spec = FileCase(names[0], file.absolute(), Conditions()) if file else _RandomCase(names[0], job)
        runs.append(Run(case_spec, names, device.estimate(job).cycles))
    return sorted(runs, key=lambda run: -run.cycles)


def predicted(job: Job, device: Device, sim_config: SimConfig) -> int | None:
    """The adapter's cycles for `--estimate`; None if it has none for this job."""
    with adapter_faults(sim_config.device):
        cycles = device.predict_cycles(job, sim_config.point.memory_timing(device.bus_bytes()))
    if cycles is not None and not (isinstance(cycles, Real) and 0 < float(cycles) < math.inf):
        raise SetupError(f"{type(device).__name__}.predict_cycles must return a number above 0 or None, not {cycles!r}")
    return None if cycles is None else math.ceil(cycles)


def batches(runs: Sequence[Run], sim_config: SimConfig, prefix: str = "") -> dict[str, tuple[Batch, Sequence[Run]]]:
    """By folder, each with the runs that it holds."""
    stretches = grouped_by_cycles([run.cycles for run in runs])
    groups = {
        f"sim/{prefix}{number}": runs[indices.start : indices.stop] for number, indices in enumerate(stretches, start=1)
    }
    found = {}
    for folder, group in groups.items():
        request = SimRequest(sim_config, [run.case_spec for run in group], measures_errors=True)
        found[folder] = Batch(folder, request, sum(run.cycles for run in group)), group
    return found
