"""A device that is fed at its pins. docs/streams.md is the manual."""

from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from convdv.core.cases import Arrays
from convdv_golden import Job

from .base import Device


class Pauses(NamedTuple):
    """For each cycle, whether to hold back the device's input, and whether to refuse its output."""

    inputs: Iterator[bool]
    outputs: Iterator[bool]


class StreamingDevice(Device):
    """A device whose adapter declares its streams and resets, or drives the ports itself with ordinary cocotb."""

    clock: ClassVar[str] = "clk"  # the port, which the bench drives

    async def reset(self) -> None:
        """Optional where pins are declared. It then follows the pulse on any `ResetPin`."""
        raise NotImplementedError

    async def run(self, job: Job, inputs: Arrays, pauses: Pauses) -> Arrays:
        """What the device gave out, by the keys of `job.results`, and the values of any `counters`."""
        raise NotImplementedError
