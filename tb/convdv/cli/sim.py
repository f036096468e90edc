"""Run one named test: random jobs back to back, each checked against the golden model."""

import argparse
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..cases import LazySequence
from ..errors import SetupError
from ..output_folder import OutputFolder, output_folder, simulator_files
from ..sim.bench import state_seed
from ..sim.build import build
from ..sim.channel import Order
from ..sim.executor import Batch
from ..stimulus.suitability import require_suited
from ..stimulus.tests import RandomRecipe
from ..suites import find_test
from .options import add_device_options, bench_from, whole_number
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
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: out/TEST-SEED")


def main(args: argparse.Namespace) -> int:
    with output_folder(args.out or Path("out") / f"{args.test.lower()}-{args.seed}") as out:
        return _simulate(args, out)


def _simulate(args: argparse.Namespace, out: OutputFolder) -> int:
    test = find_test(args.test, args.device)
    name, count = test.name(), test.count if args.count is None else args.count
    if count > _MOST_JOBS:
        raise SetupError(f"--count: must be at most {_MOST_JOBS:,}, not {count:,}")
    state = state_seed(args.seed, args.zero_state)
    bench = replace(bench_from(args), memory=args.memory, state_seed=state, waves=args.waves, coverage=args.cov)
    device, recipes = bench.load_device(), LazySequence(partial(RandomRecipe, test, args.seed), range(1, count + 1))
    for recipe in recipes[:1]:  # a test that does not suit the device is refused before a build
        recipe.load(device)
    require_suited(test, device)
    spec = bench.build_spec()
    out.begin(simulator_files())

    with session(out, name, count, args, test=name, seed=args.seed, config=bench.config) as run:
        build(spec)
        print(f"{name}: {count:,} jobs on {bench.config}, seed {args.seed}")
        order, start = Order(bench, recipes, most_failures=_MOST_FAILURES), time.monotonic()
        with progress(name, count) as advance:
            for _, place, result in run.simulate([Batch("", order)]):
                run.record(place, result, f"{name} job {place + 1} of {count}")
                run.keep(place, result, order, place)
                advance()
    tally = run.tally
    skipped = f", {count - tally.total:,} not run" if tally.total < count else ""
    print(
        f"{'FAIL' if tally.exit_status else 'PASS'} {name}: {tally}{skipped}; "
        f"{tally.cycles:,} cycles in {time.monotonic() - start:.1f} s; results in {out.path}"
    )
    return tally.exit_status
