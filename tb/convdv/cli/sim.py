"""Run one named test: random jobs back to back, each checked against the golden model."""

import argparse
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ..debug.keep import clear_failures, keep
from ..errors import SetupError
from ..result_files import write_results
from ..results import Result, exit_status
from ..sim.bench import state_seed
from ..sim.build import build
from ..sim.channel import Order
from ..sim.launch import simulate
from ..stimulus.suitability import require_suited
from ..stimulus.tests import RandomRecipe
from ..suites import find_test
from .debug import debug_failures
from .options import add_device_options, bench_from, make_folder, whole_number
from .progress import print_problem, progress, tally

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
    test = find_test(args.test, args.device)
    name, count = test.name(), test.count if args.count is None else args.count
    if count > _MOST_JOBS:
        raise SetupError(f"--count: must be at most {_MOST_JOBS:,}, not {count:,}")
    state = state_seed(args.seed, args.zero_state)
    bench = replace(bench_from(args), memory=args.memory, state_seed=state, waves=args.waves, coverage=args.cov)
    device, out = bench.load_device(), args.out or Path("out") / f"{name}-{args.seed}"
    recipes = [RandomRecipe(test, args.seed, number) for number in range(1, count + 1)]
    for recipe in recipes[:1]:  # a test that does not suit the device is refused before a build
        recipe.load(device)
    require_suited(test, device)
    spec = bench.build_spec()
    make_folder(out)
    facts = {"test": name, "seed": args.seed, "config": bench.config}
    write_results(out, name, [], count, **facts)
    build(spec)
    clear_failures(out)

    print(f"{name}: {count:,} jobs on {bench.config}, seed {args.seed}")
    results: list[Result] = []
    order = Order(bench, recipes, most_failures=_MOST_FAILURES)
    start = time.monotonic()
    try:
        with progress(name, count) as advance, closing(simulate(order, out)) as running:
            for recipe, result in zip(recipes, running, strict=False):
                if result.failure:
                    result = keep(result, order, recipe.number - 1, out)
                print_problem(f"{name} job {recipe.number} of {count}", result)
                results.append(result)
                advance()
    finally:
        write_results(out, name, results, count, **facts)

    debug_failures(results, args)
    status = exit_status(results)
    cycles = sum(result.figures.get("cycles", 0) for result in results)
    skipped = f", {count - len(results):,} not run" if len(results) < count else ""
    print(
        f"{'FAIL' if status else 'PASS'} {name}: {tally(results)}{skipped}; "
        f"{cycles:,} cycles in {time.monotonic() - start:.1f} s; results in {out}"
    )
    return status
