"""Times all 53 convolutions of ResNet-50 in one simulator, and the share of that which is not simulation."""

import time
from pathlib import Path

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case
from convdv.core.errors import SetupError
from convdv.flows.profile.problem import Problem
from convdv.flows.profile.readers.networks import NETWORKS
from convdv.flows.profile.resolve import Overrides, resolve
from convdv.run.pgo import build_with_pgo

from .measure import case_of, one_simulator
from .report import at_most, heading, row


def resnet50(folder: Path, rounds: int) -> None:
    """Print the time of all layers, equal ones too. It is long enough to run once, whatever `rounds` is."""
    heading("ResNet-50 fprop, int8, on one core, once")
    start = time.perf_counter()
    start_cpu = time.process_time()
    cases = _cases()
    inputs_wall = time.perf_counter() - start
    inputs_cpu = time.process_time() - start_cpu
    cost, results = one_simulator(folder, SimConfig(), cases)
    cost = cost._replace(cpu=cost.cpu + inputs_cpu, wall=cost.wall + inputs_wall)
    row(f"{len(cases)} layers", cost)
    checking = inputs_wall + sum(result.seconds - result.device_seconds for result in results)
    at_most("inputs, packing, golden model and comparing, % of wall time", 100 * checking / cost.wall, 10)
    at_most("CPU seconds", cost.cpu, 180)


def guide_by_resnet50() -> None:
    """Put a profile-guided build into the cache, unless it has one."""
    if not build_with_pgo([SimRequest(SimConfig(), _cases())]):
        raise SetupError("conv_accel has no profile-guided build")


def _cases() -> list[Case]:
    cases = []
    for draft in NETWORKS["resnet50"]():
        (layer,) = resolve(draft, Overrides())
        assert isinstance(layer, Problem)
        cases.append(case_of(layer.name, layer.job))
    return cases
