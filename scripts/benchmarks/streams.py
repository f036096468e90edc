"""Times examples/line_buffer two ways: with declared streams, and with an adapter that drives cocotbext-axi."""

from functools import partial
from pathlib import Path

import numpy as np

from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case, Conditions
from convdv.core.timing import BusTiming, Stall
from convdv.simulators.choice import build_spec
from convdv.simulators.verilator.build import build
from convdv_golden import make_job, random_inputs

from .measure import Cost, medians, one_simulator, rate
from .report import at_least, heading, metric, rows

_ROOT = Path(__file__).parents[2]
_ADAPTERS = {"declared streams": "examples/line_buffer/device.py", "cocotbext-axi": "tests/pin_driven/device.py"}
_JOBS = 30
_STALLS = BusTiming(r=Stall(0.1, 3), w=Stall(0.1, 3), junk=True)


def _run(folder: Path, sim_config: SimConfig, count: int, size: int) -> Cost:
    job = make_job(op="conv_fprop", dtype="int8", n=2, c=4, k=3, size=[size, size], filter=3)
    cases = [
        Case(f"job-{seed}", job, random_inputs(job, np.random.default_rng(seed)), conditions=Conditions(seed, _STALLS))
        for seed in range(1, count + 1)
    ]
    return one_simulator(folder, sim_config, cases).cost


def streams(folder: Path, rounds: int) -> None:
    """Print both costs, and the speed of declared streams over that of cocotbext-axi."""
    runs = {}
    for name, adapter in _ADAPTERS.items():
        sim_config = SimConfig(device=_ROOT / adapter)
        build(build_spec(sim_config))
        runs[name] = partial(_run, folder, sim_config, count=_JOBS, size=32)
        runs[f"{name}, its start"] = partial(_run, folder, sim_config, count=1, size=3)
    heading(f"line_buffer, {_JOBS} jobs of 32 x 32, with stalls")
    costs = medians(runs, rounds)
    rows(costs)
    ours, our_start, usual, usual_start = costs.values()
    metric("declared streams over cocotbext-axi", (ours.cycles / ours.cpu) / (usual.cycles / usual.cpu))
    at_least("the same without start-up", rate(ours, our_start) / rate(usual, usual_start), 10)
