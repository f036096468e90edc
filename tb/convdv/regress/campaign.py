"""A regression under way in its output folder."""

import shutil
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ..coverage import Coverage, closure_recipes, merge
from ..debug.keep import clear_failures
from ..errors import SetupError
from ..results import Groups, Result, grouped
from ..sim.bench import Bench, state_seed
from ..sim.digests import design_digest
from ..sim.executor import run_batches
from .failures import saved
from .journal import JOURNAL, append, resume_journal, start_journal
from .regression import Regression
from .runs import CLOSURE, Record, Run, run_seed, status

_CLOSURE_ROUNDS = 4
_JOBS_A_CLOSURE_RUN = 50


class Campaign:
    """`runs` grows with each round of closure. `records` go by a run's name, in the order of their arrival."""

    def __init__(self, regression: Regression, out: Path, resume: bool) -> None:
        self.regression, self.out = regression, out
        self._device = regression.bench.load_device()
        self.runs = list(regression.runs)
        self.records = resume_journal(out, regression.identity) if resume else {}
        self._has_more_rounds = regression.closes
        if not resume:
            clear_failures(out)
            if (out / JOURNAL).exists():  # so these folders are an earlier regression's, and not the user's
                for folder in ("runs", "coverage"):
                    shutil.rmtree(out / folder, ignore_errors=True)
            start_journal(out, regression.identity)

    @property
    def complete(self) -> bool:
        return not self._has_more_rounds and all(run.name in self.records for run in self.runs)

    @property
    def failures(self) -> Groups:
        return grouped(result for record in self.records.values() for result in record.results)

    def rounds(self) -> Iterator[tuple[str, list[Run]]]:
        """A title and the runs that are left of it. Each round follows from the results of those before it."""
        yield self.regression.suite, self._left()
        for number in range(1, _CLOSURE_ROUNDS + 1 if self.regression.closes else 0):
            # A failed run leaves bins empty, and more jobs would only meet the same fault.
            if len(self._passed()) < len(self.runs) or not (runs := self._closure_runs()):
                break
            self.runs += runs
            yield f"{CLOSURE} {number}", self._left()
        self._has_more_rounds = False

    def execute(
        self, runs: Sequence[Run], workers: int | None, scheduler: str | None
    ) -> Generator[tuple[Run, Record], None, None]:
        """Each run as it ends, once it is in the journal."""
        by_folder = {run.batch.name: run for run in runs}
        for folder in by_folder:  # an interrupted try may have left coverage there
            shutil.rmtree(self.out / folder, ignore_errors=True)
        with closing(run_batches([run.batch for run in runs], self.out, workers, scheduler)) as ended:
            for batch, results in ended:
                if design_digest(self.regression.bench) != self.regression.design_digest:
                    raise SetupError("the RTL changed during the regression; give a copy of it with --rtl")
                run = by_folder[batch.name]
                record = self._record(run, results)
                append(self.out, run.name, record)
                self.records[run.name] = record
                yield run, record

    def coverage(self, with_code: bool) -> Coverage:
        """Of the runs that passed."""
        bins, code_files = Counter[str](), dict[Bench, list[Path]]()
        for run in self._passed():
            bins.update(self.records[run.name].bins)
            if with_code and run.bench.coverage:
                files = sorted((self.out / run.batch.name).glob("coverage*.dat"))
                code_files.setdefault(run.bench.build_key, []).extend(files)
        return merge(bins, code_files, self._device)

    def _left(self) -> list[Run]:
        return [run for run in self.runs if run.name not in self.records]

    def _passed(self) -> list[Run]:
        return [run for run in self.runs if status(run, self.records.get(run.name)) == "passed"]

    def _closure_runs(self) -> list[Run]:
        bench, first = self.regression.bench, 1 + len(self.runs) - len(self.regression.runs)
        missing = sorted(self.coverage(with_code=False).missing_bins)
        recipes = closure_recipes(missing, run_seed(self.regression.seed, first), self._device) if missing else []
        runs = []
        for number, start in enumerate(range(0, len(recipes), _JOBS_A_CLOSURE_RUN), start=first):
            seed, share = run_seed(self.regression.seed, number), recipes[start : start + _JOBS_A_CLOSURE_RUN]
            runs.append(Run(CLOSURE, seed, replace(bench, state_seed=state_seed(seed)), share))
        return runs

    def _record(self, run: Run, results: Sequence[Result]) -> Record:
        kept: list[Result] = []
        for place, result in enumerate(results):
            result = replace(result, name=f"{run.name}/{result.name}")
            if result.failure:
                earlier = [failed for group in self.failures.values() for failed in group]
                result = saved(result, run, place, grouped([*earlier, *kept]), self.out)
            kept.append(replace(result, outputs={}, addresses={}, bins=frozenset()))
        return Record(kept, Counter(name for result in results for name in result.bins))
