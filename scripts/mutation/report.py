"""The scores, and the mutants that were not caught."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from convdv.core.errors import SetupError

from .mutants import Mutant
from .verdicts import Status


class Outcome(NamedTuple):
    mutant: Mutant
    status: Status
    remark: str = ""


def read_equivalents(path: Path) -> dict[str, str]:
    """For the key of each mutant that cannot change behaviour, the reason."""
    try:
        reasons = tomllib.loads(path.read_text())
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise SetupError(f"cannot read {path}: {error}") from error
    for key, reason in reasons.items():
        if not (isinstance(reason, str) and reason.strip()):
            raise SetupError(f"{path} gives no reason for '{key}'")
    return reasons


def report(outcomes: Sequence[Outcome], equivalents: Mapping[str, str]) -> Iterator[str]:
    ordered = sorted(outcomes, key=lambda outcome: (outcome.mutant.file, outcome.mutant.line, outcome.mutant.number))
    caught = [outcome for outcome in ordered if outcome.status == "caught"]
    missed = [outcome for outcome in ordered if outcome.status != "caught"]
    unlisted = [outcome for outcome in missed if outcome.mutant.key not in equivalents]
    yield from _section("Survived", [_line(outcome) for outcome in unlisted if outcome.status == "survived"])
    yield from _section("Undecided, so not caught", [_line(one) for one in missed if one.status == "undecided"])
    yield from _section("Listed as equivalent, but caught", [_line(one) for one in refuted(ordered, equivalents)])
    drawn = {outcome.mutant.key for outcome in outcomes}
    yield from _section("Listed as equivalent, but not drawn", [key for key in equivalents if key not in drawn])
    yield f"Caught {_share(len(caught), len(outcomes))} of all mutants"
    left_out = len(missed) - len(unlisted)
    yield f"Caught {_share(len(caught), len(outcomes) - left_out)} without the {left_out} that are listed as equivalent"


def refuted(outcomes: Sequence[Outcome], equivalents: Mapping[str, str]) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.status == "caught" and outcome.mutant.key in equivalents]


def _section(title: str, lines: Sequence[str]) -> list[str]:
    return [f"{title} ({len(lines)}):", *(f"  {line}" for line in lines), ""] if lines else []


def _line(outcome: Outcome) -> str:
    mutant = outcome.mutant
    return "  ".join(filter(None, (mutant.key, f"#{mutant.number}", mutant.wire, outcome.remark)))


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.1%})" if whole else "0 of 0"
