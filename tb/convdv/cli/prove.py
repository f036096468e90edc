"""Prove the device's arithmetic and protocols formally. Status 0 means that all are proved without a bound."""

import argparse
import time
from pathlib import Path

from convdv.files.output_folder import output_folder
from convdv.flows.prove.command import ProofChoice, prove_device
from convdv.flows.prove.runner import TIME_LIMIT, tasks_of
from convdv.flows.session import RunOptions

from .options import add_source_options, sim_config_from, whole_number, worker_count
from .terminal import Terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", action="append", metavar="NAMES", help="a comma list of proofs, or patterns of them")
    parser.add_argument("--quick", action="store_true", help="only the proofs that are marked as quick")
    parser.add_argument("--list", action="store_true", help="name the proofs, and run none")
    parser.add_argument("--out", type=Path, default=Path("out/prove"), metavar="DIR", help="default: out/prove")
    help = f"a proof that takes longer is undecided (default: {TIME_LIMIT})"
    parser.add_argument("--time-limit", type=whole_number, default=TIME_LIMIT, metavar="SECONDS", help=help)
    parser.add_argument("--workers", type=worker_count, metavar="N", help="proofs at a time (default: one a core)")
    add_source_options(parser)


def main(args: argparse.Namespace) -> int:
    patterns = [pattern.strip() for given in args.only or () for pattern in given.split(",")]
    choice = ProofChoice(patterns, args.quick)
    if args.list:
        for task in choice.among(tasks_of(sim_config_from(args))):
            print(task.proof.name)
        return 0

    start = time.monotonic()
    options = RunOptions(workers=args.workers, console=Terminal())
    with output_folder(args.out) as out:
        counts = prove_device(sim_config_from(args), choice, out, options, args.time_limit)
    has_passed = counts.proved == counts.chosen
    summary = f"{counts.proved} of {counts.chosen} proved"
    if counts.left_out:
        summary += f", {counts.left_out} left out"
    print(f"{'PASS' if has_passed else 'FAIL'} prove: {summary}; {time.monotonic() - start:,.0f} s; see {args.out}")
    return 0 if has_passed else 1
