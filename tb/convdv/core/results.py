"""What became of a case, and what many results add up to."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, get_args

from .cases import Arrays, Case

# The conditions that `Result.exercised` may name, beside scenarios.
STALLS = "stalls"
OVERLAPS = "overlaps"  # another job was in flight beside it
ZERO_STATE = "zero state"
ERROR_RESPONSES = "error responses"  # a memory port of the device could answer with one
FOUR_STATES = "four states"
NETLIST = "netlist"  # the simulator could not run the sources themselves

UNKNOWN = "unknown"  # the kind of failure for an X or Z
BY_THE_HOST = -2  # in place of the cycle in which the device wrote a byte

Status = Literal["passed", "failed", "invalid"]

# A command's exit statuses.
EXIT_PASSED = 0
EXIT_FAILED = 1
EXIT_INVALID = 2

# The summaries of these kinds differ from job to job, even for one fault.
_GROUPED_BY_KIND = ("mismatch", "expect", "stray_write", "stray_read", "hang", "timeout", "slowdown")
_CYCLE = re.compile(r" at cycle -?[\d,]+")
_NUMBER = re.compile(r"\b(0x[0-9a-f]+|\d[\d,]*)\b")
_USUAL_ACCUMULATOR_BITS = 32
_WEIGHT_OF_A_REPEAT = 0.25


@dataclass(frozen=True)
class Failure:
    """Describes a check that a job failed.

    Attributes:
        kind: One of mismatch, expect, stray_write, stray_read, hang, assertion, unknown, crash, timeout, slowdown,
            device_error, driver and check.
        summary: What went wrong, in one line.
        details: Further lines, each a label and a text.
        cycle: When it happened, counted from the job's first start, if that is known.
        element: The result's key and the index of the first wrong value, for a mismatch.
    """

    kind: str
    summary: str
    details: tuple[tuple[str, str], ...] = ()
    cycle: int | None = None
    element: tuple[str, tuple[int, ...]] | None = None

    @property
    def signature(self) -> str:
        """A text that is equal for failures that are likely to be one fault."""
        if self.kind in _GROUPED_BY_KIND:
            return self.kind
        if self.kind == UNKNOWN:  # the summary starts with the signal
            return re.split(":| at cycle", self.summary)[0]
        return _NUMBER.sub("#", _CYCLE.sub("", self.summary))


@dataclass(frozen=True)
class Result:
    """Holds what became of one job."""

    name: str
    failure: Failure | None = None
    invalid: str | None = None  # why the job could not run
    metrics: Mapping[str, float] = field(default_factory=dict)  # cycles, bytes_read and the like
    seconds: float = 0
    device_seconds: float = 0  # the rest went to placing tensors, the golden model and comparing
    outputs: Arrays = field(default_factory=dict)  # what the device wrote, if it was asked for
    addresses: Mapping[str, int] = field(default_factory=dict)
    earlier: int = 0  # how many cases ran before it in the same simulator
    failed_at_end: bool = False  # only when the simulator ended, so a job after it would have hidden the failure
    bins: frozenset[str] = frozenset()  # the bins of functional coverage
    folder: Path | None = None  # where a failure was saved
    folder_name: str = ""  # for that folder, if `name` may not suit a file
    exercised: tuple[str, ...] = ()  # the conditions under which it ran
    is_step: bool = False  # it ends no case: a job of a sequence that goes on, or a model's layer on the host
    # The job of a sequence, which only the simulator could make, or the one that failed among a case's partners.
    case: Case | None = None

    @property
    def is_of_a_partner(self) -> bool:
        """Whether the failure is not that of the case's own job, but of one that was in flight with it."""
        return bool(self.case and self.case.conditions.partners)

    @property
    def status(self) -> Status:
        if self.failure:
            return "failed"
        return "invalid" if self.invalid else "passed"

    def with_details(self, *details: tuple[str, str]) -> "Result":
        """Return this failed result with more lines of detail, each a label and a text."""
        assert self.failure
        return replace(self, failure=replace(self.failure, details=(*self.failure.details, *details)))


