"""What travels between the environment's components."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field

from pyuvm import uvm_sequence_item

from convdv.core.cases import Arrays, Case
from convdv.core.results import Failure
from convdv.harness.job import JobInFlight
from convdv_golden import Job


@dataclass(frozen=True)
class JobTransaction:
    """A job, and what the monitor saw of it. Subscribers get one for each job. Results go by `job.results`."""

    case: Case
    outputs: Arrays = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    failure: Failure | None = None  # found before any comparison; there may then be no outputs
    unwritten: Arrays = field(default_factory=dict)  # true where an element was never written
    locate: Callable[[str, tuple[int, ...]], tuple[int, int]] | None = None  # an element's address and write cycle
    seconds: float = 0  # the real time that the device took
    events: Collection[str] = ()  # the events that a scenario brought about

    @property
    def job(self) -> Job:
        """The job."""
        return self.case.job

    @property
    def inputs(self) -> Arrays:
        """Its input arrays by name."""
        return self.case.inputs


class JobItem(uvm_sequence_item):
    """A job for the driver. If it has a `scenario`, the driver awaits that in place of the adapter's plain run."""

    def __init__(self, case: Case, scenario: Callable[[JobInFlight], Awaitable[None]] | None = None) -> None:
        super().__init__("job")
        self.case = case
        self.scenario = scenario
        self.transaction: JobTransaction | None = None  # the driver fills it in when the job has ended
