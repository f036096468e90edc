"""What became of a case."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, get_args

from .cases import Arrays, Case

STALLS, ZERO_STATE = "stalls", "zero state"  # beside the names of scenarios, in `Result.exercised`
ERROR_RESPONSES = "error responses"  # there too, if a memory port of the device could answer with one
FOUR_STATES, NETLIST = "four states", "netlist"  # there too, from a simulator that has the one or needed the other
UNKNOWN = "unknown"  # the kind of failure for an X or Z
Status = Literal["passed", "failed", "invalid"]


@dataclass(frozen=True)
class Failure:
    """`kind` is mismatch, expect, stray_write, stray_read, hang, assertion, unknown, crash, timeout, slowdown,
    device_error or check.
    """

    kind: str
    summary: str
    details: tuple[tuple[str, str], ...] = ()  # label and text
    cycle: int | None = None  # counted from the job's first start
    element: tuple[str, tuple[int, ...]] | None = None  # the result's key and the index of the first wrong value

    @property
    def signature(self) -> str:
        """Equal for failures that are likely to be one fault."""
        if self.kind in ("mismatch", "expect", "stray_write", "stray_read", "hang", "timeout", "slowdown"):
            return self.kind
        if self.kind == UNKNOWN:  # by its signal
            return re.split(":| at cycle", self.summary)[0]
        return re.sub(r"\b(0x[0-9a-f]+|\d[\d,]*)\b", "#", re.sub(r" at cycle -?[\d,]+", "", self.summary))


@dataclass(frozen=True)
class Result:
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
    bins: frozenset[str] = frozenset()  # of functional coverage
    folder: Path | None = None  # where a failure was saved
    folder_name: str = ""  # for that folder, if `name` may not suit a file
    exercised: tuple[str, ...] = ()  # the conditions under which it ran
    is_step: bool = False  # it ends no case: a job of a sequence that goes on, or a model's layer on the host
    case: Case | None = None  # the job of a sequence, which only the simulator could make

    @property
    def status(self) -> Status:
        return "failed" if self.failure else "invalid" if self.invalid else "passed"

    def with_details(self, *details: tuple[str, str]) -> "Result":
        assert self.failure
        return replace(self, failure=replace(self.failure, details=(*self.failure.details, *details)))


Groups = Mapping[str, Sequence[Result]]  # by signature, in the order of their arrival


def grouped(results: Iterable[Result]) -> Groups:
    groups: dict[str, list[Result]] = {}
    for result in results:
        if result.failure:
            groups.setdefault(result.failure.signature, []).append(result)
    return groups


class Tally:
    """What a run's results add up to."""

    def __init__(self, results: Iterable[Result] = ()) -> None:
        self.counts = Counter[Status]()
        self.cases = self.cycles = self.unchecked = 0
        self.seconds = 0.0
        self.exercised = Counter[str]()  # jobs
        self.sums, self.peaks = defaultdict[str, float](float), dict[str, float]()  # of each metric
        self.sum_bits: dict[int, int] = {}  # the most that a sum needed, by the accumulator's bits
        self._is_blind = True
        for result in results:
            self.add(result)

    def add(self, result: Result) -> None:
        self.counts[result.status] += 1
        self.cases += not result.is_step
        self.cycles += int(result.metrics.get("cycles", 0))
        self.unchecked += int(result.metrics.get("unchecked", 0))
        self.seconds += result.seconds
        self.exercised.update(result.exercised)
        for name, value in result.metrics.items():
            if isinstance(value, int | float):  # an adapter's own may be anything
                self.sums[name] += value
                self.peaks[name] = max(value, self.peaks.get(name, value))
        if "sum_bits" in result.metrics:
            bits = int(result.metrics.get("acc_bits", 32))
            self.sum_bits[bits] = max(int(result.metrics["sum_bits"]), self.sum_bits.get(bits, 0))
        self._is_blind &= result.status == "passed" and result.metrics.get("checked") == 0

    @property
    def compared_nothing(self) -> bool:
        """There was no job, or the tolerances were so wide that a device which gives only zeros would have passed."""
        return not self.cases or (self._is_blind and self.unchecked > 0)

    @property
    def compared_too_little(self) -> bool:
        """Whether nothing was compared, or no job failed while tolerances left most of their outputs unchecked."""
        is_mostly_unchecked = self.unchecked > self.sums.get("checked", 0)
        return self.compared_nothing or (is_mostly_unchecked and not self.counts["failed"])

    @property
    def exit_status(self) -> int:
        return 1 if self.counts["failed"] or self.compared_too_little else 2 if self.counts["invalid"] else 0

    def __str__(self) -> str:
        parts = [f"{self.counts[status]:,} {status}" for status in get_args(Status) if self.counts[status]]
        if self.unchecked:
            parts.append(f"{self.unchecked:,} outputs unchecked since their tolerance is too wide")
        if self.compared_nothing:
            parts.append("nothing was compared")
        elif self.compared_too_little:
            parts.append("which is most of them (the check wide_bounds)")
        return ", ".join(parts)
