"""Tests that run a sequence of the user's own."""

import traceback
from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from cocotb.triggers import Timer, select

from convdv.core.cases import CaseSpec, LazySequence, SequenceRun
from convdv.core.clock import CLOCK_PERIOD_PS
from convdv.core.errors import CheckError, SetupError
from convdv.core.results import Failure
from convdv.uvm.agent import failure_of
from convdv.uvm.config import env_config
from convdv.uvm.sequences import JobSequence
from convdv_golden import JobError

from .named import NamedTest

_CYCLES_BETWEEN_JOBS = 200_000


class DirectedTest(NamedTest):
    """Runs a sequence of the user's own.

    Attributes:
        sequence: The subclass of `JobSequence` to run.
        count: How many times it runs, each with other random numbers.
    """

    sequence: ClassVar[type[JobSequence]]
    count = 1

    @classmethod
    def specs(cls, seed: int, count: int) -> Sequence[CaseSpec]:
        sequence = getattr(cls, "sequence", None)
        if not (isinstance(sequence, type) and issubclass(sequence, JobSequence)):
            raise SetupError(f"the test {cls.name()} must set `sequence` to a subclass of JobSequence")
        return LazySequence(partial(SequenceRun, seed), range(1, count + 1))

    async def _run_sequence(self, run: SequenceRun) -> None:
        sequence = self.sequence.create(run.name)
        sequence.rng = self._rng_for(run.seed, run.number)
        sequence._conditions = self._conditions
        try:
            await select(sequence.start(self.env.sequencer), self._watch_between_jobs())
        except CheckError as error:
            self.env.reporter.fail(failure_of(error))
        except AssertionError as error:
            self.env.reporter.fail(
                Failure("check", f"a check in the sequence failed: {error}", (("at", _line(error)),))
            )
        except JobError as error:
            raise SetupError(f"{_line(error)}: {error}") from None

    async def _watch_between_jobs(self) -> None:
        """Raise CheckError if the sequence starts no job for long. A job has a watchdog of its own."""
        interface = env_config(self).interface
        while True:
            before = interface.latest
            was_idle = not interface.in_flight
            await Timer(_CYCLES_BETWEEN_JOBS * CLOCK_PERIOD_PS, "ps")
            if was_idle and interface.latest is before:
                raise CheckError(f"hang: the sequence has run no job for {_CYCLES_BETWEEN_JOBS:,} cycles", "hang")


def _line(error: Exception) -> str:
    """Return the file and line of the sequence's body at which an error arose."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((frame for frame in frames if frame.name == "body"), frames[-1])
    return f"{frame.filename}:{frame.lineno}"
