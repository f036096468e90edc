"""Runs one proof's tools, and names the ways in which a proof falls short."""

import re
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Literal

from convdv.core.results import Failure
from convdv.tools.runner import Finished, LimitError, Limits, run_tool
from convdv.tools.toolchain import yosys
from convdv.tools.yosys import run_abc

MOST_LOG_BYTES = 32 << 20  # the largest log of one proof
SECONDS_AFTER_A_COUNTEREXAMPLE = 20  # the time that the solvers still get for each other proof
_CAUSES = (
    r"^%Error(?:-\w+)?: (.*)",  # Verilator's
    r"error: (parameter '.*' does not exist in '.*')",
    r"^.*\berror: .*",  # slang's
    r"Warning: (multiple conflicting drivers.*|found logic loop.*):",  # warnings of Yosys's `check`
    r"ERROR: (.*)",
    r"^\S*(?:Exception|Error): (.*)",  # Python's
)

Detail = tuple[str, str]  # a label and its text


class NotProved(Exception):
    """A proof has ended without success. `failure` says how."""

    def __init__(self, kind: Literal["counterexample", "vacuous", "undecided"], summary: str, *details: Detail) -> None:
        super().__init__(summary)
        self.failure = Failure(kind, summary, details)


def undecided(cause: str, *details: Detail) -> NotProved:
    """Return the failure of a proof that is shown neither true nor false."""
    return NotProved("undecided", f"undecided: {cause}", *details)


def vacuous(cause: str, *details: Detail) -> NotProved:
    """Return the failure of a proof that holds only because it checks nothing."""
    return NotProved("vacuous", f"vacuous: {cause}", *details)


@dataclass
class Workspace:
    """Runs one proof's tools. Each method returns what the tool printed, and raises `NotProved` if it fails."""

    folder: Path  # temporary
    log: Path
    waves: Path
    deadline: float  # by `time.monotonic`
    stop: Event
    refuted: Event  # some proof of this run has a counterexample
    waived: Collection[str] = ()  # the adapter's `skip_checks`
    _seconds_since_refuted: float = 0  # the time that solvers have run

    def run(
        self, name: str, command: Sequence[str], environment: Mapping[str, str] | None = None, is_solver: bool = False
    ) -> str:
        """Run a tool, which messages call `name`."""

        def start(limits: Limits) -> Finished:
            return run_tool(command, self.folder, environment=environment, log=self.log, limits=limits, stop=self.stop)

        return self._supervised(name, command[-1], start, is_solver)

    def solve(self, name: str, command: Sequence[str]) -> str:
        """Run a solver. It gets little time once the run has failed, since a false invariant can make it endless."""
        return self.run(name, command, is_solver=True)

    def yosys(self, *commands: str) -> str:
        """Run Yosys, with all that it says in the log."""
        tool = yosys()
        return self.run("Yosys", [str(tool.path), "-Q", "-T", "-p", "; ".join(commands)], tool.environment)

    def abc(self, *commands: str) -> str:
        """Run the solver ABC."""
        script = "; ".join(commands)

        def start(limits: Limits) -> Finished:
            return run_abc(script, self.folder, limits, self.log, self.stop)

        return self._supervised("ABC", script, start, is_solver=True)

    def write_log(self, lines: Iterable[str]) -> None:
        """Append lines to the proof's log."""
        with self.log.open("a") as log:
            log.writelines(f"{line}\n" for line in lines)

    def _supervised(self, name: str, subject: str, start: Callable[[Limits], Finished], is_solver: bool) -> str:
        self.write_log([f"== {name}: {subject}"])
        check = self._check_after_refutation(name) if is_solver else None
        try:
            finished = start(Limits(self.deadline - time.monotonic(), MOST_LOG_BYTES, shares_memory=True, check=check))
        except LimitError as error:
            raise undecided(f"{name} {error.cause}") from None
        if finished.status:
            causes = [line for pattern in _CAUSES for line in re.findall(pattern, finished.output, re.MULTILINE)]
            cause = causes[0].strip() if causes else f"status {finished.status}"
            raise undecided(f"{name} failed: {cause}")
        return finished.output

    def _check_after_refutation(self, name: str) -> Callable[[], None]:
        """Return a check that ends a solver once this proof has had its time since another was refuted."""
        last_check = time.monotonic()

        def check() -> None:
            nonlocal last_check
            now = time.monotonic()
            if self.refuted.is_set():
                self._seconds_since_refuted += now - last_check
            last_check = now
            if self._seconds_since_refuted > SECONDS_AFTER_A_COUNTEREXAMPLE:
                cause = "since another proof has a counterexample; mend that, or run this one alone"
                raise undecided(f"{name} was stopped early, {cause}")

        return check
