"""Notices a simulator that goes on long after an error.

Icarus never stops at one, and a device that has broken its bus may then hang until the job's budget runs out.
"""

import time
from typing import TextIO

from convdv.simulators.interface import Simulator

_LOOK_SECONDS = 1.0


class ErrorWatch:
    """Reads a running simulator's log. It only saves time: no verdict depends on what it sees."""

    def __init__(self, simulator: Simulator, log: TextIO) -> None:
        self._simulator = simulator
        self._log = log
        self._next_look = time.monotonic() + _LOOK_SECONDS
        self._has_seen_an_error = False

    def is_overdue(self) -> bool:
        """Return True at the look after the one that found an error, so that a short job can end by itself."""
        if time.monotonic() < self._next_look:
            return False
        if self._has_seen_an_error:
            self._next_look = float("inf")
            return True
        self._has_seen_an_error = self._simulator.first_error(self._log.read()) is not None
        self._next_look = time.monotonic() + _LOOK_SECONDS
        return False
