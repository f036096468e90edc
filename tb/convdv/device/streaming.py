"""A device that is fed at its pins. docs/guides/own-device.md is the manual."""

from collections.abc import Iterator
from typing import NamedTuple

from convdv.core.cases import Arrays

from .base import AdapterJob, Device


class Pauses(NamedTuple):
    """Endless iterators that say for each cycle whether to hold back the input, and whether to refuse the output."""

    inputs: Iterator[bool]
    outputs: Iterator[bool]


class StreamingDevice(Device):
    """A device that is handed its inputs and gives back its results at its pins. Its adapter defines `run`."""

    async def run(self, job: AdapterJob, inputs: Arrays, pauses: Pauses) -> Arrays:
        """Feed one job to the device.

        Args:
            job: What the device is to compute.
            inputs: The job's arrays by name, in logical order.
            pauses: When to stall, for the pins that the adapter drives by itself.

        Returns:
            What the device gave, by the keys of `job.results`, and the values of any `counters`.
            A result that `stored` puts into memory is read from there.
        """
        raise NotImplementedError
