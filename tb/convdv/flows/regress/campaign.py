"""A regression under way in its output folder."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from convdv.config.sim_config import SimConfig, state_seed
from convdv.core.errors import SetupError
from convdv.core.results import Groups, Result, Tally, grouped
from convdv.coverage.closure import closure_cases
from convdv.files.output_folder import COVERAGE_FILES, OutputFolder, simulator_files
from convdv.flows.prove.runner import TIME_LIMIT, proof_files, prove_all
from convdv.run.digests import design_digest, imports_digest
from convdv.run.scheduler import run_batches

from .coverage import Coverage, merge, no_coverage
from .failures import saved, searched
from .journal import JOURNAL, append, resume_journal, start_journal
from .regression import Regression
from .runs import CLOSURE, Record, Run, run_seed, status

_CLOSURE_ROUNDS = 4
_JOBS_A_CLOSURE_RUN = 50


class Campaign:
    """`runs` grows with each round of closure. `records` go by a run's name, in the order of their arrival."""

    def __init__(self, regression: Regression, folder: OutputFolder, resume: bool) -> None:
        self.regression, self.out, self._folder = regression, folder.path, folder
        # The bins to be hit are the same under Icarus, though its jobs are smaller.
        self._device = replace(regression.sim_config, sim="verilator").load_device()
        self.runs = list(regression.runs)
        self.records = resume_journal(self.out, regression.identity) if resume else {}
        self._under_way: dict[str, list[Result]] = {}
        self._has_more_rounds = regression.closes
        self._imports_digest = imports_digest(regression.sim_config)
        folder.begin([JOURNAL, "report.html", *COVERAGE_FILES], afresh=not resume)
        if not resume:
            start_journal(self.out, regression.identity)

    @property
    def known(self) -> dict[str, Record]:
        """The records, and what is known of the runs that have failed and not yet ended."""
        failing = {name: found for name, found in self._under_way.items() if any(result.failure for result in found)}
        return self.records | {name: Record(results, {}) for name, results in failing.items()}

    @property
    def complete(self) -> bool:
        return not self._has_more_rounds and all(run.name in self.records for run in self.runs)

    @property
    def failures(self) -> Groups:
        return grouped(result for record in self.known.values() for result in record.results)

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
        self,
        runs: Sequence[Run],
        workers: int | None,
        scheduler: str | None,
        on_failure: Callable[[Result], None] = lambda _: None,
        on_saved: Callable[[Result], None] = lambda _: None,
    ) -> Generator[tuple[Run, Record], None, None]:
        """Yield each run as it ends, once it is in the journal.

        `on_failure` hears of a failure before it is saved, and `on_saved` afterwards.
        """
        for run in (run for run in runs if run.proofs):
            yield run, self._prove(run, workers, (on_failure, on_saved))
        if not (runs := [run for run in runs if not run.proofs]):
            return
        by_folder = {run.batch.name: run for run in runs}
        # This also removes the coverage that an interrupted try may have left.
        self._folder.claim(pattern for name in by_folder for pattern in simulator_files(name))
        with closing(run_batches([run.batch for run in runs], self.out, workers, scheduler)) as found:
            for event in found:
                batch, index, result = (*event, 0, None)[:3]
                run = by_folder[batch.name]
                results = self._under_way.setdefault(run.name, [])
                if not result:
                    yield run, self._record(run, results)
                    continue
                name, folder_name = (f"{run.name}/{it}" for it in (result.name, result.folder_name or result.name))
                results.append(replace(result, name=name, folder_name=folder_name, outputs={}))
                if result.failure:
                    try:
                        on_failure(results[-1])
                        results[-1] = saved(results[-1], run, index, self.failures, self._folder)
                    finally:
                        on_saved(results[-1])

    def coverage(self, with_code: bool) -> Coverage:
        """Of the runs that passed."""
        bins, code_files = Counter[str](), dict[SimConfig, list[Path]]()
        for run in self._passed():
            bins.update(self.records[run.name].bins)
            if with_code and run.sim_config.coverage:
                files = sorted((self.out / run.batch.name).glob("coverage*.dat"))
                code_files.setdefault(run.sim_config.build_key, []).extend(files)
        return merge(bins, code_files, self._device)

    def first_coverage(self) -> Coverage:
        """Return the coverage before any run, which only a resumed regression has."""
        return self.coverage(with_code=False) if self.records else no_coverage(self._device)

    def _prove(self, run: Run, workers: int | None, listeners: Sequence[Callable[[Result], None]]) -> Record:
        folder, results = f"runs/{run.name}", self._under_way.setdefault(run.name, [])
        self._folder.claim(proof_files(run.proofs, folder))
        with closing(prove_all(run.proofs, self.out / folder, workers, run.time_limit or TIME_LIMIT)) as found:
            for _, result in found:
                results.append(replace(result, name=f"{run.name}/{result.name}"))
                if result.failure:
                    for listener in listeners:
                        listener(results[-1])
        return self._record(run, results)

    def _left(self) -> list[Run]:
        return [run for run in self.runs if run.name not in self.records]

    def _passed(self) -> list[Run]:
        return [run for run in self.runs if status(run, self.records.get(run.name)) == "passed"]

    def _closure_runs(self) -> list[Run]:
        sim_config, first = self.regression.sim_config, 1 + len(self.runs) - len(self.regression.runs)
        missing = sorted(self.coverage(with_code=False).missing_bins)
        cases = closure_cases(missing, run_seed(self.regression.seed, first), self._device) if missing else []
        runs = []
        for number, start in enumerate(range(0, len(cases), _JOBS_A_CLOSURE_RUN), start=first):
            seed, share = run_seed(self.regression.seed, number), cases[start : start + _JOBS_A_CLOSURE_RUN]
            runs.append(Run(CLOSURE, seed, replace(sim_config, state_seed=state_seed(seed)), share))
        return runs

    def _record(self, run: Run, results: list[Result]) -> Record:
        if design_digest(self.regression.sim_config) != self.regression.design_digest:
            raise SetupError("the RTL changed during the regression; give a copy of it with --rtl")
        if imports_digest(self.regression.sim_config) != self._imports_digest:
            raise SetupError("a module that the adapter imports changed during the regression; run it on a copy")
        for index, result in enumerate(results):
            if result.failure and not run.proofs:
                results[index] = searched(result, run, Tally(results[:index]).cases, self.failures)
        bins = Counter(name for result in results for name in result.bins)
        record = Record([replace(result, addresses={}, case=None, bins=frozenset()) for result in results], bins)
        append(self.out, run.name, record)
        self.records[run.name] = record
        del self._under_way[run.name]
        return record
