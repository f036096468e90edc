"""How `sim`, `run`, `model` and `profile` run their jobs, keep their failures and write their results."""

import argparse
import sys
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

from convdv.check.caveats import caveats
from convdv.config.channel import SimRequest
from convdv.core.results import Result
from convdv.device.reference import summary_facts
from convdv.files.output_folder import OutputFolder, simulator_files
from convdv.files.result_files import ResultFiles, labelled
from convdv.flows.debug.keep import add_history, keep
from convdv.run.executor import Batch, results_as_found

from .debug import debug_failures
from .options import sim_config_from
from .progress import print_problem


class _Kept(NamedTuple):
    result: Result
    request: SimRequest
    place: int


class Session:
    """A job's `position` is its place in the result files."""

    def __init__(self, out: OutputFolder, files: ResultFiles, args: argparse.Namespace) -> None:
        self.tally, self.facts = files.tally, files.facts
        self.caveats: list[str] = []  # the command's own
        self._out, self._files, self._args = out, files, args
        self._kept: dict[int, _Kept] = {}
        self._next_write = 0.0
        self._simulates = False  # only then are failures saved
        self._unprinted: list[tuple[str, Result]] = []

    def __str__(self) -> str:
        """For a command's last line."""
        reference = self._files.facts.get("reference")
        return f"{self.tally}{f', against {reference}' if reference else ''}"

    def simulate(self, batches: Sequence[Batch]) -> Generator[tuple[Batch, int, Result], None, None]:
        """Each result as it is found, with its batch and its place there."""
        self._simulates = True
        self._out.claim(pattern for batch in batches for pattern in simulator_files(batch.name))
        workers, scheduler = getattr(self._args, "workers", None), getattr(self._args, "scheduler", None)
        with closing(results_as_found(batches, self._out.path, workers, scheduler)) as found:
            yield from ((batch, place, result) for batch, place, result in found if result)

    def record(self, position: int, result: Result, title: str = "", quiet: bool = False) -> None:
        """Add a result to the files. A failure is printed once `keep` has saved it, since its reader may stop us."""
        self._files.add(position, result)
        if not quiet:
            self.print_problems()
            self._unprinted.append((title or result.name, result))
            if not (result.failure and self._simulates):
                self.print_problems()
        if result.failure and time.monotonic() >= self._next_write:
            start = time.monotonic()
            with suppress(OSError):  # the last write says so
                self._files.write()
            # Thousands of failures among thousands of results must not spend their time here.
            self._next_write = start + 10 * (time.monotonic() - start) * (self.tally.counts["failed"] > 20)

    def keep(self, position: int, result: Result, request: SimRequest, place: int) -> None:
        try:
            saved = keep(replace(result, outputs={}), request, place, self._out) if result.failure else None
        finally:
            self.print_problems()
        if saved:
            self._amend(position, result, _Kept(saved, request, place))

    def print_problems(self) -> None:
        while self._unprinted:
            print_problem(*self._unprinted.pop(0))

    def investigate(self) -> None:
        for position, kept in self._kept.items():
            searched = kept._replace(result=add_history(*kept))
            if searched.result != kept.result:
                print(f"HISTORY {kept.result.name}")
            self._amend(position, kept.result, searched)
        if self._kept:
            self._files.write()
        debug_failures((self._kept[position].result for position in sorted(self._kept)), self._args)

    def _amend(self, position: int, before: Result, kept: _Kept) -> None:
        assert before.failure and kept.result.failure
        self._kept[position] = kept
        self._files.update(position, kept.result)
        for line in labelled(kept.result.failure.details[len(before.failure.details) :]):
            print(line)


@contextmanager
def session(out: OutputFolder, title: str, planned: int, args: argparse.Namespace, **facts: Any) -> Iterator[Session]:
    """The result files are never green before every job has passed. Failures are investigated at the end."""
    sim_config = sim_config_from(args)
    device = sim_config.load_device()
    facts |= sim_config.sim_facts
    files = ResultFiles(out.path, title, planned, **facts, **sim_config.point.facts, **summary_facts(device))
    files.write()
    running = Session(out, files, args)
    try:
        try:
            yield running
        finally:
            running.print_problems()
            files.facts["caveats"] = [*running.caveats, *caveats(device, files.tally)]
            files.write()
        running.investigate()
        for caveat in files.facts["caveats"]:
            print(f"NOTE {caveat}")
    except OSError as error:
        if not files.tally.counts["failed"]:
            raise
        print(f"error: {error}", file=sys.stderr)  # a full disk does not outrank a failure
