"""What became of each mutant, saved as it arrives."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Literal

from convdv.core.results import Result

from .cases import Group
from .stored import StoredCase

_VERSION = 1
# These say that the bench or the machine gave way, and nothing of the device.
_NO_CATCH = ("crash", "timeout")

Status = Literal["caught", "survived", "undecided"]


@dataclass(frozen=True)
class Verdict:
    """Cases go by their keys, so a verdict outlives a change to the list."""

    passed: list[str] = field(default_factory=list)
    caught_by: str | None = None
    remark: str = ""  # the case that failed or broke off, and how
    seconds: float = 0


def status(verdict: Verdict, groups: Sequence[Group]) -> Status:
    if any(case.key == verdict.caught_by for group in groups for case in group.cases):
        return "caught"
    return "undecided" if _not_passed(verdict, groups) else "survived"


def still_to_run(verdict: Verdict, groups: Sequence[Group]) -> list[StoredCase]:
    return [] if status(verdict, groups) == "caught" else _not_passed(verdict, groups)


def _not_passed(verdict: Verdict, groups: Sequence[Group]) -> list[StoredCase]:
    passed = set(verdict.passed)
    return [case for group in groups if any(case.key not in passed for case in group.cases) for case in group.cases]


def updated(verdict: Verdict, cases: Sequence[StoredCase], results: Sequence[Result]) -> Verdict:
    """After a run of `cases`, which ends at its first failure."""
    ran = list(zip(cases, results, strict=False))
    passed = [*verdict.passed, *(case.key for case, result in ran if result.status == "passed")]
    verdict = Verdict(passed, seconds=verdict.seconds + sum(result.seconds for result in results))
    for case, result in ran:
        if result.failure:
            caught_by = None if result.failure.kind in _NO_CATCH else case.key
            remark = f"{case.name}: {result.failure.kind}: {result.failure.summary}"
            return replace(verdict, caught_by=caught_by, remark=remark)
    return verdict


def save(verdicts: Mapping[int, Verdict], path: Path) -> None:
    content = {"version": _VERSION, "verdicts": {number: asdict(verdict) for number, verdict in verdicts.items()}}
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(content))
    draft.replace(path)  # atomic, so an interruption leaves a whole file


def load(path: Path) -> dict[int, Verdict]:
    """Nothing, if the file is missing or of another version."""
    content = json.loads(path.read_text()) if path.exists() else {}
    if content.get("version") != _VERSION:
        return {}
    return {int(number): Verdict(**verdict) for number, verdict in content["verdicts"].items()}
