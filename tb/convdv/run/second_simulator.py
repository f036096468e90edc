"""Lets a job pass under Icarus only if it passes under Verilator too.

Icarus does not check `unique`, starts `bit` and `int` at zero, and takes an unknown for false in an `if`. A netlist
has none of the design's assertions.
"""

import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from convdv.config.channel import RunCase, SimRequest
from convdv.core.cases import Case
from convdv.core.errors import SetupError, waiver_hint
from convdv.core.results import FailureQuota, Result
from convdv.design.sources import language_of
from convdv.device.checks import is_checked
from convdv.simulators.choice import simulator_for
from convdv.simulators.interface import Simulator

# Runs a request in the given simulator, with its logs in a folder.
Simulate = Callable[[SimRequest, Path, Simulator], Generator[Result, None, None]]
# Runs a request in one of the two.
_Run = Callable[[SimRequest], Generator[Result, None, None]]


class _CaseResults(NamedTuple):
    steps: list[Result]  # the case's other jobs, which have passed: its partners, or those of its sequence
    verdict: Result


def needs_second_simulator(request: SimRequest) -> bool:
    """Return whether the request's jobs also run under Verilator."""
    sim_config = request.sim_config
    if language_of(sim_config) == "vhdl":  # the same GHDL would run it again
        return False
    return sim_config.is_on_icarus and is_checked(sim_config.load_device(), "verilator_too")


def on_both_simulators(request: SimRequest, folder: Path, simulate: Simulate) -> Generator[Result, None, None]:
    """Yield Icarus's results, with Verilator's failure in place of a pass."""
    with tempfile.TemporaryDirectory(prefix="convdv-") as scratch:

        def icarus(request: SimRequest) -> Generator[Result, None, None]:
            return simulate(request, folder, simulator_for(request.sim_config))

        def verilator(request: SimRequest) -> Generator[Result, None, None]:
            # The configuration still names Icarus, since that decides the sizes of random jobs.
            request = request._replace(sim_config=replace(request.sim_config, waves=False), plusargs=())
            try:
                yield from simulate(request, Path(scratch), simulator_for(replace(request.sim_config, sim="verilator")))
            except SetupError as error:
                hint = f"Jobs under Icarus also run under Verilator. To leave that out, {waiver_hint('verilator_too')}"
                raise SetupError(f"{error}\n{hint}") from error

        if request.feed:
            yield from _run_feed(request, icarus, verilator)
        else:
            yield from _run_cases(request, icarus, verilator)


def _run_cases(request: SimRequest, icarus: _Run, verilator: _Run) -> Iterator[Result]:
    """Run the cases in both. Verilator is built and started only once a job has passed under Icarus."""
    with (
        closing(icarus(request)) as results,
        closing(verilator(request._replace(most_failures=None))) as second_results,
    ):
        second_cases = enumerate(_by_case(second_results))
        quota = FailureQuota(request.most_failures)
        for place, (steps, result) in enumerate(_by_case(results)):
            if result.status == "passed":
                second = next((second for second_place, second in second_cases if second_place == place), None)
                if second is None:  # Verilator passed its time limit, in a job that has failed already
                    return
                passed_in_both = {step.name for step in second.steps}
                steps = [step for step in steps if step.name in passed_in_both]
                result = _combined(result, second.verdict)
            yield from steps
            yield result
            if result.failure:
                quota.add(result.failure)
            if quota.is_spent:
                return


def _by_case(results: Iterator[Result]) -> Iterator[_CaseResults]:
    steps = []
    for result in results:
        if result.is_step:
            steps.append(result)
        else:
            yield _CaseResults(steps, result)
            steps = []


def _run_feed(request: SimRequest, icarus: _Run, verilator: _Run) -> Iterator[Result]:
    """Run a feed in both. Each of its cases is made from earlier results, so both wait for it side by side."""
    feed = request.feed
    assert feed

    def with_icarus_started(run_in_icarus: RunCase) -> Iterator[Result]:
        def with_both_started(run_in_verilator: RunCase) -> Iterator[Result]:
            def run_in_both(case: Case) -> Result:
                result = run_in_icarus(case)
                return _combined(result, run_in_verilator(case)) if result.status == "passed" else result

            return feed(run_in_both)

        return verilator(request._replace(feed=with_both_started))

    with closing(icarus(request._replace(feed=with_icarus_started))) as results:
        yield from results


def _combined(passed: Result, second: Result) -> Result:
    """Return Icarus's pass, unless Verilator's result of the same job is a failure."""
    if not second.failure:
        return passed
    details = [(label, text) for label, text in second.failure.details if label != "log"]  # that log is not kept
    details.append(("found by", "Verilator, on the same jobs; under Icarus this one passes"))
    return replace(second, failure=replace(second.failure, details=tuple(details)), exercised=passed.exercised)
