"""Chooses among the ways to do a launch, by the cycle model at the usual memory's timing."""

import math
from collections.abc import Callable, Iterable, Sequence
from heapq import nsmallest
from typing import NamedTuple

from conv_accel_dv.configs import Geometry
from conv_accel_dv.cycles.model import END_STAGES, Counts, launch_cycles, rough_counts, sampled_counts
from conv_accel_dv.driver.launch import Launch
from convdv import MemoryTiming

from .tiling import with_roomy_slots

_USUAL_MEMORY = MemoryTiming()
# The search grows with the launch, so that it stays short beside the launch's simulation.
_FEWEST_TRIES = 2
_CYCLES_A_TRY = 100
_CYCLES_A_SAMPLE = 5_000
_MOST_SAMPLES = 12
_ROUGH_ERROR = 1.15  # the factor that the rough counts may be off by
_ROOMY_FACTORS = (2, 4)
_CLEAR_GAIN = 0.995


class Chooser(NamedTuple):
    """Says how a launch is chosen: by which function, and whether among all tilings or only a few."""

    pick: Callable[[Iterable[Launch], Geometry], Launch]
    is_thorough: bool = True

    def __call__(self, choices: Iterable[Launch], geometry: Geometry) -> Launch:
        return self.pick(choices, geometry)


class _Finalist(NamedTuple):
    launch: Launch
    counts: Counts


def promising(choices: Iterable[Launch], geometry: Geometry) -> Launch:
    """Return a good choice in a fraction of the time of `fastest`: enough to size a random job, or its watchdog."""
    few = nsmallest(_FEWEST_TRIES, choices, key=_cycles)
    return min((_timed(launch, rough_counts(launch, geometry), geometry) for launch in few), key=_cycles)


def fastest(choices: Iterable[Launch], geometry: Geometry) -> Launch:
    """Return the choice with the fewest cycles. Rough counts thin the field, and sampled ones decide a long launch."""
    timed = _roughly_timed(choices, geometry)
    best = min(timed, key=_cycles)
    most_samples = min(_MOST_SAMPLES, int(best.cycles // _CYCLES_A_SAMPLE))
    if min(most_samples, len(timed)) < 2:
        return best
    finalists = _finalists(timed, best.cycles * _ROUGH_ERROR, most_samples, geometry)
    best = finalists[0].launch
    roomy = (
        _timed(variant, counts, geometry)
        for launch, counts in finalists
        for variant in with_roomy_slots(launch, _ROOMY_FACTORS, geometry)
    )
    # Long rings ride out a slower memory better, so they are given up only for a clear gain.
    return min([best, *(launch for launch in roomy if launch.cycles < _CLEAR_GAIN * best.cycles)], key=_cycles)


QUICK = Chooser(promising, is_thorough=False)
THOROUGH = Chooser(fastest)


def _roughly_timed(choices: Iterable[Launch], geometry: Geometry) -> list[Launch]:
    """Time the choices that may win. Each comes with `cycles` that it cannot beat, which spares most the model."""
    timed: list[Launch] = []
    best = math.inf
    ends = _USUAL_MEMORY.latency + END_STAGES + geometry.rows + geometry.cols
    for launch in sorted(choices, key=_cycles):
        will_sample = best >= 2 * _CYCLES_A_SAMPLE
        is_hopeless = launch.cycles + ends > best * (_ROUGH_ERROR if will_sample else 1)
        if is_hopeless or len(timed) > _FEWEST_TRIES + best / _CYCLES_A_TRY:
            break
        timed.append(_timed(launch, rough_counts(launch, geometry), geometry))
        best = min(best, timed[-1].cycles)
    return timed


def _finalists(timed: Sequence[Launch], most_cycles: float, most_samples: int, geometry: Geometry) -> list[_Finalist]:
    """Return the best launches by sampled counts, fastest first. Those with the same loaders share a sample."""
    samples: dict[object, Counts] = {}
    close = []
    for launch in sorted(timed, key=_cycles):
        loads = (launch.row_operand, launch.col_operand, min(launch.chunk, launch.depth))
        if loads not in samples and len(samples) < most_samples and launch.cycles <= most_cycles:
            samples[loads] = sampled_counts(launch, geometry)
        if loads in samples:
            close.append(_Finalist(_timed(launch, samples[loads], geometry), samples[loads]))
    return nsmallest(_MOST_SAMPLES, close, key=lambda finalist: finalist.launch.cycles)


def _cycles(launch: Launch) -> float:
    return launch.cycles


def _timed(launch: Launch, counts: Counts, geometry: Geometry) -> Launch:
    return launch._replace(cycles=launch_cycles(launch, counts, geometry, _USUAL_MEMORY))
