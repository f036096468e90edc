"""A case: one job with its data, and everything else that its run depends on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, TypeVar

from numpy.typing import NDArray

from convdv_golden import Job

from .timing import BusTiming

Arrays = Mapping[str, NDArray[Any]]
"""The tensors of a job in logical order, by the keys of `job.inputs` or `job.results`."""


class Predecessor(NamedTuple):
    """Holds enough to work out where the job before had its tensors, whether or not it has run."""

    seed: int
    sizes: Mapping[str, int]


@dataclass(frozen=True)
class Conditions:
    """Holds all that a job's run depends on besides the job and its data. Tensors go by their keys in `Arrays`."""

    seed: int = 0  # the seed of the addresses, of what memory held before, and of a scenario's choices
    timing: BusTiming = field(default_factory=BusTiming)
    alignment: int = 64
    addresses: Mapping[str, int] = field(default_factory=dict)  # fixed, for a replay
    reuses: Predecessor | None = None  # its addresses are taken again, unless `addresses` fixes them
    labels: Mapping[str, str] = field(default_factory=dict)  # names under which tensors outlive this job
    keep: tuple[str, ...] = ()  # labels that earlier jobs left in memory
    scenario: str | None = None  # what is done to the device before the job proper
    recorded_cycles: int | None = None  # which it may not exceed by more than a margin
    sequence: tuple[int, int] | None = None  # for a replay: the seed and number of a sequence that runs the job
    recorded_counts: Mapping[str, int] = field(default_factory=dict)  # metrics that must be just these
    # Partners are jobs that are in flight with this one, and share its timing.
    ahead: tuple["Case", ...] = ()  # those that start before it, in order
    behind: tuple["Case", ...] = ()  # those that start after it
    distance: int = 0  # cycles from the start of the partner before it to its own, if the device has room by then

    @property
    def partners(self) -> tuple["Case", ...]:
        return (*self.ahead, *self.behind)


@dataclass(frozen=True)
class Case:
    """Holds one job with all that is needed to run it again.

    Attributes:
        name: What reports and folders call it.
        job: The job.
        inputs: Its input arrays.
        expect: Results from a job file, to which it is held besides the reference.
        conditions: Its timing, addresses and scenario.
    """

    name: str
    job: Job
    inputs: Arrays
    expect: Arrays = field(default_factory=dict)
    conditions: Conditions = field(default_factory=Conditions)

    def load(self, device: object) -> "Case":
        """Return the case itself, so that it serves as a `CaseSpec`."""
        return self

    def under(self, **conditions: Any) -> "Case":
        """Return the case with some of its conditions changed."""
        return replace(self, conditions=replace(self.conditions, **conditions))

    @property
    def alone(self) -> "Case":
        """The case without its partners."""
        return self.under(ahead=(), behind=()) if self.conditions.partners else self

    @property
    def members(self) -> list["Case"]:
        """Its job and its partners, each alone, in the order in which they start."""
        return [*self.conditions.ahead, self.alone, *self.conditions.behind]

    def seen_from(self, place: int) -> "Case":
        """Return the same run as the case of one of its `members`, by its index."""
        members = [member.under(timing=BusTiming(), addresses={}) for member in self.members]
        ahead, behind = tuple(members[:place]), tuple(members[place + 1 :])
        return members[place].under(timing=self.conditions.timing, ahead=ahead, behind=behind)


class CaseSpec(Protocol):
    """Makes the same case in any process, and is small enough to pickle."""

    @property
    def name(self) -> str:
        """Return the name of the case."""

    def load(self, device: Any) -> Case:
        """Return the case for a `Device`. That class is written in terms of cases, so it cannot be named here."""


def overlap_event(op: str) -> str:
    """Return the event of a job that has started while one of this operation was in flight."""
    return f"behind_{op}"


def case_name(number: int) -> str:
    """Return the name of a test's case, by its number from 1."""
    return f"job-{number}"


class SequenceRun(NamedTuple):
    """Stands for one run of a directed test's sequence, whose jobs only the simulator can make."""

    seed: int
    number: int  # from 1

    @property
    def name(self) -> str:
        """Return the name of the run."""
        return case_name(self.number)

    def load(self, device: object) -> Case:
        """Raise TypeError, since a sequence is no single case."""
        raise TypeError("only a simulator can run a sequence")


T = TypeVar("T")


@dataclass(frozen=True)
class LazySequence(Sequence[T]):
    """Makes each item from its number when it is asked for, so that a million cases take no memory."""

    make: Callable[[int], T]
    numbers: range

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Any) -> Any:
        chosen = self.numbers[index]
        return LazySequence(self.make, chosen) if isinstance(chosen, range) else self.make(chosen)
