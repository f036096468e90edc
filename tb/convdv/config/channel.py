"""The socket between a simulator and the process that started it."""

import ctypes
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from multiprocessing.connection import Connection
from threading import Lock
from typing import Any, NamedTuple

from convdv.core.cases import Case, CaseSpec
from convdv.core.errors import SetupError
from convdv.core.results import Result

from .sim_config import SimConfig

DESCRIPTOR_VARIABLE = "CONVDV_CHANNEL"
VERDICT_MARK = "convdv: job checked\n"  # in the log, after all that the simulator printed in that job
PRECISION_PREFIX = "convdv: the time precision is 1e"  # in the log, before the rest of that number of seconds
_LIBC = ctypes.CDLL(None)
_SENDING = Lock()  # heartbeats come from a second thread

RunCase = Callable[[Case], Result]


class SimRequest(NamedTuple):
    sim_config: SimConfig
    cases: Sequence[CaseSpec]
    keeps_outputs: bool = False  # those of a failure are always kept
    measures_errors: bool = False  # adds the error norms to each result's metrics
    most_failures: int | None = None
    time_limit: float | None = None  # seconds
    plusargs: tuple[str, ...] = ()
    rerun: str | None = None  # the command that repeats it, if the cases are only a share of a test's
    # For cases that depend on the results before them. It runs them in turn in one simulator, and gives the results.
    feed: Callable[[RunCase], Iterator[Result]] | None = None


class Awaited(NamedTuple):
    """Stands for a case of a feed. The simulator sends it back when its turn comes, and gets the case, or None."""

    name: str

    def load(self, device: Any) -> Case:
        raise TypeError("only its feed can make this case")


class Allocated(NamedTuple):
    """Sent before a job starts, so that its addresses are known even if the simulator dies."""

    addresses: Mapping[str, int]
    case: Case | None
    behaviours: tuple[str, ...] = ()  # of the memory and the host, for a failure to name


class Heartbeat:
    """Sent while a simulator gets on with its work and has nothing else to say."""


class PhasesDone:
    """Sent after the last UVM phase, in which an adapter's own components may still find a fault."""


class Link(NamedTuple):
    """The simulator's end."""

    request: SimRequest
    connection: "Connection[Any, Any]"

    def send(self, message: Allocated | Awaited | Heartbeat | Result | PhasesDone | SetupError) -> None:
        if isinstance(message, Result):
            _LIBC.fflush(None)
            try:
                os.write(1, VERDICT_MARK.encode())
            except OSError:
                if not message.failure:  # a log that is cut short may have lost an assertion, so this is no pass
                    raise
        with _SENDING:
            self.connection.send(message)

    def fetch(self, awaited: Awaited) -> Case | None:
        self.send(awaited)
        case: Case | None = self.connection.recv()
        return case


def connect() -> Link:
    connection: Connection[Any, Any] = Connection(int(os.environ[DESCRIPTOR_VARIABLE]))
    connection.recv().load_device()  # first, since the request may name a test of the device's adapter
    return Link(connection.recv(), connection)
