"""The socket between a simulator and the command that started it, and the messages that cross it."""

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

DESCRIPTOR_VARIABLE = "CONVDV_CHANNEL"  # holds the file descriptor of the simulator's end
VERDICT_MARK = "convdv: job checked\n"  # in the log, after all that the simulator printed in that job
PRECISION_PREFIX = "convdv: the time precision is 1e"  # in the log, before the rest of that number of seconds
_STANDARD_OUTPUT = 1
_LIBC = ctypes.CDLL(None)
_SENDING = Lock()  # heartbeats come from a second thread

RunCase = Callable[[Case], Result]


class SimRequest(NamedTuple):
    """Asks for cases to be run back to back."""

    sim_config: SimConfig
    cases: Sequence[CaseSpec]
    keeps_outputs: bool = False  # those of a failure are always kept
    measures_errors: bool = False  # adds the error norms to each result's metrics
    counts_bins: bool = False  # gives each result the bins of functional coverage that its job has hit
    most_failures: int | None = None  # after so many, as `FailureQuota` counts them, the other cases do not run
    time_limit: float | None = None  # seconds
    plusargs: tuple[str, ...] = ()
    rerun: str | None = None  # the command that repeats it, if the cases are only a share of a test's
    # A feed is for cases that depend on the results before them, such as a model's layers. It is given a function
    # that runs one case in the simulator, and yields the results.
    feed: Callable[[RunCase], Iterator[Result]] | None = None
    fed_jobs: int = 0  # how many jobs the feed runs, since a case may take several
    fed_so_far: Callable[[], Sequence[Case]] | None = None  # returns those that it has run


class Awaited(NamedTuple):
    """Stands for a case of a feed. The simulator sends it back when its turn comes, and gets the case, or None."""

    name: str

    def load(self, device: object) -> Case:
        raise TypeError("only its feed can make this case")


class Allocated(NamedTuple):
    """Announces a job before it starts, so that its addresses are known even if the simulator dies."""

    addresses: Mapping[str, int]
    case: Case | None
    behaviours: tuple[str, ...] = ()  # the behaviours of the memory and the host, for a failure to name


class Heartbeat:
    """Says that the simulator gets on with its work, while it has nothing else to say."""


class PhasesDone:
    """Says that the last UVM phase is over, in which an adapter's own components may still find a fault."""


class Link(NamedTuple):
    """Holds the simulator's end of the socket, and the request that came over it."""

    request: SimRequest
    connection: "Connection[Any, Any]"

    def send(self, message: Allocated | Awaited | Heartbeat | Result | PhasesDone | SetupError) -> None:
        if isinstance(message, Result):
            _mark_verdict_in_log(message)
        with _SENDING:
            self.connection.send(message)

    def fetch(self, awaited: Awaited) -> Case | None:
        """Return the next case of a feed, or None if the feed has stopped."""
        self.send(awaited)
        case: Case | None = self.connection.recv()
        return case


def _mark_verdict_in_log(result: Result) -> None:
    _LIBC.fflush(None)  # the design prints through C's buffers, and its lines must come first
    try:
        os.write(_STANDARD_OUTPUT, VERDICT_MARK.encode())
    except OSError:
        if not result.failure:  # a log that is cut short may have lost an assertion, so this is no pass
            raise


def connect() -> Link:
    """Open the simulator's end of the socket, and receive the request."""
    connection: Connection[Any, Any] = Connection(int(os.environ[DESCRIPTOR_VARIABLE]))
    sim_config: SimConfig = connection.recv()
    sim_config.load_device()  # first, since the request may name a test of the device's adapter
    return Link(connection.recv(), connection)
