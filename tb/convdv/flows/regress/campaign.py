"""Runs a regression in its output folder."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from convdv.config.sim_config import SimConfig, state_seed
from convdv.core.errors import SetupError
from convdv.core.results import Groups, Result, grouped
from convdv.core.wording import counted
from convdv.coverage.closure import closure_cases
from convdv.files.journal_file import JOURNAL, JournalFile
from convdv.files.names import printable
from convdv.files.output_folder import COVERAGE_FILES, OutputFolder
from convdv.flows.prove.runner import TIME_LIMIT, proof_files, prove_all
from convdv.flows.session import BaseSession, Origin, RunOptions
from convdv.run.batch import BatchEnd
from convdv.run.digests import design_digest, imports_digest

from .coverage import Coverage, merge, no_coverage
from .entries import RunEntry
from .plan import CLOSURE
from .regression import Regression
from .reports import last_line, show_evidence, write_reports
from .runs import Run, RunStatus, run_seed
from .summary import Facts, Progress

# Later failures get less work, so that a badly broken device does not slow the regression.
FOLDERS_PER_KIND = 10
_SEARCHED_KINDS = 5  # the search for the earlier jobs that a failure needs can take a minute

_REPORTS = ("report.html", *COVERAGE_FILES)
_CLOSURE_ROUNDS = 4
_JOBS_PER_CLOSURE_RUN = 50


class Campaign(BaseSession):
    """Runs a regression. Each run is a section of the journal, and goes into journal.jsonl when it ends."""

    def __init__(self, regression: Regression, out: OutputFolder, options: RunOptions, resume: bool) -> None:
        super().__init__(out, regression.sim_config, options)
        self.regression = regression
        self.runs: list[Run] = []  # it grows with each round of closure
        # The bins to be hit are the same under Icarus, though its jobs are smaller.
        self._device = replace(regression.sim_config, sim="verilator").load_device()
        self._imports_digest = imports_digest(regression.sim_config)
        self._has_more_rounds = regression.closes
        self._bins = defaultdict[str, Counter[str]](Counter)  # how many jobs hit each, by run

        self._file = JournalFile(out.path, RunEntry, regression.identity)
        self._resumed = {entry.run: entry for entry in self._file.resume()} if resume else {}
        self._ended = dict.fromkeys(self._resumed)  # the names of runs, in the order in which they ended
        if resume:
            out.begin(_REPORTS, afresh=False)
            out.adopt(JOURNAL)  # its digest has changed if a last line that was cut short has just been dropped
        else:
            out.begin([JOURNAL, *_REPORTS])
            self._file.start()
        self._plan(regression.runs)

    def run(self) -> bool:
        """Run all that is left, debug the failures and write the reports. Return whether the regression passed."""
        start = time.monotonic()
        report = self.out.path / "report.html"
        with self.failures_outrank_disk_errors():
            # A kill must find the verdict `incomplete` in place. Working out the bins would take too long for that.
            self._write(self.coverage(with_code=False) if self._ended else no_coverage(self._device))
            try:
                for title, runs in self.rounds():
                    self.run_round(title, runs)
            finally:  # without code coverage, which takes longer to merge than an interrupted command may
                summary = self._write(self.coverage(with_code=False))
                if not self.is_complete:
                    self.console.say(f"{last_line(summary)}; --resume runs the rest; see {report}")

            firsts = [group[0] for group in self.failure_groups.values()]
            self.debug(first for first in firsts if first.folder and not (first.folder / "report.html").exists())
            coverage = self.coverage(with_code=True)
            summary = self._write(coverage)
            has_passed = bool(summary["verdict"] == "passed")
            coverage.export(self.out.path / "coverage", has_passed)
            show_evidence(summary, self.console)
            self.console.say(f"{last_line(summary)}; {time.monotonic() - start:,.0f} s; see {report}")
            return has_passed
        return False

    def rounds(self) -> Iterator[tuple[str, list[Run]]]:
        """Yield each round's title and the runs that are left of it. A round follows from the results before it."""
        yield self.regression.suite, self._runs_left()
        if self.regression.closes:
            for number in range(1, _CLOSURE_ROUNDS + 1):
                # A failed run leaves bins empty, and more jobs would only meet the same fault.
                if len(self._passed_runs()) < len(self.runs) or not (runs := self._closure_runs()):
                    break
                self._plan(runs)
                yield f"{CLOSURE} {number}", self._runs_left()
        self._has_more_rounds = False

    def run_round(self, title: str, runs: Sequence[Run]) -> None:
        if not runs:
            return
        regression = self.regression
        jobs = sum(run.jobs for run in runs)
        if regression.config:
            where = f" on {regression.sim_config.label}"
        else:
            where = " under Icarus" if regression.sim == "icarus" else ""
        size = f"{counted(jobs, 'job')} in {counted(len(runs), 'run')}"
        self.console.say(f"{title}: {size}{where}, seed {regression.seed}")
        with self.console.progress(title, jobs) as advance:
            for run in runs:
                if run.proofs:
                    self._prove(run)
                    self.end_run(run)
                    advance(run.jobs)
            simulated = {run.folder: run for run in runs if not run.proofs}
            with closing(self.run_batches([run.batch for run in simulated.values()])) as events:
                for event in events:
                    run = simulated[event.batch.name]
                    if isinstance(event, BatchEnd):
                        self.end_run(run)
                        advance(run.jobs)
                    else:
                        self.record(run, event.place, event.result, Origin(event.batch.request, event.place))

    def record(self, run: Run, place: int, result: Result, origin: Origin | None) -> None:
        """Add a result of a run. Only the first failure of each kind is shown, and only the first few are saved."""
        folder_name = f"{run.name}/{result.folder_name or result.name}"
        result = replace(result, name=f"{run.name}/{result.name}", folder_name=folder_name)
        self._bins[run.name].update(result.bins)
        alike = self.failure_groups.get(result.failure.signature, ()) if result.failure else ()
        title = None if alike else printable(result.name)
        saved_from = origin if len(alike) < FOLDERS_PER_KIND else None
        recorded = self.add(self.journal.sections[run.name], place, result, title, saved_from)
        if result.failure and origin and (command := run.command(place + 1)):
            label = "rerun" if recorded.result.folder else "replay"
            self.amend(recorded, recorded.result.with_details((label, command)))

    def end_run(self, run: Run) -> None:
        """Search for the earlier jobs that a run's failures need, and add the run to journal.jsonl."""
        if design_digest(self.regression.sim_config) != self.regression.design_digest:
            raise SetupError("the RTL changed during the regression; give a copy of it with --rtl")
        if imports_digest(self.regression.sim_config) != self._imports_digest:
            raise SetupError("a module that the adapter imports changed during the regression; run it on a copy")
        for recorded in self.failures[run.name]:
            firsts = [group[0] for group in self.failure_groups.values()]
            if any(first is recorded.result for first in firsts[:_SEARCHED_KINDS]):
                self.search_history(recorded)

        section = self.journal.sections[run.name]
        self._file.append(RunEntry.of(run.name, self.journal.results(section), self._bins[run.name], self.out.path))
        self._ended[run.name] = None
        if not section.has_passed:
            self.console.say(f"FAIL {run.name}: {section.tally}")

    def status(self, run: Run) -> RunStatus:
        """Return a run's verdict. One that is under way has none, unless it has failed already."""
        if run.name in self._ended:
            return "passed" if self.journal.sections[run.name].has_passed else "failed"
        return "failed" if self.failures[run.name] else "not run"

    @property
    def is_complete(self) -> bool:
        return not self._has_more_rounds and not self._runs_left()

    @property
    def failure_groups(self) -> Groups:
        """The failures by kind. Those of ended runs come first, so a resumed regression has the same order."""
        names = dict.fromkeys([*self._ended, *self.failures])
        return grouped(recorded.result for name in names for recorded in self.failures[name])

    def coverage(self, with_code: bool) -> Coverage:
        """Return the merged coverage of the runs that passed."""
        bins = Counter[str]()
        code_files = defaultdict[SimConfig, list[Path]](list)
        for run in self._passed_runs():
            bins.update(self._bins[run.name])
            if with_code and run.sim_config.coverage:
                code_files[run.sim_config.build_key] += sorted((self.out.path / run.folder).glob("coverage*.dat"))
        return merge(bins, code_files, self._device)

    def write_reports(self) -> None:
        self._write(self.coverage(with_code=False))

    def _write(self, coverage: Coverage) -> Facts:
        statuses = [(run, self.status(run)) for run in self.runs]
        progress = Progress(self.regression, self.journal, statuses, self.failure_groups, self.is_complete)
        return write_reports(progress, coverage, self.out.path)

    def _plan(self, runs: Sequence[Run]) -> None:
        """Add runs, with the results that journal.jsonl has of them."""
        self.runs += runs
        for run in runs:
            section = self.journal.plan(run.name, run.jobs, may_compare_little=run.test == CLOSURE)
            if entry := self._resumed.pop(run.name, None):
                self._bins[run.name].update(entry.bins)
                for position, result in enumerate(entry.restored_results(self.out.path)):
                    self.add(section, position, result, title=None, origin=None)

    def _prove(self, run: Run) -> None:
        self.out.claim(proof_files(run.proofs, run.folder))
        seconds = run.time_limit or TIME_LIMIT
        with closing(prove_all(run.proofs, self.out.path / run.folder, self.options.workers, seconds)) as results:
            for place, result in results:
                self.record(run, place, result, origin=None)

    def _runs_left(self) -> list[Run]:
        return [run for run in self.runs if run.name not in self._ended]

    def _passed_runs(self) -> list[Run]:
        return [run for run in self.runs if self.status(run) == "passed"]

    def _closure_runs(self) -> list[Run]:
        """Return runs with a job for each functional bin that is still empty."""
        regression = self.regression
        missing = sorted(self.coverage(with_code=False).missing_bins)
        if not missing:
            return []
        first_number = 1 + len(self.runs) - len(regression.runs)
        cases = closure_cases(missing, run_seed(regression.seed, first_number), self._device)
        runs = []
        for number, start in enumerate(range(0, len(cases), _JOBS_PER_CLOSURE_RUN), start=first_number):
            seed = run_seed(regression.seed, number)
            sim_config = replace(regression.sim_config, state_seed=state_seed(seed))
            runs.append(Run(CLOSURE, seed, sim_config, cases[start : start + _JOBS_PER_CLOSURE_RUN]))
        return runs
