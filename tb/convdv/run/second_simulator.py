"""Lets a job pass under Icarus only if it passes under Verilator too.

Icarus does not check `unique`, starts `bit` and `int` at zero, and takes an unknown for false in an `if`. A netlist
has none of the design's assertions.
"""

import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from convdv.config.channel import RunCase, SimRequest
from convdv.core.cases import Case
from convdv.core.errors import SetupError, waiver_hint
from convdv.core.results import Result
from convdv.device.checks import is_checked
from convdv.simulators.choice import DEFAULT_SIMULATOR, simulator_for
from convdv.simulators.interface import Simulator

# Runs a request in one simulator, with its logs in a folder.
Simulate = Callable[[SimRequest, Path, Simulator], Generator[Result, None, None]]


def needs_second_simulator(request: SimRequest) -> bool:
    """Return whether the request's jobs also run under Verilator."""
    sim_config = request.sim_config
    return sim_config.has_four_states and is_checked(sim_config.load_device(), "verilator_too")


def on_both_simulators(request: SimRequest, folder: Path, simulate: Simulate) -> Generator[Result, None, None]:
    """Yield Icarus's results, with Verilator's failure in place of a pass."""
    with tempfile.TemporaryDirectory(prefix="convdv-") as scratch:

        def first(request: SimRequest) -> Generator[Result, None, None]:
            return simulate(request, folder, simulator_for(request.sim_config))

        def second(request: SimRequest) -> Generator[Result, None, None]:
            # The configuration still names Icarus, since that decides the sizes of random jobs.
            request = request._replace(sim_config=replace(request.sim_config, waves=False), plusargs=())
            try:
                yield from simulate(request, Path(scratch), DEFAULT_SIMULATOR)
            except SetupError as error:
                hint = f"Jobs under Icarus also run under Verilator. To leave that out, {waiver_hint('verilator_too')}"
                raise SetupError(f"{error}\n{hint}") from error

        yield from (_fed if request.feed else _listed)(request, first, second)


_Run = Callable[[SimRequest], Generator[Result, None, None]]


def _listed(request: SimRequest, first: _Run, second: _Run) -> Iterator[Result]:
    """Verilator is built and started only once a job has passed under Icarus."""
    with closing(first(request)) as results, closing(second(request._replace(most_failures=None))) as others:
        verdicts = enumerate(other for other in others if not other.is_step)
        place, failures = 0, 0
        for result in results:
            if result.is_step:
                yield result
                continue
            if result.status == "passed":
                other = next((other for other_place, other in verdicts if other_place == place), None)
                if other is None:  # it passed its time limit in a job that has failed already
                    return
                result = _combined(result, other)
            yield result
            place += 1
            failures += bool(result.failure)
            if failures == request.most_failures:
                return


def _fed(request: SimRequest, first: _Run, second: _Run) -> Iterator[Result]:
    """Each case of a feed is made from earlier results, so both simulators wait for it side by side."""
    feed = request.feed
    assert feed

    def feed_first(run_first: RunCase) -> Iterator[Result]:
        def feed_both(run_second: RunCase) -> Iterator[Result]:
            def run_both(case: Case) -> Result:
                result = run_first(case)
                return _combined(result, run_second(case)) if result.status == "passed" else result

            return feed(run_both)

        return second(request._replace(feed=feed_both))

    with closing(first(request._replace(feed=feed_first))) as results:
        yield from results


def _combined(passed: Result, other: Result) -> Result:
    if not other.failure:
        return passed
    details = [detail for detail in other.failure.details if detail[0] != "log"]  # that log is not kept
    details.append(("found by", "Verilator, on the same jobs; under Icarus this one passes"))
    return replace(other, failure=replace(other.failure, details=tuple(details)), exercised=passed.exercised)
