"""One layer three ways: in a plain C++ loop, with `convdv run`, and in the usual cocotb bench."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

import numpy as np

from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case
from convdv.core.errors import SetupError
from convdv.design.description import Design
from convdv.design.sources import design_of
from convdv.simulators.interface import BuildSpec
from convdv.simulators.verilator.build import build
from convdv.simulators.verilator.simulator import Verilator
from convdv_golden import Job, random_inputs

from .measure import Cost, convdv_run, int8_layer, median_costs, medians, on_one_core, one_simulator, rate
from .plain import build_plain, run_plain
from .report import at_least, heading, row, spread

_LARGE = 8
_PLAIN, _OURS = "plain C++ loop", "convdv run"
_USUAL, _USUAL_START = "usual cocotb bench, 8 x 8", "its start, on a job of one output"
# Tensors lie elsewhere in the plain loop, and where a 4 KiB boundary cuts a burst can move the last cycle.
_CYCLES_TOLERANCE = 1e-4


class StockVerilator(Verilator):
    def build_spec(self, design: Design, waves: bool, coverage: bool) -> BuildSpec:
        return replace(super().build_spec(design, waves, coverage), stock=True)


def _run_usual(folder: Path, job: Job) -> Cost:
    case = Case("layer", job, random_inputs(job, np.random.default_rng(job.seed)))
    return one_simulator(folder, SimConfig(memory="python"), [case], StockVerilator())[0]


def _layer(n: int) -> Job:
    return int8_layer(n, 128, 128, 28, 3)


def _round(folder: Path, plain: Path) -> dict[str, Cost]:
    """A small batch runs beside the large one, so the start-up that is taken off met the same noise."""
    runs = {}
    for n in (1, _LARGE):
        for name, run in ((_PLAIN, partial(run_plain, plain)), (_OURS, convdv_run)):
            runs[f"{name}, batch {n}"] = partial(run, Path(mkdtemp(dir=folder)), _layer(n))
    costs = on_one_core(runs)
    for n in (1, _LARGE):
        if abs(costs[f"{_PLAIN}, batch {n}"].cycles / costs[f"{_OURS}, batch {n}"].cycles - 1) > _CYCLES_TOLERANCE:
            raise SetupError("the plain loop and convdv run take different numbers of cycles")
    return costs


def _whole(costs: Mapping[str, Cost], n: int) -> float:
    return costs[f"{_PLAIN}, batch {n}"].cpu / costs[f"{_OURS}, batch {n}"].cpu


def _without_start(costs: Mapping[str, Cost]) -> float:
    ours, plain = (rate(costs[f"{name}, batch {_LARGE}"], costs[f"{name}, batch 1"]) for name in (_OURS, _PLAIN))
    return ours / plain


def speed(folder: Path, rounds: int) -> None:
    plain = build_plain(folder, _layer(1))
    build(StockVerilator().build_spec(design_of(SimConfig()), waves=False, coverage=False))
    heading("c = k = 128, 28 x 28, 3 x 3, int8; the first four at once on one core")
    table = [_round(folder, plain) for _ in range(rounds)]
    usual_runs = {
        _USUAL: partial(_run_usual, folder, int8_layer(1, 128, 128, 8, 3)),
        _USUAL_START: partial(_run_usual, folder, int8_layer(1, 1, 1, 1, 1)),
    }
    costs = median_costs(table) | medians(usual_runs, rounds)
    for name, cost in costs.items():
        row(name, cost)

    spread(f"convdv run over the plain loop, batch {_LARGE}", [_whole(it, _LARGE) for it in table])
    spread("the same at batch 1", [_whole(it, 1) for it in table])
    spread("the same without start-up", ratios := [_without_start(it) for it in table])
    at_least("its median", median(ratios), 0.85)
    ours, usual = costs[f"{_OURS}, batch {_LARGE}"], rate(costs[_USUAL], costs[_USUAL_START])
    at_least("convdv run over the usual bench without its start", ours.cycles / ours.cpu / usual, 10)
