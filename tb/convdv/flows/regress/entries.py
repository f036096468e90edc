"""What journal.jsonl holds of each run that has ended."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import msgspec

from convdv.core.results import Failure, Result


class _StoredResult(msgspec.Struct, omit_defaults=True):
    """Holds what the reports need of a result."""

    name: str
    metrics: dict[str, Any]  # an adapter's own may be anything
    seconds: float
    exercised: tuple[str, ...] = ()
    is_step: bool = False
    invalid: str | None = None
    failure: Failure | None = None
    folder: str | None = None  # below the output folder


class RunEntry(msgspec.Struct):
    """Holds one line of the file."""

    run: str
    results: list[_StoredResult]
    bins: dict[str, int]  # how many of its jobs hit each

    @classmethod
    def of(cls, run: str, results: Iterable[Result], bins: Mapping[str, int], out: Path) -> Self:
        return cls(run, [_stored(result, out) for result in results], dict(bins))

    def restored_results(self, out: Path) -> list[Result]:
        return [_restored(stored, out) for stored in self.results]


def _stored(result: Result, out: Path) -> _StoredResult:
    return _StoredResult(
        name=result.name,
        metrics=dict(result.metrics),
        seconds=round(result.seconds, 3),
        exercised=result.exercised,
        is_step=result.is_step,
        invalid=result.invalid,
        failure=result.failure and replace(result.failure, element=None),
        folder=result.folder.relative_to(out).as_posix() if result.folder else None,
    )


def _restored(stored: _StoredResult, out: Path) -> Result:
    fields = msgspec.structs.asdict(stored)
    fields["folder"] = out / stored.folder if stored.folder else None
    return Result(**fields)
