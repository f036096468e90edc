"""Profile-guided optimisation (PGO): decides whether a run is long enough for it, and trains it on that run."""

import tempfile
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import mean

from convdv.config.channel import SimRequest
from convdv.core.errors import SetupError
from convdv.device.base import Device, estimated_cycles
from convdv.simulators.choice import build_spec, simulator_for
from convdv.simulators.interface import TRAINING_OVER, TRAINING_PLUSARG
from convdv.tools.toolchain import pgo_mode

from .launch import simulate

# The time to compile and the time of a cycle both grow with a design, so one number serves all.
BREAK_EVEN_CYCLES = 300_000_000
_DEFAULT_ESTIMATE_EXCESS = 64  # it supposes 4 MACs a cycle, and a device may well do 256
_MANY_CASES = 1000  # beside which it costs nothing to make a few twice
_SAMPLES = 6
_CASES_PER_SAMPLE = 8
_SAMPLE_PS = 1_500_000_000  # 150,000 cycles of the harness's clock
_SAMPLE_SECONDS = 300


def build_with_pgo_if_wanted(requests: Sequence[SimRequest], cycles: float = 0) -> None:
    """Make a PGO build if the user asks for one or it pays off.

    The requests share a design. `cycles` is their estimate, or 0 if there is none.
    """
    # The cases of a feed can be made only once.
    requests = [request for request in requests if request.cases and not request.feed]
    mode = pgo_mode()
    if not requests or mode == "off":
        return
    if mode == "on" or _pays_off(requests, cycles):
        build_with_pgo(requests)


def build_with_pgo(requests: Sequence[SimRequest]) -> Path | None:
    """Return the PGO build of the requests' design, or None if it failed. From now on every simulation uses it."""
    sim_config = requests[0].sim_config
    train = partial(_train, _samples(requests))
    return simulator_for(sim_config).build_guided(build_spec(sim_config), train)


def _pays_off(requests: Sequence[SimRequest], cycles: float) -> bool:
    device = requests[0].sim_config.load_device()
    break_even = BREAK_EVEN_CYCLES
    if type(device).estimate is Device.estimate:
        break_even *= _DEFAULT_ESTIMATE_EXCESS
    return (cycles or _sampled_cycles(requests, device)) >= break_even


def _sampled_cycles(requests: Sequence[SimRequest], device: Device) -> float:
    """Return the requests' cycles as estimated from a few cases, or 0 if that is not worth it or not possible."""
    count = sum(len(request.cases) for request in requests)
    if count < _MANY_CASES:
        return 0
    try:
        cases = [sample.cases[0].load(device) for sample in _samples(requests)]
        return count * mean(estimated_cycles(device, case) for case in cases)
    except Exception:  # only a simulator can make a sequence's jobs, and any other fault is the run's to report
        return 0


def _samples(requests: Sequence[SimRequest]) -> list[SimRequest]:
    """Return requests for short stretches of cases from all over the run."""
    count = sum(len(request.cases) for request in requests)
    starts = sorted({count * number // _SAMPLES for number in range(_SAMPLES)})
    samples = []
    cases_before = 0
    for request in requests:
        plusargs = (*request.plusargs, f"{TRAINING_PLUSARG}{_SAMPLE_PS}")
        for start in starts:
            first = start - cases_before
            if 0 <= first < len(request.cases):
                cases = request.cases[first : first + _CASES_PER_SAMPLE]
                samples.append(
                    SimRequest(
                        request.sim_config, cases, most_failures=1, time_limit=_SAMPLE_SECONDS, plusargs=plusargs
                    )
                )
        cases_before += len(request.cases)
    return samples


def _train(samples: Sequence[SimRequest], built: Path) -> bool:
    """Run the samples, and return whether they passed. Nothing is reported: the run itself meets the same jobs."""
    try:
        return all(_passes(sample, built) for sample in samples)
    except SetupError:
        return False


def _passes(sample: SimRequest, built: Path) -> bool:
    with tempfile.TemporaryDirectory(prefix="convdv-") as name:
        folder = Path(name)
        with closing(simulate(sample, folder, built=built)) as results:
            failures = [result.failure for result in results if result.failure]
        # A job that is cut off at the end of the training has not failed.
        return not failures or TRAINING_OVER in (folder / "sim.log").read_text(errors="replace")
