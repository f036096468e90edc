"""What the harness needs of the manager of any register bus."""

import inspect
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import ClassVar

from convdv.ports.base import Port, PortAgent

from .access import RegisterAccess

_LIBRARIES = ("convdv", "cocotb", "cocotbext", "pyuvm", "contextlib")


class RegisterHost(PortAgent):
    """The base class of the managers of register buses. It remembers which accesses have no answer yet."""

    bus: ClassVar[type[Port]]
    overlaps_writes = False  # in this job, it starts a write before the last one is answered

    def __init__(self) -> None:
        self._unanswered: list[str] = []
        self._last_caller: str | None = None

    def observe(self, observer: Callable[[RegisterAccess], None]) -> None:
        """Call `observer` at each response from now on."""
        raise NotImplementedError

    def posted_writes(self) -> list[Awaitable[object]]:
        """Return something to await for each write that has returned without its response."""
        return []

    async def writes_answered(self) -> None:
        """Wait for the responses to those writes."""

    async def drain(self) -> None:
        await self.writes_answered()

    def waiting_for(self) -> str | None:
        return self._unanswered[0] if self._unanswered else None

    def _note_caller(self) -> None:
        """Remember the line of the user's code that makes an access. A posted write goes on in a task of its own."""
        for frame, line in traceback.walk_stack(inspect.currentframe()):
            package = frame.f_globals.get("__name__", "").partition(".")[0]
            if package not in _LIBRARIES:
                self._last_caller = f"{frame.f_code.co_filename}:{line}"
                return

    @contextmanager
    def _awaiting(self, access: str) -> Iterator[None]:
        self._note_caller()
        text = f"the {access} has no answer" + (f" ({self._last_caller})" if self._last_caller else "")
        self._unanswered.append(text)
        try:
            yield
        finally:
            self._unanswered.remove(text)
