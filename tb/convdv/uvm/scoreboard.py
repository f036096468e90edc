"""Checks each job as it ends against the golden model."""

import time
from collections.abc import Callable

from cocotb.triggers import Event
from pyuvm import uvm_component, uvm_scoreboard, uvm_subscriber

from convdv_golden import compute

from ..cases import Case
from ..mismatch import against_expect, compare
from ..results import Failure, Result
from .items import Observation


class Scoreboard(uvm_scoreboard):
    """`failed` is set at the first failure. Nothing after it counts, since the device's state is then unknown."""

    def __init__(self, name: str, parent: uvm_component, report: Callable[[Result], None]) -> None:
        super().__init__(name, parent)
        self._report = report
        self._pending: tuple[Case, float] | None = None
        self.failed = Event()
        self.observations = uvm_subscriber.uvm_AnalysisImp("observations", self, self._check)

    def expect(self, case: Case) -> None:
        assert self._pending is None, f"{self._pending[0].name} was never checked"
        self._pending = case, time.perf_counter()

    def _check(self, seen: Observation) -> None:
        if self.failed.is_set():
            return
        assert self._pending, f"the monitor reported between jobs: {seen.failure}"
        (case, start), self._pending = self._pending, None
        failure = seen.failure or _mismatch(case, seen)
        seconds = time.perf_counter() - start
        self._report(Result(case.name, failure, figures=seen.figures, seconds=seconds, outputs=seen.outputs))
        if failure:
            self.failed.set()


def _mismatch(case: Case, seen: Observation) -> Failure | None:
    golden = compute(case.job, case.inputs)
    found = compare(case.job, golden, seen.outputs, unwritten=seen.unwritten, locate=seen.locate)
    return found or against_expect(case, seen.outputs, seen.locate)
