"""Runs a case again, after the jobs that it needs, to see whether it still fails."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..cases import Case, Recipe
from ..results import Result
from ..sim.bench import Bench
from ..sim.channel import Order
from ..sim.launch import simulate


class Trial(NamedTuple):
    bench: Bench
    earlier: Sequence[Case]
    case: Case

    def run(self, work: Path, seconds: float | None = None, plusargs: Sequence[str] = ()) -> list[Result]:
        """The results up to the first failure."""
        recipes: list[Recipe] = [*self.earlier, self.case]
        order = Order(self.bench, recipes, most_failures=1, time_limit=seconds, plusargs=tuple(plusargs))
        return list(simulate(order, work))

    def failed(self, results: Sequence[Result]) -> bool:
        """Whether it was the case itself that failed."""
        return len(results) == len(self.earlier) + 1 and results[-1].failure is not None

    def pinned(self, results: Sequence[Result]) -> "Trial":
        """With the addresses of a run, so that a later release places the tensors the same way."""
        *earlier, case = (pinned(*pair) for pair in zip([*self.earlier, self.case], results, strict=True))
        return Trial(self.bench, earlier, case)


def pinned(case: Case, result: Result) -> Case:
    return replace(case, conditions=replace(case.conditions, addresses=dict(result.addresses)))
