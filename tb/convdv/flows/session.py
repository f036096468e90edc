"""Sessions: how every flow simulates, records its results, and saves and debugs its failures."""

import time
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from convdv.check.caveats import caveats
from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.core.point import Point, flag_of
from convdv.core.results import Result, Tally, grouped
from convdv.device.reference import summary_facts
from convdv.files.output_folder import OutputFolder, simulator_files
from convdv.flows.debug.keep import add_history, keep
from convdv.run.batch import Batch, BatchEnd, BatchResult
from convdv.run.console import Console
from convdv.run.journal import Journal, Section
from convdv.run.points import check_point
from convdv.run.scheduler import run_batches

# The reports are written after each of the first failures. Later, that may take only a part of the time.
_PROMPT_FAILURES = 20
_PAUSE_PER_WRITE = 10  # as a multiple of the time that the write took


@dataclass(frozen=True)
class RunOptions:
    """Says where a flow does its work and whom it tells. None of this changes a verdict."""

    workers: int | None = None  # the most simulators at a time; None is all that fit
    cluster: str | None = None  # the address of a Dask scheduler
    debug: bool = True  # whether the first failure of each kind is minimised, localised and reported
    shrink_seconds: float | None = None  # for minimising; None is a fixed amount of work
    repair_seconds: float | None = None  # likewise, for the search for a repair
    keeps_outputs: bool = False  # whether the journal holds what the device wrote
    console: Console = field(default_factory=Console)


class Origin(NamedTuple):
    """Says which case a result is of, so that a failure can be saved and run again."""

    request: SimRequest
    place: int  # in `request.cases`


@dataclass
class Recorded:
    """Holds a result that is in the journal, for as long as it may gain details."""

    result: Result
    position: int
    row: int  # in the journal
    origin: Origin | None
    is_shown: bool


class BaseSession:
    """Runs batches and records their results in a journal. A subclass says which reports are drawn from that."""

    def __init__(self, out: OutputFolder, sim_config: SimConfig, options: RunOptions) -> None:
        self.out = out
        self.options = options
        self.console = options.console
        self.journal = Journal(options.keeps_outputs)
        self.failures = defaultdict[str, list[Recorded]](list)  # by section
        self._sim_config = sim_config
        self._next_write = 0.0

    def write_reports(self) -> None:
        """Write the reports of what is known so far. They are never green before every job has passed."""
        raise NotImplementedError

    def run_batches(self, batches: Sequence[Batch]) -> Generator[BatchResult | BatchEnd, None, None]:
        """Simulate batches as the scheduler does, in place of the logs and coverage of any earlier try."""
        self.out.claim(pattern for batch in batches for pattern in simulator_files(batch.name))
        return run_batches(batches, self.out.path, self.options.workers, self.options.cluster)

    def add(
        self, section: Section, position: int, result: Result, title: str | None, origin: Origin | None
    ) -> Recorded:
        """Add a result to the journal, and show it under `title` if it is no pass. With no title, it is not shown.

        A failure is first written to the reports, then saved if it has an origin, and shown last, since whoever
        reads it may stop the command.
        """
        row = self.journal.add(section, position, result)
        recorded = Recorded(result, position, row, origin, is_shown=title is not None)
        if result.failure:
            if not self.options.keeps_outputs:  # a failure stays in memory
                recorded.result = replace(result, outputs={})
            self.failures[section.name].append(recorded)
        try:
            if result.failure and recorded.is_shown:
                self._write_reports_if_due()
            if result.failure and origin:
                recorded.result = keep(recorded.result, origin.request, origin.place, self.out)
                self.journal.amend(row, recorded.result)
        finally:
            if title is not None:
                self.console.problem(title, recorded.result)
        return recorded

    def amend(self, recorded: Recorded, result: Result) -> None:
        """Replace a failure with `result`, which has more details, and show those."""
        assert recorded.result.failure and result.failure
        new_details = result.failure.details[len(recorded.result.failure.details) :]
        recorded.result = result
        self.journal.amend(recorded.row, result)
        if recorded.is_shown:
            self.console.details(new_details)

    def search_history(self, recorded: Recorded) -> None:
        """Add to a saved failure the earlier jobs that it needs. That can take minutes."""
        if not recorded.origin:
            return
        searched = add_history(recorded.result, recorded.origin.request, recorded.origin.place)
        if searched != recorded.result:
            self.console.say(f"HISTORY {searched.name}")
            self.amend(recorded, searched)

    def debug(self, results: Iterable[Result]) -> None:
        """Minimise, localise and report the first saved failure of each kind."""
        if not self.options.debug:
            return
        saved = (result for result in results if result.folder)
        for signature, group in grouped(saved).items():
            if signature != "timeout":
                self._debug(group[0])

    def _debug(self, result: Result) -> None:
        from convdv.flows.debug.investigate import Settings, investigate  # slow to import

        assert result.folder
        self.console.say(f"DEBUG {result.folder}")
        sources = replace(self._sim_config, point=Point())  # the saved failure has its own point
        settings = Settings(self.options.shrink_seconds, self.options.repair_seconds)
        try:
            if not investigate(result.folder, sources, settings, self.console.details):
                self.console.details([("note", "the job passes now")])
        except (OSError, MemoryError, SetupError) as error:  # the failure stands all the same
            self.console.details([("note", f"it could not be investigated: {error}")])

    def _write_reports_if_due(self) -> None:
        start = time.monotonic()
        if start < self._next_write:
            return
        with suppress(OSError):  # the last write says so
            self.write_reports()
        if self.journal.tally.counts["failed"] > _PROMPT_FAILURES:
            self._next_write = start + _PAUSE_PER_WRITE * (time.monotonic() - start)

    @contextmanager
    def failures_outrank_disk_errors(self) -> Iterator[None]:
        """Only show an OSError of the block if a job has failed, so that a full disk does not hide a failure."""
        try:
            yield
        except OSError as error:
            if not self.journal.tally.counts["failed"]:
                raise
            self.console.warn(f"error: {error}")


