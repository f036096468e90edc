"""Where one proof's tools run, and the ways in which a proof falls short."""

import re
import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from ..core.results import Failure
from ..sim.tools.tether import POLL_SECONDS, tethered
from ..sim.tools.toolchain import yosys

_CAUSES = (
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


@dataclass(frozen=True)
class Workspace:
    folder: Path  # temporary
    log: Path
    waves: Path
    deadline: float  # by `time.monotonic`
    stop: Event

    def run(self, tool: str, command: Sequence[str], environment: dict[str, str] | None = None) -> str:
        """What the tool printed, which also goes to the log."""
        with self.log.open("ab") as log:
            log.write(f"== {tool}: {command[-1]}\n".encode())
            log.flush()
            start = log.tell()
            with tethered(command, cwd=self.folder, env=environment, stdout=log, stderr=subprocess.STDOUT) as process:
                while process.returncode is None:
                    if self.stop.is_set():
                        raise CancelledError
                    if time.monotonic() > self.deadline:
                        raise NotProved("undecided", f"undecided: {tool} reached the time limit")
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(POLL_SECONDS)
        said = self.log.read_bytes()[start:].decode(errors="replace")
        if process.returncode:
            causes = [line for pattern in _CAUSES for line in re.findall(pattern, said, re.MULTILINE)]
            cause = causes[0].strip() if causes else f"status {process.returncode}"
            raise NotProved("undecided", f"undecided: {tool} failed: {cause}")
        return said

    def yosys(self, *commands: str) -> None:
        tool = yosys()
        self.run("Yosys", [str(tool.path), "-Q", "-T", "-p", "; ".join(commands)], tool.environment)

    def abc(self, *commands: str) -> str:
        tool = yosys()
        return self.run(
            "ABC", [str(tool.path.with_name("yosys-abc")), "-s", "-c", "; ".join(commands)], tool.environment
        )
