"""What became of a case."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from .cases import Arrays

Status = Literal["passed", "failed", "invalid"]


@dataclass(frozen=True)
class Failure:
    """`kind` is mismatch, expect, stray_write, hang, assertion, crash, timeout, device_error or check."""

    kind: str
    summary: str
    details: tuple[tuple[str, str], ...] = ()  # label and text
    cycle: int | None = None  # counted from the job's first start
    element: tuple[str, tuple[int, ...]] | None = None  # the result's key and the index of the first wrong value

    @property
    def signature(self) -> str:
        """Equal for failures that are likely to be one fault."""
        if self.kind in ("mismatch", "expect", "stray_write", "hang", "timeout"):
            return self.kind
        return re.sub(r"\b(0x[0-9a-f]+|\d[\d,]*)\b", "#", re.sub(r" at cycle -?[\d,]+", "", self.summary))


@dataclass(frozen=True)
class Result:
    name: str
    failure: Failure | None = None
    invalid: str | None = None  # why the job could not run
    figures: Mapping[str, float] = field(default_factory=dict)  # cycles, bytes_read and the like
    seconds: float = 0
    device_seconds: float = 0  # the rest went to placing tensors, the golden model and comparing
    outputs: Arrays = field(default_factory=dict)  # what the device wrote, if it was asked for
    addresses: Mapping[str, int] = field(default_factory=dict)
    earlier: int = 0  # how many cases ran before it in the same simulator
    failed_at_end: bool = False  # only when the simulator ended, so a job after it would have hidden the failure
    bins: frozenset[str] = frozenset()  # of functional coverage
    folder: Path | None = None  # where a failure was saved

    @property
    def status(self) -> Status:
        return "failed" if self.failure else "invalid" if self.invalid else "passed"


Groups = Mapping[str, Sequence[Result]]  # by signature, in the order of their arrival


def grouped(results: Iterable[Result]) -> Groups:
    groups: dict[str, list[Result]] = {}
    for result in results:
        if result.failure:
            groups.setdefault(result.failure.signature, []).append(result)
    return groups


def compared_nothing(results: Sequence[Result]) -> bool:
    """There was no job, or the tolerances were so wide that a device which gives only zeros would have passed."""
    is_blind = all(result.status == "passed" and result.figures.get("checked") == 0 for result in results)
    return not results or (is_blind and any(result.figures.get("unchecked") for result in results))


def exit_status(results: list[Result]) -> int:
    """A run that checked nothing has not passed."""
    statuses = {result.status for result in results}
    return 1 if "failed" in statuses or compared_nothing(results) else 2 if "invalid" in statuses else 0
