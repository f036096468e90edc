"""Says which bins count on a device, and aims new jobs at those that are still empty."""

import zlib
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from random import Random
from typing import NamedTuple

import numpy as np

from convdv.core.cases import Arrays, Case, CaseSpec, Conditions
from convdv.core.coverpoints import Bin
from convdv.core.errors import SetupError
from convdv.core.timing import BusTiming, back_pressure, random_timing, steady_pace
from convdv.device.base import Device, floats_of
from convdv.device.limits import CHANNEL_KEYS
from convdv.device.reference import expected_results
from convdv.stimulus.data import checkable, with_data
from convdv.stimulus.sizing import affordable_timing, fitted, stretched, usual_cycles
from convdv_golden import Job

from .common_bins import SEVERAL_TILES, SUBNORMAL, with_keys
from .declared import declared_bins
from .forecast import forecast, may_hit, may_hold
from .functional import all_bins, is_built_in, joint_aim
from .port_counters import bins_without_a_port
from .reach import is_reachable, sketches_for

_TRIES = 60
_ALIGNMENT = 4  # the alignment of the tensors, in bytes
_SCALE_KEYS = tuple(prefix + name for prefix in ("", "a_", "b_") for name in CHANNEL_KEYS)  # they follow the data


def bins_of(device: Device, hit: Container[str] = ()) -> Sequence[str]:
    """Return the bins that the bench can see on a device and that lie within its limits, and those that were `hit`.

    A bin of the device's own is never searched for: if no job hits it, it must show as a hole.
    """
    modelled = [name for name in all_bins(device) if name in hit or _is_within_reach(name, device)]
    return [*modelled, *declared_bins(device)]


@cache
def _is_within_reach(name: str, device: Device) -> bool:
    parts = all_bins(device)[name]
    if not all(_can_be_seen(part, device) for part in parts):
        return False
    return is_reachable(list(filter(is_built_in, parts)), device)


@cache
def _can_be_seen(part: Bin, device: Device) -> bool:
    if part in bins_without_a_port(device):
        return False
    if part is SUBNORMAL and (floats := floats_of(device)) and floats.flushes("result"):
        return False
    return part.aim.get("scenario") in (None, *device.scenarios)


def closure_cases(missing_bins: Sequence[str], seed: int, device: Device) -> list[CaseSpec]:
    """Return a case for each bin that can have one. Bins that one stop of a tour hits together share one."""
    cases: list[CaseSpec] = []
    stops_taken = set()
    for name in missing_bins:
        if name not in all_bins(device):
            stop = declared_bins(device).get(name)
            if not stop or stop in stops_taken:
                continue
            stops_taken.add(stop)
        cases.append(AimedCase(name, seed))
    return cases


class AimedCase(NamedTuple):
    """Makes a job for one empty bin."""

    target: str
    seed: int

    @property
    def name(self) -> str:
        """Return the bin's name in a form that suits a folder."""
        return self.target.replace("/", "-").replace(",", "-")

    def load(self, device: Device) -> Case:
        """Return a case that should hit the bin. Only the sample of its run says whether it does."""
        rng = np.random.default_rng([self.seed, zlib.crc32(self.target.encode())])
        key_rng = Random(int(rng.integers(1 << 63)))
        if parts := all_bins(device).get(self.target):
            job, inputs = self._searched(parts, device, rng, key_rng)
            timing = _aimed_timing(parts, rng)
            scenario = joint_aim(parts).get("scenario")
        else:
            job, inputs = self._from_a_tour(device, rng, key_rng)
            timing = affordable_timing(random_timing(rng), job, device)
            scenario = None
        conditions = Conditions(int(rng.integers(1 << 32)), timing, _ALIGNMENT, scenario=scenario)
        if op := joint_aim(parts or ()).get("behind"):
            conditions = replace(conditions, ahead=(self._partner(op, device, rng, key_rng),))
        return Case(self.name, job, inputs, conditions=conditions)

    def _partner(self, op: str, device: Device, rng: np.random.Generator, key_rng: Random) -> Case:
        job, inputs = self._searched([with_keys(op=op)], device, rng, key_rng)
        return Case(f"{self.name}.1", job, inputs, conditions=Conditions(int(rng.integers(1 << 32))))

    def _from_a_tour(self, device: Device, rng: np.random.Generator, key_rng: Random) -> tuple[Job, Arrays]:
        stop = declared_bins(device)[self.target]
        assert stop
        job, inputs = with_data(stop.job(key_rng), rng, "normal", device, stop.fixed_keys)
        return checkable(job, inputs, rng, device, stop.fixed_keys)

    def _searched(
        self, parts: Sequence[Bin], device: Device, rng: np.random.Generator, key_rng: Random
    ) -> tuple[Job, Arrays]:
        """Return the first random job, with its inputs, that should hit every part, or else the last."""
        aim = joint_aim(parts)
        aimed_style = aim.get("data")
        fixed = () if aimed_style and aim.keys().isdisjoint(_SCALE_KEYS) else _SCALE_KEYS
        found = None
        for drawn in _jobs_for(parts, device, key_rng):
            if aimed_style:
                style = str(rng.choice([aimed_style, aimed_style, "special"]))
                job, inputs = with_data(drawn, rng, style, device, fixed)
                sample = forecast(job, device, expected_results(device, job, inputs))
            else:
                job, inputs = with_data(drawn, rng, "normal", device, fixed)
                job, inputs = checkable(job, inputs, rng, device, fixed)
                sample = forecast(job, device)
            found = job, inputs
            if all(may_hold(part.holds, sample) for part in parts):
                break
        if not found:
            raise SetupError(f"no job within the device's limits hits the bin {self.target}")
        return found


def _jobs_for(parts: Sequence[Bin], device: Device, rng: Random) -> Iterator[Job]:
    """Yield jobs that may hit a bin. A part of the device's own may be out of reach, so the last ones go without."""
    sketches = chain(
        sketches_for(parts, device, rng),
        sketches_for(parts, device, Random(0)),
        sketches_for(list(filter(is_built_in, parts)), device, Random(0)),  # which has shown the bin to be reachable
    )
    for sketch in islice(sketches, _TRIES):
        resized = fitted(sketch, usual_cycles(device), rng)
        if SEVERAL_TILES in parts:
            resized = stretched(resized, rng) or resized
        yield resized.job if may_hit(parts, resized.job, device) else sketch.job


def _aimed_timing(parts: Sequence[Bin], rng: np.random.Generator) -> BusTiming:
    aim = joint_aim(parts)
    if "pace" in aim:
        side, period = aim["pace"]
        return steady_pace(side, period, rng)
    if channel := aim.get("stall"):
        return back_pressure(channel, rng)
    return random_timing(rng)
