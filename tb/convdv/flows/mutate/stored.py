"""Cases on disk, since many simulators run them."""

import pickle
from pathlib import Path
from typing import NamedTuple

from convdv.core.cases import Case, CaseSpec, SequenceRun


class StoredCase(NamedTuple):
    name: str
    path: Path

    def load(self, device: object) -> Case:
        case: Case = pickle.loads(self.path.read_bytes())
        return case


class Trial(NamedTuple):
    """Cases that run in one simulator, from power-up: a chain, two jobs back to back, or a single case."""

    test: str  # empty if the cases are from several tests, with which their names then begin
    cases: tuple[CaseSpec, ...]
    key: str  # a digest, which a change to the test changes too
    cycles: float  # estimated
    turn: float  # the cycles of its test up to its end, so that all tests can advance at one pace


def stored(case: Case | SequenceRun, path: Path) -> CaseSpec:
    if isinstance(case, SequenceRun):
        return case
    path.write_bytes(pickle.dumps(case))
    return StoredCase(case.name, path)
