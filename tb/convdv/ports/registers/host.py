"""What the harness needs of the manager of any register bus."""

import inspect
import traceback
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager

from convdv.ports.base import Port, PortAgent

from .access import RegisterAccess

_LIBRARIES = ("convdv", "cocotb", "cocotbext", "pyuvm", "contextlib")


class RegisterHost(PortAgent):
    """The base class of the managers of register buses. It remembers which accesses have no answer yet."""

    bus: type[Port]
    overlaps_writes = False  # in this job, it starts a write before the last one is answered

    def __init__(self) -> None:
        self._unanswered: list[str] = []

    def observe(self, observer: Callable[[RegisterAccess], None]) -> None:
        """Call `observer` at each response from now on."""
        raise NotImplementedError

    async def write_dword(self, address: int, data: int) -> None:
        """Write a 32-bit register. An error response fails the job."""
        raise NotImplementedError

    async def read_dword(self, address: int) -> int:
        """Read a 32-bit register. An error response fails the job."""
        raise NotImplementedError

    async def write_registers(self, writes: Sequence[tuple[int, int]]) -> None:
        """Write registers in order, each given by its address and its word, and wait for all the responses."""
        for address, word in writes:
            await self.write_dword(address, word)
        await self.writes_answered()

    async def read_registers(self, addresses: Sequence[int]) -> list[int]:
        """Read registers in order."""
        return [await self.read_dword(address) for address in addresses]

    def posted_writes(self) -> list[Awaitable[object]]:
        """Return something to await for each write that has returned without its response."""
        return []

    async def writes_answered(self) -> None:
        """Wait for the responses to those writes."""

    async def drain(self) -> None:
        await self.writes_answered()

    def waiting_for(self) -> str | None:
        return self._unanswered[0] if self._unanswered else None

    @contextmanager
    def _awaiting(self, access: str, line: str | None = None) -> Iterator[None]:
        """Remember an access during the block. `line` is the user's line that made it, if that is not the caller."""
        text = unanswered(access, users_line() or line)
        self._unanswered.append(text)
        try:
            yield
        finally:
            self._unanswered.remove(text)


def unanswered(access: str, line: str | None) -> str:
    """Say that an access waits, which this line of the user's has made."""
    return f"the {access} has no answer" + (f" ({line})" if line else "")


def users_line() -> str | None:
    """Return the file and the line of the nearest caller that is neither convdv nor a library, or None."""
    for frame, line in traceback.walk_stack(inspect.currentframe()):
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _LIBRARIES:
            return f"{frame.f_code.co_filename}:{line}"
    return None
