"""Times one layer three ways: in a plain C++ loop, with `convdv run`, and in the usual cocotb bench."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

from convdv.config.sim_config import ZERO_STATE, SimConfig
from convdv.core.errors import SetupError
from convdv.design.description import Design
from convdv.design.sources import design_of
from convdv.simulators.interface import BuildSpec
from convdv.simulators.verilator.build import build
from convdv.simulators.verilator.simulator import Verilator
from convdv_golden import Job

from .measure import Cost, case_of, convdv_run, int8_layer, median_costs, medians, on_one_core, one_simulator, rate
from .plain import build_plain, run_plain
from .report import at_least, heading, rows, spread

_LARGE_BATCH = 8
# The names of the rows.
_PLAIN = "plain C++ loop"
_OURS = "convdv run"
_USUAL = "usual cocotb bench, 8 x 8"
_USUAL_START = "its start, on a job of one output"
# Tensors lie elsewhere in the plain loop, and where a 4 KiB boundary cuts a burst can move the last cycle.
_CYCLES_TOLERANCE = 1e-4


class StockVerilator(Verilator):
    """Builds as cocotb's own runner does."""

    def build_spec(self, design: Design, waves: bool, coverage: bool) -> BuildSpec:
        return replace(super().build_spec(design, waves, coverage), stock=True)


def speed(folder: Path, rounds: int) -> None:
    """Print the three costs, and the speed of `convdv run` over that of each of the others."""
    plain = build_plain(folder, _layer(1))
    build(StockVerilator().build_spec(design_of(SimConfig()), waves=False, coverage=False))
    heading("c = k = 128, 28 x 28, 3 x 3, int8; the first four at once on one core")
    by_round = [_round(folder, plain) for _ in range(rounds)]
    usual_runs = {
        _USUAL: partial(_run_usual, folder, int8_layer(n=1, c=128, k=128, size=8, window=3)),
        _USUAL_START: partial(_run_usual, folder, int8_layer(n=1, c=1, k=1, size=1, window=1)),
    }
    typical = median_costs(by_round) | medians(usual_runs, rounds)
    rows(typical)

    large = [_over_plain(costs, _LARGE_BATCH) for costs in by_round]
    spread(f"convdv run over the plain loop, batch {_LARGE_BATCH}", large)
    spread("the same at batch 1", [_over_plain(costs, 1) for costs in by_round])
    without_start = [_rate(costs, _OURS) / _rate(costs, _PLAIN) for costs in by_round]
    spread("the same without start-up", without_start)
    at_least("its median", median(without_start), 0.85)
    ours = typical[_row_name(_OURS, _LARGE_BATCH)]
    usual_rate = rate(typical[_USUAL], typical[_USUAL_START])
    at_least("convdv run over the usual bench without its start", ours.cycles / ours.cpu / usual_rate, 10)


def _layer(batch: int) -> Job:
    return int8_layer(batch, c=128, k=128, size=28, window=3)


def _row_name(way: str, batch: int) -> str:
    return f"{way}, batch {batch}"


def _run_usual(folder: Path, job: Job) -> Cost:
    # cocotb's runner powers up at zero. A stock build's assertions would fire on a random state before the reset.
    sim_config = SimConfig(memory="python", state_seed=ZERO_STATE)
    return one_simulator(folder, sim_config, [case_of("layer", job)], StockVerilator()).cost


def _round(folder: Path, plain: Path) -> dict[str, Cost]:
    """Run both batches in both ways, all at once, so that the start-up which is taken off met the same noise."""
    runs = {}
    for batch in (1, _LARGE_BATCH):
        for way, run in ((_PLAIN, partial(run_plain, plain)), (_OURS, convdv_run)):
            runs[_row_name(way, batch)] = partial(run, Path(mkdtemp(dir=folder)), _layer(batch))
    costs = on_one_core(runs)
    for batch in (1, _LARGE_BATCH):
        ratio = costs[_row_name(_PLAIN, batch)].cycles / costs[_row_name(_OURS, batch)].cycles
        if abs(ratio - 1) > _CYCLES_TOLERANCE:
            raise SetupError("the plain loop and convdv run take different numbers of cycles")
    return costs


def _over_plain(costs: Mapping[str, Cost], batch: int) -> float:
    """Return the speed of `convdv run` as a share of the plain loop's."""
    return costs[_row_name(_PLAIN, batch)].cpu / costs[_row_name(_OURS, batch)].cpu


def _rate(costs: Mapping[str, Cost], way: str) -> float:
    return rate(costs[_row_name(way, _LARGE_BATCH)], costs[_row_name(way, 1)])
