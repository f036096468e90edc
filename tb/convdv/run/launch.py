"""Runs a request's cases, in as many simulators in turn as its failures make necessary."""

import math
import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from threading import Event

from convdv.config.channel import Awaited, SimRequest
from convdv.core.results import FailureQuota, Result
from convdv.design.sources import design_of
from convdv.simulators.choice import simulator_for
from convdv.simulators.interface import Simulator

from .process import Build, Limits, started
from .second_simulator import needs_second_simulator, on_both_simulators


def simulate(
    request: SimRequest,
    folder: Path,
    stop: Event | None = None,
    backend: Simulator | None = None,
    built: Path | None = None,
) -> Generator[Result, None, None]:
    """Yield a result for each case, after any steps of its sequence, up to the last failure allowed.

    Logs go to `folder`. Once `stop` is set, this raises CancelledError. `backend` and `built` stand in for the
    simulator that the request names and for its cached build.
    """
    if not (backend or built) and needs_second_simulator(request):
        yield from on_both_simulators(
            request, folder, lambda part, logs, simulator: simulate(part, logs, stop, simulator)
        )
        return
    sim_config = request.sim_config
    simulator = backend or simulator_for(sim_config)
    spec = simulator.build_spec(design_of(sim_config), sim_config.waves, sim_config.coverage)
    build = Build(simulator, spec, built or simulator.build(spec, stop))
    limits = Limits(stop or Event(), time.monotonic() + (request.time_limit or math.inf))
    if request.feed and request.cases:
        yield from _run_feed(build, request, folder, limits)
    else:
        yield from _run_cases(build, request, folder, limits)


def _run_cases(build: Build, request: SimRequest, folder: Path, limits: Limits) -> Iterator[Result]:
    """Run the cases. A failure ends its simulator, and the next case gets a new one."""
    failures = 0
    quota = FailureQuota(request.most_failures)
    while request.cases and not quota.is_spent:
        with started(build, request, folder, limits, number=failures + 1) as process:
            for case in request.cases:
                while (result := process.next_result(case.name)).is_step:
                    yield replace(result, case=None)
                yield result
                if result.failure:
                    break
        if not result.failure or result.failure.kind == "timeout":
            return
        failures += 1
        quota.add(result.failure)
        request = request._replace(cases=request.cases[result.earlier + 1 :])


def _run_feed(build: Build, request: SimRequest, folder: Path, limits: Limits) -> Iterator[Result]:
    """Let the feed run its cases one by one, in a simulator that waits for each."""
    assert request.feed
    waiting = request._replace(cases=[Awaited("job")] * request.fed_jobs, feed=None, fed_so_far=None)
    with started(build, waiting, folder, limits) as process:
        yield from request.feed(lambda case: process.next_result(case.name, case))
        process.send(None)  # in case the feed has stopped early
        if time.monotonic() < limits.deadline:
            process.wait_for_end()
