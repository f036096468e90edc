"""Tests of errors and resets, and of a difficult bus. Each ends with a job that must be right."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from convdv.core.cases import Conditions
from convdv.core.timing import CHANNELS, SIDES, BusTiming, Side, Stall, back_pressure, steady_pace
from convdv.coverage.port_counters import sides_to_stall
from convdv.device.base import Device, ports_of
from convdv.stimulus.kinds import conv_jobs, every_kind, matmul_jobs, transpose_jobs
from convdv.testlib import needs
from convdv.testlib.random_test import RandomJobsTest
from convdv.testlib.stall_check import StallCheck
from convdv_golden import Job

_PERIODS = (64, 4, 24, 12, 48, 32, 2, 16, 8, 3)  # in an order that serves a short run too
_PAGE_BYTES = 4096
_GAPS = Stall(0.4, 3)
_ORDINARY_JOBS = [None] * 12  # for each job with one of the scenarios


def _has_a_tensor_past_a_page(job: Job) -> bool:
    return any(spec.nbytes > _PAGE_BYTES for spec in (*job.operands, job.result))


class ResetMidJob(RandomJobsTest):
    """A reset at a random cycle of a job, which then runs again."""

    jobs = every_kind()
    scenarios = ("reset_mid_job",)


class BusErrors(RandomJobsTest):
    """SLVERR and DECERR on reads and writes: the launch ends and says so, and the next one is right."""

    jobs = every_kind()
    scenarios = ("bus_error",)


class StartWhileBusy(RandomJobsTest):
    """A second start, and new register values, while a launch runs: it is flagged, and changes nothing."""

    jobs = every_kind()
    scenarios = ("start_while_busy",)


class Overlap(RandomJobsTest):
    """Several jobs in flight, which start at random distances from each other, the closest included."""

    jobs = every_kind()
    count = 30
    _extents: ClassVar = {"small": 3, "buffers": 1}
    _reuse_share = 0
    _overlap_share = 1
    _needs = (needs.overlaps,)


class BurstsAt4k(RandomJobsTest):
    """Tensors that are read and written in long runs across 4 KiB boundaries."""

    jobs = (
        conv_jobs(n=1, c=range(40, 80), k=range(1, 5), filter=1, stride=1, pad=0, size=range(11, 14), layout="nhwc"),
        conv_jobs(n=1, c=range(1, 5), k=1, filter=1, stride=1, pad=0, size=range(33, 48), out_dtype="int32"),
        transpose_jobs(n=1, c=range(1, 5), size=range(33, 70), vector="c"),
        matmul_jobs(batch=1, n=range(1, 5)).preferring(m=range(65, 100), k=range(65, 100)),
    )
    _layer_share = 0
    _needs = (
        needs.memory,
        needs.bursts,
        needs.a_job_with("tensor of over 4 KiB", Job, _has_a_tensor_past_a_page),
    )

    @classmethod
    def name(cls) -> str:
        return "bursts_at_4k"


class BackPressure(RandomJobsTest):
    """Stalls of hundreds of cycles, which fill every queue behind them, and steady paces down to one beat in 64."""

    jobs = every_kind()
    count = 40
    _extents: ClassVar = {"small": 2, "buffers": 1}
    _needs = (needs.stalls,)

    def timing(self, rng: np.random.Generator) -> BusTiming:
        return back_pressure(str(rng.choice(CHANNELS)), rng)

    def build_phase(self) -> None:
        super().build_phase()
        self.stall_check = StallCheck.create("stall_check", self)

    def connect_phase(self) -> None:
        self.env.agent.monitor.analysis_port.connect(self.stall_check.analysis_export)

    def _conditions_of(self, number: int, rng: np.random.Generator, device: Device) -> Conditions:
        """Give the odd jobs long stalls, and the even ones each steady pace on each side in turn."""
        conditions = self._conditions(rng)
        sides = sides_to_stall(device) or SIDES
        turn, is_paced = divmod(number - 1, 2)
        if is_paced:
            period = _PERIODS[turn // len(sides) % len(_PERIODS)]
            return replace(conditions, timing=steady_pace(sides[turn % len(sides)], period, rng))
        if ports_of(device).has_memory:
            return conditions
        timing = _for_streams(conditions.timing, sides)
        if ports_of(device).declared:
            timing = replace(timing, junk=True)
            if turn % 2 == 0:  # a pipeline that is frozen at one end must cope with gaps at the other
                timing = replace(timing, r=_or_gaps(timing.r), w=_or_gaps(timing.w))
        return replace(conditions, timing=timing)


def _for_streams(drawn: BusTiming, sides: Sequence[Side]) -> BusTiming:
    """Return the timing with its stalls on R and W, which are all that streams follow, and on `sides` alone."""
    of_inputs = _longest(drawn.r, drawn.ar)
    of_outputs = _longest(drawn.w, drawn.aw, drawn.b)
    if "outputs" not in sides:
        of_inputs, of_outputs = _longest(of_inputs, of_outputs), Stall()
    elif "inputs" not in sides:
        of_inputs, of_outputs = Stall(), _longest(of_inputs, of_outputs)
    return BusTiming(r=of_inputs, w=of_outputs, behaviour_seed=drawn.behaviour_seed)


def _longest(*stalls: Stall) -> Stall:
    return max(stalls, key=lambda stall: stall.mean)


def _or_gaps(stall: Stall) -> Stall:
    return stall if stall.chance else _GAPS


class Stress(RandomJobsTest):
    """Every kind of job back to back, with resets, bus errors and stray starts among them."""

    jobs = every_kind()
    scenarios = (*_ORDINARY_JOBS, "reset_mid_job", "bus_error", "start_while_busy")
    _needs = (needs.scenarios("reset_mid_job", "bus_error", "start_while_busy"),)
    count = 200