class Session(BaseSession):
    """Records one list of jobs, and writes results.json and results.xml. `open_session` makes one."""

    def __init__(self, out: OutputFolder, title: str, planned: int, sim_config: SimConfig, options: RunOptions) -> None:
        super().__init__(out, sim_config, options)
        self.section = self.journal.plan(title, planned)
        self.facts: dict[str, object] = {}  # about the whole run, for results.json
        self.caveats: list[str] = []  # what the run did not check; the flow adds its own

    @property
    def tally(self) -> Tally:
        return self.section.tally

    @property
    def summary(self) -> str:
        """The counts of results, for a command's last line."""
        if reference := self.facts.get("reference"):
            return f"{self.tally}, against {reference}"
        return str(self.tally)

    def simulate(self, batches: Sequence[Batch]) -> Generator[BatchResult, None, None]:
        """Yield each result of the batches as it is found. The caller records it."""
        with closing(self.run_batches(batches)) as events:
            for event in events:
                if isinstance(event, BatchResult):
                    yield event

    def record(
        self, position: int, result: Result, title: str = "", origin: Origin | None = None, quiet: bool = False
    ) -> Result:
        """Record a result at its position in the result files, and return it with its failure folder.

        Unless it is a pass or `quiet`, it is shown under `title`, or else under its name. A failure that has an
        `origin` is saved as a folder that replays it, and is debugged when the session ends.
        """
        shown_as = None if quiet else title or result.name
        return self.add(self.section, position, result, shown_as, origin).result

    def results(self) -> Iterator[Result]:
        """Yield the results so far by position."""
        return self.journal.results(self.section)

    def write_reports(self) -> None:
        facts = dict(self.facts)
        if self.tally.cases < self.section.planned:
            facts["not_run"] = self.section.planned - self.tally.cases
        elif self.tally.compared_nothing:
            facts["compared_nothing"] = True
        self.journal.write_json(self.out.path, facts)
        self.journal.write_xml(self.out.path)

    def investigate(self) -> None:
        """Find the earlier jobs that each saved failure needs, and then debug the first of each kind."""
        failures = self.failures[self.section.name]
        if not failures:
            return
        for recorded in failures:
            self.search_history(recorded)
        self.write_reports()
        in_order = sorted(failures, key=lambda recorded: recorded.position)
        self.debug(recorded.result for recorded in in_order)


def check_sim_config(sim_config: SimConfig, simulates: bool) -> None:
    """Raise SetupError for a point that the design cannot take, or for a setting that needs a simulator in vain."""
    if not simulates:
        if sim_config.point.memory:
            flags = " and ".join(map(flag_of, sim_config.point.memory))
            raise SetupError(f"{flags}: --on golden simulates nothing, so it has no memory to time")
        if sim_config.is_on_icarus:
            raise SetupError(f"--sim {sim_config.sim}: --on golden simulates nothing")
    check_point(sim_config)


@contextmanager
def open_session(
    out: OutputFolder, title: str, planned: int, sim_config: SimConfig, options: RunOptions, **facts: object
) -> Iterator[Session]:
    """Give a session for `planned` jobs on a device. `facts` go into results.json.

    However the block ends, the result files are written. If it ends well, the failures are then investigated, and
    the caveats are shown.
    """
    device = sim_config.load_device()
    session = Session(out, title, planned, sim_config, options)
    session.facts = {**facts, **sim_config.sim_facts, **sim_config.point.facts, **summary_facts(device)}
    session.write_reports()
    with session.failures_outrank_disk_errors():
        try:
            yield session
        finally:
            session.caveats += caveats(device, session.tally)
            session.facts["caveats"] = session.caveats
            session.write_reports()
        session.investigate()
        for caveat in session.caveats:
            session.console.say(f"NOTE {caveat}")
