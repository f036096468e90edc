"""Aims new jobs at the bins that are still empty."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from convdv_golden import JobError, Op, compute, make_job, random_inputs

from ..cases import Case, Conditions, Recipe
from ..devices import Device, MemoryMappedDevice
from ..stimulus.dice import Dice, Jobs, Unlucky
from ..stimulus.kinds import CONVOLUTIONS, FLOATS, conv_jobs, pool_jobs, transpose_jobs
from ..stimulus.sizing import draw_job
from ..timing import back_pressure, random_timing
from .axes import BURST, FEED, SCENARIO, STALL, TILING, Sample
from .functional import aim_of, all_bins, values_of

_TRIES = 60
_ONLY_A_RUN_TELLS = [value for axis in (BURST, FEED, SCENARIO, STALL) for value in axis.values()]


class AimedRecipe(NamedTuple):
    target: str
    seed: int

    @property
    def name(self) -> str:
        return self.target.replace("/", "-").replace(",", "-")

    def load(self, device: Device) -> Case:
        """The first draw that should hit the bin, or else the last. Only the monitor's sample counts."""
        rng, aim = np.random.default_rng([self.seed, zlib.crc32(self.target.encode())]), aim_of(self.target)
        data, stall, scenario = aim.pop("data", None), aim.pop("stall", None), aim.pop("scenario", None)
        foreseeable = [value for value in values_of(self.target) if value not in _ONLY_A_RUN_TELLS]
        for _ in range(_TRIES):
            job = draw_job(_jobs(aim, floats=bool(data)), rng, device)
            inputs = random_inputs(job, rng, str(rng.choice([data, data, "special"])) if data else "normal")
            expected = Sample(job, compute(job, inputs) if data else {}, {"fill": device.estimate(job).fill})
            if all(value.holds(expected) for value in foreseeable):
                break
        timing = back_pressure(stall, rng) if stall else random_timing(rng)
        conditions = Conditions(int(rng.integers(1 << 32)), timing, alignment=4, scenario=scenario)
        return Case(self.name, job, inputs, conditions=conditions)


def _jobs(aim: dict[str, Any], floats: bool) -> Jobs:
    op = aim.get("op", CONVOLUTIONS)
    if op == Op.TRANSPOSE:
        return transpose_jobs(**aim)
    if op in (Op.POOL_FWD, Op.POOL_BWD):
        return pool_jobs(**({"dtype": FLOATS} if floats else {}) | aim)
    from_int8 = aim.get("out_dtype", "int32") in ("int8", "int32")
    return conv_jobs(**{"op": op, "dtype": "int8" if from_int8 else FLOATS} | aim)


@cache
def bins_of(device: Device) -> Sequence[str]:
    """The bins that lie within a device's limits."""
    return all_bins() if device.limits is None else [name for name in all_bins() if _within_limits(name, device)]


def _within_limits(name: str, device: Device) -> bool:
    aim, values = aim_of(name), values_of(name)
    data, _, scenario = (aim.pop(key, None) for key in ("data", "stall", "scenario"))
    unseen = [*FEED.values(), *(() if isinstance(device, MemoryMappedDevice) else (*BURST.values(), *STALL.values()))]
    jobs = _jobs(aim, floats=bool(data))
    if (
        scenario not in (None, *device.scenarios)
        or any(value in unseen for value in values)
        or not jobs.has_op_of(device)
    ):
        return False
    foreseeable = [value for value in values if value not in _ONLY_A_RUN_TELLS and "data" not in value.aim]
    dice = Dice(np.random.default_rng(0), device, {})
    for _ in range(_TRIES):
        with suppress(JobError, Unlucky):
            job = make_job(**jobs.draw(dice))
            expected = Sample(job, {}, {"fill": device.estimate(job).fill})
            tiles = TILING["several_tiles"] in values and expected.figures["fill"] > 0  # a larger job would
            if not device.refusal(job) and all(value.holds(expected) for value in foreseeable[: -1 if tiles else None]):
                return True
    return False


def closure_recipes(missing_bins: Sequence[str], seed: int, device: Device) -> list[Recipe]:
    return [AimedRecipe(name, seed) for name in missing_bins]
