"""Plant faults all over the RTL, and count how many the device's tests catch. The same command resumes."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from convdv.config.sim_config import state_seed
from convdv.design.sources import design_of
from convdv.files.output_folder import output_folder
from convdv.run.points import check_point
from convdv.simulators.choice import device_rtl
from convdv.tools.toolchain import cores

from .options import add_point_options, add_sim_option, add_source_options, sim_config_from, worker_count

_NUMBERS = {
    "count": (320, range(1, 1 << 16), "how many mutants"),
    "seed": (1, range(1, 1 << 31), "of the mutants and of the cases"),
    "cycles": (40_000, range(1, 10**9 + 1), "the estimated cycles of each test's share"),
    "proof-seconds": (10, range(10**6), "for the proof that a survivor is equivalent"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name, (default, legal, help) in _NUMBERS.items():
        help += f" (default: {default:,})"
        parser.add_argument(f"--{name}", type=_within(legal), default=default, metavar="N", help=help)
    parser.add_argument("--config", help="one of the device's configurations (default: its mutation_config)")
    add_source_options(parser)
    add_point_options(parser)
    add_sim_option(parser)
    parser.add_argument("--workers", type=worker_count, metavar="N", help="simulators at a time (default: one a core)")
    parser.add_argument("--out", type=Path, default=Path("out/mutate"), metavar="DIR", help="default: out/mutate")


def main(args: argparse.Namespace) -> int:
    from convdv.flows.mutate.campaign import LOGS, VERDICTS, Settings, measure  # pyuvm is slow to import
    from convdv.flows.mutate.report import REPORTS, report, write_reports

    with output_folder(args.out) as out:
        args.config = args.config or sim_config_from(args).device_class.mutation_config
        sim_config = replace(sim_config_from(args), state_seed=state_seed(args.seed))
        check_point(sim_config)
        rtl = device_rtl(design_of(sim_config))
        if (args.out / "report.txt").exists() and any(args.out.glob("netlist-*/mutants.ys")):
            (args.out / "report.txt").unlink()  # the first release wrote it, and kept no list of its files
        out.begin([*REPORTS, VERDICTS, f"{LOGS}/*.log"], afresh=False)
        settings = Settings(args.count, args.seed, args.cycles, args.proof_seconds, args.workers or cores())
        findings = measure(sim_config, rtl, settings, out.path.absolute())
        write_reports(findings, out.path)
    print(*report(findings, ("survived", "undecided")), f"Results in {args.out / 'report.html'}", sep="\n")
    return 1 if findings.having("undecided") else 0


def _within(legal: range) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not text.isdecimal() or int(text) not in legal:
            raise argparse.ArgumentTypeError(f"must be a whole number from {legal[0]} to {legal[-1]:,}, not '{text}'")
        return int(text)

    return number
