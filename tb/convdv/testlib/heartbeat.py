"""Tells the command, from inside the simulator, that the simulation is getting on."""

import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import cocotb
from cocotb.triggers import Timer

from convdv.config.channel import Heartbeat, Link
from convdv.core.clock import CLOCK_PERIOD_PS
from convdv.uvm.config import EnvConfig

_BEAT_SECONDS = 0.05
_MOST_CYCLES_A_BEAT = 4096
_MOST_CYCLES_BETWEEN_JOBS = 10_000_000  # no watchdog counts these
_SAMPLE_SECONDS = 0.5
_SHORTEST_COMPUTATION_SECONDS = 1
_LONGEST_COMPUTATION_SECONDS = 3600
# These make, place or judge a job. For a large one that takes minutes, in which simulated time stands still.
_COMPUTING = (
    "convdv_golden",
    "convdv.stimulus",
    "convdv.check",
    "convdv.device.reference",
    "convdv.uvm.checking",
    "convdv.harness.memory.tensors",
)


@contextmanager
def heartbeat(config: EnvConfig) -> Iterator[None]:
    """Send beats while simulated time advances or the bench computes. A loop in zero time does neither."""
    _beat(config.link)
    ended = threading.Event()
    sampler = threading.Thread(
        target=_follow_computation, args=(config.link, threading.get_ident(), ended), daemon=True
    )
    sampler.start()
    cocotb.start_soon(_follow_time(config))  # cocotb cancels it when the test ends
    try:
        yield
    finally:
        ended.set()


async def _follow_time(config: EnvConfig) -> None:
    """Send a beat now and then while simulated time advances, unless no job has run for long."""
    # Waking on falling edges adds no time step to the simulation.
    await Timer(CLOCK_PERIOD_PS // 2, "ps", round_mode="ceil")
    cycles = 1
    cycles_between_jobs = 0
    last_job = None
    last_wake = last_beat = time.monotonic()
    while True:
        await Timer(cycles * CLOCK_PERIOD_PS, "ps", round_mode="ceil")
        now = time.monotonic()
        job = config.interface.latest
        if job is not last_job or config.interface.in_flight:
            cycles_between_jobs = 0
        else:
            cycles_between_jobs += cycles
        if now - last_beat > _BEAT_SECONDS and cycles_between_jobs < _MOST_CYCLES_BETWEEN_JOBS:
            _beat(config.link)
            last_beat = now
        # A fast simulation is woken seldom, and a slow one often enough.
        cycles = min(2 * cycles, _MOST_CYCLES_A_BEAT) if now - last_wake < _BEAT_SECONDS else max(cycles // 2, 1)
        last_job = job
        last_wake = now


def _follow_computation(link: Link, thread: int, ended: threading.Event) -> None:
    seconds = 0.0
    while not ended.wait(_SAMPLE_SECONDS):
        seconds = seconds + _SAMPLE_SECONDS if _is_computing(thread) else 0
        # An endless loop may call the golden model now and then, so a single sample is no computation.
        if _SHORTEST_COMPUTATION_SECONDS <= seconds < _LONGEST_COMPUTATION_SECONDS:
            _beat(link)


def _is_computing(thread: int) -> bool:
    if not (innermost := sys._current_frames().get(thread)):
        return False
    modules = (str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_stack(innermost))
    return any(module.startswith(_COMPUTING) for module in modules)


def _beat(link: Link) -> None:
    with suppress(OSError):  # the command has stopped listening, which the next result finds too
        link.send(Heartbeat())
