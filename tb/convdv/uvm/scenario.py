"""The base classes of the virtual sequences."""

from typing import Any

from pyuvm import uvm_sequence

from convdv.harness.job import JobInFlight


class VirtualSequence(uvm_sequence):
    """A sequence that runs on the environment's virtual sequencer."""

    @property
    def device(self) -> Any:
        """The adapter, with whatever its `connect` has made."""
        return self.sequencer.config.device


class Scenario(VirtualSequence):
    """A sequence that runs in place of a plain `launch` or `run`. Its `body` must leave the job's right result."""

    context: JobInFlight
    """The job, which has been set up."""
