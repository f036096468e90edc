"""Run a suite of the test plan over tests, seeds and configurations, and report on failures and coverage."""

import argparse
from pathlib import Path

from convdv.core.results import EXIT_FAILED, EXIT_PASSED
from convdv.files.output_folder import output_folder

from .options import (
    add_debug_options,
    add_point_options,
    add_sim_option,
    add_source_options,
    add_worker_options,
    run_options_from,
    sim_config_from,
    whole_number,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--suite", default="smoke", help="smoke (default), nightly, or another of the plan's")
    parser.add_argument("--seed", type=whole_number, default=1, help="every run's seed follows from it (default: 1)")
    parser.add_argument("--plan", type=Path, metavar="FILE", help="a test plan in place of the device's")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: out/regress-SUITE")
    parser.add_argument("--resume", action="store_true", help="run only what an interrupted regression left")
    parser.add_argument("--close", action="store_true", help="afterwards, aim more jobs at the empty bins")
    parser.add_argument("--config", help="run everything on this configuration, in place of the plan's")
    add_source_options(parser)
    add_sim_option(parser)
    add_point_options(parser)
    add_debug_options(parser)
    add_worker_options(parser)


def main(args: argparse.Namespace) -> int:
    # Coverage is slow to import, and the other commands do not need it.
    from convdv.flows.regress.campaign import Campaign
    from convdv.flows.regress.regression import prepare

    with output_folder(args.out or Path("out") / f"regress-{args.suite}") as out:
        sources = sim_config_from(args)
        config = sources.config if args.config else None
        regression = prepare(args.plan, args.suite, args.seed, args.close, sources, config, args.sim)
        has_passed = Campaign(regression, out, run_options_from(args), args.resume).run()
    return EXIT_PASSED if has_passed else EXIT_FAILED
