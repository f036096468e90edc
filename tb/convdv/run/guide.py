"""Decides whether a run is long enough for a profile-guided build, and trains the build on samples of that run."""

import tempfile
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import mean

from convdv.config.channel import SimRequest
from convdv.core.errors import SetupError
from convdv.device.base import Device
from convdv.simulators.choice import build_spec, simulator_for
from convdv.simulators.interface import TRAINING_OVER, TRAINING_PLUSARG
from convdv.tools.toolchain import pgo_mode

from .launch import simulate

# The time to compile and the time of a cycle both grow with a design, so one number serves all.
REPAYING_CYCLES = 300_000_000
_DEFAULT_ESTIMATE_EXCESS = 64  # it supposes 4 MACs a cycle, and a device may well do 256
_MANY_CASES = 1000  # beside which it costs nothing to make a few twice
_SAMPLES = 6
_SAMPLE_CASES = 8
_SAMPLE_PS = 1_500_000_000  # 150,000 cycles of the harness's clock
_SAMPLE_SECONDS = 300


def guide_if_wanted(requests: Sequence[SimRequest], cycles: float = 0) -> None:
    """The requests share a design, and `cycles` is their estimate, if there is one."""
    requests = [it for it in requests if it.cases and not it.feed]  # a feed's cases can be made only once
    mode = pgo_mode()
    if requests and (mode == "on" or (mode == "auto" and _repays(requests, cycles))):
        guided_build(requests)


def guided_build(requests: Sequence[SimRequest]) -> Path | None:
    """Once it is in the cache, every simulation of the design uses it."""
    sim_config = requests[0].sim_config
    return simulator_for(sim_config).build_guided(build_spec(sim_config), partial(_train, _samples(requests)))


def _repays(requests: Sequence[SimRequest], cycles: float) -> bool:
    count = sum(len(it.cases) for it in requests)
    if cycles < REPAYING_CYCLES and (cycles or count < _MANY_CASES):
        return False
    device = requests[0].sim_config.load_device()
    try:
        cycles = cycles or count * mean(
            device.estimate(it.cases[0].load(device).job).cycles for it in _samples(requests)
        )
    except Exception:  # only a simulator can make a sequence's jobs, and any other fault is the run's to report
        return False
    return cycles >= REPAYING_CYCLES * (_DEFAULT_ESTIMATE_EXCESS if type(device).estimate is Device.estimate else 1)


def _samples(requests: Sequence[SimRequest]) -> list[SimRequest]:
    """Short stretches from all over the run."""
    count, first, samples = sum(len(it.cases) for it in requests), 0, []
    starts = sorted({count * number // _SAMPLES for number in range(_SAMPLES)})
    for request in requests:
        own = [start - first for start in starts if 0 <= start - first < len(request.cases)]
        plusargs = (*request.plusargs, f"{TRAINING_PLUSARG}{_SAMPLE_PS}")
        brief = SimRequest(request.sim_config, (), most_failures=1, time_limit=_SAMPLE_SECONDS, plusargs=plusargs)
        samples += [brief._replace(cases=request.cases[start : start + _SAMPLE_CASES]) for start in own]
        first += len(request.cases)
    return samples


def _train(samples: Sequence[SimRequest], built: Path) -> bool:
    """Nothing of it is reported: the run proper meets the same jobs."""
    try:
        return all(_passes(sample, built) for sample in samples)
    except SetupError:
        return False


def _passes(sample: SimRequest, built: Path) -> bool:
    """A job that is cut off at the end of the training has not failed."""
    with (
        tempfile.TemporaryDirectory(prefix="convdv-") as name,
        closing(simulate(sample, Path(name), built=built)) as run,
    ):
        has_failed = any(result.failure for result in list(run))
        return not has_failed or TRAINING_OVER in Path(name, "sim.log").read_text(errors="replace")
