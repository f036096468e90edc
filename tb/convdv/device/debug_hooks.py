"""What a device can tell the debugger about its inside. Everything here is optional."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from convdv.core.cases import Case
from convdv.core.results import Failure


class Finding(NamedTuple):
    """Names the first stage that went wrong.

    Attributes:
        stage: The stage's name.
        text: What is wrong there, as the end of a sentence.
        cycle: When, counted from the job's start.
        signal: The signal that holds the wrong value in that cycle.
        value: That value.
    """

    stage: str
    text: str
    cycle: int | None = None
    signal: str | None = None
    value: int | None = None


class Handshake(NamedTuple):
    """Names a pair of valid and ready signals inside the device.

    Attributes:
        stage: The stage that should take what is offered.
        name: What a report calls the pair.
        valid: The signal that offers.
        ready: The signal that takes.
    """

    stage: str
    name: str
    valid: str
    ready: str


class DebugHooks:
    """Describes a device's stages to the debugger. An adapter's `debug_hooks` returns an instance of a subclass.

    A signal goes by its path below the adapter's `top`, such as `u_mac.sum_q`. A path that is not found there starts at
    the generated wrapper, in which the device is `u_device` and the harness is `u_harness`.

    Attributes:
        probe_sources: HDL files that only the debugger's build has.
        signals: The signals to show for each stage, in the order that data flows.
        handshakes: In the same order. After a hang, the last one that is stuck names the stage. Give them only if
            their names do not tell valid and ready.
        states: For each stage, the signals whose values a hang's report quotes.
        queues: For each queue's name, the signal that counts its entries.
        hidden_scopes: Outer instances, outermost first, that a signal's label leaves out.
        writing_stage: The stage that makes every write to memory, and so any stray one.
    """

    probe_sources: Sequence[Path] = ()
    signals: ClassVar[Mapping[str, Sequence[str]]] = {}
    handshakes: Sequence[Handshake] = ()
    states: ClassVar[Mapping[str, Sequence[str]]] = {}
    queues: ClassVar[Mapping[str, str]] = {}
    hidden_scopes: Sequence[str] = ()
    writing_stage: str | None = None

    def probe(self, case: Case, failure: Failure, run: Callable[[Sequence[str]], None], work: Path) -> Finding | None:
        """Trace a mismatch to its stage.

        Args:
            case: The minimised job, with its inputs.
            failure: The mismatch. Its `element` is the first wrong one.
            run: Simulates the case with the probes, and with the plusargs that it is given.
            work: The folder in which that simulator runs.

        Returns:
            The first stage that went wrong, or None if that cannot be told.
        """
        return None

    def stage_of(self, scope: str) -> str | None:
        """Return the stage that holds a failed assertion or a stuck handshake, or None. `scope` is its path."""
        return None
