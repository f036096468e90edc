"""The interface between the bench and a port, whatever its kind."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar

from convdv.core.coverpoints import Coverpoint, Cross
from convdv.core.errors import CheckError
from convdv.core.timing import BusTiming, Delays

from .wiring import Wrapper


@dataclass(frozen=True)
class Behaviour:
    """Something that a bus's rules allow the bench to do, and that a device must cope with.

    Args:
        name: Its key in a `BusTiming` and in `replay.json`. If the port has a check of this name, waiving that
            check switches the behaviour off.
        words: How a failure describes it. `{}` stands for its value.
        chance: The share of the jobs with random timing that get it.
        values: The values to choose from, if it is more than on or off.
        suits: Whether it is worth drawing beside the rest of a timing.
    """

    name: str
    words: str
    chance: float = 0.4
    values: tuple[str, ...] = ()
    suits: Callable[[BusTiming], bool] = lambda timing: True


class PortAgent:
    """Python's side of a port, in the simulator. The bench calls these hooks, and a subclass overrides any of them."""

    def begin(self, timing: BusTiming, seed: int) -> None:
        """Take on a job's timing, and clear the counters. All random numbers must follow from `seed`."""

    def begin_run(self) -> None:
        """Prepare for a call of the adapter's `run` or `launch`. A scenario may make several in one job."""

    def end_run(self) -> None:
        """Raise for what that call has left unchecked."""

    def check(self) -> None:
        """Raise `CheckError` for a fault that the agent has found and kept."""

    async def drain(self) -> None:
        """Finish what is under way once the adapter is done with a job, and raise `CheckError` for what is left."""

    async def stay_quiet(self, cycles: int) -> None:
        """Raise `CheckError` if the device does anything on the port in so many cycles after a job."""

    def metrics(self) -> Mapping[str, float]:
        """Return the job's counters by name. Those of several agents add up."""
        return {}

    def waiting_for(self) -> str | None:
        """Say what the port is waiting for, for the report of a hang."""
        return None

    def last_transfer_ps(self) -> int | None:
        """Return the time of the port's last transfer. None means that the watchdog should not go by this port."""
        return None

    def abandon(self) -> None:
        """Forget the transfers of a run that a reset has cut short."""

    def enter_reset(self) -> None:
        """Stop driving the port, since a reset is about to begin."""

    async def watch_reset(self, cycles: int) -> None:
        """Check the device's side of the port during a reset that has just begun, and lasts so many cycles."""

    async def leave_reset(self) -> None:
        """Take up work again, since the reset pins have been released."""

    def wake(self) -> None:
        """Take up work again, since the adapter's own `reset` has returned."""


Agent = TypeVar("Agent", bound=PortAgent)


class Bench(Protocol):
    """What a port can ask of the bench, in the simulator."""

    dut: Any  # the top module, or its wrapper
    harness: Any  # None for a device that has no wrapper
    waived: Collection[str]  # the names in the adapter's `skip_checks`
    slowness: float  # the slowest clock's period, in cycles of the main clock
    is_overlapping: bool  # whether the jobs that are running have partners

    def add_agent(self, agent: Agent) -> Agent:
        """Have the bench call an agent's hooks from now on, and return the agent."""

    def shared_agent(self, kind: Callable[["Bench"], Agent]) -> Agent:
        """Return the one agent of a class that serves several ports. It is made when it is first asked for."""

    def label(self, name: str) -> str:
        """Return how a message names the declaration `name`."""

    def claim(self, pins: Iterable[Any]) -> None:
        """Record that a port drives these pins from Python, and raise SetupError if another does. None is skipped."""

    def engine_clock(self, port: str | None) -> int:
        """Return the stream engine's handle of a clock. None names the main one."""

    def posted_writes(self) -> list[Awaitable[object]]:
        """Return something to await for each register write that has returned without its response."""

    def fail(self, error: CheckError, time_ps: int | None = None) -> None:
        """Fail the job in flight. `time_ps` is when the fault came about, if the error has no cycle."""

    async def pulse_reset(self) -> None:
        """End the transfers as a job's end does, and reset the device."""


class Port:
    """A class attribute of an adapter that declares some of its top module's signals.

    In the simulator the attribute gives what `attach` returns, in place of the declaration.
    """

    hdl: ClassVar[Sequence[Path]] = ()
    """The files of the modules that `wire` instantiates."""

    needs_wrapper: ClassVar[bool] = False
    """Whether the port is made in HDL, so that the device gets a generated wrapper."""

    leads_to_memory: ClassVar[bool] = False
    """Whether the device reads or writes tensors through it."""

    ends_launches: ClassVar[bool] = False
    """Whether the device says through it that a launch has ended."""

    behaviours: ClassVar[Sequence[Behaviour]] = ()
    """What the bench may do on it at random, besides stalls."""

    checks: ClassVar[Mapping[str, str]] = {}
    """Its checks that an adapter can waive, each with what then goes unchecked."""

    coverpoints: ClassVar[Sequence[Coverpoint | Cross]] = ()
    """Bins that every device with such a port gets."""

    scenarios: ClassVar[Sequence[str]] = ()
    """The names of the built-in scenarios that it makes possible."""

    if TYPE_CHECKING:

        def __get__(self, device: object, owner: type) -> Any: ...

    @classmethod
    def delays(cls, timing: BusTiming) -> Delays:
        """Return how much time its behaviours can cost under a timing."""
        return Delays()

    def wire(self, name: str, wrapper: Wrapper) -> None:
        """Connect the port's signals in the generated wrapper. Those that no port connects stay pins for Python."""

    def check_leftovers(self, name: str, wrapper: Wrapper) -> None:
        """Raise SetupError for a signal that seems to be this port's, and that no declaration has used."""

    def attach(self, name: str, bench: Bench) -> object:
        """Add any agent to the bench, and return what the adapter finds under the port's name."""
        return self
