"""One layer three ways: in a plain C++ loop, with `convdv run`, and in the usual cocotb bench."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case
from convdv.core.errors import SetupError
from convdv.sim.design.sources import design_of
from convdv.sim.interface import BuildSpec, Design
from convdv.sim.verilator.build import build
from convdv.sim.verilator.simulator import Verilator
from convdv_golden import Job, random_inputs

from .measure import Cost, convdv_run, int8_layer, medians, one_simulator, rate
from .plain import build_plain, run_plain
from .report import at_least, heading, metric, row

_LARGE = 8
_BATCHES = (1, _LARGE)
_USUAL, _USUAL_START = "usual cocotb bench, 8 x 8", "its start, on a job of one output"
# Tensors lie elsewhere in the plain loop, and where a 4 KiB boundary cuts a burst can move the last cycle.
_CYCLES_TOLERANCE = 1e-4


class StockVerilator(Verilator):
    def build_spec(self, design: Design, waves: bool, coverage: bool) -> BuildSpec:
        return replace(super().build_spec(design, waves, coverage), stock=True)


def _run_usual(folder: Path, job: Job) -> Cost:
    case = Case("layer", job, random_inputs(job, np.random.default_rng(job.seed)))
    return one_simulator(folder, SimConfig(memory="python"), [case], StockVerilator())[0]


def speed(folder: Path, rounds: int) -> None:
    build_plain()
    build(StockVerilator().build_spec(design_of(SimConfig()), waves=False, coverage=False))
    heading("c = k = 128, 28 x 28, 3 x 3, int8")
    runs = {
        f"{name}, batch {n}": partial(run, folder, int8_layer(n, 128, 128, 28, 3))
        for n in _BATCHES
        for name, run in (("plain C++ loop", run_plain), ("convdv run", convdv_run))
    }
    runs[_USUAL] = partial(_run_usual, folder, int8_layer(1, 128, 128, 8, 3))
    runs[_USUAL_START] = partial(_run_usual, folder, int8_layer(1, 1, 1, 1, 1))
    costs = medians(runs, rounds)
    for name, cost in costs.items():
        row(name, cost)

    pairs = [(costs[f"plain C++ loop, batch {n}"], costs[f"convdv run, batch {n}"]) for n in _BATCHES]
    if any(abs(plain.cycles / ours.cycles - 1) > _CYCLES_TOLERANCE for plain, ours in pairs):
        raise SetupError("the plain loop and convdv run take different numbers of cycles")
    (small_plain, small_ours), (plain, ours) = pairs
    at_least(f"convdv run over the plain loop, batch {_LARGE}", plain.cpu / ours.cpu, 0.8)
    metric("the same at batch 1", small_plain.cpu / small_ours.cpu)
    metric("the same without start-up", rate(ours, small_ours) / rate(plain, small_plain))
    usual = rate(costs[_USUAL], costs[_USUAL_START])
    at_least("convdv run over the usual bench without its start", ours.cycles / ours.cpu / usual, 10)
