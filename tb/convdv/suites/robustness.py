"""Tests of errors and resets, and of a difficult bus. Each ends with a job that must be right."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from convdv import RandomJobsTest, conv_jobs, every_kind, transpose_jobs
from convdv.core.cases import Conditions
from convdv.core.timing import CHANNELS, SIDES, BusTiming, Stall, back_pressure, steady_pace
from convdv.device.base import Device, ports_of
from convdv.testlib import needs
from convdv.testlib.stall_check import StallCheck

_PERIODS = (64, 4, 24, 12, 48, 32, 2, 16, 8, 3)  # in an order that serves a short run too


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


class BurstsAt4k(RandomJobsTest):
    """Tensors that are read and written in long runs across 4 KiB boundaries."""

    jobs = (
        conv_jobs(n=1, c=range(40, 80), k=range(1, 5), filter=1, stride=1, pad=0, size=range(11, 14), layout="nhwc"),
        conv_jobs(n=1, c=range(1, 5), k=1, filter=1, stride=1, pad=0, size=range(33, 48), out_dtype="int32"),
        transpose_jobs(n=1, c=range(1, 5), size=range(33, 70), vector="c"),
    )
    _layer_share = 0
    _needs = (
        needs.memory,
        needs.bursts,
        needs.a_job_with(
            "tensor of over 4 KiB", lambda job: any(it.nbytes > 4096 for it in (*job.operands, job.result))
        ),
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
        conditions, sides = self._conditions(rng), needs.sides_to_stall(device) or SIDES
        stallable = [side in sides for side in SIDES]
        turn, is_paced = divmod(number - 1, 2)
        if is_paced:
            period = _PERIODS[turn // len(sides) % len(_PERIODS)]
            return replace(conditions, timing=steady_pace(sides[turn % len(sides)], period, rng))
        ports = ports_of(device)
        if ports.has_memory:
            return conditions
        # Its pauses follow R and W alone, so these take the stalls of the other channels of their direction.
        drawn = conditions.timing
        r, w = (max(side, key=lambda it: it.mean) for side in ((drawn.r, drawn.ar), (drawn.w, drawn.aw, drawn.b)))
        if not all(stallable):
            r, w = (max(r, w, key=lambda it: it.mean) if can_stall else Stall() for can_stall in stallable)
        if ports.declared and turn % 2 == 0:  # a pipeline that is frozen at one end must cope with gaps at the other
            r, w = (side if side.chance else Stall(0.4, 3) for side in (r, w))
        return replace(
            conditions, timing=BusTiming(r=r, w=w, junk=bool(ports.declared), behaviour_seed=drawn.behaviour_seed)
        )


class Stress(RandomJobsTest):
    """Every kind of job back to back, with resets, bus errors and stray starts among them."""

    jobs = every_kind()
    scenarios = (*[None] * 12, "reset_mid_job", "bus_error", "start_while_busy")
    _needs = (needs.scenarios("reset_mid_job", "bus_error", "start_while_busy"),)
    count = 200
