"""Runs one named test: `convdv sim`."""

import time
from contextlib import closing
from dataclasses import dataclass, replace

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig, state_seed
from convdv.core.errors import SetupError, note
from convdv.core.wording import counted
from convdv.files.output_folder import OutputFolder, simulator_files
from convdv.flows.debug.keep import sim_command
from convdv.flows.session import Origin, RunOptions, Session, open_session
from convdv.run.partitions import Partitions
from convdv.run.points import check_point
from convdv.simulators.choice import build_design, build_spec, has_four_states
from convdv.testlib.cycle_counts import CycleCountTest
from convdv.testlib.discovery import find_test
from convdv.testlib.named import NamedTest
from convdv.testlib.suitability import require_suited, try_cases
from convdv.tools.toolchain import cores

_MOST_FAILURES = 3
_MOST_JOBS = 10_000_000


@dataclass(frozen=True)
class SimSettings:
    """Says which test to run, and which of its jobs."""

    test: str
    seed: int = 1
    count: int | None = None  # None is the test's own number
    zero_state: bool = False  # power up with all zeros, and not at random
    record: bool = False  # for a test of cycle counts: write them anew, and do not check them


def run_named_test(settings: SimSettings, sim_config: SimConfig, out: OutputFolder, options: RunOptions) -> Session:
    """Run the test, and return its ended session. Whatever is wrong with the settings shows before `out` changes."""
    test = find_test(settings.test, sim_config.device)
    name = test.name()
    count = test._count_for(sim_config) if settings.count is None else settings.count
    if settings.zero_state and has_four_states(sim_config):
        raise SetupError("--zero-state: under Icarus and GHDL, registers power up unknown; use --sim verilator")
    if count > _MOST_JOBS:
        raise SetupError(f"--count: must be at most {_MOST_JOBS:,}, not {count:,}")
    sim_config = replace(sim_config, test=name, state_seed=state_seed(settings.seed, settings.zero_state))
    check_point(sim_config)

    device = sim_config.load_device()
    recorder = _recorder(test, sim_config) if settings.record else None
    cases = recorder.specs(settings.seed, count, recording=True) if recorder else test.specs(settings.seed, count)
    try_cases(cases[:1], device)
    _check_that_cycles_apply(test, sim_config)
    if not recorder:
        require_suited(test, device)
    build_spec(sim_config)  # raises for a wrong source or flag
    out.begin(simulator_files())

    facts = {"test": name, "seed": settings.seed, "config": sim_config.config}
    with open_session(out, name, count, sim_config, options, **facts) as session:
        build_design(sim_config)
        options.console.say(f"{name}: {counted(count, 'job')} on {sim_config.label}, seed {settings.seed}")
        start = time.monotonic()
        workers = _workers(sim_config, options)
        rerun = f"{sim_command(sim_config, settings.seed, count)} --workers {workers}"
        request = SimRequest(sim_config, cases, options.keeps_outputs, most_failures=_MOST_FAILURES, rerun=rerun)
        _simulate(Partitions(request, workers, test._linked()), session)

    if recorder and not session.tally.exit_status:
        metrics = {result.name: result.metrics for result in session.results()}
        options.console.say(f"recorded in {recorder.record(device, metrics)}")
    options.console.say(_last_line(session, time.monotonic() - start))
    return session


def _recorder(test: type[NamedTest], sim_config: SimConfig) -> type[CycleCountTest]:
    """Return the test, if its cycles can be recorded in this simulation."""
    if not issubclass(test, CycleCountTest) or sim_config.memory != "hdl":
        raise SetupError(
            f"--record: takes a CycleCountTest on the hdl memory, and not {test.name()} on {sim_config.memory}"
        )
    if sim_config.overrides:
        raise SetupError(
            f"--record: cycles are recorded for a configuration as it is, and not with {sim_config.overrides}"
        )
    return test


def _check_that_cycles_apply(test: type[NamedTest], sim_config: SimConfig) -> None:
    if issubclass(test, CycleCountTest) and (sim_config.overrides or sim_config.memory != "hdl"):
        change = sim_config.overrides or "--memory python"
        raise SetupError(f"the recorded cycles do not apply with {change}, so {test.name()} would check no speed")


def _workers(sim_config: SimConfig, options: RunOptions) -> int:
    if options.workers != 1 and (sim_config.waves or sim_config.coverage):
        note(f"{'--waves' if sim_config.waves else '--cov'} writes one file, so the jobs run in one simulator")
        return 1
    return options.workers or cores()


def _simulate(partitions: Partitions, session: Session) -> None:
    test = session.section.name
    count = session.section.planned
    with session.console.progress(test, count) as advance, closing(session.simulate(partitions.batches)) as results:
        for position, (batch, place, result) in partitions.in_order(results):
            title = f"{test} job {result.name.removeprefix('job-')} of {count}"
            session.record(position, result, title, Origin(batch.request, place))
            if not result.is_step:
                advance(1)


def _last_line(session: Session, seconds: float) -> str:
    tally = session.tally
    verdict = "FAIL" if tally.exit_status else "PASS"
    counts = session.summary
    if tally.cases < session.section.planned:
        counts += f", {session.section.planned - tally.cases:,} not run"
    speed = f"{tally.cycles:,} cycles in {seconds:.1f} s"
    return f"{verdict} {session.section.name}: {counts}; {speed}; results in {session.out.path}"
