"""Where one proof's tools run, and the ways in which a proof falls short."""

import re
import subprocess
import time
from collections.abc import Collection, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from convdv.core.results import Failure
from convdv.tools.solver_memory import memory_limit, memory_watch
from convdv.tools.tether import POLL_SECONDS, tethered
from convdv.tools.toolchain import yosys

MOST_LOG_BYTES = 32 << 20  # of one proof
SECONDS_AFTER_A_COUNTEREXAMPLE = 20  # that the solvers still get for each other proof
_CAUSES = (
    r"^%Error(?:-\w+)?: (.*)",  # Verilator's
    r"error: (parameter '.*' does not exist in '.*')",
    r"^.*\berror: .*",  # slang's
    r"Warning: (multiple conflicting drivers.*|found logic loop.*):",  # of Yosys's `check`
    r"ERROR: (.*)",
    r"^\S*(?:Exception|Error): (.*)",  # Python's
)


class NotProved(Exception):
    """`kind` is counterexample, vacuous or undecided."""

    def __init__(self, kind: str, summary: str, *details: tuple[str, str]) -> None:
        super().__init__(summary)
        self.failure = Failure(kind, summary, details)


@dataclass
class Workspace:
    folder: Path  # temporary
    log: Path
    waves: Path
    deadline: float  # by `time.monotonic`
    stop: Event
    refuted: Event  # some proof of this run has a counterexample
    waived: Collection[str] = ()  # the adapter's `skip_checks`
    _seconds_since_refuted: float = 0

    def solve(self, tool: str, command: Sequence[str], environment: dict[str, str] | None = None) -> str:
        """Run a solver. It gets little time once the run has failed, since a false invariant can make it endless."""
        return self.run(tool, command, environment, is_solver=True)

    def run(
        self, tool: str, command: Sequence[str], environment: dict[str, str] | None = None, is_solver: bool = False
    ) -> str:
        """Return what the tool printed, which also goes to the log."""
        with self.log.open("ab") as log:
            log.write(f"== {tool}: {command[-1]}\n".encode())
            log.flush()
            start = log.tell()
            try:
                options = {"cwd": self.folder, "env": environment, "stdout": log, "stderr": subprocess.STDOUT}
                with tethered(command, **options) as process:
                    self._wait(tool, process, is_solver)
            finally:
                if self.log.stat().st_size > MOST_LOG_BYTES:
                    log.truncate(MOST_LOG_BYTES)
        said = self.log.read_bytes()[start:].decode(errors="replace")
        if process.returncode:
            causes = [line for pattern in _CAUSES for line in re.findall(pattern, said, re.MULTILINE)]
            cause = causes[0].strip() if causes else f"status {process.returncode}"
            raise NotProved("undecided", f"undecided: {tool} failed: {cause}")
        return said

    def _wait(self, tool: str, process: "subprocess.Popen[bytes]", is_solver: bool) -> None:
        with memory_watch(process.pid) as must_give_way:
            while process.returncode is None:
                if self.stop.is_set():
                    raise CancelledError
                if (now := time.monotonic()) > self.deadline:
                    raise NotProved("undecided", f"undecided: {tool} reached the time limit")
                if is_solver and self._seconds_since_refuted > SECONDS_AFTER_A_COUNTEREXAMPLE:
                    cause = "since another proof has a counterexample; mend that, or run this one alone"
                    raise NotProved("undecided", f"undecided: {tool} was stopped early, {cause}")
                with suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_SECONDS)
                if is_solver and self.refuted.is_set():
                    self._seconds_since_refuted += time.monotonic() - now
                if self.log.stat().st_size > MOST_LOG_BYTES:
                    raise NotProved("undecided", f"undecided: {tool} wrote over {MOST_LOG_BYTES >> 20} MiB of log")
                if process.returncode is None and must_give_way():
                    limit = f"the {memory_limit() / 2**30:.1f} GiB of memory that all proofs share"
                    raise NotProved("undecided", f"undecided: {tool} went past {limit}; try fewer --workers")

    def yosys(self, *commands: str) -> None:
        tool = yosys()
        self.run("Yosys", [str(tool.path), "-Q", "-T", "-p", "; ".join(commands)], tool.environment)

    def abc(self, *commands: str) -> str:
        tool = yosys()
        return self.solve(
            "ABC", [str(tool.path.with_name("yosys-abc")), "-s", "-c", "; ".join(commands)], tool.environment
        )
