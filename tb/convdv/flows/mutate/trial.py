"""Trials: the units of a test that mutants meet. Their cases lie on disk, since many simulators run them."""

import pickle
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from convdv.core.cases import Case, CaseSpec, SequenceRun
from convdv.device.base import Device
from convdv.device.job_options import job_for


class Trial(NamedTuple):
    """Holds cases that run in one simulator, from power-up: a chain, two jobs back to back, or a single case."""

    test: str  # empty if the cases are from several tests, with which their names then begin
    cases: tuple[CaseSpec, ...]
    key: str  # a digest, which a change to the test changes too
    cycles: float  # estimated
    # Trials run in the order of this: the cycles of its test up to its end, so that all tests advance at one pace.
    due: float


class StoredCase(NamedTuple):
    """Stands for a case in a file."""

    name: str
    path: Path

    def load(self, device: Device) -> Case:
        case: Case = pickle.loads(self.path.read_bytes())
        return replace(case, job=job_for(device, case.job))


def store(case: Case | SequenceRun, path: Path) -> CaseSpec:
    """Write a case to `path`, and return what stands for it. A sequence is small, and stands for itself."""
    if isinstance(case, SequenceRun):
        return case
    path.write_bytes(pickle.dumps(case))
    return StoredCase(case.name, path)
