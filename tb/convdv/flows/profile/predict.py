"""Takes the cycles of problems from the adapter, for `--estimate`."""

import math
from numbers import Real

from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.core.results import Result
from convdv.device.adapter import adapter_faults
from convdv.device.base import Device
from convdv_golden import Job

from .study import Study


def predicted_results(study: Study) -> list[Result]:
    """Return a result for each entry in order. Its only metric is `cycles`, and nothing of it is checked."""
    device = study.sim_config.load_device()
    if type(device).predict_cycles is Device.predict_cycles:
        raise SetupError(f"--estimate: the adapter {type(device).__name__} has no `predict_cycles(self, job, memory)`")
    distinct_jobs = dict.fromkeys(problem.job for problem in study.problems.values())
    cycles_by_job = {job: _predicted_cycles(job, device, study.sim_config) for job in distinct_jobs}

    results = {refusal.name: refusal for refusal in study.refusals}
    for name, problem in study.problems.items():
        cycles = cycles_by_job[problem.job]
        if cycles is None:
            results[name] = Result(name, invalid="the adapter's predict_cycles has no estimate for this job")
        else:
            results[name] = Result(name, metrics={"cycles": cycles})
    return [results[name] for name in study.entries]


def _predicted_cycles(job: Job, device: Device, sim_config: SimConfig) -> int | None:
    with adapter_faults(sim_config.device):
        cycles = device.predict_cycles(job, sim_config.point.memory_timing(device.bus_bytes()))
    if cycles is None:
        return None
    if not (isinstance(cycles, Real) and 0 < float(cycles) < math.inf):
        raise SetupError(f"{type(device).__name__}.predict_cycles must return a number above 0 or None, not {cycles!r}")
    return math.ceil(cycles)
