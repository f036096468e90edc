"""What a device can tell the debugger about its inside. Everything here is optional."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from convdv.core.cases import Case
from convdv.core.results import Failure


class Finding(NamedTuple):
    """The first stage that went wrong."""

    stage: str
    text: str
    cycle: int | None = None
    signal: str | None = None  # holds the wrong value in that cycle
    value: int | None = None


class Handshake(NamedTuple):
    stage: str  # that should take what is offered
    name: str
    valid: str
    ready: str


class DebugHooks:
    """Signals go by their path below the top module."""

    probe_sources: Sequence[Path] = ()  # added to the debugger's build
    signals: ClassVar[Mapping[str, Sequence[str]]] = {}  # to show for each stage, in the order that data flows
    handshakes: Sequence[Handshake] = ()  # in the same order
    states: ClassVar[Mapping[str, Sequence[str]]] = {}  # for each stage, the signals that a hang's report quotes
    queues: ClassVar[Mapping[str, str]] = {}  # for each queue's name, the signal that counts its entries
    hidden_scopes: Sequence[str] = ()  # outer instances, outermost first, that a signal's label leaves out
    writing_stage: str | None = None  # makes every write to memory, and so any stray one

    def probe(self, case: Case, failure: Failure, run: Callable[[Sequence[str]], None], work: Path) -> Finding | None:
        """Trace a mismatch. `run` simulates the case in the folder `work`, with the probes and the given plusargs."""
        return None

    def stage_of(self, scope: str) -> str | None:
        """The stage that holds an assertion."""
        return None
