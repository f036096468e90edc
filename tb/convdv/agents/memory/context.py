"""A job that is in place in memory, and the harness around it."""

from dataclasses import replace

import numpy as np

from convdv.agents.watchdog import cycle_budget, idle_limit
from convdv.core.cases import Case
from convdv.core.timing import BusError
from convdv.device.base import MemoryMappedDevice
from convdv.device.checks import as_run_on, is_checked

from .harness import Harness
from .tensors import Tensors

_SCENARIO_CYCLES = 10_000  # for a scenario's own register accesses


class JobContext:
    """What a scenario works with."""

    def __init__(self, case: Case, device: MemoryMappedDevice, harness: Harness) -> None:
        conditions = replace(case.conditions, timing=harness.point.fixed_in(case.conditions.timing))
        self.case = case = as_run_on(device, replace(case, conditions=conditions))
        self.harness = harness
        harness.memory.check_reads(is_checked(device, "stray_reads"))
        self.tensors = Tensors(case, device, harness.memory, harness.reaches)
        self.job, self.addresses = case.job, self.tensors.addresses
        self.rng = np.random.default_rng(case.conditions.seed)
        self.events: set[str] = set()  # for coverage
        self._budget = cycle_budget(device, case) * (harness.obi_latency or 1)  # OBI's usual latency is 1
        self._idle_limit = idle_limit(device, case)

    def begin(self, error: BusError | None = None, extra_cycles: int = 0) -> None:
        """Put the results' memory back as it was, clear the counters and arm the watchdog."""
        self.harness.end_job()
        self.tensors.restore()
        conditions = self.case.conditions
        own = (extra_cycles + _SCENARIO_CYCLES * bool(conditions.scenario)) * conditions.timing.host_slowdown
        self.harness.begin_job(conditions.timing, conditions.seed, self._budget + own, self._idle_limit, error)

    def note(self, event: str) -> None:
        """For coverage."""
        self.events.add(event)
