"""Measures how close `convdv profile --estimate` comes to the simulated cycles, on random layers."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random
from time import process_time
from typing import NamedTuple

import numpy as np

from conv_accel_dv.cycles.usual_layers import KINDS, usual_layers
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case
from convdv.core.point import Point
from convdv_golden import random_inputs

from .measure import one_simulator
from .report import at_least, metric

_SEED = 20_261_229  # kept for this measurement: work on the model with others
_CYCLES = range(5_000, 60_000)
_TOLERANCE = 0.1
_ODD_GEOMETRY = {"Rows": 4, "Cols": 16, "BusBytes": 16, "RowWords": 600, "ColWords": 1500, "BurstBeats": 8}
# With the number of layers of each kind.
_POINTS = {
    SimConfig(): 12,
    SimConfig(point=Point(latency=120)): 3,
    SimConfig(point=Point(bandwidth=6)): 3,
    SimConfig(point=Point(latency=50, in_flight=6)): 3,
    SimConfig("tiny"): 3,
    SimConfig("tiny", point=Point(latency=80, bandwidth=4, in_flight=8)): 3,
    SimConfig(point=Point(tuple(_ODD_GEOMETRY.items()))): 3,
    SimConfig("large"): 3,
}


class Trial(NamedTuple):
    """Holds how one layer's estimate did."""

    kind: str
    error: float  # as a share of the simulated cycles
    seconds: float  # the time of the estimate


def trials(folder: Path, sim_config: SimConfig, seed: int, count: int, cycles: range) -> list[Trial]:
    """Estimate and simulate `count` layers of each kind, which the device's quick guess puts within `cycles`."""
    device = sim_config.load_device()
    memory = sim_config.point.memory_timing(device.bus_bytes())

    def cases(kind: str) -> Iterator[Case]:
        layers = usual_layers(kind, Random(f"{seed} {sim_config.label} {kind}"))
        for job in islice((job for job in layers if int(device.estimate(job).cycles) in cycles), count):
            yield Case(kind, job, random_inputs(job, np.random.default_rng(seed)))

    drawn = [case for kind in KINDS for case in cases(kind)]
    found = []
    for case, result in zip(drawn, one_simulator(folder, sim_config, drawn).results, strict=True):
        start = process_time()
        estimated = device.predict_cycles(case.job, memory)
        assert estimated
        found.append(Trial(case.name, estimated / result.metrics["cycles"] - 1, process_time() - start))
    return found


def estimate(folder: Path, rounds: int) -> None:
    """Print the errors by design and by kind of layer. Cycles are exact, so it runs once, whatever `rounds` is."""
    print(f"\nEstimated against simulated cycles\n{'layers':>8}{'within 10%':>12}{'median error':>14}{'worst':>8}")
    by_kind = defaultdict(list)
    for sim_config, count in _POINTS.items():
        found = trials(folder, sim_config, _SEED, count, _CYCLES)
        _row(sim_config.label, found)
        for trial in found:
            by_kind[trial.kind].append(trial)
    every = [trial for found in by_kind.values() for trial in found]
    for name, found in (*by_kind.items(), ("all", every)):
        _row(name, found)
    close = sum(abs(trial.error) <= _TOLERANCE for trial in every)
    at_least("% of layers within 10%", 100 * close / len(every), 90)
    metric("CPU ms for a layer's plan and estimate", 1000 * sum(trial.seconds for trial in every) / len(every))


def _row(name: str, found: list[Trial]) -> None:
    errors = np.abs([trial.error for trial in found])
    print(
        f"{len(found):>8}{(errors <= _TOLERANCE).sum():>12}{np.median(errors):>14.1%}{errors.max():>8.0%}  {name}",
        flush=True,
    )
