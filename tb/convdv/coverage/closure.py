"""Aims new jobs at the bins that are still empty."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from convdv_golden import Job, Op

from ..core.cases import Case, CaseSpec, Conditions
from ..core.coverpoints import Bin
from ..core.device import Device, MemoryMappedDevice, floats_of
from ..core.errors import SetupError
from ..core.opt_in import ADD_PARAMETERS, PARAMETERS
from ..core.reference import expected_results
from ..core.timing import back_pressure, random_timing
from ..stimulus.add import add_jobs
from ..stimulus.conv import CONVOLUTIONS, conv_jobs
from ..stimulus.data import with_data
from ..stimulus.pool import pool_jobs
from ..stimulus.randomizer import OPT_IN, Jobs, UsualTypes
from ..stimulus.shared import FLOATS
from ..stimulus.sizing import draw_job
from ..stimulus.transpose import transpose_jobs
from .functional import all_bins, forecast, is_built_in, joint_aim, limits_of_bin, may_hold
from .model.bus import BURST, SCENARIO, STALL
from .model.common import FLOAT_CORNER
from .reach import is_reachable, small_job_for
from .wrapper import bins_without_a_port

_TRIES = 60
_FITTED = (*PARAMETERS, *ADD_PARAMETERS)  # the keys that follow the data
_OF_THE_BUS = {id(it) for coverpoint in (BURST, SCENARIO, STALL) for it in coverpoint.bins.values()}


class AimedCase(NamedTuple):
    target: str
    seed: int

    @property
    def name(self) -> str:
        return self.target.replace("/", "-").replace(",", "-")

    def load(self, device: Device) -> Case:
        """The first random job that should hit the bin, or else the last. Only the run's own sample counts."""
        rng = np.random.default_rng([self.seed, zlib.crc32(self.target.encode())])
        aim = joint_aim(parts := all_bins(device)[self.target])
        data, stall, scenario = aim.pop("data", None), aim.pop("stall", None), aim.pop("scenario", None)
        if limits_of_bin(parts, device) is not None:
            aim[OPT_IN] = True
        for drawn in self._candidates(_jobs(aim, data), rng, device):
            style = str(rng.choice([data, data, "special"])) if data else "normal"
            job, inputs = with_data(drawn, rng, style, device, () if data and not aim.keys() & _FITTED else _FITTED)
            expected = forecast(job, device, expected_results(device, job, inputs) if data else None)
            if all(may_hold(part.holds, expected) for part in parts):
                break
        timing = back_pressure(stall, rng) if stall else random_timing(rng)
        conditions = Conditions(int(rng.integers(1 << 32)), timing, alignment=4, scenario=scenario)
        return Case(self.name, job, inputs, conditions=conditions)

    def _candidates(self, aimed: Jobs, rng: np.random.Generator, device: Device) -> Iterator[Job]:
        """One or more. A device's limits may shut the aim's way to the bin, and leave another."""
        job, parts = None, all_bins(device)[self.target]
        if limits_of_bin(parts, device) is None:
            yield from (draw_job(aimed, rng, device) for _ in range(_TRIES))
            return
        with suppress(SetupError):
            for _ in range(_TRIES):
                yield (job := draw_job(aimed, rng, device))
        for _ in range(_TRIES):
            if not (other := small_job_for(parts, device, int(rng.integers(1 << 32)))):
                break
            yield (job := other)
        if job is None:  # a bin of the device's own may be out of reach, and then stays a hole
            if not (job := small_job_for(list(filter(is_built_in, parts)), device, 0)):
                raise SetupError(f"no job within the device's limits hits the bin {self.target}")
            yield job


def _jobs(aim: dict[str, Any], data: str | None) -> Jobs:
    op, floats = aim.get("op", CONVOLUTIONS), bool(data)
    if op == Op.ADD and Op.ADD.is_built_in:
        return add_jobs(**({"dtype": FLOATS} if data not in (None, "normal") else {}) | aim)
    if op == Op.TRANSPOSE:
        return transpose_jobs(**aim)
    if op in (Op.POOL_FWD, Op.POOL_BWD):
        return pool_jobs(**({"dtype": FLOATS} if floats else {}) | aim)
    from_int8 = "int" in str(aim.get("out_dtype", "int32")) and not isinstance(aim.get("out_dtype"), list)
    return conv_jobs(**{"op": op, "dtype": UsualTypes(["int8"]) if from_int8 else FLOATS} | aim)


@cache
def bins_of(device: Device) -> Sequence[str]:
    """The bins that the bench can see on a device, and that lie within its limits.

    A bin of the device's own is never searched for: if no job hits it, it must show as a hole.
    """
    portless = {id(it) for it in bins_without_a_port(device)}
    return [
        name
        for name, parts in all_bins(device).items()
        if all(id(part) not in portless and _can_be_seen(part, device) for part in parts)
        if limits_of_bin(parts, device) is None or is_reachable(list(filter(is_built_in, parts)), device)
    ]


def _can_be_seen(part: Bin, device: Device) -> bool:
    if id(part) in _OF_THE_BUS and not isinstance(device, MemoryMappedDevice):
        return False
    if part is FLOAT_CORNER.bins["subnormal"] and (floats := floats_of(device)) and floats.flushes("result"):
        return False
    return part.aim.get("scenario") in (None, *device.scenarios)


def closure_cases(missing_bins: Sequence[str], seed: int, device: Device) -> list[CaseSpec]:
    return [AimedCase(name, seed) for name in missing_bins]
