"""Aims new jobs at the bins that are still empty."""

import zlib
from collections.abc import Container, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from random import Random
from typing import NamedTuple

import numpy as np

from convdv.core.cases import Case, CaseSpec, Conditions
from convdv.core.coverpoints import Bin
from convdv.core.errors import SetupError
from convdv.core.timing import Side, back_pressure, random_timing, steady_pace
from convdv.device.base import Device, floats_of, ports_of
from convdv.device.checks import is_checked
from convdv.device.reference import expected_results
from convdv.stimulus.data import checkable, with_data
from convdv.stimulus.sizing import affordable, fitted, stretched, usual_cycles
from convdv_golden import Job

from .declared import declared_bins
from .functional import all_bins, forecast, is_built_in, joint_aim, may_hold
from .model.bus import BURST, PACE, SCENARIO, STALL
from .model.common import FLOAT_CORNER, TILING
from .reach import is_reachable, sketches_for
from .wrapper import bins_without_a_port, has_stalls

_TRIES = 60
# The keys that follow the data.
_FITTED = tuple(side + name for side in ("", "a_", "b_") for name in ("scale", "multiplier", "shift"))
_OF_THE_BUS = {id(it) for coverpoint in (BURST, SCENARIO, STALL) for it in coverpoint.bins.values()}


class AimedCase(NamedTuple):
    """A job for one empty bin."""

    target: str
    seed: int

    @property
    def name(self) -> str:
        return self.target.replace("/", "-").replace(",", "-")

    def load(self, device: Device) -> Case:
        """Return the first random job that should hit the bin, or else the last. Only the run's own sample counts."""
        rng = np.random.default_rng([self.seed, zlib.crc32(self.target.encode())])
        key_rng = Random(int(rng.integers(1 << 63)))
        if self.target not in all_bins(device):
            return self._declared(device, rng, key_rng)
        aim = joint_aim(parts := all_bins(device)[self.target])
        data = aim.get("data")
        for drawn in self._jobs(parts, device, key_rng):
            style = str(rng.choice([data, data, "special"])) if data else "normal"
            job, inputs = with_data(drawn, rng, style, device, () if data and not aim.keys() & _FITTED else _FITTED)
            if not data:
                job, inputs = checkable(job, inputs, rng, device, _FITTED)
            expected = forecast(job, device, expected_results(device, job, inputs) if data else None)
            if all(may_hold(part.holds, expected) for part in parts):
                break
        if "pace" in aim:
            side, period = aim["pace"]
            timing = steady_pace(side, period, rng)
        else:
            timing = back_pressure(aim["stall"], rng) if aim.get("stall") else random_timing(rng)
        conditions = Conditions(int(rng.integers(1 << 32)), timing, alignment=4, scenario=aim.get("scenario"))
        return Case(self.name, job, inputs, conditions=conditions)

    def _declared(self, device: Device, rng: np.random.Generator, key_rng: Random) -> Case:
        stop = declared_bins(device)[self.target]
        assert stop
        job, inputs = with_data(stop.job(key_rng), rng, "normal", device, stop.fixed_keys)
        job, inputs = checkable(job, inputs, rng, device, stop.fixed_keys)
        timing = affordable(random_timing(rng), job, device)
        return Case(self.name, job, inputs, conditions=Conditions(int(rng.integers(1 << 32)), timing, alignment=4))

    def _jobs(self, parts: Sequence[Bin], device: Device, rng: Random) -> Iterator[Job]:
        """Yield one or more. A bin of the device's own may be out of reach, and then stays a hole."""
        built_in = list(filter(is_built_in, parts))
        searches = ((parts, rng), (parts, Random(0)), (built_in, Random(0)))
        sketches = chain.from_iterable(sketches_for(wanted, device, source) for wanted, source in searches)
        has_any = False
        for sketch in islice(sketches, _TRIES):
            smaller, has_any = fitted(sketch, usual_cycles(device), rng), True
            if TILING.bins["several_tiles"] in parts:
                smaller = stretched(smaller, rng) or smaller
            sample = forecast(smaller.job, device)
            yield smaller.job if all(may_hold(part.may_hold or part.holds, sample) for part in parts) else sketch.job
        if not has_any:
            raise SetupError(f"no job within the device's limits hits the bin {self.target}")


def bins_of(device: Device, hit: Container[str] = ()) -> Sequence[str]:
    """Return the bins that the bench can see on a device and that lie within its limits, and those that were `hit`.

    A bin of the device's own is never searched for: if no job hits it, it must show as a hole.
    """
    modelled = [name for name in all_bins(device) if name in hit or _is_within_reach(name, device)]
    return [*modelled, *declared_bins(device)]


@cache
def _is_within_reach(name: str, device: Device) -> bool:
    parts = all_bins(device)[name]
    if not all(id(part) not in _portless(device) and _can_be_seen(part, device) for part in parts):
        return False
    return is_reachable(list(filter(is_built_in, parts)), device)


@cache
def _portless(device: Device) -> set[int]:
    return {id(part) for part in bins_without_a_port(device)}


def _can_be_seen(part: Bin, device: Device) -> bool:
    if id(part) in _OF_THE_BUS and not ports_of(device).has_memory:
        return False
    if part in PACE.bins.values() and not _can_pace(part.aim["pace"][0], device):
        return False
    if part is FLOAT_CORNER.bins["subnormal"] and (floats := floats_of(device)) and floats.flushes("result"):
        return False
    return part.aim.get("scenario") in (None, *device.scenarios)


def _can_pace(side: Side, device: Device) -> bool:
    return has_stalls(device) and ports_of(device).can_stall(side) and is_checked(device, f"stalled_{side}")


def closure_cases(missing_bins: Sequence[str], seed: int, device: Device) -> list[CaseSpec]:
    """Return a case for each bin. Bins that one stop of a tour hits together share one."""
    cases: list[CaseSpec] = []
    stops = set()
    for name in missing_bins:
        if name not in all_bins(device):
            stop = declared_bins(device).get(name)
            if not stop or id(stop) in stops:
                continue
            stops.add(id(stop))
        cases.append(AimedCase(name, seed))
    return cases
