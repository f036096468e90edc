"""A job's cycles without a simulator, and the planner's choice among launches by the same model."""

from collections.abc import Callable, Iterable, Sequence
from heapq import nsmallest
from itertools import pairwise

from convdv import MemoryTiming

from .configs import Geometry
from .cycle_model import END_STAGES, Counts, launch_cycles
from .encode import encode
from .launch import Launch
from .loading import Traffic, rough_store
from .tiling import with_roomy_slots
from .traffic import read_traffic, write_traffic

Chooser = Callable[[Iterable[Launch], Geometry], Launch]

_USUAL = MemoryTiming()
# The search grows with the launch, so that it stays short beside the launch's simulation.
_FEW, _CYCLES_A_TRY, _CYCLES_A_COUNT = 2, 100, 5_000
_CLOSE = 1.15  # what the rough counts may be off by
_MOST_COUNTED = 12  # pairs of loaders
_WRITE_CYCLES, _BETWEEN_LAUNCHES = 4, 30  # the host's: for a register, and from an interrupt to the next start


def job_cycles(launches: Sequence[Launch], geometry: Geometry, memory: MemoryTiming) -> float:
    """The host writes the registers that change while the launch before runs."""
    each = [launch_cycles(launch, _counted(launch, geometry), geometry, memory) for launch in launches]
    setups = [encode(launch) for launch in launches] if len(launches) > 1 else []
    for number, (before, after) in enumerate(pairwise(setups)):
        writes = sum(before.get(name) != fields for name, fields in after.items())
        each[number] = max(each[number], writes * _WRITE_CYCLES) + _BETWEEN_LAUNCHES
    return sum(each)


def promising(choices: Iterable[Launch], geometry: Geometry) -> Launch:
    """A good one, found in a fraction of the time: enough to size a random job, or its watchdog."""
    few = nsmallest(_FEW, choices, key=_cycles)
    return min((_timed(launch, _rough(launch, geometry), geometry) for launch in few), key=_cycles)


def fastest(choices: Iterable[Launch], geometry: Geometry) -> Launch:
    """With the usual memory. Each choice comes with `cycles` that it cannot beat, which spares most the model."""
    timed: list[Launch] = []
    best, ends = float("inf"), _USUAL.latency + END_STAGES + geometry.rows + geometry.cols
    for launch in sorted(choices, key=_cycles):
        is_hopeless = launch.cycles + ends > best * (_CLOSE if best >= 2 * _CYCLES_A_COUNT else 1)
        if is_hopeless or len(timed) > _FEW + best / _CYCLES_A_TRY:
            break
        timed.append(_timed(launch, _rough(launch, geometry), geometry))
        best = min(best, timed[-1].cycles)
    most = min(_MOST_COUNTED, best // _CYCLES_A_COUNT)
    if min(most, len(timed)) < 2:
        return min(timed, key=_cycles)
    counts: dict[object, Counts] = {}
    close = []
    for launch in sorted(timed, key=_cycles):
        key = (launch.row_operand, launch.col_operand, min(launch.chunk, launch.depth))
        if key not in counts and len(counts) < most and launch.cycles <= best * _CLOSE:
            counts[key] = _counted(launch, geometry)
        if key in counts:
            close.append((_timed(launch, counts[key], geometry), counts[key]))
    finalists = nsmallest(_MOST_COUNTED, close, key=lambda pair: pair[0].cycles)
    roomy = (
        _timed(variant, counted, geometry)
        for launch, counted in finalists
        for variant in with_roomy_slots(launch, (2, 4), geometry)
    )
    # Long rings ride out a slower memory better, so they are given up only for a clear gain.
    return min([finalists[0][0], *(it for it in roomy if it.cycles < 0.995 * finalists[0][0].cycles)], key=_cycles)


def _cycles(launch: Launch) -> float:
    return launch.cycles


def _timed(launch: Launch, counts: Counts, geometry: Geometry) -> Launch:
    return launch._replace(cycles=launch_cycles(launch, counts, geometry, _USUAL))


def _counted(launch: Launch, geometry: Geometry) -> Counts:
    return Counts(*read_traffic(launch, geometry), write_traffic(launch, geometry))


def _rough(launch: Launch, geometry: Geometry) -> Counts:
    col = launch.col_operand.traffic if launch.col_operand else Traffic(0, 0, 0)
    tile = rough_store(launch.result, geometry)
    return Counts(launch.row_operand.traffic, col, tile.times(2) if launch.writes_mask else tile)
