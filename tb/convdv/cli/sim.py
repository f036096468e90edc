"""Run one named test: random jobs back to back, each checked against the device's reference."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from ..config.channel import SimRequest
from ..config.sim_config import state_seed
from ..core.errors import SetupError
from ..io.output_folder import OutputFolder, output_folder, simulator_files
from ..sim.executor import Batch
from ..sim.simulators import build_design, build_spec
from .options import add_device_options, sim_config_from, whole_number
from .progress import progress
from .session import session

_MOST_FAILURES = 3
_MOST_JOBS = 10_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("test", help="a name from `convdv list`")
    parser.add_argument("--seed", type=whole_number, default=1, help="reproduces the whole run (default: 1)")
    parser.add_argument("--count", type=whole_number, help="how many jobs (default: the test's own number)")
    add_device_options(parser)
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
    from ..testlib.cycle_counts import CycleCountTest  # pyuvm is slow to import
    from ..testlib.discovery import find_test
    from ..testlib.suitability import require_suited, try_cases

    test = find_test(args.test, args.device)
    name, count = test.name(), test.count if args.count is None else args.count
    if count > _MOST_JOBS:
        raise SetupError(f"--count: must be at most {_MOST_JOBS:,}, not {count:,}")
    state = state_seed(args.seed, args.zero_state)
    sim_config = replace(
        sim_config_from(args), memory=args.memory, state_seed=state, waves=args.waves, coverage=args.cov, test=name
    )
    device, cases = sim_config.load_device(), test.specs(args.seed, count)
    recorder = test if args.record and issubclass(test, CycleCountTest) else None
    if args.record and not (recorder and args.memory == "hdl"):
        raise SetupError(f"--record: takes a CycleCountTest on the hdl memory, and not {name} on {args.memory}")
    cases, cycles = recorder.specs(args.seed, count, recording=True) if recorder else cases, {}
    try_cases(cases[:1], device)
    if not recorder:
        require_suited(test, device)
    build_spec(sim_config)  # a wrong flag is refused before earlier results are cleared
    out.begin(simulator_files())

    with session(out, name, count, args, test=name, seed=args.seed, config=sim_config.config) as run:
        build_design(sim_config)
        print(f"{name}: {count:,} jobs on {sim_config.config}, seed {args.seed}")
        request, start = SimRequest(sim_config, cases, most_failures=_MOST_FAILURES), time.monotonic()
        with progress(name, count) as advance:
            for _, index, result in run.simulate([Batch("", request)]):
                run.record(index, result, f"{name} job {result.name.removeprefix('job-')} of {count}")
                run.keep(index, result, request, index)
                if recorder:
                    cycles[result.name] = int(result.metrics.get("cycles", 0))
                advance(not result.is_step)
    tally = run.tally
    if recorder and not tally.exit_status:
        print(f"recorded in {recorder.record(sim_config.config, cycles)}")
    skipped = f", {count - tally.cases:,} not run" if tally.cases < count else ""
    print(
        f"{'FAIL' if tally.exit_status else 'PASS'} {name}: {run}{skipped}; "
        f"{tally.cycles:,} cycles in {time.monotonic() - start:.1f} s; results in {out.path}"
    )
    return tally.exit_status
