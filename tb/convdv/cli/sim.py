"""Run one named test: random jobs back to back, each checked against the device's reference."""

import argparse
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from convdv.config.channel import SimRequest
from convdv.config.sim_config import state_seed
from convdv.core.errors import SetupError, note
from convdv.files.output_folder import OutputFolder, output_folder, simulator_files
from convdv.flows.debug.keep import sim_command
from convdv.run.points import check_point
from convdv.run.shares import Shares
from convdv.simulators.choice import build_design, build_spec
from convdv.tools.toolchain import cores

from .options import add_device_options, add_point_options, sim_config_from, whole_number, worker_count
from .progress import progress
from .session import session

_MOST_FAILURES = 3
_MOST_JOBS = 10_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("test", help="a name from `convdv list`")
    parser.add_argument("--seed", type=whole_number, default=1, help="reproduces the whole run (default: 1)")
    parser.add_argument("--count", type=whole_number, help="how many jobs (default: the test's own number)")
    add_device_options(parser)
    add_point_options(parser)
    help = "share the jobs among so many simulators; all is one a core (default: 1)"
    parser.add_argument("--workers", type=worker_count, default=1, metavar="N", help=help)
    parser.add_argument("--memory", type=str.lower, choices=("hdl", "python"), default="hdl", help="the AXI memory")
    parser.add_argument("--waves", action="store_true", help="write waves.fst")
    parser.add_argument("--cov", action="store_true", help="write Verilator's coverage.dat")
    parser.add_argument("--zero-state", action="store_true", help="power up with all zeros, and not at random")
    parser.add_argument("--record", action="store_true", help="for a test of cycle counts: write them anew")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: out/TEST-SEED")


def main(args: argparse.Namespace) -> int:
    with output_folder(args.out or Path("out") / f"{args.test.lower()}-{args.seed}") as out:
        return _simulate(args, out)


def _simulate(args: argparse.Namespace, out: OutputFolder) -> int:
    from convdv.testlib.cycle_counts import CycleCountTest  # pyuvm is slow to import
    from convdv.testlib.discovery import find_test
    from convdv.testlib.suitability import require_suited, try_cases

    test = find_test(args.test, args.device)
    name, count = test.name(), test._count_for(sim_config_from(args)) if args.count is None else args.count
    if args.zero_state and args.sim == "icarus":
        raise SetupError("--zero-state: under Icarus every register powers up unknown; use --sim verilator")
    if count > _MOST_JOBS:
        raise SetupError(f"--count: must be at most {_MOST_JOBS:,}, not {count:,}")
    state = state_seed(args.seed, args.zero_state)
    sim_config = replace(
        sim_config_from(args), memory=args.memory, state_seed=state, waves=args.waves, coverage=args.cov, test=name
    )
    check_point(sim_config)
    device, cases = sim_config.load_device(), test.specs(args.seed, count)
    recorder = test if args.record and issubclass(test, CycleCountTest) else None
    if args.record and not (recorder and args.memory == "hdl"):
        raise SetupError(f"--record: takes a CycleCountTest on the hdl memory, and not {name} on {args.memory}")
    elsewhere = issubclass(test, CycleCountTest) and sim_config.departure
    if recorder and elsewhere:
        raise SetupError(f"--record: cycles are recorded for a configuration as it is, and not with {elsewhere}")
    cases, metrics = recorder.specs(args.seed, count, recording=True) if recorder else cases, {}
    try_cases(cases[:1], device)
    if elsewhere or (issubclass(test, CycleCountTest) and args.memory != "hdl"):
        point = elsewhere or "--memory python"
        raise SetupError(f"the recorded cycles do not apply with {point}, so {name} would check no speed")
    if not recorder:
        require_suited(test, device)
    build_spec(sim_config)  # a wrong flag is refused before earlier results are cleared
    out.begin(simulator_files())

    with session(out, name, count, args, test=name, seed=args.seed, config=sim_config.config) as run:
        build_design(sim_config)
        print(f"{name}: {count:,} jobs on {sim_config.label}, seed {args.seed}")
        workers, start = _workers(args), time.monotonic()
        rerun = f"{sim_command(sim_config, args.seed, count)} --workers {workers}"
        shares = Shares(
            SimRequest(sim_config, cases, most_failures=_MOST_FAILURES, rerun=rerun), workers, test._linked()
        )
        with progress(name, count) as advance, closing(run.simulate(shares.batches)) as found:
            for position, (batch, index, result) in shares.in_order(found):
                run.record(position, result, f"{name} job {result.name.removeprefix('job-')} of {count}")
                run.keep(position, result, batch.request, index)
                if recorder:
                    metrics[result.name] = result.metrics
                advance(0 if result.is_step else 1)
    tally = run.tally
    if recorder and not tally.exit_status:
        print(f"recorded in {recorder.record(device, metrics)}")
    skipped = f", {count - tally.cases:,} not run" if tally.cases < count else ""
    print(
        f"{'FAIL' if tally.exit_status else 'PASS'} {name}: {run}{skipped}; "
        f"{tally.cycles:,} cycles in {time.monotonic() - start:.1f} s; results in {out.path}"
    )
    return tally.exit_status


def _workers(args: argparse.Namespace) -> int:
    if args.workers != 1 and (args.waves or args.cov):
        note(f"{'--waves' if args.waves else '--cov'} writes one file, so the jobs run in one simulator")
        return 1
    return args.workers or cores()
