"""Run one named test: random jobs back to back, each checked against the device's reference."""

import argparse
from dataclasses import replace
from pathlib import Path

from convdv.files.output_folder import output_folder

from .options import (
    add_device_options,
    add_point_options,
    run_options_from,
    sim_config_from,
    whole_number,
    worker_count,
)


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
        from convdv.flows.sim import SimSettings, run_named_test  # pyuvm is slow to import

        settings = SimSettings(args.test, args.seed, args.count, args.zero_state, args.record)
        sim_config = replace(sim_config_from(args), memory=args.memory, waves=args.waves, coverage=args.cov)
        return run_named_test(settings, sim_config, out, run_options_from(args)).tally.exit_status
