"""What the harness needs of the manager of any register bus."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import ClassVar

from convdv.ports.base import Port, PortAgent

from .access import RegisterAccess


class RegisterHost(PortAgent):
    """The base class of the managers of register buses. It remembers which accesses have no answer yet."""

    bus: ClassVar[type[Port]]
    overlaps_writes = False  # in this job, it starts a write before the last one is answered

    def __init__(self) -> None:
        self._unanswered: list[str] = []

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
        return f"the {self._unanswered[0]} has no answer" if self._unanswered else None

    @contextmanager
    def _awaiting(self, access: str) -> Iterator[None]:
        self._unanswered.append(access)
        try:
            yield
        finally:
            self._unanswered.remove(access)
