"""Aims new jobs at the bins that are still empty."""

import math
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
from .axes import BURST, FEED, SCENARIO, STALL, TILING, Sample, Value
from .functional import all_bins, joint_aim, values_of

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
        rng, aim = (
            np.random.default_rng([self.seed, zlib.crc32(self.target.encode())]),
            joint_aim(values_of(self.target)),
        )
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


def bins_of(device: Device) -> Sequence[str]:
    """The bins that lie within a device's limits."""
    return all_bins() if device.limits is None else _limited_bins(device)


@cache
def _limited_bins(device: Device) -> list[str]:
    known = dict[tuple[int, ...], bool]()

    def possible(*values: Value) -> bool:
        if (key := tuple(map(id, values))) not in known:
            known[key] = _within_limits(values, device)
        return known[key]

    # Most bins are ruled out by one value beside their operation, which is quick to find.
    crosses = {name: values_of(name) for name in all_bins()}
    return [
        name
        for name, (first, *rest) in crosses.items()
        if all(possible(first, one) for one in rest) and possible(first, *rest)
    ]


def _within_limits(values: Sequence[Value], device: Device) -> bool:
    aim = joint_aim(values)
    data, _, scenario = (aim.pop(key, None) for key in ("data", "stall", "scenario"))
    unseen = [*FEED.values(), *(() if isinstance(device, MemoryMappedDevice) else (*BURST.values(), *STALL.values()))]
    if scenario not in (None, *device.scenarios) or any(value in unseen for value in values):
        return False
    jobs, dice = _jobs(aim, floats=bool(data)), Dice(np.random.default_rng(0), device, {})
    foreseeable = [value for value in values if value not in _ONLY_A_RUN_TELLS and "data" not in value.aim]
    for _ in range(_TRIES if jobs.has_op_of(device) else 0):
        with suppress(JobError, Unlucky):
            job = make_job(**jobs.draw(dice))
            fill = device.estimate(job).fill
            if fill and TILING["several_tiles"] in values:
                fill = math.inf  # as for a larger job
            if not device.refusal(job) and all(value.holds(Sample(job, {}, {"fill": fill})) for value in foreseeable):
                return True
    return False


def closure_recipes(missing_bins: Sequence[str], seed: int, device: Device) -> list[Recipe]:
    return [AimedRecipe(name, seed) for name in missing_bins]
