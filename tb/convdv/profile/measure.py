"""Runs problems on the RTL, each distinct one once."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from convdv_golden import Job, random_inputs

from ..cases import Case, Conditions, Recipe
from ..debug.keep import keep
from ..devices import Device
from ..job_files import FileRecipe
from ..results import Result
from ..sim.bench import Bench
from ..sim.channel import Order
from ..sim.executor import Batch, grouped_by_cycles, run_batches
from .problem import Problem


class _RandomRecipe(NamedTuple):
    """Has the inputs that the job's file would have."""

    name: str
    job: Job

    def load(self, device: Device) -> Case:
        return Case(self.name, self.job, random_inputs(self.job, np.random.default_rng(self.job.seed)))


class Run(NamedTuple):
    recipe: Recipe
    names: Sequence[str]  # of the identical problems that it stands for
    cycles: float  # estimated


def distinct_runs(problems: Mapping[str, Problem], device: Device) -> list[Run]:
    """Longest first, so that no core starts a long one while the others run dry."""
    alike: dict[tuple[Job, Path | None], list[str]] = {}
    for name, problem in problems.items():
        alike.setdefault((problem.job, problem.file), []).append(name)
    runs = []
    for (job, file), names in alike.items():
        recipe = FileRecipe(names[0], file.resolve(), Conditions()) if file else _RandomRecipe(names[0], job)
        runs.append(Run(recipe, names, device.estimate(job).cycles))
    return sorted(runs, key=lambda run: -run.cycles)


def measure(
    runs: Sequence[Run], bench: Bench, out: Path, workers: int | None = None, scheduler: str | None = None
) -> Generator[tuple[Run, Result], None, None]:
    """Each run with its result, as it ends."""
    stretches = grouped_by_cycles([run.cycles for run in runs])
    groups = {f"sim/{number}": runs[places.start : places.stop] for number, places in enumerate(stretches, start=1)}
    batches = [
        Batch(folder, Order(bench, [run.recipe for run in group], measures_errors=True))
        for folder, group in groups.items()
    ]
    with closing(run_batches(batches, out, workers, scheduler)) as ended:
        for batch, results in ended:
            for place, (run, result) in enumerate(zip(groups[batch.name], results, strict=True)):
                yield run, replace(keep(result, batch.order, place, out) if result.failure else result, outputs={})