Groups = Mapping[str, Sequence[Result]]


def grouped(results: Iterable[Result]) -> Groups:
    """Return the failed results by their signature, in the order in which they come."""
    groups: dict[str, list[Result]] = {}
    for result in results:
        if result.failure:
            groups.setdefault(result.failure.signature, []).append(result)
    return groups


class FailureQuota:
    """Says when a run has had enough failures.

    A repeat of a kind counts for less than the first, so that one frequent fault does not hide the others.
    """

    def __init__(self, most: int | None) -> None:
        self._left = math.inf if most is None else most
        self._signatures: set[str] = set()

    def add(self, failure: Failure) -> None:
        self._left -= _WEIGHT_OF_A_REPEAT if failure.signature in self._signatures else 1
        self._signatures.add(failure.signature)

    @property
    def is_spent(self) -> bool:
        return self._left <= 0


class Tally:
    """Adds up a run's results."""

    def __init__(self, results: Iterable[Result] = ()) -> None:
        self.counts = Counter[Status]()
        self.cases = 0  # results that are no steps
        self.cycles = 0
        self.unchecked = 0  # outputs whose tolerance was too wide to tell anything
        self.seconds = 0.0
        self.exercised = Counter[str]()  # jobs, by condition
        self.sums = defaultdict[str, float](float)  # the sum of each metric
        self.peaks: dict[str, float] = {}  # the largest value of each metric
        self.sum_bits: dict[int, int] = {}  # the most that a sum needed, by the accumulator's bits
        self._all_passed_unchecked = True
        for result in results:
            self.add(result)

    def add(self, result: Result) -> None:
        self.counts[result.status] += 1
        if not result.is_step:
            self.cases += 1
        self.seconds += result.seconds
        self.exercised.update(result.exercised)
        self._add_metrics(result.metrics)
        if result.status != "passed" or result.metrics.get("checked") != 0:
            self._all_passed_unchecked = False

    def _add_metrics(self, metrics: Mapping[str, float]) -> None:
        self.cycles += int(metrics.get("cycles", 0))
        self.unchecked += int(metrics.get("unchecked", 0))
        for name, value in metrics.items():
            if isinstance(value, int | float):  # an adapter's own may be anything
                self.sums[name] += value
                self.peaks[name] = max(value, self.peaks.get(name, value))
        if "sum_bits" in metrics:
            bits = int(metrics.get("acc_bits", _USUAL_ACCUMULATOR_BITS))
            self.sum_bits[bits] = max(int(metrics["sum_bits"]), self.sum_bits.get(bits, 0))

    @property
    def compared_nothing(self) -> bool:
        """Whether there was no job, or the tolerances were so wide that a device of only zeros would have passed."""
        return not self.cases or (self._all_passed_unchecked and self.unchecked > 0)

    @property
    def compared_too_little(self) -> bool:
        """Whether nothing was compared, or no job failed while tolerances left most of their outputs unchecked."""
        is_mostly_unchecked = self.unchecked > self.sums.get("checked", 0)
        return self.compared_nothing or (is_mostly_unchecked and not self.counts["failed"])

    @property
    def exit_status(self) -> int:
        if self.counts["failed"] or self.compared_too_little:
            return EXIT_FAILED
        return EXIT_INVALID if self.counts["invalid"] else EXIT_PASSED

    def __str__(self) -> str:
        parts = [f"{self.counts[status]:,} {status}" for status in get_args(Status) if self.counts[status]]
        if self.unchecked:
            parts.append(f"{self.unchecked:,} outputs unchecked since their tolerance is too wide")
        if self.compared_nothing:
            parts.append("nothing was compared")
        elif self.compared_too_little:
            parts.append("which is most of them (the check wide_bounds)")
        return ", ".join(parts)
