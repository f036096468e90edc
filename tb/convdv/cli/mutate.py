"""Plant faults all over the RTL, and count how many the device's tests catch. The same command resumes."""

import argparse
from pathlib import Path

from convdv.core.results import EXIT_FAILED, EXIT_PASSED
from convdv.files.output_folder import output_folder
from convdv.tools.toolchain import cores

from .options import add_point_options, add_sim_option, add_source_options, number_within, sim_config_from, worker_count

_NUMBERS = (
    # The flag, its default, its reader and its help.
    ("--count", 320, number_within(1, 2**16 - 1), "how many mutants"),
    ("--seed", 1, number_within(1, 2**31 - 1), "of the mutants and of the cases"),
    ("--cycles", 40_000, number_within(1, 10**9), "the estimated cycles of each test's share"),
    ("--proof-seconds", 10, number_within(0, 10**6 - 1), "for the proof that a survivor is equivalent"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for flag, default, reader, help in _NUMBERS:
        parser.add_argument(flag, type=reader, default=default, metavar="N", help=f"{help} (default: {default:,})")
    parser.add_argument("--config", help="one of the device's configurations (default: its mutation_config)")
    add_source_options(parser)
    add_point_options(parser)
    add_sim_option(parser)
    parser.add_argument("--workers", type=worker_count, metavar="N", help="simulators at a time (default: one a core)")
    parser.add_argument("--out", type=Path, default=Path("out/mutate"), metavar="DIR", help="default: out/mutate")


def main(args: argparse.Namespace) -> int:
    from convdv.flows.mutate.campaign import MutationSettings, run_mutation  # pyuvm is slow to import
    from convdv.flows.mutate.report import report_lines

    with output_folder(args.out) as out:
        sim_config = sim_config_from(args)
        if not args.config:
            sim_config = sim_config.with_config(sim_config.device_class.mutation_config or sim_config.config)
        settings = MutationSettings(args.count, args.seed, args.cycles, args.proof_seconds, args.workers or cores())
        findings = run_mutation(settings, sim_config, out)
    for line in report_lines(findings, ("survived", "undecided")):
        print(line)
    print(f"Results in {args.out / 'report.html'}")
    return EXIT_FAILED if findings.having("undecided") else EXIT_PASSED
