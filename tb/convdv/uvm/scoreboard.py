"""Checks each job as it ends against the golden model."""

import time
from dataclasses import asdict

from cocotb.triggers import Event
from pyuvm import ConfigDB, uvm_component, uvm_scoreboard, uvm_subscriber

from convdv_golden import compute, error_norms

from ..agents.items import Observation
from ..check.mismatch import against_expect, compare, tolerance, unchecked_outputs
from ..config.channel import Link
from ..core.cases import Case
from ..core.coverpoints import Sample
from ..core.device import Device
from ..core.results import Failure, Result
from ..coverage.functional import bins_hit


class Scoreboard(uvm_scoreboard):
    """`failed` is set at the first failure. Nothing after it counts, since the device's state is then unknown."""

    def __init__(self, name: str, parent: uvm_component, link: Link, device: Device) -> None:
        super().__init__(name, parent)
        self._link, self._request = link, link.request
        self._device = device
        self._pending: tuple[Case, float] | None = None
        self.failed = Event()
        self.failure: Failure | None = None
        self._logged_errors: list[str] = ConfigDB().get(self, "", "logged_errors")
        self.observations = uvm_subscriber.uvm_AnalysisImp("observations", self, self._check)

    def expect(self, case: Case) -> None:
        assert self._pending is None, f"{self._pending[0].name} was never checked"
        self._pending = case, time.perf_counter()

    def _check(self, seen: Observation) -> None:
        if self.failed.is_set():
            return
        assert self._pending, f"the monitor reported between jobs: {seen.failure}"
        (case, start), self._pending = self._pending, None
        failure, metrics = seen.failure, {**seen.metrics, "fill": self._device.estimate(case.job).fill}
        if self._logged_errors:
            failure = Failure("check", self._logged_errors[0])
        if not failure:
            golden = compute(case.job, case.inputs)
            bound = tolerance(self._device, case)
            metrics |= unchecked_outputs(case, golden["out"], bound)
            failure = compare(case.job, golden, seen.outputs, bound, seen.unwritten, seen.locate)
            failure = failure or against_expect(case, seen.outputs, seen.locate)
            if self._request.measures_errors:
                metrics |= asdict(error_norms(golden["out"], seen.outputs["out"]))
        outputs = seen.outputs if failure or self._request.keeps_outputs else {}
        bins = frozenset() if failure else bins_hit(Sample(case.job, seen.outputs, metrics, seen.events), self._device)
        seconds = time.perf_counter() - start
        self._link.send(Result(case.name, failure, None, metrics, seconds, seen.seconds, outputs, bins=bins))
        if failure:
            self.failure = failure
            self.failed.set()
